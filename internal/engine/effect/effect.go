// Package effect runs an outside action at most once under its key.
package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const foundByReadback = "found by its readback"

// Effect is an outside action that must happen at most once under its key. It is
// given either as Command, or as Action and Do.
type Effect struct {
	Key string
	// Gate, if set, is the id of an approval. The first call asks for it and is refused
	// with gate_pending. It then lets just this key and this command or action run.
	Gate string
	// Question leads the action in that gate.
	Question string

	// Command is a program and its arguments, run in the project's directory.
	Command []string
	// ReadbackCommand is a shell line that exits 0 if it happened and 1 if it did not.
	ReadbackCommand string

	// Action says exactly what Do does: all that an approval should cover.
	Action string
	// Do acts, and gives a short public result, such as a URL.
	Do func(ctx context.Context) (result string, err error)
	// Readback finds out whether it happened. An error means that it cannot tell.
	Readback func(ctx context.Context) (result string, happened bool, err error)

	// Timeout bounds each command, and the wait for an earlier one. Zero is 30 minutes.
	Timeout time.Duration
}

// Result is how an effect stands after a call.
type Result struct {
	view.EffectState
	// Ran says that this very call ran the action.
	Ran bool `json:"ran"`
	// Output is what the command printed, if it ran in this clone.
	Output string `json:"output,omitempty"`
}

// Run makes an effect happen, unless it has. The intent is committed first and
// the result after. If an earlier call failed, or was killed between the two, the
// readback decides whether to run it. Without an answer it is refused, with
// effect_failed or effect_unknown, and never run again. So it is too while
// anything that an earlier call started still lives. A nil error means done.
func Run(ctx context.Context, g *engine.Goal, e Effect) (Result, error) {
	p := g.Project()
	switch commands := len(e.Command) > 0; {
	case commands == (e.Do != nil):
		return Result{}, kernel.Refuse(kernel.CodeInvalid, "", "An effect needs either a command or a function.")
	case p.Confined() && (commands || e.ReadbackCommand != ""):
		return Result{}, engine.ConfinedRefusal("run a command for an agent")
	case commands:
		e.Action = proc.QuoteAll(e.Command...)
	}
	e.Key, e.Timeout = p.Paths().Text(e.Key), cmp.Or(e.Timeout, engine.DefaultTimeout)
	r := &run{Goal: g, Effect: e}
	if err := r.load(); err != nil || r.known.Status == kernel.EffectDone {
		return r.result(), err
	}
	var err error
	if r.clone, err = p.CloneMark(ctx); err != nil {
		return Result{}, err
	}
	lock, err := proc.TakeLock(ctx, r.localPath(""), e.Timeout)
	if errors.Is(err, proc.ErrLockHeld) {
		err = kernel.Refuse(kernel.CodeEffectUnknown, "loopx effect list", "An earlier run of the effect %s has not ended after %s. Repeat this once it has.", e.Key, kernel.Duration(e.Timeout))
		if seen, _, _ := r.trail().Await(ctx, 0); len(seen) > 0 {
			err = r.survivorRefusal(seen)
		}
	}
	if err != nil {
		return r.result(), err
	}
	defer lock.Release()
	r.lock = lock
	r.attempts = gitdb.ReadJSON[attempts](r.localPath(".json"))
	if err = r.load(); err == nil && r.known.Status != kernel.EffectDone {
		err = r.carryOut(ctx)
	}
	if r.known.Status == kernel.EffectDone {
		r.removeLocalFiles()
	}
	return r.result(), err
}

// run is one call of Run.
type run struct {
	*engine.Goal
	Effect
	// lock is held by whatever may still be carrying the effect out in this clone.
	lock proc.Lock
	// clone stands for this clone.
	clone    string
	attempts attempts
	// known is the effect's document, or zero.
	known kernel.Effect
	ran   bool
}

func (r *run) load() error {
	return r.Look(func(tx *kernel.Tx) error {
		r.known = *cmp.Or(tx.Effect(r.Key), &kernel.Effect{})
		return nil
	})
}

