package view

import (
	"context"
	"fmt"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// KindUndone is the doubt about a todo whose commit was reverted or reset away.
const KindUndone = "commit_undone"

// What a summary of doubts reads, whatever the size of the goal: the todos with a weakened
// or regressed check, those with milder flags, and the latest done ones.
const gravestRead, milderRead, doneRead = 200, 25, 10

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
	// NeedsYou says that only the owner can settle it.
	NeedsYou bool `json:"needs_you,omitempty"`
	// See is the command that shows more, and Ways are those that settle it.
	See  string   `json:"see,omitempty"`
	Ways []string `json:"ways,omitempty"`
}

// Doubted is the gravest of a goal's doubts.
type Doubted struct {
	Doubts []Doubt `json:"doubts"`
	// DoubtsOmitted counts the doubts that are left out, and the doubtful todos that were not read.
	DoubtsOmitted int `json:"doubts_omitted,omitempty"`
	// DoubtfulTodos counts the todos that have a flag which the owner has not accepted.
	DoubtfulTodos int `json:"doubtful_todos"`
}

// ReadDoubted returns a goal's doubts, for a summary.
func ReadDoubted(ctx context.Context, g *engine.Goal) (Doubted, error) {
	return engine.Read(g, func(tx *kernel.Tx) (Doubted, error) { return TipsOf(g, tx).Doubted(ctx, tx), nil })
}

// closingDoubts is how many doubts are named as a run or a goal ends.
const closingDoubts = 5

// Closing returns the doubts to name as a run or a goal ends. It reads them even if ctx has
// ended, and a failure to read them is itself a doubt.
func Closing(ctx context.Context, g *engine.Goal) Doubted {
	doubted, err := ReadDoubted(context.WithoutCancel(ctx), g)
	if err != nil {
		doubted.Doubts = []Doubt{{Kind: "unread", Text: "What is doubtful could not be read: " + RefusedBy(err).Error}}
	}
	return doubted.First(closingDoubts)
}

// Doubted returns the goal's doubts, for a summary. It holds finished work against the
// repository only once nothing is left to do: until then, work that is not committed is usual.
func (tips *Tips) Doubted(ctx context.Context, tx *kernel.Tx) Doubted {
	todos, total := gravestTodos(tx, milderRead)
	v := Doubted{Doubts: FlagDoubts(tx, todos, namedInText), DoubtsOmitted: total - len(todos), DoubtfulTodos: total}
	var done []*kernel.Todo
	if nothingLeft(tx) {
		tx.Todos(kernel.Done, upTo(&done, doneRead))
	}
	v.Doubts = tips.WithOtherDoubts(ctx, tx, v.Doubts, done)
	return v
}

// nothingLeft reports whether a goal is complete, or could be.
func nothingLeft(tx *kernel.Tx) bool {
	state := tx.Goal().State
	return state == kernel.GoalComplete || state != kernel.GoalArchived && tx.Counts().Unfinished() == 0
}

// OwnersDoubts returns the doubts that only the owner can settle.
func OwnersDoubts(tx *kernel.Tx) []Doubt {
	todos, _ := gravestTodos(tx, 0)
	return slices.DeleteFunc(FlagDoubts(tx, todos, namedInText), func(d Doubt) bool { return !d.NeedsYou })
}

// gravestTodos returns the todos with a weakened or regressed check and some milder ones,
// and the number of all that are doubtful.
func gravestTodos(tx *kernel.Tx, milder int) (todos []*kernel.Todo, total int) {
	total = tx.Doubtful(func(t *kernel.Todo) bool {
		if doubts := t.Doubts(); len(doubts) == 0 || doubts[0].Name.Rank() > kernel.FlagRegressed.Rank() {
			milder--
		}
		if milder >= 0 {
			todos = append(todos, t)
		}
		return milder >= 0 && len(todos) < gravestRead
	})
	return todos, total
}

