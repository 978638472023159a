package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// namedInReport is how many items of each list a report names.
const namedInReport = 3

// report sends what happened since the last one, if that is due. Ticks that were missed make one report.
func (o *outbox) report(ctx context.Context, t ntfy.Topic, s Phone) error {
	if s.Report == "" {
		return nil
	}
	p := o.project
	now := p.Now().Truncate(stamp)
	if next, err := schedule.Next(s.Report, s.Zone, o.ReportedAt); err != nil || next.After(now) {
		return err
	}
	goals, err := p.Goals()
	if err != nil {
		return err
	}
	var parts []goalReport
	for _, g := range goals {
		var r goalReport
		err := lookAsOwner(g, func(tx *kernel.Tx, d kernel.Decision) (err error) {
			r, err = reportOn(ctx, g, tx, d, o.ReportedAt, now)
			return err
		})
		if err != nil {
			r = goalReport{text: g.ID() + " cannot be read. See: loopx doctor", needs: 1}
		}
		if g.Stored().Private && r.text != "" {
			r.text = map[bool]string{true: "A private goal needs you.", false: "A private goal needs nothing of you."}[r.needs > 0]
		}
		if r.text != "" {
			parts = append(parts, r)
		}
	}
	slices.SortStableFunc(parts, func(a, b goalReport) int { return b.needs - a.needs }) // what is cut off needs no one

	lead := "Since " + words.Moment(o.ReportedAt) + "."
	if !slices.ContainsFunc(runs.Current(p.Repo()), runs.Run.Lives) {
		lead += " No run is going."
	}
	texts := append([]string{lead}, words.Each(parts, func(r goalReport) string { return r.text })...)
	if err := t.Publish(ctx, ntfy.Message{Title: clonesName(p) + ": report", Text: fit(strings.Join(texts, "\n\n")), Priority: 2}); err != nil {
		return err
	}
	o.ReportedAt = now
	return nil
}

// goalReport is a goal's part of a report, and how many things there wait for the owner.
type goalReport struct {
	text  string
	needs int
}

// reportOn has no text for a goal that was closed before the report's time.
func reportOn(ctx context.Context, g *engine.Goal, tx *kernel.Tx, d kernel.Decision, since, until time.Time) (r goalReport, err error) {
	spent, err := view.SpentIn(g, tx, since)
	if err != nil {
		return r, err
	}
	var done []string
	levels := map[kernel.Level]int{}
	tx.Todos(kernel.Done, func(t *kernel.Todo) bool {
		if !t.EndedAt.Before(since) && t.EndedAt.Before(until) && !t.IsReply() {
			done = append(done, fmt.Sprintf("Done (%s): %s", t.Backed, words.Line(t.Text, 80)))
			levels[t.Backed]++
		}
		return !t.EndedAt.Before(since)
	})
	open := tx.Goal().State.Ongoing()
	if !open && len(done) == 0 && spent[0] == (view.Total{}) {
		return r, nil
	}
	lines := []string{fmt.Sprintf("%s (%s): %s.", g.ID(), tx.GoalState(), view.Tally(tx.Counts()))}
	doubted := view.TipsOf(g, tx).Doubted(ctx, tx)
	if caveat := doubted.Caveat(); caveat != "" {
		lines = append(lines, "Doubtful: "+words.Line(caveat, 300))
	}
	var needs []string
	if open {
		needs = needsOf(tx)
	}
	if len(needs) == 0 && standsStill(tx, d) {
		needs = []string{"No work goes on: " + words.Line(d.Reason, 200)}
	}
	lines = append(lines, firstOf(needs)...)
	finished := "Finished " + words.Count(len(done), "todo")
	if len(done) > 0 {
		finished += fmt.Sprintf(" (%d verified, %d observed, %d asserted)", levels[kernel.Verified], levels[kernel.Observed], levels[kernel.Asserted])
	}
	finished += " in " + words.Count(spent[0].Slots, "turn")
	if spent[0].Cost > 0 {
		finished += fmt.Sprintf(", for $%.2f", spent[0].Cost)
	}
	lines = append(append(lines, finished+"."), firstOf(done)...)
	return goalReport{strings.Join(lines, "\n"), len(needs) + len(view.OwnersDoubts(tx))}, nil
}

// needsOf returns a line for each thing that waits for the owner.
func needsOf(tx *kernel.Tx) (needs []string) {
	todo := func(what string) func(*kernel.Todo) bool {
		return func(t *kernel.Todo) bool {
			needs = append(needs, what+": "+words.Line(t.Text, 80))
			return true
		}
	}
	if b := tx.Budget(); b.Exhausted != "" {
		needs = append(needs, "Out of quota: "+b.Exhausted)
	}
	tx.PendingGates(func(g *kernel.Gate) bool {
		needs = append(needs, "Waits for your answer: "+words.Line(g.Question, 80))
		return true
	})
	tx.UserReviews(todo("Waits for your review"))
	tx.UserTodos(todo("Yours to do"))
	tx.Todos(kernel.Blocked, todo("Blocked"))
	return needs
}

func firstOf(lines []string) []string {
	if more := len(lines) - namedInReport; more > 0 {
		return append(lines[:namedInReport:namedInReport], fmt.Sprintf("… and %d more", more))
	}
	return lines
}
