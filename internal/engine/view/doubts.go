package view

import (
	"cmp"
	"fmt"
	"slices"

	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Up to ungrouped todos with the same doubt are told one by one. More make one doubt,
// which names the first namedTodos of them.
const ungrouped, namedTodos = 3, 20

// Doubt is something that the reader of a report should not take on trust.
type Doubt struct {
	// Kind is the name of a flag, or a word of the same sort.
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	TodoID string `json:"todo_id,omitempty"`
	// TodoIDs has the first of the todos where many share the doubt, and TodosOmitted counts the rest.
	TodoIDs      []string `json:"todo_ids,omitempty"`
	TodosOmitted int      `json:"todos_omitted,omitempty"`
	// Run is the command at fault, and Files are the first of the files.
	Run          string   `json:"run,omitempty"`
	Files        []string `json:"files,omitempty"`
	FilesOmitted int      `json:"files_omitted,omitempty"`
	// See is the command that shows more, and Ways are those that settle it.
	See  string   `json:"see,omitempty"`
	Ways []string `json:"ways,omitempty"`
}

// Command returns a loopx command line that names the goal.
func Command(tx *kernel.Tx, args ...string) string {
	return "loopx " + proc.QuoteAll(append(args, "--goal-id", tx.Goal().ID)...)
}

// flagGroup is the todos that have one flag for one reason.
type flagGroup struct {
	todos []*kernel.Todo
	flags []kernel.Flag
}

// groupKey is the same for flags that one sentence can tell of. A flag that names files is
// about its todo alone, unless it is a mild one.
func groupKey(t *kernel.Todo, f kernel.Flag) string {
	switch f.Name {
	case kernel.FlagCheckWeakened, kernel.FlagTestsChanged:
		return string(f.Name) + " " + t.ID
	case kernel.FlagRegressed, kernel.FlagLastRunFailed, kernel.FlagFailedBefore:
		return string(f.Name) + " " + f.Mend + " " + f.Run
	}
	return string(f.Name)
}

// FlagDoubts returns the doubts that the flags of some todos raise, the gravest first.
func FlagDoubts(tx *kernel.Tx, todos []*kernel.Todo) (doubts []Doubt) {
	var groups []*flagGroup
	byKey := map[string]*flagGroup{}
	for _, t := range todos {
		for _, f := range t.Doubts() {
			key := groupKey(t, f)
			if byKey[key] == nil {
				byKey[key] = &flagGroup{}
				groups = append(groups, byKey[key])
			}
			group := byKey[key]
			group.todos, group.flags = append(group.todos, t), append(group.flags, f)
		}
	}
	slices.SortStableFunc(groups, func(a, b *flagGroup) int { return a.flags[0].Name.Rank() - b.flags[0].Name.Rank() })
	for _, group := range groups {
		if len(group.todos) > ungrouped {
			doubts = append(doubts, group.doubt(tx))
			continue
		}
		for i, t := range group.todos {
			doubts = append(doubts, flagDoubt(tx, t, group.flags[i]))
		}
	}
	return doubts
}

func flagDoubt(tx *kernel.Tx, t *kernel.Todo, flag kernel.Flag) Doubt {
	f := showFlag(flag)
	d := Doubt{
		Kind: string(f.Name), TodoID: t.ID, Run: words.Cut(f.Run, 600), Files: f.Files, FilesOmitted: f.FilesOmitted,
		Text: fmt.Sprintf("%s (“%s”): %s.", t.ID, words.Line(t.Text, 60), f.Reason),
		See:  Command(tx, "todo", "show", t.ID), Ways: []string{Command(tx, "todo", "review", t.ID, "--accept")},
	}
	switch {
	case f.Name == kernel.FlagRegressed:
		d.Ways = append(d.Ways, Command(tx, "verify", "--retire", t.ID))
		if f.BrokenBy != "" {
			d.See = Command(tx, "todo", "diff", f.BrokenBy)
			d.Ways = append(d.Ways, Command(tx, "todo", "revert", f.BrokenBy))
		}
	case t.Change != nil && f.Name != kernel.FlagDropped:
		d.See = Command(tx, "todo", "diff", t.ID)
		d.Ways = append(d.Ways, Command(tx, "todo", "revert", t.ID))
	default:
		d.Ways = append(d.Ways, Command(tx, "todo", "reopen", t.ID))
	}
	return d
}

// sharedReasons end a sentence about several todos, for the flags whose own reason is about one.
var sharedReasons = map[kernel.FlagName]string{
	kernel.FlagDropped:      "the owner wrote them, and an agent dropped them",
	kernel.FlagUnconfirmed:  "their checks could not be graded",
	kernel.FlagOwnTests:     "their checks pass only with tests that their workers wrote or changed",
	kernel.FlagNoChange:     "they are done, and no file changed",
	kernel.FlagPassedBefore: "their checks passed before any work was done",
}

func (g *flagGroup) doubt(tx *kernel.Tx) Doubt {
	first := g.flags[0]
	d := flagDoubt(tx, g.todos[0], first)
	ids := words.Each(g.todos, func(t *kernel.Todo) string { return t.ID })
	d.TodoIDs = ids[:min(len(ids), namedTodos)]
	d.TodosOmitted = len(ids) - len(d.TodoIDs)
	d.Text = fmt.Sprintf("%s: %s.", words.List(ids, ungrouped), cmp.Or(sharedReasons[first.Name], first.Reason()))
	if sharedReasons[first.Name] != "" {
		d.Run, d.Files, d.FilesOmitted = "", nil, 0
	}
	return d
}
