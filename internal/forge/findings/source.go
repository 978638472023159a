package findings

import (
	"strings"

	"loopx/internal/forge"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// NotePrivate records that the move brings in a private repository's text.
func NotePrivate(tx *kernel.Tx, repo forge.Repo) {
	name := repo.Host + "/" + repo.String()
	s := &kernel.Source{ID: "github-" + extend.Mark(strings.ToLower(name)), Name: name, Private: true}
	if kernel.Get[kernel.Source](tx, s.Key()) == nil {
		tx.Put(s)
	}
}
