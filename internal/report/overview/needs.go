package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The kinds of need, besides those of gates.
const (
	KindRun       = "run"                            // a run died or failed, or cannot work on the goal
	KindWeakened  = string(kernel.FlagCheckWeakened) // a check passes only because it was changed
	KindRegressed = string(kernel.FlagRegressed)     // a finished todo's check fails, and no todo is mending it
	KindReview    = "review"                         // work waits to be accepted
	KindTodo      = "todo"                           // a todo is the owner's to do
	KindBlocked   = "blocked"                        // an agent could not go on with a todo
	KindStarted   = "started"                        // an agent started the goal while another was held
	KindQuota     = "quota"                          // the quota is used up for good
	KindClose     = "close"                          // nothing is left, and the goal is still open
	KindStuck     = "stuck"                          // no agent of the goal can take a todo
)

// shownEvidence is how many entries a need gives to judge by.
const shownEvidence = 5

// Need is one thing that waits for the owner.
type Need struct {
	Kind    string    `json:"kind"`
	GateID  string    `json:"gate_id,omitempty"`
	TodoID  string    `json:"todo_id,omitempty"`
	RunID   string    `json:"run_id,omitempty"`
	Text    string    `json:"text"`
	Detail  string    `json:"detail,omitempty"`
	Options []string  `json:"options,omitempty"`
	By      string    `json:"asked_by,omitempty"`
	At      time.Time `json:"asked_at,omitzero"`
	// It holds back the whole goal, or these todos and BlocksOmitted more.
	WholeGoal     bool    `json:"whole_goal,omitempty"`
	Blocks        []Named `json:"blocks,omitempty"`
	BlocksOmitted int     `json:"blocks_omitted,omitempty"`
	// Evidence is the latest of what there is to judge by.
	Evidence        []view.Evidence `json:"evidence,omitempty"`
	EvidenceOmitted int             `json:"evidence_omitted,omitempty"`
	// Command settles it or shows more, when typed in the project.
	Command string `json:"command"`
	// Ways are the commands that settle it, where Command only shows more.
	Ways []string `json:"ways,omitempty"`

	// Gate and Work are its gate and the todo that it is about, if it has those, as they were when Digest
	// was taken. Cause is the todo that broke that one's check.
	Gate        *kernel.Gate `json:"-"`
	Work, Cause *kernel.Todo `json:"-"`
	Run         *view.Run    `json:"-"`
	// Quota is the one that is used up, and AllGoals says that all goals share it.
	Quota    *kernel.Quota `json:"-"`
	AllGoals bool          `json:"-"`

	// GateEvidence is all that its gate brought, of which Evidence has the latest.
	GateEvidence []view.Evidence `json:"-"`
	// LastWords are those of the agent who set off a brake. They may be private, and are for the dashboard.
	LastWords string `json:"-"`

	// Digest stands for all that an answer to its gate would cover. Todos has the whole texts
	// among that, if Blocks does not. Glance is what Text and Detail show of it.
	Digest string             `json:"digest,omitempty"`
	Todos  []view.CoveredTodo `json:"-"`
	Glance kernel.Subject     `json:"-"`
}

// Named is a todo's id with the start of its text.
type Named struct {
	ID   string `json:"todo_id"`
	Text string `json:"text"`
}

// Label names the kind of need for people.
func (n Need) Label() string {
	return map[string]string{
		string(kernel.Question): "Question", string(kernel.Approval): "Approval", string(kernel.Brake): "Stalled",
		KindWeakened: FlagWords(kernel.FlagCheckWeakened), KindRegressed: FlagWords(kernel.FlagRegressed),
		KindReview: "Review", KindTodo: "Your todo", KindBlocked: "Blocked", KindQuota: "Out of quota", KindClose: "All done", KindStuck: "Stuck",
		KindStarted: "New goal", KindRun: "Run",
	}[n.Kind]
}

// Rejected reports whether it is an approval to which the owner has said no.
func (n Need) Rejected() bool { return n.Gate != nil && isRejected(n.Gate) }

