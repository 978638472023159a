package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// Status is where a todo is in its life.
type Status string

// The statuses of a todo. Done and superseded todos are finished.
const (
	Open       Status = "open"
	Claimed    Status = "claimed"
	Blocked    Status = "blocked"
	Deferred   Status = "deferred"
	Done       Status = "done"
	Superseded Status = "superseded"
)

// statuses is the order in which todos are listed.
var statuses = []Status{Claimed, Open, Blocked, Deferred, Done, Superseded}

// Role says who does a todo.
type Role string

// An agent's todo is claimed and worked; a user's is a reminder to the owner.
const (
	RoleAgent Role = "agent"
	RoleUser  Role = "user"
)

// Priority runs from P0, first, to P4.
type Priority string

const defaultPriority Priority = "P2"

// The values of [Todo.Planning].
const (
	firstPlan = "first"
	rePlan    = "again"
	replyPlan = "reply"
)

// Todo is one step toward the objective.
type Todo struct {
	ID   string `yaml:"id"`
	Text string `yaml:"text"`
	// OwnersText is what the owner wrote, once an agent has reworded that. It still holds.
	OwnersText string `yaml:"owners_text,omitempty"`
	// Details is what its plan says of it beyond the text, such as its criteria. It is prose, and never changes.
	Details string `yaml:"details,omitempty"`
	Status  Status `yaml:"status"`
	// Reason says why it is blocked, deferred or superseded.
	Reason   string   `yaml:"reason,omitempty"`
	Role     Role     `yaml:"role"`
	Priority Priority `yaml:"priority"`
	// Rank orders todos of one priority.
	Rank int64 `yaml:"rank"`
	// Planning is set on the todos that loopx adds to ask for a plan, or for a reply.
	Planning string `yaml:"planning,omitempty"`

	// After lists the todos that it waits for. A parent also waits for its children.
	After      []string `yaml:"after,omitempty,flow"`
	Parent     string   `yaml:"parent,omitempty"`
	Capability string   `yaml:"capability,omitempty"`
	// For is the peer that it was handed to.
	For string `yaml:"for,omitempty"`
	// Handover is how it stood when it was last handed on.
	Handover *Handover `yaml:"handover,omitempty"`
	// Advice is the latest that the owner said about it, the oldest first.
	Advice []Advice `yaml:"advice,omitempty"`
	// Until is when a deferred todo comes back by itself.
	Until  time.Time `yaml:"until,omitempty"`
	Verify *Command  `yaml:"verify,omitempty"`
	// MayChange takes files out of what its checks stand on.
	MayChange   *Exemption `yaml:"may_change,omitempty"`
	HandoffWhen string     `yaml:"handoff_when,omitempty"`
	MaxAttempts int        `yaml:"max_attempts,omitempty"`
	Review      *Review    `yaml:"review,omitempty"`
	Monitor     *Monitor   `yaml:"monitor,omitempty"`
	// SetBy names who set a term, such as "capability" or "after ID", where that is not its creator.
	SetBy map[string]string `yaml:"set_by,omitempty"`
	// Mends is the finished todo whose check it is to make pass again. EndsGoal says that
	// nothing was left to do when it was added or amended.
	Mends    string `yaml:"mends,omitempty"`
	EndsGoal bool   `yaml:"ends_goal,omitempty"`
	// Resolves is the todo whose work it is to merge with the goal's branch.
	Resolves string `yaml:"resolves,omitempty"`

	// Fence rises with every claim and is never reused.
	Fence int    `yaml:"fence,omitempty"`
	Claim *Lease `yaml:"claim,omitempty"`
	// Ousted lists the last workers whose lease was taken from them.
	Ousted   []string `yaml:"ousted,omitempty,flow"`
	Attempts Attempts `yaml:"attempts,omitempty"`
	Spent    Spent    `yaml:"spent,omitempty"`

	CreatedBy string    `yaml:"created_by"`
	CreatedAt time.Time `yaml:"created_at"`
	// StartedAt is the time of its first claim, and StartedOn the commit that was checked out then.
	StartedAt    time.Time `yaml:"started_at,omitempty"`
	StartedOn    string    `yaml:"started_on,omitempty"`
	EndedBy      string    `yaml:"ended_by,omitempty"`
	EndedAt      time.Time `yaml:"ended_at,omitempty"`
	SupersededBy string    `yaml:"superseded_by,omitempty"`

	// Imported keeps the fields of its source that have no place here.
	Imported map[string]string `yaml:"imported,omitempty"`

	// WorkedBy lists the actors who did its work, whoever ended it, and WorkedIn their sessions.
	WorkedBy []string `yaml:"worked_by,omitempty,flow"`
	WorkedIn []string `yaml:"worked_in,omitempty,flow"`
	// Change is what its turns did to the working tree, and Reverted the last change that was taken out.
	Change   *Change  `yaml:"change,omitempty"`
	Reverted *Change  `yaml:"reverted,omitempty"`
	Landing  *Landing `yaml:"landing,omitempty"`
	// Commits are those that it has landed, on a goal with an [Upstream], each time that it was done.
	Commits []Span `yaml:"commits,omitempty"`
	// Checkpoint is the tree on which it was completed.
	Checkpoint *Checkpoint `yaml:"checkpoint,omitempty"`
	Flags      []Flag      `yaml:"flags,omitempty"`
	// Hold is the gate that asks about its change to what is protected.
	Hold string `yaml:"hold,omitempty"`
	// Mended counts the todos that were added to mend its check. Retired says that
	// the owner wants that check run no more.
	Mended  int  `yaml:"mended,omitempty"`
	Retired bool `yaml:"retired,omitempty"`

	// ProofAfter is the number of the last entry of evidence that no longer counts.
	ProofAfter int `yaml:"proof_after,omitempty"`
	// Backed is the best level of evidence that it has had since it was last opened.
	Backed Level `yaml:"backed,omitempty"`
	// Earlier holds fingerprints of the evidence that only history still has.
	Earlier string `yaml:"earlier,omitempty"`
	// Evidence is the recent evidence and notes, oldest first.
	Evidence []Evidence `yaml:"evidence,omitempty"`
	Rest     unknown    `yaml:",inline"`
}

