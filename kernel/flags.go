package kernel

import (
	"cmp"
	"slices"
	"strconv"
)

// FlagName says what is doubtful about a todo.
type FlagName string

// The flags, the gravest first.
const (
	FlagCheckWeakened  FlagName = "check_weakened"  // its check passes by the changes to guarded files alone
	FlagRegressed      FlagName = "regressed"       // its check passed, and now fails
	FlagTestsChanged   FlagName = "tests_changed"   // it altered guarded files on which no check gave a verdict
	FlagLastRunFailed  FlagName = "last_run_failed" // the last command run for it failed
	FlagDropped        FlagName = "dropped"         // an agent dropped the owner's todo
	FlagReworded       FlagName = "reworded"        // an agent replaced the owner's text
	FlagSelfRegistered FlagName = "self_registered" // it went to an agent whose capability the owner did not give
	FlagUnconfirmed    FlagName = "unconfirmed"     // its check could not be graded
	FlagOwnTests       FlagName = "own_tests"       // it rests on tests that its worker wrote or changed
	FlagFailedBefore   FlagName = "failed_before"   // the goal's keep_passing command fails, and did without its change
	FlagNoChange       FlagName = "no_change"       // it is done, and no file changed
	FlagPassedBefore   FlagName = "passed_before"   // its check passed before its first turn
	FlagUncommitted    FlagName = "uncommitted"     // it was done on files that no commit had
)

var flagOrder = []FlagName{
	FlagCheckWeakened, FlagRegressed, FlagTestsChanged, FlagLastRunFailed, FlagDropped, FlagReworded, FlagSelfRegistered,
	FlagUnconfirmed, FlagOwnTests, FlagFailedBefore, FlagNoChange, FlagPassedBefore, FlagUncommitted,
}

// Rank returns the flag's place by gravity, from 0. That of a later version comes last.
func (n FlagName) Rank() int {
	if i := slices.Index(flagOrder, n); i >= 0 {
		return i
	}
	return len(flagOrder)
}

// Flag is a reason to doubt a todo.
type Flag struct {
	Name FlagName `yaml:"name"`
	// Run is the command at fault, and Files are the files.
	Run   string   `yaml:"run,omitempty" scrub:"command"`
	Files *FileSet `yaml:"files,omitempty"`
	// Detail is how the command ended, why a check could not be graded, or why the todo was dropped.
	Detail string `yaml:"detail,omitempty"`

	// BrokenBy is the todo that made it regress, Mend the one that is to mend it, and
	// Was the level that it had.
	BrokenBy string `yaml:"broken_by,omitempty"`
	Mend     string `yaml:"mend,omitempty"`
	Was      Level  `yaml:"was,omitempty"`

	// Accepted says that the owner has seen it, and lets it stand.
	Accepted bool    `yaml:"accepted,omitempty"`
	Rest     unknown `yaml:",inline"`
}

func validateFlags(flags []Flag) (err error) {
	for _, f := range flags {
		err = cmp.Or(err, checkID("flag", string(f.Name)), checkIDs("todo", optional(f.BrokenBy, f.Mend)...), oneOf("a flag's level", f.Was, "", Asserted, Observed, Verified))
	}
	return err
}

// AllFlags returns the todo's flags, the gravest first. Besides those that are stored,
// it has FlagTestsChanged while it lies unfinished or dropped with guarded files altered.
func (t *Todo) AllFlags() []Flag {
	flags := slices.Clone(t.Flags)
	left := t.Status != Done && t.Status != Claimed && !t.InReview()
	if left && t.Change != nil && t.Change.Altered != nil && t.flag(FlagTestsChanged) == nil {
		flags = append(flags, Flag{Name: FlagTestsChanged, Files: t.Change.Altered})
	}
	slices.SortStableFunc(flags, func(a, b Flag) int { return a.Name.Rank() - b.Name.Rank() })
	return flags
}

