package importer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"loopx/gitstate"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// author signs what an import brings, where its source names no one.
const author = "import"

// Goal is all that a source says of one goal.
type Goal struct {
	Kind string
	Goal *kernel.Goal
	// Loose says that the source is only todos, which may join a goal that exists.
	Loose bool
	// Apart says that it is one of a file's several lists, each of which needs a goal of its own.
	Apart bool
	// Plan is the name of a plan whose todos' ids may be those of another. See [Goal.Place].
	Plan  string
	Todos []*kernel.Todo
	// Roots are the paths at which the source knows the project.
	Roots []string
	// Private says that the goal was private, and Kept is its private entries.
	Private bool
	Kept    []gitstate.PrivateEntry

	// Unmapped counts, by what they are, the things that have no place here and are kept as they came.
	Unmapped map[string]int
	// Notes tell where the meaning had to change.
	Notes []string
	// LeftOut names the lines of a list that no todo holds.
	LeftOut string

	isList bool
	// asChecklist reads a plan as a plain checklist, and apart returns the items that only this reading has.
	asChecklist func() (*Goal, error)
	apart       func() []plainItem
	// parts counts what the source has brought beside documents. See [Goal.checkRoom].
	parts int
	// sourceIDs are the todos' ids before they were placed, and within what all start with.
	sourceIDs []string
	within    string

	gates []*kernel.Gate
	// others are its remaining documents.
	others []kernel.Document
	// history lists those of them that hold events.
	history []*Record
	agents  map[string]*kernel.Agent
}

func newGoal(kind, id, objective string) *Goal {
	return &Goal{
		Kind: kind, Goal: &kernel.Goal{ID: id, Objective: objective},
		Unmapped: map[string]int{}, agents: map[string]*kernel.Agent{},
	}
}

// Documents lists the goal's documents.
func (g *Goal) Documents() []kernel.Document {
	docs := append(make([]kernel.Document, 0, 1+len(g.Todos)+len(g.gates)+len(g.others)), g.Goal)
	for _, t := range g.Todos {
		docs = append(docs, t)
	}
	for _, gate := range g.gates {
		docs = append(docs, gate)
	}
	return append(docs, g.others...)
}

func (g *Goal) note(format string, args ...any) {
	g.Notes = append(g.Notes, quoted(fmt.Sprintf(format, args...), LongestNote))
}

// What a report holds at most: bytes in a note, and items that one names.
const (
	LongestNote = 4000
	namedItems  = 100
)

// quoted returns words of a source for a report. They are masked first, as a credential that is cut short is not known as one.
func quoted(text string, limit int) string {
	return words.Line(redact.Mask(cutWords(text, kernel.MaxText)), limit)
}

// cutWords shortens a text at a space, so that no credential is cut in two.
func cutWords(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return firstPart(text, limit) + " " + words.Ellipsis
}

// firstPart returns as much of a text as fits the limit, and ends it at a space if it has one.
func firstPart(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	part := strings.TrimSuffix(words.Cut(text, limit), words.Ellipsis)
	if end := strings.LastIndexAny(part, " \n"); end > 0 {
		return part[:end]
	}
	return part
}

// unmapped counts the fields left over from a thing, and gives them back to be stored on it.
func (g *Goal) unmapped(thing string, rest map[string]string) map[string]string {
	if len(rest) == 0 {
		return nil
	}
	for name := range rest {
		g.Unmapped[thing+"."+name]++
	}
	return rest
}

// keep stores text that belongs to no todo or gate, in as many records as it takes.
func (g *Goal) keep(what, text string) {
	if text = strings.TrimSpace(text); text != "" {
		g.Unmapped[what]++
	}
	for text != "" {
		part := firstPart(text, kernel.MaxText/2)
		g.others = append(g.others, &Record{ID: "text-" + hash(12, what, part), What: what, Text: part})
		text = strings.TrimSpace(text[len(part):])
	}
}

func (g *Goal) lesson(text string) {
	g.Goal.Lessons = append(g.Goal.Lessons, kernel.Lesson{ID: "lesson_" + hash(8, text), Text: text, By: author})
}

// agent registers the agent of this name.
func (g *Goal) agent(name string) *kernel.Agent {
	id := slug(name)
	if strings.EqualFold(id, kernel.Owner) {
		id = kernel.Owner
	}
	if g.agents[id] == nil {
		g.agents[id] = &kernel.Agent{ID: id}
		g.others = append(g.others, g.agents[id])
	}
	return g.agents[id]
}

func command(run string) *kernel.Command {
	if strings.TrimSpace(run) == "" {
		return nil
	}
	return &kernel.Command{Run: run, Author: author}
}

