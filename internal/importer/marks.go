package importer

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"loopx/internal/text/checklist"
)

// The ways in which a plan in prose says how far a step is.
var (
	// endMark matches the end of "Seed ✅", "Seed - ✅ DONE", "Seed (✅ complete)" and "Seed [skipped]".
	endMark = sync.OnceValue(func() *regexp.Regexp {
		const word = `(done|completed?|in progress|skipped|dropped|cancell?ed)`
		return regexp.MustCompile(`(?i)[\s—–-]*(?:[(\[](?:[✅✓✔]\x{FE0F}?\s*)?` + word + `[)\]]|[✅✓✔]\x{FE0F}?(?:\s*\**(?:done|completed?)\**)?)$`)
	})
	statusLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\**status\**:(.{1,40})$`) })
)

// cutMark returns a step's words without the mark that says how far it is, and the status that the mark stands for.
func cutMark(text string) (rest, status string) {
	rest = text
	if after, ticked := strings.CutPrefix(rest, "✅"); ticked {
		rest, status = strings.TrimLeft(after, " \ufe0f"), "done"
	}
	tail := max(len(rest)-longestHeading, 0)
	// Beside a cross, a tick is one of the step's words.
	if m := endMark().FindStringSubmatch(rest[tail:]); m != nil && !strings.Contains(rest, "❌") {
		rest, status = strings.TrimSuffix(rest, m[0]), cmp.Or(strings.ToLower(m[1]), "done")
	}
	if inner, opens := strings.CutPrefix(rest, "~~"); opens && strings.Index(inner, "~~") == len(inner)-2 && len(inner) > 2 {
		rest, status = inner[:len(inner)-2], cmp.Or(status, "dropped")
	}
	if strings.TrimSpace(rest) == "" {
		return text, ""
	}
	return strings.TrimSpace(rest), status
}

// addStep adds a step of a plan in prose. The report names each that it does not take as open, and why.
func (l *list) addStep(item checklist.Item, text, details, mark string) {
	t := l.todo(item, text)
	t.ID, t.Details = l.wordsID("", text), details
	l.add(t)
	status, why := cmp.Or(mark, l.statedStatus(item)), "they are marked so"
	if status == "" && l.allTicked(item) {
		status, why = "done", "all their boxes are ticked"
	}
	l.setStatus(t, status)
	if where := "line " + strconv.Itoa(item.At+1); t.Status != "" {
		l.remark(where, string(t.Status)+", as "+why)
	} else if l.liesInFinished(item.At) {
		l.remark(where, "open, though a heading above them says that they are done")
	}
}

// statedStatus returns the word of a step's line such as "**Status**: Complete", if it has just one such line.
func (l *list) statedStatus(item checklist.Item) (status string) {
	for _, at := range item.More {
		line := l.Lines[at]
		if line.Shape == checklist.Heading { // what follows is about a part of it
			break
		}
		if m := statusLine().FindStringSubmatch(line.Text); m != nil && line.Shape == checklist.Plain {
			if status != "" {
				return "unclear"
			}
			status = strings.TrimFunc(m[1], func(r rune) bool { return !unicode.IsLetter(r) })
		}
	}
	return status
}

// allTicked reports whether a step has boxes for its work, and no box that is not ticked. What it needs to begin is not its work.
func (l *list) allTicked(item checklist.Item) (ticked bool) {
	for _, at := range item.More {
		if line := l.Lines[at]; line.Shape == checklist.Box {
			if line.State != checklist.Ticked {
				return false
			}
			ticked = ticked || !isPrerequisites(headingName(l.Sections[line.Section].Title))
		}
	}
	return ticked
}

func (l *list) liesInFinished(at int) bool {
	for place := range l.Around(at) {
		s := l.Sections[place]
		if _, mark := cutMark(s.Title); s.Start != at && (l.roles[place] == finishedPart || mark == "done" || strings.HasPrefix(mark, "complete")) {
			return true
		}
	}
	return false
}
