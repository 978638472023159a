package dashboard

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// outcome is what a page's script is told of a move.
type outcome struct {
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

// act makes the move that a form asks for.
func (s *server) act(w http.ResponseWriter, r *http.Request) {
	var done string
	err := s.withGoal(r, func(v visit) (err error) {
		r.Body = http.MaxBytesReader(w, r.Body, kernel.MaxDocument)
		if err := r.ParseForm(); err != nil {
			return kernel.Invalid("The form could not be read: %s.", err)
		}
		var move kernel.Move
		if move, done, err = form(r.PostForm).move(r.PathValue("action")); err != nil {
			return err
		}
		result, err := v.goal.Apply(r.Context(), move)
		if !result.Changed {
			done = "Nothing changed: " + result.Summary
		} else if len(result.Covers) > 0 {
			done += " You approved the " + words.Line(strings.Join(result.Covers, "; "), 300)
		}
		return err
	})
	status, o := http.StatusOK, outcome{true, done}
	switch scripted := r.Header.Get("Accept") == "application/json"; {
	case !scripted && err != nil:
		s.fail(w, err)
		return
	case !scripted:
		http.Redirect(w, r, s.placeOf(r.PathValue("project"), r.PathValue("goal")).Base, http.StatusSeeOther)
		return
	case err != nil:
		no, code := explain(err)
		status, o = code, outcome{false, no.Message}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(o) // a reader that has gone needs no answer
}

type form url.Values

// text gives a field with the line ends that were typed, not those that forms send.
func (f form) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(url.Values(f).Get(name), "\r\n", "\n"))
}

// move gives an action's move, and what to say once it is made.
func (f form) move(action string) (move kernel.Move, done string, err error) {
	todo, text := f.text("todo"), f.text("text")
	switch action {
	case "answer":
		// An option comes with the words as its note; without one, the words are the answer.
		m := kernel.AnswerGate{Gate: f.text("gate"), Answer: text, Seen: f.text("seen")}
		if option := f.text("option"); option != "" {
			m.Answer, m.Note = option, text
		}
		return m, "Answered.", needed(m.Gate, "gate")
	case "message":
		return kernel.SendMessage{Text: text}, "Sent. The next agent to take a turn reads it.", nil
	case "add":
		return kernel.AddTodos{Todos: []kernel.NewTodo{{Text: text, Priority: kernel.Priority(f.text("priority"))}}}, "Added.", nil
	case "move":
		return kernel.MoveTodo{Todo: todo, Before: f.text("before")}, "Moved.", needed(todo, "todo")
	case "defer":
		m := kernel.Defer{Todo: todo, Reason: text}
		err := f.duration("for", &m.For)
		return m, "Set aside.", cmp.Or(needed(todo, "todo"), err)
	case "reopen":
		return kernel.Reopen{Todo: todo, Reason: text}, "It is open again.", needed(todo, "todo")
	case "drop":
		return kernel.Supersede{Todo: todo, Reason: text}, "Dropped.", needed(todo, "todo")
	case "complete":
		report := kernel.Report{Texts: []string{cmp.Or(text, "Marked as done on the dashboard")}}
		return kernel.Complete{Todo: todo, Report: report}, "Marked as done.", needed(todo, "todo")
	case "accept":
		return kernel.ReviewTodo{Todo: todo, Accept: true, Reason: text}, "Accepted.", needed(todo, "todo")
	case "reject":
		return kernel.ReviewTodo{Todo: todo, Reason: text}, "Sent back.", needed(todo, "todo")
	case "state":
		state := kernel.GoalState(f.text("state"))
		return kernel.SetGoalState{State: state}, "The goal is " + string(state) + ".", nil
	case "quota":
		m, err := f.quota()
		return m, "The quota is changed.", err
	}
	return nil, "", errNoSuch("action")
}

// needed refuses an empty id, which the kernel would take for the one in hand.
func needed(id, noun string) error {
	if id == "" {
		return kernel.Invalid("The form names no %s.", noun)
	}
	return nil
}

// duration reads a field, of which empty is zero.
func (f form) duration(name string, into *kernel.Duration) error {
	if text := f.text(name); text != "" && into.UnmarshalText([]byte(text)) != nil {
		return kernel.Invalid("%q is not a length of time. Write it as 90m, 24h or 7d.", text)
	}
	return nil
}

// quota sets every limit. An empty cap is none.
func (f form) quota() (kernel.SetQuota, error) {
	m := kernel.SetQuota{Window: new(kernel.Duration), Time: new(kernel.Duration)}
	slots, badSlots := strconv.Atoi(f.text("slots"))
	tokens, badTokens := strconv.ParseInt(cmp.Or(f.text("tokens"), "0"), 10, 64)
	cost, badCost := strconv.ParseFloat(cmp.Or(f.text("cost"), "0"), 64)
	if cmp.Or(badSlots, badTokens, badCost) != nil {
		return m, kernel.Invalid("Turns and tokens are whole numbers, and cost is an amount such as 12.50.")
	}
	m.Slots, m.Tokens, m.Cost = &slots, &tokens, &cost
	return m, cmp.Or(f.duration("window", m.Window), f.duration("time", m.Time))
}
