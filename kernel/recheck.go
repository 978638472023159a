package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"loopx/internal/text/words"
)

// maxMends is how many todos are added to mend one check before the owner is asked.
const maxMends = 3

// Rechecked reports whether the todo is done, and has a check that should still pass.
func (t *Todo) Rechecked() bool { return t.Status == Done && t.Verify != nil && !t.Retired }

// Recheck records how one command ended when it was run again for finished todos. A
// failure flags them, and adds one todo to mend it; a pass takes both back.
type Recheck struct {
	// Todos have the command as their check, the earliest first.
	Todos  []string    `yaml:"todos"`
	Result CheckResult `yaml:"result"`
	// BrokenBy is the todo whose change made it fail, if one was found.
	BrokenBy string `yaml:"broken_by,omitempty"`
}

// Name implements [Move].
func (Recheck) Name() string { return "todo.recheck" }

// Traits implements [Move].
func (Recheck) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move]. A result that is no news changes nothing.
func (m Recheck) Apply(tx *Tx) error {
	if err := checkIDs("todo", append(optional(m.BrokenBy), m.Todos...)...); err != nil {
		return err
	}
	var todos []*Todo
	for _, id := range m.Todos {
		if t := tx.Todo(id); t != nil && t.Rechecked() && t.Verify.Run == m.Result.Run {
			todos = append(todos, t)
		}
	}
	if len(todos) == 0 {
		tx.Say("no finished todo has that check")
		return nil
	}
	tx.setResultTodo(todos[0])
	if m.Result.Passed() {
		m.passAgain(tx, todos)
		return nil
	}
	m.regress(tx, todos)
	return nil
}

func (m Recheck) evidence() Evidence {
	r := m.Result
	return Evidence{Type: TypeCheck, Value: r.Run, Detail: r.Ending() + ", run again", Failed: !r.Passed(), Level: Observed, Commit: r.Commit, Tree: r.Tree}
}

func (m Recheck) passAgain(tx *Tx, todos []*Todo) {
	tx.Say("recheck %s: it passes", todos[0].ID)
	for _, t := range todos {
		f := t.flag(FlagRegressed)
		if f == nil {
			continue
		}
		// Work on the mend is graded when that is completed, and may have weakened the check.
		if mend := tx.unfinished(f.Mend); mend != nil && (mend.Claim != nil || mend.Change != nil) {
			continue
		}
		tx.endRegression(t, Verified, "its check passes again")
		tx.addEvidence(t, m.evidence())
	}
}

// endRegression takes the flag back, with the todo that was to mend it. The todo's level
// is again what it was, but no more than limit.
func (tx *Tx) endRegression(t *Todo, limit Level, why string) {
	f := *t.flag(FlagRegressed)
	t.dropFlags(FlagRegressed)
	if f.Was == Verified && limit == Verified {
		t.Backed = Verified
	}
	tx.put(t)
	if mend := tx.unfinished(f.Mend); mend != nil {
		tx.RetireGate(tx.todoBrake(mend), why)
		tx.Cancel(mend, why)
		tx.checkGoalDone(mend.EndsGoal)
	}
}

func (tx *Tx) unfinished(id string) *Todo {
	if id == "" {
		return nil
	}
	if t := tx.Todo(id); t != nil && !t.Finished() {
		return t
	}
	return nil
}

func (m Recheck) regress(tx *Tx, todos []*Todo) {
	first, mend := todos[0], ""
	for _, t := range todos {
		if f := t.flag(FlagRegressed); f != nil {
			mend = cmp.Or(mend, f.Mend)
		} else {
			t.addFlag(Flag{Name: FlagRegressed, Run: m.Result.Run, Detail: m.Result.Ending(), BrokenBy: m.BrokenBy, Was: t.Backed})
			t.lowerToObserved()
			tx.addEvidence(t, m.evidence())
		}
	}
	// A mend that was dropped is not added again.
	if mend == "" && first.flagged(FlagRegressed) && tx.needOpenGoal() == nil {
		mend = tx.addMend(todos)
	}
	for _, t := range todos {
		if f := t.flag(FlagRegressed); f.Mend != mend {
			f.Mend = mend
			tx.put(t)
		}
	}
	tx.Say("recheck %s: it fails (%s)", first.ID, m.Result.Ending())
	if by := first.flag(FlagRegressed).BrokenBy; by != "" {
		tx.Say("recheck %s: %s broke it (%s)", first.ID, by, m.Result.Ending())
	}
}

