package proc

import (
	"slices"
	"strings"
)

// Getenv gives the last value of a variable, as a child process would see it, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// InCI reports whether the environment is that of a CI job.
func InCI(env []string) bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(Getenv(env, "CI")))
}

// EnvWithout gives a copy that lacks the variables named. It is never nil, which a
// child process would take for this process's environment.
func EnvWithout(env []string, names ...string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
