package kernel

import (
	"cmp"
	"slices"
	"strconv"
)

// Landing says where the work is on a todo that a parallel run has begun and that is not done.
type Landing struct {
	// Apart names the ref that keeps work which is not on the goal's branch. Earlier is
	// then the part of the todo's change that was made before that work.
	Apart   string  `yaml:"apart,omitempty"`
	Earlier *Change `yaml:"earlier,omitempty"`
	// Offered has the commits that passed their check, and may have reached the branch. Landed
	// has those that did.
	Offered []Span `yaml:"offered,omitempty"`
	Landed  []Span `yaml:"landed,omitempty"`
	// Pushed says that the branch which counts is a remote's.
	Pushed bool `yaml:"pushed,omitempty"`
	// Unwanted says that the work was rejected or dropped, and is to be taken off the branch.
	Unwanted bool    `yaml:"unwanted,omitempty"`
	Rest     unknown `yaml:",inline"`
}

// Span is the commits after Base, up to Commit.
type Span struct {
	Base   string `yaml:"base"`
	Commit string `yaml:"commit"`
}

func (l *Landing) validate() error {
	if l == nil {
		return nil
	}
	sound := !slices.ContainsFunc(slices.Concat(l.Offered, l.Landed), func(s Span) bool { return s.Base == "" || s.Commit == "" || !isHex(s.Base+s.Commit) })
	return cmp.Or(l.Earlier.validate(), unless(sound, "the landing names no commit"))
}

// WorkName returns the name under which the todo's unfinished work is kept. A todo that
// starts afresh gets a new one, so that no clone takes up its old work.
func (t *Todo) WorkName() string {
	switch {
	case t.Landing != nil && t.Landing.Apart != "":
		return t.Landing.Apart
	case t.ProofAfter > 0:
		return t.ID + "+" + strconv.Itoa(t.ProofAfter)
	}
	return t.ID
}

// SettledChange returns the todo's change without the work that is kept apart.
func (t *Todo) SettledChange() *Change {
	if t.Landing != nil && t.Landing.Apart != "" {
		return t.Landing.Earlier
	}
	return t.Change
}

// editLanding changes the todo's landing, and drops one that then says nothing.
func (t *Todo) editLanding(edit func(l *Landing)) {
	l := *cmp.Or(t.Landing, &Landing{})
	edit(&l)
	if t.Landing = nil; l.Apart != "" || len(l.Offered)+len(l.Landed) > 0 {
		t.Landing = &l
	}
}

// setApart notes the name under which the todo's next change is kept apart, or "" if it is not.
func (t *Todo) setApart(name string) {
	settled := t.SettledChange()
	t.editLanding(func(l *Landing) {
		if l.Apart, l.Earlier = name, nil; name != "" {
			l.Earlier = settled
		}
	})
}

// arrive notes that all of the todo's change is on the branch.
func (t *Todo) arrive(span Span) {
	t.editLanding(func(l *Landing) {
		l.Apart, l.Earlier, l.Offered, l.Landed = "", nil, nil, append(slices.Clip(l.Landed), span)
	})
}

// unwant notes that whatever the todo has put on the branch must not stay there.
func (tx *Tx) unwant(t *Todo) {
	t.editLanding(func(l *Landing) { l.Unwanted = len(l.Offered)+len(l.Landed) > 0 })
	switch l := t.Landing; {
	case l == nil || len(l.Landed) == 0:
	case l.Pushed:
		tx.Note("its work stays on the goal's branch until a run with --push has taken it off")
	default:
		tx.Note("its work comes off the goal's branch, unless later work changed the same lines; `loopx verify` tells whether other todos needed it")
	}
}

// Unwanted visits the todos whose work is yet to be taken off the goal's branch.
func (tx *Tx) Unwanted(visit func(t *Todo) bool) { tx.todosIn(unwantedList, visit) }

// land records the commit on which a completion has passed, and which the engine puts on the branch.
func (tx *Tx) land(t *Todo) {
	if w := tx.workOn(t); w != nil && w.Lands != nil {
		t.arrive(*w.Lands)
		tx.addEvidence(t, Evidence{Type: TypeCommit, Value: w.Lands.Commit, Detail: "landed", Branch: w.Branch, Level: Observed})
	}
	if t.Monitor != nil {
		t.Landing = nil
	}
}

// Offer records the commits that the holder of a todo is about to put on the goal's branch. If
// it dies before the todo is done, the next turn can then tell that they are the todo's work.
type Offer struct {
	Todo   string `yaml:"todo"`
	Span   Span   `yaml:"span"`
	Pushed bool   `yaml:"pushed,omitempty"`
}

// Name implements [Move].
func (Offer) Name() string { return "landing.offer" }

