package loop

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"loopx/internal/words"
	"loopx/kernel"
)

// String gives the brief as the text that an agent reads. Users' words are indented
// where they run over several lines, so that they cannot pass for loopx's own.
func (b Brief) String() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.ReplaceAll(words.Inert(fmt.Sprintf(format, args...)), "\n", "\n    ") + "\n")
	}
	field := func(name, value string) {
		if value != "" {
			line("%s: %s", name, value)
		}
	}
	line("Goal %s (%s). You are %s.", b.GoalID, b.GoalState, b.AgentID)
	field("Objective", b.Objective)
	field("Scope", b.Scope)
	field("Authority", b.Authority)
	field("Done when", b.DoneWhen)
	line("Todos: %s. Quota: %s.", Tally(b.Counts), b.Quota)

	section := func(title string, items []string, omitted int, more string) {
		if len(items)+omitted > 0 {
			out.WriteString("\n" + title + ":\n")
		}
		for _, item := range items {
			line("- %s", item)
		}
		if omitted > 0 {
			line("- … %d more: %s", omitted, more)
		}
	}
	section("Lessons", each(b.Lessons, func(l Lesson) string { return l.Text + " (" + l.By + ")" }), b.LessonsOmitted, "loopx goal show")
	section("Gates", each(b.Gates, Gate.String), b.GatesOmitted, "loopx gate list")
	section("Last done", each(b.Finished, func(f Finished) string {
		return fmt.Sprintf("%s: %s [%s: %s]", f.TodoID, f.Text, f.Level, f.Evidence)
	}), 0, "")
	if t := b.Todo; t != nil {
		out.WriteString("\n")
		if b.InHand {
			line("Todo in hand: %s (fence %d, lease until %s)", t.TodoID, t.Fence, t.LeaseExpiresAt.Format(time.RFC3339))
		} else {
			line("Todo: %s (%s)", t.TodoID, t.Status)
		}
		line("  %s", t.Text)
		field("Verify", t.Verify)
		field("Hand off when", t.HandoffWhen)
		field("Not ready", t.NotReady)
		if a := t.Attempts; a.Turns > 0 {
			line("So far: %s; %d idle in a row, %d of %d attempts failed", words.Count(a.Turns, "turn"), a.Idle, a.Failed, a.Max)
		}
		section("Recent evidence", each(t.Evidence, Evidence.String), t.EvidenceOmitted, "loopx todo show "+t.TodoID+" --limit 0")
		if b.LastFailure != "" {
			line("The last failed command printed:\n%s", b.LastFailure)
		}
	}
	out.WriteString("\n")
	if b.Elsewhere != "" {
		line("%s holds %s in another conversation or clone. If that has ended: loopx todo claim %[2]s --resume", b.AgentID, b.Elsewhere)
	}
	line("Decision: %s. %s", b.Action, b.Reason)
	if b.InHand && b.Todo.Planning {
		line("Add each step with `loopx todo add TEXT --verify CMD`, then `loopx todo complete`.")
	} else if b.InHand {
		line("Once it is done: `loopx todo complete --run CMD`. If only a person can decide: `loopx gate add QUESTION`.")
	}
	line("Next: %s", b.NextCommand)
	return out.String()
}

func each[T any](items []T, show func(T) string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = show(item)
	}
	return lines
}

// Tally sums up counts of todos: "2 of 5 done, 1 claimed, 2 open".
func Tally(c kernel.Counts) string {
	text := fmt.Sprintf("%d of %d done", c[kernel.Done], c.Total()-c[kernel.Superseded])
	for _, s := range []kernel.Status{kernel.Claimed, kernel.Open, kernel.Blocked, kernel.Deferred} {
		if c[s] > 0 {
			text += fmt.Sprintf(", %d %s", c[s], s)
		}
	}
	return text
}

// String sums up the quota: "3 of 100 slots spent per 24h, $0.40 of $5.00".
func (q Quota) String() string {
	text := fmt.Sprintf("%d of %d slots spent %s", q.SpentSlots, q.AllowedSlots, kernel.Quota{Window: q.Window}.Per())
	amount := func(show bool, spent string, capped bool, allowed, unit string) {
		if capped {
			text += ", " + spent + " of " + allowed + unit
		} else if show {
			text += ", " + spent + unit
		}
	}
	span := func(seconds int64) string { return kernel.Duration(time.Duration(seconds) * time.Second).String() }
	amount(q.ReservedSlots > 0, fmt.Sprint(q.ReservedSlots), false, "", " reserved")
	amount(q.SpentTokens > 0, fmt.Sprint(q.SpentTokens), q.AllowedTokens > 0, fmt.Sprint(q.AllowedTokens), " tokens")
	amount(q.SpentCost > 0, fmt.Sprintf("$%.2f", q.SpentCost), q.AllowedCost > 0, fmt.Sprintf("$%.2f", q.AllowedCost), "")
	amount(false, span(q.SpentSeconds), q.AllowedSeconds > 0, span(q.AllowedSeconds), " of work")
	return text
}

// String gives the entry as one item: "observed file out.csv (alice)".
func (e Evidence) String() string {
	text := fmt.Sprintf("%s %s %s", e.Level, e.Type, e.Value)
	switch e.Type {
	case kernel.TypeNote:
		text = "note: " + e.Value
	case kernel.TypeText:
		text = fmt.Sprintf("%s: %s", e.Level, e.Value)
	case kernel.TypeCommit:
		text = fmt.Sprintf("%s commit %.10s", e.Level, e.Value)
	}
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	if e.Failed {
		text += " FAILED"
	}
	if e.Stale {
		text += " STALE"
	}
	return text + " (" + e.By + ")"
}

// Effect says what the gate holds back: "blocks deploy".
func (g Gate) Effect() string {
	switch {
	case g.WholeGoal:
		return "blocks the whole goal"
	case len(g.Blocks) > 0:
		return "blocks " + words.List(g.Blocks, 5)
	case g.Kind == kernel.Brake:
		return "stops one agent"
	}
	return "blocks nothing"
}

// String gives the gate as one item, with its options or its answer.
func (g Gate) String() string {
	switch {
	case g.Status == kernel.Pending && len(g.Options) > 0:
		return fmt.Sprintf("%s (pending %s, %s): %s [%s]", g.GateID, g.Kind, g.Effect(), g.Question, strings.Join(g.Options, " | "))
	case g.Status == kernel.Pending:
		return fmt.Sprintf("%s (pending %s, %s): %s", g.GateID, g.Kind, g.Effect(), g.Question)
	}
	text := fmt.Sprintf("%s: %s → %s (%s)", g.GateID, g.Question, cmp.Or(g.Answer, string(g.Status)), g.Source())
	if g.Note != "" {
		text += " " + g.Note
	}
	return text
}

// Source says who stands behind the answer: "owner", "relayed by alice".
func (g Gate) Source() string {
	switch {
	case g.Cleared:
		return "by its check"
	case g.Relayed:
		return "relayed by " + g.AnsweredBy
	case g.Person != "":
		return g.AnsweredBy + ", " + g.Person
	}
	return g.AnsweredBy
}
