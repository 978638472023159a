package environ

import (
	"slices"
	"strings"
)

// Without gives a copy that lacks the variables named. It is never nil, which a
// child process would take for this process's environment.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
