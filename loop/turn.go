package loop

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"loopx/internal/engine/turn"
)

// Turn is what an agent is given for one turn.
type Turn struct {
	TodoID string
	// Prompt is the brief, and what an unattended agent must know besides.
	Prompt string
	// Dir and Env are those for a child process. With them, its loopx commands act
	// within this turn, and work even where it cannot write .git.
	Dir string
	Env []string
}

// TurnReport is what came of an agent's work. It cannot say that the todo is done:
// that follows from state and evidence.
type TurnReport struct {
	// Output is what the agent printed. It is kept in the private store.
	Output string
	Tokens int64
	// Cost is in US dollars.
	Cost float64
	// Excuse, such as a provider's limit, makes the turn count as nothing.
	Excuse string
}

// TurnOptions say how to take a turn. Only Work is needed.
type TurnOptions struct {
	// Work is the agent. It must end when ctx does: at the timeout, on an interrupt, or
	// when the lease is lost. Its error is a failed attempt, which counts toward the
	// brakes, unless the verify command passes all the same.
	Work func(ctx context.Context, turn Turn) (TurnReport, error)
	// Timeout bounds Work, and then the verify command. Zero is an hour.
	Timeout time.Duration
	// Resume takes over a turn that this worker left open. It is for a caller who knows
	// that the process which opened it has ended.
	Resume bool
	// Commit makes a git commit of the files that the turn changed.
	Commit bool
}

// TurnResult tells of one call of [RunTurn].
type TurnResult struct {
	// Decision is the one on which the turn began, or did not.
	Decision Decision
	// Ran says that there was a turn. If not, the rest is empty.
	Ran    bool
	TodoID string
	// Outcome is done, progress, idle, failed, timed_out, excused, interrupted or lease_lost.
	Outcome string
	// Summary says what came of it, and Notes what followed: a brake, a finished goal.
	Summary string
	Notes   []string
}

// RunTurn takes one turn, if the decision allows: it claims a todo, renews the lease
// while Work runs, records what changed, runs the verify command, writes back and
// accounts. A todo whose verify command passes is completed, with no follow-up; a
// failure's output goes into the next prompt. However the turn ends, even with ctx or
// a panic in Work, the state is left true and the todo is not held. The actor must be an agent.
func RunTurn(ctx context.Context, g *Goal, options TurnOptions) (TurnResult, error) {
	inner := turn.Options{Timeout: options.Timeout, Resume: options.Resume, Commit: options.Commit}
	var panicked any
	if options.Work != nil {
		inner.Work = func(ctx context.Context, t turn.Turn) (report turn.Report, _ error) {
			defer func() { // the panic goes on once the turn is written back
				if panicked = recover(); panicked != nil {
					report = turn.Report{Failed: fmt.Sprint("panic: ", panicked), Output: string(debug.Stack())}
				}
			}()
			r, err := options.Work(ctx, Turn{TodoID: t.TodoID, Prompt: t.Prompt(), Dir: t.Dir, Env: t.Env})
			report = turn.Report{Output: r.Output, Tokens: r.Tokens, Cost: r.Cost, Excuse: r.Excuse}
			if err != nil {
				report.Failed = cmp.Or(err.Error(), "no reason was given")
			}
			return report, nil
		}
	}
	r, err := turn.Run(ctx, g.inner, inner)
	if panicked != nil {
		panic(panicked)
	}
	return TurnResult{Decision: decisionOf(r.Decision), Ran: r.Ran, TodoID: r.TodoID, Outcome: string(r.Outcome), Summary: r.Summary, Notes: r.Notes}, refusal(err)
}
