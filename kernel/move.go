package kernel

import (
	"cmp"
	"fmt"
)

// Move is one change that an actor asks for. Its exported fields are its data,
// which is stored in the commit so that the move can be replayed.
type Move interface {
	// Name returns the move's stable name, such as "todo.claim".
	Name() string
	// Traits returns what the layers around the kernel must know of the move.
	Traits() Traits
	// Apply makes the change, or returns an error and so discards it.
	Apply(tx *Tx) error
}

// Moves returns a zero value of each of the kernel's moves.
func Moves() []Move {
	return []Move{
		AddGate{},
		AddTodos{},
		Amend{},
		AnswerGate{},
		Arrive{},
		AskToAllow{},
		CheckGate{},
		CheckMonitor{},
		Claim{},
		Complete{},
		Conflict{},
		Defer{},
		DoubtEffect{},
		EditGoal{},
		EditTodo{},
		EndEffect{},
		EndTurn{},
		Forget{},
		Handoff{},
		IntendEffect{},
		MoveTodo{},
		NoteLoss{},
		Offer{},
		PassedBefore{},
		Recheck{},
		Register{},
		Release{},
		Remember{},
		Renew{},
		Reopen{},
		ResolveEffect{},
		RetireCheck{},
		Revert{},
		ReviewTodo{},
		SendMessage{},
		SetBase{},
		SetGoalState{},
		SetQuota{},
		Share{},
		StartGoal{},
		Supersede{},
		TakeOff{},
		Unshare{},
		Update{},
		WithdrawGate{},
	}
}

// Traits say how a move is gathered for, pushed, replayed and relayed. None has a
// default: [Apply] refuses a move that leaves one undecided.
type Traits struct {
	Remote RemoteRule
	Gather GatherRule
	Replay ReplayRule
	Relay  RelayRule
	// Sets names the fields that the move overwrites, as stored: "text", "settings.lease".
	// A queued move is set aside if it would overwrite another machine's change to one.
	Sets []string
}

// NoFields is [Traits.Sets] for a move that overwrites nothing which another move has set.
func NoFields() []string { return []string{} }

// RemoteRule says what a move on a shared goal needs of the remote.
type RemoteRule int

const (
	// MayQueue is for a move that waits in the queue while the remote is out of reach.
	MayQueue RemoteRule = iota + 1
	// MayDeferPush is MayQueue for a write-back, which may also wait for the next push
	// as long as it leaves its todo claimed.
	MayDeferPush
	// NeedsRemote is for a move that counts only once the remote has it. It takes what
	// two machines must not both have, or cannot be made again on another state.
	NeedsRemote
)

// GatherRule says what loopx looks at before a move, outside any lock.
type GatherRule int

const (
	// GatherNothing is for a move that does not depend on the working tree.
	GatherNothing GatherRule = iota + 1
	// GatherEvidence hashes the files and runs the commands that the caller names. The move is [Reporting].
	GatherEvidence
	// GatherChange is for a move that may end the actor's turn. It brings the changes of that
	// turn, and of those that ended unseen, as [Input.Work].
	GatherChange
	// GatherBaseline is GatherChange, and notes the working tree as the start of the work on a todo.
	GatherBaseline
	// GatherWork is GatherEvidence and GatherChange, and reports what has changed since the todo's baseline.
	GatherWork
	// GatherProof is GatherWork for a move that finishes the todo, whoever holds it.
	GatherProof
)

// Reporting is a move that carries a [Report].
type Reporting interface {
	// WithReport returns the move as fill leaves it. The todo is empty for the one in hand, or for none.
	WithReport(fill func(todo *string, fence int, report *Report)) Move
}

// ReplayRule says how a queued move is made again after another machine's moves.
type ReplayRule int

const (
	// ReplayAsGiven makes it again with the same data. If the goal already is as it asks, nothing is lost.
	ReplayAsGiven ReplayRule = iota + 1
	// ReplayPinned is ReplayAsGiven for a move that is [Pinnable].
	ReplayPinned
	// ReplayWithEffect is for a move that brings work or costs. If it now changes
	// nothing, it is set aside and reported.
	ReplayWithEffect
	// ReplayNever is for a move that was worked out from one state, and is always set aside.
	ReplayNever
)

// Pinnable is a move that makes up ids, or finds its subject by a prefix or a default.
type Pinnable interface {
	// Pinned returns the move with the very ids of its first time, so that none which a
	// user has seen changes. It had added those todos, by rank, and was about that gate.
	Pinned(added []*Todo, gate string) Move
}

// RelayRule says who makes a move that a runner's child asks for.
type RelayRule int

const (
	// ByRunner hands the move to the runner, which is outside the child's sandbox.
	ByRunner RelayRule = iota + 1
	// ByCaller keeps it with the caller, who holds a lock or data that it needs.
	ByCaller
)

// Check returns an error if a trait is undecided, or needs a method that the move lacks.
func (t Traits) Check(move Move) error {
	_, reporting := move.(Reporting)
	_, pinnable := move.(Pinnable)
	err := cmp.Or(
		unless(t.Remote != 0, "Remote is undecided"),
		unless(t.Gather != 0, "Gather is undecided"),
		unless(t.Replay != 0, "Replay is undecided"),
		unless(t.Relay != 0, "Relay is undecided"),
		unless(t.Sets != nil, "Sets is undecided"),
		unless(reporting == (t.Gather == GatherEvidence || t.Gather == GatherWork || t.Gather == GatherProof), "Gather and the method WithReport disagree"),
		unless(pinnable == (t.Replay == ReplayPinned), "Replay and the method Pinned disagree"),
		unless(t.Replay != ReplayNever || t.Remote == NeedsRemote, "it may be queued, and cannot be replayed"),
	)
	if err != nil {
		return fmt.Errorf("the traits of the move %s: %w", move.Name(), err)
	}
	return nil
}
