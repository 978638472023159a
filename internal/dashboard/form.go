package dashboard

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"loopx/kernel"
)

type form url.Values

// text gives a field with the line ends that were typed, not those that forms send.
func (f form) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(url.Values(f).Get(name), "\r\n", "\n"))
}

// warn returns a warning about a subject, and reports whether the form has yet to heed that very one.
// A form asks for warnings by having the field for that, so a script that knows of none gets none.
func (f form) warn(warning, subject, button string) (o outcome, unheeded bool) {
	o = outcome{Message: warning, Confirm: button, Warned: sign(subject, warning)[:16]}
	return o, warning != "" && url.Values(f).Has("warned") && f.text("warned") != o.Warned
}

// move gives an action's move, and what to say once it is made.
func (f form) move(tx *kernel.Tx, action string) (move kernel.Move, done string, err error) {
	todo, text := f.text("todo"), f.text("text")
	switch action {
	case "answer":
		// An option comes with the words as its note; without one, the words are the answer.
		m := kernel.AnswerGate{Gate: f.text("gate"), Answer: text, Seen: f.text("seen"), Unanswered: f.text("status") == string(kernel.Pending)}
		if option := f.text("option"); option != "" {
			m.Answer, m.Note = option, text
		}
		return m, "", needed(m.Gate, "gate")
	case "message":
		if f.text("wake") != "" {
			return kernel.SendMessage{Text: text, Wake: true}, "Sent.", nil
		}
		return kernel.SendMessage{Text: text}, "Sent. The next agent to take a turn reads it.", nil
	case "add":
		return kernel.AddTodos{Todos: []kernel.NewTodo{{Text: text, Priority: kernel.Priority(f.text("priority"))}}}, "Added.", nil
	case "move":
		m := kernel.MoveTodo{Todo: todo, Before: f.text("before")}
		return m, "Moved." + priorityChange(tx, m), needed(todo, "todo")
	case "next":
		m, err := moveToFront(tx, todo)
		return m, "It is next." + priorityChange(tx, m), cmp.Or(needed(todo, "todo"), err)
	case "priority":
		priority := kernel.Priority(f.text("priority"))
		return kernel.EditTodo{Todo: todo, Priority: &priority}, "Its priority is " + priorityName(priority) + ".", needed(todo, "todo")
	case "any-agent":
		return kernel.EditTodo{Todo: todo, Capability: new("")}, "Any agent may take it.", needed(todo, "todo")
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
		return kernel.ReviewTodo{Todo: todo, Accept: true, Reason: text, Seen: f.text("seen")}, "Accepted.", needed(todo, "todo")
	case "reject":
		return kernel.ReviewTodo{Todo: todo, Reason: text}, "Sent back.", needed(todo, "todo")
	case "retire":
		return kernel.RetireCheck{Todo: todo}, "Its check is run no more.", needed(todo, "todo")
	case "state":
		state := kernel.GoalState(f.text("state"))
		return kernel.SetGoalState{State: state}, "The goal is " + string(state) + ".", nil
	case "quota":
		return f.quota()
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

// quota sets every limit, and says what that does. An empty cap is none. So is a stored cap of 0,
// and one who types that means the opposite: the cap stays as it is, and no turn is allowed.
func (f form) quota() (m kernel.SetQuota, done string, err error) {
	slots, badSlots := strconv.Atoi(f.text("slots"))
	tokens, badTokens := strconv.ParseInt(cmp.Or(f.text("tokens"), "0"), 10, 64)
	cost, badCost := strconv.ParseFloat(cmp.Or(f.text("cost"), "0"), 64)
	if cmp.Or(badSlots, badTokens, badCost) != nil {
		return m, "", kernel.Invalid("Turns and tokens are whole numbers, and cost is an amount such as 12.50.")
	}
	m = kernel.SetQuota{Slots: &slots, Window: new(kernel.Duration), Tokens: &tokens, Cost: &cost, Time: new(kernel.Duration)}
	err = cmp.Or(f.duration("window", m.Window), f.duration("time", m.Time))
	if f.text("cost") != "" && cost == 0 {
		m.Cost, slots = nil, 0
	}
	if f.text("tokens") != "" && tokens == 0 {
		m.Tokens, slots = nil, 0
	}
	if f.text("time") != "" && *m.Time == 0 {
		m.Time, slots = nil, 0
	}
	if slots == 0 {
		return m, "Nothing more is spent: the quota now allows 0 turns.", err
	}
	return m, "The quota is changed.", err
}