// say adds evidence or a note to a todo, unless there is none.
func say(t *kernel.Todo, kind, value string) {
	if strings.TrimSpace(value) != "" {
		t.Evidence = append(t.Evidence, kernel.Evidence{Type: kind, Value: value, By: author, At: t.EndedAt})
	}
}

// vouch gives a done todo that has no evidence its source's word for it.
func vouch(t *kernel.Todo, word string) {
	if t.Status == kernel.Done && !slices.ContainsFunc(t.Evidence, func(e kernel.Evidence) bool { return e.Type != kernel.TypeNote }) {
		say(t, kernel.TypeText, word)
	}
}

// hash gives a mark of n digits, for an id.
func hash(n int, parts ...string) string { return extend.Mark(parts...)[:n] }

// slug gives a name as an id. One that is an id already stays as it is.
func slug(name string) string { return slugWith(name, "_-.:@") }

// GoalID gives a name as a goal's id.
func GoalID(name string) string { return slugWith(name, "_-.") }

func slugWith(name, marks string) string {
	if name = strings.TrimSpace(name); name == "" {
		return ""
	}
	alphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	isGap := func(r rune) bool { return !alphanumeric(r) && !unicode.IsMark(r) && !strings.ContainsRune(marks, r) }
	id := name[:min(len(name), kernel.MaxText)]
	if strings.ContainsFunc(id, isGap) {
		id = strings.Join(strings.FieldsFunc(id, isGap), "-")
	}
	id = strings.TrimLeftFunc(id, func(r rune) bool { return !alphanumeric(r) })
	if id == "" || len(id) > 80 || strings.Contains(id, "..") || strings.HasSuffix(id, ".") || strings.HasSuffix(id, ".lock") {
		start := strings.TrimSuffix(words.Cut(strings.ReplaceAll(id, ".", "-"), 60), words.Ellipsis)
		return strings.TrimPrefix(start+"-"+hash(8, name), "-")
	}
	return id
}

// untangle drops the links that name no todo or that close a circle, and keeps
// them among the todo's imported fields.
func (g *Goal) untangle() {
	if !g.hasLinks() {
		return
	}
	byID := g.byID()
	drop := func(t *kernel.Todo, field, id string) {
		keepField(t, field, id)
		g.Unmapped["todo."+field]++
	}
	children := map[string][]*kernel.Todo{}
	for _, t := range g.Todos {
		depth := 0
		for up := byID[t.Parent]; up != nil && up != t && depth < yamldoc.MaxDepth; up = byID[up.Parent] {
			depth++
			if up.Parent == t.ID {
				depth = yamldoc.MaxDepth
			}
		}
		if t.Parent != "" && (depth == 0 || depth == yamldoc.MaxDepth) {
			drop(t, "parent_not_linked", t.Parent)
			t.Parent = ""
		}
		children[t.Parent] = append(children[t.Parent], t)
	}
	// A todo waits for its children too. Entering one marks its ancestors, which
	// cannot end before it, so it is always a link in After that closes a circle.
	waiting, seen := map[string]int{}, map[string]bool{}
	mark := func(t *kernel.Todo, by int) {
		for ; t != nil; t = byID[t.Parent] {
			waiting[t.ID] += by
		}
	}
	var walk func(t *kernel.Todo)
	walk = func(t *kernel.Todo) {
		if seen[t.ID] {
			return
		}
		seen[t.ID] = true
		mark(t, 1)
		named := make(map[string]bool, len(t.After))
		t.After = slices.DeleteFunc(t.After, func(id string) bool {
			repeated := named[id]
			named[id] = true
			switch {
			case repeated:
			case byID[id] == nil:
				drop(t, "after_unknown", id)
			case waiting[id] > 0:
				drop(t, "after_circular", id)
			default:
				walk(byID[id])
				return false
			}
			return true
		})
		for _, child := range children[t.ID] {
			walk(child)
		}
		mark(t, -1)
	}
	for _, t := range g.Todos {
		walk(t)
	}
}

func (g *Goal) hasLinks() bool {
	return slices.ContainsFunc(g.Todos, func(t *kernel.Todo) bool { return t.Parent != "" || len(t.After) > 0 })
}

// oneLine returns a text with single spaces between its words. Of one that no todo can hold, it returns enough to show that.
func oneLine(text string) string {
	if len(text) > 2*kernel.MaxText {
		return text[:2*kernel.MaxText]
	}
	return strings.Join(strings.Fields(text), " ")
}

func (g *Goal) byID() map[string]*kernel.Todo {
	byID := make(map[string]*kernel.Todo, len(g.Todos))
	for _, t := range g.Todos {
		byID[t.ID] = t
	}
	return byID
}
