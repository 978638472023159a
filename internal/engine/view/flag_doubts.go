package view

import (
	"cmp"
	"slices"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// namedFiles is how many files a doubt that many todos share names.
const namedFiles = 8

// flagGroup is the todos that have one flag, and that one sentence can tell of.
type flagGroup struct {
	todos    []*kernel.Todo
	flags    []kernel.Flag
	needsYou bool
}

// FlagDoubts returns the doubts that the flags of some todos raise, the gravest first. Where
// more than apart todos have a flag they make one doubt, unless apart is 0. A weakened check
// is always told apart, and so is each command that regressed.
func FlagDoubts(tx *kernel.Tx, todos []*kernel.Todo, apart int) (doubts []Doubt) {
	var groups []*flagGroup
	byKey := map[[3]string]*flagGroup{}
	for _, t := range todos {
		for _, f := range t.Doubts() {
			key := [3]string{string(f.Name)}
			switch f.Name {
			case kernel.FlagCheckWeakened:
				key[1] = t.ID
			case kernel.FlagRegressed:
				key[1], key[2] = f.Run, f.Mend
			}
			if byKey[key] == nil {
				byKey[key] = &flagGroup{needsYou: needsOwner(tx, f)}
				groups = append(groups, byKey[key])
			}
			group := byKey[key]
			if group.needsYou {
				f.Mend = "" // so that its reason gives no false comfort
			}
			group.todos, group.flags = append(group.todos, t), append(group.flags, f)
		}
	}
	slices.SortStableFunc(groups, func(a, b *flagGroup) int { return a.rank() - b.rank() })
	for _, group := range groups {
		if apart > 0 && len(group.todos) > apart {
			doubts = append(doubts, group.sharedDoubt(tx))
			continue
		}
		for i := range group.todos {
			doubts = append(doubts, group.doubt(tx, i))
		}
	}
	return doubts
}

// needsOwner reports whether a flag is grave, and no agent will deal with it.
func needsOwner(tx *kernel.Tx, f kernel.Flag) bool {
	state := tx.Goal().State
	if state == kernel.GoalArchived || f.Name.Rank() > kernel.FlagRegressed.Rank() {
		return false
	}
	if f.Mend == "" || state == kernel.GoalComplete {
		return true
	}
	mend := tx.Todo(f.Mend)
	return mend == nil || mend.Finished()
}

// rank orders groups by their flag, and then those that need the owner first.
func (g *flagGroup) rank() int {
	if g.needsYou {
		return 2 * g.flags[0].Name.Rank()
	}
	return 2*g.flags[0].Name.Rank() + 1
}

// doubt returns the doubt about one todo of the group.
func (g *flagGroup) doubt(tx *kernel.Tx, i int) Doubt {
	t, f := g.todos[i], showFlag(g.flags[i])
	d := Doubt{
		Kind: string(f.Name), Text: nameOf(t) + ": " + f.Reason + ".", TodoID: t.ID, NeedsYou: g.needsYou,
		Run: words.Cut(f.Run, 600), Files: f.Files, FilesOmitted: f.FilesOmitted,
		See: Command(tx, "todo", "show", t.ID), Ways: []string{Command(tx, "todo", "review", t.ID, "--accept")},
	}
	switch {
	case f.Name == kernel.FlagRegressed:
		if f.BrokenBy != "" {
			d.See = Command(tx, "todo", "diff", f.BrokenBy)
			d.Ways = append(d.Ways, Command(tx, "todo", "revert", f.BrokenBy))
		}
		d.Ways = append(d.Ways, Command(tx, "verify", "--retire", t.ID))
	case t.Change != nil && f.Name != kernel.FlagDropped && f.Name != kernel.FlagReworded:
		d.See = Command(tx, "todo", "diff", t.ID)
		d.Ways = append(d.Ways, Command(tx, "todo", "revert", t.ID))
	case t.Finished():
		d.Ways = append(d.Ways, Command(tx, "todo", "reopen", t.ID))
	}
	return d
}

// sharedReasons end a sentence about several todos.
var sharedReasons = map[kernel.FlagName]string{
	kernel.FlagTestsChanged:   "they altered or deleted files on which checks stand, and no check gave a verdict on that",
	kernel.FlagLastRunFailed:  "the last command run for each failed",
	kernel.FlagDropped:        "the owner wrote them, and an agent dropped them",
	kernel.FlagReworded:       "the owner wrote them, and an agent reworded them",
	kernel.FlagSelfRegistered: "they went to agents whose capabilities the owner did not give",
	kernel.FlagUnconfirmed:    "their checks could not be graded",
	kernel.FlagOwnTests:       "their checks pass only with what their workers wrote or changed",
	kernel.FlagFailedBefore:   "a command that the goal keeps passing fails, and does without their changes too",
	kernel.FlagNoChange:       "they are done, and no file changed",
	kernel.FlagPassedBefore:   "their checks passed before any work was done",
}

// sharedDoubt returns one doubt for the whole group. Its ways settle the first todo.
func (g *flagGroup) sharedDoubt(tx *kernel.Tx) Doubt {
	d, first := g.doubt(tx, 0), g.flags[0]
	ids := words.Each(g.todos, func(t *kernel.Todo) string { return t.ID })
	d.nameTodos(ids)
	reason := sharedReasons[first.Name]
	d.Text = words.List(ids, namedInText) + ": " + cmp.Or(reason, first.Reason())
	if reason != "" {
		var files []string
		for _, f := range g.flags {
			files = append(files, showFlag(f).Files...)
			if f.Run != first.Run {
				d.Run = ""
			}
		}
		files = slices.Compact(slices.Sorted(slices.Values(files)))
		d.Files = files[:min(len(files), namedFiles)]
		d.FilesOmitted = len(files) - len(d.Files)
		d.See = Command(tx, "review-packet", "--limit", "0")
		if len(files) > 0 {
			d.Text += ": " + words.List(files, namedFiles)
		} else if d.Run != "" {
			d.Text += ": `" + words.Line(d.Run, 120) + "`"
		}
	}
	d.Text += "."
	return d
}
