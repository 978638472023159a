package kernel

import (
	"cmp"
	"strings"
	"time"

	"loopx/kernel/schedule"
)

// Monitor makes a todo come due again and again. It is never done: completing it
// puts it to rest until the next tick, and superseding it ends it.
type Monitor struct {
	// It ticks at each multiple of Every from the todo's creation, or by Cron in Zone.
	Every Duration `yaml:"every,omitempty"`
	Cron  string   `yaml:"cron,omitempty"`
	Zone  string   `yaml:"zone,omitempty"`
	// Check, if set, runs at each tick, and only a change in its result wakes the todo.
	Check *Command `yaml:"check,omitempty"`
	// Seen stands for the check's last result.
	Seen string `yaml:"seen,omitempty"`
	// Resting says that the todo is deferred only because it is not due.
	Resting bool    `yaml:"resting,omitempty"`
	Rest    unknown `yaml:",inline"`
}

// NewMonitor describes the schedule of a todo to add. It needs Every or Cron.
type NewMonitor struct {
	Every Duration `yaml:"every,omitempty"`
	Cron  string   `yaml:"cron,omitempty"`
	// Zone is the time zone of Cron, such as Europe/Berlin. Empty is UTC.
	Zone  string `yaml:"zone,omitempty"`
	Check string `yaml:"check,omitempty" scrub:"command"`
}

func (spec *NewMonitor) build(tx *Tx) *Monitor {
	if spec == nil {
		return nil
	}
	return &Monitor{Every: spec.Every, Cron: strings.Join(strings.Fields(spec.Cron), " "), Zone: schedule.ZoneName(spec.Zone), Check: tx.NewCommand(spec.Check)}
}

func (m *Monitor) validate() error {
	if m == nil {
		return nil
	}
	return cmp.Or(checkDurations(m.Every), m.Check.validate(),
		unless((m.Every > 0) == (m.Cron == ""), "a monitor needs either an interval or a cron line"),
		unless(m.Every == 0 || m.Every >= Duration(time.Second), "a monitor's interval is at least 1s"))
}

// specKey is the same for two monitors that were asked for in the same way.
func (m *Monitor) specKey() string {
	if m == nil {
		return ""
	}
	return m.String() + sep + m.Check.line()
}

// String returns the schedule: "every 1h", "cron 0 9 * * * (UTC)".
func (m *Monitor) String() string {
	if m.Cron == "" {
		return "every " + m.Every.String()
	}
	return "cron " + m.Cron + " (" + cmp.Or(m.Zone, "UTC") + ")"
}

// NextTick returns a monitor's first tick after a time. Counting from now, and not
// from the last tick, is what makes missed ticks collapse into one.
func (t *Todo) NextTick(after time.Time) (time.Time, error) {
	m := t.Monitor
	if m.Cron != "" {
		return schedule.Next(m.Cron, m.Zone, after)
	}
	every := time.Duration(m.Every).Truncate(time.Millisecond)
	return t.CreatedAt.Add((max(after.Sub(t.CreatedAt), 0)/every + 1) * every), nil
}

// resting reports whether the todo is a monitor between ticks.
func (t *Todo) resting() bool { return t.Monitor != nil && t.Monitor.Resting }

// Watching reports whether the todo is a monitor that waits for its check to change.
func (t *Todo) Watching() bool { return t.resting() && t.Monitor.Check != nil }

// Monitors visits the monitors that have not been ended.
func (tx *Tx) Monitors(visit func(t *Todo) bool) { tx.todosIn(monitorList, visit) }

// restMonitor puts a monitor to rest, and starts its counts afresh. One with a check is
// not woken by time, so its quiet ticks need no commit.
func (tx *Tx) restMonitor(t *Todo) {
	next, err := t.NextTick(tx.Now())
	if err != nil {
		must(Invalid("%s.", err))
	}
	tx.unclaim(t, Deferred)
	t.Attempts.reset()
	t.Handover = nil
	t.Monitor.Resting, t.Backed, t.For = true, "", ""
	if t.Monitor.Check == nil {
		t.Until = next
	}
}

func (tx *Tx) notDue(t *Todo) *Refusal {
	if t.Watching() {
		return Refuse(CodeNotReady, "loopx monitor check "+t.ID, "%s is a monitor (%s) whose check has shown no change.", t.ID, t.Monitor)
	}
	return Refuse(CodeNotReady, "loopx monitor list", "%s is a monitor that is next due at %s.", t.ID, tx.formatTime(t.Until))
}

// nextCheck returns the first time at which a monitor's check is due, if any is.
func (tx *Tx) nextCheck() (first time.Time) {
	tx.Monitors(func(t *Todo) bool {
		if t.Watching() {
			next, _ := t.NextTick(tx.Now()) // a line that is unsound has no tick
			first = schedule.Earliest(first, next)
		}
		return true
	})
	return first
}

// finishTick ends the work on one tick of a monitor.
func (m Complete) finishTick(tx *Tx, t *Todo) error {
	tx.restMonitor(t)
	if !blank(m.Next) {
		if _, err := tx.addTodo(NewTodo{Text: m.Next, Priority: t.Priority}); err != nil {
			return err
		}
	}
	tx.markProgress()
	tx.setResultTodo(t)
	tx.Say("handle monitor %s: %s", t.ID, tx.in.Actor.ID)
	return nil
}

// CheckMonitor runs a resting monitor's check. The first result is only noted, a
// different one makes the todo ready, and the same one changes nothing.
type CheckMonitor struct {
	Todo string `yaml:"todo"`
}

// Name implements [Move].
func (CheckMonitor) Name() string { return "monitor.check" }

// Traits implements [Move].
func (CheckMonitor) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m CheckMonitor) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	defer tx.setResultTodo(t)
	if t.Monitor == nil || t.Monitor.Check == nil {
		return Refuse(CodeNotReady, "loopx monitor list", "%s is not a monitor with a check.", t.ID)
	}
	if !t.Watching() {
		tx.Say("%s is %s, so its check waits", t.ID, t.Status)
		return nil
	}
	result := tx.poll(t.Monitor.Check, t.ID)
	seen := result.Ending() + " " + result.Digest
	switch t.Monitor.Seen {
	case seen:
		tx.Say("%s is unchanged (%s)", t.ID, result.Ending())
		return nil
	case "":
		tx.Say("watch %s: first result noted (%s)", t.ID, result.Ending())
	default:
		tx.unclaim(t, Open)
		tx.addEvidence(t, Evidence{Type: TypeNote, Value: "the result of its check changed", Detail: result.Ending(), Level: Observed})
		tx.Say("wake %s: its check changed (%s)", t.ID, result.Ending())
	}
	t.Monitor.Seen = seen
	tx.put(t)
	return nil
}
