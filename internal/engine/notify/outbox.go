package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

const (
	outboxFile = "outbox.json"
	// stamp is how exact the times in state are.
	stamp = time.Second

	firstRetry, slowestRetry       = 2 * time.Second, 5 * time.Minute
	firstReminder, slowestReminder = 4 * time.Hour, 24 * time.Hour
	lockPatience                   = 15 * time.Second
)

// outbox is what this clone remembers of its notices to the phone. It holds no notice: one
// that is not sent yet is made again from the state, and so is never out of date when it arrives.
type outbox struct {
	// Told has, by goal and key, each event that is still true. The runs' are under "".
	Told map[string]map[string]*entry `json:"told"`
	// Buttons has those that were issued and not pressed, by the hash of their code.
	Buttons map[string]*button `json:"buttons"`
	// Salt keeps the ids of messages from telling what they are about.
	Salt       string    `json:"salt"`
	ReportedAt time.Time `json:"reported_at"`

	// Failure is why the last attempt failed, as Failures in a row have. None is made before RetryAt.
	Failure  string    `json:"failure,omitempty"`
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retry_at"`

	project *engine.Project
	// stored is the file as it was last read or written.
	stored string
}

// entry is how often an event was told, and when last.
type entry struct {
	Sent   int       `json:"sent,omitempty"`
	SentAt time.Time `json:"sent_at,omitzero"`
	// Until is how long it is remembered at least.
	Until time.Time `json:"until,omitzero"`
	// AskedAt tells a gate from an earlier one of the same words. It is zero until the gate is stored.
	AskedAt time.Time `json:"asked_at,omitzero"`
}

// lock takes one of the clone's locks for notices.
func lock(ctx context.Context, p *engine.Project, name string) (unlock func(), err error) {
	l, err := proc.TakeLock(ctx, p.Repo().Path("locks", "ntfy-"+name), lockPatience)
	if err != nil {
		return nil, err
	}
	return l.Release, nil
}

func readOutbox(p *engine.Project) *outbox {
	o := &outbox{}
	data, _ := os.ReadFile(p.Repo().Path(engine.PhoneDir, outboxFile)) // absent at first
	if json.Unmarshal(data, o) != nil || o.Told == nil || o.Buttons == nil {
		// All is told again, with new codes.
		o = &outbox{Told: map[string]map[string]*entry{}, Buttons: map[string]*button{}, ReportedAt: p.Now().Truncate(stamp)}
	}
	o.project, o.stored = p, string(data)
	return o
}

func (o *outbox) save() error {
	data, err := json.Marshal(o)
	if err != nil || string(data) == o.stored {
		return err
	}
	o.stored = string(data)
	return o.project.Repo().WriteLocal(o.project.Repo().Path(engine.PhoneDir, outboxFile), data, true)
}

// withOutbox changes the outbox under its lock, unless the phone's settings are gone.
func withOutbox(ctx context.Context, p *engine.Project, change func(o *outbox, s Phone) error) error {
	unlock, err := lock(ctx, p, "outbox")
	if err != nil {
		return err
	}
	defer unlock()
	s := ReadPhone(p)
	if s.URL == "" {
		return nil
	}
	o := readOutbox(p)
	err = change(o, s)
	return errors.Join(err, o.save())
}

// Backlog is how many notices could not be sent yet, and why the last attempt failed.
func Backlog(p *engine.Project) (unsent int, failure string) {
	o := readOutbox(p)
	for goal := range o.Told {
		unsent += o.unsent(goal)
	}
	return unsent, o.Failure
}

func (o *outbox) unsent(goal string) (n int) {
	for _, e := range o.Told[goal] {
		if e.Sent == 0 {
			n++
		}
	}
	return n
}

func (o *outbox) markSent(e *entry) { e.Sent, e.SentAt = e.Sent+1, o.project.Now() }

// note takes in what is now true under a goal, and returns what of that is to be sent.
func (o *outbox) note(goal string, now []draft) (due []draft) {
	was, told, at := o.Told[goal], map[string]*entry{}, o.project.Now()
	for key, e := range was {
		if e.Sent > 0 && e.Until.After(at) {
			told[key] = e
		}
	}
	for _, d := range now {
		e := was[d.key]
		if e == nil || !e.AskedAt.IsZero() && !e.AskedAt.Equal(d.askedAt) {
			e = &entry{}
			if d.lasts > 0 {
				e.Until = at.Add(d.lasts)
			}
		}
		e.AskedAt, told[d.key], d.entry = d.askedAt, e, e
		if e.Sent == 0 || d.reminds && at.Sub(e.SentAt) >= min(firstReminder<<min(e.Sent-1, 8), slowestReminder) {
			due = append(due, d)
		}
	}
	for _, b := range o.Buttons {
		if b.Goal == goal && was[b.Key] != told[b.Key] {
			b.Stale = true
		}
	}
	if o.Told[goal] = told; len(told) == 0 {
		delete(o.Told, goal)
	}
	return due
}

