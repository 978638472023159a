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

// WithoutPrompts gives a copy in which programs fail, or go on, where they would wait for a
// person. That holds also in a terminal that an agent makes for its commands.
//
// GIT_ASKPASS stays, as it is how a script hands git a token, unless it is the one of
// VS Code, which asks in a window.
func WithoutPrompts(env []string) []string {
	settings := []string{
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=false", "GIT_SEQUENCE_EDITOR=false", "GH_EDITOR=false",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force", "SUDO_ASKPASS=/usr/bin/false",
		"GH_PROMPT_DISABLED=1", "PIP_NO_INPUT=1", "DEBIAN_FRONTEND=noninteractive",
	}
	replaced := []string{"GPG_TTY"}
	if Getenv(env, "VSCODE_GIT_ASKPASS_MAIN") != "" {
		replaced = append(replaced, "GIT_ASKPASS")
	}
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		replaced = append(replaced, name)
	}
	return append(EnvWithout(env, replaced...), settings...)
}
