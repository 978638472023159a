package gitstate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// The kernel knows nothing of the state on which a queued move was first made, so it
// cannot see the kinds of conflict that this file finds.

// orphanClash returns a clash for a move that builds on one which was set aside.
func (r *replay) orphanClash(e Event, edits []edit) error {
	for _, id := range r.referencedKeys(e, edits) {
		if r.orphans[id] {
			return clash("It builds on " + id.ID + ", which was itself not applied.")
		}
	}
	return nil
}

// attemptClash returns a clash for a move that would settle an attempt at an effect which its author never saw.
func (r *replay) attemptClash(move kernel.Move, edits []edit) error {
	if _, namesAttempt := move.(kernel.EndEffect); namesAttempt {
		return nil
	}
	for _, edit := range edits {
		if edit.key.Kind != kernel.KindEffect {
			continue
		}
		now, err := r.fileAt(r.at.tree, edit.path)
		if err != nil {
			return err
		}
		if attemptIn(now) != attemptIn(edit.before) {
			return clash("Another clone began the effect " + edit.key.ID + " meanwhile.")
		}
	}
	return nil
}

// operationClash returns a clash for a move to be restored whose operation id, which its
// caller chose, is that of a different move on the remote.
func (r *replay) operationClash(e Event) error {
	if r.mode != Restore {
		return nil
	}
	if _, in, _ := r.decode(e); !in.Keyed { // a move that cannot be read has no such id
		return nil
	}
	theirs, err := r.repo.Commit(r.remoteOps[e.Operation()])
	if summary, _, _ := strings.Cut(theirs.Message, "\n"); err == nil && summary != e.Summary {
		return clash("Another machine used its operation id for: " + summary + ".")
	}
	return err
}

// fieldClash returns a clash for a replayed move that changes one of the fields where the
// remote's moves have changed it too, since its author never saw that.
func (r *replay) fieldClash(fields []string, out kernel.Outcome) error {
	if len(fields) == 0 {
		return nil
	}
	written := map[string][]byte{}
	for key, doc := range out.Documents {
		data, err := encode(doc)
		if err != nil {
			return err
		}
		written[pathOf(key)] = data
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		seen, errSeen := r.seenFile(path)
		theirs, errTheirs := r.fileAt(r.remoteTree, path)
		now, errNow := r.fileAt(r.at.tree, path)
		if err := errors.Join(errSeen, errTheirs, errNow); err != nil {
			return err
		}
		if bytes.Equal(seen, theirs) {
			continue
		}
		for _, field := range fields {
			value := fieldOf(theirs, field)
			if value != fieldOf(seen, field) && fieldOf(written[path], field) != fieldOf(now, field) {
				key, _ := keyOf(path)
				return clash(fmt.Sprintf("Another machine changed the %s of %s meanwhile, to: %s", field, nameOf(key), cmp.Or(value, "nothing")))
			}
		}
	}
	return nil
}

// seenFile returns the last version of a file that both this clone and the remote have had.
func (r *replay) seenFile(path string) ([]byte, error) {
	if data, sent := r.sent[path]; sent {
		return data, nil
	}
	return r.fileAt(r.commonTree, path)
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
