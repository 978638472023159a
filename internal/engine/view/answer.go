package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"loopx/internal/engine"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The command line and the MCP server give programs the same answers, which are made here.

// How much of a move's result an answer repeats.
const (
	answeredIDs     = 100
	answeredText    = 300
	answeredDetails = 2000
)

// Moved is what a move did, as programs read it.
type Moved struct {
	GoalID  string   `json:"goal_id"`
	Changed bool     `json:"changed"`
	Summary string   `json:"summary"`
	Notes   []string `json:"notes,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Queued  bool     `json:"queued,omitempty"`
	// Repeated says that all this is what an earlier call with the same operation id did.
	Repeated bool `json:"repeated,omitempty"`

	// The todo that the move was about. All but its id and status are set only while it is claimed.
	TodoID         string        `json:"todo_id,omitempty"`
	Status         kernel.Status `json:"status,omitempty"`
	Text           string        `json:"text,omitempty"`
	Details        string        `json:"details,omitempty"`
	ClaimedBy      string        `json:"claimed_by,omitempty"`
	Fence          int           `json:"fence,omitempty"`
	LeaseExpiresAt time.Time     `json:"lease_expires_at,omitzero"`

	Flagged

	// TodoIDs is the first of the todos that were added, and AddedCount counts them all.
	TodoIDs    []string `json:"todo_ids,omitempty"`
	AddedCount int      `json:"added_count,omitempty"`
	GateID     string   `json:"gate_id,omitempty"`
	// Covers lists what an approval that the owner gave or asked for covers, and Digest stands for all of it.
	Covers []string `json:"covers,omitempty"`
	Digest string   `json:"digest,omitempty"`
	// ID names any other thing that the move made, such as a lesson.
	ID       string     `json:"id,omitempty"`
	Evidence []Evidence `json:"evidence,omitempty"`
	Output   string     `json:"output,omitempty"`
}

// ShowMove returns the bounded view of a move that was made on this goal.
func ShowMove(g *engine.Goal, r engine.Result) Moved {
	evidence := showEvidence(r.Evidence)
	for i, e := range evidence {
		evidence[i].Value = words.Cut(e.Value, answeredText)
	}
	var flags Flagged
	var details string
	if r.TodoID != "" {
		_ = g.Look(func(tx *kernel.Tx) error { // the move is made, and its notes tell of new flags
			if t := tx.Todo(r.TodoID); t != nil {
				flags = TipsOf(g, tx).Flagged(t)
				if r.ClaimedBy != "" && len(r.Evidence) == 0 { // a claim, as a write-back need not repeat them
					details = cutDetails(t.ID, t.Details, answeredDetails)
				}
			}
			return nil
		})
	}
	return Moved{
		GoalID: g.ID(), Changed: r.Changed, Summary: r.Summary, Notes: r.Notes, Commit: r.Commit, Queued: r.Queued, Repeated: r.Repeated,
		TodoID: r.TodoID, Status: r.Status, Text: r.Text, Details: details, ClaimedBy: r.ClaimedBy, Fence: r.Fence, LeaseExpiresAt: r.LeaseExpiresAt,
		TodoIDs: r.Added[:min(len(r.Added), answeredIDs)], AddedCount: len(r.Added), GateID: r.GateID, ID: r.ID,
		Evidence: evidence, Output: r.Output, Flagged: flags,
		Covers: r.Covers, Digest: r.Digest,
	}
}

// Refused is a no, as programs read it.
type Refused struct {
	Code  kernel.Code `json:"error_code"`
	Error string      `json:"error"`
	Hint  string      `json:"hint"`
	// Output is what a failed check printed.
	Output string `json:"output,omitempty"`
}

// RefusedBy returns an error as a no that is fit to show: explained, with any credential masked.
func RefusedBy(err error) Refused {
	no := engine.Explain(err)
	return Refused{Code: no.Code, Error: redact.Mask(no.Message), Hint: no.Hint}
}

// AnswerJSON writes a struct as one object on one line, with ok as its first key.
func AnswerJSON(ok bool, value any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	members, isObject := bytes.CutPrefix(bytes.TrimSpace(body.Bytes()), []byte("{"))
	if !isObject {
		return nil, fmt.Errorf("an answer must be an object, and a %T is none", value)
	}
	answer := fmt.Appendf(nil, `{"ok":%t`, ok)
	if members[0] != '}' {
		answer = append(answer, ',')
	}
	return append(answer, members...), nil
}