// Traits implements [Move].
func (Offer) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// keptOffers is how many offers a todo remembers.
const keptOffers = 8

// Apply implements [Move].
func (m Offer) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, 0)
	if err != nil {
		return err
	}
	if err := tx.needFree(t); err != nil {
		return err
	}
	t.editLanding(func(l *Landing) {
		l.Offered, l.Pushed = append(slices.Clip(l.Offered[max(len(l.Offered)+1-keptOffers, 0):]), m.Span), m.Pushed
	})
	tx.put(t)
	tx.Say("land %s: %s, %.12s", t.ID, tx.in.Actor.ID, m.Span.Commit)
	return nil
}

// Arrive records that an offer was found on the goal's branch, although its todo is not done.
type Arrive struct {
	Todo string `yaml:"todo"`
	Span Span   `yaml:"span"`
}

// Name implements [Move].
func (Arrive) Name() string { return "landing.arrive" }

// Traits implements [Move].
func (Arrive) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move].
func (m Arrive) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	if t.Landing != nil && slices.Contains(t.Landing.Offered, m.Span) {
		t.arrive(m.Span)
		tx.addEvidence(t, Evidence{Type: TypeNote, Value: "its work reached the goal's branch in a turn that was cut short", Commit: m.Span.Commit, Level: Observed})
	}
	tx.Say("note %s: its work is on the branch, as %.12s", t.ID, m.Span.Commit)
	return nil
}

// TakeOff records that unwanted work is no longer on the goal's branch, or why it still is.
type TakeOff struct {
	Todo string `yaml:"todo"`
	// Commit is the one that took it off, if any was needed.
	Commit string `yaml:"commit,omitempty"`
	// Conflicts lists the files in which later work stands on it.
	Conflicts string `yaml:"conflicts,omitempty"`
}

// Name implements [Move].
func (TakeOff) Name() string { return "landing.take-off" }

// Traits implements [Move].
func (TakeOff) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: NoFields()}
}

// Apply implements [Move]. Dropped work that cannot simply be reverted gets a todo to remove it.
func (m TakeOff) Apply(tx *Tx) error {
	t, err := tx.FindTodo(m.Todo)
	if err != nil {
		return err
	}
	tx.Say("take %s off the branch", t.ID)
	if t.Landing == nil || !t.Landing.Unwanted {
		return nil
	}
	note := Evidence{Type: TypeNote, Value: "its work was taken off the goal's branch", Commit: m.Commit, Level: Observed}
	switch name := t.WorkName(); {
	case m.Conflicts != "":
		t.Landing.Unwanted = false
		note.Value = "its work stays on the goal's branch, since later work has changed the same lines in " + m.Conflicts
		tx.Say("leave %s on the branch: later work stands on it", t.ID)
	case t.Change == nil:
		t.Landing = nil
	default:
		t.Landing = &Landing{Apart: name}
	}
	tx.addEvidence(t, note)
	if m.Conflicts != "" && t.Finished() && tx.needOpenGoal() == nil {
		tx.insert(&Todo{
			ID: tx.NewID(KindTodo, "remove"), Role: RoleAgent, Priority: "P1", EndsGoal: tx.Goal().NoFollowUp,
			Text: "Remove the work of " + t.ID + ", which was dropped (see `loopx todo diff " + t.ID + "`). Keep what later todos did in " + m.Conflicts + ".",
		})
	}
	return nil
}

// Upstream keeps a goal's work from the owner's own. Agents work on such a goal only in a run's
// worktrees, and its branch takes in the base as a remote has it, and no local commit.
type Upstream struct {
	Remote string `yaml:"remote"`
	// Branch is where the work is published there. What people add to that is taken in too.
	Branch string  `yaml:"branch"`
	Rest   unknown `yaml:",inline"`
}

func (u *Upstream) validate(base string) error {
	return unless(u == nil || isRemoteName(u.Remote) && isBranchName(u.Branch) && isBranchName(base), "upstream lacks its remote, its branch or the base")
}

// SetBase records the branch from which the goal's own was started, and which that follows.
type SetBase struct {
	Branch string `yaml:"branch"`
}

// Name implements [Move].
func (SetBase) Name() string { return "landing.base" }

// Traits implements [Move].
func (SetBase) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByCaller, Sets: []string{"base"}}
}

// Apply implements [Move].
func (m SetBase) Apply(tx *Tx) error {
	if g := tx.Goal(); g.Base != m.Branch {
		if g.Upstream != nil {
			return Invalid("Goal %s keeps the base %s, with which it was started.", g.ID, g.Base)
		}
		g.Base = m.Branch
		tx.put(g)
	}
	tx.Say("base the goal's branch on %s", m.Branch)
	return nil
}
