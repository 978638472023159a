package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// listed is how many items each list of a report holds at most.
const listed = 40

// Counts are the things that an import added, or skipped.
type Counts struct {
	Todos  int `json:"todos"`
	Gates  int `json:"gates"`
	Agents int `json:"agents"`
	Runs   int `json:"runs"`
}

func (c *Counts) add(key kernel.Key) {
	switch {
	case key.Kind == kernel.KindTodo:
		c.Todos++
	case key.Kind == kernel.KindGate:
		c.Gates++
	case key.Kind == kernel.KindAgent:
		c.Agents++
	case importer.IsRun(key):
		c.Runs++
	}
}

// String gives the counts that are not zero: "3 todos, 1 gate".
func (c Counts) String() string {
	parts := []string{words.Count(c.Todos, "todo"), words.Count(c.Gates, "gate"), words.Count(c.Agents, "agent"), words.Count(c.Runs, "run")}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part[0] == '0' }), ", "), "nothing")
}

// Imported is what an import did to one goal.
type Imported struct {
	GoalID string `json:"goal_id"`
	// Kind is that of the source: original, contract, beads, checklist, plan, spec-kit, kiro, task-master, ralph, backlog or export.
	Kind    string `json:"kind"`
	Created bool   `json:"created"`
	Changed bool   `json:"changed"`
	Commit  string `json:"commit,omitempty"`
	Added   Counts `json:"added"`
	// Skipped counts what the goal had already, which stays as it is.
	Skipped Counts `json:"skipped"`
	// Unmapped names what has no place here, and is kept as it came.
	Unmapped []string `json:"unmapped"`
	// UnmappedIn has, for each of those that is a field, the todos or gates that have it.
	UnmappedIn map[string][]string `json:"unmapped_in,omitempty"`
	// Unlinked has each prerequisite and parent that could not be linked.
	Unlinked []view.Unlinked `json:"unlinked,omitempty"`
	// Redacted names the texts that held a credential. The private store has them whole.
	Redacted []string `json:"redacted"`
	// Commands counts the commands that came, which wait for the owner's trust.
	Commands int      `json:"commands"`
	Notes    []string `json:"notes"`
}

// account is what must be known of a source, before its documents are handed over, to report on its import.
type account struct {
	*batch
	all Counts
	// known has the source's todos that the goal has already.
	known []*kernel.Todo
	// placed says how ids were changed, and placedIDs which.
	placed    string
	placedIDs map[string]string
}

// placeIn gives the batch's todos their ids in the goal, and begins the account.
func (b *batch) placeIn(tx *kernel.Tx) account {
	a := account{batch: b, placed: b.source.Place(tx)}
	a.placedIDs = b.source.PlacedIDs()
	for _, doc := range b.docs {
		a.all.add(doc.Key())
	}
	for _, t := range b.source.Todos {
		if tx.Todo(t.ID) != nil {
			a.known = append(a.known, t)
		}
	}
	return a
}

// report tells what came of the source, and gives the whole texts of what was redacted.
func (a account) report(tx *kernel.Tx, added []kernel.Key) (r Imported, redacted []engine.PrivateEntry) {
	r = Imported{GoalID: tx.Goal().ID, Kind: a.source.Kind, Created: slices.Contains(added, a.source.Goal.Key()), Notes: slices.Clone(a.source.Notes)}
	found := map[kernel.Key][]finding{}
	for _, f := range a.cleaner.found {
		if f.key.Kind == kernel.KindTodo {
			f.key.ID = cmp.Or(a.placedIDs[f.key.ID], f.key.ID)
		}
		found[f.key] = append(found[f.key], f)
	}
	for _, key := range added {
		r.Added.add(key)
		r.Commands += a.cleaner.commands[key]
		r.nameUnmapped(tx, a.source, key)
		for _, f := range found[key] {
			r.Redacted, redacted = append(r.Redacted, f.String()), append(redacted, f.kept())
		}
	}
	r.Skipped = Counts{a.all.Todos - r.Added.Todos, a.all.Gates - r.Added.Gates, a.all.Agents - r.Added.Agents, a.all.Runs - r.Added.Runs}
	for _, what := range slices.Sorted(maps.Keys(a.source.Unmapped)) {
		if n := a.source.Unmapped[what]; n > 1 {
			what = fmt.Sprintf("%s (%d)", what, n)
		}
		r.Unmapped = append(r.Unmapped, what)
	}
	differ, unordered := a.compare(tx)
	for _, note := range [][2]string{
		{"", a.placed},
		{"not items of the list, and so kept as text: ", a.source.LeftOut},
		{"reworded or finished in the source, and left as they are here: ", words.List(differ, listed)},
		{"waiting for more in the source, and left as they are here: ", words.List(unordered, listed)},
	} {
		if note[1] != "" {
			r.Notes = append(r.Notes, note[0]+note[1])
		}
	}
	r.Unmapped, r.Redacted, r.Notes = bounded(r.Unmapped), bounded(r.Redacted), bounded(r.Notes)
	return r, redacted
}

// compare returns the known todos that differ in the source, and those that it has wait for more.
func (a account) compare(tx *kernel.Tx) (differ, unordered []string) {
	for _, t := range a.known {
		ours := tx.Todo(t.ID)
		if ours.Text != t.Text || !ours.Finished() && (t.Finished() || a.source.Plan != "" && ours.Details != t.Details) {
			differ = append(differ, t.ID)
		}
		if !ours.Finished() && slices.ContainsFunc(t.After, func(id string) bool { return !slices.Contains(ours.After, id) && extend.Unfinished(tx, id) != nil }) {
			unordered = append(unordered, t.ID)
		}
	}
	return differ, unordered
}

// nameUnmapped names a document under each of its fields and links that has no place here.
func (r *Imported) nameUnmapped(tx *kernel.Tx, source *importer.Goal, key kernel.Key) {
	var thing string
	var fields map[string]string
	switch key.Kind {
	case kernel.KindTodo:
		thing, fields = "todo.", tx.Todo(key.ID).Imported
		r.Unlinked = append(r.Unlinked, view.UnlinkedOf(tx.Todo(key.ID))...)
	case kernel.KindGate:
		thing, fields = "gate.", tx.Gate(key.ID).Imported
	}
	for name := range fields {
		if source.Unmapped[thing+name] > 0 {
			if r.UnmappedIn == nil {
				r.UnmappedIn = map[string][]string{}
			}
			r.UnmappedIn[thing+name] = append(r.UnmappedIn[thing+name], key.ID)
		}
	}
}

// bounded shortens a list for a report, and masks what it says.
func bounded(items []string) []string {
	short := make([]string, min(len(items), listed))
	for i := range short {
		short[i] = words.Line(redact.Mask(items[i]), importer.LongestNote)
	}
	if len(items) > listed {
		short = append(short, fmt.Sprintf("and %d more", len(items)-listed))
	}
	return short
}
