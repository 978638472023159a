package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"loopx/gitstate"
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

// EffectState is what a goal knows of an effect.
type EffectState struct {
	Key        string              `json:"key"`
	Action     string              `json:"action"`
	Status     kernel.EffectStatus `json:"status"`
	Result     string              `json:"result,omitempty"`
	GateID     string              `json:"gate_id,omitempty"`
	By         string              `json:"by"`
	IntendedAt time.Time           `json:"intended_at,omitzero"`
	EndedAt    time.Time           `json:"ended_at,omitzero"`
}

func showEffect(e *kernel.Effect) EffectState {
	return EffectState{e.Name, e.Action, e.Status, e.Result, e.Gate, e.By, e.IntendedAt, e.EndedAt}
}

// Effects lists the goal's effects: those that are not done, then the latest.
func (g *Goal) Effects() (effects []EffectState, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		effects = []EffectState{}
		tx.Effects(func(e *kernel.Effect) bool {
			effects = append(effects, showEffect(e))
			return true
		})
		return nil
	})
	place := func(e EffectState) int64 {
		if e.Status != kernel.EffectDone {
			return math.MaxInt64
		}
		return e.EndedAt.Unix()
	}
	slices.SortStableFunc(effects, func(a, b EffectState) int { return cmp.Compare(place(b), place(a)) })
	return effects, err
}

// EffectResult is how an effect stands after a call.
type EffectResult struct {
	EffectState
	// Ran says that this very call ran the action.
	Ran bool `json:"ran"`
	// Output is what the command printed, if it ran in this clone.
	Output string `json:"output,omitempty"`
}

// RunEffect makes an effect happen, unless it has. The intent is committed first and
// the result after. If an earlier call failed, or was killed between the two, the
// readback decides whether to run it. Without an answer it is refused, with
// effect_failed or effect_unknown, and never run again. A nil error means done.
func (g *Goal) RunEffect(ctx context.Context, e Effect) (EffectResult, error) {
	p := g.project
	switch commands := len(e.Command) > 0; {
	case commands == (e.Do != nil):
		return EffectResult{}, refuse(kernel.CodeInvalid, "", "An effect needs either a command or a function.")
	case p.options.Confined && (commands || e.ReadbackCommand != ""):
		return EffectResult{}, errConfined("run a command for an agent")
	case commands:
		e.Action = proc.QuoteAll(e.Command...)
	}
	e.Key, e.Timeout = p.paths().Text(e.Key), cmp.Or(e.Timeout, defaultTimeout)
	r := &effectRun{Goal: g, Effect: e}
	if err := r.load(); err != nil || r.known.Status == kernel.EffectDone {
		return r.result(), err
	}
	if err := p.nameClone(ctx); err != nil {
		return EffectResult{}, err
	}
	lock, err := proc.TakeLock(ctx, p.repo.Path("effects", shortHash(g.ID(), e.Key)), e.Timeout)
	if errors.Is(err, proc.ErrLockHeld) {
		err = refuse(kernel.CodeEffectUnknown, "loopx effect list", "An earlier run of the effect %s has not ended after %s. Repeat this once it has.", e.Key, kernel.Duration(e.Timeout))
	}
	if err != nil {
		return r.result(), err
	}
	defer lock.Release()
	r.lock = lock.File
	err = r.carryOut(ctx)
	return r.result(), err
}

// effectRun is one call of RunEffect.
type effectRun struct {
	*Goal
	Effect
	// lock is held by whatever may still be carrying the effect out in this clone.
	lock *os.File
	// known is the effect's document, or zero.
	known kernel.Effect
	ran   bool
}

func (r *effectRun) load() error {
	return r.Look(func(tx *kernel.Tx) error {
		r.known = *cmp.Or(tx.Effect(r.Key), &kernel.Effect{})
		return nil
	})
}

// move makes a move on the effect, and reads how that leaves it.
func (r *effectRun) move(ctx context.Context, m kernel.Move) (changed bool, err error) {
	result, err := r.Apply(ctx, m)
	return result.Changed, cmp.Or(err, r.load())
}

