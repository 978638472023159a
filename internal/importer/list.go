package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// list is a Markdown plan, or a text with a todo on each line, while it is read.
type list struct {
	*plan
	*outline
	// path is where the file is, as an agent would name it, and "" for standard input.
	path string
	// used has the lines that a todo holds.
	used []bool
}

// parseList reads a text as the kind of list or plan that it is. With bare, lines without bullets are todos too.
func parseList(path, text string, bare bool) (*Goal, error) {
	doc, err := checklist.Scan(text)
	if err != nil {
		return nil, err
	}
	g, err := newList(doc, path).read(bare)
	if err != nil {
		return nil, err
	}
	if g.Plan != "" || doc.HasMarks() {
		g.mayBeChecklist(path, text)
	}
	return g, nil
}

// parseChecklist reads a text as a plain checklist, whatever kind of plan it is.
func parseChecklist(path, text string) (*Goal, error) {
	doc, err := checklist.Scan(text)
	if err != nil {
		return nil, err
	}
	doc.DropMarks()
	l := newList(doc, path)
	return l.checklist(l.shape(), l.listed())
}

func newList(doc *checklist.Document, path string) *list {
	return &list{outline: newOutline(doc), path: path, used: make([]bool, len(doc.Lines))}
}

func (l *list) read(bare bool) (*Goal, error) {
	boxes, err := l.items(checklist.Box, l.isWork)
	if err != nil {
		return nil, err
	}
	switch {
	case l.isSpecKit(boxes):
		return l.specKit(boxes)
	case l.isKiro(boxes):
		return l.kiro(boxes)
	case len(l.steps) > 0 && l.stepsOutrank(l.steps, boxes):
		return l.headingSteps(l.steps)
	case len(boxes) > 0 && !l.areCriteria(boxes):
		return l.boxes(boxes)
	case l.count[checklist.Bullet]+l.count[checklist.Box] > 0:
		return l.bullets()
	case l.isWriting() || !bare && isMarkdown(l.path) && len(l.Sections) > 1:
		return l.planningTodo()
	case bare:
		return l.checklist(checklist.Plain, nil)
	}
	return nil, errUnknownKind
}

func isMarkdown(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".md" || ext == ".markdown"
}

func (l *list) items(shape checklist.Shape, filter func(at int) bool) ([]checklist.Item, error) {
	items, complete := l.Items(shape, filter, kernel.MaxTodos)
	if !complete {
		return nil, errTooManyTodos
	}
	depths := make([]int, len(items)+1)
	for i, item := range items {
		if depths[i+1] = depths[item.Parent] + 1; depths[i+1] > maxNesting {
			return nil, errTooDeep
		}
	}
	return items, nil
}

// start begins the plan, which is named after its file, or after the directory of a file that all such plans have.
// A plan in prose is named after its title, as harnesses write each new one over the last.
func (l *list) start(kind string) {
	file := filepath.Base(cmp.Or(l.path, "list"))
	stem := strings.TrimSuffix(file, filepath.Ext(file))
	name := stem
	if dir := filepath.Base(filepath.Dir(l.path)); dir != "." && (strings.EqualFold(stem, "tasks") || strings.EqualFold(stem, "plan")) {
		name = dir
	}
	title := l.Title
	if title != "" && l.Sections[1].Level > 1 && (l.roles[1] != unknownPart || slices.Contains(l.steps, 1)) {
		title = "" // it heads the first part, and not the whole
	}
	if kind == proseKind && title != "" {
		name = quoted(title, 40)
	}
	l.plan = newPlan(kind, name, cmp.Or(title, "Finish the plan "+file))
	l.Goal.Goal.ID = cmp.Or(GoalID(strings.ToLower(stem)), kind)
	l.isList = true
}

// todo returns what any item tells: whether it is done, and where it stands.
func (l *list) todo(item checklist.Item, text string) *kernel.Todo {
	t := &kernel.Todo{Text: text}
	l.used[item.At] = true
	for _, at := range item.More {
		l.used[at] = true
	}
	if item.State == checklist.Ticked {
		t.Status = kernel.Done
		vouch(t, "ticked in the checklist")
	}
	if item.Optional {
		t.Priority = "P4"
	}
	if heading := l.HeadingOver(item.At); heading != "" {
		keepField(t, kernel.ImportedHeading, cutWords(heading, longestHeading))
	}
	return t
}

// longestHeading is how much of a heading each todo under it repeats.
const longestHeading = 300

// addItem adds the todo of an item, and says what its box did.
func (l *list) addItem(t *kernel.Todo, item checklist.Item) {
	l.add(t)
	if item.State == checklist.Marked {
		l.begun(t, "under way")
	}
	if item.Optional && !t.Finished() {
		t.Details = strings.TrimSpace("Its plan has it as optional.\n\n" + t.Details)
		l.remark(t.ID, "optional, and so P4")
	}
}

