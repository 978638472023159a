// Package turn takes one turn for an agent: it claims a todo, keeps the lease while the
// agent works, makes the moves that the agent asks for, writes back and accounts.
package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/view"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/worktree"
	"loopx/internal/proc"
	"loopx/internal/proc/permit"
	"loopx/kernel"
)

// defaultTurnTimeout bounds the work of a turn.
const defaultTurnTimeout = time.Hour

// Turn is what an agent is given for one turn.
type Turn struct {
	TodoID string
	Brief  view.Brief
	// Dir and Env are those for a child process. With them, its loopx commands act
	// within this turn, and work even where it cannot write .git. Nothing in it prompts,
	// and what it leaves running is ended with the turn, unless the todo then waits for a job.
	Dir string
	Env []string
	// Used may be told what the turn has cost so far, which then counts even if this process is killed.
	Used func(tokens int64, cost float64)
	// MovedAt returns when the agent's last move ended, or the present during one, as in a long check.
	MovedAt func() time.Time
	// Permits are what the agent may run besides loopx, if [Options.Asks] is set.
	Permits []permit.Permit
	// CostLeft is how many dollars the quotas have left, or zero if they have no such cap.
	CostLeft float64

	// advice is what the prompt says of commits and permits.
	advice string
}

// Prompt is the brief, and what an unattended agent must know besides.
func (t Turn) Prompt() string {
	return t.Brief.String() + `
This is one turn of an unattended run, and no one reads your reply. Work on the todo in
hand alone, then exit. When you do, loopx records what changed and runs the todo's verify
command, whose passing completes it. A todo without one is done only if you complete it.
What you leave running is ended before that, unless you say: loopx todo update --waiting 2h
` + t.advice
}

// LastWords returns the last line of an agent's output that is no echo of its prompt.
func (t Turn) LastWords(output string) string {
	prompt := strings.Split(t.Prompt(), "\n")
	for _, line := range slices.Backward(strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })) {
		echoes := func(asked string) bool {
			return asked == line || len(asked) > 20 && strings.Contains(line, strings.TrimSpace(asked))
		}
		if strings.TrimSpace(line) != "" && !slices.ContainsFunc(prompt, echoes) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// Report is what came of an agent's work. It cannot say that the todo is done:
// that follows from state and evidence.
type Report struct {
	// Output is what the agent printed. It is kept in the private store.
	Output string
	// Said is its last words, which are kept with that. By default they are the output's last line.
	Said   string
	Tokens int64
	Cost   float64
	// Failed says why the attempt failed, which counts toward the brakes.
	Failed string
	// Excuse, such as a provider's limit, makes the turn count as nothing.
	Excuse string
	// Stop excuses the turn and holds the agent until the owner answers. It says
	// why, as in "is not logged in".
	Stop string
	// HandTo names the peer who goes on with the todo after an excused turn.
	HandTo string
	// Denied names the permits that the agent lacked, for which the owner is asked.
	Denied []string
}

// Options say how to take a turn. Only Work is needed.
type Options struct {
	// Work is the agent. It must end when ctx does: at the timeout, on an interrupt, or
	// when the lease is lost. An error says that it could not start, and is no attempt.
	Work func(ctx context.Context, turn Turn) (Report, error)
	// Timeout bounds Work, and then the verify command. Zero is an hour.
	Timeout time.Duration
	// Resume takes over a turn that this worker left open. It is for a caller who knows
	// that the process which opened it has ended.
	Resume bool
	// Commit makes a git commit of the files that the turn changed. That is done anyway
	// for a child that shows that it cannot.
	Commit bool
	// Sandbox names the harness in whose sandbox the agent works, if that is known.
	Sandbox string
	// Asks names the agent's harness if that denies the commands which it has no permit for.
	// Allow has the permits that the owner gave the run.
	Asks  string
	Allow []permit.Permit
	// Workspace, if set, keeps each todo's work apart until it has passed its check.
	Workspace *landing.Workspace
	// TryCheckFirst runs a todo's check before its first turn, to learn whether it passes with no work.
	TryCheckFirst bool
	// Claimed, if set, hears of the todo as soon as the turn has it.
	Claimed func(t *kernel.Todo)
	// Recheck, if set, is called in a tree that has all finished work: after a todo is done, and
	// before the goal's own check completes it. passed is a command that has just passed there.
	Recheck func(ctx context.Context, goalEnds bool, passed string)
}

// Outcome is how a turn ended.
type Outcome string

// The outcomes of a turn.
const (
	Done        Outcome = "done"     // the todo is done
	Progress    Outcome = "progress" // it achieved something else
	Idle        Outcome = "idle"
	Failed      Outcome = "failed" // the agent or the verify command did
	TimedOut    Outcome = "timed_out"
	Excused     Outcome = "excused"
	Interrupted Outcome = "interrupted"
	LeaseLost   Outcome = "lease_lost"
)

// Result tells of one call of [Run].
type Result struct {
	// Decision is the one on which the turn began, or did not.
	Decision view.Decision `json:"-"`
	// Ran says that there was a turn. If not, the rest is empty.
	Ran     bool    `json:"-"`
	TodoID  string  `json:"todo_id"`
	Outcome Outcome `json:"outcome"`
	// Summary says what came of it, and Notes what followed: a brake, a finished goal.
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
	Spent   bool     `json:"spent"`
	Tokens  int64    `json:"tokens"`
	Cost    float64  `json:"cost"`
}

// Run takes one turn, if the decision allows: it claims a todo, renews the lease
// while Work runs, records what changed, runs the verify command, writes back and
// accounts. A todo whose verify command passes is completed, with no follow-up; a
// failure's output goes into the next brief. However the turn ends, even with ctx,
// the state is left true and the todo is not held, and what it started is ended. The actor must be an agent.
func Run(ctx context.Context, g *engine.Goal, options Options) (Result, error) {
	switch {
	case g.Project().Actor().IsOwner():
		return Result{}, kernel.Refuse(kernel.CodeInvalid, "", "A runner must not have the owner's rights. Open the project with an AgentID.")
	case options.Work == nil:
		return Result{}, kernel.Refuse(kernel.CodeInvalid, "", "The turn has no Work.")
	}
	options.Timeout = cmp.Or(options.Timeout, defaultTurnTimeout)
	t := &session{Goal: g.AsRunner(), options: options}
	var err error
	if t.leash, err = newLeash(g.Project().Repo()); err != nil {
		return t.result, err
	}
	defer t.leash.Close()
	if err := t.payOwed(ctx); err != nil {
		return t.result, err
	}
	if err := t.claim(ctx); err != nil || !t.result.Ran {
		return t.result, err
	}
	alive, end := context.WithCancelCause(t.leash.Hold(ctx))
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		t.keepLease(alive, end)
	}()
	report, err := t.work(alive)
	err = errors.Join(err, t.writeBack(alive, &report))
	end(nil)
	<-renewed
	err = errors.Join(err, t.account(context.WithoutCancel(ctx), report))
	return t.result, cmp.Or(ctx.Err(), err)
}

