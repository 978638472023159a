package view

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// listedText is how much of a text a shortened list shows.
const listedText = 200

// Todo is a todo as a list shows it.
type Todo struct {
	TodoID         string          `json:"todo_id"`
	Text           string          `json:"text"`
	Role           kernel.Role     `json:"role"`
	Priority       kernel.Priority `json:"priority"`
	Status         kernel.Status   `json:"status"`
	ClaimedBy      string          `json:"claimed_by"`
	Fence          int             `json:"fence,omitempty"`
	LeaseExpiresAt time.Time       `json:"lease_expires_at,omitzero"`
	LeaseExpired   bool            `json:"lease_expired,omitempty"`
	// GateID names a gate that holds it back.
	GateID string `json:"gate_id,omitempty"`
	// Level is that of its best evidence.
	Level   kernel.Level `json:"level,omitempty"`
	EndedBy string       `json:"ended_by,omitempty"`
	// Monitor is the schedule on which it comes due, if it has one.
	Monitor string `json:"monitor,omitempty"`
	// ReviewOf is the actor whose work on it awaits review.
	ReviewOf string `json:"review_of,omitempty"`
	Flagged
}

func showTodo(tx *kernel.Tx, tips *Tips, t *kernel.Todo) Todo {
	v := Todo{TodoID: t.ID, Text: t.Text, Role: t.Role, Priority: t.Priority, Status: t.Status, Fence: t.Fence, Level: t.Backed, EndedBy: t.EndedBy}
	v.Flagged = tips.Flagged(t)
	if c := t.Claim; c != nil {
		v.ClaimedBy, v.LeaseExpiresAt, v.LeaseExpired = c.By, c.ExpiresAt, !c.ExpiresAt.After(tx.Now())
	}
	if t.Monitor != nil {
		v.Monitor = t.Monitor.String()
	}
	if t.InReview() {
		v.ReviewOf = t.Review.Of
	}
	if gate := tx.GateOn(t); gate != nil && !t.Finished() {
		v.GateID = gate.ID
	}
	return v
}

func (r budget) todo(t Todo) Todo {
	t.Text = r.cut(t.Text)
	return t
}

// TodoFilter chooses todos. The zero value chooses all.
type TodoFilter struct {
	Status kernel.Status
	Role   kernel.Role
	// Search is as [Finder] takes it.
	Search string
	// Limit, unless it is 0, bounds the list and shortens long texts.
	Limit int
}

// Finder returns a test for the todos whose text or id holds each word of a search, in any order and letter case.
func Finder(search string) func(t *kernel.Todo) bool {
	wanted := strings.Fields(strings.ToLower(search))
	return func(t *kernel.Todo) bool {
		if len(wanted) == 0 {
			return true
		}
		text := strings.ToLower(t.ID + "\n" + t.Text)
		return !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
	}
}

// TodoList is some todos, and the true totals.
type TodoList struct {
	GoalID string `json:"goal_id"`
	Todos  []Todo `json:"todos"`
	// Total counts the todos that match, and Omitted those of them that are not shown.
	Total   int           `json:"total"`
	Omitted int           `json:"omitted"`
	Counts  kernel.Counts `json:"counts"`
}

// ListTodos lists todos: unfinished ones first, by priority and rank, then the latest finished.
func ListTodos(g *engine.Goal, f TodoFilter) (list TodoList, err error) {
	finds, r := Finder(f.Search), budget{text: min(f.Limit, 1) * listedText}
	err = g.Look(func(tx *kernel.Tx) error {
		list = TodoList{GoalID: g.ID(), Todos: []Todo{}, Counts: tx.Counts()}
		tips := TipsOf(g, tx)
		show := func(t *kernel.Todo) bool {
			list.Todos = append(list.Todos, r.todo(showTodo(tx, tips, t)))
			tx.Forget(t)
			return len(list.Todos) != f.Limit
		}
		if f.Search != "" || f.Role != "" {
			list.Total = tx.TodosWhere(f.Status, func(t *kernel.Todo) bool { return (f.Role == "" || t.Role == f.Role) && finds(t) }, show)
		} else {
			list.Total = list.Counts[f.Status]
			if f.Status == "" {
				list.Total = list.Counts.Total()
			}
			if f.Limit == 0 {
				list.Todos = slices.Grow(list.Todos, list.Total)
			}
			tx.Todos(f.Status, show)
		}
		list.Omitted = list.Total - len(list.Todos)
		return nil
	})
	return list, err
}

