package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/kernel"
)

// contract is a hand-written contract while it is read.
type contract struct {
	*Goal
	todos   map[string]*kernel.Todo
	gateIDs map[string]bool
	// claimed lists the todos that a claim names.
	claimed []*kernel.Todo
}

// contractSections are the keys by which a file is known to be meant as a contract.
var contractSections = []string{"goal", "goals", "objective", "todo", "todos", "gate", "claim", "evidence", "budget"}

func parseContract(top *fields, size int) (*Goal, error) {
	goal := top.object("objective", "goal", "goals")
	objective := goal.word("objective")
	if err := cmp.Or(top.err, goal.err); err != nil {
		return nil, err
	}
	if objective == "" {
		return nil, errors.New("a contract needs `goal:` with an `objective:` indented under it, and this has none")
	}
	c := contract{Goal: newGoal(contractKind, GoalID(goal.word("id", "goal_id")), objective), todos: map[string]*kernel.Todo{}, gateIDs: map[string]bool{}}
	doc := c.Goal.Goal
	doc.ID = cmp.Or(doc.ID, "goal_"+hash(8, objective))
	doc.Scope = goal.text("scope")
	doc.Authority = goal.text("authority")
	doc.DoneWhen = command(goal.word("done_when"))
	states := []string{"active running open", "paused stopped", "complete completed done", "archived"}
	doc.State = kernel.GoalState(cmp.Or(goal.choose("state", states...), goal.choose("status", states...)))
	c.keepRest("goal", goal)
	for _, section := range []struct {
		bare  string
		names []string
		read  func(f *fields)
	}{
		{"action", []string{"todo", "todos"}, c.todo},
		{"", []string{"claim", "claims"}, c.claim},
		{"question", []string{"gate", "gates"}, c.gate},
		{"value", []string{"evidence"}, c.evidence},
		{"", []string{"budget"}, c.budget},
	} {
		for f := range top.objects(section.bare, section.names...) {
			section.read(f)
			if err := cmp.Or(f.err, c.checkRoom(size)); err != nil {
				return nil, err
			}
		}
		if top.err != nil {
			return nil, top.err
		}
	}
	for _, t := range c.Todos {
		vouch(t, "marked done in the contract")
	}
	c.keepRest("", top)
	return c.Goal, cmp.Or(top.err, goal.err)
}

func (c *contract) todo(f *fields) {
	t := &kernel.Todo{
		ID: slug(f.word("id", "todo_id")), Text: f.word("action", "text", "title"), Priority: f.priority(),
		Role: kernel.Role(f.choose("role", "agent", "user owner human")), Reason: f.text("reason"),
		After: f.ids("after", "depends_on"), Parent: slug(f.word("parent")), Capability: slug(f.word("capability")),
		Verify: command(f.word("verify")), HandoffWhen: f.text("handoff_when"), MaxAttempts: f.count("max_attempts"),
		// Whether it is claimed is for the claim section to say.
		Status: kernel.Status(f.choose("status", "open ready todo pending claimed in_progress doing running active", "blocked", "deferred waiting",
			"done complete completed closed", "superseded cancelled canceled dropped")),
	}
	t.ID = cmp.Or(t.ID, "todo_"+hash(12, t.Text))
	if t.Text == "" {
		f.fail("action", "", "what is to be done")
	} else if c.todos[t.ID] != nil {
		f.fail("id", t.ID, "each todo an id of its own")
	}
	t.Imported = c.unmapped("todo", f.rest())
	c.Todos = append(c.Todos, t)
	c.todos[t.ID] = t
	c.count(t)
}

// subject gives the todo that a section is about: the one that it names, the only
// one, or the only one that is claimed. It is nil if that cannot be told.
func (c *contract) subject(f *fields) *kernel.Todo {
	switch id := slug(f.word("todo_id", "todo")); {
	case id != "" && c.todos[id] == nil:
		f.fail("todo_id", id, "the id of a todo in this file")
	case id != "":
		return c.todos[id]
	case len(c.Todos) == 1:
		return c.Todos[0]
	case len(c.claimed) == 1:
		return c.claimed[0]
	}
	return nil
}

func (c *contract) claim(f *fields) {
	t, by, until := c.subject(f), f.word("claimed_by", "by", "agent"), f.time("lease_expires_at", "expires_at")
	if t == nil || slices.Contains(c.claimed, t) {
		if len(f.rest()) > 0 || by != "" {
			f.err = cmp.Or(f.err, fmt.Errorf("%s needs the todo_id of a todo that no other claim names", f.where))
		}
		return
	}
	t.Capability = cmp.Or(slug(f.word("capability")), t.Capability)
	t.HandoffWhen = cmp.Or(f.text("handoff_when"), t.HandoffWhen)
	c.keepRest("claim", f)
	if by == "" {
		return
	}
	a := c.agent(by)
	if t.Capability != "" && !slices.Contains(a.Capabilities, t.Capability) {
		a.Capabilities = append(a.Capabilities, t.Capability)
	}
	c.claimed = append(c.claimed, t)
	assign(t, kernel.Lease{By: a.ID, ExpiresAt: until})
}

