package goalcmd

import (
	"cmp"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

const (
	protectHelp     = "hold a todo that changes files of this `PATTERN`, or with \"tests\" one that weakens a check"
	keepPassingHelp = "no todo is done whose change breaks `CMD`"
	rulesHelp       = `A pattern is in gitignore's syntax; repeat the flag for more. An agent's todo that
changes a protected file is not done until the file is put back, or the owner approves
that diff. A goal with --protect or --keep-passing has schema 1.1.0, which earlier
releases of loopx can read and cannot write.`
)

// showRules tells what a move did, and the rules that the goal has now.
func showRules(a *app.State, g *engine.Goal, moved view.Moved, next string) error {
	rules, err := engine.Read(g, func(tx *kernel.Tx) (view.Rules, error) { return view.RulesOf(tx.Goal()), nil })
	if err != nil {
		return err
	}
	return a.Show(struct {
		view.Moved
		view.Rules
	}{moved, rules}, func(p *page.Page) {
		p.Moved(moved)
		p.Term("Protected", cmp.Or(rules.Protected(), "nothing"))
		p.Term("Keep passing", rules.KeepPassing)
		p.Next(g.Command(next))
	})
}
