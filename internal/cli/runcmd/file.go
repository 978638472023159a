package runcmd

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/proc"
	"loopx/internal/runner/runfile"
	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/migrate"
)

// openAsCaller opens the project as whoever typed the command. For a run, --agent-id names the runner and not them.
func openAsCaller(a *app.State) (*engine.Project, error) {
	options := a.Options()
	options.AgentID = ""
	var err error
	a.Project, err = wiring.Open(options)
	return a.Project, err
}

// complete takes the command after "--", and unless an agent is named, the rest from the run file.
func (f *runFlags) complete(ctx context.Context, a *app.State, command []string, noFile bool) error {
	f.given.command = command
	if noFile || f.hasAgent() {
		if _, err := f.check(a); err != nil {
			return err
		}
		_, err := openAsCaller(a)
		return err
	}
	p, err := openAsCaller(a)
	if err != nil {
		return err
	}
	file, err := runfile.Read(p)
	if err != nil {
		return err
	}
	if err := f.given.take(file); err != nil {
		return err
	}
	if f.hasAgent() && !isAtTop(p) { // the file's paths are from there
		_ = p.Close() // it has only read
		a.Dir = p.Root()
		if p, err = openAsCaller(a); err != nil {
			return err
		}
	}
	if err := f.checkWithFile(a); err != nil || file.Trusted(p) {
		return err
	}
	if !a.Terminal || a.WantsJSON() || !p.Actor().IsOwner() {
		return runfile.Untrusted()
	}
	_, _ = io.WriteString(a.Err, runfile.Name+" is new or has changed. It says:\n\n"+words.Inert(file.Text())+"\n") // the question that follows would fail alike
	if !app.Yes(a.Asker(ctx)("Run this, with your rights? [y/N]")) {
		return runfile.Untrusted()
	}
	return file.Trust(p)
}

// checkWithFile is check, and names the line of a mistake that is the run file's.
func (f *runFlags) checkWithFile(a *app.State) error {
	key, err := f.check(a)
	if line := f.given.lines[key]; line > 0 {
		return runfile.Mistake(typed.Wrong(line, "%s", strings.ReplaceAll(err.Error(), "--", "")))
	}
	return err
}

// CheckFile refuses a run file for any mistake that a bare "loopx run" would find in it.
func CheckFile(file runfile.File) error {
	a := &app.State{}
	f := addRunFlags(a, &cobra.Command{})
	if err := f.given.take(file); err != nil {
		return err
	}
	return f.checkWithFile(a)
}

func isAtTop(p *engine.Project) bool {
	dir, _ := os.Stat(p.Dir()) // what is absent is the same as nothing
	top, _ := os.Stat(p.Root())
	return os.SameFile(dir, top)
}

// save writes the run file. The owner has typed or trusted all that is in it, so theirs counts at once.
func (f *runFlags) save(a *app.State) error {
	if !f.hasAgent() {
		return app.Usage("--save needs an agent: give --agent, or a command after --")
	}
	if len(f.given.command) > 0 && !isAtTop(a.Project) {
		return kernel.Refuse(kernel.CodeInvalid, "cd "+proc.Quote(a.Project.Root()), "A saved command starts at the top of the working tree. Save it from there, so that its paths hold.")
	}
	var notes []string
	if a.GoalID != "" {
		g, err := a.Goal(engine.Selector{})
		if err != nil {
			return err
		}
		if a.GoalID = g.ID(); g.Stored().Private {
			a.GoalID, notes = "", append(notes, "the goal is private, so the file does not name it")
		}
	}
	if !f.given.has("protect") {
		_ = f.given.flags["protect"].Value.Set(kernel.ProtectTests) // it takes any text
		notes = append(notes, `runs will hold a todo that weakens a check, which gives their goals schema 1.1.0; --protect "" saves a file without that`)
	}
	file, p := f.given.file(), a.Project
	if err := file.Write(p); err != nil {
		return err
	}
	next := "loopx run"
	if !p.Actor().IsOwner() {
		next, notes = "loopx trust --dry-run", append(notes, "it counts once the owner has trusted it")
	} else if err := file.Trust(p); err != nil {
		return err
	}
	v := struct {
		Path     string       `json:"path"`
		Trusted  bool         `json:"trusted"`
		Settings runfile.File `json:"settings"`
		Notes    []string     `json:"notes,omitempty"`
	}{runfile.Name, file.Trusted(p), file, notes}
	return a.Show(v, func(p *page.Page) {
		p.Done("saved " + runfile.Name + "; commit it for your team")
		p.Indented(file.Text())
		p.Changes(nil, notes)
		p.Next(next)
	})
}

// protector returns the step that has a goal protect some patterns before its first turn. A runner
// is never the owner, so the move is made as the caller.
func protector(caller *engine.Project, given []string) func(context.Context, string) ([]string, error) {
	return func(ctx context.Context, id string) (notes []string, err error) {
		g, err := caller.Goal(engine.Selector{ID: id})
		if err != nil {
			return nil, err
		}
		goal, err := engine.Read(g, func(tx *kernel.Tx) (kernel.Goal, error) { return *tx.Goal(), nil })
		missing := slices.DeleteFunc(words.Each(given, strings.TrimSpace), func(pattern string) bool {
			return pattern == "" || slices.Contains(goal.Protect, pattern)
		})
		if err != nil || len(missing) == 0 || goal.State.Closed() {
			return nil, err
		}
		if !caller.Actor().IsOwner() {
			return []string{"the goal does not protect " + words.And(missing) + ": only the owner can turn that on, with `loopx goal edit --protect`"}, nil
		}
		edit := kernel.EditGoal{Protect: new(slices.Concat(goal.Protect, missing))}
		result, err := g.Apply(ctx, edit)
		if kernel.IsRefusal(err, kernel.CodeSchemaTooOld) {
			if _, err := migrate.Upgrade(ctx, g, false); err != nil {
				return nil, err
			}
			notes = append(notes, "the goal was migrated to schema "+kernel.Schema+": earlier releases of loopx can read it, and can no longer write it")
			result, err = g.Apply(ctx, edit)
		}
		if result.Changed {
			notes = append(notes, "the goal now protects "+words.And(missing))
		}
		return notes, err
	}
}
