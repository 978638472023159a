package overview

import (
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
	KindStuck     = "stuck"                          // the loop asks for another reason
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
	}
	return "Work goes on meanwhile."
}

// needs returns what waits for the owner, grave doubts first, and counts what it left out.
func needs(tx *kernel.Tx, d view.Decision, doubted view.Doubted, limit int) (list []Need, omitted int) {
	list = []Need{}
	for _, doubt := range doubted.Doubts {
		switch {
		case !doubt.NeedsYou:
		case limit > 0 && len(list) == limit:
			omitted++
		default:
			list = append(list, Need{Kind: doubt.Kind, TodoID: doubt.TodoID, Text: doubt.Text, Command: doubt.See, Ways: doubt.Ways})
		}
	}
	if closed(tx.Goal().State) {
		return list, omitted
	}
	others, more := openGoalNeeds(tx, d, doubted.Caveat(), limit)
	return append(list, others...), omitted + more
}

// openGoalNeeds returns what the work on an open goal waits for, and counts what it left out.
func openGoalNeeds(tx *kernel.Tx, d view.Decision, caveat string, limit int) (list []Need, omitted int) {
	command := func(args ...string) string { return view.Command(tx, args...) }
	listed := map[string]int{}
	room := func(kind string) bool {
		listed[kind]++
		return limit == 0 || listed[kind] <= limit
	}
	omitted = tx.PendingGates(func(g *kernel.Gate) bool {
		if !room("gate") {
			return false
		}
		list = append(list, gateNeed(tx, g, command("gate", "answer", g.ID, "ANSWER")))
		return true
	})
	omitted -= len(list)
	todoNeed := func(kind string, t *kernel.Todo, command string) bool {
		if !room(kind) {
			return false
		}
		n := Need{Kind: kind, TodoID: t.ID, Text: t.Text, Detail: t.Reason, Command: command}
		if t.InReview() {
			n.Detail = strings.TrimSpace(t.Review.Of + " says that this is done. " + t.Reason)
		}
		list = append(list, n)
		return true
	}
	tx.UserReviews(func(t *kernel.Todo) bool {
		if !todoNeed(KindReview, t, command("todo", "review", t.ID, "--accept")) {
			omitted++
		}
		return true
	})
	tx.UserTodos(func(t *kernel.Todo) bool {
		if !todoNeed(KindTodo, t, command("todo", "complete", t.ID, "--evidence", "TEXT")) {
			omitted++
		}
		return true
	})
	omitted += tx.Counts()[kernel.Blocked]
	tx.Todos(kernel.Blocked, func(t *kernel.Todo) bool {
		more := todoNeed(KindBlocked, t, command("todo", "reopen", t.ID))
		if more {
			omitted--
		}
		return more
	})
	switch b := tx.Budget(); {
	case d.Action == kernel.Ask && d.State == throttled && b.Binding() == b.AllGoals:
		const raise = "loopx quota set --all-goals --slots N"
		text := "The quota for all goals is used up (" + b.AllGoals.Exhausted + "), and only you can raise it."
		list = append(list, Need{Kind: KindStuck, Text: text, Detail: "Run: " + raise, Command: raise})
	case d.Action == kernel.Ask && d.State == throttled:
		text := "The quota is used up (" + b.Exhausted + "), and only you can raise it."
		list = append(list, Need{Kind: KindQuota, Text: text, Command: command("quota", "set", "--slots", "N")})
	case d.Action == kernel.Ask && len(list) == 0 && d.GateID != "" && tx.Gate(d.GateID) != nil: // a rejected approval
		n := gateNeed(tx, tx.Gate(d.GateID), command("gate", "answer", d.GateID, kernel.Approve))
		n.Detail, n.Options = "You said no, and no other work is left. Approve it after all, or change the todos.", []string{kernel.Approve}
		if n.WholeGoal {
			n.Detail = "You said no, so no work goes on. Approve it after all, or pause the goal."
		}
		list = append(list, n)
	case d.Action == kernel.Ask && len(list) == 0:
		list = append(list, Need{Kind: KindStuck, Text: d.Reason, Command: command("status")})
	case d.Action == kernel.Quiet && tx.GoalState() == kernel.GoalActive:
		list = append(list, Need{Kind: KindClose, Text: "Nothing is left to do. Is the goal met?", Detail: caveat, Command: command("goal", "complete")})
	}
	if text := view.StartedWhile(tx.Goal()); text != "" {
		list = append(list, Need{Kind: KindStarted, Text: text + " Should it go on?", Command: command("goal", "resume")})
	}
	return list, omitted
}

func gateNeed(tx *kernel.Tx, g *kernel.Gate, command string) Need {
	n := Need{
		Kind: string(g.Kind), GateID: g.ID, Text: g.Question, Options: g.Options, By: g.AskedBy, At: g.AskedAt.Truncate(time.Second),
		WholeGoal: g.WholeGoal, Command: command, Detail: g.Changes(), Glance: g.Glance(),
	}
	for _, id := range g.Blocks[:min(len(g.Blocks), 3)] {
		if t := tx.Todo(id); t != nil {
			n.Blocks = append(n.Blocks, Named{id, words.Line(t.Text, 100)})
		}
	}
	n.BlocksOmitted = len(g.Blocks) - len(n.Blocks)
	subject := tx.Subject(g)
	n.Digest = subject.Digest()
	todos := view.CoveredTodos(subject)
	if g.Kind == kernel.Approval && !slices.EqualFunc(todos, n.Blocks, func(t view.CoveredTodo, named Named) bool { return t.Text == named.Text }) {
		n.Todos = todos
	}
	return n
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
		n.LastWords = gate.LastWords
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