// Lease is a worker's hold on a todo. Expiry makes the todo claimable; only a
// takeover makes the holder's writes invalid.
type Lease struct {
	By        string    `yaml:"by"`
	Worker    string    `yaml:"worker"`
	Since     time.Time `yaml:"since"`
	Length    Duration  `yaml:"length"`
	ExpiresAt time.Time `yaml:"expires_at"`
	// Grace is how much longer others leave it alone, as clocks differ between machines.
	Grace Duration `yaml:"grace,omitempty"`
	// WaitingUntil is set while the holder waits for a long job.
	WaitingUntil time.Time `yaml:"waiting_until,omitempty"`
	// Failed says that the holder's attempt was counted as failed, and that no new work has come since.
	Failed bool    `yaml:"failed,omitempty"`
	Rest   unknown `yaml:",inline"`
}

// Attempts are the counters behind a todo's brakes.
type Attempts struct {
	Turns  int     `yaml:"turns,omitempty"`
	Idle   int     `yaml:"idle,omitempty"`
	Failed int     `yaml:"failed,omitempty"`
	Rest   unknown `yaml:",inline"`
}

// Spent is what a todo's turns have used in all. Nothing resets it.
type Spent struct {
	Turns  int      `yaml:"turns,omitempty"`
	Tokens int64    `yaml:"tokens,omitempty"`
	Cost   float64  `yaml:"cost,omitempty"`
	Time   Duration `yaml:"time,omitempty"`
	Rest   unknown  `yaml:",inline"`
}

func (a *Attempts) reset() { a.Turns, a.Idle, a.Failed = 0, 0, 0 }

// Key names the document.
func (t *Todo) Key() Key { return Key{KindTodo, t.ID} }

// Validate reports a todo that no move could have written.
func (t *Todo) Validate() error {
	err := cmp.Or(
		checkID("todo", t.ID),
		unless(!blank(t.Text), "the todo's text is empty"),
		oneOf("status", t.Status, statuses...),
		oneOf("role", t.Role, RoleAgent, RoleUser),
		oneOf("priority", t.Priority, "P0", "P1", "P2", "P3", "P4"),
		checkIDs("todo", append(optional(t.Parent, t.SupersededBy, t.Mends, t.Resolves), t.After...)...),
		checkIDs("gate", optional(t.Hold)...),
		checkIDs("agent", t.WorkedBy...),
		t.MayChange.validate(),
		t.Change.validate(),
		t.Reverted.validate(),
		t.Landing.validate(),
		(&Landing{Landed: t.Commits}).validate(),
		t.Checkpoint.validate(),
		validateFlags(t.Flags),
		checkIDs("capability", optional(t.Capability)...),
		checkIDs("agent", optional(t.For)...),
		unless(t.Parent != t.ID && !slices.Contains(t.After, t.ID), "the todo waits for itself"),
		t.Verify.validate(),
		t.Review.validate(),
		t.Monitor.validate(),
		unless(t.Monitor == nil || t.Review == nil, "a monitor is never done, so it takes no review"),
		unless(t.Review == nil || t.Role == RoleAgent, "only an agent's todo takes a review"),
		unless(t.Until.Year() >= 0 && t.Until.Year() <= 9999, "until is not a date of four digits"),
		unless(min(t.Fence, t.MaxAttempts, t.Attempts.Turns, t.Attempts.Idle, t.Attempts.Failed) >= 0, "a count is below zero"),
		unless((t.Status == Claimed) == (t.Claim != nil), "status and claim disagree"),
		oneOf("backed", t.Backed, "", Asserted, Observed, Verified),
		unless(t.Status != Done || t.Backed != "", "the todo is done without evidence"),
		validateEvidence(t.Evidence),
	)
	if c := t.Claim; c != nil {
		err = cmp.Or(err, checkID("agent", c.By), checkDurations(c.Length, c.Grace),
			unless(t.Fence > 0 && c.Length > 0 && !c.ExpiresAt.IsZero(), "the claim lacks its fence, length or expiry"))
	}
	return err
}

