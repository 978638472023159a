package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/compat"
	"loopx/internal/engine"
	"loopx/kernel"
	"loopx/migrate/importer"
)

// The compat files keep scripts for the original Python LoopX working. They give a
// command the original's flags, hidden, and add the original's keys to its JSON.
// Package original has its views of a goal, and docs/original.md is the manual's page.

// oldCommand is how one command of the original differs from ours.
type oldCommand struct {
	// flags are those that are honoured, as "name" or, if it takes a value, "name=".
	flags string
	// moot flags ask for what loopx does anyway, and refused ones for what it cannot do. Each says why.
	moot, refused map[string]string
	// run does the command, as a rule by way of [oldCall.ours].
	run func(c *oldCall) error
}

// oldCommandAt gives the original's command of this name, or nil. It is a function,
// so that it costs other commands nothing.
func oldCommandAt(name string) *oldCommand {
	switch first, _, _ := strings.Cut(name, " "); first {
	case "todo":
		return oldTodoCommand(name)
	case "quota":
		return oldQuotaCommand(name)
	}
	return oldGoalCommand(name)
}

// oldGone says what takes the place of a command of the original that is not kept.
func oldGone(name string) string {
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

// commandWords gives the first two words that are neither a flag nor its value.
func commandWords(args []string) (first, second string) {
	var found []string
	for i := 0; i < len(args) && len(found) < 2 && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			found = append(found, args[i])
		} else if args[i] != "--json" && !strings.Contains(args[i], "=") {
			i++
		}
	}
	found = append(found, "", "")
	return found[0], found[1]
}

// adapt makes the command that the arguments name take the original's flags too.
func (a *app) adapt(root *cobra.Command, args []string) {
	name, second := commandWords(args)
	under := root
	if name == "todo" || name == "quota" {
		under, _, _ = root.Find([]string{name}) // both exist
		name += " " + second
	}
	word := name[strings.LastIndex(name, " ")+1:]
	if instead := oldGone(name); instead != "" {
		under.AddCommand(&cobra.Command{Use: word, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
			return usage("the original's %s is not a command here. Use %s", name, instead)
		}})
		return
	}
	old := oldCommandAt(name)
	if old == nil {
		return
	}
	cmd, _, _ := under.Find([]string{word}) // it gives under itself for a name that it lacks
	onlyTheirs := cmd == under
	if onlyTheirs {
		cmd = &cobra.Command{Use: word, Short: "A command of the original LoopX, kept for its scripts", Hidden: true, Args: cobra.NoArgs}
		under.AddCommand(cmd)
	}
	c := &oldCall{app: a, old: old, cmd: cmd, body: cmd.RunE, asked: onlyTheirs, given: map[string][]string{}, keys: map[string]json.RawMessage{}}
	c.define(root)
	cmd.RunE = runs(c.run)
}

// oldCall is one run of a command that the original had too.
type oldCall struct {
	*app
	old  *oldCommand
	cmd  *cobra.Command
	body func(*cobra.Command, []string) error
	ctx  context.Context
	args []string

	// given has the values of the original's flags. Asked says that the call is surely for the original.
	given map[string][]string
	asked bool
	// limit is the value of our own --limit, where the command has one.
	limit int
	// alter changes the request of our own command, and result is what came of it.
	alter  func(r *engine.Request)
	result engine.Result
	// keys is the JSON that will be printed.
	keys map[string]json.RawMessage
}

// define gives the command the original's flags, and listens in on our own --limit and --format.
func (c *oldCall) define(root *cobra.Command) {
	names := slices.Concat(strings.Fields(c.old.flags+" registry= runtime-root="), slices.Collect(maps.Keys(c.old.moot)), slices.Collect(maps.Keys(c.old.refused)))
	for _, spec := range names {
		name, takesValue := strings.CutSuffix(spec, "=")
		if c.cmd.Flags().Lookup(name) != nil {
			continue
		}
		flag := c.cmd.Flags().VarPF(value{kind: "value", set: func(text string) error {
			c.asked = true
			if takesValue || text != "false" {
				c.given[name] = append(c.given[name], text)
			}
			return nil
		}}, name, "", "")
		flag.Hidden = true
		if !takesValue {
			flag.NoOptDefVal = "true"
		}
	}
	if limit := c.cmd.Flags().Lookup("limit"); limit != nil && !limit.Hidden {
		ours := limit.Value
		c.limit, _ = asCount[int](ours.String()) // its default
		limit.Value = value{kind: ours.Type(), shown: ours.String(), set: func(text string) error {
			c.limit, _ = asCount[int](text) // ours reports a bad one
			return ours.Set(text)
		}}
	}
	format := root.PersistentFlags().Lookup("format")
	ours := format.Value
	format.Value = value{kind: ours.Type(), set: func(text string) error {
		if strings.EqualFold(text, "markdown") {
			c.asked, text = true, "text"
		}
		return ours.Set(text)
	}}
}

func (c *oldCall) has(flag string) bool { return len(c.given[flag]) > 0 }

// get gives the last value of one of the original's flags.
func (c *oldCall) get(flag string) string {
	if !c.has(flag) {
		return ""
	}
	return c.given[flag][len(c.given[flag])-1]
}

func unhonoured(flag, why string) error {
	return usage("the original's --%s cannot be honoured: %s", flag, why)
}