// Effect says what a gate holds back, and is empty for any other need.
func (n Need) Effect() string {
	var texts []string
	for _, t := range n.Blocks {
		texts = append(texts, "“"+t.Text+"”")
	}
	switch {
	case n.GateID == "":
		return ""
	case n.WholeGoal:
		return "Holds up the whole goal."
	case n.BlocksOmitted > 0:
		return fmt.Sprintf("Holds up %s and %d more.", strings.Join(texts, ", "), n.BlocksOmitted)
	case len(texts) > 0:
		return "Holds up " + strings.Join(texts, ", ") + "."
	case n.Kind == string(kernel.Brake):
		return "Holds up one agent."
	case n.Gate.Diff != "":
		return "Its todo is not done until this is approved, or the files are put back."
	}
	return "Work goes on meanwhile."
}

// needs returns what waits for the owner, grave doubts first, and counts what it left out.
func needs(tx *kernel.Tx, p view.Prospects, doubted view.Doubted, limit int) (list []Need, omitted int) {
	list = []Need{}
	for _, doubt := range doubted.Doubts {
		switch {
		case !doubt.NeedsYou:
		case limit > 0 && len(list) == limit:
			omitted++
		default:
			list = append(list, DoubtNeed(tx, doubt))
		}
	}
	if tx.Goal().State.Closed() {
		return list, omitted
	}
	asking := p.Asking()
	gates, moreGates := gateNeeds(tx, asking, limit)
	todos, moreTodos := todoNeeds(tx, asking, limit)
	return slices.Concat(list, gates, todos, goalNeeds(tx, p, doubted.Caveat())), omitted + moreGates + moreTodos
}

// DoubtNeed returns the need that a grave doubt is.
func DoubtNeed(tx *kernel.Tx, doubt view.Doubt) Need {
	n := Need{Kind: doubt.Kind, TodoID: doubt.TodoID, Text: doubt.Text, Command: doubt.See, Ways: doubt.Ways, Work: tx.Todo(doubt.TodoID)}
	for _, f := range n.Work.Doubts() {
		if string(f.Name) == doubt.Kind && f.BrokenBy != "" {
			n.Cause = tx.Todo(f.BrokenBy)
		}
	}
	return n
}

// todoNeeds returns the todos that wait for the owner, and counts what it left out. One
// that a decision is stuck on is always among them.
func todoNeeds(tx *kernel.Tx, asking []kernel.Decision, limit int) (list []Need, omitted int) {
	listed := map[string]int{}
	add := func(kind string, t *kernel.Todo, args ...string) bool {
		listed[kind]++
		room := limit == 0 || listed[kind] <= limit
		if room || slices.ContainsFunc(asking, func(d kernel.Decision) bool { return d.Stuck != nil && d.Stuck.ID == t.ID }) {
			list = append(list, Need{Kind: kind, TodoID: t.ID, Text: t.Text, Detail: t.Reason, Command: view.Command(tx, args...), Work: t})
		} else {
			omitted++
		}
		return room
	}
	tx.UserReviews(func(t *kernel.Todo) bool {
		add(KindReview, t, "todo", "review", t.ID, "--accept")
		return true
	})
	for i, n := range list {
		list[i].Detail = strings.TrimSpace(n.Work.Review.Of + " says that this is done. " + n.Detail)
		if tx.GateOn(n.Work) != nil {
			list[i].Detail += " It cannot be accepted while a question or an approval holds it up."
		}
	}
	tx.UserTodos(func(t *kernel.Todo) bool {
		add(KindTodo, t, "todo", "complete", t.ID, "--evidence", "TEXT")
		return true
	})
	omitted += tx.Counts()[kernel.Blocked]
	tx.Todos(kernel.Blocked, func(t *kernel.Todo) bool {
		omitted--
		return AwaitsApproval(tx, t) || add(KindBlocked, t, "todo", "reopen", t.ID)
	})
	for _, d := range asking {
		if d.Stuck != nil && !slices.ContainsFunc(list, func(n Need) bool { return n.TodoID == d.Stuck.ID }) {
			t := tx.Todo(d.Stuck.ID)
			list = append(list, Need{Kind: KindStuck, TodoID: t.ID, Text: t.Text, Detail: whyStuck(t), Command: view.Command(tx, "todo", "show", t.ID), Work: t})
		}
	}
	return list, omitted
}

