package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/forge/github"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/issuefix"
)

func (a *app) prCommand() *cobra.Command {
	return parent("pr", "Watch pull requests on GitHub", a.prWatchCommand(), a.prSyncCommand(), a.prListCommand())
}

// How many pull requests are shown unless told, and how many checks and reviews of each.
const (
	shownPulls  = 20
	shownChecks = 10
)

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
}

func listPulls(g *engine.Goal, pulls []issuefix.Pull, limit int) githubJSON {
	v := githubJSON{GoalID: g.ID(), Pulls: []pullJSON{}}
	pulls, v.Omitted = firstOf(pulls, limit)
	most := shownChecks
	if limit == 0 {
		most = 0 // no limit here either
	}
	for _, pull := range pulls {
		shown := pullJSON{Pull: pull}
		shown.Checks, shown.ChecksOmitted = firstOf(pull.Checks, most)
		shown.Reviews, shown.ReviewsOmitted = firstOf(pull.Reviews, most)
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
func (a *app) reported(g *engine.Goal, r issuefix.Report, failed error) error {
	if failed != nil && len(r.Pulls) == 0 {
		return failed
	}
	v := listPulls(g, r.Pulls, shownPulls)
	v.Changed = len(r.Changes) > 0
	v.Notes = r.Notes
	v.RateLimited = r.Limited
	v.SchedulerHint = hintAt(r.WakeAt)
	v.Changes, _ = firstOf(r.Changes, shownPulls)
	if failed != nil && a.wantsJSON() {
		v.Refused = refusalOf(engine.Explain(failed))
		v.Hint = g.Command(cmp.Or(v.Hint, "loopx pr list"))
		_ = a.writeJSON(false, v) // there is nowhere left to report a failure
		return exitCode(exitRefused)
	}
	err := a.show(v, func(p *page) {
		p.changes(v.Changes, v.Notes)
		if !v.Changed && failed == nil && !r.Limited {
			p.cells(paint(dim, "No change."))
		}
		p.pulls(v)
		if failed == nil {
			p.next(g.Command(nextDecide))
		}
	})
	if failed != nil {
		return failed
	}
	return err
}

func (p *page) changes(changes, notes []string) {
	for _, change := range changes {
		p.moved(view.Moved{Changed: true, Summary: change})
	}
	for _, note := range notes {
		p.cells(paint(yellow, "!"), plain(note))
	}
}

func (p *page) pulls(v githubJSON) {
	tones := map[string]tone{"merged": green, "passing": green, "passed": green, "approved": green, "failing": red, "failed": red, "conflict": red, "changes_requested": red}
	state := func(word string) cell {
		if t, known := tones[word]; known {
			return paint(t, word)
		}
		return paint(yellow, word)
	}
	for _, pull := range v.Pulls {
		p.cells(paint(bold, fmt.Sprintf("%s#%d", pull.Repository, pull.Number)), state(pull.Verdict), paint(dim, "at "+github.Short(pull.HeadSHA)), plain(fmt.Sprintf("%q", oneLine(pull.Title))))
		p.cells(paint(dim, "  "+pull.URL))
		if pull.Error != "" {
			p.line("  %s", pull.Error)
		}
		if pull.Error != "" || pull.State != github.PullOpen {
			continue
		}
		var rows [][]cell
		for _, c := range pull.Checks {
			rows = append(rows, []cell{paint(dim, "  check"), state(c.State), plain(c.Name)})
		}
		for _, r := range pull.Reviews {
			if r.Stale {
				r.By += " (on older code)"
			}
			rows = append(rows, []cell{paint(dim, "  review"), state(r.State), plain(r.By)})
		}
		p.table(rows)
		if pull.ChecksOmitted+pull.ReviewsOmitted > 0 {
			p.cells(paint(dim, fmt.Sprintf("  … and %s, %s; `loopx pr list --limit 0` shows all", words.Count(pull.ChecksOmitted, "more check"), words.Count(pull.ReviewsOmitted, "more review"))))
		}
	}
	p.more(v.Omitted, "pull request")
}

// onGitHub makes the body of a command that does a round on GitHub for the goal.
func (a *app) onGitHub(command string, round func(ctx context.Context, g *engine.Goal, args []string) (issuefix.Report, error)) func(*cobra.Command, []string) error {
	return runs(func(ctx context.Context, args []string) error {
		g, err := a.goal(engine.Selector{})
		if err != nil {
			return err
		}
		report, err := round(ctx, g, args)
		return a.reported(g, report, orAgain(err, command, args))
	})
}

// orAgain makes the command itself the next step after a failure that time will cure.
func orAgain(err error, command string, args []string) error {
	if err == nil {
		return nil
	}
	no := *engine.Explain(err)
	if no.Hint != "" || no.Code != github.CodeUnreachable && no.Code != github.CodeLimited {
		return err
	}
	no.Hint = strings.TrimSpace(command + " " + proc.QuoteAll(args...))
	return &no
}

func (a *app) prWatchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch PR", Short: "Add a pull request to the goal, and record how it stands", Args: exactlyOne("the pull request: a URL, owner/repo#12, or 12"),
		Long: `Add a pull request to the goal. Its head, checks, reviews and merge are recorded as
verified evidence. A red check, a request for changes or a conflict becomes a todo.`,
		Example: "  loopx pr watch 128\n  loopx pr watch https://github.com/acme/widgets/pull/128",
		RunE: a.onGitHub("loopx pr watch", func(ctx context.Context, g *engine.Goal, args []string) (issuefix.Report, error) {
			return issuefix.Watch(ctx, g, args[0])
		}),
	}
}

// exactlyOne takes one argument, and says what is missing.
func exactlyOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usage("name %s", what)
		}
		return atMost(1)(cmd, args)
	}
}

func (a *app) prSyncCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sync", Short: "Read the goal's pull requests and issue, and record what changed", Args: cobra.NoArgs,
		Long: `Read the goal's pull requests and issue, and record what changed. With no news there is
no commit. What cannot be read is unknown, and exits 1. A rate limit exits 0, and
scheduler_hint says when it ends.`,
		Example: "  loopx pr sync",
		RunE: a.onGitHub("loopx pr sync", func(ctx context.Context, g *engine.Goal, _ []string) (issuefix.Report, error) {
			return issuefix.Sync(ctx, g)
		}),
	}
}

func (a *app) prListCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List the watched pull requests as they were last read", Args: cobra.NoArgs, Example: "  loopx pr list",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (githubJSON, error) {
			pulls, err := issuefix.Pulls(g)
			return listPulls(g, pulls, limit), err
		}, func(p *page, v githubJSON) {
			next := "loopx pr sync"
			p.pulls(v)
			if len(v.Pulls) == 0 {
				p.line("No pull request is watched.")
				next = "loopx pr watch <number>"
			}
			p.next(a.chosen.Command(next))
		}),
	}
	limitFlag(cmd, &limit, shownPulls)
	return cmd
}