// run is the command's body. A call that is not meant for the original is ours alone.
func (c *oldCall) run(ctx context.Context, args []string) error {
	c.ctx, c.args = ctx, args
	if meant := c.asked || c.format == "json" && c.ofTheOriginal(); !meant {
		return c.body(c.cmd, args)
	}
	if err := c.checkFlags(); err != nil {
		return err
	}
	c.through = c.do
	err := c.old.run(c)
	if _, mistake := errors.AsType[usageError](err); mistake || !c.wantsJSON() {
		return err
	}
	if _, said := errors.AsType[exitCode](err); said || err == nil {
		return cmp.Or(c.writeJSON(true, c.keys), err)
	}
	return c.refuseInJSON(err)
}

// refuseInJSON prints our refusal, with the original's keys for one.
func (c *oldCall) refuseInJSON(err error) error {
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		failed = &failure{err: err}
	}
	clear(c.keys)
	_ = c.capture(func() error { // its JSON is ours, and so can be read
		c.refuse(c.cmd, failed)
		return nil
	})
	c.keys["reason"] = c.keys["error"]
	if c.text("error_code") == string(kernel.CodeVerifyFailed) {
		c.set("validation_blocked_completion", true)
	}
	return cmp.Or[error](c.writeJSON(false, c.keys), exitCode(exitRefused))
}

// ofTheOriginal reports whether the goal, or any if none is named, came from the original or its bootstrap.
// Errors are left for the command itself to report.
func (c *oldCall) ofTheOriginal() (found bool) {
	var goals []*engine.Goal
	if g, err := c.goal(engine.Selector{}); err == nil {
		goals = append(goals, g)
	} else if c.project != nil && c.goalID == "" {
		goals, _ = c.project.Goals()
	}
	c.chosen = nil // the command makes its own choice
	return slices.ContainsFunc(goals, func(g *engine.Goal) bool {
		_ = g.Look(func(tx *kernel.Tx) error {
			found = importer.From(tx, importer.Original)
			return nil
		})
		return found
	})
}

// checkFlags refuses what cannot be honoured, and says what is not needed.
func (c *oldCall) checkFlags() error {
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		if why := c.old.refused[name] + c.old.refused[name+"="]; why != "" {
			return unhonoured(name, why)
		}
		if why := c.old.moot[name] + c.old.moot[name+"="]; why != "" {
			fmt.Fprintf(c.err, "loopx: --%s is not needed: %s.\n", name, why)
		}
	}
	if c.has("runtime-root") {
		fmt.Fprintln(c.err, "loopx: --runtime-root is not needed: the runs are in the repository, with the rest of the state.")
	}
	switch registry := c.get("registry"); {
	case registry == "", filepath.Base(registry) == "registry.global.json": // the goal is looked for here
	case filepath.Base(filepath.Dir(registry)) == ".loopx":
		c.dir = cmp.Or(c.dir, filepath.Dir(filepath.Dir(registry)))
	default:
		return unhonoured("registry", "state is kept in the project's repository. Name that with --project")
	}
	if c.has("dry-run") {
		c.set("dry_run", true)
		fmt.Fprintln(c.err, "loopx: this is a dry run, so nothing is stored.")
	}
	return nil
}

// change alters the request that our own command is about to make.
func (c *oldCall) change(alter func(r *engine.Request)) { c.alter = alter }

// do makes our own command's move, as the original's flags have altered it.
func (c *oldCall) do(ctx context.Context, r engine.Request) (_ engine.Result, err error) {
	r.DryRun = r.DryRun || c.has("dry-run")
	if c.alter != nil {
		c.alter(&r)
	}
	c.result, err = c.apply(ctx, r)
	return c.result, err
}

// ours runs our own command. Its text is printed, and its JSON is taken into keys.
func (c *oldCall) ours() error { return c.capture(func() error { return c.body(c.cmd, c.args) }) }

// capture takes the JSON that show prints into keys. Text for people goes out as it is.
func (c *oldCall) capture(show func() error) error {
	if !c.wantsJSON() {
		return show()
	}
	var printed bytes.Buffer
	out := c.out
	c.out = &printed
	err := show()
	c.out = out
	if printed.Len() > 0 {
		err = cmp.Or(err, json.Unmarshal(printed.Bytes(), &c.keys))
	}
	delete(c.keys, "ok")
	return err
}

// then makes one more move on the chosen goal.
func (c *oldCall) then(move kernel.Move) (engine.Result, error) {
	result, err := c.apply(c.ctx, engine.Request{Move: move, DryRun: c.has("dry-run")})
	if err == nil && result.Changed {
		c.set("changed", true)
		c.say("%s", result.Summary)
	}
	return result, err
}

// say prints a line for people.
func (c *oldCall) say(format string, args ...any) {
	if !c.wantsJSON() {
		p := c.page()
		p.line(format, args...)
		fmt.Fprint(c.out, p.String())
	}
}

func (c *oldCall) set(key string, value any) {
	c.keys[key], _ = json.Marshal(value) // only plain data is given
}

func (c *oldCall) setAll(values compat.JSON) {
	for key, value := range values {
		c.set(key, value)
	}
}

// text gives a key of the JSON so far: a string as it is, and anything else as JSON.
func (c *oldCall) text(key string) (text string) {
	if json.Unmarshal(c.keys[key], &text) != nil {
		return string(c.keys[key])
	}
	return text
}

// into reads the JSON so far into one of our own structs, and reports whether there is any.
func (c *oldCall) into(v any) bool {
	data, err := json.Marshal(c.keys)
	return err == nil && len(c.keys) > 0 && json.Unmarshal(data, v) == nil
}