// AwaitsApproval reports whether the owner is asked about a todo's change. Their answer also unblocks it.
func AwaitsApproval(tx *kernel.Tx, t *kernel.Todo) bool {
	return t.Hold != "" && cmp.Or(tx.Gate(t.Hold), &kernel.Gate{}).Status == kernel.Pending
}

func whyStuck(t *kernel.Todo) string {
	switch {
	case t.For != "":
		return "It was handed to " + t.For + ", who is no agent of this goal."
	case t.InReview():
		return "It awaits a review, and no agent is there to give one."
	}
	return "It needs an agent with the capability " + t.Capability + ", and none has that."
}

// goalNeeds returns what the goal as a whole waits for.
func goalNeeds(tx *kernel.Tx, p view.Prospects, caveat string) (list []Need) {
	switch b := tx.Budget(); {
	case tx.GoalState() != kernel.GoalActive:
	case b.Exhausted != "" && b.FreeAt.IsZero():
		by := b.Binding()
		n := Need{Kind: KindQuota, Quota: &by.Quota, AllGoals: by == b.AllGoals, Command: view.Command(tx, "quota", "set", "--slots", "N")}
		if n.AllGoals {
			n.Command = "loopx quota set --all-goals --slots N"
		}
		n.Text = "The quota is used up (" + Turns(b.Exhausted) + "), and only you can raise it."
		list = append(list, n)
	case p.Own.Action == kernel.Quiet:
		if t := lastEnded(tx, kernel.Superseded); t != nil && !t.EndedAt.Before(cmp.Or(lastEnded(tx, kernel.Done), t).EndedAt) && t.Reason != "" {
			caveat = strings.TrimSpace(caveat + " Its last work was dropped, and not done: " + words.Line(t.Reason, shownText))
		}
		list = append(list, Need{Kind: KindClose, Text: "Nothing is left to do. Is the goal met?", Detail: caveat, Command: view.Command(tx, "goal", "complete")})
	}
	if text := view.StartedWhile(tx.Goal()); text != "" {
		list = append(list, Need{Kind: KindStarted, Text: text + " Should it go on?", Command: view.Command(tx, "goal", "resume")})
	}
	return list
}

// lastEnded returns the todo that was the last to get a finished status, or nil.
func lastEnded(tx *kernel.Tx, status kernel.Status) (last *kernel.Todo) {
	tx.Todos(status, func(t *kernel.Todo) bool {
		last = t
		return false
	})
	return last
}

// loadEvidence gives each need its evidence.
func loadEvidence(ctx context.Context, g *engine.Goal, list []Need) error {
	for i := range list {
		if err := list[i].loadEvidence(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// loadEvidence gives a need its evidence, compared with the working tree. A gate that
// brought none is judged by that of the one todo that it holds back, and a doubt by its diff.
func (n *Need) loadEvidence(ctx context.Context, g *engine.Goal) error {
	todo := n.TodoID
	if n.GateID != "" {
		gate, err := view.ReadGate(ctx, g, n.GateID)
		if err != nil {
			return err
		}
		n.LastWords, n.GateEvidence = gate.LastWords, gate.Evidence
		n.EvidenceOmitted = max(len(gate.Evidence)-shownEvidence, 0)
		n.Evidence = gate.Evidence[n.EvidenceOmitted:]
		if len(n.Evidence) > 0 || len(n.Blocks) != 1 {
			return nil
		}
		todo = n.Blocks[0].ID
	}
	if todo == "" || len(n.Ways) > 0 {
		return nil
	}
	t, err := view.ReadTodo(ctx, g, todo, shownEvidence)
	n.Evidence, n.EvidenceOmitted = t.Evidence, t.EvidenceOmitted
	return err
}
