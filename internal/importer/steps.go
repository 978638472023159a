package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"loopx/internal/text/checklist"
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

// findSteps returns the places of the sections that are a plan's steps.
func (o *outline) findSteps() []int {
	// inner has, for each section, the highest kind of step among the headings under it.
	kinds, inner := make([]int, len(o.Sections)), make([]int, len(o.Sections))
	chapters := map[int]bool{} // the sections whose numbered headings are a document's chapters, as one of them is "Background"
	for i, s := range slices.Backward(o.Sections) {
		if above := o.roles[s.Parent]; above == excludedPart || s.Level == 1 && s.Title == o.Title {
			chapters[i] = chapters[i] || namesADesign(s.Title)
			continue
		}
		kinds[i], _ = stepKind(s.Title)
		if kinds[i] == numberedStep && o.roles[s.Parent] >= notesPart {
			kinds[i] = noStep
		} else if kinds[i] == numberedStep && o.roles[i] >= contextPart && o.roles[s.Parent] == unknownPart {
			chapters[s.Parent] = true
		}
		if s.Level < checklist.LabelLevel {
			inner[s.Parent] = max(inner[s.Parent], inner[i], kinds[i])
		}
	}
	// Numbered headings under "Steps" or "Changes" are the steps, whatever each of them is divided into.
	isWhole := func(i int) bool {
		above := o.Sections[i].Parent
		return kinds[i] == numberedStep && inner[i] > numberedStep && (o.roles[above] == stepsPart || o.roles[above] == approachPart)
	}
	var named, numbered []int
	end := 0
	for i, s := range o.Sections {
		switch {
		case s.Start < end, kinds[i] == noStep, kinds[i] < inner[i] && !isWhole(i), kinds[i] == numberedStep && chapters[s.Parent]:
			continue
		case kinds[i] == numberedStep:
			numbered = append(numbered, i)
		default:
			named = append(named, i)
		}
		end = s.End
	}
	numbered = o.oneSeries(numbered, func(i int) int { return o.Sections[i].Parent })
	if named = o.withoutMentions(named, kinds); len(named) == 0 {
		return numbered
	}
	return named
}

// namesADesign reports whether a title is that of a design, whose numbered headings are no work.
func namesADesign(title string) bool {
	name := " " + strings.ToLower(title)
	return slices.ContainsFunc([]string{" design", " design doc", " design document", " architecture", " specification", "设计"}, func(end string) bool {
		return strings.HasSuffix(name, end)
	})
}

// withoutMentions drops the headings that have a step's label and only speak of the steps, or of other work.
func (o *outline) withoutMentions(named, kinds []int) []int {
	isLabel := func(i int) bool { return o.Sections[i].Level == checklist.LabelLevel }
	isBeside := func(i int) bool { return o.roles[o.Sections[i].Parent] >= notesPart }
	// Those under "Rollback" or "Testing" are the work only if they carry its count on, or nothing else can be it.
	if o.has(stepsPart, approachPart) || slices.ContainsFunc(named, func(i int) bool { return !isBeside(i) }) {
		last, lastKind := 0, noStep
		named = slices.DeleteFunc(named, func(i int) bool {
			n := stepNumber(o.Sections[i].Title)
			if isBeside(i) && (kinds[i] != lastKind || n <= last) && !o.liesIn(i, stepsPart, approachPart) {
				return true
			}
			last, lastKind = n, kinds[i]
			return false
		})
	}
	// "Phase 1 is complete when:" is a sentence, where the steps are headings.
	if slices.ContainsFunc(named, func(i int) bool { return !isLabel(i) }) {
		named = slices.DeleteFunc(named, func(i int) bool { return isLabel(i) && kinds[i] == phaseStep })
	}
	// Phases that stand apart from all the tasks are a schedule of those.
	withTasks := map[int]bool{}
	for _, i := range named {
		if kinds[i] != namedStep || isLabel(i) {
			continue
		}
		withTasks[o.Sections[i].Parent] = true
		for place := range o.Around(o.Sections[i].Start) {
			withTasks[o.Sections[place].Parent] = withTasks[o.Sections[place].Parent] || kinds[place] == phaseStep
		}
	}
	return slices.DeleteFunc(named, func(i int) bool {
		return kinds[i] == phaseStep && len(withTasks) > 0 && !withTasks[o.Sections[i].Parent]
	})
}

// liesIn reports whether a section around the one at place has one of the roles.
func (o *outline) liesIn(place int, wanted ...role) bool {
	for around := range o.Around(o.Sections[place].Start) {
		if around != place && slices.Contains(wanted, o.roles[around]) {
			return true
		}
	}
	return false
}

// stepNumber returns the first number in a step's heading, or 0.
func stepNumber(title string) int {
	const digits = "0123456789"
	title = title[max(strings.IndexAny(title, digits), 0):]
	n, _ := strconv.Atoi(title[:len(title)-len(strings.TrimLeft(title, digits))])
	return n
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
