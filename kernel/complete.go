package kernel

import (
	"cmp"
	"fmt"

	"loopx/internal/text/words"
)

// Complete finishes a todo. It needs evidence, and the todo's verify command, if it
// has one, must pass. One that wants a review then awaits that. An agent that does not hold the todo takes a turn for it.
type Complete struct {
	Todo   string `yaml:"todo,omitempty"`
	Fence  int    `yaml:"fence,omitempty"`
	Report Report `yaml:"report,omitempty"`
	// Next is the text of a todo to follow this one.
	Next string `yaml:"next,omitempty"`
	// NoFollowUp says that this todo leaves nothing more to do.
	NoFollowUp bool `yaml:"no_follow_up,omitempty"`
}

// Name implements [Move].
func (Complete) Name() string { return "todo.complete" }

// Traits implements [Move].
func (Complete) Traits() Traits {
	return Traits{Remote: MayDeferPush, Gather: GatherProof, Replay: ReplayWithEffect, Relay: ByRunner, Sets: NoFields()}
}

// WithReport implements [Reporting].
func (m Complete) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(&m.Todo, m.Fence, &m.Report)
	return m
}

// Apply implements [Move]. Completing a todo again changes nothing.
func (m Complete) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	if m.NoFollowUp && !blank(m.Next) {
		return Invalid("Either something follows (--next) or nothing does (--no-follow-up).")
	}
	if t.Status == Done {
		tx.setResultTodo(t)
		tx.Say("%s is already done, by %s", t.ID, t.EndedBy)
		return nil
	}
	if t.resting() && !tx.passed(t.Until) {
		tx.setResultTodo(t)
		tx.Say("%s", tx.notDue(t).Message)
		return nil
	}
	if t.InReview() && t.Review.Lapsed && t.Review.Of == tx.in.Actor.ID && t.Claim == nil {
		t.Review = t.Review.unsubmitted()
		t.forgetProof()
	}
	if t.InReview() {
		return m.repeatInReview(tx, t)
	}
	wasStalled := tx.in.Actor.IsOwner() && tx.withdrawStall(t)
	if err := cmp.Or(tx.admitCompletion(t), tx.needReplied(t)); err != nil {
		return err
	}
	no, err := m.prove(tx, t)
	switch {
	case err != nil:
		return err
	case no != nil && wasStalled: // nothing is stored, so the brake stays on
		return no
	case no != nil:
		tx.failAttempt(t)
		tx.setResultTodo(t)
		tx.Result.Refusal = no
		return nil
	}
	if len(t.WorkedBy) == 0 || !tx.in.Actor.IsOwner() && t.Change == nil {
		tx.credit(t, tx.in.Actor.ID)
	}
	tx.land(t)
	switch {
	case t.Monitor != nil:
		return m.finishTick(tx, t)
	case t.Review != nil:
		return m.submit(tx, t)
	}
	return m.finish(tx, t)
}

// prove records the report, and runs the checks. A refusal is a failed attempt, which is
// stored; an error is none.
func (m Complete) prove(tx *Tx, t *Todo) (*Refusal, error) {
	entries := m.Report.entries()
	var own CheckResult
	if t.Verify != nil {
		own = tx.check(CheckNeeded{Command: *t.Verify, About: t.ID, Grade: t.ID})
		e := tx.checkEvidence(t.Verify, own)
		if t.Verify.Author != Owner && t.workedOnBy(t.Verify.Author, t.Verify.Session) && !own.Trusted { // whoever hands it in
			e.Level = Observed
		}
		entries = append(entries, e)
	}
	tx.report(t, entries...)
	if !own.Passed() {
		tx.Say("check %s: failed for %s (%s)", t.ID, tx.in.Actor.ID, own.Ending())
		return Refuse(CodeVerifyFailed, "loopx todo show "+t.ID, "%s is not done: its check failed (%s): %s", t.ID, own.Ending(), words.Line(t.Verify.Run, 200)), nil
	}
	if t.Backed == "" && t.Monitor == nil {
		again := "loopx todo complete " + t.ID
		if m.NoFollowUp {
			again += " --no-follow-up"
		} else if !blank(m.Next) {
			again += ` --next "<as before>"`
		}
		return nil, Refuse(CodeEvidenceRequired, again+` --evidence "<what shows that it is done>"`,
			"%s has no evidence, so it cannot be completed. Give --run, --file, --url or --evidence; a note or a failed command is none.", t.ID)
	}
	no := tx.judge(t, own, blank(m.Next) && t.Monitor == nil)
	if no != nil {
		why := map[Code]string{CodeCheckBroken: "broke what must keep passing", CodeProtectedChanged: "changed what is protected"}[no.Code]
		tx.Say("hold %s: %s %s", t.ID, tx.in.Actor.ID, why)
	}
	return no, nil
}

