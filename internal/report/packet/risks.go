package packet

import (
	"context"
	"fmt"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Risk is something that the reader should not take on trust.
type Risk struct {
	// Its kind is a doubt's, or unverified, goal_check, quota, failing, idle, abandoned, relayed or stale.
	view.Doubt
	// Diff is what a todo with a weakened check did to the guarded files, as far as both sides
	// are committed. DiffNote says what it leaves out.
	Diff     string `json:"diff,omitempty"`
	DiffNote string `json:"diff_note,omitempty"`
	// LastNote is that of a failing todo, which as a rule says why it fails.
	LastNote string `json:"last_note,omitempty"`
}

// Told returns the risk's text for people, with any last note.
func (r Risk) Told() string {
	if r.LastNote == "" {
		return r.Text
	}
	return r.Text + " Its last note: " + r.LastNote
}

// Title returns the words that go before the text of a risk that is a flag, or "".
func (r Risk) Title() string {
	if flag := kernel.FlagName(r.Kind); flag.Rank() < kernel.FlagUncommitted.Rank() {
		return overview.FlagWords(flag) + ". "
	}
	return ""
}

// nearly is the share of a quota from which it is a risk.
const nearly = 0.8

// apart is how many todos with one flag are risks of their own, in a packet whose lists are bounded.
const apart = 5

func (b *builder) risk(kind, todo, format string, args ...any) {
	b.addRisk(Risk{Doubt: view.Doubt{Kind: kind, TodoID: todo, Text: fmt.Sprintf(format, args...)}})
}

func (b *builder) addRisk(r Risk) {
	if b.room(len(b.Risks)) {
		b.Risks = append(b.Risks, r)
	} else {
		b.RisksOmitted++
	}
}

func (b *builder) findRisks(ctx context.Context, tx *kernel.Tx, done []*kernel.Todo) {
	b.Risks, b.RisksOmitted, b.begun = []Risk{}, 0, nil
	var doubtful []*kernel.Todo
	b.DoubtfulTodos = tx.Doubtful(func(t *kernel.Todo) bool {
		doubtful = append(doubtful, t)
		return true
	})
	for _, d := range b.tips.WithOtherDoubts(ctx, tx, view.FlagDoubts(tx, doubtful, min(b.limit, 1)*apart), done) {
		b.addRisk(Risk{Doubt: d})
	}
	for i, r := range b.Risks {
		if r.Kind == string(kernel.FlagCheckWeakened) {
			b.Risks[i].Diff, b.Risks[i].DiffNote = b.guardedDiff(ctx, tx.Todo(r.TodoID), r.Files)
		}
	}
	if n := b.Finished.Asserted; n > 0 {
		b.risk("unverified", "", "Nothing but someone's word backs %s.", overview.Count(n, "finished todo"))
	}
	if unmet := tx.Goal().Unmet; unmet != "" {
		b.risk("goal_check", "", "The goal's own check failed when the last todo ended: %s", words.Line(unmet, 200))
	}
	q := b.Spend.Quota
	near := func(spent, allowed float64) bool { return allowed > 0 && spent >= nearly*allowed }
	if near(float64(q.SpentSlots), float64(q.AllowedSlots)) || near(q.SpentCost, q.AllowedCost) ||
		near(float64(q.SpentTokens), float64(q.AllowedTokens)) || near(float64(q.SpentSeconds), float64(q.AllowedSeconds)) {
		b.risk("quota", "", "The quota is used up, or nearly: %s.", overview.Allowance(q))
	}
}

func (b *builder) findRelayed(tx *kernel.Tx) {
	tx.SettledGates(func(g *kernel.Gate) bool {
		recent := !g.AnsweredAt.Before(b.Since)
		if recent && g.Relayed {
			b.risk("relayed", "", "The answer “%s” to “%s” was passed on by %s, not given by the owner in person.",
				words.Line(g.Answer, 100), words.Line(g.Question, 100), g.AnsweredBy)
		}
		return recent
	})
}

func (b *builder) risksOf(tx *kernel.Tx, t *kernel.Todo) {
	text := words.Line(t.Text, 100)
	failed, why := t.Attempts.Failed, ""
	for _, e := range t.Proof() {
		if e.Type == kernel.TypeNote {
			why = words.Line(e.Value, 300)
		} else if e.Failed {
			why = ""
		}
	}
	if n := len(t.Evidence); n > 0 {
		b.begun = append(b.begun, t.ID)
		if t.Evidence[n-1].Failed {
			failed = max(failed, 1) // a turn that is still open has not been counted
		}
	}
	switch {
	case failed > 0:
		said := fmt.Sprintf("“%s” has had %s.", text, overview.Count(failed, "failed attempt"))
		b.addRisk(Risk{Doubt: view.Doubt{Kind: "failing", TodoID: t.ID, Text: said}, LastNote: why})
	case t.Attempts.Idle > 1:
		b.risk("idle", t.ID, "The last %d turns on “%s” achieved nothing.", t.Attempts.Idle, text)
	case t.Claim != nil && !t.Claim.ExpiresAt.After(tx.Now()):
		b.risk("abandoned", t.ID, "%s took up “%s”, and its time ran out on %s.", t.Claim.By, text, stamp(t.Claim.ExpiresAt))
	}
}

func (b *builder) findStale(ctx context.Context, g *engine.Goal) error {
	for _, id := range b.begun {
		t, err := view.ReadTodo(ctx, g, id, 5)
		if err != nil {
			return err
		}
		// An entry that a later one on the same thing replaced is history, not a risk.
		seen := map[[2]string]bool{}
		for _, e := range slices.Backward(t.Evidence) {
			subject := [2]string{e.Type, e.Value}
			if e.Undone != "" {
				b.risk(view.KindUndone, id, "The commit %.10s of “%s” was %s.", e.Value, words.Line(t.Text, 100), e.Undone.Words())
				break
			}
			if e.Stale && !e.Failed && !e.Earlier && !seen[subject] {
				b.risk("stale", id, "The evidence for “%s” is out of date: the work has changed since.", words.Line(t.Text, 100))
				break
			}
			seen[subject] = true
		}
	}
	return nil
}
