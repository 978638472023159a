package view

import (
	"context"
	"fmt"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Decision answers whether the loop may continue, in at most 1 KB of JSON.
type Decision struct {
	GoalID    string        `json:"goal_id"`
	ShouldRun bool          `json:"should_run"`
	Action    kernel.Action `json:"action"`
	State     string        `json:"state"`
	Reason    string        `json:"reason"`
	// NextCommand is what to type next. It succeeds unless a peer comes between.
	NextCommand string `json:"next_command"`
	// Step is the same for people. It leads to a move, or says that there is none to make.
	Step string `json:"-"`
	// RequiresUserAction says that something waits for the owner, even if work can go on.
	RequiresUserAction bool          `json:"requires_user_action"`
	SelectedTodo       *SelectedTodo `json:"selected_todo"`
	GateID             string        `json:"gate_id,omitempty"`
	Quota              Quota         `json:"quota"`
	SchedulerHint      SchedulerHint `json:"scheduler_hint"`
	// Sync is set for a shared goal.
	Sync *SyncState `json:"sync,omitempty"`
}

// SelectedTodo is the todo that a decision picks.
type SelectedTodo struct {
	TodoID string `json:"todo_id"`
	Text   string `json:"text"`
}

// SchedulerHint tells a timer when to ask again.
type SchedulerHint struct {
	// Action is run_now, wait_until (WakeAt), wait_for_change or stop.
	Action string `json:"action"`
	// WakeAt is the first moment at which time alone can change the answer.
	WakeAt *time.Time `json:"wake_at"`
}

// Quota is what a goal may spend in its window, and what it has.
type Quota struct {
	AllowedSlots   int             `json:"allowed_slots"`
	SpentSlots     int             `json:"spent_slots"`
	ReservedSlots  int             `json:"reserved_slots"`
	Window         kernel.Duration `json:"window"`
	AllowedTokens  int64           `json:"allowed_tokens,omitempty"`
	SpentTokens    int64           `json:"spent_tokens,omitempty"`
	AllowedCost    float64         `json:"allowed_cost,omitempty"`
	SpentCost      float64         `json:"spent_cost,omitempty"`
	AllowedSeconds int64           `json:"allowed_seconds,omitempty"`
	SpentSeconds   int64           `json:"spent_seconds,omitempty"`
}

func seconds(d kernel.Duration) int64 { return int64(time.Duration(d) / time.Second) }

func quotaOf(b kernel.Budget) Quota {
	return Quota{
		AllowedSlots: b.Quota.Slots, SpentSlots: b.Used.Slots, ReservedSlots: b.Reserved, Window: b.Quota.Window,
		AllowedTokens: b.Quota.Tokens, SpentTokens: b.Used.Tokens, AllowedCost: b.Quota.Cost, SpentCost: b.Used.Cost,
		AllowedSeconds: seconds(b.Quota.Time), SpentSeconds: seconds(b.Used.Time),
	}
}

// Decide says whether the actor's loop may continue. It makes no move, but fetches a
// shared goal whose view is over a minute old.
func Decide(ctx context.Context, g *engine.Goal) (Decision, error) {
	d, err := g.Decide(ctx, nil)
	if err != nil {
		return Decision{}, err
	}
	return fit(maxDecision, func(r budget) Decision { return showDecision(g, r, d) }), nil
}

// Wait is [engine.Goal.Wait], with its decision as [Decide] shows one.
func Wait(ctx context.Context, g *engine.Goal) (Decision, error) {
	d, err := g.Wait(ctx)
	if d.Action == "" {
		return Decision{}, err
	}
	return fit(maxDecision, func(r budget) Decision { return showDecision(g, r, d) }), err
}

func showDecision(g *engine.Goal, r budget, d kernel.Decision) Decision {
	v := Decision{
		GoalID: g.ID(), ShouldRun: d.ShouldRun(), Action: d.Action, State: d.State, Reason: r.widened().cut(d.Reason),
		NextCommand: g.Command(d.Next), Step: stepAfter(g, d), RequiresUserAction: d.NeedsOwner, Quota: quotaOf(d.Budget), Sync: readSyncState(g, r),
	}
	if d.Todo != nil {
		v.SelectedTodo = &SelectedTodo{TodoID: d.Todo.ID, Text: r.cut(d.Todo.Text)}
	}
	if d.Gate != nil {
		v.GateID = d.Gate.ID
	}
	if !d.WakeAt.IsZero() {
		v.SchedulerHint.WakeAt = &d.WakeAt
	}
	switch {
	case v.ShouldRun:
		v.SchedulerHint.Action = "run_now"
	case d.Action == kernel.Quiet:
		v.SchedulerHint.Action = "stop"
	case d.WakeAt.IsZero():
		v.SchedulerHint.Action = "wait_for_change"
	default:
		v.SchedulerHint.Action = "wait_until"
	}
	return v
}

// Spending is the quota in full.
type Spending struct {
	GoalID string `json:"goal_id"`
	Quota  Quota  `json:"quota"`
	// AllGoals is the quota that the repository's goals share, if there is one.
	AllGoals *Quota `json:"all_goals,omitempty"`
	// Exhausted names the limit that is reached, and FreeAt is when time lifts it.
	Exhausted string    `json:"exhausted,omitempty"`
	FreeAt    time.Time `json:"free_at,omitzero"`
	// Total is what the goal has spent in its life.
	Total     Total      `json:"total"`
	OpenTurns []OpenTurn `json:"open_turns"`
	// Period is what it spent in a period that was asked for.
	Period *Total `json:"period,omitempty"`
}

// OpenTurn is a turn under way.
type OpenTurn struct {
	AgentID string    `json:"agent_id"`
	TodoID  string    `json:"todo_id"`
	EndsAt  time.Time `json:"ends_at"`
	Spent   bool      `json:"spent"`
}

// ReadSpending tells how the quota stands.
func ReadSpending(g *engine.Goal) (s Spending, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		b := tx.Budget()
		s = Spending{
			GoalID: g.ID(), Quota: quotaOf(b), Exhausted: b.Exhausted, FreeAt: b.FreeAt, OpenTurns: []OpenTurn{},
			Total: TotalOf(b.Total),
		}
		if b.AllGoals != nil {
			s.AllGoals = new(quotaOf(*b.AllGoals))
		}
		for _, turn := range tx.Ledger().Open {
			s.OpenTurns = append(s.OpenTurns, OpenTurn{turn.By, turn.Todo, turn.EndsAt, turn.Spent})
		}
		return nil
	})
	return s, err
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