// assign gives a todo to an agent in the way that its status allows.
func assign(t *kernel.Todo, lease kernel.Lease) {
	switch {
	case t.Finished():
		t.EndedBy = lease.By
	case t.Role != kernel.RoleUser && (t.Status == "" || t.Status == kernel.Open):
		t.Status, t.Claim = kernel.Claimed, &lease
	default:
		t.For = lease.By
	}
}

func (c *contract) gate(f *fields) {
	status := f.choose("status", "pending open waiting blocked", "answered resolved closed done", "approved", "rejected denied", "withdrawn cancelled canceled none clear cleared")
	gate := &kernel.Gate{
		ID: slug(f.word("id", "gate_id")), Question: f.word("question", "text"), Options: f.list("options"), Answer: f.word("answer"),
		Kind: kernel.GateKind(f.choose("kind", "question", "approval")), Blocks: f.ids("blocks", "todo_id"), Fallback: slug(f.word("fallback")),
	}
	if gate.Question == "" {
		if status == "pending" || status == "" {
			f.fail("question", "", "the question that a person is to answer")
		}
		c.keepRest("gate", f)
		return
	}
	gate.ID = cmp.Or(gate.ID, "gate_"+hash(8, gate.Question))
	gate.WholeGoal = !f.flag("non_blocking") && len(gate.Blocks) == 0
	if f.flag("approval") {
		gate.Kind = kernel.Approval
	}
	switch {
	case status == "approved", status == "rejected":
		gate.Kind = kernel.Approval
		gate.Status = kernel.Answered
		gate.Note = gate.Answer
		gate.Answer = decision(status)
	case status == "withdrawn":
		gate.Status, gate.Note, gate.Answer = kernel.Withdrawn, gate.Answer, ""
	case status == "pending":
		gate.Note, gate.Answer = gate.Answer, ""
	case gate.Kind == kernel.Approval && (status != "" || gate.Answer != ""):
		if decision(gate.Answer) == "" {
			f.fail("answer", gate.Answer, "approve or reject")
		}
		gate.Status, gate.Answer = kernel.Answered, decision(gate.Answer)
	case status != "" || gate.Answer != "":
		gate.Status, gate.Answer = kernel.Answered, cmp.Or(gate.Answer, "answered before the import")
	}
	if c.gateIDs[gate.ID] {
		f.fail("id", gate.ID, "each gate an id of its own")
	}
	gate.Imported, c.gateIDs[gate.ID] = c.unmapped("gate", f.rest()), true
	c.gates = append(c.gates, gate)
}

// decision reads the answer to an approval, and gives "" for one that is neither.
func decision(word string) string {
	switch normal(word) {
	case "approve", "approved", "yes":
		return kernel.Approve
	case "reject", "rejected", "no":
		return kernel.Reject
	}
	return ""
}

func (c *contract) evidence(f *fields) {
	t := c.subject(f)
	e := kernel.Evidence{Type: cmp.Or(normal(f.word("type")), kernel.TypeText), Value: f.text("value", "text", "path", "url"), By: author}
	rest := c.unmapped("evidence", f.rest())
	var details []string
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		details = append(details, name+": "+rest[name])
	}
	if len(details) > 0 {
		e.Detail = "the contract says " + strings.Join(details, ", ")
	}
	switch {
	case e.Value == "" && e.Detail == "":
	case t == nil:
		c.keep("evidence that names no todo", e.Type+" "+e.Value+"\n"+e.Detail)
	default:
		t.Evidence, c.parts = append(t.Evidence, e), c.parts+evidenceParts
	}
}

func (c *contract) budget(f *fields) {
	t, limit, used := c.subject(f), f.count("max_attempts"), f.count("attempts_used")
	if stop := f.text("stop_when"); stop != "" {
		c.lesson("Stop when " + stop)
	}
	c.Goal.Goal.Settings.MaxAttempts = limit
	c.keepRest("budget", f)
	if t == nil && used > 0 {
		c.keep("budget.attempts_used", fmt.Sprint("attempts_used: ", used))
	}
	if t == nil {
		return
	}
	t.Attempts.Failed = used
	if limit > 0 && used >= limit && !t.Finished() {
		c.gates = append(c.gates, &kernel.Gate{
			ID: "stalled-" + t.ID, Kind: kernel.Brake, Blocks: []string{t.ID}, Agent: c.agent(author).ID, Options: []string{"retry", "drop"},
			Question: fmt.Sprintf("The contract says that %s has used %d of %d attempts. Should agents retry it, or drop it?", t.ID, used, limit),
		})
	}
}
