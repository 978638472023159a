// Package overview tells how a goal stands in the words of an owner who is no
// engineer. The dashboard, the review packet and status --all all read through it.
// What it reads of a goal is bounded, however large the goal.
package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/view"
	"loopx/internal/forge/findings"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// lately is how far back "what got done" and "what it cost" look.
	lately = 24 * time.Hour
	// latelyTodos is how many finished todos are read to say how sure the work is.
	latelyTodos = 200
	// shownWorking is how many todos in hand a summary has.
	shownWorking = 12
	// shownDoubts is how many doubts a summary has.
	shownDoubts = 5
	// shownText is how much of a todo's text a list shows.
	shownText = 240
)

// Summary is a goal at a glance.
type Summary struct {
	GoalID    string           `json:"goal_id"`
	Objective string           `json:"objective"`
	State     kernel.GoalState `json:"goal_state"`
	Counts    kernel.Counts    `json:"counts"`
	// Outlook says whether the loop may go on.
	Outlook Outlook `json:"outlook"`
	view.Doubted
	// Needs is the first of what waits for the owner.
	Needs        []Need     `json:"needs"`
	NeedsOmitted int        `json:"needs_omitted"`
	Quota        view.Quota `json:"quota"`

	// Runs are those of this clone that live or need the owner.
	Runs []view.Run `json:"runs,omitempty"`

	// Working is the first of the todos under a lease that still runs.
	Working []Card `json:"-"`
	// Next is the todo that an agent would take next, if one is ready.
	Next *Card `json:"-"`
	// Done and Spent are what got done lately, and what that cost.
	Done  Levels     `json:"-"`
	Spent view.Total `json:"-"`
}

// Read sums up a goal, with at most limit needs of each kind, or all for 0.
func Read(ctx context.Context, g *engine.Goal, limit int) (s Summary, err error) {
	p, err := view.ReadProspects(ctx, g)
	if err != nil {
		return s, err
	}
	runs := view.ReadRuns(g)
	err = g.Look(func(tx *kernel.Tx) error {
		doc, since := tx.Goal(), tx.Now().Add(-lately)
		s = Summary{GoalID: doc.ID, Objective: doc.Objective, State: doc.State, Counts: tx.Counts(), Quota: p.Quota}
		spent, err := view.SpentIn(g, tx, since)
		if err != nil {
			return err
		}
		s.Spent = spent[0]
		doubted := view.TipsOf(g, tx).Doubted(ctx, tx)
		s.Doubted = doubted.First(shownDoubts)
		s.Needs, s.NeedsOmitted = needs(tx, p, doubted, limit)
		tx.Todos(kernel.Claimed, func(t *kernel.Todo) bool {
			if t.Claim.ExpiresAt.After(tx.Now()) && !isAbandoned(t, runs) {
				s.Working = append(s.Working, CardOf(tx, t))
			}
			return len(s.Working) < shownWorking
		})
		tx.Todos(kernel.Done, func(t *kernel.Todo) bool {
			if t.EndedAt.Before(since) {
				return false
			}
			s.Done.More = s.Done.Total() == latelyTodos
			if noOnesWork := t.EndedBy == findings.System && t.Fence == 0; !s.Done.More && !noOnesWork { // such as the wait for a merge
				s.Done.Add(t)
			}
			return !s.Done.More
		})
		s.Outlook = s.outlook(tx, p).withCaveat(doubted.Caveat())
		for _, d := range []kernel.Decision{p.Best(), p.Own} {
			if s.Next == nil && s.Outlook.GoesOn() && d.Todo != nil && !s.asksToReview(d.Todo) && !slices.ContainsFunc(s.Working, func(c Card) bool { return c.ID == d.Todo.ID }) {
				s.Next = new(CardOf(tx, d.Todo))
			}
		}
		return nil
	})
	if err == nil {
		err = loadEvidence(ctx, g, s.Needs)
	}
	return s.withRuns(runs), err
}

// asksToReview reports whether the owner is asked to review a todo, which may be nil.
func (s Summary) asksToReview(t *kernel.Todo) bool {
	return t != nil && slices.ContainsFunc(s.Needs, func(n Need) bool { return n.Kind == KindReview && n.TodoID == t.ID })
}

