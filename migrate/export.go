package migrate

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// Format is how an export is written.
type Format string

// The formats of an export. Markdown is for people; the others import again.
const (
	Markdown Format = "markdown"
	YAML     Format = "yaml"
	JSON     Format = "json"
)

// ExportOptions say what to export, and how.
type ExportOptions struct {
	Format Format
	// Private adds what never leaves this machine otherwise: private notes, command
	// output, late write-backs, and private goals.
	Private bool
}

// Exportable leaves the private goals out of several, unless the options ask for them.
// If all are private it leaves them in, for [Export] to refuse.
func (o ExportOptions) Exportable(goals []*engine.Goal) []*engine.Goal {
	public := slices.DeleteFunc(slices.Clone(goals), func(g *engine.Goal) bool { return g.Stored().Private })
	if o.Private || len(public) == 0 {
		return goals
	}
	return public
}

// Export writes goals whole: every document, all evidence and the history.
func Export(w io.Writer, goals []*engine.Goal, o ExportOptions) error {
	if !slices.Contains([]Format{Markdown, YAML, JSON}, o.Format) {
		return kernel.Invalid("An export is markdown, yaml or json, not %q.", o.Format)
	}
	all := make([]*whole, len(goals))
	for i, g := range goals {
		var err error
		if all[i], err = gather(g, o.Private); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(w) // which keeps the first error of a write for Flush
	var err error
	switch o.Format {
	case Markdown:
		err = writeMarkdown(out, all)
	case YAML:
		err = writeYAML(out, all)
	case JSON:
		err = writeJSON(out, all)
	}
	return cmp.Or(err, out.Flush())
}

// document is one stored document.
type document struct {
	key  kernel.Key
	data []byte
	rank int64
}

// whole is all of one goal, at one commit.
type whole struct {
	private                      bool
	goal                         document
	todos, gates, agents, others []document
	history                      []importer.Event
	kept                         []gitstate.PrivateEntry
	tips                         *view.Tips
}

func gather(g *engine.Goal, private bool) (*whole, error) {
	stored := g.Stored()
	if stored.Private && !private {
		return nil, kernel.Refuse(kernel.CodeInvalid, "loopx export --private", "Goal %s is private, so it is exported only when you ask for private state.", g.ID())
	}
	if _, err := soundHead(g); err != nil {
		return nil, err
	}
	tips, err := engine.Read(g, func(tx *kernel.Tx) (*view.Tips, error) { return view.TipsOf(g, tx), nil })
	if err != nil {
		return nil, err
	}
	w := &whole{private: stored.Private, tips: tips}
	err = stored.History(func(e gitstate.Event) bool {
		event := importer.Event{Commit: e.Commit, Time: e.Time, Actor: e.Actor, Move: cmp.Or(e.Move, "by-hand"), Summary: e.Summary, Notes: e.Notes, GateID: e.Gate}
		if len(e.Todos) > 0 {
			event.TodoID = e.Todos[0]
		}
		w.history = append(w.history, event)
		return true
	})
	if err != nil {
		return nil, err
	}
	var earlier []document
	err = stored.Documents("", w.history[0].Commit, func(key kernel.Key, _, data []byte) (err error) {
		switch d := (document{key: key, data: data}); {
		case key.Kind == kernel.KindGoal:
			w.goal = d
		case key.Kind == kernel.KindTodo:
			err = d.withAllEvidence(stored)
			w.todos = append(w.todos, d)
		case key.Kind == kernel.KindGate:
			w.gates = append(w.gates, d)
		case key.Kind == kernel.KindAgent:
			w.agents = append(w.agents, d)
		case isHistory(key):
			earlier = append(earlier, d)
		default:
			w.others = append(w.others, d)
		}
		return err
	})
	for _, docs := range [][]document{w.todos, w.gates, w.agents, w.others, earlier} {
		slices.SortFunc(docs, func(a, b document) int {
			return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.rank, b.rank), cmp.Compare(a.key.ID, b.key.ID))
		})
	}
	slices.Reverse(w.history)
	records, bad := decodeAll[importer.Record](earlier)
	for _, record := range slices.Backward(records) {
		w.history = slices.Concat(record.Events, w.history)
	}
	if err = cmp.Or(err, bad); err == nil && private {
		w.kept, err = stored.AllPrivateEntries()
	}
	return w, err
}

func decodeAll[D any](docs []document) ([]*D, error) {
	all := make([]*D, len(docs))
	for i, d := range docs {
		all[i] = new(D)
		if err := yamldoc.Decode(d.data, len(d.data), all[i]); err != nil {
			return nil, fmt.Errorf("%s %s: %w", d.key.Kind, d.key.ID, err)
		}
	}
	return all, nil
}

// withAllEvidence gives a todo the evidence that only history still has, and notes its rank.
func (d *document) withAllEvidence(stored *gitstate.Goal) error {
	var t kernel.Todo
	if err := yamldoc.Decode(d.data, kernel.MaxDocument, &t); err != nil {
		return err
	}
	d.rank = t.Rank
	if len(t.Evidence) == 0 || t.Evidence[0].N <= 1 {
		return nil
	}
	var bad error
	err := stored.TodoHistory(t.ID, func(_ gitstate.Event, load func() (*kernel.Todo, error)) bool {
		var then *kernel.Todo
		if then, bad = load(); bad == nil {
			t.Evidence = append(slices.DeleteFunc(then.Evidence, func(e kernel.Evidence) bool { return e.N >= t.Evidence[0].N }), t.Evidence...)
		}
		return bad == nil && t.Evidence[0].N > 1
	})
	if err = cmp.Or(err, bad); err == nil {
		d.data, err = yamldoc.Encode(&t)
	}
	return err
}
