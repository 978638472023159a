package compat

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

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/importer"
	"loopx/kernel"
)

// call is one run of a command that the original had too.
type call struct {
	*app.State
	old  *command
	cmd  *cobra.Command
	body func(*cobra.Command, []string) error
	ctx  context.Context
	args []string

	// given has the values of the original's flags. asked says that the call is surely for the original.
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
func (c *call) define(root *cobra.Command) {
	names := slices.Concat(strings.Fields(c.old.flags+" registry= runtime-root="), slices.Collect(maps.Keys(c.old.moot)), slices.Collect(maps.Keys(c.old.refused)))
	for _, spec := range names {
		name, takesValue := strings.CutSuffix(spec, "=")
		if c.cmd.Flags().Lookup(name) != nil {
			continue
		}
		flag := c.cmd.Flags().VarPF(arg.Value{Kind: "value", Parse: func(text string) error {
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
		c.limit, _ = arg.Count[int](ours.String()) // its default
		limit.Value = arg.Value{Kind: ours.Type(), Default: ours.String(), Parse: func(text string) error {
			c.limit, _ = arg.Count[int](text) // ours reports a bad one
			return ours.Set(text)
		}}
	}
	format := root.PersistentFlags().Lookup("format")
	ours := format.Value
	format.Value = arg.Value{Kind: ours.Type(), Parse: func(text string) error {
		if strings.EqualFold(text, "markdown") {
			c.asked, text = true, "text"
		}
		return ours.Set(text)
	}}
}

func (c *call) has(flag string) bool { return len(c.given[flag]) > 0 }

// get returns the last value of one of the original's flags.
func (c *call) get(flag string) string {
	if !c.has(flag) {
		return ""
	}
	return c.given[flag][len(c.given[flag])-1]
}

func unhonoured(flag, why string) error {
	return app.Usage("the original's --%s cannot be honoured: %s", flag, why)
}

// run is the command's body. A call that is not meant for the original is ours alone.
func (c *call) run(ctx context.Context, args []string) error {
	c.ctx, c.args = ctx, args
	meant := c.asked || c.Format == "json" && c.ofTheOriginal()
	if !meant {
		return c.body(c.cmd, args)
	}
	if err := c.checkFlags(); err != nil {
		return err
	}
	c.Through = c.do
	err := c.old.run(c)
	if _, mistake := errors.AsType[app.UsageError](err); mistake || !c.WantsJSON() {
		return err
	}
	if _, said := errors.AsType[app.ExitCode](err); said || err == nil {
		return cmp.Or(c.WriteJSON(true, c.keys), err)
	}
	return c.refuseInJSON(err)
}

// refuseInJSON prints our refusal, with the original's keys for one.
func (c *call) refuseInJSON(err error) error {
	failed, ok := errors.AsType[*app.Failure](err)
	if !ok {
		failed = &app.Failure{Err: err}
	}
	clear(c.keys)
	_ = c.capture(func() error { // its JSON is ours, and so can be read
		c.PrintFailure(c.cmd, failed)
		return nil
	})
	c.keys["reason"] = c.keys["error"]
	if c.text("error_code") == string(kernel.CodeVerifyFailed) {
		c.set("validation_blocked_completion", true)
	}
	return cmp.Or[error](c.WriteJSON(false, c.keys), app.ExitCode(app.ExitRefused))
}

// ofTheOriginal reports whether the goal, or any if none is named, came from the original or its bootstrap.
// Errors are left for the command itself to report.
func (c *call) ofTheOriginal() (found bool) {
	var goals []*engine.Goal
	if g, err := c.Goal(engine.Selector{}); err == nil {
		goals = append(goals, g)
	} else if c.Project != nil && c.GoalID == "" {
		goals, _ = c.Project.Goals()
	}
	c.Chosen = nil // the command makes its own choice
	return slices.ContainsFunc(goals, func(g *engine.Goal) bool {
		_ = g.Look(func(tx *kernel.Tx) error {
			found = importer.From(tx, importer.Original)
			return nil
		})
		return found
	})
}

// checkFlags refuses what cannot be honoured, and says what is not needed.
func (c *call) checkFlags() error {
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		if why := c.old.refused[name] + c.old.refused[name+"="]; why != "" {
			return unhonoured(name, why)
		}
		if why := c.old.moot[name] + c.old.moot[name+"="]; why != "" {
			fmt.Fprintf(c.Err, "loopx: --%s is not needed: %s.\n", name, why)
		}
	}
	if c.has("runtime-root") {
		fmt.Fprintln(c.Err, "loopx: --runtime-root is not needed: the runs are in the repository, with the rest of the state.")
	}
	registry := c.get("registry")
	switch {
	case registry == "", filepath.Base(registry) == "registry.global.json": // the goal is looked for here
	case filepath.Base(filepath.Dir(registry)) == ".loopx":
		c.Dir = cmp.Or(c.Dir, filepath.Dir(filepath.Dir(registry)))
	default:
		return unhonoured("registry", "state is kept in the project's repository. Name that with --project")
	}
	if c.has("dry-run") {
		c.set("dry_run", true)
		fmt.Fprintln(c.Err, "loopx: this is a dry run, so nothing is stored.")
	}
	return nil
}

// change alters the request that our own command is about to make.
func (c *call) change(alter func(r *engine.Request)) { c.alter = alter }

// do makes our own command's move, as the original's flags have altered it.
func (c *call) do(ctx context.Context, r engine.Request) (_ engine.Result, err error) {
	r.DryRun = r.DryRun || c.has("dry-run")
	if c.alter != nil {
		c.alter(&r)
	}
	c.result, err = c.Apply(ctx, r)
	return c.result, err
}

// ours runs our own command. Its text is printed, and its JSON is taken into keys.
func (c *call) ours() error { return c.capture(func() error { return c.body(c.cmd, c.args) }) }

// capture takes the JSON that show prints into keys. Text for people goes out as it is.
func (c *call) capture(show func() error) error {
	if !c.WantsJSON() {
		return show()
	}
	var printed bytes.Buffer
	out := c.Out
	c.Out = &printed
	err := show()
	c.Out = out
	if printed.Len() > 0 {
		err = cmp.Or(err, json.Unmarshal(printed.Bytes(), &c.keys))
	}
	delete(c.keys, "ok")
	return err
}

// then makes one more move on the chosen goal.
func (c *call) then(move kernel.Move) (engine.Result, error) {
	result, err := c.Apply(c.ctx, engine.Request{Move: move, DryRun: c.has("dry-run")})
	if err == nil && result.Changed {
		c.set("changed", true)
		c.say("%s", result.Summary)
	}
	return result, err
}

// say prints a line for people.
func (c *call) say(format string, args ...any) {
	if !c.WantsJSON() {
		p := c.NewPage()
		p.Line(format, args...)
		fmt.Fprint(c.Out, p.String())
	}
}

func (c *call) set(key string, value any) {
	c.keys[key], _ = json.Marshal(value) // only plain data is given
}

func (c *call) setAll(values object) {
	for key, value := range values {
		c.set(key, value)
	}
}

// text returns a key of the JSON so far: a string as it is, and anything else as JSON.
func (c *call) text(key string) (text string) {
	if json.Unmarshal(c.keys[key], &text) != nil {
		return string(c.keys[key])
	}
	return text
}

// into reads the JSON so far into one of our own structs, and reports whether there is any.
func (c *call) into(v any) bool {
	data, err := json.Marshal(c.keys)
	return err == nil && len(c.keys) > 0 && json.Unmarshal(data, v) == nil
}
