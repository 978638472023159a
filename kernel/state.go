package kernel

import (
	"cmp"
	"slices"
	"time"

	"loopx/internal/text/yamldoc"
)

// Limits on what a goal holds.
const (
	MaxText     = 64 << 10 // bytes in one text
	MaxDocument = 1 << 20  // bytes in one stored document
	MaxTodos    = 100_000
)

// The kinds of document that the kernel knows. Other packages add their own.
const (
	KindGoal     = "goal"
	KindLedger   = "turns"
	KindSpending = "spent"
	KindTodo     = "todos"
	KindGate     = "gates"
	KindAgent    = "agents"
	KindReceipt  = "ops"
	KindEffect   = "effects"
	kindThread   = "thread"
	kindMessage  = "messages"
	kindSource   = "sources"
)

// Key names a document. ID is empty for a kind of which a goal has just one.
type Key struct{ Kind, ID string }

func compareKeys(a, b Key) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) }

// Document is one stored file of a goal.
type Document interface {
	Key() Key
	// Validate reports a document that no move could have written.
	Validate() error
}

// unknown carries the fields of a later version through a write.
type unknown = yamldoc.Unknown

// State is a goal at one moment: its documents, and the index rows that the
// kernel derived from them. Rows let a decision skip the documents that it does
// not need; [Reindex] rebuilds them.
type State interface {
	// Load fills into with a private, validated copy, or reports false.
	Load(key Key, into Document) (bool, error)
	// Row gives the value of one row.
	Row(key string) (string, bool, error)
	// Rows visits the rows from the given key on, in order, until visit says false.
	Rows(from string, visit func(key, value string) bool) error
}

// Owner is the actor id of the person in charge. No agent can take it.
const Owner = "owner"

// Actor is whoever makes a move or asks for the decision.
type Actor struct {
	ID string `yaml:"id"`
	// Worker tells apart the places where one id works: a clone and, for an actor
	// named after its harness, a conversation or a worktree.
	Worker string `yaml:"worker,omitempty"`
	// Conversation, where a harness tells it, shows that two calls have one caller.
	Conversation string `yaml:"conversation,omitempty"`
	// Session stands for whoever is behind the id, whatever that is: the conversation, or
	// for a runner's child the runner's own id. It is empty where nothing tells.
	Session string `yaml:"session,omitempty"`
	// Person is the owner's git identity.
	Person string `yaml:"person,omitempty"`
}

// IsOwner reports whether the actor has the owner's rights.
func (a Actor) IsOwner() bool { return a.ID == Owner }

// isAmong reports whether the actor is one of those whom some ids and sessions stand for.
func (a Actor) isAmong(marks ...string) bool {
	return slices.Contains(marks, a.ID) || a.Session != "" && slices.Contains(marks, a.Session)
}

// NeedOwner refuses an agent. What it asked for completes "Only the owner may".
func (a Actor) NeedOwner(what string) error {
	if a.IsOwner() {
		return nil
	}
	return Refuse(CodeOwnerOnly, `loopx gate add "<what you need from the owner>" --non-blocking`, "Only the owner may %s, and this is the agent %s.", what, a.ID)
}

// WorkerName tells the actor's worker from every other.
func (a Actor) WorkerName() string { return workerName(a.ID, a.Worker) }

func workerName(agent, worker string) string { return agent + "/" + worker }

// Input is all that a move knows besides its own data and the state.
type Input struct {
	Actor Actor     `yaml:"actor"`
	Now   time.Time `yaml:"now"`
	// Op is unique to this move, and seeds the ids that it makes.
	Op string `yaml:"op"`
	// Keyed says that the caller chose Op and may repeat it, so the result is kept.
	Keyed bool `yaml:"keyed,omitempty"`
	// Checks answer earlier [CheckNeeded] errors.
	Checks []CheckResult `yaml:"checks,omitempty"`
	// Head is the commit that is checked out where a todo is claimed, if the engine looked.
	Head string `yaml:"head,omitempty"`
	// Work has the todos whose change the engine looked at.
	Work []Work `yaml:"work,omitempty"`
	// Known is what the maker of an answer knows of its gate (see [Tx.Known]). It is
	// empty if their clone had not heard of the gate.
	Known *Subject `yaml:"known,omitempty"`
	// Repository, if set, holds the goal to the limits of all goals.
	Repository Repository `yaml:"-"`
}

// Result is what a move did.
type Result struct {
	Changed bool `yaml:"changed"`
	// Summary is the move as one sentence: the subject of its commit.
	Summary string `yaml:"summary"`
	// Notes tell what followed from it: an expired turn, a brake, a finished goal.
	Notes []string `yaml:"notes,omitempty"`

	TodoID         string    `yaml:"todo_id,omitempty"`
	Status         Status    `yaml:"status,omitempty"`
	ClaimedBy      string    `yaml:"claimed_by,omitempty"`
	Fence          int       `yaml:"fence,omitempty"`
	LeaseExpiresAt time.Time `yaml:"lease_expires_at,omitempty"`
	// Text is the start of a claimed todo's text.
	Text string `yaml:"text,omitempty"`
	// Added lists the todos that the move made.
	Added []string `yaml:"added,omitempty"`
	// Evidence is what the move recorded.
	Evidence []Evidence `yaml:"evidence,omitempty"`

	GateID string `yaml:"gate_id,omitempty"`
	// Covers lists what an approval that the owner gave or asked for covers, and Digest stands for all of it.
	Covers []string `yaml:"covers,omitempty"`
	Digest string   `yaml:"digest,omitempty"`
	// ID names what else the move was about: a lesson, an agent, another document.
	ID string `yaml:"id,omitempty"`

	// TurnEnded and Spent say that the actor's turn ended, and that it cost its slot.
	TurnEnded bool `yaml:"turn_ended,omitempty"`
	Spent     bool `yaml:"spent,omitempty"`

	// Refusal is set when a failure is itself recorded, as a failed check is.
	Refusal *Refusal `yaml:"refusal,omitempty"`
}

// Outcome is a move's result and all that must be stored for it, in one commit.
type Outcome struct {
	Result Result
	// Repeated says that the operation was made before, and that Result is the first one's.
	Repeated bool
	// Documents maps each changed key to its new content, or to nil for a removal.
	Documents map[Key]Document
	// Rows maps each changed index row to its new value, or to nil for a removal.
	Rows map[string]*string
	// Commands are the commands that the actor wrote in this move.
	Commands []Command
	// Shown is what the owner has come to know of gates by making the move.
	Shown []Subject
}
