package forgecmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/forge"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/issuefix"
)

// PR returns the command "loopx pr".
func PR(a *app.State) *cobra.Command {
	return app.Parent("pr", "Open and watch pull requests on GitHub, Gitea or Forgejo", prOpenCommand(a), prWatchCommand(a), prSyncCommand(a), prListCommand(a))
}

// How many pull requests are shown unless told, and how many checks and reviews of each.
const (
	shownPulls  = 20
	shownChecks = 10
)

// freshFor is how old a read may be before its time is told.
const freshFor = 10 * time.Minute

// pullJSON is a pull request with its lists cut to size.
type pullJSON struct {
	issuefix.Pull
	ChecksOmitted  int `json:"checks_omitted"`
	ReviewsOmitted int `json:"reviews_omitted"`
}

// githubJSON is what the commands that bear on GitHub print.
type githubJSON struct {
	*view.Refused
	GoalID        string              `json:"goal_id"`
	Changed       bool                `json:"changed"`
	Changes       []string            `json:"changes,omitempty"`
	Notes         []string            `json:"notes,omitempty"`
	Issue         *issuefix.Issue     `json:"issue,omitempty"`
	Pulls         []pullJSON          `json:"prs"`
	Omitted       int                 `json:"omitted"`
	RateLimited   bool                `json:"rate_limited,omitempty"`
	SchedulerHint *view.SchedulerHint `json:"scheduler_hint,omitempty"`
	now           time.Time
}

func listPulls(g *engine.Goal, pulls []issuefix.Pull, limit int) githubJSON {
	v := githubJSON{GoalID: g.ID(), Pulls: []pullJSON{}, now: g.Project().Now()}
	pulls, v.Omitted = page.FirstOf(pulls, limit)
	most := shownChecks
	if limit == 0 {
		most = 0 // no limit here either
	}
	for _, pull := range pulls {
		shown := pullJSON{Pull: pull}
		shown.Checks, shown.ChecksOmitted = page.FirstOf(pull.Checks, most)
		shown.Reviews, shown.ReviewsOmitted = page.FirstOf(pull.Reviews, most)
		v.Pulls = append(v.Pulls, shown)
	}
	return v
}

// hintAt tells a timer to come back at a time, or for zero not at all.
func hintAt(wake time.Time) *view.SchedulerHint {
	if wake.IsZero() {
		return &view.SchedulerHint{Action: "stop"}
	}
	return &view.SchedulerHint{Action: "wait_until", WakeAt: &wake}
}

// reported prints what a round on GitHub did, and then any failure that it met.
func reported(a *app.State, g *engine.Goal, r issuefix.Report, failed error) error {
	if failed != nil && len(r.Pulls) == 0 {
		return failed
	}
	v := listPulls(g, r.Pulls, shownPulls)
	v.Changed = len(r.Changes) > 0
	v.Notes = r.Notes
	v.RateLimited = r.Limited
	v.SchedulerHint = hintAt(r.WakeAt)
	v.Changes, _ = page.FirstOf(r.Changes, shownPulls)
	if failed != nil && a.WantsJSON() {
		v.Refused = app.RefusedOrNil(engine.Explain(failed))
		v.Hint = g.Command(cmp.Or(v.Hint, "loopx pr list"))
		_ = a.WriteJSON(false, v) // there is nowhere left to report a failure
		return app.ExitCode(app.ExitRefused)
	}
	err := a.Show(v, func(p *page.Page) {
		p.Changes(v.Changes, v.Notes)
		if !v.Changed && failed == nil && !r.Limited {
			p.Cells(page.Paint(page.Dim, "No change."))
		}
		renderPulls(p, v)
		if failed == nil {
			p.Next(app.Onward(g))
		}
	})
	if failed != nil {
		return failed
	}
	return err
}

