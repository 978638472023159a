package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"loopx/kernel"
)

// linker reads prerequisites that are written among words: "T012, T013 and T015-T017".
type linker struct {
	*plan
	// idOf returns the id that a word is, or "".
	idOf func(word string) string
	// sure says that an id cannot be mistaken for a word, as a bare number can.
	sure   bool
	places map[string]int
	links  int
	dashes *strings.Replacer
}

func newLinker(p *plan, idOf func(word string) string) *linker {
	k := &linker{plan: p, idOf: idOf, places: make(map[string]int, len(p.Todos))}
	k.dashes = strings.NewReplacer("–", " - ", "—", " - ", "~", " - ", "..", " - ", "-", " - ")
	for i, t := range p.Todos {
		k.places[t.ID] = i
	}
	return k
}

// link makes t wait for the ids and the ranges of ids that a text starts with, and reports whether there are any.
// Ids after other words are linked only if they are sure, and else kept with those words and reported.
func (k *linker) link(t *kernel.Todo, text string) (found bool) {
	if len(text) > kernel.MaxText {
		k.err = cmp.Or[error](k.err, errTooManyLinks)
		return false
	}
	var parts []string
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;、，/+&*_`()", r) }) {
		if word = strings.TrimRight(word, "."); k.todos[k.idOf(word)] != nil {
			parts = append(parts, word)
		} else {
			parts = append(parts, strings.Fields(k.dashes.Replace(word))...)
		}
	}
	previous, isRange, amongWords := "", false, false
	for i, word := range parts {
		switch id := k.idOf(word); {
		case id != "" && (!amongWords || k.todos[id] != nil || id[0] == 'T'):
			if !isRange {
				previous = ""
			}
			k.linkRange(t, previous, id)
			previous, isRange, found = id, false, true
		case slices.Contains([]string{"-", "to", "through"}, strings.ToLower(word)):
			isRange = true
		case slices.Contains([]string{"and", "task", "tasks"}, strings.ToLower(word)):
		case k.sure:
			previous, amongWords = "", true
		default:
			if slices.ContainsFunc(parts[i:], func(word string) bool { return k.todos[k.idOf(word)] != nil }) {
				k.unread(t, strings.Join(parts[i:], " "))
				return true
			}
			return found
		}
	}
	return found
}

// linkRange makes t wait for the todo to, and for those between from, if that is given, and it.
func (k *linker) linkRange(t *kernel.Todo, from, to string) {
	first, known := k.places[from]
	for i := first + 1; known && i < k.places[to] && k.links <= maxLinks; i++ {
		if between := k.Todos[i]; between != t && between.Parent == k.todos[from].Parent {
			t.After = append(t.After, between.ID)
		}
		k.links++
	}
	t.After = append(t.After, to)
	if k.links++; k.links > maxLinks {
		k.err = cmp.Or[error](k.err, errTooManyLinks)
	}
}

// clauses returns the places where a text says what it waits for.
func (k *linker) clauses(pattern *regexp.Regexp, text string) [][]string {
	if k.err != nil {
		return nil
	}
	found := pattern.FindAllStringSubmatch(text, maxLinks+1)
	if len(found) > maxLinks {
		k.err = errTooManyLinks
		return nil
	}
	return found
}

// unread keeps what a todo says that it waits for, where that is no id.
func (k *linker) unread(t *kernel.Todo, text string) {
	if name := headingName(text); name != "none" && name != "n" && name != "nothing" && name != "なし" && name != "无" && strings.Trim(text, " -–—_*") != "" {
		keepField(t, unreadField, cutWords(strings.Trim(text, " _*"), longestHeading))
		k.Unmapped["todo."+unreadField]++
	}
}