// keptAs names the effect in the private store.
func (r *effectRun) keptAs() string { return "effect_" + shortHash(r.Key) }

func (r *effectRun) result() EffectResult {
	v := EffectResult{EffectState: showEffect(&r.known), Ran: r.ran}
	if entries, _, _ := r.Kept(r.keptAs(), 1); len(entries) > 0 { // the result is whole without it
		v.Output = entries[0].Text
	}
	return v
}

func (r *effectRun) carryOut(ctx context.Context) error {
	clone := shortHash(r.project.cloneID())
	mine, err := r.move(ctx, r.intent(clone))
	if err == nil && !mine && r.known.Status != kernel.EffectDone {
		if err = r.findOut(ctx, r.known.Clone == clone); err == nil && r.known.Status == kernel.EffectNotHappened {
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
		return refuse(kernel.CodeEffectFailed, "loopx effect resolve "+proc.Quote(r.Key)+" --not-happened",
			"The effect %s failed (%s). It may have gone half-way, so it runs again only once a readback or the owner says that it did not happen.", r.Key, r.known.Result)
	}
	return refuse(kernel.CodeEffectUnknown, "loopx effect list", "The effect %s is %s: a peer came between.", r.Key, r.known.Status)
}

func (r *effectRun) intent(clone string) kernel.Move {
	return kernel.IntendEffect{Key: r.Key, Action: r.Action, Gate: r.Effect.Gate, Question: r.Question, Clone: clone}
}

func (r *effectRun) end(ctx context.Context, status kernel.EffectStatus, result string) error {
	// What happened is recorded even after an interrupt.
	_, err := r.move(context.WithoutCancel(ctx), kernel.EndEffect{Key: r.Key, Attempt: r.known.Attempt, Status: status, Result: words.Cut(result, 4000)})
	return err
}

// findOut settles an earlier attempt. One that another clone left open may be
// running yet, so no readback can show that it will not happen.
func (r *effectRun) findOut(ctx context.Context, local bool) error {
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

func (r *effectRun) readBack(ctx context.Context) (result string, happened bool, err error) {
	if r.Readback != nil {
		return r.Readback(ctx)
	}
	if strings.TrimSpace(r.ReadbackCommand) == "" {
		return "", false, errors.New("it has no readback")
	}
	options := r.project.options
	ran, err := proc.Run(ctx, proc.Spec{Line: r.ReadbackCommand, Dir: options.Dir, Env: options.Env, Timeout: r.Timeout})
	if err == nil && (ran.TimedOut || ran.Exit > 1) {
		err = fmt.Errorf("its readback gave no answer: %s", ending(ran))
	}
	return "", ran.Exit == 0, err
}

func ending(ran proc.Result) string {
	return kernel.CheckResult{Exit: ran.Exit, TimedOut: ran.TimedOut}.Ending()
}

// act runs the action once its intent is committed. An interrupt leaves the intent open.
func (r *effectRun) act(ctx context.Context) error {
	if r.ran = true; r.Effect.Do != nil {
		result, err := r.Effect.Do(ctx)
		switch {
		case err == nil:
			return r.end(ctx, kernel.EffectDone, result)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		return r.end(ctx, kernel.EffectFailed, words.Line(err.Error(), 500))
	}
	options := r.project.options
	ran, err := proc.Run(ctx, proc.Spec{Argv: r.Effect.Command, Dir: options.Dir, Env: options.Env, Timeout: r.Timeout, ExtraFiles: []*os.File{r.lock}})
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
	if err := r.end(ctx, status, ending(ran)); err != nil || ran.Output == "" {
		return err
	}
	return r.Keep(context.WithoutCancel(ctx), Kept{
		Kind: gitstate.KeptOutput, About: r.keptAs(), Title: words.Line(r.Action, 200), Failed: status != kernel.EffectDone, Text: redact.Mask(ran.Output),
	})
}
