package kernel

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ParseDocument returns the document at key, whose fields decode fills in, as
// yaml.Node.Decode does. One of a kind that the kernel does not know is kept as written.
func ParseDocument(key Key, decode func(into any) error) (doc Document, err error) {
	if key.Kind == "" || strings.Trim(key.Kind, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" ||
		strings.ContainsAny(key.ID, sep+"/\\\n\x00") || strings.HasPrefix(key.ID, ".") || len(key.ID) > 200 {
		return nil, Invalid("%q and %q are not the kind and id of a document.", key.Kind, key.ID)
	}
	err = transact(singleDocState{key, decode}, Input{}, func(tx *Tx) error {
		tx.load(key)
		doc = tx.docs[key]
		return nil
	})
	if _, unknown := doc.(*foreign); err == nil && (unknown || doc == nil) {
		v := &verbatim{key: key}
		return v, decode(&v.Node)
	}
	if err == nil && doc.Key() != key {
		return nil, Invalid("The document %s %q has another id.", key.Kind, key.ID)
	}
	return doc, err
}

// singleDocState is a state of at most one document.
type singleDocState struct {
	key    Key
	decode func(into any) error
}

func (s singleDocState) Load(key Key, into Document) (bool, error) {
	if key != s.key {
		return false, nil
	}
	return true, s.decode(into)
}

func (singleDocState) Row(string) (string, bool, error)             { return "", false, nil }
func (singleDocState) Rows(string, func(string, string) bool) error { return nil }

// verbatim is another package's document, with its keys in their order.
type verbatim struct {
	key  Key
	Node yaml.Node
}

func (v *verbatim) Key() Key                  { return v.key }
func (v *verbatim) Validate() error           { return nil }
func (v *verbatim) MarshalYAML() (any, error) { return &v.Node, nil }

// Rewrite puts documents in the place of the stored ones, and removes those that
// are nil. It is the owner's, and must be all that its move does. No fence goes back:
// a claim that goes is lost to its holder, and one that was taken over stays lost.
func (tx *Tx) Rewrite(docs map[Key]Document) error {
	if err := tx.needOwner("undo a move or migrate a goal"); err != nil {
		return err
	}
	// The documents were made from the stored ones, so expired turns wait for the next move.
	clear(tx.docs)
	clear(tx.dirty)
	tx.staleFacts = nil
	clear(tx.staleLanes)
	clear(tx.rows)
	clear(tx.rowsIn)
	tx.goal, tx.Result.Notes = Get[Goal](tx, Key{Kind: KindGoal}), nil
	keys := slices.SortedFunc(maps.Keys(docs), compareKeys)
	for _, key := range keys {
		doc := docs[key]
		if t, isTodo := doc.(*Todo); isTodo {
			doc = tx.keepFence(*t)
		}
		switch {
		case doc != nil:
			if err := validateNamed(doc); err != nil {
				return err
			}
			tx.put(doc)
		case key.Kind == KindGoal:
			return Invalid("A goal cannot be removed.")
		case key.Kind == KindTodo && tx.Todo(key.ID) != nil && tx.Todo(key.ID).Fence > 0:
			return Refuse(CodeNotReady, "loopx todo supersede "+key.ID, "%s has been claimed, so it cannot be removed: its fence would be used again.", key.ID)
		default:
			tx.set(key, nil)
		}
	}
	tx.goal = Get[Goal](tx, Key{Kind: KindGoal})
	return tx.needLinks(keys)
}

// keepFence returns t with the fence of the todo that it replaces.
func (tx *Tx) keepFence(t Todo) *Todo {
	now := tx.Todo(t.ID)
	if now == nil {
		return &t
	}
	if t.Claim != nil && t.Fence < now.Fence {
		t.Claim, t.Status = nil, Open
	}
	if c := now.Claim; c != nil && t.Claim == nil {
		if turn := tx.turnOf(c.By, c.Worker); turn != nil && turn.Todo == t.ID {
			turn.Excused = true
		}
		tx.unclaim(now, Open)
	}
	t.Fence, t.Ousted = max(t.Fence, now.Fence), slices.Clone(now.Ousted)
	if c := t.Claim; c != nil {
		t.Ousted = slices.DeleteFunc(t.Ousted, func(name string) bool { return name == workerName(c.By, c.Worker) })
	}
	return &t
}