// move makes a move on the effect, and reads how that leaves it.
func (r *run) move(ctx context.Context, m kernel.Move) (changed bool, err error) {
	result, err := r.Apply(ctx, m)
	return result.Changed, cmp.Or(err, r.load())
}

// isOpen reports whether the goal has not heard how the last attempt ended.
func (r *run) isOpen() bool {
	return r.known.Status == kernel.EffectIntended || r.known.Status == kernel.EffectUnknown
}

// privateName names the effect in the private store.
func (r *run) privateName() string { return "effect_" + engine.ShortHash(r.Key) }

func (r *run) result() Result {
	v := Result{EffectState: view.ShowEffect(&r.known), Ran: r.ran}
	if entries, _, _ := r.PrivateEntries(r.privateName(), 1); len(entries) > 0 { // the result is whole without it
		v.Output = entries[0].Text
	}
	return v
}

func (r *run) carryOut(ctx context.Context) error {
	if err := r.outwaitEarlier(ctx); err != nil {
		return err
	}
	mine, err := r.intend(ctx)
	if err == nil && !mine && r.known.Status != kernel.EffectDone {
		if err = r.settleEarlier(ctx, r.beganHere()); err == nil && r.known.Status == kernel.EffectNotHappened {
			mine, err = r.intend(ctx)
		}
	}
	if err == nil && mine {
		err = r.act(ctx)
	}
	switch {
	case err != nil, r.known.Status == kernel.EffectDone:
		return err
	case r.known.Status == kernel.EffectFailed:
		return kernel.Refuse(kernel.CodeEffectFailed, "loopx effect resolve "+proc.Quote(r.Key)+" --not-happened",
			"The effect %s failed (%s). It may have gone half-way, so it runs again only once a readback or the owner says that it did not happen.", r.Key, r.known.Result)
	}
	return kernel.Refuse(kernel.CodeEffectUnknown, "loopx effect list", "The effect %s is %s: a peer came between.", r.Key, r.known.Status)
}

// outwaitEarlier refuses to go on while anything of an earlier attempt lives in this
// clone, unless the effect is found to have happened.
func (r *run) outwaitEarlier(ctx context.Context) error {
	no, err := r.survivors(ctx)
	switch {
	case err != nil:
		return err
	case no == nil && r.unreportedFailure() != "":
		return r.end(ctx, kernel.EffectFailed, r.attempts.Failure)
	case no == nil:
		return nil
	case r.isOpen():
		if result, happened, err := r.readBack(ctx); err == nil && happened {
			return r.end(ctx, kernel.EffectDone, cmp.Or(result, foundByReadback))
		}
	}
	return no
}

// intend reports whether this call has taken the right to run the effect.
func (r *run) intend(ctx context.Context) (bool, error) {
	if r.known.Status == kernel.EffectDone {
		return false, nil
	}
	signature, err := r.newSignature()
	if err != nil {
		return false, err
	}
	m := kernel.IntendEffect{Key: r.Key, Action: r.Action, Gate: r.Effect.Gate, Question: r.Question, Clone: signature}
	if r.Effect.Do == nil {
		m.Dir = r.Project().Below()
	}
	return r.move(ctx, m)
}

func (r *run) end(ctx context.Context, status kernel.EffectStatus, result string) error {
	// What happened is recorded even after an interrupt.
	_, err := r.move(context.WithoutCancel(ctx), kernel.EndEffect{Key: r.Key, Attempt: r.known.Attempt, Status: status, Result: words.Cut(result, 4000)})
	return err
}

// settleEarlier settles an earlier attempt. One that another clone left open may be
// running yet, so no readback can show that it will not happen.
func (r *run) settleEarlier(ctx context.Context, local bool) error {
	result, happened, err := r.readBack(ctx)
	failed := r.known.Status == kernel.EffectFailed
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil && happened:
		return r.end(ctx, kernel.EffectDone, cmp.Or(result, foundByReadback))
	case err == nil && (local || failed):
		return r.end(ctx, kernel.EffectNotHappened, foundByReadback)
	case failed:
		return nil
	case !local:
		err = errors.New("another clone began it, or this one before its machine was restarted")
	}
	_, err = r.move(ctx, kernel.DoubtEffect{Key: r.Key, Why: words.Line(err.Error(), 200)})
	return err
}

