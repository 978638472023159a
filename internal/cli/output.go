package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
)

func (a *app) wantsJSON() bool { return a.json || a.format == "json" }

// show prints an answer: value, a struct, for programs, or what render writes for people.
func (a *app) show(value any, render func(p *page)) error {
	if a.wantsJSON() {
		return a.writeJSON(true, value)
	}
	p := a.page()
	render(p)
	_, err := io.WriteString(a.out, p.String())
	return err
}

// writeJSON prints a struct as one object on one line, with ok as its first key.
func (a *app) writeJSON(ok bool, value any) error {
	answer, err := view.AnswerJSON(ok, value)
	if err != nil {
		return err
	}
	_, err = a.out.Write(append(answer, '\n'))
	return err
}

// explain gives an error as a refusal. Inside a harness, a .git that cannot be
// written is as a rule its sandbox's doing.
func (a *app) explain(err error) *engine.Refusal {
	no := *engine.Explain(err)
	switch inside, _ := harness.Detect(a.getenv, a.terminal); {
	case no.Code != engine.CodeReadOnly:
	case inside == "codex":
		no.Message += " Codex's sandbox keeps .git read-only. Reads work here; make moves with loopx's MCP tools (todo_claim, todo_complete …)," +
			" which write from outside it. If you have none, ask the person to run this in their own terminal, and to restart Codex."
		no.Hint = "loopx setup codex"
	case inside != "":
		no.Message += " If a sandbox is the cause, make moves with loopx's MCP tools, which write from outside it."
	}
	return &no
}

// reads makes the body of a command that asks one thing of a goal, and shows it.
func reads[V any](a *app, ask func(ctx context.Context, g *engine.Goal) (V, error), render func(p *page, v V)) func(*cobra.Command, []string) error {
	return runs(func(ctx context.Context, _ []string) error {
		g, err := a.goal(engine.Selector{})
		if err != nil {
			return err
		}
		v, err := ask(ctx, g)
		if err != nil {
			return err
		}
		return a.show(v, func(p *page) { render(p, v) })
	})
}