// Finished reports whether the todo is done or superseded.
func (t *Todo) Finished() bool { return t.Status == Done || t.Status == Superseded }

// Todo returns the todo with exactly this id, or nil.
func (tx *Tx) Todo(id string) *Todo { return Get[Todo](tx, Key{KindTodo, id}) }

// mustTodo returns a todo that another document names.
func (tx *Tx) mustTodo(id, from string) *Todo {
	t := tx.Todo(id)
	if t == nil {
		must(Refuse(CodeDamaged, "loopx doctor", "%s names the todo %s, which does not exist.", from, id))
	}
	return t
}

// FindTodo returns the todo that the user means by an id, a unique prefix, or
// nothing at all, which is the todo in hand.
func (tx *Tx) FindTodo(given string) (*Todo, error) {
	if given == "" {
		if t := cmp.Or(tx.InHand(), tx.lastInHand()); t != nil {
			return t, nil
		}
		return nil, Refuse(CodeNotClaimed, "loopx todo claim", "%s has no todo in hand. Claim one, or name one by its id.", tx.in.Actor.ID)
	}
	if checkID("todo", given) == nil {
		if t := tx.Todo(given); t != nil {
			return t, nil
		}
	}
	id, err := tx.Resolve(KindTodo, "todo", given)
	if err != nil {
		return nil, err
	}
	return tx.mustTodo(id, "The index"), nil
}

// Todos visits the todos of one status, or of all: unfinished ones first, by
// priority and rank, then finished ones, the latest first.
func (tx *Tx) Todos(status Status, visit func(t *Todo) bool) {
	more := true
	for _, s := range statuses {
		if more && (status == "" || status == s) {
			tx.todosIn(statusList(s), func(t *Todo) bool {
				more = visit(t)
				return more
			})
		}
	}
}

// todoStream is a [State] that can read all its todos, in any order, faster than one by one.
type todoStream interface {
	// EachTodo visits every todo, which may lack its evidence.
	EachTodo(visit func(t *Todo)) error
}

// TodosWhere is [Tx.Todos] for the todos that match, and returns their number even if visit stops
// early. It keeps no other todo in memory. match must not look at a todo's evidence.
func (tx *Tx) TodosWhere(status Status, match func(t *Todo) bool, visit func(t *Todo) bool) (total int) {
	matches := func(id string) bool { return match(tx.mustTodo(id, "The index")) }
	if stream, ok := tx.state.(todoStream); ok && (status == "" || tx.count(statusList(status)) > tx.Counts().Total()/4) {
		found := map[string]bool{}
		must(stream.EachTodo(func(t *Todo) {
			if match(t) {
				found[strings.Clone(t.ID)] = true
			}
		}))
		matches = func(id string) bool {
			if t, held := tx.docs[Key{KindTodo, id}].(*Todo); held {
				return match(t)
			}
			return found[id]
		}
	}
	more := true
	for _, s := range statuses {
		if status != "" && status != s {
			continue
		}
		tx.scan(statusList(s), "", func(place, _ string) bool {
			if id := idIn(place); matches(id) {
				total++
				more = more && visit(tx.mustTodo(id, "The index"))
			}
			return true
		})
	}
	return total
}

// Counts is the number of todos in each status.
type Counts map[Status]int

// Counts counts the goal's todos.
func (tx *Tx) Counts() Counts {
	counts := Counts{}
	for _, s := range statuses {
		counts[s] = tx.count(statusList(s))
	}
	return counts
}

// Unfinished is the number of todos that are neither done nor superseded.
func (c Counts) Unfinished() int { return c[Open] + c[Claimed] + c[Blocked] + c[Deferred] }

// Total is the number of todos.
func (c Counts) Total() int { return c.Unfinished() + c[Done] + c[Superseded] }

// setResultTodo makes the result tell how the todo now stands.
func (tx *Tx) setResultTodo(t *Todo) {
	r := &tx.Result
	r.TodoID, r.Status, r.ClaimedBy, r.Fence, r.LeaseExpiresAt = t.ID, t.Status, "", 0, time.Time{}
	if t.Claim != nil {
		r.ClaimedBy, r.Fence, r.LeaseExpiresAt = t.Claim.By, t.Fence, t.Claim.ExpiresAt
		r.Text = words.Cut(t.Text, 1000)
	}
}
