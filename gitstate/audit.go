package gitstate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// The audit holds history to a few invariants that no version of loopx may break. It
// reads documents with types of its own, and asks the kernel nothing, so that a later
// change of the rules cannot condemn what was right when it was written.
const (
	twoHolders    = "two_holders"
	fallingFence  = "falling_fence"
	gatedWork     = "gated_work"
	agentApproval = "agent_approval"
	doubledMove   = "doubled_move"
	otherApproval = "changed_approval"

	auditOwner = "owner"
)

// Violation is a commit that breaks a permanent invariant.
type Violation struct {
	Commit    string `json:"commit"`
	Summary   string `json:"summary"`
	Invariant string `json:"invariant"`
	Detail    string `json:"detail"`
}

type auditedTodo struct {
	Text   string `yaml:"text"`
	Status string `yaml:"status"`
	Role   string `yaml:"role"`
	Parent string `yaml:"parent"`
	Fence  int    `yaml:"fence"`
	Claim  *struct {
		By        string    `yaml:"by"`
		Worker    string    `yaml:"worker"`
		ExpiresAt time.Time `yaml:"expires_at"`
	} `yaml:"claim"`
}

type auditedGate struct {
	auditedSubject `yaml:",inline"`
	Kind           string   `yaml:"kind"`
	Status         string   `yaml:"status"`
	Blocks         []string `yaml:"blocks"`
	WholeGoal      bool     `yaml:"whole_goal"`
	Fallback       string   `yaml:"fallback"`
	Answer         string   `yaml:"answer"`
	AnsweredBy     string   `yaml:"answered_by"`
	Cleared        bool     `yaml:"cleared"`
	Diff           string   `yaml:"diff"`
	ClearsWhen     struct {
		Author string `yaml:"author"`
	} `yaml:"clears_when"`
}

func (g *auditedGate) closed() bool {
	return g != nil && (g.Status == "pending" || g.Kind == "approval" && g.Answer == "reject")
}

// audit is what must be remembered on the way through a history.
type audit struct {
	parents map[string]string
	closed  map[string]*auditedGate
	made    map[string]bool // operations
	// texts has a hash of each todo's text, and approved the approvals that stand and say what they cover.
	texts    map[string]string
	approved map[string]*auditedGate

	event      Event
	violations []Violation
}

// Audit walks the goal's history, and gives its length and each breach of an invariant, the oldest first.
func (g *Goal) Audit(ctx context.Context) (moves int, violations []Violation, err error) {
	a := audit{parents: map[string]string{}, closed: map[string]*auditedGate{}, made: map[string]bool{}, texts: map[string]string{}, approved: map[string]*auditedGate{}}
	err = g.walkForward(ctx, func(e Event, edits []edit) error {
		moves++
		a.commit(e, edits)
		return nil
	})
	return moves, a.violations, err
}

func (a *audit) report(invariant, format string, args ...any) {
	a.violations = append(a.violations, Violation{a.event.Commit, words.Line(a.event.Summary, 200), invariant, words.Line(fmt.Sprintf(format, args...), 400)})
}

// setsStateOnly reports a move that sets documents to a state from elsewhere or from earlier, and does no work.
func setsStateOnly(move string) bool {
	return move == "undo" || move == "migrate" || move == mendMove || strings.HasPrefix(move, "import.")
}

func (a *audit) commit(e Event, edits []edit) {
	a.event = e
	if e.Op != "" && a.made[e.Operation()] {
		a.report(doubledMove, "The operation %s was made before.", e.Op)
	}
	a.made[e.Operation()] = true
	// A gate holds work back only if it is closed both before and after the commit.
	closing, gates := map[string]*auditedGate{}, map[string]gateEdit{}
	var reworded []string
	for _, edit := range edits {
		if edit.key.Kind != "gates" {
			continue
		}
		before, after := parsed[auditedGate](edit.before), parsed[auditedGate](edit.after)
		a.gate(edit.key.ID, before, after)
		gates[edit.key.ID] = gateEdit{before, after}
		if after.closed() {
			closing[edit.key.ID] = after
		} else {
			delete(a.closed, edit.key.ID)
		}
	}
	for _, edit := range edits {
		if edit.key.Kind != "todos" {
			continue
		}
		before, after := parsed[auditedTodo](edit.before), parsed[auditedTodo](edit.after)
		if after != nil {
			a.parents[edit.key.ID], a.texts[edit.key.ID] = after.Parent, textHash(after.Text)
		}
		if before != nil && after != nil && before.Text != after.Text {
			reworded = append(reworded, edit.key.ID)
		}
		if before != nil && after != nil && !setsStateOnly(e.Move) {
			a.todo(edit.key.ID, before, after)
		}
	}
	for id, gate := range closing {
		a.closed[id] = gate
	}
	a.approvals(reworded, gates)
}

func (a *audit) gate(id string, before, after *auditedGate) {
	if after == nil || after.Kind != "approval" && (before == nil || before.Kind != "approval") || after.Status == "pending" ||
		before != nil && before.Status == after.Status && before.Answer == after.Answer || after.Cleared && after.ClearsWhen.Author == auditOwner {
		return
	}
	// A question about a diff goes with that diff. It held nothing back, and nothing is approved.
	if before != nil && before.Diff != "" && before.Status == "pending" && len(before.Blocks) == 0 && !before.WholeGoal && after.Status == "withdrawn" {
		return
	}
	// A commit made by hand has no actor, and is judged by what it wrote.
	by := after.AnsweredBy
	if a.event.Move != "" && !setsStateOnly(a.event.Move) && a.event.Actor != auditOwner {
		by = a.event.Actor
	}
	if by != auditOwner && (by != "" || !setsStateOnly(a.event.Move)) {
		a.report(agentApproval, "The approval %s was %s by %q, who is not the owner.", id, after.Status, by)
	}
}

func (a *audit) todo(id string, before, after *auditedTodo) {
	if after.Fence < before.Fence {
		a.report(fallingFence, "The fence of %s fell from %d to %d.", id, before.Fence, after.Fence)
	}
	was, now := before.Claim, after.Claim
	granted := now != nil && (was == nil || was.By != now.By || was.Worker != now.Worker)
	// A commit's time is cut to the second. A lease is its holder's, or the owner's, to end early.
	running := was != nil && a.event.Time.Add(time.Second).Before(was.ExpiresAt) && a.event.Actor != was.By && a.event.Actor != auditOwner
	switch {
	case granted && after.Fence == before.Fence:
		a.report(twoHolders, "%s was given to %s under the fence %d, which was another claim's.", id, now.By, after.Fence)
	case running && (granted || after.Fence > before.Fence):
		a.report(twoHolders, "%s was claimed while %s held it until %s.", id, was.By, was.ExpiresAt.UTC().Format(time.RFC3339))
	}
	if advanced := granted || after.Status == "done" && before.Status != "done"; advanced {
		if gate := a.gateOn(id, after); gate != "" {
			a.report(gatedWork, "%s became %s while the gate %s held it back.", id, after.Status, gate)
		}
	}
}

// gateOn returns the first closed gate, by id, that holds a todo back, or "".
func (a *audit) gateOn(id string, t *auditedTodo) (first string) {
	var lineage []string
	for named := id; named != "" && !slices.Contains(lineage, named); named = a.parents[named] {
		lineage = append(lineage, named)
	}
	for name, gate := range a.closed {
		blocks := slices.ContainsFunc(gate.Blocks, func(blocked string) bool { return slices.Contains(lineage, blocked) })
		if (blocks || gate.WholeGoal && t.Role != "user" && gate.Fallback != id) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
