package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"loopx/internal/engine"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Message is one entry in a goal's thread.
type Message struct {
	N    int       `json:"seq"`
	Text string    `json:"text"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
	// Unanswered marks a message of the owner's after which no agent has written.
	Unanswered bool `json:"unanswered,omitempty"`
	// ReplyTodo is the todo whose worker is to reply to it, where that is not the reader.
	ReplyTodo string `json:"reply_todo,omitempty"`
	// ReadAll is the command that prints it whole, if it is cut short here.
	ReadAll string `json:"read_all,omitempty"`
}

func showMessage(tx *kernel.Tx, n int) Message {
	m, thread := tx.Message(n), tx.Thread()
	v := Message{N: n, Text: m.Text, By: m.By, At: m.At, Unanswered: n > thread.Count-thread.Unanswered}
	if v.Unanswered {
		if t := extend.Unfinished(tx, thread.Reply); t != nil && !tx.Holds(t) {
			v.ReplyTodo = t.ID
		}
	}
	return v
}

// String returns the message as one item: "owner (no reply yet): Keep the old API".
func (m Message) String() string {
	if m.ReadAll != "" {
		m.Text += " [cut short: read it all with `" + m.ReadAll + "`]"
	}
	if m.ReplyTodo != "" {
		return m.By + " (whoever takes " + m.ReplyTodo + " replies): " + m.Text
	}
	if m.Unanswered {
		return m.By + " (no reply yet): " + m.Text
	}
	return m.By + ": " + m.Text
}

// MessageList is the end of a goal's thread, and the true totals.
type MessageList struct {
	GoalID     string    `json:"goal_id"`
	Messages   []Message `json:"messages"`
	Total      int       `json:"total"`
	Unanswered int       `json:"unanswered"`
	Omitted    int       `json:"omitted"`
}

// ListMessages returns the last limit messages, or all for 0, the oldest of them first.
func ListMessages(g *engine.Goal, limit int) (list MessageList, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		thread := tx.Thread()
		list = MessageList{GoalID: tx.Goal().ID, Messages: []Message{}, Total: thread.Count, Unanswered: thread.Unanswered}
		if limit > 0 {
			list.Omitted = max(thread.Count-limit, 0)
		}
		for n := list.Omitted + 1; n <= thread.Count; n++ {
			list.Messages = append(list.Messages, showMessage(tx, n))
		}
		return nil
	})
	return list, err
}

// steering is what a brief takes from the thread.
type steering struct {
	// messages has the owner's latest, the last first, then the last reply.
	messages []Message
	total    int
}

func readSteering(tx *kernel.Tx) steering {
	thread := tx.Thread()
	s := steering{total: thread.Count}
	for _, n := range thread.Steering {
		s.messages = append(s.messages, showMessage(tx, n))
	}
	if reply := thread.Count - thread.Unanswered; reply > 0 && !slices.Contains(thread.Steering, reply) {
		s.messages = append(s.messages, showMessage(tx, reply))
	}
	return s
}

// cut returns the messages that fit the room, the oldest first, and how many others
// there are. The owner's last word is kept however tight the room.
func (s steering) cut(r, owners budget) (shown []Message, omitted int) {
	shown = firstItems(budget{max(owners.items, 1), 0}, len(s.messages), s.messages, func(_ budget, m Message) Message {
		room := r
		if m.By == kernel.Owner && (m.Unanswered || m.N == s.messages[0].N) {
			room = owners
		}
		if text := room.cut(m.Text); text != m.Text {
			m.Text, m.ReadAll = text, "loopx message list --limit "+strconv.Itoa(s.total-m.N+1)
		}
		return m
	})
	slices.SortFunc(shown, func(a, b Message) int { return cmp.Compare(a.N, b.N) })
	return shown, s.total - len(shown)
}
