package kernel

import (
	"maps"
	"slices"
	"strings"
)

// Reindex returns the changes to the state's rows that make them true of its
// documents, given the keys of the documents that changed, or went, since the rows
// were. It reports a document that is damaged, or that names a todo which does not exist.
func Reindex(state State, changed []Key) (map[string]*string, error) {
	var rows map[string]*string
	err := transact(state, Input{}, func(tx *Tx) error {
		rows = tx.rows
		return tx.reindex(changed)
	})
	return rows, err
}

func (tx *Tx) reindex(changed []Key) error {
	for _, key := range changed {
		tx.load(key)
		tx.staleFacts = append(tx.staleFacts, key)
	}
	tx.indexFacts()
	tx.indexLanes()
	return tx.checkLinks(changed)
}

// FirstRows gives the rows that a todo has while no other document bears on it. With
// [FinishIndex] it builds the index of a large goal without holding its todos in memory.
func FirstRows(t *Todo, add func(key, value string)) {
	own := func(owner string, rows []string) {
		value := ownerValue(rows)
		add(owner, value)
		for row := range strings.SplitSeq(value[len(present+"\n"):], "\n") {
			add(row, present)
		}
	}
	own(listOf(KindTodo)+t.ID, t.ownRows())
	if t.Finished() {
		return
	}
	if lane := t.lane(nil, len(t.After) > 0); lane != nil {
		own(laneList+t.ID, lane)
	}
}

// FinishIndex is [Reindex] for a state whose rows are the [FirstRows] of all its todos.
// It takes the keys of all other documents.
func FinishIndex(state State, others []Key) (map[string]*string, error) {
	var rows map[string]*string
	err := transact(state, Input{}, func(tx *Tx) error {
		rows = tx.rows
		tx.countLists()
		waits := tx.readWaits()
		waiting := slices.Sorted(maps.Keys(waits))
		if cycle := cycleIn(waiting, func(id string) []string { return waits[id] }); cycle != "" {
			return errCycle(cycle)
		}
		for some := range slices.Chunk(waiting, 1000) {
			for _, id := range some {
				tx.staleLanes[id] = true
			}
			tx.indexLanes()
			clear(tx.docs)
		}
		return tx.reindex(others)
	})
	return rows, err
}

// eachStored visits the state's rows that start with prefix.
func (tx *Tx) eachStored(prefix string, visit func(list, place string)) {
	must(tx.state.Rows(prefix, func(key, _ string) bool {
		within := strings.HasPrefix(key, prefix)
		if within {
			visit(splitRow(key))
		}
		return within
	}))
}

func (tx *Tx) countLists() {
	counts := map[string]int{}
	for _, prefix := range countedLists {
		tx.eachStored(prefix, func(list, _ string) { counts[list]++ })
	}
	for list, n := range counts {
		tx.addToCount(list, n)
	}
}

// readWaits returns, for each todo that has any, its prerequisites and children. It reports one that does not exist.
func (tx *Tx) readWaits() map[string][]string {
	waits := map[string][]string{}
	named := func(list, place string) (id, by string) {
		_, id, _ = strings.Cut(strings.TrimSuffix(list, sep), "/")
		if by = idIn(place); !tx.has(Key{KindTodo, id}) {
			tx.mustTodo(id, "Todo "+by)
		}
		return id, by
	}
	tx.eachStored(strings.TrimSuffix(afterList(""), sep), func(list, place string) {
		prerequisite, todo := named(list, place)
		waits[todo] = append(waits[todo], prerequisite)
	})
	tx.eachStored(strings.TrimSuffix(childList(""), sep), func(list, place string) {
		parent, child := named(list, place)
		waits[parent] = append(waits[parent], child)
	})
	return waits
}

func errCycle(cycle string) error {
	return Refuse(CodeDamaged, "loopx doctor", "These todos wait for each other: %s.", cycle)
}

// foreign stands for a document of a kind that another package defines.
type foreign struct {
	key  Key
	Rest unknown `yaml:",inline"`
}

func (f *foreign) Key() Key        { return f.key }
func (f *foreign) Validate() error { return nil }

func (tx *Tx) load(key Key) {
	switch key.Kind {
	case KindGoal:
	case KindLedger:
		Get[Ledger](tx, key)
	case KindSpending:
		Get[page](tx, key)
	case KindTodo:
		Get[Todo](tx, key)
	case KindGate:
		Get[Gate](tx, key)
	case KindAgent:
		Get[Agent](tx, key)
	case KindEffect:
		Get[Effect](tx, key)
	case kindSource:
		Get[Source](tx, key)
	case KindReceipt:
		Get[receipt](tx, key)
		delete(tx.docs, key) // there may be a million, and none has rows
	default:
		doc := &foreign{key: key}
		found, err := tx.state.Load(key, doc)
		must(err)
		if found {
			tx.docs[key] = doc
		}
	}
}

// checkLinks holds changed documents to the rules that span several of them.
func (tx *Tx) checkLinks(changed []Key) error {
	var todos []string
	for _, key := range changed {
		switch doc := tx.docs[key].(type) {
		case *Todo:
			todos = append(todos, doc.ID)
			for _, id := range append(optional(doc.Parent), doc.After...) {
				tx.mustTodo(id, "Todo "+doc.ID)
			}
		case *Gate:
			for _, id := range append(optional(doc.Fallback), doc.Blocks...) {
				tx.mustTodo(id, "Gate "+doc.ID)
			}
		case nil:
			if key.Kind == KindTodo {
				for _, id := range slices.Concat(tx.idsIn(afterList(key.ID)), tx.idsIn(childList(key.ID)), tx.idsIn(blocksList(key.ID))) {
					tx.mustTodo(key.ID, id)
				}
			}
		}
	}
	if cycle := tx.cycleFrom(todos...); cycle != "" {
		return errCycle(cycle)
	}
	return nil
}
