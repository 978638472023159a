package kernel

import (
	"cmp"
	"slices"

	"loopx/internal/text/words"
)

// Grade is why a check that passed proves less than it seems to. The engine finds it by
// running the check on copies of the tree, where the todo's change touches guarded files.
type Grade struct {
	// Flag is FlagCheckWeakened, FlagOwnTests or FlagUnconfirmed.
	Flag  FlagName `yaml:"flag"`
	Files *FileSet `yaml:"files,omitempty"`
	Why   string   `yaml:"why,omitempty"`
}

func (g *Grade) flag(run string) Flag {
	return Flag{Name: g.Flag, Run: run, Files: g.Files, Detail: g.Why}
}

// judge flags what is doubtful about a todo whose own check has passed, if it has one,
// and holds it to the goal's rules. It returns a refusal for a todo that is not done.
// last says that its end may be the goal's.
func (tx *Tx) judge(t *Todo, own CheckResult, last bool) *Refusal {
	t.clearVerdict()
	tx.put(t)
	tx.flagLastRun(t, own)
	w := tx.workOn(t)
	if w == nil { // a bare repository, the owner's own todo, or a capability's step
		return nil
	}
	if own.Grade != nil {
		t.addFlag(own.Grade.flag(own.Run))
	}
	if w.Unseen != "" {
		t.addFlag(Flag{Name: FlagUnconfirmed, Run: own.Run, Detail: w.Unseen})
	}
	keptPassing, no := tx.applyGoalChecks(t, last, w.Unseen != "")
	if no == nil {
		no = tx.holdProtected(t, w)
	}
	if no != nil {
		t.clearVerdict()
		t.lowerToObserved()
		return no
	}
	if t.flagged(FlagCheckWeakened, FlagOwnTests, FlagUnconfirmed) {
		t.lowerToObserved()
	}
	tx.flagChange(t, w, keptPassing)
	t.Checkpoint = w.At
	if len(t.Doubts()) > 0 {
		tx.noteFlags(t)
	}
	return nil
}

// flagLastRun flags a todo whose last command failed. With a check of its own that has
// passed, that counts only if no file has changed since.
func (tx *Tx) flagLastRun(t *Todo, own CheckResult) {
	for _, e := range slices.Backward(t.Proof()) {
		if e.Type != TypeCommand {
			continue
		}
		if e.Failed && (t.Verify == nil || e.Tree != "" && e.Tree == own.Tree && e.Value != own.Run) {
			t.addFlag(Flag{Name: FlagLastRunFailed, Run: e.Value, Detail: e.Detail})
		}
		return
	}
}

// applyGoalChecks runs the goal's commands that the todo's change may have broken or weakened.
// keptPassing says that the owner's keep_passing command passes, also with the guarded files as they were.
func (tx *Tx) applyGoalChecks(t *Todo, last, unseen bool) (keptPassing bool, _ *Refusal) {
	if t.Change == nil && !unseen {
		return false, nil
	}
	flagWeakened := func(result CheckResult) {
		if result.Grade != nil && result.Grade.Flag == FlagCheckWeakened {
			t.addFlag(result.Grade.flag(result.Run))
		}
	}
	g := tx.Goal()
	if c := g.KeepPassing; c != nil {
		result := tx.check(CheckNeeded{Command: *c, About: t.ID, Grade: t.ID, TryWithout: true})
		switch {
		case result.Passed():
			flagWeakened(result)
			keptPassing = result.Grade == nil && c.Author == Owner
		case result.FailedBefore:
			t.addFlag(Flag{Name: FlagFailedBefore, Run: c.Run, Detail: result.Ending()})
		default:
			tx.record(t, tx.checkEvidence(c, result))
			return false, Refuse(CodeCheckBroken, "loopx todo diff "+t.ID,
				"%s is not done: its change breaks a command that the goal keeps passing (%s): %s", t.ID, result.Ending(), words.Line(c.Run, 200))
		}
	}
	if last && g.DoneWhen != nil && t.Review == nil && (tx.Counts().Unfinished() == 1 || !t.IsReply() && tx.workLeft() == 1) && tx.needOpenGoal() == nil {
		flagWeakened(tx.check(CheckNeeded{Command: *g.DoneWhen, Grade: t.ID}))
	}
	return keptPassing, nil
}

// flagChange flags what the change itself shows.
func (tx *Tx) flagChange(t *Todo, w *Work, keptPassing bool) {
	if w.Uncommitted {
		t.addFlag(Flag{Name: FlagUncommitted})
	}
	if t.Change == nil {
		isParent := tx.first(childList(t.ID), "") != ""
		if w.Unseen == "" && t.Planning == "" && t.Monitor == nil && !isParent && !tx.in.Actor.IsOwner() && !t.flagged(FlagCheckWeakened, FlagOwnTests) {
			t.addFlag(Flag{Name: FlagNoChange})
		}
		return
	}
	// A check that its worker put on another's todo may be anything, so it judges no test.
	files, actor := t.Change.Altered, tx.in.Actor
	if c := t.Verify; keptPassing && c == nil || c != nil && (!actor.isAmong(c.Author, c.Session) || t.CreatedBy == c.Author) {
		files = t.Change.Unjudged
	}
	if files != nil && t.flag(FlagCheckWeakened) == nil {
		t.addFlag(Flag{Name: FlagTestsChanged, Files: files})
	}
}

// noteFlags tells the worker what the owner will be told.
func (tx *Tx) noteFlags(t *Todo) {
	for _, f := range t.Doubts() {
		tx.Note("%s is flagged %s: %s", t.ID, f.Name, f.Reason())
	}
}

// Reason says why the flag is there, as the end of a sentence about its todo.
func (f Flag) Reason() string {
	run, files := words.Line(f.Run, 120), f.Files.String()
	switch f.Name {
	case FlagCheckWeakened:
		return "`" + run + "` fails with the work, and passes by the changes to these files alone: " + files + inParens(f.Detail)
	case FlagRegressed:
		text := "`" + run + "` passed, and now fails" + inParens(f.Detail)
		if f.BrokenBy != "" {
			text += "; " + f.BrokenBy + " broke it"
		}
		if f.Mend != "" {
			text += "; " + f.Mend + " was added to mend it"
		}
		return text
	case FlagTestsChanged:
		return "it altered or deleted files on which checks stand, and no check gave a verdict on that: " + files
	case FlagLastRunFailed:
		return "the last command run for it failed" + inParens(f.Detail) + ": `" + run + "`"
	case FlagSelfRegistered:
		return "the owner keeps it for the capability " + f.Detail
	case FlagDropped, FlagReworded:
		return "the owner wrote it, and " + f.Detail
	case FlagUnconfirmed:
		if files != "" {
			return "it changed " + files + ", and its check could not be tried without that: " + f.Detail
		}
		return "its change could not be judged: " + f.Detail
	case FlagOwnTests:
		return "`" + run + "` passes only with what its worker wrote or changed in " + files
	case FlagFailedBefore:
		return "`" + run + "`, which the goal keeps passing, fails" + inParens(f.Detail) + ", and does without its change too"
	case FlagNoChange:
		return "it is done, and no file changed"
	case FlagPassedBefore:
		return "`" + run + "` passed before any work was done"
	case FlagUncommitted:
		return "its work is not committed"
	}
	return cmp.Or(f.Detail, "a later loopx flagged it")
}
