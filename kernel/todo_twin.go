package kernel

// ImportedHeading is the key, in [Todo.Imported], of the heading under which a todo stood in a list.
const ImportedHeading = "heading"

// twins finds the unfinished todos that those of one move repeat. Equal items under
// different headings are different work.
type twins map[string]*twinGroup

// twinGroup is the todos that were asked for in one way.
type twinGroup struct {
	byHeading map[string]string
	// bare has those with no heading. Each may stand for an item under any one heading.
	bare []string
}

// find returns the id of the todo that t repeats, or "".
func (all twins) find(tx *Tx, t *Todo) string {
	list, heading := sameSpecList(t), t.Imported[ImportedHeading]
	if heading == "" {
		return tx.first(list, "")
	}
	group := all[list]
	if group == nil {
		group = &twinGroup{byHeading: map[string]string{}}
		all[list] = group
		tx.todosIn(list, func(twin *Todo) bool {
			if theirs := twin.Imported[ImportedHeading]; theirs != "" {
				group.byHeading[theirs] = twin.ID
			} else if !tx.dirty[twin.Key()] { // one of this very move is another item
				group.bare = append(group.bare, twin.ID)
			}
			return true
		})
	}
	if group.byHeading[heading] == "" && len(group.bare) > 0 {
		group.byHeading[heading], group.bare = group.bare[0], group.bare[1:]
	}
	return group.byHeading[heading]
}

// add makes a new todo known to later calls of find.
func (all twins) add(t *Todo) {
	if heading := t.Imported[ImportedHeading]; heading != "" {
		if group := all[sameSpecList(t)]; group != nil {
			group.byHeading[heading] = t.ID
		}
	}
}