// TodoDetail is all of a todo.
type TodoDetail struct {
	Todo
	// Ready says that the actor could work on it now; NotReady says why not.
	Ready    bool   `json:"ready"`
	NotReady string `json:"not_ready,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// OwnersText is what the owner wrote, where an agent has reworded that.
	OwnersText string `json:"owners_text,omitempty"`
	// Heading, Details and Unlinked are from the plan that it came from.
	Heading      string     `json:"heading,omitempty"`
	Details      string     `json:"details,omitempty"`
	Unlinked     []Unlinked `json:"unlinked,omitempty"`
	After        []string   `json:"after,omitempty"`
	Parent       string     `json:"parent,omitempty"`
	Capability   string     `json:"capability,omitempty"`
	HandedTo     string     `json:"handed_to,omitempty"`
	HandoffWhen  string     `json:"handoff_when,omitempty"`
	Verify       string     `json:"verify,omitempty"`
	VerifyAuthor string     `json:"verify_author,omitempty"`
	Until        time.Time  `json:"until,omitzero"`
	SupersededBy string     `json:"superseded_by,omitempty"`
	// Review says that another actor must accept it; Reviewer is the capability for that.
	Review   bool   `json:"review,omitempty"`
	Reviewer string `json:"reviewer,omitempty"`
	// Handover is how it stood when it was last handed on.
	Handover *Handover `json:"handover,omitempty"`
	// Check is the command whose changed result wakes a monitor.
	Check string `json:"check,omitempty"`
	// Planning marks a todo that asks for a plan, and Reply one that asks for a reply to the owner.
	Planning  bool      `json:"planning,omitempty"`
	Reply     bool      `json:"reply,omitempty"`
	Attempts  Attempts  `json:"attempts"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// FlagDetails says more of each flag.
	FlagDetails []Flag `json:"flag_details,omitempty"`
	Changed
	// MayChange has the patterns of the files that its checks do not stand on.
	MayChange []string `json:"may_change,omitempty"`
	// WorkedBy lists who did its work, whoever ended it.
	WorkedBy []string `json:"worked_by,omitempty"`
	// Mends is the todo whose check it is to make pass again.
	Mends string `json:"mends,omitempty"`
	// HeldBy is the gate that asks about its change to what is protected, and
	// HoldRejected says that the owner answered no.
	HeldBy       string `json:"held_by,omitempty"`
	HoldRejected bool   `json:"hold_rejected,omitempty"`
	// Advice is what the owner said about it, the oldest first.
	Advice []Advice `json:"advice,omitempty"`
	// StartedAt is the time of its first claim, and StartedOn the commit that was checked out then.
	StartedAt time.Time `json:"started_at,omitzero"`
	StartedOn string    `json:"started_on,omitempty"`
	// Step is what the actor can do about it now, for people, or "".
	Step string `json:"-"`
	// CheckRetired says that the owner wants its check run no more.
	CheckRetired bool  `json:"check_retired,omitempty"`
	Spent        Spent `json:"spent"`
	// Evidence is the latest entries, the oldest of them first.
	Evidence        []Evidence `json:"evidence"`
	EvidenceOmitted int        `json:"evidence_omitted"`

	// apart says that its work is a parallel run's, and so not in the owner's working tree.
	apart bool
}

// Handover is what a peer did, what a command or an outside party bore out, and what is left.
type Handover struct {
	From     string `json:"from"`
	Done     string `json:"done"`
	Verified string `json:"verified"`
	Open     string `json:"open"`
	// Earlier says that the todo has since been reopened, sent back or reverted.
	Earlier bool `json:"earlier,omitempty"`
}

// String returns the handover as a few lines.
func (h *Handover) String() string {
	if h == nil {
		return ""
	}
	if h.Earlier {
		return "from " + h.From + ", before the todo was opened again, so it proves nothing\nDone then: " + h.Done + "\nOpen then: " + h.Open
	}
	return "from " + h.From + "\nDone: " + h.Done + "\nVerified: " + h.Verified + "\nOpen: " + h.Open
}

// Attempts are the counts behind a todo's brakes.
type Attempts struct {
	Turns  int `json:"turns"`
	Idle   int `json:"idle"`
	Failed int `json:"failed"`
	// Max is the number of failed attempts at which it stalls.
	Max int `json:"max"`
}