// admitCompletion refuses a todo that the actor may not finish now.
func (tx *Tx) admitCompletion(t *Todo) error {
	if no := tx.whyNotFinishable(t); no != nil {
		return no
	}
	if tx.Holds(t) || tx.in.Actor.IsOwner() {
		return nil
	}
	if err := tx.needAgentTodo(t, "complete"); err != nil {
		return err
	}
	if tx.currentTodo() != nil { // the work counts toward the turn that is under way
		if no := cmp.Or(tx.inactiveRefusal(), tx.WhyNotReady(t)); no != nil {
			return no
		}
		tx.noteDeclared(t)
		return nil
	}
	tx.endOwnTurn()
	if _, err := tx.admitClaim(t); err != nil {
		return err
	}
	tx.openTurn(t)
	tx.grantLease(t, 0)
	return nil
}

func (m Complete) finish(tx *Tx, t *Todo) error {
	tx.endTodo(t, Done)
	if !blank(m.Next) {
		next := NewTodo{Text: m.Next, Priority: t.Priority}
		if t.Parent != "" && !tx.mustTodo(t.Parent, "Todo "+t.ID).Finished() {
			next.Parent = t.Parent
		}
		if _, err := tx.addTodo(next); err != nil {
			return err
		}
	}
	tx.checkGoalDoneAfter(t, m.NoFollowUp || t.EndsGoal && blank(m.Next))
	// A planning turn that only leads to another has achieved nothing.
	if g := tx.Goal(); t.Planning != rePlan || tx.Counts().Unfinished() > 0 || g.NoFollowUp || g.State != GoalActive {
		tx.markProgress()
		if a := tx.Agent(tx.in.Actor.ID); a != nil && len(a.Stalled) > 0 {
			a.Stalled = nil
			tx.put(a)
		}
	}
	tx.setResultTodo(t)
	tx.Say("complete %s: %s, %s", t.ID, tx.in.Actor.ID, t.Backed)
	if doubts := t.Doubts(); len(doubts) > 0 && doubts[0].Name == FlagCheckWeakened {
		tx.Result.Summary += ", " + string(FlagCheckWeakened)
	}
	return nil
}

// endTodo finishes a todo as done or superseded.
func (tx *Tx) endTodo(t *Todo, status Status) {
	reason := t.Reason
	tx.unclaim(t, status)
	if status == Superseded {
		t.Reason = reason
	}
	t.EndedBy, t.EndedAt, t.For, t.Review = tx.in.Actor.ID, tx.Stamp(), "", t.Review.unsubmitted()
	t.Handover = nil
	tx.withdrawHold(t, "the todo is "+string(status))
	tx.endLanding(t)
	if status == Done && t.Mends != "" {
		tx.finishMend(t)
	}
}

// doneWhenPassed is the reason of a goal that its own check has completed.
const doneWhenPassed = "its done_when check passed"

// checkGoalDone decides what becomes of the goal once its last unfinished todo has ended.
func (tx *Tx) checkGoalDone(noFollowUp bool) {
	g := tx.Goal()
	if tx.workLeft() > 0 || tx.needOpenGoal() != nil {
		return
	}
	g.NoFollowUp, g.Unmet = noFollowUp, ""
	tx.put(g)
	// The goal's check waits while the branch is about to change, or a reply is owed.
	if g.DoneWhen == nil || tx.first(unwantedList, "") != "" || tx.owedReply() != nil {
		return
	}
	result := tx.resultOf(g.DoneWhen, "")
	switch gate, dropped := tx.goalGate(), tx.droppedWithTests(); {
	case !result.Passed():
		g.NoFollowUp, g.Unmet = false, result.Ending()
		tx.Note("the goal's done_when check failed (%s), so more planning is wanted", g.Unmet)
	case gate != nil:
		g.NoFollowUp = true
		tx.Note("the goal's done_when check passed, but %s holds the goal, so it is for the owner to close", gate.ID)
	case dropped != "":
		g.NoFollowUp = true
		tx.Note("the goal's done_when check passed, but %s was dropped with its changes to tests in place, so the goal is for the owner to close", dropped)
	default:
		g.NoFollowUp = true
		tx.setGoalState(GoalComplete, doneWhenPassed)
		tx.Note("goal %s is complete: %s", g.ID, g.Reason)
	}
}

// droppedWithTests returns a dropped todo that has left guarded files altered which the owner has not accepted, or "".
func (tx *Tx) droppedWithTests() (id string) {
	tx.Doubtful(func(t *Todo) bool {
		if c := t.SettledChange(); t.Status == Superseded && c != nil && c.Altered != nil && t.Doubts()[0].Name == FlagTestsChanged {
			id = t.ID
		}
		return id == "" && t.Doubts()[0].Name.Rank() <= FlagTestsChanged.Rank()
	})
	return id
}

// whyPlan says why a goal with nothing unfinished wants planning.
func (tx *Tx) whyPlan() string {
	if g := tx.Goal(); g.Unmet != "" {
		return fmt.Sprintf("Every todo has ended, but the goal's check fails (%s): %s.", g.Unmet, words.Line(g.DoneWhen.line(), 120))
	}
	return "Every todo has ended, and the last did not say what follows."
}
