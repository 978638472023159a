package loop

import (
	"context"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Move is one change to a goal, and so one commit: [AddTodo], [Claim], [Update],
// [Complete], [Release], [AddGate], [AnswerGate] or [SpendSlot]. In each, a todo or a
// gate is named by its id or a unique prefix, and no name means the todo in hand.
type Move interface{ request() engine.Request }

// Result is what a move did.
type Result struct {
	// Changed is false if the goal already was as the move asked.
	Changed bool
	// Summary is the move in a sentence, and Notes what followed from it: a brake, a finished goal.
	Summary string
	Notes   []string
	// TodoID and Status tell of the move's todo, and Fence and LeaseExpiresAt of its claim.
	TodoID, Status string
	Fence          int
	LeaseExpiresAt time.Time
	GateID         string
	// Covers lists what an approval that the owner gave or asked for covers.
	Covers []string
	// Output is the end of what the last command that failed printed.
	Output string
}

// Do makes a move. When a failure is itself recorded, as a failed check is, it gives
// both a result and a refusal.
func (g *Goal) Do(ctx context.Context, move Move) (Result, error) { return g.DoOnce(ctx, "", move) }

// DoOnce is [Goal.Do] under a key of the caller's, which makes the move safe to repeat:
// a second call gives the first one's result, and runs no command again.
func (g *Goal) DoOnce(ctx context.Context, key string, move Move) (Result, error) {
	var request engine.Request
	if move != nil {
		request = move.request()
	}
	request.OpID = key
	r, err := g.inner.Do(ctx, request)
	return Result{
		Changed: r.Changed, Summary: r.Summary, Notes: r.Notes, TodoID: r.TodoID, Status: string(r.Status),
		Fence: r.Fence, LeaseExpiresAt: r.LeaseExpiresAt, GateID: r.GateID, Covers: r.Covers, Output: r.Output,
	}, refusal(err)
}

// AddTodo adds a todo, unless it repeats an unfinished one. Only Text is needed.
type AddTodo struct {
	ID, Text string
	// Role is agent unless it is user. Priority runs from P0, first, to P4.
	Role, Priority string
	// After lists the todos that it waits for.
	After []string
	// Capability is what an agent needs to take it.
	Capability string
	// Verify is a shell command that must pass for it to be done.
	Verify string
	// MayChange has patterns of the tests or protected files that its work may change. An
	// agent's patterns hold only for a Verify of its own.
	MayChange []string
}

func (m AddTodo) spec() kernel.NewTodo {
	return kernel.NewTodo{
		ID: m.ID, Text: m.Text, Role: kernel.Role(m.Role), Priority: kernel.Priority(m.Priority), After: m.After, Capability: m.Capability,
		Verify: m.Verify, MayChange: m.MayChange,
	}
}

func (m AddTodo) request() engine.Request {
	return engine.Request{Move: kernel.AddTodos{Todos: []kernel.NewTodo{m.spec()}}}
}

// Claim takes a lease and opens a turn: on the todo named, else on the one that the decision picks.
type Claim struct {
	TodoID string
	// Lease is how long the claim lasts with no write-back. Zero is the goal's setting.
	Lease time.Duration
	// Resume takes over the turn that an earlier life of the same actor left open.
	Resume bool
}

func (m Claim) request() engine.Request {
	return engine.Request{Move: kernel.Claim{Todo: m.TodoID, Lease: kernel.Duration(m.Lease), Resume: m.Resume}}
}

// Evidence is what a caller adds to the changes that loopx sees in the working tree.
type Evidence struct {
	// Note is kept, and is no evidence.
	Note string
	// Texts and URLs are asserted.
	Texts, URLs []string
	// Files are hashed, and Commands run in a shell, so they are observed.
	Files, Commands []string
}

func (e Evidence) report() kernel.Report {
	return kernel.Report{Note: e.Note, Texts: e.Texts, URLs: e.URLs}
}

func (e Evidence) with(move kernel.Move) engine.Request {
	return engine.Request{Move: move, Files: e.Files, Runs: e.Commands}
}

// Update writes back what has changed, and renews the lease.
type Update struct {
	TodoID   string
	Evidence Evidence
	// Fence, if set, has the move refused once the todo is under a later claim.
	Fence int
	// Blocked says why the todo cannot go on.
	Blocked string
	// Waiting says how long a job that the holder started will run.
	Waiting time.Duration
}

func (m Update) request() engine.Request {
	return m.Evidence.with(kernel.Update{Todo: m.TodoID, Fence: m.Fence, Report: m.Evidence.report(), Blocked: m.Blocked, Waiting: kernel.Duration(m.Waiting)})
}

// Complete finishes a todo. It needs evidence, and the todo's verify command must pass.
type Complete struct {
	TodoID   string
	Evidence Evidence
	// Fence is as in [Update].
	Fence int
	// Next is the text of a todo to follow this one. NoFollowUp says that nothing does.
	Next       string
	NoFollowUp bool
}

func (m Complete) request() engine.Request {
	return m.Evidence.with(kernel.Complete{Todo: m.TodoID, Fence: m.Fence, Report: m.Evidence.report(), Next: m.Next, NoFollowUp: m.NoFollowUp})
}

// Release gives a todo back.
type Release struct {
	TodoID string
	// Fence is as in [Update].
	Fence int
	// Failed says why the attempt failed, which counts toward the brakes.
	Failed string
}

func (m Release) request() engine.Request {
	return engine.Request{Move: kernel.Release{Todo: m.TodoID, Fence: m.Fence, Failed: m.Failed}}
}

// AddGate asks a person. With neither Blocks nor NonBlocking it blocks the whole goal.
type AddGate struct {
	ID, Question string
	Options      []string
	// Approval makes it the owner's alone to answer, with approve or reject.
	Approval bool
	// Blocks lists the todos that wait for the answer.
	Blocks      []string
	NonBlocking bool
}

func (m AddGate) request() engine.Request {
	return engine.Request{Move: kernel.AddGate{
		ID: m.ID, Question: m.Question, Options: m.Options, Approval: m.Approval, Blocks: m.Blocks, NonBlocking: m.NonBlocking,
	}}
}

// AnswerGate answers a gate. An agent may relay the answer to a question, and no more.
type AnswerGate struct {
	GateID, Answer string
	// Seen is the [Gate.Digest] that the person was shown. Without it, the answer is to the gate as
	// this clone last showed it. Either way, one that has changed since is refused with gate_changed.
	Seen string
}

func (m AnswerGate) request() engine.Request {
	return engine.Request{Move: kernel.AnswerGate{Gate: m.GateID, Answer: m.Answer, Seen: m.Seen}}
}

// SpendSlot ends the actor's turn and accounts for it. With none open it changes nothing.
type SpendSlot struct {
	Tokens int64
	// Cost is in US dollars.
	Cost float64
}

func (m SpendSlot) request() engine.Request {
	return engine.Request{Move: kernel.EndTurn{Tokens: m.Tokens, Cost: m.Cost}}
}