func showDetail(tx *kernel.Tx, tips *Tips, t *kernel.Todo) TodoDetail {
	v := TodoDetail{
		Todo: showTodo(tx, tips, t), Ready: true, OwnersText: t.OwnersText, Reason: t.Reason, After: t.After, Parent: t.Parent, Capability: t.Capability,
		HandedTo: t.For, HandoffWhen: t.HandoffWhen, Until: t.Until, SupersededBy: t.SupersededBy,
		Planning: t.Planning != "" && !t.IsReply(), Reply: t.IsReply(),
		Attempts:  Attempts{t.Attempts.Turns, t.Attempts.Idle, t.Attempts.Failed, t.MaxAttempts},
		CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt, EndedAt: t.EndedAt, Evidence: showTodoEvidence(t.Evidence, t.ProofAfter),
		Changed: ChangedBy(tips.goal, t), WorkedBy: t.WorkedBy, Mends: t.Mends, CheckRetired: t.Retired,
		Spent: SpentOn(t), Advice: showAdvice(t), StartedAt: t.StartedAt.Truncate(time.Second), StartedOn: t.StartedOn,
		apart: t.Landing != nil,
	}
	v.Heading, v.Details, v.Unlinked = t.Imported[kernel.ImportedHeading], t.Details, UnlinkedOf(t)
	for _, f := range t.AllFlags() {
		if slices.Contains(v.Flags, f.Name) {
			v.FlagDetails = append(v.FlagDetails, showFlag(f))
		}
	}
	if t.Hold != "" && !t.Finished() {
		if gate := tx.Gate(t.Hold); gate != nil && gate.Answer != kernel.Approve {
			v.HeldBy, v.HoldRejected = gate.ID, gate.Answer == kernel.Reject
		}
	}
	if t.MayChange != nil {
		v.MayChange = t.MayChange.Patterns
	}
	if t.MaxAttempts == 0 {
		v.Attempts.Max = tx.Goal().Settings.MaxAttempts
	}
	if t.Verify != nil {
		v.Verify, v.VerifyAuthor = t.Verify.Run, t.Verify.Author
	}
	if t.Monitor != nil && t.Monitor.Check != nil {
		v.Check = t.Monitor.Check.Run
	}
	if h := t.Handover; h != nil {
		v.Handover = &Handover{h.From, h.Done, h.Verified, h.Open, h.ProofAfter != t.ProofAfter}
	}
	if t.Review != nil {
		v.Review, v.Reviewer = true, t.Review.Capability
	}
	if no := tx.WhyNotReady(t); no != nil {
		v.Ready, v.NotReady = false, no.Message
	}
	v.keepLast(len(v.Evidence))
	return v
}

// keepLast keeps the last n entries of evidence, and counts the others.
func (v *TodoDetail) keepLast(n int) {
	if len(v.Evidence) == 0 {
		return
	}
	total := v.Evidence[len(v.Evidence)-1].N
	v.Evidence = v.Evidence[max(len(v.Evidence)-n, 0):]
	v.EvidenceOmitted = total - len(v.Evidence)
}

// ReadTodo returns a todo by its id or a unique prefix, or for "" the todo in hand, with
// its last limit entries of evidence. A limit of 0 gives all that history has.
func ReadTodo(ctx context.Context, g *engine.Goal, id string, limit int) (v TodoDetail, err error) {
	var tips *Tips
	var proofAfter int
	err = g.Look(func(tx *kernel.Tx) error {
		t, err := tx.FindTodo(id)
		if err == nil {
			tips, proofAfter = TipsOf(g, tx), t.ProofAfter
			v = showDetail(tx, tips, t)
			v.Step = stepOnTodo(g, tx, t)
		}
		return err
	})
	wantsMore := func() bool { return v.EvidenceOmitted > 0 && (limit == 0 || len(v.Evidence) < limit) }
	if err == nil && wantsMore() {
		var failure error
		err = g.Stored().TodoHistory(v.TodoID, func(_ gitstate.Event, load func() (*kernel.Todo, error)) bool {
			var then *kernel.Todo
			if then, failure = load(); failure != nil {
				return false
			}
			earlier := slices.DeleteFunc(then.Evidence, func(e kernel.Evidence) bool { return e.N >= v.Evidence[0].N })
			v.Evidence = append(showTodoEvidence(earlier, proofAfter), v.Evidence...)
			v.keepLast(len(v.Evidence))
			return wantsMore()
		})
		if err == nil {
			err = failure
		}
	}
	tips.markUndone(ctx, v.Evidence) // by all that was read, since later commits bear on earlier ones
	if limit > 0 {
		v.keepLast(limit)
	}
	if v.EndedAt.IsZero() {
		v.markStale(ctx, g)
	}
	return v, err
}

// Began says where work on the todo began, or is "" if it has not.
func (v *TodoDetail) Began() string {
	if v.StartedAt.IsZero() {
		return ""
	}
	text := words.Moment(v.StartedAt)
	if v.StartedOn != "" {
		text += fmt.Sprintf(", on commit %.10s", v.StartedOn)
	}
	return text
}
