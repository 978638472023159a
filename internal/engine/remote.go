package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The codes of refusals that come from a shared goal's remote.
const (
	CodeUnreachable = gitstate.CodeUnreachable
	CodeRewritten   = gitstate.CodeRewritten
	CodeOtherGoal   = gitstate.CodeOtherGoal
)

// patience is how long a remote may be silent, or zero for the usual.
func (p *Project) patience() (time.Duration, error) {
	var d kernel.Duration
	if text := proc.Getenv(p.options.Env, "LOOPX_REMOTE_TIMEOUT"); text != "" && d.UnmarshalText([]byte(text)) != nil {
		return 0, refuse(kernel.CodeInvalid, "export LOOPX_REMOTE_TIMEOUT=60s", "LOOPX_REMOTE_TIMEOUT is %q, which is no span of time.", words.Line(text, 40))
	}
	return min(time.Duration(d), 24*time.Hour), nil
}

// terms say how this process deals with a remote.
func (p *Project) terms() gitstate.Terms {
	patience, _ := p.patience() // a bad one stops no move, and sync reports it
	return gitstate.Terms{
		Patience: patience, NoQueue: proc.InCI(p.options.Env),
		MayRun: func(c kernel.Command) bool {
			how := p.pinned(c)
			return how == pinTrusted || how == pinWritten && (!p.options.Confined || c.Author == kernel.Owner)
		},
	}
}

// refresh fetches a shared goal whose view is older than age, and reports whether
// that brought anything. The remote is the one that goal.yaml names.
func (g *Goal) refresh(ctx context.Context, remote string, age time.Duration) bool {
	before, _ := g.stored.Head() // the read that follows reports a damaged ref
	g.stored.Refresh(ctx, gitstate.Sync{Terms: g.project.terms(), Remote: remote, Clock: g.project.Now}, age)
	after, _ := g.stored.Head()
	return before != after
}

// keepFresh is refresh for callers that poll: it asks the remote at most once a
// minute, and costs an unshared goal one look for a file.
func (g *Goal) keepFresh(ctx context.Context) {
	if s := g.stored.Standing(); s.Remote != "" && g.project.Now().Sub(s.TriedAt).Abs() >= gitstate.MaxViewAge {
		g.refresh(ctx, s.Remote, gitstate.MaxViewAge)
	}
}

// sharing gives the name that goal.yaml has for the goal's remote, or "" if it is not shared.
func sharing(state kernel.State) (string, error) {
	doc := &kernel.Goal{}
	if _, err := state.Load(doc.Key(), doc); err != nil || doc.Shared == nil {
		return "", err
	}
	return doc.Shared.Remote, nil
}

func (g *Goal) sharing() (remote string, err error) {
	err = g.stored.Read(func(state kernel.State) (err error) {
		remote, err = sharing(state)
		return err
	})
	return remote, err
}

// meetTodo fetches before evidence is gathered for a todo that this clone has not
// heard of, since the move may yet find it on the remote.
func (c *call) meetTodo(ctx context.Context) {
	var todo, remote string
	switch m := c.change.Move.(type) {
	case kernel.Update:
		todo = m.Todo
	case kernel.Complete:
		todo = m.Todo
	}
	if todo == "" || c.request.DryRun || c.stored.Standing().Remote == "" {
		return
	}
	err := c.Look(func(tx *kernel.Tx) (err error) {
		if shared := tx.Goal().Shared; shared != nil {
			remote = shared.Remote
			_, err = tx.FindTodo(todo)
		}
		return err
	})
	if refused(err, kernel.CodeNotFound) {
		c.refresh(ctx, remote, 0)
	}
}

// View tells how this clone's copy of a shared goal stands to its remote.
type View struct {
	Remote string `json:"remote,omitempty"`
	// SeenAt is when the remote last answered. Stale says that this is over a minute ago.
	SeenAt time.Time `json:"seen_at,omitzero"`
	Stale  bool      `json:"stale"`
	// Queued counts the moves that the remote does not have yet.
	Queued int `json:"queued,omitempty"`
	// Unapplied counts the moves that were set aside, and that the next sync will list.
	Unapplied int `json:"unapplied,omitempty"`
	// Problem is why the last exchange with the remote failed.
	Problem string `json:"problem,omitempty"`
}

// view gives nil for a goal that is not shared.
func (g *Goal) view(r room) *View {
	s := g.stored.Standing()
	if s.TriedAt.IsZero() {
		return nil
	}
	return &View{
		Remote: s.Remote, SeenAt: s.SeenAt.Truncate(time.Second), Stale: g.project.Now().Sub(s.SeenAt).Abs() > gitstate.MaxViewAge,
		Queued: s.Queued, Unapplied: s.Unapplied, Problem: r.cut(s.Problem),
	}
}

// Warning says in a sentence or two what is amiss, and is empty if nothing is.
func (v *View) Warning() string {
	var said []string
	switch {
	case v == nil:
	case v.Stale && v.SeenAt.IsZero():
		said = append(said, "This is an old view: the remote has not answered this clone yet.")
	case v.Stale:
		said = append(said, fmt.Sprintf("This is an old view, from %s.", v.SeenAt.Format("2006-01-02 15:04 UTC")))
	}
	if v != nil && v.Problem != "" {
		said = append(said, v.Problem)
	}
	if v != nil && v.Unapplied > 0 {
		said = append(said, words.Count(v.Unapplied, "queued move")+" no longer applied: `loopx sync` lists what was set aside.")
	}
	return strings.Join(said, " ")
}
