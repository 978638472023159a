package kernel

import (
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

const maxLessons = 100

// StartGoal makes a goal. With no todos, it adds one: to plan the objective.
type StartGoal struct {
	ID          string    `yaml:"id"`
	Objective   string    `yaml:"objective"`
	Scope       string    `yaml:"scope,omitempty"`
	Authority   string    `yaml:"authority,omitempty"`
	DoneWhen    string    `yaml:"done_when,omitempty" scrub:"command"`
	KeepPassing string    `yaml:"keep_passing,omitempty" scrub:"command"`
	Protect     []string  `yaml:"protect,omitempty" scrub:"pattern"`
	Todos       []NewTodo `yaml:"todos,omitempty"`
	// Base and Upstream are as in [Goal].
	Base     string    `yaml:"base,omitempty"`
	Upstream *Upstream `yaml:"upstream,omitempty"`
}

// Name implements [Move].
func (StartGoal) Name() string { return "goal.start" }

// Traits implements [Move].
func (StartGoal) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move]. Starting the same objective under the same id again
// changes nothing.
func (m StartGoal) Apply(tx *Tx) error {
	if g := tx.goal; g != nil {
		if g.Objective != m.Objective {
			return Refuse(CodeAlreadyExists, "loopx goal show", "Goal %s exists, with another objective. Choose another id with --goal-id.", g.ID)
		}
		tx.Say("goal %s is already started, and stays as it is", g.ID)
		return nil
	}
	if blank(m.Objective) {
		return Invalid("A goal needs an objective: say what is to be achieved.")
	}
	if err := checkID("goal", m.ID); err != nil {
		return err
	}
	tx.goal = &Goal{
		Schema: firstSchema, ID: m.ID, UID: digest(16, tx.in.Op, tx.in.Actor.Worker, tx.in.Now.String()),
		Objective: m.Objective, Scope: m.Scope, Authority: m.Authority,
		State: GoalActive, DoneWhen: tx.NewCommand(m.DoneWhen), KeepPassing: tx.NewCommand(m.KeepPassing), Protect: cleanPatterns(m.Protect),
		Base: m.Base, Upstream: m.Upstream, Quota: usualQuota(),
		Settings: Settings{
			Lease: Duration(30 * time.Minute), MaxTurn: Duration(2 * time.Hour),
			IdleTurns: 3, MaxAttempts: 3, MaxTurns: 10, Stalls: 2,
		},
		CreatedBy: tx.in.Actor.ID, CreatedAt: tx.Stamp(),
	}
	if tx.goal.hasLaterRules() {
		tx.goal.Schema = Schema
	}
	tx.noteHeldGoal()
	tx.put(tx.goal)
	if len(m.Todos) == 0 {
		tx.setResultTodo(tx.addPlanningTodo(firstPlan, "Plan the objective into small steps that can each be checked, and add them as todos"))
	} else if err := (AddTodos{m.Todos}).Apply(tx); err != nil {
		return err
	}
	tx.Say("start %s: %s", m.ID, m.Objective)
	return nil
}

// EditGoal changes the fields that are given. Only the owner may.
type EditGoal struct {
	Objective   *string `yaml:"objective,omitempty"`
	Scope       *string `yaml:"scope,omitempty"`
	Authority   *string `yaml:"authority,omitempty"`
	DoneWhen    *string `yaml:"done_when,omitempty" scrub:"command"`
	KeepPassing *string `yaml:"keep_passing,omitempty" scrub:"command"`
	// Protect replaces the goal's patterns.
	Protect     *[]string `yaml:"protect,omitempty" scrub:"pattern"`
	Lease       *Duration `yaml:"lease,omitempty"`
	MaxTurn     *Duration `yaml:"max_turn,omitempty"`
	IdleTurns   *int      `yaml:"idle_turns,omitempty"`
	MaxAttempts *int      `yaml:"max_attempts,omitempty"`
	MaxTurns    *int      `yaml:"max_turns,omitempty"`
	Stalls      *int      `yaml:"stalls,omitempty"`
}

// Name implements [Move].
func (EditGoal) Name() string { return "goal.edit" }

// Traits implements [Move].
func (EditGoal) Traits() Traits {
	return Traits{
		Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner,
		Sets: []string{"objective", "scope", "authority", "done_when", "keep_passing", "protect",
			"settings.lease", "settings.max_turn", "settings.idle_turns", "settings.max_attempts", "settings.max_turns", "settings.stalls"},
	}
}

// Apply implements [Move].
func (m EditGoal) Apply(tx *Tx) error {
	if err := tx.needOwner("change a goal's objective, scope, authority, check or settings"); err != nil {
		return err
	}
	g := tx.Goal()
	var changed []string
	change(&changed, "objective", &g.Objective, m.Objective)
	if m.DoneWhen != nil && *m.DoneWhen != g.DoneWhen.line() {
		g.DoneWhen, changed = tx.NewCommand(*m.DoneWhen), append(changed, "done_when")
	}
	if len(changed) > 0 { // what was said of the old aim no longer holds
		g.NoFollowUp, g.Unmet = false, ""
	}
	if m.KeepPassing != nil && *m.KeepPassing != g.KeepPassing.line() {
		g.KeepPassing, changed = tx.NewCommand(*m.KeepPassing), append(changed, "keep_passing")
	}
	if m.Protect != nil && !slices.Equal(cleanPatterns(*m.Protect), g.Protect) {
		g.Protect, changed = cleanPatterns(*m.Protect), append(changed, "protect")
	}
	if err := g.needSchemaForRules(); err != nil {
		return err
	}
	change(&changed, "scope", &g.Scope, m.Scope)
	change(&changed, "authority", &g.Authority, m.Authority)
	change(&changed, "lease", &g.Settings.Lease, m.Lease)
	change(&changed, "max_turn", &g.Settings.MaxTurn, m.MaxTurn)
	change(&changed, "idle_turns", &g.Settings.IdleTurns, m.IdleTurns)
	change(&changed, "max_attempts", &g.Settings.MaxAttempts, m.MaxAttempts)
	change(&changed, "max_turns", &g.Settings.MaxTurns, m.MaxTurns)
	change(&changed, "stalls", &g.Settings.Stalls, m.Stalls)
	tx.putEdited(g, "goal "+g.ID, changed)
	return nil
}

