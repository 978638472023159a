package overview

import (
	"strings"

	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Told is a move as a sentence: who, did what, to which thing.
type Told struct {
	view.Event
	// Verb is what the actor did, and Object the text of the todo or gate, if there
	// is one. A move with no wording of its own has only its summary.
	Verb, Object string
	// OfTodo says that Object is the event's todo.
	OfTodo bool
}

// todoVerbs word the moves on one todo, by what stands before its id in the summary.
var todoVerbs = [...][2]string{
	{"add", "added"}, {"claim", "took up"}, {"resume", "took up again"}, {"renew", "kept on with"}, {"update", "reported on"},
	{"complete", "finished"}, {"check", "failed the check of"}, {"block", "got stuck on"}, {"wait on", "waits for a job in"},
	{"release", "put down"}, {"hand off", "handed on"}, {"defer", "set aside"}, {"reopen", "reopened"}, {"supersede", "dropped"},
	{"move", "reordered"}, {"edit", "edited"}, {"end turn on", "ended a turn on"},
	{"submit", "asked for a review of"}, {"accept", "accepted"}, {"reject", "sent back"}, {"revert", "took out the change of"},
}

var gateVerbs = [...][2]string{{"ask", "asked"}, {"answer", "answered"}, {"withdraw", "withdrew"}, {"clear", "saw a check clear"}}

// Tell puts a move in plain words.
func Tell(tx *kernel.Tx, e view.Event) Told {
	told := Told{Event: e}
	head, rest, _ := strings.Cut(e.Summary, ": ")
	for _, verb := range todoVerbs {
		if strings.TrimSuffix(head, " for review") == verb[0]+" "+e.TodoID {
			if t := tx.Todo(e.TodoID); t != nil {
				told.Verb = verb[1]
				told.Object = words.Line(t.Text, 140)
				told.OfTodo = true
			}
		}
	}
	for _, verb := range gateVerbs {
		if head == verb[0]+" "+e.GateID {
			if g := tx.Gate(e.GateID); g != nil {
				told.Verb, told.Object = verb[1], words.Line(g.Question, 140)
			}
		}
	}
	switch first, more, _ := strings.Cut(head, " "); {
	case e.Move == kernel.SendMessage{}.Name():
		told.Verb, told.Object = "wrote", rest
	case e.Move == kernel.StartGoal{}.Name():
		told.Verb = "started the goal"
	case e.Move == kernel.SetQuota{}.Name():
		told.Verb = "set the quota to " + Turns(rest)
	case e.Move == kernel.EndTurn{}.Name():
		told.Summary = Turns(e.Summary)
	case e.Move == kernel.SetGoalState{}.Name():
		told.Verb = first + "d the goal"
	case e.Move == kernel.AddTodos{}.Name() && told.Verb == "":
		told.Verb = "added " + more
	}
	return told
}

// String gives the whole sentence.
func (t Told) String() string {
	switch {
	case t.Verb == "":
		return t.Actor + ": " + t.Summary
	case t.Object == "":
		return t.Actor + " " + t.Verb
	}
	return t.Actor + " " + t.Verb + " “" + t.Object + "”"
}

// Routine reports whether the move is a loop's bookkeeping, which tells a person nothing.
func Routine(e view.Event) bool {
	return len(e.Notes) == 0 && (e.Move == kernel.EndTurn{}.Name() || e.Move == kernel.Renew{}.Name())
}
