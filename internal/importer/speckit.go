package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The patterns of spec-kit's tasks.md.
var (
	// specKitID matches T014 or T014a at the start of an item, bare, bold or in brackets.
	specKitID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)^[*`\\[]*([a-z]{1,2}-?\\d{2,5}(?:[.-]\\d{1,3})?[a-z]{0,2})[*`\\]:.]*(?:\\s+(?:[-–—:]\\s+)?|$)")
	})
	specKitDepends = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(\(\s*)?\b(depends(?: on)?|blocked by)\b[*:\s]+([^)\n]*)|\((?:after|requires):?\s+([^)\n]*)`)
	})
	storyHeading  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)user stor(y|ies)|\bUS-?\d`) })
	storyPriority = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:priority:?\s*|\()(P[0-4])\b`) })
)

// longestIntroduction is how much of what a phase says of itself each of its tasks repeats.
const longestIntroduction = 600

// cutTaskID returns the id that a task starts with, if any, and the rest of its text.
func cutTaskID(text string) (id, rest string) {
	m := specKitID().FindStringSubmatch(text[:min(len(text), 40)])
	if m == nil || len(m[0]) == len(text) {
		return "", text
	}
	digit := strings.IndexAny(m[1], "0123456789")
	return strings.ToUpper(m[1][:digit]) + strings.ToLower(m[1][digit:]), strings.TrimSpace(text[len(m[0]):])
}

// isSpecKit reports whether most boxes are tasks with ids such as T001. Where there are phases, only their boxes count.
func (l *list) isSpecKit(boxes []checklist.Item) bool {
	var tasks, all [2]int
	for _, box := range boxes {
		if box.Parent > 0 {
			continue
		}
		phased := min(l.phaseAt(box.At), 1)
		all[phased]++
		if id, _ := cutTaskID(box.Text); strings.HasPrefix(id, "T") {
			tasks[phased]++
		}
	}
	return 2*tasks[1] > all[1] || 2*(tasks[0]+tasks[1]) > all[0]+all[1]
}

// phaseAt returns the place of the innermost phase that a line lies in, or 0.
func (l *list) phaseAt(at int) int {
	for place := range l.Around(at) {
		s := l.Sections[place]
		if s.Level == checklist.LabelLevel {
			continue
		}
		kind, _ := stepKind(s.Title)
		if kind == phaseStep || strings.Contains(headingName(s.Title)+" ", "phase ") || s.Level == 2 && storyHeading().MatchString(words.Cut(s.Title, 16)) {
			return place
		}
	}
	return 0
}

// phase is the tasks under one heading of a spec-kit plan.
type phase struct {
	place int
	tasks []*kernel.Todo
	// untagged says that a task of it has no tag such as [US1].
	untagged     bool
	priority     kernel.Priority
	introduction string
}

func (l *list) specKit(boxes []checklist.Item) (*Goal, error) {
	l.start(specKitKind)
	var phases []*phase
	todos, parallel := make([]*kernel.Todo, len(boxes)+1), map[*kernel.Todo]bool{}
	phased := slices.ContainsFunc(boxes, func(box checklist.Item) bool { return l.phaseAt(box.At) > 0 })
	for i, box := range boxes {
		text, details := l.split(box)
		id, text := cutTaskID(text)
		place, parent := l.phaseAt(box.At), todos[box.Parent]
		if parent == nil && place == 0 && (id == "" && phased || !strings.HasPrefix(id, "T") && l.roleAt(box.At) >= notesPart) {
			continue // a checklist about the plan, or its criteria
		}
		if len(phases) == 0 || phases[len(phases)-1].place != place {
			phases = append(phases, l.newPhase(place, box.At))
		}
		ph := phases[len(phases)-1]
		text, tags := cutTags(text)
		t := l.todo(box, text)
		t.ID, t.Details, t.Priority = id, details, cmp.Or(t.Priority, ph.priority)
		describe(t, "Its phase", ph.introduction)
		if heading, title := t.Imported[kernel.ImportedHeading], l.Sections[place].Title; place > 0 && heading != "" && l.HeadingOver(box.At) != title {
			t.Imported[kernel.ImportedHeading] = cutWords(title, longestHeading) + " / " + heading // "Tests" alone says little
		}
		if parent != nil {
			t.Parent = parent.ID
		} else {
			ph.tasks, ph.untagged = append(ph.tasks, t), ph.untagged || !slices.ContainsFunc(tags, storyHeading().MatchString)
		}
		if id == "" {
			t.ID = l.wordsID(t.Parent, text)
		}
		l.addItem(t, box)
		todos[i+1], parallel[t] = t, slices.Contains(tags, "P")
	}
	links := newLinker(l.plan, func(word string) string { id, _ := cutTaskID(word + " x"); return id })
	links.sure = true
	for i, box := range boxes {
		if t := todos[i+1]; t != nil {
			links.readSpecKit(t, l.Whole(box))
		}
	}
	l.orderPhases(phases, newSequence(l.plan, parallel, nil))
	l.noteProseOrder()
	return l.finish()
}

func (l *list) newPhase(place, firstTask int) *phase {
	ph, s := &phase{place: place}, l.Sections[place]
	if m := storyPriority().FindStringSubmatch(s.Title); m != nil {
		ph.priority = kernel.Priority(strings.ToUpper(m[1]))
	}
	var lines []int32
	for at := s.Start + 1; place > 0 && at < firstTask && l.Lines[at].Shape != checklist.Heading && l.Lines[at].Shape != checklist.Box; at++ {
		if l.Lines[at].Shape == checklist.Plain {
			lines = append(lines, int32(at))
		}
	}
	whole := l.Quote(lines)
	if ph.introduction = cutWords(whole, longestIntroduction); ph.introduction == whole {
		for _, at := range lines {
			l.used[at] = true
		}
	}
	return ph
}

// cutTags returns the tags that a task starts with, and its text without [P], which says that it is parallel.
func cutTags(text string) (rest string, tags []string) {
	const longest = 12
	var kept strings.Builder
	for rest = text; strings.HasPrefix(rest, "[") && len(tags) < maxKeys; {
		tag, after, closed := strings.Cut(rest[1:], "]")
		if after = strings.TrimSpace(after); !closed || len(tag) > longest || after == "" || after[0] == '(' {
			break
		}
		if tags = append(tags, strings.ToUpper(tag)); !strings.EqualFold(tag, "P") {
			kept.WriteString("[" + tag + "] ")
		}
		rest = after
	}
	return kept.String() + rest, tags
}

// orderPhases makes phases follow each other. User stories wait only for what came before them all.
func (l *list) orderPhases(phases []*phase, s *sequence) {
	var front, stories []string
	for _, ph := range phases {
		title := headingBody(l.Sections[ph.place].Title)
		isBase := strings.HasPrefix(title, "setup") || strings.HasPrefix(title, "foundation") || strings.HasPrefix(title, "polish")
		if ph.place > 0 && !isBase && (!ph.untagged || storyHeading().MatchString(l.Sections[ph.place].Title)) {
			stories = append(stories, s.chain(ph.tasks, front)...)
			continue
		}
		if len(stories) > 0 {
			front, stories = stories, nil
		}
		front = s.chain(ph.tasks, front)
	}
}

// headingBody returns the words of a numbered heading after its label.
func headingBody(title string) string {
	_, text := stepKind(title)
	return headingName(text)
}

// readSpecKit links what a task says that it depends on, as in "(depends on T012, T013)".
func (k *linker) readSpecKit(t *kernel.Todo, text string) {
	for _, m := range k.clauses(specKitDepends(), text) {
		clause := m[3] + m[4]
		// Only in brackets are such words sure to be about order. In a sentence they count before an id.
		first, _, _ := strings.Cut(strings.Map(spaceForMark, clause[:min(len(clause), 20)]), " ")
		if m[1] == "" && m[4] == "" && k.idOf(first) == "" {
			continue
		}
		if !k.link(t, clause) && m[1] != "" {
			k.unread(t, clause)
		}
	}
}

func spaceForMark(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return ' '
}

// noteProseOrder says which sections speak of order in words, which no link follows.
func (l *list) noteProseOrder() {
	for _, s := range l.Sections {
		if s.Level > 0 && s.Level <= 2 && s.Title != l.Title && !l.used[s.Start] && strings.Contains(headingName(s.Title), "dependenc") {
			l.remark(quoted(s.Title, 60), "prose about order, from which no link is made")
		}
	}
}
