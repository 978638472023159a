package kernel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A row's key is a list, which ends in this separator, and then a place in that
// list. No id can hold the separator, and a place that names a document ends in
// its id.
const sep = "|"

func splitRow(key string) (list, place string) {
	i := strings.Index(key, sep) + 1
	return key[:i], key[i:]
}

func idIn(place string) string { return place[strings.LastIndex(place, sep)+1:] }

// row returns a row's value as this transaction sees it. No stored value is empty.
func (tx *Tx) row(key string) string {
	if value, changed := tx.rows[key]; changed {
		if value == nil {
			return ""
		}
		return *value
	}
	value, _, err := tx.state.Row(key)
	must(err)
	return value
}

// setRow writes a row; an empty value removes it.
func (tx *Tx) setRow(key, value string) {
	if _, changed := tx.rows[key]; !changed {
		list, _ := splitRow(key)
		tx.rowsIn[list] = append(tx.rowsIn[list], key)
	}
	switch value {
	case "":
		tx.rows[key] = nil
	case present:
		tx.rows[key] = &presentValue
	default:
		tx.rows[key] = new(value)
	}
}

// present is the value of a row whose key says it all. Most are such, so they share one copy.
const present = "+"

var presentValue = present

// scan visits a list from a place on, with this transaction's changes indexed.
func (tx *Tx) scan(list, from string, visit func(place, value string) bool) {
	tx.refresh(list)
	changed, from := tx.rowsIn[list], list+from
	slices.Sort(changed)
	start, _ := slices.BinarySearch(changed, from)
	added := slices.DeleteFunc(slices.Clone(changed[start:]), func(key string) bool { return tx.rows[key] == nil })
	more := true
	visitAdded := func(before string, all bool) {
		for more && len(added) > 0 && (all || added[0] < before) {
			if value := tx.rows[added[0]]; value != nil {
				more = visit(added[0][len(list):], *value)
			}
			added = added[1:]
		}
	}
	must(tx.state.Rows(from, func(key, value string) bool {
		place, within := strings.CutPrefix(key, list)
		if !within {
			return false
		}
		visitAdded(key, false)
		if _, replaced := tx.rows[key]; more && (!replaced || len(changed) == 0) {
			more = visit(place, value)
		}
		return more
	}))
	visitAdded("", true)
}

// first returns the first place in a list from a place on, or "".
func (tx *Tx) first(list, from string) (found string) {
	tx.scan(list, from, func(place, _ string) bool {
		found = place
		return false
	})
	return found
}

// idsIn returns every id in a list.
func (tx *Tx) idsIn(list string) (ids []string) {
	tx.scan(list, "", func(place, _ string) bool {
		ids = append(ids, idIn(place))
		return true
	})
	return ids
}

// todosIn visits the todos of a list.
func (tx *Tx) todosIn(list string, visit func(t *Todo) bool) {
	tx.scan(list, "", func(place, _ string) bool { return visit(tx.mustTodo(idIn(place), "The index")) })
}

// Checks visits the todos that [Tx.Todos] does, with the command of each one's check or "". It
// reads the index, and as a rule no todo.
func (tx *Tx) Checks(status Status, visit func(todo, run string) bool) {
	tx.scan(statusList(status), "", func(place, _ string) bool {
		id := idIn(place)
		listed := tx.first(checkList(id), "")
		run, _ := strconv.Unquote(listed) // "" for a todo without a check
		if listed == longCheck {
			run = tx.mustTodo(id, "The index").Verify.Run
		}
		return visit(id, run)
	})
}

// count returns the length of a counted list.
func (tx *Tx) count(list string) int {
	tx.refresh(list)
	return tx.lastCount(list)
}

// lastCount is count before the latest changes are indexed.
func (tx *Tx) lastCount(list string) int {
	n, _ := strconv.Atoi(cmp.Or(tx.row(countList+list), "0")) // only addToCount writes it
	return n
}

func (tx *Tx) addToCount(list string, by int) {
	n, value := tx.lastCount(list), ""
	if n+by != 0 {
		value = strconv.Itoa(n + by)
	}
	tx.setRow(countList+list, value)
}

func (tx *Tx) changedRows() map[string]*string {
	tx.indexFacts()
	tx.indexLanes()
	return tx.rows
}
