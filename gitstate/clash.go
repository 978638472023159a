package gitstate

import (
	"bytes"
	"fmt"
	"slices"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// contested gives the fields that a move sets outright. The kernel would let it
// overwrite another machine's change to one of them, which its author never saw.
func contested(move string) []string {
	switch move {
	case kernel.EditTodo{}.Name():
		return []string{"text", "role", "priority", "after", "parent", "capability", "verify", "handoff_when", "max_attempts"}
	case kernel.Reopen{}.Name():
		return []string{"status"}
	case kernel.AnswerGate{}.Name():
		return []string{"answer"}
	case kernel.EditGoal{}.Name():
		return []string{"objective", "scope", "authority", "done_when"}
	case kernel.SetGoalState{}.Name():
		return []string{"state"}
	case kernel.SetQuota{}.Name():
		return []string{"quota"}
	}
	return nil
}

// clashes finds the conflicts that the kernel cannot see, since it knows nothing of
// the state on which a move was first made.
func (r *replay) clashes(e Event, edits []edit) error {
	for _, id := range r.referencedKeys(e, edits) {
		if r.orphans[id] {
			return clash("It builds on " + id.ID + ", which was itself not applied.")
		}
	}
	fields := contested(e.Move)
	for _, edit := range edits {
		if edit.before == nil || fields == nil {
			continue
		}
		now, err := r.fileAt(r.at.tree, edit.path)
		if err != nil {
			return err
		}
		for _, field := range fields {
			was, ours, theirs := fieldOf(edit.before, field), fieldOf(edit.after, field), fieldOf(now, field)
			if !bytes.Equal(was, ours) && !bytes.Equal(was, theirs) && !bytes.Equal(ours, theirs) {
				return clash(fmt.Sprintf("Another machine changed the %s of %s meanwhile, to: %s", field, nameOf(edit.key), bytes.TrimSpace(theirs)))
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

// fieldOf gives one field of a document as YAML, or nil.
func fieldOf(document []byte, name string) []byte {
	fields := parsed[yamldoc.Unknown](document)
	if fields == nil {
		return nil
	}
	node, present := (*fields)[name]
	if !present {
		return nil
	}
	data, _ := yamldoc.Encode(&node) // what was just read can be written
	return data
}
