package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// stepsOutrank reports whether the numbered headings are the work, and the boxes their details or the plan's criteria.
// Headings that only group the boxes are a checklist's.
func (l *list) stepsOutrank(steps []int, boxes []checklist.Item) bool {
	kind, _ := stepKind(l.Sections[steps[0]].Title)
	boxed := 0
	for n, place := range steps {
		if slices.ContainsFunc(l.Lines[l.Sections[place].Start:l.endOfStep(place, steps[n+1:])], func(line checklist.Line) bool { return line.Shape == checklist.Box }) {
			boxed++
		}
	}
	switch {
	case l.areCriteria(boxes), kind == namedStep && boxed < len(steps):
		return true
	case kind == namedStep:
		return l.count[checklist.Plain] >= len(steps) || l.count[checklist.Code] > 0 || l.has(criteriaPart, contextPart, excludedPart)
	case boxed == 0:
		return kind == phaseStep && l.isWritten() && !slices.ContainsFunc(boxes, func(box checklist.Item) bool { return l.roleAt(box.At) == stepsPart })
	}
	return 2*boxed < len(steps) && len(boxes) <= len(steps) || kind == numberedStep && l.isWritten()
}

// areCriteria reports whether all the boxes say when some other work may begin, or how it is judged.
func (l *list) areCriteria(boxes []checklist.Item) bool {
	return (len(boxes) == 0 || l.isWritten() || l.has(stepsPart) || len(l.steps) > 0 || l.listsWork()) &&
		!slices.ContainsFunc(boxes, func(box checklist.Item) bool { return l.roleAt(box.At) != criteriaPart })
}

// headingSteps makes a todo of each step, with all that is under its heading as details.
func (l *list) headingSteps(steps []int) (*Goal, error) {
	if len(steps) > kernel.MaxTodos {
		return nil, errTooManyTodos
	}
	l.start(proseKind)
	for n, place := range steps {
		s := l.Sections[place]
		item := checklist.Item{At: s.Start}
		for at := s.Start + 1; at < l.endOfStep(place, steps[n+1:]); at++ {
			if l.Lines[at].Text != "" {
				item.More = append(item.More, int32(at))
			}
		}
		title, mark := cutMark(s.Title)
		_, text := stepKind(title)
		text, innerMark := cutMark(text)
		l.addStep(item, text, l.Quote(item.More), cmp.Or(mark, innerMark))
	}
	return l.inOrder(fmt.Sprintf("the headings from line %d on", l.Sections[steps[0]].Start+1))
}

// endOfStep returns where a step's lines end. One that is only a bold line takes the labels after it too, such as "Files:".
func (l *list) endOfStep(place int, later []int) int {
	for l.Sections[place].Level == checklist.LabelLevel && place+1 < len(l.Sections) && (len(later) == 0 || place+1 < later[0]) &&
		l.Sections[place+1].Level == checklist.LabelLevel && (len(later) > 0 || l.roles[place+1] < notesPart) {
		place++
	}
	return l.Sections[place].End
}

// bullets reads a text whose items have no boxes: a bare list, or a written plan that lists its steps.
func (l *list) bullets() (*Goal, error) {
	items, err := l.items(checklist.Bullet, nil)
	if err != nil {
		return nil, err
	}
	var numbered []int
	var among [excludedPart + 1]int
	for i, item := range items {
		if item.Parent == 0 {
			among[l.roleAt(item.At)]++
			if item.Numbered {
				numbered = append(numbered, i)
			}
		}
	}
	written := l.isWritten() || l.count[checklist.Box] > 0
	steps := l.oneSeries(numbered, func(i int) int { return int(l.Lines[items[i].At].Section) })
	switch {
	case len(steps) > 0 && (written || l.has(excludedPart, criteriaPart, stepsPart) && len(steps) >= among[unknownPart]+among[stepsPart]+among[approachPart]):
		return l.listedSteps(items, steps)
	case among[stepsPart] > 0 && (written || l.has(excludedPart, contextPart) && among[unknownPart] == 0):
		g, err := l.checklist(checklist.Bullet, func(at int) bool { return l.roleAt(at) == stepsPart })
		if err == nil {
			g.note(`it has no numbered steps, so the bullets under headings such as "Tasks" and "User stories" were taken for the work`)
		}
		return g, err
	case written || among[excludedPart] > 0 && among[unknownPart]+among[approachPart] == 0:
		return l.planningTodo()
	}
	return l.checklist(checklist.Bullet, l.listed())
}

// listedSteps makes a todo of each chosen item, with all up to the next one as details.
func (l *list) listedSteps(items []checklist.Item, steps []int) (*Goal, error) {
	l.start(proseKind)
	for n, i := range steps {
		item := items[i]
		item.More = nil
		last := n+1 == len(steps) || l.Lines[items[steps[n+1]].At].Section != item.Section && l.HeadingOver(items[steps[n+1]].At) != l.HeadingOver(item.At)
		for at := item.At + 1; at < len(l.Lines) && l.Lines[at].Shape != checklist.Heading && (last || at < items[steps[n+1]].At); at++ {
			line := l.Lines[at]
			if line.Text == "" {
				continue
			}
			if last && line.Indent <= item.Indent && line.Shape != checklist.Code {
				break
			}
			item.More = append(item.More, int32(at))
		}
		text, details := l.split(item)
		text, mark := cutMark(text)
		l.addStep(item, text, details, mark)
	}
	return l.inOrder(fmt.Sprintf("the numbered items from line %d on", items[steps[0]].At+1))
}

// inOrder has each step wait for the one before, and says what was taken for the steps.
func (l *list) inOrder(what string) (*Goal, error) {
	newSequence(l.plan, nil, nil).chain(l.Todos, nil)
	l.note("read %s as %s, each after the one before", what, words.Count(len(l.Todos), "step"))
	return l.finish()
}

// planningTodo stands for a plan whose steps cannot be told. It holds the plan, which not every clone may have.
func (l *list) planningTodo() (*Goal, error) {
	l.start(proseKind)
	where := "in this todo's details"
	if l.path != "" && filepath.IsLocal(l.path) {
		where = filepath.ToSlash(l.path)
	} else if l.path != "" {
		where = filepath.Base(l.path) + ", which is " + where
	}
	t := &kernel.Todo{
		Planning: "first",
		Text:     fmt.Sprintf("Read the plan %s, and add its steps as todos that can each be checked", where),
	}
	var all []int32
	for at, line := range l.Lines {
		if l.used[at] = true; line.Text != "" {
			all = append(all, int32(at))
		}
	}
	t.Details = l.Quote(all)
	t.ID = l.wordsID("planning", cmp.Or(l.Title, firstPart(t.Details, longestHeading)))
	l.add(t)
	l.note("its steps cannot be told from its prose, so there is one planning todo that points at it; headings such as `### 1. Title` would be read as steps")
	return l.finish()
}