// putEdited stores a document if any field of it changed, and says which.
func (tx *Tx) putEdited(doc Document, name string, changed []string) {
	if len(changed) == 0 {
		tx.Say("%s is as it was", name)
		return
	}
	tx.put(doc)
	tx.Say("edit %s: %s", name, strings.Join(changed, ", "))
}

// SetGoalState pauses, resumes, completes or archives the goal. An agent may only
// pause an active one.
type SetGoalState struct {
	State  GoalState `yaml:"state"`
	Reason string    `yaml:"reason,omitempty"`
}

func (m SetGoalState) verb() string {
	return map[GoalState]string{GoalActive: "resume", GoalPaused: "pause", GoalComplete: "complete", GoalArchived: "archive"}[m.State]
}

// Name implements [Move].
func (SetGoalState) Name() string { return "goal.state" }

// Traits implements [Move].
func (SetGoalState) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"state", "reason"}}
}

// Apply implements [Move].
func (m SetGoalState) Apply(tx *Tx) error {
	g := tx.Goal()
	if err := m.State.validate(); err != nil {
		return Invalid("%s", err)
	}
	// Whatever the owner says of the goal, they have seen how it was started.
	seen := g.StartedWhile != "" && tx.in.Actor.IsOwner()
	if g.State == m.State && !seen {
		tx.Say("goal %s is already %s", g.ID, g.State)
		return nil
	}
	if g.State != GoalActive || m.State != GoalPaused {
		if err := tx.needOwner(m.verb() + " this goal"); err != nil {
			return err
		}
	}
	if left := tx.Counts().Unfinished(); m.State == GoalComplete && left > 0 {
		tx.Note("left unfinished: %s", words.Count(left, "todo"))
	}
	if seen {
		g.StartedWhile = ""
	}
	tx.setGoalState(m.State, m.Reason)
	tx.Say("%s goal %s: %s%s", m.verb(), g.ID, tx.in.Actor.ID, inParens(m.Reason))
	return nil
}

func (tx *Tx) setGoalState(state GoalState, reason string) {
	g := tx.Goal()
	g.State, g.Reason = state, reason
	tx.put(g)
	if state.Closed() {
		tx.withdrawAllow()
	}
}

// inParens puts a reason, if there is one, in brackets.
func inParens(reason string) string {
	if blank(reason) {
		return ""
	}
	return " (" + words.Line(reason, 120) + ")"
}

// Remember adds a lesson to the goal.
type Remember struct {
	Text string `yaml:"text"`
}

// Name implements [Move].
func (Remember) Name() string { return "lesson.add" }

// Traits implements [Move].
func (Remember) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Remember) Apply(tx *Tx) error {
	g := tx.Goal()
	if blank(m.Text) {
		return Invalid("Say what to remember.")
	}
	if i := slices.IndexFunc(g.Lessons, func(l Lesson) bool { return l.Text == m.Text }); i >= 0 {
		tx.Result.ID = g.Lessons[i].ID
		tx.Say("already remembered as %s", tx.Result.ID)
		return nil
	}
	if len(g.Lessons) >= maxLessons {
		return Refuse(CodeTooLarge, "loopx goal show", "A goal keeps at most %d lessons. Drop one with `loopx forget ID` first.", maxLessons)
	}
	tx.Result.ID = tx.NewID("lessons", "lesson")
	g.Lessons = append(g.Lessons, Lesson{ID: tx.Result.ID, Text: m.Text, By: tx.in.Actor.ID, At: tx.Stamp()})
	tx.put(g)
	tx.Say("remember %s: %s", tx.Result.ID, m.Text)
	return nil
}

// Forget drops a lesson. The owner's lessons are the owner's to drop.
type Forget struct {
	ID string `yaml:"id"`
}

// Name implements [Move].
func (Forget) Name() string { return "lesson.forget" }

// Traits implements [Move].
func (Forget) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Forget) Apply(tx *Tx) error {
	g := tx.Goal()
	matches := slices.DeleteFunc(slices.Clone(g.Lessons), func(l Lesson) bool { return m.ID == "" || !strings.HasPrefix(l.ID, m.ID) })
	if len(matches) != 1 {
		code := CodeAmbiguous
		if len(matches) == 0 {
			code = CodeNotFound
		}
		return Refuse(code, "loopx goal show", "%q names %s of goal %s.",
			words.Line(m.ID, 100), words.Count(len(matches), "lesson"), g.ID)
	}
	lesson := matches[0]
	if lesson.By == Owner {
		if err := tx.needOwner("forget the owner's lesson"); err != nil {
			return err
		}
	}
	g.Lessons = slices.DeleteFunc(g.Lessons, func(l Lesson) bool { return l.ID == lesson.ID })
	tx.put(g)
	tx.Result.ID = lesson.ID
	tx.Say("forget %s: %s", lesson.ID, lesson.Text)
	return nil
}