func renderPulls(p *page.Page, v githubJSON) {
	tones := map[string]page.Tone{"merged": page.Green, "passing": page.Green, "passed": page.Green, "approved": page.Green, "failing": page.Red, "failed": page.Red, "conflict": page.Red, "changes_requested": page.Red}
	state := func(word string) page.Cell {
		if t, known := tones[word]; known {
			return page.Paint(t, word)
		}
		return page.Paint(page.Yellow, word)
	}
	for _, pull := range v.Pulls {
		p.Cells(page.Paint(page.Bold, fmt.Sprintf("%s#%d", pull.Repository, pull.Number)), state(pull.Verdict), page.Paint(page.Dim, "at "+forge.Short(pull.HeadSHA)), page.Plain(fmt.Sprintf("%q", page.OneLine(pull.Title))))
		p.Cells(page.Paint(page.Dim, "  "+pull.URL))
		read := words.Moment(pull.ReadAt)
		if pull.Stale {
			p.Line("  Stale: its verdict was %s when last read, at %s. %s", pull.LastVerdict, read, pull.Error)
		} else if pull.State == forge.PullOpen && v.now.Sub(pull.ReadAt) > freshFor {
			p.Cells(page.Paint(page.Dim, "  last read at "+read))
		}
		if pull.Stale || pull.State != forge.PullOpen {
			continue
		}
		var rows [][]page.Cell
		for _, c := range pull.Checks {
			rows = append(rows, []page.Cell{page.Paint(page.Dim, "  check"), state(c.State), page.Plain(c.Name)})
		}
		for _, r := range pull.Reviews {
			if r.Outsider {
				r.By += " (an outsider)"
			}
			if r.Stale {
				r.By += " (on older code)"
			}
			rows = append(rows, []page.Cell{page.Paint(page.Dim, "  review"), state(r.State), page.Plain(r.By)})
		}
		p.Table(rows)
		if pull.ChecksOmitted+pull.ReviewsOmitted > 0 {
			p.Cells(page.Paint(page.Dim, fmt.Sprintf("  … and %s, %s; `loopx pr list --limit 0` shows all", words.Count(pull.ChecksOmitted, "more check"), words.Count(pull.ReviewsOmitted, "more review"))))
		}
	}
	p.More(v.Omitted, "pull request")
}

// onGitHub makes the body of a command that does a round on GitHub for the goal.
func onGitHub(a *app.State, command string, round func(ctx context.Context, g *engine.Goal, args []string) (issuefix.Report, error)) func(*cobra.Command, []string) error {
	return app.Runs(func(ctx context.Context, args []string) error {
		g, err := a.Goal(engine.Selector{})
		if err != nil {
			return err
		}
		report, err := round(ctx, g, args)
		return reported(a, g, report, orAgain(err, command, args))
	})
}

// orAgain makes the command itself the next step after a failure that time will cure.
func orAgain(err error, command string, args []string) error {
	if err == nil {
		return nil
	}
	no := *engine.Explain(err)
	if no.Hint != "" || no.Code != forge.CodeUnreachable && no.Code != forge.CodeLimited {
		return err
	}
	no.Hint = strings.TrimSpace(command + " " + proc.QuoteAll(args...))
	return &no
}

func prWatchCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "watch PR", Short: "Add a pull request to the goal, and record how it stands", Args: arg.ExactlyOne("the pull request: a URL, owner/repo#12, or 12"),
		Long: `Add a pull request to the goal. Its head, checks, reviews and merge are recorded as
verified evidence. A red check, a conflict, or a member's comment or request for changes
becomes a todo. A stranger's request for changes waits for your approval.`,
		Example: "  loopx pr watch 128\n  loopx pr watch https://github.com/acme/widgets/pull/128",
		RunE: onGitHub(a, "loopx pr watch", func(ctx context.Context, g *engine.Goal, args []string) (issuefix.Report, error) {
			return issuefix.Watch(ctx, g, args[0])
		}),
	}
}

func prSyncCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "sync", Short: "Read the goal's pull requests and issue, and record what changed", Args: cobra.NoArgs,
		Long: `Read the goal's pull requests and issue, and record what changed. With no news there is
no commit. What cannot be read is unknown, and exits 1. A rate limit exits 0, and
scheduler_hint says when it ends.`,
		Example: "  loopx pr sync",
		RunE: onGitHub(a, "loopx pr sync", func(ctx context.Context, g *engine.Goal, _ []string) (issuefix.Report, error) {
			return issuefix.Sync(ctx, g)
		}),
	}
}

func prListCommand(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List the watched pull requests as they were last read", Args: cobra.NoArgs, Example: "  loopx pr list",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (githubJSON, error) {
			pulls, err := issuefix.Pulls(g)
			return listPulls(g, pulls, limit), err
		}, func(p *page.Page, v githubJSON) {
			next := "loopx pr sync"
			renderPulls(p, v)
			if len(v.Pulls) == 0 {
				p.Line("No pull request is watched.")
				next = "loopx pr watch <number>"
			}
			p.Next(a.Chosen.Command(next))
		}),
	}
	arg.Limit(cmd, &limit, shownPulls)
	return cmd
}
