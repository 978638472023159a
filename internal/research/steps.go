package research

import (
	"fmt"
	"slices"

	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Each step of a hypothesis is a todo with a capability, so that the ordinary loop
// hands it to the right peer, under the goal's quota and brakes. The research moves
// finish these todos.

// typeResearch is the type of the evidence that they are finished with.
const typeResearch = "research"

// askTodo is the todo that asks for a hypothesis.
func askTodo(id string) kernel.NewTodo {
	return kernel.NewTodo{
		ID: id, Capability: proposer,
		Text: "Propose the next hypothesis. Read `loopx research graph` first, then: loopx research propose \"<what to change, and why it should help>\"",
	}
}

const firstAsk = "propose"

// askForIdeas adds a todo for a proposer, unless a peer has something to do already.
func (s *study) askForIdeas(tx *kernel.Tx) error {
	busy := false
	tx.Todos("", func(t *kernel.Todo) bool {
		busy = !t.Finished() && slices.Contains([]string{proposer, executor, evaluator}, t.Capability)
		if busy && t.Text == askTodo("").Text && s.Asking != t.ID {
			s.Asking = t.ID
			tx.Put(s)
		}
		return !busy && !t.Finished()
	})
	if busy || tx.Goal().State != kernel.GoalActive {
		return nil
	}
	id, err := extend.AddTodo(tx, askTodo(firstAsk))
	s.Asking = id
	tx.Put(s)
	return err
}

// tryTodo is the step of making the change.
func (h *hypothesis) tryTodo(tx *kernel.Tx) kernel.NewTodo {
	from := ""
	if parent := hypothesisOf(tx, h.Parents[0]); parent.Commit != "" {
		from = " Start from commit " + short(parent.Commit) + " (" + parent.ID + ")."
	}
	return kernel.NewTodo{ID: "try-" + h.ID, Capability: executor, Text: fmt.Sprintf(
		"Try %s: %s\n\nLeave the protected files alone.%s Commit the change on a branch of its own, then: loopx research submit %[1]s",
		h.ID, words.Cut(h.Text, 2000), from)}
}

// measureTodo is the step of measuring. It comes before trying more, so that the next idea can build on it.
func (h *hypothesis) measureTodo(split Split) kernel.NewTodo {
	verb := verbOf(split)
	return kernel.NewTodo{ID: verb + "-" + h.ID, Capability: evaluator, Priority: "P1", Text: fmt.Sprintf("Run: loopx research %s %s", verb, h.ID)}
}

// verbOf gives the command that measures a split.
func verbOf(split Split) string {
	if split == HeldOut {
		return "promote"
	}
	return "evaluate"
}

// step adds the hypothesis's next todo, and then finishes the one before, so that
// the goal is never seen to have nothing left.
func (h *hypothesis) step(tx *kernel.Tx, next kernel.NewTodo, done, shown string) (err error) {
	if h.Todo, err = extend.AddTodo(tx, next); err != nil {
		return err
	}
	tx.Put(h)
	if next.Capability == evaluator {
		h.keepFromExecutor(tx)
	}
	return finish(tx, done, shown)
}

// keepFromExecutor hands the todo to another evaluator, where its executor could claim it.
func (h *hypothesis) keepFromExecutor(tx *kernel.Tx) {
	peers := slices.DeleteFunc(tx.Agents(), func(a *kernel.Agent) bool { return !slices.Contains(a.Capabilities, evaluator) })
	if i := slices.IndexFunc(peers, func(a *kernel.Agent) bool { return a.ID == h.Executor }); i >= 0 && len(peers) > 1 {
		tx.Assign(tx.Todo(h.Todo), peers[(i+1)%len(peers)].ID)
	}
}

func seen(value string) kernel.Report {
	return kernel.Report{Seen: []kernel.Observation{{Type: typeResearch, Value: value}}}
}

// finish completes a todo with what loopx saw.
func finish(tx *kernel.Tx, id, shown string) error {
	if extend.Unfinished(tx, id) == nil {
		return nil
	}
	return kernel.Complete{Todo: id, Report: seen(shown)}.Apply(tx)
}

// drop supersedes a todo that has lost its point, whoever holds it.
func drop(tx *kernel.Tx, id, reason string) {
	if t := extend.Unfinished(tx, id); t != nil {
		tx.Cancel(t, reason)
	}
}

// withdraw takes back the hypothesis's pending promotion gates.
func (h *hypothesis) withdraw(tx *kernel.Tx, reason string) {
	for _, d := range h.Decisions {
		extend.Withdraw(tx, gateOf(tx, &d), reason)
	}
}

// miss counts a failure to improve. A run of them stops the goal until the owner answers.
func (s *study) miss(tx *kernel.Tx) error {
	tx.Put(s)
	s.Misses++
	if s.Misses < s.Patience || tx.Goal().State != kernel.GoalActive {
		return nil
	}
	id, err := extend.AddGate(tx, kernel.AddGate{ID: "keep-going", Approval: true, Question: fmt.Sprintf(
		"%s in a row did not improve %s. Keep going?", words.Count(s.Misses, "experiment"), s.Metric)})
	tx.Note("the research stops until the owner answers %s: %s in a row did not improve %s", id, words.Count(s.Misses, "experiment"), s.Metric)
	s.Misses = 0
	return err
}