// WithOtherDoubts returns the doubts that flags raise, joined by those that no stored flag
// tells: the capabilities', and what the repository says of some done todos.
func (tips *Tips) WithOtherDoubts(ctx context.Context, tx *kernel.Tx, flagged []Doubt, done []*kernel.Todo) []Doubt {
	var grave []Doubt
	for _, w := range tips.goal.Project().Warnings(tx) {
		grave = append(grave, Doubt{Kind: w.Kind, Text: w.Text, See: Command(tx, w.See...)})
	}
	var undone, uncommitted []string
	var reason string
	for _, t := range done {
		evidence := showEvidence(t.Proof())
		tips.markUndone(ctx, evidence)
		if i := slices.IndexFunc(evidence, func(e Evidence) bool { return e.Undone != "" }); i >= 0 {
			undone = append(undone, t.ID)
			reason = fmt.Sprintf("%s is done, but its commit %.10s was %s.", nameOf(t), evidence[i].Value, evidence[i].Undone.Words())
		}
		if slices.ContainsFunc(tips.Flags(t), func(f kernel.Flag) bool { return f.Name == kernel.FlagUncommitted && !f.Accepted }) {
			uncommitted = append(uncommitted, t.ID)
		}
	}
	if len(undone) > 0 {
		d := Doubt{Kind: KindUndone, TodoID: undone[0], Text: reason, See: Command(tx, "todo", "show", undone[0]), Ways: []string{Command(tx, "todo", "reopen", undone[0])}}
		if len(undone) > 1 {
			d.nameTodos(undone)
			d.Text = words.List(undone, namedInText) + " are done, but commits of theirs were reverted by hand or reset away."
		}
		grave = append(grave, d)
	}
	milder := slices.IndexFunc(flagged, func(d Doubt) bool { return kernel.FlagName(d.Kind).Rank() > kernel.FlagSelfRegistered.Rank() })
	if milder < 0 {
		milder = len(flagged)
	}
	all := append([]Doubt{}, slices.Concat(flagged[:milder], grave, flagged[milder:])...)
	if len(uncommitted) > 0 {
		d := Doubt{Kind: string(kernel.FlagUncommitted), Text: "The finished work of " + words.List(uncommitted, namedInText) + " is not committed.", See: "git status"}
		d.nameTodos(uncommitted)
		all = append(all, d)
	}
	return all
}

// Command returns a loopx command line that names the goal.
func Command(tx *kernel.Tx, args ...string) string {
	return "loopx " + proc.QuoteAll(slices.Concat(args, []string{"--goal-id", tx.Goal().ID})...)
}

func nameOf(t *kernel.Todo) string { return t.ID + " (“" + words.Line(t.Text, 60) + "”)" }

// A doubt that many todos share names this many of them in its text, and in its list.
const namedInText, namedInList = 3, 20

func (d *Doubt) nameTodos(ids []string) {
	d.TodoIDs = ids[:min(len(ids), namedInList)]
	d.TodosOmitted = len(ids) - len(d.TodoIDs)
}

// Caveat returns what must be said beside any word that the work is finished: "2 todos are
// doubtful." It is empty if there is no doubt.
func (v Doubted) Caveat() string {
	switch {
	case v.DoubtfulTodos == 1:
		return "1 todo is doubtful."
	case v.DoubtfulTodos > 1:
		return fmt.Sprintf("%d todos are doubtful.", v.DoubtfulTodos)
	case len(v.Doubts) > 0:
		return v.Doubts[0].Text
	}
	return ""
}

// Lines returns a line for each doubt, and one that says how to see any others.
func (v Doubted) Lines() []string {
	lines := words.Each(v.Doubts, Doubt.String)
	if v.DoubtsOmitted > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more: loopx review-packet", v.DoubtsOmitted))
	}
	return lines
}

// String returns the doubt as one item, with its kind before it.
func (d Doubt) String() string { return "[" + d.Kind + "] " + d.Text }

// First returns the first limit doubts, with the rest counted.
func (v Doubted) First(limit int) Doubted {
	kept := min(len(v.Doubts), limit)
	return Doubted{v.Doubts[:kept], v.DoubtsOmitted + len(v.Doubts) - kept, v.DoubtfulTodos}
}

// doubted shows at most limit doubts, and always the gravest, without their lists and commands.
func (r budget) doubted(v Doubted, limit int) Doubted {
	v = v.First(min(limit, max(r.items, 1)))
	v.Doubts = slices.Clone(v.Doubts)
	for i, d := range v.Doubts {
		v.Doubts[i] = Doubt{Kind: d.Kind, Text: r.widened().cut(d.Text), TodoID: d.TodoID, NeedsYou: d.NeedsYou}
	}
	return v
}