// session is one call of Run.
type session struct {
	*engine.Goal
	options Options
	result  Result
	todo    string
	fence   int
	// leash has the processes of the agent and of the turn's checks.
	leash *proc.Leash
	// atClaim is the working tree as the claim saw it, which under a parallel run it does not.
	atClaim *worktree.Snapshot
	// uncommitted is the tree at the turn's start, or at the runner's last commit.
	uncommitted *worktree.Snapshot
	usage       usage
	// copy has the tree under review, for a reviewer in whose own working tree that is not.
	copy *checkpoint.Copy
	// reviewing says that the turn is for a review.
	reviewing bool
	// rechecked says that finished todos' checks were run again before the goal could end.
	rechecked bool
	// childSandboxed says that one of the child's moves came from a sandbox.
	childSandboxed bool
	moves          childMoves
}

// claimAttempts bounds how often a claim follows a decision that a peer overtakes.
const claimAttempts = 5

func (t *session) claim(ctx context.Context) (err error) {
	for range claimAttempts {
		d, failure := view.Decide(ctx, t.Goal)
		t.result.Decision = d
		if failure != nil || !d.ShouldRun {
			return failure
		}
		var claim engine.Result
		claim, err = t.Do(ctx, engine.Request{Move: kernel.Claim{}, Unattended: true})
		resumes := t.options.Resume && kernel.IsRefusal(err, kernel.CodeTurnOpen)
		if resumes {
			claim, err = t.Do(ctx, engine.Request{Move: kernel.Claim{Resume: true}, Unattended: true})
		}
		if err == nil {
			t.todo, t.fence, t.atClaim = claim.TodoID, claim.Fence, claim.Tree
			t.result.Ran, t.result.TodoID, t.result.Notes = true, claim.TodoID, claim.Notes
			if resumes {
				t.noteResumed()
			}
			return nil
		}
		overtaken := []kernel.Code{
			kernel.CodeNothingToClaim, kernel.CodeGatePending, kernel.CodeQuotaExhausted, kernel.CodeAlreadyClaimed,
			kernel.CodeGoalPaused, kernel.CodeGoalComplete, kernel.CodeGoalArchived,
		}
		if !slices.Contains(overtaken, engine.Explain(err).Code) {
			break
		}
	}
	return err
}

// todoState is the turn's todo, and how the actor stands to it.
type todoState struct {
	*kernel.Todo
	held, lost, gated bool
	// waiting says that the holder waits for a long job.
	waiting bool
}

func (t *session) todoState() (s todoState, err error) {
	err = t.Look(func(tx *kernel.Tx) error {
		todo, err := tx.FindTodo(t.todo)
		if err == nil {
			s = todoState{Todo: todo, held: tx.Holds(todo), lost: tx.Ousted(todo)}
			s.waiting = s.held && todo.Claim.WaitingUntil.After(tx.Now())
			s.gated = s.held && !s.waiting && tx.WhyNotReady(todo) != nil
		}
		return err
	})
	return s, err
}
