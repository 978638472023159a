package kernel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// keptSteering is how many of the owner's messages the thread points to.
const keptSteering = 5

// Thread sums up a goal's messages, which are numbered from 1.
type Thread struct {
	Count int `yaml:"count"`
	// Unanswered counts the owner's messages since an agent last wrote one.
	Unanswered int `yaml:"unanswered,omitempty"`
	// Steering has the numbers of the owner's latest messages, the last first, so
	// that no amount of replies pushes them out of a brief.
	Steering []int `yaml:"steering,omitempty,flow"`
	// Reply is the todo that the last message which woke asked for. UnreadBy is the
	// fence which that had then: a claim up to this one began without the message.
	Reply    string  `yaml:"reply,omitempty"`
	UnreadBy int     `yaml:"unread_by,omitempty"`
	Rest     unknown `yaml:",inline"`
}

// Key names the document.
func (*Thread) Key() Key { return Key{Kind: kindThread} }

// Validate reports a thread that no move could have written.
func (t *Thread) Validate() error {
	beyond := func(n int) bool { return n < 1 || n > t.Count }
	return cmp.Or(checkIDs("todo", optional(t.Reply)...),
		unless(t.Unanswered >= 0 && t.Unanswered <= t.Count && !slices.ContainsFunc(t.Steering, beyond), "it counts messages that it does not have"))
}

// Message is words from the owner to the agents, or back. It decides nothing.
type Message struct {
	N    int       `yaml:"seq"`
	Text string    `yaml:"text"`
	By   string    `yaml:"by"`
	At   time.Time `yaml:"at"`
	Rest unknown   `yaml:",inline"`
}

// Key names the document.
func (m *Message) Key() Key { return Key{kindMessage, "msg_" + strconv.Itoa(m.N)} }

// Validate reports a message that no move could have written.
func (m *Message) Validate() error {
	return cmp.Or(unless(m.N > 0, "seq is not above zero"), unless(!blank(m.Text), "the message is empty"), CheckActor(m.By))
}

// Thread returns the sum of the goal's messages.
func (tx *Tx) Thread() *Thread { return cmp.Or(Get[Thread](tx, Key{Kind: kindThread}), &Thread{}) }

// Message returns a message whose number is from 1 to the thread's count.
func (tx *Tx) Message(n int) *Message {
	m := Get[Message](tx, (&Message{N: n}).Key())
	if m == nil {
		must(Refuse(CodeDamaged, "loopx doctor", "The thread names message %d, which does not exist.", n))
	}
	return m
}

// SendMessage adds to the goal's thread. It is no delta, as talk is not progress, unless it is a reply that a todo asks for.
type SendMessage struct {
	Text string `yaml:"text"`
	// Wake, which is for the owner, adds a todo to reply that comes before all others. Todo is the id for that.
	Wake bool   `yaml:"wake,omitempty"`
	Todo string `yaml:"todo,omitempty"`
}

// Name implements [Move].
func (SendMessage) Name() string { return "message.send" }

// Traits implements [Move].
func (SendMessage) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// Pinned implements [Pinnable].
func (m SendMessage) Pinned(added []*Todo, _ string) Move {
	if len(added) > 0 {
		m.Todo = added[0].ID
	}
	return m
}

// Apply implements [Move].
func (m SendMessage) Apply(tx *Tx) error {
	if blank(m.Text) {
		return Invalid("The message is empty.")
	}
	thread := tx.Thread()
	if m.Wake {
		if err := tx.wake(thread, m.Todo); err != nil {
			return err
		}
	}
	thread.Count++
	if tx.in.Actor.IsOwner() {
		thread.Unanswered++
		thread.Steering = append([]int{thread.Count}, thread.Steering[:min(len(thread.Steering), keptSteering-1)]...)
	} else {
		thread.Unanswered = 0
	}
	message := &Message{N: thread.Count, Text: strings.TrimSpace(m.Text), By: tx.in.Actor.ID, At: tx.Stamp()}
	tx.put(thread)
	tx.put(message)
	if !tx.in.Actor.IsOwner() {
		tx.creditReply(message)
	}
	tx.Result.ID = message.Key().ID
	tx.Say("message from %s: %s", message.By, message.Text)
	return nil
}
