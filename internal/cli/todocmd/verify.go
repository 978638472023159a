package todocmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/proof"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Verify returns the command "loopx verify".
func Verify(a *app.State) *cobra.Command {
	var timeout kernel.Duration
	var retire *string
	cmd := &cobra.Command{
		Use: "verify [ID]...", Short: "Run finished todos' checks again", ValidArgsFunction: a.TodoIDs(),
		Long: `Run the checks of finished todos, all or those named, on the working tree as it is now.
Each distinct command runs once, and once more if it fails, to tell a flaky one. A failure
flags its todos as regressed, names the todo that broke it, and adds one to mend it.

It exits with 1 if a check fails (verify_failed), or may not run in this clone before
"loopx trust" (untrusted_command).`,
		Example: "  loopx verify\n  loopx verify fix-parser --timeout 5m\n  loopx verify --retire fix-parser",
	}
	cmd.Flags().Var(arg.Into(&timeout, arg.Span), "timeout", "stop each command after `D` (default 30m)")
	cmd.Flags().Var(arg.Given(&retire, arg.Text), "retire", "never run the check of the todo `ID` again, for any finished todo (owner)")
	cmd.MarkFlagsMutuallyExclusive("timeout", "retire")
	arg.Complete(cmd, "retire", a.TodoIDs())
	cmd.RunE = app.Runs(func(ctx context.Context, ids []string) error {
		switch {
		case slices.Contains(ids, "") || retire != nil && *retire == "":
			return app.Usage("a todo's id is empty")
		case retire == nil:
			return verify(ctx, a, proof.VerifyOptions{Todos: ids, Timeout: time.Duration(timeout)})
		case len(ids) > 0:
			return app.Usage("--retire takes one todo, and runs no check")
		}
		return a.Move(ctx, engine.Selector{Todo: *retire}, engine.Request{Move: kernel.RetireCheck{Todo: *retire}}, app.NextStatus)
	})
	return cmd
}

func verify(ctx context.Context, a *app.State, o proof.VerifyOptions) error {
	var s engine.Selector
	if len(o.Todos) > 0 {
		s.Todo = o.Todos[0]
	}
	g, err := a.Goal(s)
	if err != nil {
		return err
	}
	if a.Screen && !a.WantsJSON() {
		o.Running = func(command string) { fmt.Fprintf(a.Err, "Running %s\n", page.OneLine(command)) }
	}
	v, err := proof.Verify(ctx, g, o)
	if err != nil {
		return err
	}
	no := app.RefusedOrNil(verifyRefusal(g, v))
	return a.ShowFindings(struct {
		proof.Verified
		*view.Refused
	}{v, no}, no, g.Command(app.NextStatus), func(p *page.Page) { renderVerified(p, v) })
}

// verifyRefusal returns why a run of the checks is no success, or nil.
func verifyRefusal(g *engine.Goal, v proof.Verified) *engine.Refusal {
	var failed, untrusted []string
	for _, c := range v.Checks {
		if !c.Passed {
			failed = append(failed, c.TodoID)
		}
	}
	for _, s := range v.Skipped {
		if s.Untrusted {
			untrusted = append(untrusted, s.TodoID)
		}
	}
	switch {
	case len(failed) > 0:
		return kernel.Refuse(kernel.CodeVerifyFailed, g.Command("loopx todo show "+failed[0]), "The check no longer passes for %s.", words.List(failed, 8))
	case len(untrusted) == 0:
		return nil
	}
	hint := "loopx trust"
	if !g.Project().Actor().IsOwner() {
		hint = `loopx gate add "Please run: loopx trust"`
	}
	return kernel.Refuse(engine.CodeUntrusted, g.Command(hint),
		"The check was not run for %s. It was not written in this clone, so it runs only once the owner has run `loopx trust` here.", words.List(untrusted, 8))
}

func renderVerified(p *page.Page, v proof.Verified) {
	// The todos of one command are next to each other, and share a line.
	for checks := v.Checks; len(checks) > 0; {
		n := 1
		for n < len(checks) && checks[n].Run == checks[0].Run {
			n++
		}
		renderCheck(p, checks[:n])
		checks = checks[n:]
	}
	for _, s := range v.Skipped {
		p.Warn("skipped " + s.TodoID + ": " + s.Reason)
	}
	if len(v.Checks)+len(v.Skipped) == 0 {
		p.Line("Nothing was run: no finished todo has a check to run again.")
	}
	for _, note := range v.Notes {
		p.Warn(note)
	}
}

// renderCheck writes how one command went for its todos.
func renderCheck(p *page.Page, checks []proof.Check) {
	c := checks[0]
	line := words.List(words.Each(checks, func(c proof.Check) string { return c.TodoID }), 8) + ": " + page.OneLine(c.Run)
	if c.Passed {
		p.Done(line)
		if c.Flaky {
			p.Warn("that check is flaky: it failed once, and then passed")
		}
		return
	}
	p.Cells(page.Paint(page.Red, "✗"), page.Plain(line+" ("+c.Ending+")"))
	if strings.TrimSpace(c.Output) != "" {
		p.Cells(page.Paint(page.Dim, "    "+c.Output))
	}
	p.Term("Broken by", c.BrokenBy)
	p.Term("To be mended by", c.Mend)
}
