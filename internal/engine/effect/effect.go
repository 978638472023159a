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
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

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
// effect_failed or effect_unknown, and never run again. A nil error means done.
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
	clone, err := p.CloneMark(ctx)
	if err != nil {
		return Result{}, err
	}
	lock, err := proc.TakeLock(ctx, p.Repo().Path("effects", engine.ShortHash(g.ID(), e.Key)), e.Timeout)
	if errors.Is(err, proc.ErrLockHeld) {
		err = kernel.Refuse(kernel.CodeEffectUnknown, "loopx effect list", "An earlier run of the effect %s has not ended after %s. Repeat this once it has.", e.Key, kernel.Duration(e.Timeout))
	}
	if err != nil {
		return r.result(), err
	}
	defer lock.Release()
	r.lock = lock.File
	err = r.carryOut(ctx, clone)
	return r.result(), err
}

// run is one call of Run.
type run struct {
	*engine.Goal
	Effect
	// lock is held by whatever may still be carrying the effect out in this clone.
	lock *os.File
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

// privateName names the effect in the private store.
func (r *run) privateName() string { return "effect_" + engine.ShortHash(r.Key) }

func (r *run) result() Result {
	v := Result{EffectState: view.ShowEffect(&r.known), Ran: r.ran}
	if entries, _, _ := r.PrivateEntries(r.privateName(), 1); len(entries) > 0 { // the result is whole without it
		v.Output = entries[0].Text
	}
	return v
}

func (r *run) carryOut(ctx context.Context, clone string) error {
	mine, err := r.move(ctx, r.intent(clone))
	if err == nil && !mine && r.known.Status != kernel.EffectDone {
		if err = r.settleEarlier(ctx, r.known.Clone == clone); err == nil && r.known.Status == kernel.EffectNotHappened {
			mine, err = r.move(ctx, r.intent(clone))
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

func (r *run) intent(clone string) kernel.Move {
	return kernel.IntendEffect{Key: r.Key, Action: r.Action, Gate: r.Effect.Gate, Question: r.Question, Clone: clone}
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
		return r.end(ctx, kernel.EffectDone, cmp.Or(result, "found by its readback"))
	case err == nil && (local || failed):
		return r.end(ctx, kernel.EffectNotHappened, "found by its readback")
	case failed:
		return nil
	case !local:
		err = errors.New("another clone began it")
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
	r.ran = true
	if r.Effect.Do != nil {
		result, err := r.Effect.Do(ctx)
		switch {
		case err == nil:
			return r.end(ctx, kernel.EffectDone, result)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		return r.end(ctx, kernel.EffectFailed, words.Line(err.Error(), 500))
	}
	ran, err := proc.Run(ctx, proc.Spec{Argv: r.Effect.Command, Dir: r.Project().Dir(), Env: r.Project().Env(), Timeout: r.Timeout, ExtraFiles: []*os.File{r.lock}})
	if err != nil && ran.Took == 0 {
		r.ran = false
		return cmp.Or(r.end(ctx, kernel.EffectNotHappened, "it could not start"), err)
	}
	if err != nil {
		return err
	}
	status := kernel.EffectDone
	if ran.Exit != 0 || ran.TimedOut {
		status = kernel.EffectFailed
	}
	if err := r.end(ctx, status, engine.Ending(ran)); err != nil || ran.Output == "" {
		return err
	}
	return r.KeepPrivate(context.WithoutCancel(ctx), engine.PrivateEntry{
		Kind: gitstate.OutputEntry, About: r.privateName(), Title: words.Line(r.Action, 200), Failed: status != kernel.EffectDone, Text: redact.Mask(ran.Output),
	})
}