// deliver sends what is due: of these goals, of those with a backlog, of the runs, and the report.
// After a failure it only takes note, until it is time to try again.
func deliver(ctx context.Context, p *engine.Project, goals []*engine.Goal) error {
	return withOutbox(ctx, p, func(o *outbox, s Phone) error {
		now := p.Now()
		t, err := s.topic(p)
		resting := now.Before(o.RetryAt) && o.RetryAt.Sub(now) <= slowestRetry // a clock may have been set back
		if err == nil && !resting {
			goals = o.withBacklog(goals)
		}
		due := o.note("", runDrafts(p))
		for _, g := range goals {
			due = append(due, o.look(ctx, g)...)
		}
		maps.DeleteFunc(o.Buttons, func(_ string, b *button) bool { return now.Sub(b.IssuedAt) > buttonLife })
		if err != nil { // that is left to a process which has the token
			return err
		}
		if resting {
			return errors.New(o.Failure)
		}
		if err = o.sendAll(ctx, t, s, due); err == nil {
			o.Failure, o.Failures = "", 0
		} else if ctx.Err() == nil {
			o.Failure, o.RetryAt = words.Line(err.Error(), 300), p.Now().Add(min(firstRetry<<min(o.Failures, 10), slowestRetry))
			o.Failures++
		}
		return err
	})
}

// withBacklog adds the goals that have notices waiting, and forgets those of them that are gone.
func (o *outbox) withBacklog(goals []*engine.Goal) []*engine.Goal {
	for id := range o.Told {
		if id == "" || o.unsent(id) == 0 || slices.ContainsFunc(goals, func(g *engine.Goal) bool { return g.ID() == id }) {
			continue
		}
		if g, err := o.project.Goal(engine.Selector{ID: id}); err == nil && g.ID() == id {
			goals = append(goals, g)
		} else {
			o.note(id, nil)
		}
	}
	return goals
}

func (o *outbox) sendAll(ctx context.Context, t ntfy.Topic, s Phone, due []draft) (err error) {
	for _, d := range due {
		failure := o.send(ctx, t, d)
		if failure == nil {
			o.markSent(d.entry)
			continue
		}
		// A message that the server does not like holds up no other.
		if no, refused := errors.AsType[*ntfy.Refusal](failure); !refused || no.Status != http.StatusBadRequest && no.Status != http.StatusRequestEntityTooLarge {
			return failure
		}
		err = failure
	}
	if failure := o.report(ctx, t, s); failure != nil {
		return failure
	}
	return err
}

// send publishes a notice. It takes a message for every three buttons, each with all the text.
func (o *outbox) send(ctx context.Context, t ntfy.Topic, d draft) error {
	m := ntfy.Message{Title: d.title, Text: d.text, Sequence: d.sequence}
	if d.entry.Sent > 0 {
		m.Title += " (still waiting)"
	}
	if d.urgent {
		m.Priority = 4
	}
	if len(d.answers) == 0 {
		return t.Publish(ctx, m)
	}
	for first := 0; first < len(d.answers); first += ntfy.MaxButtons {
		part, last := m, min(first+ntfy.MaxButtons, len(d.answers))
		if first > 0 {
			part.Title += " (more options)"
			part.Sequence += fmt.Sprint("-", first)
		}
		for i := first; i < last; i++ {
			part.Buttons = append(part.Buttons, t.Replies().Button(label(d.answers, i), o.issue(d, d.answers[i])))
		}
		if err := o.save(); err != nil { // no code goes out that a crash could make void
			return err
		}
		if err := t.Publish(ctx, part); err != nil {
			for _, b := range part.Buttons {
				if neverArrived(err) {
					delete(o.Buttons, hashOf(b.Body))
				}
			}
			return err
		}
	}
	return nil
}

func neverArrived(err error) bool {
	_, refused := errors.AsType[*ntfy.Refusal](err)
	op, failed := errors.AsType[*net.OpError](err)
	return refused || failed && op.Op == "dial"
}

// sequence returns the id under which a notice replaces the last one about the same gate.
func (o *outbox) sequence(goal, gate string) string { return engine.ShortHash(o.Salt, goal, gate) }
