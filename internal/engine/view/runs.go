package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/runs"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Run is a run of this clone as it bears on one goal.
type Run struct {
	RunID   string     `json:"run_id"`
	AgentID string     `json:"agent_id"`
	State   runs.State `json:"state"`
	// Text says in a sentence how it stands, and NeedsYou that the goal waits for the owner on that account.
	Text           string    `json:"text"`
	NeedsYou       bool      `json:"needs_you,omitempty"`
	LastActivityAt time.Time `json:"last_activity_at"`
	// LastActions has the latest of each of its turns. Only a status has them, since they are private.
	LastActions []activity.Entry `json:"last_actions,omitempty"`
	// Turns are its turns on this goal: those under way, or those in which it died and that are not settled.
	Turns []runs.Turn `json:"-"`
	// restart is as [runs.Run.Restart] has it, once the run has ended.
	restart string
}

// ReadRuns returns the runs for a goal that live or need the owner, with the latter first.
func ReadRuns(g *engine.Goal) []Run {
	var needing, others []Run
	for _, r := range runs.Current(g.Project().Repo()) {
		if !r.Covers(g.ID()) {
			continue
		}
		switch v := showRun(r, g); {
		case v.NeedsYou:
			needing = append(needing, v)
		case r.Lives():
			others = append(others, v)
		}
	}
	return append(needing, others...)
}

func showRun(r runs.Run, g *engine.Goal) Run {
	goal := g.ID()
	v := Run{RunID: r.ID, AgentID: r.AgentID, State: r.State, NeedsYou: r.NeedsYou, LastActivityAt: r.LastActivityAt}
	v.Turns = slices.DeleteFunc(slices.Clone(r.Turns), func(t runs.Turn) bool { return t.GoalID != goal || !r.Lives() && IsSettled(g, t) })
	if !r.Lives() {
		v.restart = r.Restart()
	}
	todos := words.List(words.Each(v.Turns, func(t runs.Turn) string { return t.TodoID }), 3)
	name, last := "The run of "+cmp.Or(r.AgentID, "an agent"), words.Moment(r.LastActivityAt)
	switch {
	case r.State == runs.Died && todos != "":
		v.Text = fmt.Sprintf("%s died while at work on %s. It was last active at %s.", name, todos, last)
	case r.State == runs.Died:
		v.Text = fmt.Sprintf("%s died. It was last active at %s.", name, last)
	case r.State == runs.Stopped:
		v.Text = fmt.Sprintf("%s stopped at %s. %s", name, last, r.Reason)
	case r.Problems[goal] != "":
		v.Text, v.NeedsYou = name+" cannot work on this goal. "+r.Problems[goal], true
	case todos != "":
		v.Text = name + " is at work on " + todos + "."
	case len(r.Turns) > 0:
		v.Text = name + " is at work on another goal."
	case r.State == runs.Waiting && !r.Until.IsZero():
		v.Text = fmt.Sprintf("%s waits until %s. %s", name, words.Moment(r.Until), r.Reason)
	case r.State == runs.Waiting:
		v.Text = name + " waits. " + r.Reason
	default:
		v.Text = name + " is between turns."
	}
	return v
}

// IsSettled reports whether the claim with which a turn began has ended, or been taken over.
func IsSettled(g *engine.Goal, t runs.Turn) bool {
	settled, _ := engine.Read(g, func(tx *kernel.Tx) (bool, error) { // what cannot be read is not known to be
		todo := tx.Todo(t.TodoID)
		return todo == nil || todo.Claim == nil || todo.Claim.By != t.AgentID || todo.Fence != t.Fence, nil
	})
	return settled
}

// HasEnded reports whether the run's process is gone.
func (r Run) HasEnded() bool { return r.State == runs.Died || r.State == runs.Stopped }

// Remedy says how the owner settles a run that needs them.
func (r Run) Remedy() string {
	if r.HasEnded() {
		return runs.Remedy(r.RunID, r.restart)
	}
	return "It tries again by itself, once that is mended."
}

// Restart returns the command that starts a run again which has ended, or "" if that is not known.
func (r Run) Restart() string { return r.restart }

// HasLeft reports whether the run died in an agent's turn on a todo.
func (r Run) HasLeft(agent, todo string) bool {
	return r.State == runs.Died && slices.ContainsFunc(r.Turns, func(t runs.Turn) bool { return t.AgentID == agent && t.TodoID == todo })
}

func (r budget) run(v Run) Run {
	v.Text = r.widened().cut(v.Text)
	for _, t := range v.Turns[:min(len(v.Turns), max(r.items, 1), statusItems)] {
		if t.LastAction != nil {
			last := *t.LastAction
			last.Text = r.cut(words.Line(last.Text, 120))
			v.LastActions = append(v.LastActions, last)
		}
	}
	return v
}
