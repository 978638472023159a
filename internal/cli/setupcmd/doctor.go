package setupcmd

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine/view"
	"loopx/internal/harness/setup"
	"loopx/internal/report/doctor"
	"loopx/kernel"
)

// Doctor returns the command "loopx doctor".
func Doctor(a *app.State) *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check git, PATH, the repository, every goal and the harnesses", Args: cobra.NoArgs,
		Long: `Check git, PATH, the repository and every document of every goal, and report each harness
that is set up. It exits 1 if loopx cannot work as things are.

--fix puts back a ref that was deleted, rewound or garbled, takes back damaging edits
by a new commit, and packs loopx's objects. It loses nothing.`,
		Example: "  loopx doctor\n  loopx doctor --fix",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			return showChecks(a, append(doctor.Run(ctx, a.Options(), fix), harnessChecks(a)...))
		}),
	}
	cmd.Flags().BoolVar(&fix, "fix", false, "mend what can safely be mended")
	return cmd
}

func showChecks(a *app.State, checks []doctor.Check) (err error) {
	v := struct {
		*view.Refused
		Checks []doctor.Check `json:"checks"`
	}{Checks: checks}
	if i := slices.IndexFunc(checks, func(c doctor.Check) bool { return c.Required && !c.OK }); i >= 0 {
		v.Refused = &view.Refused{Code: checks[i].Code, Error: checks[i].Detail, Hint: checks[i].Hint}
	}
	if a.WantsJSON() {
		err = a.WriteJSON(v.Refused == nil, v)
	} else {
		p := a.NewPage()
		renderChecks(p, checks)
		noGoal := slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Code == kernel.CodeStateMissing })
		if v.Refused == nil && !noGoal { // that check names the next step itself
			p.Next(app.NextStatus)
		}
		_, err = io.WriteString(a.Out, p.String())
	}
	if err == nil && v.Refused != nil {
		return app.ExitCode(app.ExitRefused)
	}
	return err
}

func renderChecks(p *page.Page, checks []doctor.Check) {
	var rows [][]page.Cell
	for _, c := range checks {
		mark := page.Paint(page.Green, "✓")
		if !c.OK && c.Required {
			mark = page.Paint(page.Red, "✗")
		} else if !c.OK {
			mark = page.Paint(page.Yellow, "!")
		}
		rows = append(rows, []page.Cell{mark, page.Plain(c.ID), page.Plain(c.Detail)})
		for _, fixed := range c.Fixed {
			rows = append(rows, []page.Cell{{}, {}, page.Paint(page.Green, "Fixed: "+fixed)})
		}
		if c.Hint != "" {
			rows = append(rows, []page.Cell{{}, {}, page.Paint(page.Cyan, "Next: "+c.Hint)})
		}
	}
	p.Table(rows)
}

// harnessChecks reports each harness that is set up, for the project or the user.
func harnessChecks(a *app.State) (checks []doctor.Check) {
	for _, user := range []bool{false, true} {
		scope, err := scopeOf(a, user)
		if err != nil {
			continue // other checks report the repository
		}
		for _, h := range setup.Harnesses() {
			if scope.Has(h) {
				checks = append(checks, harnessCheck(scope, h))
			}
		}
	}
	if len(checks) == 0 {
		checks = []doctor.Check{{ID: "harnesses", OK: true, Detail: "none is set up; loopx setup HARNESS connects one"}}
	}
	if a.Project != nil && a.Project.CommandsAllowed() {
		checks = append(checks, doctor.Check{ID: "commands", OK: true, Detail: commandsAllowed(true)})
	} else if a.Project != nil && a.Project.ToldShortfall() != "" {
		checks = append(checks, doctor.Check{ID: "commands", OK: true, Detail: a.Project.ToldShortfall()})
	}
	return checks
}

func harnessCheck(scope setup.Scope, h setup.Harness) doctor.Check {
	c := doctor.Check{ID: "harness " + h.Name}
	if scope.User {
		c.ID += " (user)"
	}
	var gives, faults []string
	for _, change := range scope.Run(h, false, true) {
		switch {
		case change.Action == setup.Fail:
			faults = append(faults, change.Path+": "+change.Reason)
		case change.Changed():
			faults = append(faults, change.Path+": "+change.Gives+" missing or out of date")
		case change.Action == setup.Keep:
			gives = append(gives, change.Gives+" (your own)")
		default:
			gives = append(gives, change.Gives)
		}
	}
	c.OK = len(faults) == 0
	if c.OK {
		c.Detail = strings.Join(gives, ", ")
	} else {
		c.Detail = strings.Join(faults, "; ")
		c.Hint = setupOptions{user: scope.User}.command(h.Name)
	}
	return c
}
