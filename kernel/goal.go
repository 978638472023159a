package kernel

import (
	"cmp"
	"time"
)

// GoalState is where a goal is in its life.
type GoalState string

// The states of a goal. Only an active one gives out work.
const (
	GoalActive   GoalState = "active"
	GoalPaused   GoalState = "paused"
	GoalComplete GoalState = "complete"
	GoalArchived GoalState = "archived"
)

// Ongoing reports whether a goal is active or paused, and so may be given more work.
func (s GoalState) Ongoing() bool { return s == GoalActive || s == GoalPaused }

// Closed reports whether a goal is complete or archived.
func (s GoalState) Closed() bool { return s == GoalComplete || s == GoalArchived }

func (s GoalState) validate() error {
	return oneOf("state", s, GoalActive, GoalPaused, GoalComplete, GoalArchived)
}

// Goal is the objective and the limits within which agents pursue it.
type Goal struct {
	Schema string `yaml:"schema"`
	ID     string `yaml:"id"`
	// UID tells apart two goals that were given one id.
	UID       string    `yaml:"uid"`
	Objective string    `yaml:"objective"`
	Scope     string    `yaml:"scope,omitempty"`
	Authority string    `yaml:"authority,omitempty"`
	State     GoalState `yaml:"state"`
	// Reason says why the goal is in its state.
	Reason string `yaml:"reason,omitempty"`
	// StartedWhile says which other goal was held when an agent started this one, until the owner has seen that.
	StartedWhile string   `yaml:"started_while,omitempty"`
	DoneWhen     *Command `yaml:"done_when,omitempty"`
	// KeepPassing must pass for a todo to complete, unless it fails without that todo's change too.
	KeepPassing *Command `yaml:"keep_passing,omitempty"`
	// Protect has the patterns, in gitignore's syntax, of files that no agent's todo may
	// change unless the owner approves. See also [ProtectTests].
	Protect []string `yaml:"protect,omitempty,flow"`
	// Base is the branch that the goal's own follows.
	Base string `yaml:"base,omitempty"`
	// Upstream is set for a goal whose branch is to be published.
	Upstream *Upstream `yaml:"upstream,omitempty"`
	// NoFollowUp says that the last todo to end declared that nothing is left.
	NoFollowUp bool `yaml:"no_follow_up,omitempty"`
	// Unmet tells how done_when failed when the last todo ended.
	Unmet string `yaml:"unmet,omitempty"`
	// Shared is set while the goal is worked from several machines.
	Shared *Sharing `yaml:"shared,omitempty"`
	// Lost is set once its remote has lost it.
	Lost      *Loss     `yaml:"lost,omitempty"`
	Quota     Quota     `yaml:"quota"`
	Settings  Settings  `yaml:"settings"`
	Lessons   []Lesson  `yaml:"lessons,omitempty"`
	CreatedBy string    `yaml:"created_by"`
	CreatedAt time.Time `yaml:"created_at"`
	Rest      unknown   `yaml:",inline"`
}

// maxSetting bounds the counts in [Settings], so that their products cannot overflow.
const maxSetting = 1_000_000

// Settings are the numbers behind leases, turns and the brakes.
type Settings struct {
	Lease   Duration `yaml:"lease"`
	MaxTurn Duration `yaml:"max_turn"`
	// A todo stalls at IdleTurns idle turns in a row, at MaxAttempts turns with a
	// failed attempt, or at MaxTurns turns without being finished.
	IdleTurns   int `yaml:"idle_turns"`
	MaxAttempts int `yaml:"max_attempts"`
	MaxTurns    int `yaml:"max_turns"`
	// Stalls is how many todos in a row an actor may stall before it is stopped.
	Stalls int     `yaml:"stalls"`
	Rest   unknown `yaml:",inline"`
}

// Lesson is something learned or decided that every brief of the goal carries.
type Lesson struct {
	ID   string    `yaml:"id"`
	Text string    `yaml:"text"`
	By   string    `yaml:"by"`
	At   time.Time `yaml:"at"`
	Rest unknown   `yaml:",inline"`
}

// Key names the document.
func (*Goal) Key() Key { return Key{Kind: KindGoal} }

// Validate reports a goal that no move could have written.
func (g *Goal) Validate() error {
	s := g.Settings
	err := cmp.Or(
		CheckSchema(g.Schema, false),
		checkID("goal", g.ID),
		unless(g.UID != "", "uid is missing"),
		unless(!blank(g.Objective), "the objective is empty"),
		g.State.validate(),
		g.DoneWhen.validate(),
		g.KeepPassing.validate(),
		checkPatterns(g.Protect),
		g.Upstream.validate(g.Base),
		g.Shared.validate(),
		g.Lost.validate(),
		g.Quota.validate(),
		unless(s.Lease > 0 && s.MaxTurn > 0 && min(s.IdleTurns, s.MaxAttempts, s.MaxTurns, s.Stalls) > 0,
			"every setting must be above zero"),
		unless(max(s.IdleTurns, s.MaxAttempts, s.MaxTurns, s.Stalls) <= maxSetting, "no setting may be above a million"),
		checkDurations(s.Lease, s.MaxTurn),
	)
	for _, lesson := range g.Lessons {
		err = cmp.Or(err, checkID("lesson", lesson.ID))
	}
	return err
}

// Goal returns the goal's own document.
func (tx *Tx) Goal() *Goal {
	if tx.goal == nil {
		must(Refuse(CodeStateMissing, `loopx start-goal --goal-text "<the objective>"`, "State is missing: there is no such goal here."))
	}
	return tx.goal
}

// inactiveRefusal explains a goal that gives out no work, and is nil for an active one.
func (tx *Tx) inactiveRefusal() *Refusal {
	g := tx.Goal()
	if g.State == GoalActive {
		return tx.allPausedRefusal()
	}
	code, stopped := map[GoalState]Code{GoalPaused: CodeGoalPaused, GoalComplete: CodeGoalComplete, GoalArchived: CodeGoalArchived}[g.State]
	if !stopped {
		return nil
	}
	return Refuse(code, "loopx goal show", "Goal %s is %s%s. Its owner can take it up again with `loopx goal resume`.", g.ID, g.State, inParens(g.Reason))
}

// needOpenGoal refuses new work on a goal that is closed. A paused one may be planned.
func (tx *Tx) needOpenGoal() error {
	if !tx.Goal().State.Ongoing() {
		return tx.inactiveRefusal()
	}
	return nil
}
