package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// maxAgentOutput is how much of an agent's output is kept for each turn.
const maxAgentOutput = 256 << 10

// maxReason is how much of why a turn failed the next one is told.
const maxReason = 600

// do makes a move of the turn, and remembers what it led to.
func (t *session) do(ctx context.Context, r engine.Request) (engine.Result, error) {
	r.BeforeGoalEnds = t.recheckBeforeGoalEnds
	result, err := t.Do(ctx, r)
	if result.Commit != "" {
		t.result.Summary, t.result.Spent = result.Summary, t.result.Spent || result.Spent
		t.result.Notes = append(t.result.Notes, result.Notes...)
	}
	return result, err
}

// publicLine makes an agent's words fit for history, where they could not be refused.
func publicLine(text string) string {
	return words.Line(redact.Mask(text), 300)
}

// writeBack leaves the todo as the turn's end finds it. Only the verify command is
// cut short when ctx ends.
func (t *session) writeBack(ctx context.Context, report *Report) error {
	always := context.WithoutCancel(ctx)
	if report.Stop != "" {
		report.Excuse = cmp.Or(report.Excuse, "it "+report.Stop)
	}
	var kept error
	if report.Output != "" {
		kept = t.KeepPrivate(always, engine.PrivateEntry{
			Kind: gitstate.OutputEntry, About: t.todo, Title: "the agent's turn: " + publicLine(cmp.Or(report.Excuse, report.Failed, "ended")),
			Failed: report.Failed != "", Said: words.Line(redact.Mask(report.Said), maxReason), Text: redact.Mask(words.Tail(report.Output, maxAgentOutput)),
		})
	}
	t.askToAllow(always, report.Denied)
	err := t.conclude(ctx, report)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errLeaseLost), kernel.IsRefusal(err, kernel.CodeLeaseLost):
		t.result.Outcome, report.Failed, report.Excuse, err = LeaseLost, "", errLeaseLost.Error(), nil
	case cause != nil:
		t.result.Outcome, report.Failed, report.Excuse, err = Interrupted, "", "interrupted", nil
	case err != nil:
		report.Excuse = cmp.Or(report.Excuse, "loopx could not write back")
	case report.Excuse != "":
		report.Failed = ""
	}
	return errors.Join(kept, err, t.release(ctx, report))
}

// amend takes back the child's completion of the todo if it went on to change files, and
// reports whether it did.
func (t *session) amend(ctx context.Context) bool {
	s, err := t.todoState()
	if err != nil || t.reviewing || s.held || s.Status != kernel.Done && !s.InReview() || !t.hasChanged(ctx) {
		return false
	}
	if _, err = t.do(ctx, engine.Request{Move: kernel.Amend{Todo: t.todo}}); err != nil {
		t.result.Notes = append(t.result.Notes, "files changed after "+t.todo+" was completed, and no check has seen that: "+err.Error())
	}
	return err == nil
}

func (t *session) hasChanged(ctx context.Context) bool {
	if w := t.options.Workspace; w != nil {
		return w.HasWork(ctx)
	}
	return t.HasChanged(ctx)
}

// conclude completes the todo if state and evidence say that it is finished.
func (t *session) conclude(ctx context.Context, report *Report) error {
	amended := t.amend(context.WithoutCancel(ctx))
	if ctx.Err() != nil || !amended && (report.Excuse != "" || t.result.Outcome == TimedOut) {
		return nil
	}
	s, err := t.todoState()
	if err != nil {
		return err
	}
	m := kernel.Complete{Todo: t.todo, NoFollowUp: !amended}
	planned := s.Planning != "" && slices.ContainsFunc(s.Evidence, func(e kernel.Evidence) bool { return e.Type == kernel.TypeTodos })
	if s.IsReply() {
		planned = s.HasReplied()
	}
	switch {
	case !s.held, s.waiting, s.gated, s.InReview():
		return nil
	case s.Verify == nil && !amended && (report.Failed != "" || !planned && s.Monitor == nil):
		return nil
	case report.Failed != "":
		m.Report.Note = "the agent failed: " + publicLine(report.Failed)
	}
	_, err = t.complete(ctx, engine.Request{Move: m, Timeout: t.options.Timeout}, false)
	switch no, _ := errors.AsType[*engine.Refusal](err); {
	case err == nil:
		report.Failed = ""
	case no == nil:
		return err
	case no.Code == kernel.CodeVerifyFailed, no.Code == kernel.CodeCheckBroken, no.Code == kernel.CodeProtectedChanged: // the attempt is counted, and noted
		t.result.Outcome = Failed
		if report.Failed != "" {
			t.result.Summary += ", and the agent failed: " + publicLine(report.Failed)
		}
		report.Failed = ""
	case no.Code == landing.CodeCommitFailed, no.Code == engine.CodeNotLanded:
		report.Failed = no.Message
	case no.Code == kernel.CodeNotReady, no.Code == kernel.CodeGatePending:
		t.result.Notes = append(t.result.Notes, no.Message)
	default:
		return err
	}
	return nil
}