func (r *run) readBack(ctx context.Context) (result string, happened bool, err error) {
	if r.Readback != nil {
		return r.Readback(ctx)
	}
	if strings.TrimSpace(r.ReadbackCommand) == "" {
		return "", false, errors.New("it has no readback")
	}
	ran, err := proc.Run(ctx, proc.Spec{Line: r.ReadbackCommand, Dir: r.Project().Dir(), Env: r.Project().Env(), Timeout: r.Timeout})
	if err == nil && (ran.TimedOut || ran.Exit > 1) {
		err = fmt.Errorf("its readback gave no answer: %s", engine.Ending(ran))
	}
	return "", ran.Exit == 0, err
}

// act runs the action once its intent is committed. An interrupt leaves the intent open.
func (r *run) act(ctx context.Context) error {
	defer proc.DelayExit()() // to record how it ended
	perform := r.runCommand
	if r.Effect.Do != nil {
		perform = r.callFunction
	}
	var out outcome
	if err := r.trail().Follow(ctx, func(ctx context.Context) { out = perform(ctx) }); err != nil {
		out = notStarted(err)
	}
	r.ran = out.status != kernel.EffectNotHappened
	switch out.status {
	case "":
		return out.err
	case kernel.EffectFailed:
		out.err = r.fail(ctx, out.result)
	default:
		out.err = cmp.Or(r.end(ctx, out.status, out.result), out.err)
	}
	if out.output == "" {
		return out.err
	}
	return cmp.Or(out.err, r.KeepPrivate(context.WithoutCancel(ctx), engine.PrivateEntry{
		Kind: gitstate.OutputEntry, About: r.privateName(), Title: words.Line(r.Action, 200), Failed: out.status != kernel.EffectDone, Text: redact.Mask(out.output),
	}))
}

// outcome is how an action ended. It has no status after an interrupt.
type outcome struct {
	status         kernel.EffectStatus
	result, output string
	err            error
}

func notStarted(err error) outcome {
	return outcome{status: kernel.EffectNotHappened, result: "it could not start", err: err}
}

func (r *run) callFunction(ctx context.Context) outcome {
	result, err := r.Effect.Do(ctx)
	switch {
	case err == nil:
		return outcome{status: kernel.EffectDone, result: result}
	case ctx.Err() != nil:
		return outcome{err: ctx.Err()}
	}
	return outcome{status: kernel.EffectFailed, result: words.Line(err.Error(), 500)}
}

func (r *run) runCommand(ctx context.Context) outcome {
	ran, err := proc.Run(ctx, proc.Spec{Argv: r.Effect.Command, Dir: r.Project().Dir(), Env: r.Project().Env(), Timeout: r.Timeout, ExtraFiles: []*os.File{r.lock.File}})
	switch {
	case err != nil && ran.Took == 0:
		return notStarted(err)
	case err != nil:
		return outcome{err: err}
	case ran.Passed():
		return outcome{status: kernel.EffectDone, result: engine.Ending(ran), output: ran.Output}
	}
	return outcome{status: kernel.EffectFailed, result: engine.Ending(ran), output: ran.Output}
}

// fail records that the attempt failed. While anything that it started lives it is not
// over, so the intent stays open, and no other clone runs it again.
func (r *run) fail(ctx context.Context, failure string) error {
	r.attempts.Failed, r.attempts.Failure = r.known.Attempt, failure
	no, err := r.survivors(context.WithoutCancel(ctx))
	switch {
	case err != nil:
		return err
	case no == nil:
		return r.end(ctx, kernel.EffectFailed, failure)
	}
	return cmp.Or(r.saveAttempts(), error(no))
}
