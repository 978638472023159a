package importer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"loopx/kernel"
)

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{AddGate{}, AddTodo{}, Bootstrap{}, Refresh{}}
}

// Bootstrap starts a goal that scripts for the original will work on.
type Bootstrap struct {
	Goal   kernel.StartGoal `yaml:"goal"`
	Domain string           `yaml:"domain,omitempty"`
}

// Name implements [kernel.Move].
func (Bootstrap) Name() string { return "original.bootstrap" }

// Traits implements [kernel.Move].
func (Bootstrap) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m Bootstrap) Apply(tx *kernel.Tx) error {
	if err := m.Goal.Apply(tx); err != nil || From(tx, Original) {
		return err
	}
	tx.Put(Source(Original))
	if m.Domain != "" {
		tx.Put(&Record{ID: "text-domain", What: "goal.domain", Text: "domain: " + m.Domain})
	}
	return nil
}

// AddTodo adds a todo with what the original could say of it at once.
type AddTodo struct {
	Todo kernel.NewTodo `yaml:"todo"`
	// For is the agent who is to claim it.
	For string `yaml:"for,omitempty"`
	// Then is what else becomes of it: blocked, or deferred until a time or for good.
	Then   kernel.Status `yaml:"then,omitempty"`
	Reason string        `yaml:"reason,omitempty"`
	Until  time.Time     `yaml:"until,omitempty"`
	// Hints are kept with it, and nothing acts on them.
	Hints map[string]string `yaml:"hints,omitempty"`
}

// Name implements [kernel.Move].
func (AddTodo) Name() string { return "original.todo" }

// Traits implements [kernel.Move].
func (AddTodo) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m AddTodo) Apply(tx *kernel.Tx) (err error) {
	if err := (kernel.AddTodos{Todos: []kernel.NewTodo{m.Todo}}).Apply(tx); err != nil || len(tx.Result.Added) == 0 {
		return err
	}
	id, summary := tx.Result.TodoID, tx.Result.Summary
	tx.KeepImported(tx.Todo(id), m.Hints)
	if m.For != "" {
		err = kernel.Handoff{Todo: id, To: m.For}.Apply(tx)
	}
	switch {
	case err != nil:
	case m.Then == kernel.Blocked:
		err = kernel.Update{Todo: id, Blocked: m.Reason}.Apply(tx)
	case m.Then == kernel.Deferred && (m.Until.IsZero() || m.Until.After(tx.Now())):
		err = kernel.Defer{Todo: id, Reason: m.Reason, Until: m.Until}.Apply(tx)
	}
	tx.Say("%s", summary)
	return err
}

// AddGate asks for an approval that, as in the original, reopens the blocked todos that it names.
type AddGate struct {
	Gate kernel.AddGate `yaml:"gate"`
}

// Name implements [kernel.Move].
func (AddGate) Name() string { return "original.gate" }

// Traits implements [kernel.Move].
func (AddGate) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m AddGate) Apply(tx *kernel.Tx) error {
	m.Gate.Report = kernel.Report{} // nothing was looked at for it
	if err := m.Gate.Apply(tx); err != nil {
		return err
	}
	tx.ReopenOnApproval(tx.Gate(tx.Result.GateID))
	return nil
}

// Refresh records a run as the original's refresh-state did. It is no delta.
type Refresh struct {
	Run map[string]string `yaml:"run"`
	// NextAction replaces the lesson that says what is next.
	NextAction string `yaml:"next_action,omitempty"`
}

// Name implements [kernel.Move].
func (Refresh) Name() string { return "original.refresh" }

// Traits implements [kernel.Move].
func (Refresh) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m Refresh) Apply(tx *kernel.Tx) error {
	if m.NextAction != "" {
		for _, lesson := range slices.Clone(tx.Goal().Lessons) {
			if strings.HasPrefix(lesson.Text, NextAction) && lesson.Text != NextAction+m.NextAction {
				if err := (kernel.Forget{ID: lesson.ID}).Apply(tx); err != nil {
					return err
				}
			}
		}
		if err := (kernel.Remember{Text: NextAction + m.NextAction}).Apply(tx); err != nil {
			return err
		}
	}
	run := map[string]string{"generated_at": tx.Now().Format(time.RFC3339), "goal_id": tx.Goal().ID, "agent_id": tx.Actor().ID}
	maps.Copy(run, m.Run)
	tx.Result.ID = tx.NewID(RecordKind, RunPrefix+tx.Now().Format("20060102T150405Z"))
	tx.Put(&Record{ID: tx.Result.ID, Run: run})
	tx.Say("record %s: %s", run["classification"], tx.Actor().ID)
	return nil
}