// NeedCount is how many things wait for the owner.
func (s Summary) NeedCount() int { return len(s.Needs) + s.NeedsOmitted }

// Finished and Planned are the two sides of "3 of 8 done".
func (s Summary) Finished() int { return s.Counts[kernel.Done] }

// Planned counts the todos that were not dropped.
func (s Summary) Planned() int { return s.Counts.Total() - s.Counts[kernel.Superseded] }

// Closed reports whether the goal is over.
func (s Summary) Closed() bool { return s.State.Closed() }

// Levels counts finished todos by their best evidence.
type Levels struct {
	Verified int `json:"verified"`
	Observed int `json:"observed"`
	Asserted int `json:"asserted"`
	// Doubtful counts those, of any level, that have a flag which the owner has not accepted.
	Doubtful int `json:"doubtful"`
	// More says that there are others, which were not read.
	More bool `json:"-"`
}

// Add counts one more.
func (l *Levels) Add(t *kernel.Todo) {
	if len(t.Doubts()) > 0 {
		l.Doubtful++
	}
	switch t.Backed {
	case kernel.Verified:
		l.Verified++
	case kernel.Observed:
		l.Observed++
	default:
		l.Asserted++
	}
}

// Total is how many were counted.
func (l Levels) Total() int { return l.Verified + l.Observed + l.Asserted }

// Card is a todo as a list or a board shows it.
type Card struct {
	ID, Text string
	Status   kernel.Status
	Priority kernel.Priority
	Level    kernel.Level
	// Yours marks a todo for the owner to do.
	Yours bool
	// ReviewOf is the actor whose work on it awaits review.
	ReviewOf string
	// Flags are those that the owner has not accepted.
	Flags []kernel.Flag
	// By is who holds it, did it or dropped it, and At since when.
	By string
	At time.Time
	// Until is when its lease or its deferral ends, and Overdue says that this has passed.
	Until   time.Time
	Overdue bool
	// Waits says what an unfinished todo waits for, or why it was set aside.
	Waits string
	// Doing is the last that its holder did, if that is in a turn of a run here.
	Doing *activity.Entry
}

// CardOf shows a todo.
func CardOf(tx *kernel.Tx, t *kernel.Todo) Card {
	c := Card{
		ID: t.ID, Text: words.Line(t.Text, shownText), Status: t.Status, Priority: t.Priority, Level: t.Backed,
		Yours: t.Role == kernel.RoleUser, By: t.EndedBy, At: t.EndedAt, Until: t.Until, Waits: words.Line(t.Reason, shownText),
	}
	c.Flags = t.Doubts()
	if t.IsReply() { // its text is loopx's own prompt
		c.Text = "Reply to your message"
	}
	if t.Status == kernel.Done {
		c.By = DoneBy(t)
	}
	if t.Claim != nil {
		c.By, c.At, c.Until = t.Claim.By, t.Claim.Since, t.Claim.ExpiresAt
	}
	if t.InReview() {
		c.ReviewOf = t.Review.Of
	}
	c.Overdue = !c.Until.IsZero() && !c.Until.After(tx.Now())
	if c.Waits == "" && !t.Finished() {
		c.Waits = Waits(tx, t)
	}
	return c
}

// DoneBy returns who did a finished todo's work, which need not be who accepted it.
func DoneBy(t *kernel.Todo) string { return cmp.Or(words.And(t.WorkedBy), t.EndedBy) }

// Waits says what stands in the way of an unfinished todo, whoever would take it, or returns "".
func Waits(tx *kernel.Tx, t *kernel.Todo) string {
	if g := tx.GateOn(t); g != nil && g.Status == kernel.Pending {
		return "Waits for your answer"
	} else if g != nil {
		return "You said no to this"
	}
	// An agent that holds a todo is at work while it splits that into children.
	if id := tx.WaitsFor(t); id != "" && (t.Claim == nil || slices.Contains(t.After, id)) {
		return "After “" + words.Line(tx.Todo(id).Text, 60) + "”"
	}
	if t.Claim != nil && tx.Stopped(t.Claim.By) {
		return t.Claim.By + " is stopped"
	}
	return ""
}
