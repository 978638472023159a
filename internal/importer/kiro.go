package importer

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"loopx/internal/text/checklist"
	"loopx/kernel"
)

// The patterns of Kiro's tasks.md.
var (
	// kiroNumber matches "1." or "1.2" at the start of an item, then a star if it is optional, and (P) if it is parallel.
	kiroNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(\*\*)?(?:(\d{1,6}(?:\.\d{1,4})+[a-z]?)\.?|(\d{1,6}[a-z]?)\.)(?:\*\*|(\\?\*))?\s+(\(P\)\s+)?`)
	})
	kiroID      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\d+(\.\d+)*[a-z]?$`) })
	kiroDepends = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)(?:^- |[_*])(?:depends(?: on)?|dependencies|依存|依赖)[_*]*\s*[:：][_*]*([^_\n]*)`)
	})
)

// kiroTask is what an item's start says.
type kiroTask struct {
	id, text           string
	optional, parallel bool
}

func readKiroTask(text string) kiroTask {
	m := kiroNumber().FindStringSubmatch(text[:min(len(text), 60)])
	if m == nil || strings.Trim(text[len(m[0]):], "* ") == "" {
		return kiroTask{text: text}
	}
	text = strings.TrimSpace(text[len(m[0]):])
	if m[1] != "" && strings.Count(text, "**")%2 == 1 {
		text = strings.Replace(text, "**", "", 1)
	}
	return kiroTask{id: strings.ToLower(m[2] + m[3]), text: text, optional: m[4] != "", parallel: m[5] != ""}
}

// isKiro reports whether most of the outer boxes are numbered, from the start.
func (l *list) isKiro(boxes []checklist.Item) bool {
	numbered, all := 0, 0
	for _, box := range boxes {
		if box.Parent > 0 || l.isAboutThePlan(box) {
			continue
		}
		all++
		if id := readKiroTask(box.Text).id; id != "" {
			if _, minor, _ := strings.Cut(id, "."); numbered == 0 && minor > "1" {
				return false // as in "1.5 kg of flour"
			}
			numbered++
		}
	}
	return 2*numbered > all
}

// isAboutThePlan reports whether an outer box is one of a numbered plan's criteria or notes, and no task.
func (l *list) isAboutThePlan(box checklist.Item) bool {
	return l.roleAt(box.At) >= notesPart && readKiroTask(box.Text).id == ""
}

func (l *list) kiro(boxes []checklist.Item) (*Goal, error) {
	l.start(kiroKind)
	parallel, optional := map[*kernel.Todo]bool{}, map[*kernel.Todo]bool{}
	latest, depths := map[string]*kernel.Todo{}, map[string]int{} // by number, which a file may use twice
	todos := make([]*kernel.Todo, len(boxes)+1)
	for i, box := range boxes {
		if todos[box.Parent] == nil && l.isAboutThePlan(box) {
			continue
		}
		text, details := l.split(box)
		task := readKiroTask(text)
		var parent *kernel.Todo
		if dot := strings.LastIndex(task.id, "."); dot > 0 { // its number tells, however it is indented
			parent = latest[task.id[:dot]]
		}
		parent = cmp.Or(parent, todos[box.Parent])
		box.Optional = box.Optional || task.optional || optional[parent]
		t := l.todo(box, task.text)
		t.ID, t.Details = task.id, details
		if parent != nil {
			t.Parent = parent.ID
		}
		if t.ID == "" {
			t.ID = l.wordsID(t.Parent, t.Text)
		}
		l.addItem(t, box)
		if depths[t.ID] = depths[t.Parent] + 1; depths[t.ID] > maxNesting {
			return nil, errTooDeep
		}
		todos[i+1], latest[task.id], parallel[t], optional[t] = t, t, task.parallel, box.Optional
	}
	links := newLinker(l.plan, func(word string) string { return strings.ToLower(kiroID().FindString(word)) })
	for i, t := range todos[1:] {
		if t == nil {
			continue
		}
		for _, m := range links.clauses(kiroDepends(), l.Whole(boxes[i])) {
			if !links.link(t, m[1]) {
				links.unread(t, m[1])
			}
		}
	}
	s := newSequence(l.plan, parallel, optional)
	s.chain(s.children[""], nil)
	l.noteProseOrder()
	return l.finish()
}
