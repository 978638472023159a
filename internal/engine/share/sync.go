package share

import (
	"cmp"
	"context"
	"slices"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/git/transport"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Unapplied is a move that was made here, and is not in the shared history.
type Unapplied = gitstate.Unapplied

// Synced is what a sync did for one goal.
type Synced struct {
	GoalID string `json:"goal_id"`
	Remote string `json:"remote"`
	// Shared is false for a goal that the remote has but that is not shared. Nothing of it is sent.
	Shared bool `json:"shared"`
	// New says that this clone did not have the goal.
	New bool `json:"new,omitempty"`
	// Head is empty for a goal that was left on the remote.
	Head     string `json:"head"`
	Received int    `json:"received"`
	Sent     int    `json:"sent"`
	// Queued counts the moves that still wait for the remote.
	Queued int `json:"queued"`
	// Restored says that the remote had lost moves, and has them again.
	Restored bool `json:"restored,omitempty"`
	// Unapplied lists the moves that were set aside since the last sync. They are kept privately.
	Unapplied []Unapplied `json:"unapplied"`
	// Refusal says why this goal is not in step. It does not stop the others.
	Refusal *engine.Refusal `json:"-"`
}

// SyncAll brings every shared goal in step with its remote, and fetches the goals that
// this clone lacks. With a remote named, it deals with that one alone. Otherwise it
// looks at those that goals are shared through or, if none is, at each until one has a goal.
// Any ids given limit it to those goals.
func SyncAll(ctx context.Context, p *engine.Project, remote string, ids ...string) ([]Synced, error) {
	_, badTimeout := p.RemoteTimeout()
	names, err := remotes(ctx, p, remote)
	if err = cmp.Or(badTimeout, err); err != nil {
		return nil, err
	}
	shared, err := sharedGoals(p, remote)
	if err != nil {
		return nil, err
	}
	wanted := func(id string) bool { return len(ids) == 0 || slices.Contains(ids, id) }
	shared = slices.DeleteFunc(shared, func(s sharedGoal) bool { return !wanted(s.ID()) })
	if remote == "" && len(shared) > 0 {
		names = nil
		for _, s := range shared {
			names = append(names, s.remote)
		}
		slices.Sort(names)
		names = slices.Compact(names)
	} else if len(names) == 0 {
		return nil, errNoRemote()
	}
	all := []Synced{}
	var first error
	for _, name := range names {
		synced, err := syncWith(ctx, p, name, shared, wanted)
		all, first = append(all, synced...), cmp.Or(first, err)
		if len(shared) == 0 && len(all) > 0 {
			return all, nil
		}
	}
	return all, first
}

// sharedGoal is a goal, and this clone's name for its remote.
type sharedGoal struct {
	*engine.Goal
	remote string
}

// sharedGoals lists the shared goals. One that this clone has not yet found on a remote is looked for on the one named.
func sharedGoals(p *engine.Project, named string) (shared []sharedGoal, err error) {
	goals, err := p.Goals()
	for _, g := range goals {
		remote := g.Stored().SyncState().Remote
		if remote == "" && !g.Stored().Private {
			remote, _ = g.SharedThrough()
			if remote != "" { // one that cannot be read is for doctor
				remote = cmp.Or(named, remote)
			}
		}
		if remote != "" {
			shared = append(shared, sharedGoal{g, remote})
		}
	}
	return shared, err
}

func syncWith(ctx context.Context, p *engine.Project, remote string, shared []sharedGoal, wanted func(id string) bool) (all []Synced, err error) {
	var theirs []gitstate.RemoteGoal
	if _, err = remotes(ctx, p, remote); err == nil {
		theirs, err = p.Store().RemoteGoals(ctx, remote, p.SyncPolicy())
	} else if no := engine.Explain(err); no.Code == kernel.CodeNotFound {
		err = kernel.Refuse(engine.CodeUnreachable, "loopx sync <the remote that has it>", "%s", no.Message)
	}
	heads := map[[2]string]string{} // by id and ref
	for _, g := range theirs {
		heads[[2]string{g.ID, g.Branch}] = g.Head
	}
	for _, g := range shared {
		switch {
		case g.remote != remote:
		case err != nil:
			all = append(all, syncResult(g.Goal, remote, gitstate.Synced{Shared: true}, err))
		default:
			all = append(all, syncGoal(ctx, g.Goal, gitstate.Sync{Remote: remote, Head: heads[[2]string{g.ID(), g.SharedIn()}]}))
		}
	}
	for _, found := range theirs {
		g := p.GoalFrom(found)
		switch {
		case !wanted(found.ID), slices.ContainsFunc(shared, func(s sharedGoal) bool { return s.ID() == found.ID }):
		case found.Err != nil:
			all = append(all, Synced{GoalID: found.ID, Remote: remote, Unapplied: []Unapplied{}, Refusal: engine.Explain(found.Err)})
		default:
			all = append(all, syncGoal(ctx, g, gitstate.Sync{Remote: remote, Head: found.Head, Ref: found.Branch}))
		}
	}
	if len(all) > 0 {
		return all, nil
	}
	return nil, err
}

func syncGoal(ctx context.Context, g *engine.Goal, s gitstate.Sync) Synced {
	before, _ := g.Stored().Head() // the sync reports a damaged ref
	done, err := g.Sync(ctx, s)
	v := syncResult(g, s.Remote, done, err)
	v.New = before == "" && v.Head != ""
	return v
}

func syncResult(g *engine.Goal, remote string, done gitstate.Synced, err error) Synced {
	standing := g.Stored().SyncState()
	v := Synced{
		GoalID: g.ID(), Remote: cmp.Or(standing.Remote, remote), Shared: done.Shared, Received: done.Received, Sent: done.Sent,
		Queued: standing.Queued, Restored: done.Restored, Unapplied: append([]Unapplied{}, done.Unapplied...),
	}
	v.Head, _ = g.Stored().Head()
	if err != nil {
		v.Refusal = engine.Explain(err)
	}
	return v
}

// Restore is a sync that sends again the moves which a rewound or rewritten remote has
// lost, and takes back damage there by a new commit. Only the owner may.
func Restore(ctx context.Context, g *engine.Goal) (Synced, error) {
	return syncAsOwner(ctx, g, gitstate.Restore, "send a remote the moves that it has lost")
}

// Accept is a sync that takes the remote's history as it is. The moves that only this
// clone has are set aside, and kept privately. Only the owner may.
func Accept(ctx context.Context, g *engine.Goal) (Synced, error) {
	return syncAsOwner(ctx, g, gitstate.Accept, "give up moves for the remote's history")
}

func syncAsOwner(ctx context.Context, g *engine.Goal, mode gitstate.Mode, what string) (Synced, error) {
	if err := g.Project().Actor().NeedOwner(what); err != nil {
		return Synced{}, err
	}
	remote, err := g.SharedThrough()
	if err == nil && remote == "" {
		err = kernel.Refuse(kernel.CodeInvalid, "loopx share", "Goal %s is not shared.", g.ID())
	}
	if err != nil {
		return Synced{}, err
	}
	return syncGoal(ctx, g, gitstate.Sync{Remote: remote, Mode: mode}), nil
}

// remotes returns the remote named, which must exist, or else all, with origin first.
func remotes(ctx context.Context, p *engine.Project, named string) ([]string, error) {
	names, err := transport.Names(ctx, p.Repo())
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(names, named):
		return []string{named}, nil
	case named != "":
		return nil, kernel.Refuse(kernel.CodeNotFound, "git remote add <name> <URL>", "This clone has no remote named %s. It has: %s.",
			words.Line(transport.Public(named), 100), cmp.Or(words.List(names, 8), "none"))
	}
	if i := slices.Index(names, "origin"); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names, nil
}

func errNoRemote() error {
	return kernel.Refuse(kernel.CodeNotFound, "git remote add origin <URL>", "This repository has no remote.")
}

// SetAside returns the queued moves that no longer applied at a sync, the latest first.
func SetAside(g *engine.Goal) ([]engine.PrivateEntry, error) {
	all, _, err := g.PrivateEntries("", 0)
	all = slices.DeleteFunc(all, func(k engine.PrivateEntry) bool { return k.Kind != gitstate.UnappliedEntry })
	slices.Reverse(all)
	return all, err
}