// addMend adds the todo that is to make the todos' check pass again, and returns its id.
// Where mending has been tried too often, it waits for the owner.
func (tx *Tx) addMend(todos []*Todo) string {
	first := todos[0]
	text := fmt.Sprintf("Make the check of %s pass again. It passed when that todo was done: %s", first.ID, words.Line(first.Text, 300))
	var breaker *Todo
	if id := first.flag(FlagRegressed).BrokenBy; id != "" {
		breaker = tx.Todo(id)
	}
	if breaker != nil {
		text += fmt.Sprintf("\n\nThe change of %s broke it (see `loopx todo diff %[1]s`), and what that is for must stay: %s", breaker.ID, words.Line(breaker.Text, 300))
	}
	// The check stays its author's, so that no agent can drop or loosen it.
	check := first.Verify
	if i := slices.IndexFunc(todos, func(t *Todo) bool { return t.Verify.Author == Owner }); i >= 0 {
		check = todos[i].Verify
	}
	mend := &Todo{
		ID: tx.NewID(KindTodo, "mend"), Text: text, Role: RoleAgent, Priority: "P1", Capability: first.Capability,
		Verify: new(*check), Mends: first.ID, EndsGoal: tx.Goal().NoFollowUp,
	}
	tx.insert(mend)
	first.Mended++
	tx.put(first)
	tx.Note("%s is to mend it", mend.ID)

	question := ""
	switch {
	case first.Mended > 1 && breaker != nil && breaker.Mends != "":
		question = fmt.Sprintf("The checks of %s and %s keep breaking each other.", first.ID, breaker.Mends)
	case first.Mended > maxMends:
		question = fmt.Sprintf("The check of %s has been mended %s, and fails again.", first.ID, words.Count(first.Mended-1, "time"))
	default:
		return mend.ID
	}
	tx.openBrake(&Gate{
		ID: stalledPrefix + mend.ID, Blocks: []string{mend.ID}, Agent: tx.in.Actor.ID, Options: []string{"retry", dropAnswer},
		Question: question + fmt.Sprintf(" Should agents retry, or drop it? An answer in your own words retries with that guidance. "+
			"If a check is out of date, retire it with `loopx verify --retire %s`.", first.ID),
	})
	tx.Note("%s", question)
	return mend.ID
}

// waitingFor returns the regressed todos that a mend was added for.
func (tx *Tx) waitingFor(mend string) (todos []*Todo) {
	tx.Todos(Done, func(t *Todo) bool {
		if f := t.flag(FlagRegressed); f != nil && f.Mend == mend {
			todos = append(todos, t)
		}
		return true
	})
	return todos
}

// cancelMendOf drops the mend of a todo that is about to be reopened, unless others wait for it too.
func (tx *Tx) cancelMendOf(t *Todo) {
	f := t.flag(FlagRegressed)
	if f == nil || tx.unfinished(f.Mend) == nil || len(tx.waitingFor(f.Mend)) > 1 {
		return
	}
	mend, why := tx.Todo(f.Mend), t.ID+" is open again"
	tx.RetireGate(tx.todoBrake(mend), why)
	tx.Cancel(mend, why)
}

// finishMend ends the regressions that a todo which is now done was added for.
func (tx *Tx) finishMend(mend *Todo) {
	for _, t := range tx.waitingFor(mend.ID) {
		if t.Verify.line() != mend.Verify.line() {
			continue
		}
		tx.endRegression(t, mend.Backed, "")
		t.Evidence = appendNumbered(t.Evidence, Evidence{Type: TypeNote, Value: "mended by " + mend.ID, Level: Observed, By: tx.in.Actor.ID, At: tx.Stamp()})
	}
}

// RetireCheck ends the rechecking of a finished todo's command, for every finished todo
// that has it. Only the owner may.
type RetireCheck struct {
	Todo string `yaml:"todo"`
}

// Name implements [Move].
func (RetireCheck) Name() string { return "todo.retire" }

// Traits implements [Move].
func (RetireCheck) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m RetireCheck) Apply(tx *Tx) error {
	if err := tx.needOwner("retire a check"); err != nil {
		return err
	}
	named, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if named.Status != Done || named.Verify == nil {
		return Refuse(CodeNotReady, "loopx todo show "+named.ID, "%s is not a todo that is done and has a check, so there is nothing to retire.", named.ID)
	}
	var todos []*Todo
	tx.Todos(Done, func(t *Todo) bool {
		if t.Rechecked() && t.Verify.Run == named.Verify.Run {
			todos = append(todos, t)
		}
		return true
	})
	for _, t := range todos {
		t.Retired = true
		tx.put(t)
		if t.flag(FlagRegressed) != nil {
			tx.endRegression(t, Observed, "the owner retired the check")
		}
	}
	tx.setResultTodo(named)
	tx.Say("retire the check of %s: %s", named.ID, named.Verify.Run)
	if len(todos) == 0 {
		tx.Say("the check of %s is already retired", named.ID)
	}
	return nil
}
