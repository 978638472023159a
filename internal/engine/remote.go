package engine

import (
	"context"
	"errors"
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
	CodeUnknownMove = gitstate.CodeUnknownMove
)

// RemoteTimeout is how long a remote may be silent, or zero for the usual.
func (p *Project) RemoteTimeout() (time.Duration, error) {
	var d kernel.Duration
	if text := proc.Getenv(p.options.Env, "LOOPX_REMOTE_TIMEOUT"); text != "" && d.UnmarshalText([]byte(text)) != nil {
		return 0, kernel.Refuse(kernel.CodeInvalid, "export LOOPX_REMOTE_TIMEOUT=60s", "LOOPX_REMOTE_TIMEOUT is %q, which is no span of time.", words.Line(text, 40))
	}
	return min(time.Duration(d), 24*time.Hour), nil
}

// SyncPolicy returns how this process deals with a remote.
func (p *Project) SyncPolicy() gitstate.SyncPolicy { return p.syncPolicy(p.options.Confined) }

func (p *Project) syncPolicy(confined bool) gitstate.SyncPolicy {
	patience, _ := p.RemoteTimeout() // a bad one stops no move, and sync reports it
	return gitstate.SyncPolicy{
		Timeout: patience, NoQueue: proc.InCI(p.options.Env),
		MayRun: func(c kernel.Command) bool {
			how := p.pinned(c)
			return how == pinTrusted || how != "" && (!confined || c.Author == kernel.Owner)
		},
	}
}

// refresh fetches a shared goal whose view is older than age, and reports whether
// that brought anything. The remote is the one that goal.yaml names.
func (g *Goal) refresh(ctx context.Context, remote string, age time.Duration) bool {
	before, _ := g.stored.Head() // the read that follows reports a damaged ref
	g.stored.Refresh(ctx, gitstate.Sync{SyncPolicy: g.project.SyncPolicy(), Remote: remote, Clock: g.project.Now}, age)
	after, _ := g.stored.Head()
	return before != after
}

// KeepFresh is refresh for callers that poll: it asks the remote at most once a
// minute, and costs an unshared goal one look for a file.
func (g *Goal) KeepFresh(ctx context.Context) {
	if s := g.stored.SyncState(); s.Remote != "" && g.project.Now().Sub(s.TriedAt).Abs() >= gitstate.MaxViewAge {
		g.refresh(ctx, s.Remote, gitstate.MaxViewAge)
	}
}

// sharedThrough returns the name that goal.yaml has for the goal's remote, or "" if it is not shared.
func sharedThrough(state kernel.State) (string, error) {
	doc := &kernel.Goal{}
	if _, err := state.Load(doc.Key(), doc); err != nil || doc.Shared == nil {
		return "", err
	}
	return doc.Shared.Remote, nil
}

// SharedThrough returns the name of the goal's remote, or "" if it is not shared.
func (g *Goal) SharedThrough() (remote string, err error) {
	err = g.stored.Read(func(state kernel.State) (err error) {
		remote, err = sharedThrough(state)
		return err
	})
	return remote, err
}

// SharedIn returns the ref of the branch in which the goal is shared, or "" if it is in none.
func (g *Goal) SharedIn() (ref string) {
	_ = g.skim(func(tx *kernel.Tx) error { // the next read reports a goal that cannot be read
		if shared := tx.Goal().Shared; shared != nil {
			ref = shared.Ref
		}
		return nil
	})
	return ref
}

// fetchUnknownTodo fetches before evidence is gathered for a todo that this clone has not
// heard of, since the move may yet find it on the remote.
func (c *call) fetchUnknownTodo(ctx context.Context) {
	var todo, remote string
	if m, ok := c.change.Move.(kernel.Reporting); ok {
		m.WithReport(func(named *string, _ int, _ *kernel.Report) { todo = *named })
	}
	if todo == "" || c.request.DryRun || c.stored.SyncState().Remote == "" {
		return
	}
	err := c.Look(func(tx *kernel.Tx) (err error) {
		if shared := tx.Goal().Shared; shared != nil {
			remote = shared.Remote
			_, err = tx.FindTodo(todo)
		}
		return err
	})
	if kernel.IsRefusal(err, kernel.CodeNotFound) {
		c.refresh(ctx, remote, 0)
	}
}

// CatchUp fetches a shared goal, for a caller that works out its move from a look.
// If the remote is out of reach the view stays as it is, and the move will say so.
func (g *Goal) CatchUp(ctx context.Context) {
	if remote, _ := g.SharedThrough(); remote != "" { // the look reports a goal that cannot be read
		g.refresh(ctx, remote, 0)
	}
}

// Sync brings the goal in step with its remote, and runs the goal's check if a replayed move needs it.
func (g *Goal) Sync(ctx context.Context, s gitstate.Sync) (gitstate.Synced, error) {
	s.SyncPolicy, s.Clock = g.project.SyncPolicy(), g.project.Now
	for {
		done, err := g.stored.Sync(ctx, s)
		need, ok := errors.AsType[*kernel.CheckNeeded](err)
		if !ok {
			return done, err
		}
		checked, err := (&call{Goal: g}).check(ctx, need)
		if err != nil {
			return done, err
		}
		s.Checks, s.Head = append(s.Checks, checked), ""
	}
}

// GoalFrom returns the project's goal for one that its store has found on a remote.
func (p *Project) GoalFrom(found gitstate.RemoteGoal) *Goal {
	return &Goal{project: p, stored: found.Goal}
}