// split returns an item's first paragraph, and the rest of what is under it.
func (l *list) split(item checklist.Item) (text, details string) {
	parts, more := []string{item.Text}, item.More
	for next := int32(item.At + 1); len(more) > 0 && more[0] == next; next++ {
		line := l.Lines[next]
		if line.Shape != checklist.Plain || line.Text[0] == '_' || line.Text[0] == '*' {
			break
		}
		parts, more = append(parts, line.Text), more[1:]
	}
	return strings.Join(parts, " "), l.Quote(more)
}

// checklist reads items that have no order but their place.
func (l *list) checklist(shape checklist.Shape, filter func(at int) bool) (*Goal, error) {
	items, err := l.items(shape, filter)
	if err != nil {
		return nil, err
	}
	if shape == checklist.Plain && len(items) > 1 && strings.TrimRight(items[0].Text, ":：") != items[0].Text {
		l.used[items[0].At], items = true, items[1:] // a title
	}
	l.start(checklistKind)
	l.Plan, l.Goal.Goal.Objective = "", cmp.Or(l.Title, "Finish the checklist "+filepath.Base(l.path))
	l.addWhole(items)
	return l.finish()
}

// addWhole adds items whose text is all that is written under them, but for code.
func (l *list) addWhole(items []checklist.Item) {
	for _, item := range items {
		t := l.todo(item, l.Whole(item))
		if item.Parent > 0 {
			t.Parent = l.Todos[item.Parent-1].ID
		}
		t.ID = l.wordsID(t.Parent, t.Text)
		t.Details = l.Quote(slices.DeleteFunc(slices.Clone(item.More), func(at int32) bool { return l.Lines[at].Shape != checklist.Code }))
		l.addItem(t, item)
	}
}

// boxes reads a list of check boxes: Ralph's fix plan if its headings are priorities, and else a checklist.
func (l *list) boxes(items []checklist.Item) (*Goal, error) {
	if !slices.ContainsFunc(items, func(item checklist.Item) bool { return l.priorityAt(item.At) != "" }) {
		return l.checklist(checklist.Box, l.isWork)
	}
	l.start(ralphKind)
	l.addWhole(items)
	for i, t := range l.Todos {
		if priorityTag(t.Text) == "" {
			t.Priority = cmp.Or(t.Priority, l.priorityAt(items[i].At))
		}
		if !t.Finished() && l.roleAt(items[i].At) == finishedPart {
			l.remark(t.ID, "open, as they are not ticked, though their heading says that they are done")
		}
	}
	return l.finish()
}

// priorityTag reads a leading [P0] to [P4], or gives "".
func priorityTag(text string) kernel.Priority {
	tag := strings.ToUpper(text[:min(len(text), 4)])
	if len(tag) == 4 && tag[:2] == "[P" && tag[2] >= '0' && tag[2] <= '4' && (tag[3] == ']' || tag[3] == '-') {
		return kernel.Priority(tag[1:3])
	}
	return ""
}

// finish keeps the lines that no todo holds, and says where they are.
func (l *list) finish() (*Goal, error) {
	if len(l.Todos) == 0 {
		return nil, errNoTodo
	}
	var kept []int32
	var places []string
	for at := 0; at < len(l.Lines); at++ {
		if !l.isLeft(at) {
			continue
		}
		first, last, section := at, at, l.headingSection(at)
		if section.Start >= 0 && !l.used[section.Start] {
			kept, l.used[section.Start] = append(kept, int32(section.Start)), true
		}
		for ; at < len(l.Lines) && !l.used[at] && l.Lines[at].Shape != checklist.Heading; at++ {
			if l.isLeft(at) {
				kept, last = append(kept, int32(at)), at
			}
		}
		at = max(at-1, first)          // the line that ended them may be left too
		if len(places) >= namedItems { // of the rest, only their number is told
			places = append(places, "")
			continue
		}
		place := strconv.Itoa(first + 1)
		if last > first {
			place += fmt.Sprint("-", last+1)
		}
		if section.Title != l.Title && section.Title != "" {
			place += " (" + quoted(section.Title, 40) + ")"
		}
		places = append(places, place)
	}
	if len(kept) > 0 {
		l.keep("prose around the list", l.Quote(kept))
		l.LeftOut = "lines " + words.List(places, namedItems)
	}
	if l.Unclosed > 0 {
		l.note("line %d opens a block of code or a comment that is never closed, so nothing after it is a todo", l.Unclosed)
	}
	return l.plan.finish()
}

func (l *list) isLeft(at int) bool {
	line := l.Lines[at]
	return !l.used[at] && line.Text != "" && (line.Shape != checklist.Heading || l.standsAlone(at))
}

// standsAlone reports whether a heading has nothing under it and may be work, so that it would go unmentioned.
func (l *list) standsAlone(at int) bool {
	s := l.Sections[l.Lines[at].Section]
	if kind, _ := stepKind(s.Title); kind == noStep && l.Kind != proseKind || s.Title == l.Title {
		return false
	}
	return !slices.ContainsFunc(l.Lines[at+1:s.End], func(line checklist.Line) bool { return line.Text != "" })
}
