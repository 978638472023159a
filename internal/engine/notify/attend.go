package notify

import (
	"context"
	"errors"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

const (
	// attendEvery is how often the settings, the goals' heads and the runs are looked at. All goals are
	// read every sweepEvery, for what only time brings.
	attendEvery, sweepEvery = time.Second, time.Minute

	firstRedial, slowestRedial = 250 * time.Millisecond, 30 * time.Second

	// A run leaves word of its death with the server, to go out after lastWordDelay unless it is
	// put off again. One that may be over soon does without for a while, as servers count messages.
	lastWordDelay, lastWordEvery, briefRun = time.Hour, 25 * time.Minute, 10 * time.Minute
)

// Attendant says who attends to the phone.
type Attendant struct {
	// RunID is set for a run, and Waits if that is meant to last.
	RunID string
	Waits bool
	// Problem, if set, hears once of each failure that lasts.
	Problem func(text string)
}

// attendant is an [Attendant] at work. Several may attend one clone.
type attendant struct {
	Attendant
	project *engine.Project

	// phone is the settings under which it works, and hangUp ends the listening to that.
	phone  Phone
	hangUp func()

	heads   map[string]string
	sweptAt time.Time
	// lastWordAt is when to leave the last word again, and lastWordLeft says that the server has one.
	lastWordAt   time.Time
	lastWordLeft bool

	mu sync.Mutex
	// problems has the last one of each kind.
	problems map[string]string
}

// Attend takes the answers that have come from the phone and sends what is due. It then goes on
// with both in the background, under whatever settings the clone comes to have, until stop is called.
func Attend(ctx context.Context, p *engine.Project, who Attendant) (stop func()) {
	a := &attendant{Attendant: who, project: p, hangUp: func() {}, heads: map[string]string{}, problems: map[string]string{}}
	if !who.Waits {
		a.lastWordAt = p.Now().Add(briefRun)
	}
	going, end := context.WithCancel(ctx)
	a.attend(going)
	var wg sync.WaitGroup
	wg.Go(func() {
		for proc.Sleep(going, attendEvery) == nil {
			a.attend(going)
		}
	})
	return func() {
		end()
		wg.Wait()
		a.hangUp()
		if ctx := context.WithoutCancel(ctx); a.RunID != "" && a.phone.URL != "" {
			a.withdrawLastWord(ctx)
			_ = deliver(ctx, p, a.changedGoals()) // how the run ended; a failure is kept in the outbox
		}
	}
}

func (a *attendant) attend(ctx context.Context) {
	if s := ReadPhone(a.project); s != a.phone {
		a.hangUp()
		a.withdrawLastWord(ctx)
		a.phone, a.hangUp, a.sweptAt = s, func() {}, time.Time{}
		if t, err := s.topic(a.project); err == nil {
			_ = collect(ctx, a.project, t) // the listener tries again, and tells
			a.hangUp = a.listen(ctx, t)
		}
	}
	if a.phone.URL == "" {
		return
	}
	a.tell(ctx, "Nothing can be sent", deliver(ctx, a.project, a.changedGoals()))
	a.leaveLastWord(ctx)
}

// changedGoals returns the goals that have changed since it was last called, and now and then all.
func (a *attendant) changedGoals() (changed []*engine.Goal) {
	if now := a.project.Now(); now.Sub(a.sweptAt).Abs() >= sweepEvery {
		a.sweptAt = now
		clear(a.heads)
	}
	goals, _ := a.project.Goals() // they are read again in a moment
	for _, g := range goals {
		if head, err := g.Head(); err == nil && head != a.heads[g.ID()] {
			a.heads[g.ID()], changed = head, append(changed, g)
		}
	}
	return changed
}

// listen takes replies as they come, and dials again whenever the connection is lost.
func (a *attendant) listen(ctx context.Context, t ntfy.Topic) (hangUp func()) {
	const what = "Answers cannot be read"
	ctx, end := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for wait := firstRedial; ; wait = min(2*wait, slowestRedial) {
			began, opened := time.Now(), false
			var stuck error // one reply that cannot be taken now holds up no other
			err := t.Replies().Listen(ctx, func() error {
				opened = true
				if stuck == nil && time.Since(began) > slowestRedial {
					a.tell(ctx, what, nil)
				}
				return stuck // at the next keepalive, so that it is read again
			}, func(code string) error {
				stuck = errors.Join(stuck, take(ctx, a.project, t, code))
				return nil
			})
			if opened && time.Since(began) > slowestRedial {
				wait = firstRedial
			}
			if !opened || stuck != nil {
				a.tell(ctx, what, err)
			}
			if proc.Sleep(ctx, wait) != nil {
				return
			}
		}
	})
	return func() {
		end()
		wg.Wait()
	}
}

// tell passes on the first of a series of failures, which a nil error ends.
func (a *attendant) tell(ctx context.Context, what string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		delete(a.problems, what)
	} else if a.problems[what] == "" && ctx.Err() == nil && a.Problem != nil {
		a.problems[what] = view.RefusedBy(failed(what, err)).Error
		a.Problem(a.problems[what])
	}
}

// leaveLastWord has the server tell the owner if this run is not heard from again. So a death is told
// even if it takes the machine along. A later notice about the run takes that message's place.
func (a *attendant) leaveLastWord(ctx context.Context) {
	now := a.project.Now()
	t, err := a.phone.topic(a.project)
	if a.RunID == "" || now.Before(a.lastWordAt) || err != nil {
		return
	}
	replaces := a.lastWordLeft
	if !replaces {
		replaces, err = t.Replies().Probe(ctx) // an older server would send every one
	}
	if replaces {
		text := "A run has not been heard from since " + words.Moment(now) + ". It has died, or its machine is off, asleep or offline. See: loopx runs"
		a.lastWordLeft = true
		err = t.Publish(ctx, ntfy.Message{Title: runTitle(a.project, "is silent"), Text: text, Priority: 4, Sequence: a.RunID, Delay: lastWordDelay.String()})
	}
	if a.lastWordAt = now.Add(lastWordEvery); err != nil {
		a.lastWordAt = now.Add(time.Minute)
	}
}

func (a *attendant) withdrawLastWord(ctx context.Context) {
	if t, err := a.phone.topic(a.project); err == nil && a.lastWordLeft {
		_ = t.Withdraw(ctx, a.RunID) // else the owner hears that the run is silent, which is so
		a.lastWordLeft, a.lastWordAt = false, time.Time{}
	}
}
