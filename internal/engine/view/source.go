package view

import (
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// Unlinked is something that a todo waited for or lay under in its source, and that an import could not link.
type Unlinked struct {
	TodoID string `json:"todo_id"`
	// Link is "after" or "parent".
	Link   string `json:"link"`
	Target string `json:"target"`
	Why    string `json:"why"`
}

// String returns it as a sentence: "b waited for x, which is not in the source".
func (u Unlinked) String() string {
	verb := " waited for "
	if u.Link == "parent" {
		verb = " was under "
	}
	return u.TodoID + verb + u.Target + ", which " + u.Why
}

// UnlinkedOf returns the links that a todo's imported fields hold.
func UnlinkedOf(t *kernel.Todo) (all []Unlinked) {
	for _, kept := range [...]struct {
		field, link, why string
		ids              bool
	}{
		{"after_unknown", "after", "is not in the source", true},
		{"after_circular", "after", "would close a circle", true},
		{"after_unread", "after", "names no todo", false},
		{"resume_when", "after", "loopx cannot watch", false},                    // of the original LoopX
		{"waits_for", "after", "is a kind of dependency that loopx lacks", true}, // of beads
		{"conditional_blocks", "after", "is a kind of dependency that loopx lacks", true},
		{"parent_not_linked", "parent", "is not in the source, or would close a circle", true},
	} {
		targets := strings.Fields(t.Imported[kept.field])
		if len(targets) > 0 && !kept.ids {
			targets = []string{`"` + strings.Join(targets, " ") + `"`}
		}
		for _, target := range targets {
			all = append(all, Unlinked{t.ID, kept.link, target, kept.why})
		}
	}
	return all
}

// cutDetails returns the start of a todo's details, and where the rest is.
func cutDetails(id, details string, limit int) string {
	if len(details) <= limit {
		return details
	}
	return words.Cut(details, limit) + "\nRead the rest first: loopx todo show " + id
}
