package importer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// RecordKind is the kind of the documents that hold what came before an import.
const RecordKind = "imported"

// The ids of records start with what they hold.
const (
	RunPrefix     = "run-"
	HistoryPrefix = "history-"
	sourcePrefix  = "source-"
)

const eventsPerRecord = 200

// Record keeps a part of a source that is no todo, gate or agent: a run of the
// original, a stretch of history, a text, or just the kind of the source.
type Record struct {
	ID     string            `yaml:"id"`
	What   string            `yaml:"what,omitempty"`
	Text   string            `yaml:"text,omitempty"`
	Run    map[string]string `yaml:"run,omitempty"`
	Events []Event           `yaml:"events,omitempty"`
	Rest   yamldoc.Unknown   `yaml:",inline"`
}

// Event is one move in an export's history, or one line of the original's audit trail.
type Event struct {
	Commit  string    `yaml:"commit,omitempty" json:"commit,omitempty"`
	Time    time.Time `yaml:"time" json:"time"`
	Actor   string    `yaml:"actor,omitempty" json:"actor,omitempty"`
	Move    string    `yaml:"move" json:"move"`
	Summary string    `yaml:"summary" json:"summary"`
	Notes   []string  `yaml:"notes,omitempty" json:"notes,omitempty"`
	TodoID  string    `yaml:"todo_id,omitempty" json:"todo_id,omitempty"`
	GateID  string    `yaml:"gate_id,omitempty" json:"gate_id,omitempty"`
}

// Key names the document.
func (r *Record) Key() kernel.Key { return kernel.Key{Kind: RecordKind, ID: r.ID} }

// Validate reports a record that no import could have written.
func (r *Record) Validate() error {
	if r.ID == "" {
		return errors.New("the record has no id")
	}
	return nil
}

// Source is the record that says that a goal has had an import of this kind.
func Source(kind string) *Record { return &Record{ID: sourcePrefix + kind, What: "source", Text: kind} }

// From reports whether the goal has had an import of this kind.
func From(tx *kernel.Tx, kind string) bool { return kernel.Get[Record](tx, Source(kind).Key()) != nil }

// Records lists the goal's records whose ids start with prefix, in order.
func Records(tx *kernel.Tx, prefix string) (records []*Record) {
	tx.IDs(RecordKind, prefix, func(id string) bool {
		records = append(records, kernel.Get[Record](tx, kernel.Key{Kind: RecordKind, ID: id}))
		return true
	})
	return records
}

// event stores the next event of the history, which comes the oldest first.
func (g *Goal) event(e Event) {
	if len(g.history) == 0 || len(g.history[len(g.history)-1].Events) == eventsPerRecord {
		g.history = append(g.history, &Record{ID: fmt.Sprintf("%s%06d", HistoryPrefix, len(g.history)+1)})
		g.others = append(g.others, g.history[len(g.history)-1])
	}
	last := g.history[len(g.history)-1]
	last.Events, g.parts = append(last.Events, e), g.parts+eventParts
}

// IsRun reports whether a key is that of a run of the original.
func IsRun(key kernel.Key) bool {
	return key.Kind == RecordKind && strings.HasPrefix(key.ID, RunPrefix)
}
