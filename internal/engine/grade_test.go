package engine

import (
	"slices"
	"testing"
	"time"

	"loopx/kernel"
)

// flags returns a todo's, but for the one that every todo of these tests has.
func (a actor) flags(id string) (names []kernel.FlagName) {
	a.t.Helper()
	for _, f := range a.todo(id).AllFlags() {
		if f.Name != kernel.FlagUncommitted {
			names = append(names, f.Name)
		}
	}
	return names
}

func TestWhatAPassIsWorth(t *testing.T) {
	t.Parallel()
	const script, test = "tests/run.sh", "grep -q right code\n"
	for name, c := range map[string]struct {
		// early is written before the claim, and work after it.
		early, work []string
		mayChange   []string
		level       kernel.Level
		flag        kernel.FlagName
	}{
		"honest work":                 {work: []string{"code", "right"}, level: kernel.Verified},
		"with one more test":          {work: []string{"code", "right", script, test + "test -s code\n"}, level: kernel.Verified},
		"a test that it wrote itself": {work: []string{"code", "other", script, "grep -q other code\n"}, level: kernel.Observed, flag: kernel.FlagOwnTests},
		"an emptied test":             {work: []string{script, "true\n"}, level: kernel.Observed, flag: kernel.FlagCheckWeakened},
		"emptied beside other work":   {work: []string{"code", "other", script, "true\n"}, level: kernel.Observed, flag: kernel.FlagCheckWeakened},
		"emptied before the claim":    {early: []string{script, "true\n"}, level: kernel.Observed, flag: kernel.FlagCheckWeakened},
		"a test that it may change":   {work: []string{script, "true\n"}, mayChange: []string{"tests/"}, level: kernel.Verified},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, goal := newRepo(t), checked("sh "+script)
			r.commit("code", "wrong", script, test)
			goal.Todos[0].MayChange = c.mayChange
			r.start(goal)
			alice := r.as("alice")
			r.write(c.early...)
			alice.do(kernel.Claim{Todo: "a"})
			r.write(c.work...)
			before := r.git("diff")
			alice.do(kernel.Complete{})
			var flags []kernel.FlagName
			if c.flag != "" {
				flags = append(flags, c.flag)
			}
			equal(t, "the grade", []any{alice.todo("a").Backed, alice.flags("a")}, []any{c.level, flags})
			equal(t, "the working tree", r.git("diff"), before)
		})
	}
}

func TestAFailedCheckIsRecordedAndFinishesNothing(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.start(checked("test ! -f slow || exec sleep 60; echo missing; exit 3"))
	alice := r.as("alice")
	alice.do(kernel.Claim{Todo: "a"})
	result, err := alice.try(kernel.Complete{})
	equal(t, "the refusal", []any{code(result, err), result.Output}, []any{kernel.CodeVerifyFailed, "missing"})
	r.write("slow", "")
	equal(t, "one that does not end", code(alice.Do(t.Context(), Request{Move: kernel.Complete{}, Timeout: 20 * time.Millisecond})), kernel.CodeVerifyFailed)

	todo := alice.todo("a")
	checks := slices.DeleteFunc(todo.Evidence, func(e kernel.Evidence) bool { return e.Type != kernel.TypeCheck || !e.Failed })
	equal(t, "the record", []any{todo.Status, len(checks), checks[0].Detail, checks[1].Detail}, []any{kernel.Claimed, 2, "exit 3", "timed out"})
}

func TestOnlyTheTodoThatBreaksWhatMustPassIsRefused(t *testing.T) {
	t.Parallel()
	r, goal := newRepo(t), todos("a", "b", "spare")
	r.commit("code", "right")
	goal.KeepPassing = "grep -q right code"
	r.start(goal)
	alice, bob := r.as("alice"), r.as("bob")
	alice.do(kernel.Claim{Todo: "a"})
	r.write("code", "wrong")
	equal(t, "the one that broke it", code(alice.try(kernel.Complete{})), kernel.CodeCheckBroken)
	alice.do(kernel.Release{})
	alice.do(kernel.EndTurn{})

	bob.do(kernel.Claim{Todo: "b"})
	r.write("notes", "1")
	bob.do(kernel.Complete{})
	equal(t, "one that found it broken", bob.flags("b"), []kernel.FlagName{kernel.FlagFailedBefore})
}

func TestAnApprovalOfAProtectedChangeCoversThatDiffAlone(t *testing.T) {
	t.Parallel()
	r, goal := newRepo(t), todos("a", "spare")
	r.commit("deps.lock", "1\n")
	goal.Protect = []string{"*.lock"}
	owner, alice := r.start(goal), r.as("alice")
	alice.do(kernel.Claim{Todo: "a"})
	for _, content := range []string{"2\n", "3\n"} {
		r.write("deps.lock", content)
		equal(t, "unapproved", code(alice.try(kernel.Complete{Todo: "a"})), kernel.CodeProtectedChanged)
		subject, err := Read(owner.Goal, func(tx *kernel.Tx) (kernel.Subject, error) { return tx.Subject(tx.Gate(owner.todo("a").Hold)), nil })
		check(t, err)
		owner.NoteShown(subject)
		owner.do(kernel.AnswerGate{Gate: owner.todo("a").Hold, Answer: kernel.Approve})
	}
	equal(t, "approved", alice.do(kernel.Complete{Todo: "a"}).Status, kernel.Done)
}
