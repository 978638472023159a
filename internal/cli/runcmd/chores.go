package runcmd

import (
	"loopx/internal/connector"
	"loopx/internal/runner"
	"loopx/issuefix"
	"loopx/presets"
)

// chores lists what a run does itself, before each decision. They are made anew for
// each goal of each run, so each may keep its own times.
func chores() []runner.Chore {
	return []runner.Chore{
		runner.Monitors,
		runner.GateChecks(),
		presets.RunIfDue,
		issuefix.Due(),
		connector.Due(),
	}
}
