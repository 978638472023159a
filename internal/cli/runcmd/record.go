package runcmd

import (
	"cmp"
	"slices"
	"strings"

	"loopx/internal/cli/app"
	"loopx/internal/engine/runs"
	"loopx/internal/text/redact"
)

// freeText has the settings in which a user may say anything.
var freeText = []string{commandKey, "agent-args", "allow", "protect", "setup", "push"}

// recordedArgs returns the words that start the same run again, whatever the run file and the variables say by
// then. The record lies outside the private store, so it gets no credential, and for a private goal no free text.
func (f *runFlags) recordedArgs(a *app.State, goal string) []string {
	var flags, command []string
	private := goal != "" && a.Chosen.Stored().Private
	for _, given := range f.given.file() {
		values, flag := given.Values, "--"+given.Key
		if line := strings.Join(values, " "); redact.Mask(line) != line || private && line != "" && slices.Contains(freeText, given.Key) {
			values = []string{runs.Withheld}
		}
		switch {
		case given.Key == commandKey:
			command = append([]string{"--"}, values...)
		case given.Key == goalKey, given.Key == agentKey:
		case f.given.flags[given.Key].Value.Type() == "bool":
			flags = append(flags, strings.TrimSuffix(flag+"="+values[0], "=true"))
		default:
			for _, value := range values {
				flags = append(flags, flag, value)
			}
		}
	}
	if goal != "" {
		flags = append(flags, "--"+goalKey, goal)
	}
	if named := cmp.Or(a.AgentID, a.Getenv("LOOPX_AGENT_ID")); named != "" {
		flags = append(flags, "--"+agentKey, named)
	}
	if !f.hasAgent() {
		flags = append(flags, "--no-file")
	}
	if f.Detached {
		flags = append(flags, "--detach")
	}
	return append(flags, command...)
}
