package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"
)

// Headless says how "loopx run" drives a harness.
type Headless struct {
	// Command selects the non-interactive mode and its stream of JSON events.
	Command []string
	// Grants let it edit the project and call loopx. Its permission checks stay on.
	Grants []Grant
	// VersionFlags are added if the installed program has them.
	VersionFlags []VersionFlag
	// PromptArgs returns the arguments that carry a prompt. It is nil if standard input does.
	PromptArgs func(prompt string) []string
	// ReadEvent adds one event of its output to the report.
	ReadEvent func(r *Report, event []byte)
	// ReportsCost says that its events tell the cost, and not only the tokens.
	ReportsCost bool
	// RunnerCommits says that it cannot commit, so that the runner does unless told not to.
	RunnerCommits bool
}

// Grant is a flag that allows something, with its value.
type Grant struct {
	Flag, Value string
	// Rivals are the flags that settle the same thing. If the user gives one, the grant is left out.
	Rivals []string
}

// VersionFlag is a flag that only some versions of a program have.
type VersionFlag struct {
	Flag string
	// HelpArgs make the program print a help that names the flag, if it has it.
	HelpArgs []string
}

// Report is what a harness's events have told of one turn.
type Report struct {
	// Tokens counts input, cached or not, and output.
	Tokens int64
	Cost   float64
	// Said is the agent's latest words, or the tool that it last called.
	Said string
	// Ended says that the harness reported the turn's end, good or bad.
	Ended bool
	// Failure is the harness's own word on why the turn failed, and Status the HTTP status behind it.
	Failure string
	Status  int
	// ResetsAt is when a limit ends, if the harness tells.
	ResetsAt time.Time
}

// setEnd notes how the turn ended: failed for a reason or, with none, well.
func (r *Report) setEnd(failure string, status int) {
	r.Failure, r.Status, r.Ended = failure, status, true
}

// decode reads an event. A field whose type has changed is left empty.
func decode[E any](line []byte) (event E, ok bool) {
	err := json.Unmarshal(line, &event)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return event, err == nil || mistyped
}

// contentBlocks is the blocks of a message, in the shape that several harnesses share.
type contentBlocks []struct{ Text, Name string }

func (r *Report) readBlocks(blocks contentBlocks) {
	for _, block := range blocks {
		r.Said = cmp.Or(block.Text, block.Name, r.Said)
	}
}

// streamEvent is the part of an event that Claude Code and Cursor share.
type streamEvent struct {
	Type, Subtype, Result string
	IsError               bool `json:"is_error"`
	Status                int  `json:"api_error_status"`
	Message               struct{ Content contentBlocks }
}

// readStreamEvent reads that part, and reports whether the event is the turn's result.
func (r *Report) readStreamEvent(e streamEvent) bool {
	switch {
	case e.Type == "assistant":
		r.readBlocks(e.Message.Content)
	case e.Type == "result" && e.IsError:
		r.setEnd(cmp.Or(e.Result, e.Subtype, "failed"), e.Status)
	case e.Type == "result":
		r.setEnd("", 0)
	}
	return e.Type == "result"
}
