// Package packet makes the review packet: one goal's account of itself, for a reader
// who has neither loopx nor the repository. It shows nothing that only the private store has,
// but for the names of changed files.
package packet

import (
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Since is where a packet begins. The zero value is the goal's start.
type Since struct {
	Time time.Time `json:"time"`
	// Commit is the last move that an earlier packet told of.
	Commit string `json:"commit"`
	// Spent is the total that it told of, so that the periods of all packets add up to the total.
	Spent *view.Total `json:"spent,omitempty"`
}

// Packet is what a goal wants decided, what it did, how sure that is, and its cost.
type Packet struct {
	GoalID    string           `json:"goal_id"`
	Objective string           `json:"objective"`
	State     kernel.GoalState `json:"goal_state"`
	Outlook   overview.Outlook `json:"outlook"`
	Counts    kernel.Counts    `json:"counts"`
	// Commit is the last move that it tells of.
	Commit string    `json:"commit"`
	Since  time.Time `json:"since,omitzero"`
	MadeAt time.Time `json:"made_at"`

	Decisions        []overview.Need `json:"decisions"`
	DecisionsOmitted int             `json:"decisions_omitted"`
	// Finished counts the todos done in the period. The three lists have the latest of them.
	Finished overview.Levels `json:"finished"`
	Verified []Finished      `json:"verified"`
	Observed []Finished      `json:"observed"`
	Asserted []Finished      `json:"asserted"`
	// Left is the todos that are not finished, in the order of work.
	Left        []Left `json:"left"`
	LeftOmitted int    `json:"left_omitted"`
	// Study is set for a goal that has one.
	Study *Study `json:"study,omitempty"`
	// Changes is the period's moves without a loop's bookkeeping, the latest first.
	Changes        []Change `json:"changes"`
	ChangesOmitted int      `json:"changes_omitted"`
	Risks          []Risk   `json:"risks"`
	RisksOmitted   int      `json:"risks_omitted"`
	// DoubtfulTodos counts the todos, of any period, that have a flag which the owner has not accepted.
	DoubtfulTodos int   `json:"doubtful_todos"`
	Spend         Spend `json:"spend"`

	private bool
	// readAt is when reading began, and so where the next packet begins.
	readAt time.Time
}

// Finished is a todo that is done, with the best of its evidence.
type Finished struct {
	TodoID string `json:"todo_id"`
	Text   string `json:"text"`
	// By is who did the work, and EndedBy who completed or accepted it.
	By      string `json:"by"`
	EndedBy string `json:"ended_by"`
	view.Flagged
	view.Changed
	At       time.Time       `json:"at"`
	Evidence []view.Evidence `json:"evidence"`
	Cost
}

// Cost is what a todo has cost over its whole life.
type Cost struct {
	Spent view.Spent `json:"spent"`
}

// Amount returns the cost in words, or "" for none.
func (c Cost) Amount() string {
	if c.Spent == (view.Spent{}) {
		return ""
	}
	return overview.SpentOn(c.Spent)
}

// Credit returns who did the work, and who accepted it if that was another.
func (f Finished) Credit() string {
	if f.EndedBy == f.By {
		return f.By
	}
	return f.By + "; ended by " + f.EndedBy
}

// Left is a todo that is not finished.
type Left struct {
	TodoID string        `json:"todo_id"`
	Text   string        `json:"text"`
	Status kernel.Status `json:"status"`
	// Waits says what it waits for, or why it was set aside.
	Waits string `json:"waits,omitempty"`
	Cost
}

// Standing returns how the todo stands: "blocked: No key".
func (l Left) Standing() string {
	if l.Waits == "" {
		return string(l.Status)
	}
	return string(l.Status) + ": " + l.Waits
}

// Change is a move, and the same in plain words.
type Change struct {
	view.Event
	Text string `json:"text"`
}

// Spend is what the period and the goal's whole life cost.
type Spend struct {
	Period view.Total `json:"period"`
	Total  view.Total `json:"total"`
	Quota  view.Quota `json:"quota"`
}

// Make reads a goal's packet. A limit other than 0 bounds each list.
func Make(ctx context.Context, g *engine.Goal, since Since, limit int) (*Packet, error) {
	b := builder{Packet: &Packet{Since: since.Time.UTC().Truncate(time.Second), readAt: time.Now()}, goal: g, limit: limit, touched: map[string]bool{}}
	b.earliest = b.Since
	err := view.Events(g, func(e view.Event) bool { return b.take(e, since) })
	if err != nil {
		return nil, err
	}
	summary, err := overview.Read(ctx, g, limit)
	if err != nil {
		return nil, err
	}
	about, err := view.ReadAbout(g)
	if err != nil {
		return nil, err
	}
	p := b.Packet
	p.GoalID = g.ID()
	p.Objective = summary.Objective
	p.State = summary.State
	p.Outlook = summary.Outlook
	p.Counts = summary.Counts
	summary.Needs = slices.DeleteFunc(summary.Needs, func(n overview.Need) bool { return n.Kind == overview.KindRun }) // runs are this clone's affair
	p.Decisions, p.DecisionsOmitted, p.private = summary.Needs, summary.NeedsOmitted, about.Private
	p.Spend = Spend{Quota: summary.Quota}
	if err := g.Look(func(tx *kernel.Tx) error { return b.read(ctx, tx, since) }); err != nil {
		return nil, err
	}
	for _, list := range [][]Finished{p.Verified, p.Observed, p.Asserted} {
		for i := range list {
			if err := list[i].loadEvidence(ctx, g); err != nil {
				return nil, err
			}
		}
	}
	if err := b.findStale(ctx, g); err != nil {
		return nil, err
	}
	return p, redact.Scrub(p, cleanText)
}

// cleanText returns a text fit to be passed on. Moves are checked as they are written,
// but state may have been fetched or edited by hand, and a path may name the home of
// someone other than the writer.
func cleanText(text string, _ redact.Place) (string, error) {
	return words.Inert(redact.MaskHomes(redact.Mask(text))), nil
}

// builder is a packet on its way.
type builder struct {
	*Packet
	goal   *engine.Goal
	tips   *view.Tips
	limit  int
	events []view.Event
	// touched has the todos that the period's moves were about.
	touched map[string]bool
	// earliest is the time of the first of those moves, if that is before the period.
	earliest time.Time
	// begun has the unfinished todos that have evidence, which may have gone stale.
	begun []string
}

func (b *builder) room(listed int) bool { return b.limit == 0 || listed < b.limit }

// take notes one move, and reports whether earlier ones are wanted.
func (b *builder) take(e view.Event, since Since) bool {
	if b.Commit == "" {
		b.Commit = e.Commit
	}
	// A mark goes by its commit, since a move that a sync brought may bear an earlier time.
	if e.Commit == since.Commit || since.Commit == "" && e.Time.Before(b.Since) {
		return false
	}
	b.touched[e.TodoID] = true
	if e.Time.Before(b.earliest) {
		b.earliest = e.Time
	}
	switch {
	case overview.Routine(e):
	case b.room(len(b.events)):
		b.events = append(b.events, e)
	default:
		b.ChangesOmitted++
	}
	return true
}

func (b *builder) read(ctx context.Context, tx *kernel.Tx, since Since) (err error) {
	b.tips = view.TipsOf(b.goal, tx)
	b.MadeAt = tx.Now().Truncate(time.Second)
	b.Finished = overview.Levels{}
	b.Changes = []Change{}
	b.Verified = []Finished{}
	b.Observed = []Finished{}
	b.Asserted = []Finished{}
	for _, e := range b.events {
		b.Changes = append(b.Changes, Change{e, overview.Tell(tx, e).String()})
	}
	lists := map[kernel.Level]*[]Finished{kernel.Verified: &b.Verified, kernel.Observed: &b.Observed, kernel.Asserted: &b.Asserted}
	var done []*kernel.Todo
	tx.Todos(kernel.Done, func(t *kernel.Todo) bool {
		done = append(done, t)
		if t.EndedAt.Before(b.earliest) {
			return len(done) < comparedTodos
		}
		// At the edge of the period, only history tells which side a todo is on.
		if t.EndedAt.After(b.Since) || b.touched[t.ID] {
			b.Finished.Add(t)
			if b.room(len(*lists[t.Backed])) {
				*lists[t.Backed] = append(*lists[t.Backed], b.showFinished(t))
			}
		}
		return true
	})
	if err := b.readSpend(tx, since); err != nil {
		return err
	}
	b.findRisks(ctx, tx, done)
	b.readLeft(tx)
	b.findRelayed(tx)
	b.Study, err = readStudy(tx, b.limit)
	return err
}

func (b *builder) readSpend(tx *kernel.Tx, since Since) error {
	s := &b.Spend
	s.Total = view.TotalOf(tx.Ledger().Total)
	s.Period = s.Total
	if since.Spent != nil {
		// A total can fall, if a sync sets moves aside or the goal was made anew.
		if s.Period = s.Total.Minus(*since.Spent); min(float64(s.Period.Slots), float64(s.Period.Tokens), s.Period.Cost, float64(s.Period.Seconds)) >= 0 {
			return nil
		}
	}
	if since.Time.IsZero() {
		return nil
	}
	spent, err := view.SpentIn(b.goal, tx, b.Since)
	s.Period = spent[0]
	return err
}

// comparedTodos is how many done todos are held against the repository, if the period has fewer.
const comparedTodos = 100

func (b *builder) showFinished(t *kernel.Todo) Finished {
	f := Finished{
		TodoID: t.ID, Text: words.Cut(t.Text, 600), By: overview.DoneBy(t), EndedBy: t.EndedBy, At: t.EndedAt,
		Flagged: b.tips.Flagged(t), Changed: view.ChangedBy(b.goal, t), Cost: Cost{view.SpentOn(t)},
	}
	if b.limit > 0 {
		f.Changed = f.FirstFiles(b.limit)
	}
	return f
}

// readLeft lists the unfinished todos, and adds their risks.
func (b *builder) readLeft(tx *kernel.Tx) {
	b.Left = []Left{}
	tx.Todos("", func(t *kernel.Todo) bool { // unfinished ones come first
		if t.Finished() {
			return false
		}
		if b.room(len(b.Left)) {
			c := overview.CardOf(tx, t)
			b.Left = append(b.Left, Left{t.ID, c.Text, t.Status, c.Waits, Cost{view.SpentOn(t)}})
		}
		b.risksOf(tx, t)
		tx.Forget(t)
		return true
	})
	b.LeftOmitted = tx.Counts().Unfinished() - len(b.Left)
}

// loadEvidence keeps the last few entries that earned the todo its level, and the commits that were undone.
func (f *Finished) loadEvidence(ctx context.Context, g *engine.Goal) error {
	t, err := view.ReadTodo(ctx, g, f.TodoID, 30)
	f.Evidence = []view.Evidence{}
	var undone []view.Evidence
	for _, e := range t.Evidence {
		e.Value = words.Cut(e.Value, 600)
		if e.Undone != "" {
			undone = append(undone, e)
		} else if (e.Level == t.Level || e.Type == kernel.TypeURL) && e.Proves() {
			f.Evidence = append(f.Evidence, e)
		}
	}
	f.Evidence = append(f.Evidence[max(len(f.Evidence)-3, 0):], undone[max(len(undone)-3, 0):]...)
	return err
}
