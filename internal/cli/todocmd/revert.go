package todocmd

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/proof"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

type revertJSON struct {
	view.Moved
	DryRun bool `json:"dry_run"`
	// Files are put back. If a commit does that, Branch gets it, and CodeCommit is its id.
	Files      []string `json:"files"`
	Branch     string   `json:"branch,omitempty"`
	CodeCommit string   `json:"code_commit,omitempty"`
	BuiltOn    []string `json:"built_on"`
}

func revertCommand(a *app.State) *cobra.Command {
	var o proof.RevertOptions
	cmd := &cobra.Command{
		Use: "revert ID", Short: "Take one todo's change out, and open the todo again",
		Long: `Take a todo's change out by a new change, and open the todo again. What is committed is
taken out by a commit, and the rest in the working tree. Later edits stay; if one is in
the way, nothing changes (revert_conflict). The change itself is kept:

  loopx todo diff ID --reverted

An agent may revert only its own unfinished work.`,
		Example: "  loopx todo revert fix-parser --dry-run\n  loopx todo revert fix-parser --reason \"It skips the failing test\"",
	}
	cmd.Flags().StringVar(&o.Reason, "reason", "", "say `WHY`")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "say what would be put back, and change nothing")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		if todo == "" {
			return app.Usage("name the todo to revert")
		}
		g, err := a.Goal(engine.Selector{Todo: todo})
		if err != nil {
			return err
		}
		r, err := proof.Revert(ctx, g, todo, o)
		if err != nil {
			return err
		}
		v := revertJSON{
			Moved: view.ShowMove(g, r.Result), DryRun: o.DryRun, Branch: r.Branch, CodeCommit: r.CodeCommit,
			Files: append([]string{}, r.Files...), BuiltOn: append([]string{}, r.BuiltOn...),
		}
		planned := o.DryRun && r.Changed
		if planned { // nothing that the move would say has happened
			v.Moved = view.Moved{GoalID: g.ID(), TodoID: r.TodoID, Summary: "would revert " + r.TodoID}
		}
		return a.Show(v, func(p *page.Page) {
			if planned {
				renderPlannedRevert(p, g, v)
			} else {
				renderRevert(p, g, v)
			}
		})
	})
}

func renderPlannedRevert(p *page.Page, g *engine.Goal, v revertJSON) {
	p.Line("Would revert %s. Nothing was changed.", v.TodoID)
	p.Term("Would put back", v.filesPutBack())
	if v.Branch != "" {
		p.Term("Would commit", "on "+v.Branch)
	}
	warnOfBuiltOn(p, v)
	p.Next(g.Command("loopx todo revert " + v.TodoID))
}

func renderRevert(p *page.Page, g *engine.Goal, v revertJSON) {
	p.Moved(v.Moved)
	if v.Changed {
		p.Term("Put back", v.filesPutBack())
	}
	if v.CodeCommit != "" {
		p.Term("Commit", v.CodeCommit[:12]+" on "+v.Branch)
	} else if len(v.Files) > 0 {
		p.Term("Commit", "none; only the working tree changed")
	}
	p.Term("The change is kept", g.Command("loopx todo diff "+v.TodoID+" --reverted"))
	warnOfBuiltOn(p, v)
	p.Next(app.Onward(g))
}

func (v revertJSON) filesPutBack() string {
	if len(v.Files) == 0 {
		return "no file, as the change is out already"
	}
	return listFiles(v.Files)
}

func warnOfBuiltOn(p *page.Page, v revertJSON) {
	if len(v.BuiltOn) > 0 {
		p.Warn("built on it: " + words.List(v.BuiltOn, 20) + ". Their work stays; `loopx verify` tells whether it still passes")
	}
}
