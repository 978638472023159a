package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// stepLabel matches the start of a step's heading: "Task 1:", "Step 2 -", "US-003:", "Phase 4", "5." or "6.1".
var stepLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[^\pL\pN]*(?:(task|step|story|user story|us|phase|stage|milestone|步骤|任务|阶段)[ #-]*\d+(?:\.\d+)*[a-z]?\b|第[一二三四五六七八九十\d]+(阶段|步)|\d{1,3}(?:(?:\.\d+)+\.?|[.)、:])(?:[\s*]|$))[\s*.:：)—–-]*`)
})

// The kinds of numbered heading. A phase or a bare number gives way to the named steps under it.
const (
	noStep = iota
	numberedStep
	phaseStep
	namedStep
)

// stepKind returns what kind of step a heading is, and its words without the label.
func stepKind(title string) (kind int, text string) {
	m := stepLabel().FindStringSubmatch(title[:min(len(title), longestHeading)])
	if m == nil {
		return noStep, title
	}
	text = title[len(m[0]):]
	if strings.Count(text, "**")%2 == 1 {
		text = strings.Replace(text, "**", "", 1)
	}
	text = cmp.Or(strings.TrimSpace(text), title)
	switch strings.ToLower(m[1] + m[2]) {
	case "":
		return numberedStep, text
	case "phase", "stage", "milestone", "阶段":
		return phaseStep, text
	}
	return namedStep, text
}

func (o *outline) findSteps() []int {
	kinds, holds := make([]int, len(o.Sections)), make([]bool, len(o.Sections))
	chapters := map[int]bool{} // the sections whose numbered headings are a document's chapters, as one of them is "Background"
	for i, s := range slices.Backward(o.Sections) {
		if above := o.roles[s.Parent]; above == excludedPart || s.Level == 1 && s.Title == o.Title {
			continue
		}
		kinds[i], _ = stepKind(s.Title)
		if kinds[i] == numberedStep && o.roles[s.Parent] >= notesPart {
			kinds[i] = noStep
		} else if kinds[i] == numberedStep && o.roles[i] >= contextPart && o.roles[s.Parent] == unknownPart {
			chapters[s.Parent] = true
		}
		holds[s.Parent] = holds[s.Parent] || holds[i] || kinds[i] == namedStep && s.Level < checklist.LabelLevel
	}
	var named, numbered []int
	end := 0
	for i, s := range o.Sections {
		switch {
		case s.Start < end, kinds[i] == noStep, kinds[i] < namedStep && holds[i], kinds[i] == numberedStep && chapters[s.Parent]:
			continue
		case kinds[i] == numberedStep:
			numbered = append(numbered, i)
		default:
			named = append(named, i)
		}
		end = s.End
	}
	if len(named) > 0 {
		return named
	}
	return o.oneSeries(numbered, func(i int) int { return o.Sections[i].Parent })
}

// oneSeries chooses, of numbered things in several sections, those that are the steps. It returns none if that cannot be told.
func (o *outline) oneSeries(all []int, sectionOf func(int) int) []int {
	for _, r := range []role{stepsPart, approachPart, unknownPart} {
		chosen := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return o.roles[sectionOf(i)] != r })
		if len(chosen) == 0 {
			continue
		}
		if r != stepsPart && (sectionOf(chosen[0]) != sectionOf(chosen[len(chosen)-1]) || len(chosen) == 1) {
			return nil
		}
		if r == unknownPart && !o.mayHoldSteps(sectionOf(chosen[0])) {
			return nil
		}
		return chosen
	}
	return nil
}

// mayHoldSteps reports whether what is numbered in a section of unknown purpose can be the work, and not the parts of
// a design: its heading speaks of work, or no other section could hold that.
func (o *outline) mayHoldSteps(place int) bool {
	s := o.Sections[place]
	name := headingName(s.Title)
	if place == 0 || s.Title == o.Title || slices.ContainsFunc([]string{"step", "task", "plan", "implement", "change", "fix", "work", "order"}, func(stem string) bool {
		return strings.Contains(" "+name, " "+stem)
	}) {
		return true
	}
	for i, other := range o.Sections {
		isBeside := other.End <= s.Start || other.Start >= s.End
		if isBeside && other.Level <= s.Level && other.Title != o.Title && o.roles[i] <= approachPart {
			return false
		}
	}
	return true
}

// stepsOutrank reports whether the numbered headings are the work, and the boxes their details or the plan's criteria.
// Headings that only group the boxes are a checklist's.
func (l *list) stepsOutrank(steps []int, boxes []checklist.Item) bool {
	kind, _ := stepKind(l.Sections[steps[0]].Title)
	first, last := l.Sections[steps[0]].Start, l.Sections[steps[len(steps)-1]].End
	within := slices.ContainsFunc(boxes, func(box checklist.Item) bool { return box.At > first && box.At < last })
	switch {
	case !within:
		return l.areCriteria(boxes) || kind == namedStep
	case kind == namedStep:
		return l.count[checklist.Plain] >= len(steps) || l.count[checklist.Code] > 0 || l.has(criteriaPart, contextPart, excludedPart)
	}
	return l.areCriteria(boxes) || kind == numberedStep && l.isWritten()
}

// areCriteria reports whether all the boxes say how some other work is judged.
func (l *list) areCriteria(boxes []checklist.Item) bool {
	return (len(boxes) == 0 || l.isWritten() || l.has(stepsPart) || len(l.steps) > 0) &&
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
		_, text := stepKind(s.Title)
		item := checklist.Item{At: s.Start}
		boxes, ticked := 0, 0
		for at := s.Start + 1; at < l.endOfStep(place, steps[n+1:]); at++ {
			if line := l.Lines[at]; line.Text != "" {
				item.More = append(item.More, int32(at))
				if line.Shape == checklist.Box {
					boxes++
				}
				if line.State == checklist.Ticked {
					ticked++
				}
			}
		}
		text, done := cutDoneMark(text)
		if done || strings.HasPrefix(s.Title, "✅") || boxes > 0 && ticked == boxes {
			item.State = checklist.Ticked
		}
		t := l.todo(item, text)
		t.ID, t.Details = l.wordsID("", text), l.Quote(item.More)
		l.add(t)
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

// cutDoneMark returns a heading without the mark by which people say that it is done.
func cutDoneMark(text string) (rest string, done bool) {
	for _, mark := range []string{"✅ done", "✅ complete", "✅ completed", "(done)", "(complete)", "(completed)", "[done]", "✅", "✓"} {
		if end := len(text) - len(mark); end > 0 && strings.EqualFold(text[end:], mark) {
			return strings.TrimRight(text[:end], " —–-"), true
		}
	}
	return text, false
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
		return l.checklist(checklist.Bullet, func(at int) bool { return l.roleAt(at) == stepsPart })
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
		t := l.todo(item, text)
		t.ID, t.Details = l.wordsID("", text), details
		l.add(t)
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
