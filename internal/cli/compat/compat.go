// Package compat keeps scripts for the original Python LoopX working. It gives a command
// the original's flags, hidden, and adds the original's keys to its JSON. Package importer
// reads what the original stored, and docs/original.md is the manual's page.
package compat

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
)

// command is how one command of the original differs from ours.
type command struct {
	// flags are those that are honoured, as "name" or, if it takes a value, "name=".
	flags string
	// moot flags ask for what loopx does anyway, and refused ones for what it cannot do. Each says why.
	moot, refused map[string]string
	// run does the command, as a rule by way of [call.ours].
	run func(c *call) error
}

// commandAt returns the original's command of this name, or nil. It is a function,
// so that it costs other commands nothing.
func commandAt(name string) *command {
	switch first, _, _ := strings.Cut(name, " "); first {
	case "todo":
		return todoCommand(name)
	case "quota":
		return quotaCommand(name)
	}
	return goalCommand(name)
}

// replacement says what takes the place of a command of the original that is not kept.
func replacement(name string) string {
	switch name {
	case "configure-goal":
		return "loopx quota set, loopx goal edit or loopx agent register"
	case "goal-lifecycle":
		return "loopx goal pause or loopx goal resume"
	case "operator-gate":
		return "loopx gate add and loopx gate answer"
	case "task-lease":
		return "loopx todo claim, renew, handoff or release: every claim is a lease"
	case "todo archive-completed":
		return "loopx todo list --status open: finished todos cost nothing"
	case "quota void-slot":
		return "loopx quota set: a turn that achieves nothing spends no slot"
	case "quota monitor-poll":
		return "loopx monitor add --check, which loopx polls itself"
	}
	return ""
}

// Adapt makes the command that the arguments name take the original's flags too.
func Adapt(a *app.State, root *cobra.Command, args []string) {
	name, second := arg.CommandWords(args)
	under := root
	if name == "todo" || name == "quota" {
		under, _, _ = root.Find([]string{name}) // both exist
		name += " " + second
	}
	word := name[strings.LastIndex(name, " ")+1:]
	if instead := replacement(name); instead != "" {
		under.AddCommand(&cobra.Command{Use: word, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
			return app.Usage("the original's %s is not a command here. Use %s", name, instead)
		}})
		return
	}
	old := commandAt(name)
	if old == nil {
		return
	}
	cmd, _, _ := under.Find([]string{word}) // it gives under itself for a name that it lacks
	onlyTheirs := cmd == under
	if onlyTheirs {
		cmd = &cobra.Command{Use: word, Short: "A command of the original LoopX, kept for its scripts", Hidden: true, Args: cobra.NoArgs}
		under.AddCommand(cmd)
	}
	c := &call{State: a, old: old, cmd: cmd, body: cmd.RunE, asked: onlyTheirs, given: map[string][]string{}, keys: map[string]json.RawMessage{}}
	c.define(root)
	cmd.RunE = app.Runs(c.run)
}
