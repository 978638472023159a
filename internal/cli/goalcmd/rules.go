package goalcmd

import (
	"cmp"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
	"loopx/migrate"
)

const (
	protectHelp     = "hold a todo that changes files of this `PATTERN`, or with \"tests\" one that weakens a check"
	keepPassingHelp = "no todo is done whose change breaks `CMD`"
	rulesHelp       = `A pattern is in gitignore's syntax; repeat the flag for more. An agent's todo that
changes a protected file is not done until the file is put back, or the owner approves
that diff. A goal with --protect or --keep-passing has schema 1.1.0, which earlier
releases of loopx can read and cannot write.`
)

// ruled is a move that set a goal's rules, with the rules that it has now.
type ruled struct {
	view.Moved
	view.Rules
	Migrated *migrate.Upgraded `json:"migrated,omitempty"`
}

// showRules fills in the goal's rules, and prints the answer.
func showRules(a *app.State, g *engine.Goal, v ruled, next string) (err error) {
	v.Rules, err = engine.Read(g, func(tx *kernel.Tx) (view.Rules, error) { return view.RulesOf(tx.Goal()), nil })
	if err != nil {
		return err
	}
	return a.Show(v, func(p *page.Page) {
		p.Moved(v.Moved)
		p.Term("Protected", cmp.Or(v.Protected(), "nothing"))
		p.Term("Keep passing", v.KeepPassing)
		p.Next(g.Command(next))
	})
}
