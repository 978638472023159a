package loop

import (
	"context"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Goal is one goal of a project. It holds no state: each call reads the latest.
type Goal struct{ inner *engine.Goal }

func goalOf(g *engine.Goal, err error) (*Goal, error) {
	if err != nil {
		return nil, refusal(err)
	}
	return &Goal{g}, nil
}

// ID is the goal's id.
func (g *Goal) ID() string { return g.inner.ID() }

// Decision answers whether the loop may continue.
type Decision struct {
	ShouldRun bool
	// Action is deliver or repair if it may, and otherwise wait, ask or quiet.
	Action string
	// State is eligible, waiting, throttled, operator_gate, paused, complete or archived.
	State  string
	Reason string
	// TodoID is the todo that a claim would take, and GateID the gate that stands in the way.
	TodoID, GateID string
	// RequiresUserAction says that something waits for the owner, even if work can go on.
	RequiresUserAction bool
	// WakeAt is the first moment at which time alone can change the answer, or zero.
	WakeAt time.Time
}

func decisionOf(d view.Decision) Decision {
	v := Decision{ShouldRun: d.ShouldRun, Action: string(d.Action), State: d.State, Reason: d.Reason, GateID: d.GateID, RequiresUserAction: d.RequiresUserAction}
	if d.SelectedTodo != nil {
		v.TodoID = d.SelectedTodo.TodoID
	}
	if d.SchedulerHint.WakeAt != nil {
		v.WakeAt = *d.SchedulerHint.WakeAt
	}
	return v
}

// Decide says whether the actor's loop may continue. It makes no move, but fetches a
// shared goal whose view is over a minute old.
func (g *Goal) Decide(ctx context.Context) (Decision, error) {
	d, err := view.Decide(ctx, g.inner)
	return decisionOf(d), refusal(err)
}

// Wait blocks until the actor may run or the goal has nothing left, and returns that
// decision: [Decision.ShouldRun] tells which. It waits through a gate, a pause, a quota and
// a peer's claim. When ctx ends it returns the last decision, and a refusal that wraps ctx's error.
//
// It costs what a waiting run does: a look at a few files' times twice a second, and a fetch of a
// shared goal once a minute. Unlike a run it makes no move, so it runs no monitor's or gate's check.
func (g *Goal) Wait(ctx context.Context) (Decision, error) {
	d, err := view.Wait(ctx, g.inner)
	return decisionOf(d), refusal(err)
}

// Brief gives the text that a fresh agent needs to take up the goal, as refresh-state prints it.
func (g *Goal) Brief(ctx context.Context) (string, error) {
	brief, err := view.ReadBrief(ctx, g.inner)
	if err != nil {
		return "", refusal(err)
	}
	return brief.String(), nil
}

// Todo is a step toward the goal.
type Todo struct {
	ID, Text string
	// Role is agent or user, and Priority runs from P0, first, to P4.
	Role, Priority string
	// Status is open, claimed, blocked, deferred, done or superseded.
	Status    string
	ClaimedBy string
	// Level is that of its best evidence: asserted, observed or verified.
	Level string
	// Flags has the reasons to doubt it, such as check_weakened, the gravest first. It is
	// one string for [strings.Fields], so that todos can be compared with ==.
	Flags string
}

// Todos lists the unfinished todos in their order, then the others, the latest first.
// A limit other than 0 bounds the list and shortens long texts.
func (g *Goal) Todos(limit int) ([]Todo, error) {
	list, err := view.ListTodos(g.inner, view.TodoFilter{Limit: max(limit, 0)})
	return each(list.Todos, func(t view.Todo) Todo {
		return Todo{
			ID: t.TodoID, Text: t.Text, Role: string(t.Role), Priority: string(t.Priority), Status: string(t.Status), ClaimedBy: t.ClaimedBy,
			Level: string(t.Level), Flags: strings.Join(each(t.Flags, func(name kernel.FlagName) string { return string(name) }), " "),
		}
	}), refusal(err)
}

// Gate is a question for a person, and its answer.
type Gate struct {
	ID, Question string
	Options      []string
	// Kind is question, approval or brake, and Status pending, answered or withdrawn.
	Kind, Status string
	Answer       string
	// Changed says why an approval that was given is asked for again.
	Changed string

	// Only [Goal.Gate] gives these two. Todos has the ID and Text of the todos that an answer covers,
	// and Digest stands for all that it covers, as [AnswerGate.Seen] takes it.
	Todos  []Todo
	Digest string
}

func gateOf(v view.Gate) Gate {
	return Gate{ID: v.GateID, Question: v.Question, Options: v.Options, Kind: string(v.Kind), Status: string(v.Status), Answer: v.Answer, Changed: v.Changed}
}

// Gate returns a gate with all that an answer to it covers. For the owner, it counts as shown.
func (g *Goal) Gate(ctx context.Context, id string) (Gate, error) {
	v, err := view.ReadGate(ctx, g.inner, id)
	view.NoteShown(g.inner, v)
	gate := gateOf(v)
	gate.Digest, gate.Todos = v.Digest, each(v.Todos, func(t view.CoveredTodo) Todo { return Todo{ID: t.TodoID, Text: t.Text} })
	return gate, refusal(err)
}

// Gates lists the pending gates, the oldest first, then the others, the latest first.
// A limit other than 0 bounds the list and shortens long texts.
func (g *Goal) Gates(limit int) ([]Gate, error) {
	list, err := view.ListGates(g.inner, false, max(limit, 0))
	view.NoteShown(g.inner, list.Gates...)
	return each(list.Gates, gateOf), refusal(err)
}