// complete finishes the todo, for the runner or for its child.
func (t *session) complete(ctx context.Context, r engine.Request, forChild bool) (result engine.Result, err error) {
	w := t.options.Workspace
	if w == nil {
		if err := t.commitWork(ctx); err != nil {
			return result, err
		}
		if result, err = t.do(ctx, r); t.commits() { // what a check leaves behind is no one's work
			t.uncommitted = cmp.Or(t.snapshot(ctx), t.uncommitted)
		}
		return result, err
	}
	s, err := t.todoState()
	if err != nil || s.Finished() || s.InReview() || s.lost { // the kernel has the answer
		return t.do(ctx, r)
	}
	return w.Land(ctx, forChild, func(l *engine.Landing) (engine.Result, error) {
		r.Landing = l
		return t.do(ctx, r)
	})
}

// release records the last changes and gives the todo back, unless it waits for a job. Only
// the rechecking of other todos is cut short when alive ends.
func (t *session) release(alive context.Context, report *Report) error {
	ctx := context.WithoutCancel(alive)
	s, err := t.todoState()
	if err != nil {
		return err
	}
	if s.lost {
		t.result.Outcome, report.Excuse = LeaseLost, errLeaseLost.Error()
	}
	if unsaved := t.commitWork(ctx); unsaved != nil {
		t.result.Notes = append(t.result.Notes, unsaved.Error())
	}
	giveBack := func() error { return t.giveBack(ctx, s, *report) }
	if w := t.options.Workspace; w != nil {
		var notes []string
		notes, err = w.Leave(ctx, s.lost, s.waiting, giveBack)
		t.result.Notes = append(t.result.Notes, notes...)
	} else {
		err = giveBack()
	}
	switch {
	case t.result.Outcome != "":
	case s.Status == kernel.Done:
		t.result.Outcome = Done
	case report.Excuse != "":
		t.result.Outcome = Excused
	case report.Failed != "":
		t.result.Outcome = Failed
	}
	if err == nil {
		t.recheckAfterTodo(alive, s)
	}
	return err
}

// giveBack releases the todo, if it is still the turn's.
func (t *session) giveBack(ctx context.Context, s todoState, report Report) error {
	if !s.lost && (!s.held || s.waiting) {
		return nil
	}
	if report.HandTo != "" && !s.lost && !s.InReview() && t.result.Outcome == "" {
		why := kernel.Report{Note: "the turn was cut short: " + publicLine(report.Excuse)}
		// A peer who may not have the todo, for want of a capability, leaves it open to all.
		if _, err := t.do(ctx, engine.Request{Move: kernel.Handoff{Todo: t.todo, To: report.HandTo, Report: why}}); err == nil {
			t.result.Notes = append(t.result.Notes, t.todo+" is handed to "+report.HandTo)
			return nil
		}
	}
	summary := t.result.Summary
	result, err := t.do(ctx, engine.Request{Move: kernel.Release{Todo: t.todo, Failed: words.Line(redact.Mask(report.Failed), maxReason)}})
	if len(result.Evidence) == 0 {
		t.result.Summary = summary
	} else if report.Failed == "" {
		t.result.Summary = cmp.Or(summary, "update "+t.todo+": "+words.Count(len(result.Evidence), "change"))
	}
	if kernel.IsRefusal(err, kernel.CodeLeaseLost) { // that write-back is kept privately
		return nil
	}
	return err
}

// account ends the turn.
func (t *session) account(ctx context.Context, report Report) error {
	r := &t.result
	r.Tokens, r.Cost = t.usage.sum()
	ended, err := t.Apply(ctx, kernel.EndTurn{Tokens: r.Tokens, Cost: r.Cost, Excuse: publicLine(report.Excuse), Stop: publicLine(report.Stop), Measured: true, Todo: t.todo})
	if err == nil {
		t.forgetOwed()
	}
	r.Spent, r.Notes = r.Spent || ended.Spent, append(r.Notes, ended.Notes...)
	if r.Outcome == "" {
		r.Outcome = Idle
		if r.Spent {
			r.Outcome = Progress
		}
	}
	if report.Excuse != "" || r.Summary == "" {
		r.Summary = strings.TrimSpace(cmp.Or(ended.Summary, publicLine(report.Excuse)))
	}
	return err
}
