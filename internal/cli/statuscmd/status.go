// Package statuscmd has the commands that show where work stands: status, refresh-state,
// history, review-packet and dashboard.
package statuscmd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Status returns the command "loopx status".
func Status(a *app.State) *cobra.Command {
	return withAll(a, &cobra.Command{
		Use: "status", Short: "Show what is doubtful, what needs you, what is next and what changed", Args: cobra.NoArgs,
		Long: `Show what is doubtful, what needs you, what is next and what changed. On a terminal,
where it is not clear which goal is meant, it shows a line for each.`,
		Example: "  loopx status\n  loopx status --goal-id docs --json",
		RunE:    app.Reads(a, readStatus, renderStatus),
	})
}

func readStatus(ctx context.Context, g *engine.Goal) (view.Status, error) {
	s, err := view.ReadStatus(ctx, g)
	if err == nil {
		view.NoteShown(g, s.Gates...)
	}
	return s, err
}

func renderStatus(p *page.Page, s view.Status) {
	p.Cells(page.Paint(page.Bold, s.GoalID), page.Paint(page.Dim, "("+s.GoalState+")"))
	var f page.Fields
	alarms, needs, working := runLines(s.Runs)
	f.AddIn(page.Red, "Run", alarms...)
	f.AddIn(page.Red, "Doubtful", s.Lines()...)
	f.Add("Objective", s.Objective)
	f.Add("Todos", tally(s.Counts, s.Doubted))
	for _, d := range s.Doubts {
		if d.NeedsYou {
			needs = append(needs, fmt.Sprintf("%s (%s): see `%s`,\nthen `%s`", d.TodoID, d.Kind, d.See, strings.Join(d.Ways, "` or `")))
		}
	}
	for _, gate := range s.Gates {
		text := gate.String()
		if said := s.LastWords[gate.GateID]; said != "" {
			text += "\nIts last words: " + words.Line(said, 200)
		}
		needs = append(needs, text)
	}
	needs = append(needs, words.Each(s.UserTodos, func(t view.Todo) string { return t.TodoID + " (yours to do): " + t.Text })...)
	if omitted := s.PendingGates - len(s.Gates); omitted > 0 {
		needs = append(needs, fmt.Sprintf("… and %s: loopx gate list", words.Count(omitted, "more gate")))
	}
	if s.StartedWhile != "" {
		needs = append(needs, s.StartedWhile+" Let it go on with `loopx goal resume`, or stop it with `loopx goal pause`.")
	}
	switch {
	case len(needs) > 0:
	case s.RequiresUserAction:
		needs = []string{s.Reason}
	case s.Action == kernel.Quiet && s.GoalState == kernel.GoalActive && s.State != string(kernel.GoalPaused):
		needs = []string{"only to close the goal, or to add a todo"}
	default:
		needs = []string{"nothing"}
	}
	f.Add("Needs you", needs...)
	f.Add("In hand", words.Each(s.Claimed, func(t view.Todo) string {
		return fmt.Sprintf("%s (%s): %s", t.TodoID, page.Holder(t), page.OneLine(t.Text))
	})...)
	f.Add("Running", working...)
	if t := s.SelectedTodo; t != nil {
		f.Add("Up next", t.TodoID+": "+page.OneLine(t.Text))
	}
	f.Add("Changed", words.Each(s.Recent, func(e view.Event) string { return e.Time.Format("01-02 15:04") + "  " + e.Summary })...)
	f.Add("Quota", s.Quota.String())
	f.Add("May go on", fmt.Sprintf("%s (%s). %s", page.Verdict(s.Decision).Text, s.Action, s.Reason))
	if v := s.Sync; v != nil && v.Remote != "" {
		f.Add("Shared", fmt.Sprintf("through %s, last seen %s; %s queued", v.Remote, page.When(v.SeenAt), words.Count(v.Queued, "move")))
	}
	p.Table(f)
	p.Stale(s.Sync)
	p.Next(s.Step)
}

// runLines returns what has gone wrong with runs, what the owner can do about that, and how the others stand.
func runLines(all []view.Run) (alarms, needs, working []string) {
	for _, r := range all {
		for _, last := range r.LastActions {
			ago := kernel.Duration(max(time.Since(last.At), 0).Round(time.Second))
			r.Text += fmt.Sprintf("\n%s ago, %s %s: %s", ago, last.AgentID, last.Kind, last.Text)
		}
		if r.NeedsYou {
			alarms, needs = append(alarms, r.Text), append(needs, fmt.Sprintf("%s (%s): %s", r.RunID, r.State, r.Remedy()))
		} else {
			working = append(working, r.Text)
		}
	}
	return alarms, needs, working
}

// tally returns the counts of todos, with those that are doubtful.
func tally(counts kernel.Counts, v view.Doubted) string {
	if v.DoubtfulTodos == 0 {
		return view.Tally(counts)
	}
	return fmt.Sprintf("%s; %d doubtful", view.Tally(counts), v.DoubtfulTodos)
}

// Refresh returns the command "loopx refresh-state".
func Refresh(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "refresh-state", Short: "Print the brief that a fresh agent needs", Args: cobra.NoArgs,
		Long: `Print the objective, the authority, gates and their answers, the todo in hand with its
recent evidence, what is left of the quota, and what to do next. It only reads.`,
		Example: "  loopx refresh-state --agent-id alice",
		RunE:    app.Reads(a, view.ReadBrief, func(p *page.Page, b view.Brief) { p.WriteString(b.String()) }),
	}
}
