package gitstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// The kernel knows nothing of the state on which a queued move was first made, so it
// cannot see the two kinds of conflict that this file finds.

// orphanClash returns a clash for a move that builds on one which was set aside.
func (r *replay) orphanClash(e Event, edits []edit) error {
	for _, id := range r.referencedKeys(e, edits) {
		if r.orphans[id] {
			return clash("It builds on " + id.ID + ", which was itself not applied.")
		}
	}
	return nil
}

// fieldClash returns a clash for a move that would overwrite another machine's change
// to one of the fields, which its author never saw. The outcome is that of its replay.
func (r *replay) fieldClash(fields []string, edits []edit, out kernel.Outcome) error {
	if len(fields) == 0 {
		return nil
	}
	replayed, err := encode(out.Documents)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		now, err := r.fileAt(r.at.tree, edit.path)
		if err != nil {
			return err
		}
		for _, field := range fields {
			was, ours, theirs := fieldOf(edit.before, field), fieldOf(edit.after, field), fieldOf(now, field)
			// A move that named the value which was there changed nothing then, and would now.
			if again, written := replayed[edit.path]; written {
				ours = fieldOf(again, field)
			} else if was == ours {
				continue
			}
			if was != theirs && ours != theirs {
				return clash(fmt.Sprintf("Another machine changed the %s of %s meanwhile, to: %s", field, nameOf(edit.key), cmp.Or(theirs, "nothing")))
			}
		}
	}
	return nil
}

// referencedKeys lists the todos and gates that a move wrote or pointed to.
func (r *replay) referencedKeys(e Event, edits []edit) (keys []kernel.Key) {
	if len(r.orphans) == 0 {
		return nil
	}
	todos := slices.Clone(e.Todos)
	for _, edit := range edits {
		keys = append(keys, edit.key)
		if t := edit.todo(); t != nil {
			todos = append(append(todos, t.Parent), t.After...)
		}
	}
	for _, id := range todos {
		keys = append(keys, kernel.Key{Kind: kernel.KindTodo, ID: id})
	}
	return keys
}

func nameOf(key kernel.Key) string {
	if key.ID == "" {
		return "the " + key.Kind
	}
	return key.ID
}

// fieldOf returns one field of a document as YAML, or "". A dot leads into a field's own fields.
func fieldOf(document []byte, path string) string {
	for name := range strings.SplitSeq(path, ".") {
		fields := parsed[yamldoc.Unknown](document)
		if fields == nil {
			return ""
		}
		node, present := (*fields)[name]
		if !present {
			return ""
		}
		document, _ = yamldoc.Encode(&node) // what was just read can be written
	}
	return strings.TrimSpace(string(document))
}