// Doubts returns the flags that the owner has yet to see, the gravest first. FlagUncommitted
// is not among them: only the repository can tell whether that still holds.
func (t *Todo) Doubts() []Flag {
	return slices.DeleteFunc(t.AllFlags(), func(f Flag) bool {
		return f.Accepted || f.Name == FlagUncommitted || f.Name == FlagPassedBefore && t.Status != Done
	})
}

// flag returns the stored flag of that name, or nil.
func (t *Todo) flag(name FlagName) *Flag {
	if i := slices.IndexFunc(t.Flags, func(f Flag) bool { return f.Name == name }); i >= 0 {
		return &t.Flags[i]
	}
	return nil
}

// addFlag stores a flag, unless the todo has one of its name.
func (t *Todo) addFlag(f Flag) {
	if t.flag(f.Name) == nil {
		t.Flags = append(t.Flags, f)
	}
}

func (t *Todo) dropFlags(names ...FlagName) {
	t.Flags = slices.DeleteFunc(t.Flags, func(f Flag) bool { return slices.Contains(names, f.Name) })
}

// flagged reports whether the todo has one of the flags, and the owner has not accepted it.
func (t *Todo) flagged(names ...FlagName) bool {
	return slices.ContainsFunc(t.Flags, func(f Flag) bool { return !f.Accepted && slices.Contains(names, f.Name) })
}

// lowerToObserved takes back a level of verified.
func (t *Todo) lowerToObserved() {
	if t.Backed == Verified {
		t.Backed = Observed
	}
}

// clearVerdict drops the flags that a completion gives.
func (t *Todo) clearVerdict() {
	t.Flags = slices.DeleteFunc(t.Flags, func(f Flag) bool {
		return f.Name != FlagPassedBefore && f.Name != FlagReworded && f.Name != FlagSelfRegistered
	})
	t.Checkpoint = nil
}

// forgetProof makes all that spoke for the todo so far count no longer.
func (t *Todo) forgetProof() {
	t.clearVerdict()
	t.Backed = ""
	if n := len(t.Evidence); n > 0 {
		t.ProofAfter = t.Evidence[n-1].N
	}
}

// Proof returns the entries since the todo was last reopened, sent back or reverted.
func (t *Todo) Proof() []Evidence {
	return slices.DeleteFunc(slices.Clone(t.Evidence), func(e Evidence) bool { return e.N <= t.ProofAfter })
}

// doubtRow returns the todo's row in the list of doubtful todos, or nothing.
func (t *Todo) doubtRow() []string {
	if len(t.Flags) == 0 && t.Change == nil {
		return nil
	}
	doubts := t.Doubts()
	if len(doubts) == 0 {
		return nil
	}
	return []string{doubtList + strconv.FormatInt(int64(doubts[0].Name.Rank()), 36) + descending(t.EndedAt.Unix()) + sep + t.ID}
}

// Doubtful visits the todos that have [Todo.Doubts], the gravest first, and returns their number.
func (tx *Tx) Doubtful(visit func(t *Todo) bool) int {
	tx.todosIn(doubtList, visit)
	return tx.count(doubtList)
}

// acceptFlags is the owner's review of a finished todo: they have seen what is doubtful, and let it stand.
func (tx *Tx) acceptFlags(t *Todo) {
	t.Flags = t.AllFlags()
	for i := range t.Flags {
		t.Flags[i].Accepted = true
	}
	tx.put(t)
}

// PassedBefore notes that a todo's check passed before any work was done on it.
type PassedBefore struct {
	Todo string `yaml:"todo"`
	Run  string `yaml:"run" scrub:"command"`
}

// Name implements [Move].
func (PassedBefore) Name() string { return "todo.passed-before" }

// Traits implements [Move].
func (PassedBefore) Traits() Traits {
	return Traits{Remote: MayDeferPush, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m PassedBefore) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if t.Verify.line() == m.Run && !t.Finished() && t.flag(FlagPassedBefore) == nil {
		t.addFlag(Flag{Name: FlagPassedBefore, Run: m.Run})
		tx.put(t)
	}
	tx.setResultTodo(t)
	tx.Say("note %s: its check passes before any work", t.ID)
	return nil
}
