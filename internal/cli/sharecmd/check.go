package sharecmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// Check returns the command "loopx check".
func Check(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "check [PATH]...", Short: "Scan public state, or files, for credentials and private paths",
		Long: `Scan the whole history of every goal that is not private, or else the files and
directories given, for credentials and for paths in someone's home directory. It says
where each is and never prints it. It only reads, and exits 1 if it finds one.`,
		Example: "  loopx check\n  loopx check report.md docs/",
		RunE: app.Runs(func(ctx context.Context, paths []string) error {
			leaks, scanned, err := findLeaks(ctx, a, paths)
			if err != nil {
				return err
			}
			return showLeaks(a, leaks, scanned, len(paths) > 0, limit)
		}),
	}
	arg.Limit(cmd, &limit, 20)
	return cmd
}

// findLeaks scans the paths or else the goals, and gives how many files or goals that was.
func findLeaks(ctx context.Context, a *app.State, paths []string) (leaks []share.Leak, scanned int, err error) {
	for _, path := range paths {
		found, files, err := share.LeaksIn(ctx, path)
		if err != nil {
			return nil, 0, err
		}
		leaks = append(leaks, found...)
		scanned += files
	}
	if len(paths) > 0 {
		return leaks, scanned, nil
	}
	goals, err := everyGoal(a)
	if err != nil {
		return nil, 0, err
	}
	for _, g := range goals {
		found, err := share.Leaks(ctx, g)
		if err != nil {
			return nil, 0, err
		}
		leaks = append(leaks, found...)
	}
	return leaks, len(goals), nil
}

func showLeaks(a *app.State, leaks []share.Leak, scanned int, inFiles bool, limit int) error {
	v := struct {
		*view.Refused
		Scanned  int          `json:"scanned"`
		Findings []share.Leak `json:"findings"`
		Omitted  int          `json:"omitted"`
	}{Scanned: scanned}
	slices.SortStableFunc(leaks, func(a, b share.Leak) int { return cmp.Compare(a.Kind, b.Kind) }) // credentials first
	v.Findings, v.Omitted = page.FirstOf(append([]share.Leak{}, leaks...), limit)
	if len(leaks) > 0 {
		v.Refused = &view.Refused{Code: "private_path", Error: "The scan has " + words.Count(len(leaks), "finding") + ".", Hint: "loopx check --limit 0"}
		if leaks[0].Kind == "credential" {
			v.Code = engine.CodeSecret
			v.Error += " Revoke any credential that may have left this machine: removing it does not make it secret again."
		}
		if !inFiles {
			v.Hint = "git show " + leaks[0].Commit
		}
	}
	noun := "goal"
	if inFiles {
		noun = "file"
	}
	return a.ShowFindings(v, v.Refused, "loopx goal list", func(p *page.Page) {
		var rows [][]page.Cell
		for _, l := range v.Findings {
			rows = append(rows, []page.Cell{
				page.Paint(page.Bold, l.GoalID), page.Paint(page.Yellow, l.Commit[:min(len(l.Commit), 8)]),
				page.Plain(fmt.Sprintf("%s:%d", cmp.Or(l.Path, "message"), l.Line)), page.Paint(page.Red, l.Rule),
			})
		}
		p.Table(rows)
		p.More(v.Omitted, "finding")
		if len(leaks) == 0 {
			p.Done("no credential or private path in " + words.Count(scanned, noun))
		}
	})
}
