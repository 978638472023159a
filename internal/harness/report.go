package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Report is what a harness's events have told of one turn.
type Report struct {
	// Tokens counts input, cached or not, and output.
	Tokens int64
	Cost   float64
	// Actions are what the agent has done. The reader takes them away as they come.
	Actions []Action
	// Worked says that the model has answered at all.
	Worked bool
	// Denied has the calls that the harness's permission checks refused.
	Denied []Call
	// Ended says that the harness has reported the turn's end, good or bad, and done nothing since.
	Ended bool
	// Failure is the harness's own word on why the turn failed, or on what it is retrying. Status
	// is the HTTP status behind that, or the one that its event amounts to.
	Failure string
	Status  int
	// Waits says that it is waiting for its provider by itself, and may for long: for Delay, if it tells.
	Waits bool
	Delay time.Duration
	// ResetsAt is when a limit ends, if the harness tells.
	ResetsAt time.Time
	// Windows has what it last told of a subscription's use.
	Windows []Window
	// OverBudget says that the turn ended at the cost that its [Headless.BudgetFlag] allowed.
	OverBudget bool

	// calls has those that have begun, by id, and counted the last message whose tokens were added.
	calls   map[string]Call
	counted string
	// speech is the start of a line that comes in pieces.
	speech string
}

// Window is a period for which a subscription allows so much.
type Window struct {
	Name string
	// Used is the part that is gone, from 0 to 1.
	Used     float64
	ResetsAt time.Time
}

// Call is an agent's use of a tool.
type Call struct {
	Tool string
	// Command is set for the shell, and Path for a tool that works on a file.
	Command, Path string
}

// Action is one thing that an agent did, in the same terms for every harness.
type Action struct {
	Kind ActionKind
	Text string
}

// ActionKind is the verb of an action.
type ActionKind string

// The kinds of action.
const (
	Says   ActionKind = "says"
	Runs   ActionKind = "runs"
	Edits  ActionKind = "edits"
	Reads  ActionKind = "reads"
	Calls  ActionKind = "calls"  // any other tool
	Denied ActionKind = "denied" // the harness refused a call
	Error  ActionKind = "error"  // the harness or its provider had one
	Prints ActionKind = "prints" // a line that is no event
)

// Note adds an action, after any words that came before it.
func (r *Report) Note(kind ActionKind, text string) {
	r.Flush()
	if text = strings.TrimSpace(text); text != "" {
		r.Actions = append(r.Actions, Action{kind, text})
	}
}

// Flush makes an action of words that have not come to the end of a line.
func (r *Report) Flush() {
	if text := r.speech; text != "" {
		r.speech = ""
		r.Note(Says, text)
	}
}

// goOn notes that the model has answered, so that whatever failed before is over.
func (r *Report) goOn() {
	r.Worked, r.Ended, r.Waits, r.Delay, r.Failure, r.Status = true, false, false, 0, "", 0
}

func (r *Report) say(text string) {
	r.goOn()
	r.Note(Says, text)
}

// sayPiece takes words as they stream. Only whole lines are passed on, since half a credential would not be masked.
func (r *Report) sayPiece(piece string) {
	r.goOn()
	text := r.speech + piece
	end := strings.LastIndex(text, "\n") + 1
	r.speech = ""
	r.Note(Says, text[:end])
	r.speech = text[end:]
}

// call notes the use of a tool. Harnesses name theirs and their arguments much alike.
func (r *Report) call(id, tool string, arguments json.RawMessage) {
	r.goOn()
	c := readCall(tool, arguments)
	r.begin(id, c)
	name := strings.ToLower(tool)
	switch {
	case c.Command != "":
		r.Note(Runs, c.Command)
	case c.Path != "" && slices.ContainsFunc([]string{"edit", "write", "replace"}, func(verb string) bool { return strings.Contains(name, verb) }):
		r.Note(Edits, c.Path)
	case c.Path != "" && strings.HasPrefix(name, "read"):
		r.Note(Reads, c.Path)
	default:
		r.Note(Calls, tool+" "+strings.TrimPrefix(string(arguments), "{}"))
	}
}

// begin remembers a call, for later events that name it by its id.
func (r *Report) begin(id string, c Call) {
	if r.calls == nil {
		r.calls = map[string]Call{}
	}
	if id != "" {
		r.calls[id] = c
	}
}

func readCall(tool string, arguments json.RawMessage) Call {
	a := decode[struct {
		Command, Path, FilePath string
		File                    string `json:"file_path"`
		Notebook                string `json:"notebook_path"`
	}](arguments)
	c := Call{Tool: tool, Path: cmp.Or(a.File, a.FilePath, a.Path, a.Notebook)}
	if name := strings.ToLower(tool); name == "bash" || strings.Contains(name, "shell") {
		c.Command = a.Command
	}
	return c
}

// deny notes that the call with an id was refused, unless that is known.
func (r *Report) deny(id string) {
	if c, found := r.calls[id]; found {
		delete(r.calls, id)
		r.Denied = append(r.Denied, c)
		r.Note(Denied, cmp.Or(c.Command, c.Tool+" "+c.Path))
	}
}

// fail notes an error that may or may not end the turn.
func (r *Report) fail(failure string, status int) {
	if failure != r.Failure {
		r.Note(Error, failure)
	}
	r.Failure, r.Status = failure, status
}

// longDelay is the least wait before a retry that is worth ending a turn for.
const longDelay = time.Minute

// retry notes that the harness will try again by itself, after a delay.
func (r *Report) retry(failure string, status int, delay time.Duration) {
	r.fail(failure, status)
	r.Ended, r.Waits, r.Delay = false, delay >= longDelay, delay
}

// setEnd notes how the turn ended: failed for a reason or, with none, well.
func (r *Report) setEnd(failure string, status int) {
	r.fail(failure, status)
	r.Flush()
	r.Ended, r.Waits, r.Delay = true, false, 0
}

// decode reads an event.
func decode[E any](line []byte) (event E) {
	_ = json.Unmarshal(line, &event) // a field whose type has changed is left empty, and so is all of what is no JSON
	return event
}

// contentBlocks is the blocks of a message, in the shape that several harnesses share.
type contentBlocks []struct {
	ID, Text, Name   string
	Input, Arguments json.RawMessage
}

func (r *Report) readBlocks(blocks contentBlocks) {
	for _, block := range blocks {
		if block.Name != "" {
			r.call(block.ID, block.Name, slices.Concat(block.Input, block.Arguments))
		} else {
			r.say(block.Text)
		}
	}
}
