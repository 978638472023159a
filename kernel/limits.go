package kernel

import (
	"cmp"
	"fmt"
	"time"
)

// longestWindow is as far back as every release's ledger reaches.
const longestWindow = Duration(keptDays * day)

// Repository is what the rules need to know of the goals around the one in hand. It is asked only
// where the answer matters. A replay has none: its moves kept to the limits when they were made.
type Repository interface {
	// Limits returns those that hold for every goal.
	Limits() (Limits, error)
	// OtherLedgers returns those of the other goals. Of one with nothing since that time, the total is enough.
	OtherLedgers(since time.Time) ([]*Ledger, error)
	// HeldGoal says which other goal is paused or out of quota, as in "goal docs was paused", or returns "".
	HeldGoal() string
}

// Limits are one stop and one budget for all the goals of a repository, besides each goal's own.
type Limits struct {
	// PausedBy has paused every goal, for that Reason.
	PausedBy string `yaml:"paused_by,omitempty"`
	Reason   string `yaml:"reason,omitempty"`
	// Quota is what the goals may spend together, or nil.
	Quota *Quota  `yaml:"quota,omitempty"`
	Rest  unknown `yaml:",inline"`
}

// Validate reports limits that no change could have made.
func (l *Limits) Validate() error {
	err := checkIDs("agent", optional(l.PausedBy)...)
	if q := l.Quota; q != nil {
		err = cmp.Or(err, q.validate(), unless(q.Window <= longestWindow, "the window for all goals is at most 30d, or 0 for their whole lives"))
	}
	return err
}

// Pause stops every goal from giving out work. Any actor may.
func (l *Limits) Pause(actor Actor, reason string) Result {
	if l.PausedBy != "" {
		return Result{Summary: "all goals are already paused, by " + l.PausedBy}
	}
	l.PausedBy, l.Reason = actor.ID, reason
	return Result{Changed: true, Summary: "pause all goals: " + actor.ID + inParens(reason)}
}

// Resume takes that back, and leaves each goal in its own state. Only the owner may.
func (l *Limits) Resume(actor Actor) (Result, error) {
	if l.PausedBy == "" {
		return Result{Summary: "there is no pause on all goals"}, nil
	}
	if err := actor.NeedOwner("resume all goals"); err != nil {
		return Result{}, err
	}
	l.PausedBy, l.Reason = "", ""
	return Result{Changed: true, Summary: "resume all goals: " + actor.ID}, nil
}

// SetQuota changes the limits that are given, starting from those of a new goal. Only the owner may loosen one.
func (l *Limits) SetQuota(actor Actor, m SetQuota) (Result, error) {
	q := *cmp.Or(l.Quota, new(usualQuota()))
	changed := m.set(&q)
	if l.Quota != nil && q.looserThan(*l.Quota) {
		if err := actor.NeedOwner("loosen a quota"); err != nil {
			return Result{}, err
		}
	}
	changed, l.Quota = changed || l.Quota == nil, &q
	if err := l.Validate(); err != nil {
		return Result{}, Invalid("%s", err)
	}
	return Result{Changed: changed, Summary: "set quota for all goals: " + q.describe()}, nil
}

// RemoveQuota leaves each goal to its own quota. Only the owner may.
func (l *Limits) RemoveQuota(actor Actor) (Result, error) {
	if l.Quota == nil {
		return Result{Summary: "there is no quota for all goals"}, nil
	}
	if err := actor.NeedOwner("loosen a quota"); err != nil {
		return Result{}, err
	}
	l.Quota = nil
	return Result{Changed: true, Summary: "remove the quota for all goals"}, nil
}

// Limits returns those of the goal's repository.
func (tx *Tx) Limits() Limits {
	if tx.limits == nil {
		tx.limits = &Limits{}
		if r := tx.in.Repository; r != nil {
			limits, err := r.Limits()
			must(err)
			tx.limits = &limits
		}
	}
	return *tx.limits
}

// GoalState returns the goal's state, which is paused for an active one while all goals are.
func (tx *Tx) GoalState() GoalState {
	state := tx.Goal().State
	if state == GoalActive && tx.Limits().PausedBy != "" {
		return GoalPaused
	}
	return state
}

// allPausedRefusal says that all goals are paused, and is nil if they are not.
func (tx *Tx) allPausedRefusal() *Refusal {
	l := tx.Limits()
	if l.PausedBy == "" {
		return nil
	}
	return Refuse(CodeGoalPaused, "loopx goal show",
		"Every goal of this repository is paused, by %s%s. The owner can take them up again with `loopx goal resume --all-goals`.", l.PausedBy, inParens(l.Reason))
}

// allGoalsBudget says how the quota for all goals stands, and is nil if there is none.
func (tx *Tx) allGoalsBudget() *Budget {
	q := tx.Limits().Quota
	if q == nil {
		return nil
	}
	if tx.others == nil {
		since := tx.Now()
		if q.Window > 0 {
			since = since.Add(-time.Duration(q.Window))
		}
		others, err := tx.in.Repository.OtherLedgers(since)
		if err != nil { // what cannot be counted may be anything
			return &Budget{Quota: *q, Exhausted: fmt.Sprintf("unknown slots (%s)", err)}
		}
		tx.others = append([]*Ledger{}, others...)
	}
	return new(tx.budgetOf(*q, append(tx.others, tx.Ledger())...))
}

// noteHeldGoal tells the owner of a goal that an agent starts while another may not go on.
func (tx *Tx) noteHeldGoal() {
	if tx.in.Actor.IsOwner() || tx.in.Repository == nil {
		return
	}
	if held := tx.in.Repository.HeldGoal(); held != "" {
		tx.goal.StartedWhile = held
		tx.Note("the owner is told that %s started this goal while %s", tx.in.Actor.ID, held)
	}
}
