package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// The fields that a plan's todos keep among their imported ones.
const (
	planField   = "plan"
	unreadField = "after_unread"
)

// longestDetails leaves room in a text for what masking its credentials may add.
const longestDetails = kernel.MaxText - 4<<10

// plan is another tool's plan while it is read.
type plan struct {
	*Goal
	todos map[string]*kernel.Todo
	// remarks has, for each thing that the report is to say, the todos of which it is true.
	remarks map[string][]string
	order   []string
	// repeats counts how often each id, and each text that is marked, has come up.
	repeats map[string]int
	// size is that of a file of Task Master.
	size int
	err  error
}

// newPlan starts a plan. Its name tells it from others whose tasks have the same ids.
func newPlan(kind, name, objective string) *plan {
	name = cmp.Or(GoalID(strings.ToLower(name)), kind)
	p := &plan{Goal: newGoal(kind, name, objective), todos: map[string]*kernel.Todo{}, remarks: map[string][]string{}, repeats: map[string]int{}}
	p.Loose, p.Plan = true, name
	return p
}

// add takes a todo. One that has the id of an earlier one, in any letter case, gets another.
func (p *plan) add(t *kernel.Todo) {
	if len(p.Todos) == kernel.MaxTodos {
		p.err = cmp.Or[error](p.err, errTooManyTodos)
	}
	id, folded := t.ID, strings.ToLower(t.ID)
	if p.repeats[folded]++; p.repeats[folded] > 1 {
		t.ID = slug(id + "-" + p.mark(6, folded, strings.ToLower(t.Text)))
		p.remark(id+" as "+t.ID, "given an id of their own, as the source uses theirs twice")
	}
	p.todos[t.ID] = t
	p.Todos = append(p.Todos, t)
	if p.Plan != "" {
		keepField(t, planField, p.Plan)
	}
}

// wordsID returns an id that follows from an item's words, and so stays when lines are ticked, moved or added.
func (p *plan) wordsID(parent, text string) string {
	return wordsPrefix + p.mark(wordsDigits, parent, text)
}

const wordsPrefix, wordsDigits = "todo_", 12

// mark returns n digits that stand for a text within something, and for how often it has come up there.
func (p *plan) mark(n int, within, text string) string {
	same := within + " " + oneLine(text)
	p.repeats[same]++
	return hash(n, same, strconv.Itoa(p.repeats[same]))
}

// remark has the report say something of an item, together with the others of which it is true.
func (p *plan) remark(item, what string) {
	if p.remarks[what] == nil {
		p.order = append(p.order, what)
	}
	p.remarks[what] = append(p.remarks[what], item)
}

func keepField(t *kernel.Todo, name, value string) {
	if t.Imported == nil {
		t.Imported = map[string]string{}
	}
	if len(t.Imported[name]) <= kernel.MaxText { // past which it is refused anyway
		t.Imported[name] = strings.TrimSpace(t.Imported[name] + " " + value)
	}
}

// describe adds a paragraph to a todo's details, under a label if one is given.
func describe(t *kernel.Todo, label, text string) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return
	case label != "" && (strings.Contains(text, "\n") || text[0] == '-'):
		text = label + ":\n" + text
	case label != "":
		text = label + ": " + text
	}
	t.Details = strings.TrimSpace(t.Details + "\n\n" + text)
}

// begun notes that work on a todo has started. It stays open, since a claim needs a holder.
func (p *plan) begun(t *kernel.Todo, status string) {
	t.Details = strings.TrimSpace("Its plan had it as " + status + ", so look at what is there already.\n\n" + t.Details)
	p.remark(t.ID, status+" in the source, and open here")
}

// statusOf returns what a tracker's word for a status means. Claimed stands for work that has begun.
func statusOf(word string) (status kernel.Status, known bool) {
	switch normal(word) {
	case "", "open", "pending", "todo", "to_do", "backlog", "ready", "new", "not_started", "planned":
		return kernel.Open, true
	case "in_progress", "inprogress", "doing", "started", "active", "wip", "review", "in_review", "testing":
		return kernel.Claimed, true
	case "done", "complete", "completed", "closed", "finished", "resolved", "passed":
		return kernel.Done, true
	case "blocked":
		return kernel.Blocked, true
	case "deferred", "on_hold", "draft", "icebox", "later", "postponed":
		return kernel.Deferred, true
	case "cancelled", "canceled", "wontfix", "won't_fix", "won't_do", "wont_do", "dropped", "skipped", "rejected", "duplicate", "obsolete", "superseded", "archived":
		return kernel.Superseded, true
	}
	return "", false
}

// setStatus gives a todo the status that a tracker's word means, and reports whether it knows the word.
func (p *plan) setStatus(t *kernel.Todo, word string) bool {
	status, known := statusOf(word)
	switch status {
	case kernel.Claimed:
		p.begun(t, strconv.Quote(strings.ToLower(word)))
	case kernel.Done:
		t.Status = status
	case kernel.Blocked, kernel.Deferred, kernel.Superseded:
		t.Status, t.Reason = status, strings.ToLower(word)+" in its plan"
	}
	return known
}

// setAside defers a todo whose status has no known meaning.
func (p *plan) setAside(t *kernel.Todo, word string) {
	t.Status, t.Reason = kernel.Deferred, "its status in its plan is "+word
	p.remark(t.ID, fmt.Sprintf("deferred, as loopx does not know the status %q", word))
}

// takePriority reads a priority that loopx knows. Any other stays among the fields, to be kept and reported.
func takePriority(f *fields) kernel.Priority {
	tried := fields{values: map[string]value{"priority": f.values["priority"]}}
	priority := tried.priority()
	if tried.err == nil {
		f.take("priority")
	}
	return priority
}

// finish checks the links, and makes what is true of a parent true of its children.
func (p *plan) finish() (*Goal, error) {
	if p.err != nil {
		return nil, p.err
	}
	p.untangle()
	for _, t := range p.Todos {
		p.follow(t)
		vouch(t, "marked done in its plan")
		if len(t.Details) > longestDetails {
			p.keep("the details of "+t.ID, t.Details)
			t.Details = cutWords(t.Details, longestDetails) + "\nThe rest is in its plan."
		}
	}
	if err := p.inheritBlockers(); err != nil {
		return nil, err
	}
	for _, what := range p.order {
		p.note("%s: %s", what, words.List(p.remarks[what], namedItems))
	}
	return p.Goal, nil
}

// follow drops or defers an unfinished todo whose ancestor is so, since loopx would give it out.
func (p *plan) follow(t *kernel.Todo) {
	if t.Status == kernel.Blocked && slices.ContainsFunc(t.After, func(id string) bool { return !p.todos[id].Finished() }) {
		t.Status, t.Reason = "", "" // it goes on by itself when those end
	}
	for up := p.todos[t.Parent]; up != nil && t.Status == ""; up = p.todos[up.Parent] {
		if up.Status == kernel.Superseded || up.Status == kernel.Deferred || up.Status == kernel.Blocked {
			t.Status, t.Reason = up.Status, fmt.Sprintf("it is part of %s, which is %s", up.ID, up.Status)
			p.remark(t.ID, string(up.Status)+" with their parents")
		}
	}
	if up := p.todos[t.Parent]; up != nil && up.Status == kernel.Done && t.Status == "" {
		p.remark(t.ID, "open, though their parents are done")
	}
}
