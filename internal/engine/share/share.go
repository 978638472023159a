// Package share puts goals on a remote and keeps them in step with it, and tells what that
// exposes: the leaks in a history, and the breaches that an audit finds.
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

// Exposure is what sharing a goal makes readable to whoever can read the remote.
type Exposure struct {
	GoalID string `json:"goal_id"`
	Remote string `json:"remote"`
	// URL is the remote's address, without any user or password.
	URL string `json:"url"`
	// Ref is the branch that has the goal there, if the owner chose one.
	Ref string `json:"ref,omitempty"`
	// Shared says that the goal is on this remote already, so nothing new is exposed.
	Shared    bool   `json:"already_shared"`
	Objective string `json:"objective"`
	Todos     int    `json:"todos"`
	Gates     int    `json:"gates"`
	Moves     int    `json:"moves"`
	// People are the names and addresses that the owner's moves are signed with.
	People   []string `json:"people"`
	Warnings []string `json:"warnings"`
}

// ExposureOf tells what [Start] would make readable, and sends nothing. With no
// remote named it is the one that goals are shared through, else origin, else the only one.
func ExposureOf(ctx context.Context, g *engine.Goal, remote string) (Exposure, error) {
	p := g.Project()
	remote, err := remoteToShare(ctx, g, remote)
	if err != nil {
		return Exposure{}, err
	}
	urls, err := transport.Remote{Repo: p.Repo(), Name: remote}.URLs(ctx)
	if err != nil || len(urls) == 0 {
		return Exposure{}, cmp.Or(err, errNoRemote())
	}
	v := Exposure{GoalID: g.ID(), Remote: remote, URL: transport.Public(urls[0]), Shared: g.Stored().IsAt(ctx, remote)}
	private, err := engine.Read(g, func(tx *kernel.Tx) ([]string, error) {
		none := func(*kernel.Gate) bool { return false }
		v.Objective, v.Todos, v.Gates = words.Cut(tx.Goal().Objective, 300), tx.Counts().Total(), tx.PendingGates(none)+tx.SettledGates(none)
		return tx.PrivateSources(), nil
	})
	if err != nil {
		return Exposure{}, err
	}
	v.Warnings = []string{"Whoever can read " + remote + " can read all of this, history included. If that repository is public, the goal is public."}
	if len(private) > 0 {
		v.Warnings = append(v.Warnings, "It holds text from a private repository: "+words.List(private, 8)+".")
	}
	scan, err := g.Stored().Scan(ctx)
	v.Moves, v.People = scan.Moves, append([]string{}, scan.People...)
	if len(scan.Leaks) > 0 {
		v.Warnings = append(v.Warnings, "Its history has "+words.Count(len(scan.Leaks), "credential or private path")+"; `loopx check` says where.")
	}
	return v, err
}

func remoteToShare(ctx context.Context, g *engine.Goal, named string) (string, error) {
	p := g.Project()
	if err := p.Actor().NeedOwner("share a goal"); err != nil {
		return "", err
	}
	if g.Stored().Private {
		return "", kernel.Refuse(kernel.CodeInvalid, "loopx goal list", "Goal %s is private, so it never leaves this machine.", g.ID())
	}
	if has := g.Stored().SyncState().Remote; has != "" && cmp.Or(named, has) != has {
		return "", kernel.Refuse(kernel.CodeAlreadyExists, "loopx unshare", "Goal %s is shared through %s, and a goal has one remote. Unshare it first.", g.ID(), has)
	} else if has != "" {
		named = has
	}
	names, err := remotes(ctx, p, named)
	if err != nil || len(names) == 0 {
		return "", cmp.Or(err, errNoRemote())
	}
	shared, err := sharedGoals(p, "")
	inUse := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(shared, func(s sharedGoal) bool { return s.remote == name })
	})
	switch {
	case len(inUse) == 1:
		return inUse[0], err
	case len(names) == 1, len(inUse) == 0 && names[0] == "origin":
		return names[0], err
	}
	return "", kernel.Refuse(kernel.CodeAmbiguous, "loopx share <remote>", "Say which remote is meant: %s.", words.List(names, 8))
}

// Start puts the goal on a remote, which from then on decides the order of its moves.
// Only the owner may. See [ExposureOf] for what that makes readable. ref is from [ChooseRef].
func Start(ctx context.Context, g *engine.Goal, remote, ref string) (engine.Result, error) {
	remote, err := remoteToShare(ctx, g, remote)
	if err != nil {
		return engine.Result{}, err
	}
	if was, err := g.SharedThrough(); err != nil {
		return engine.Result{}, err
	} else if was == "" {
		return g.Apply(ctx, kernel.Share{Remote: remote, Ref: ref})
	}
	done := syncGoal(ctx, g, gitstate.Sync{Remote: remote, Mode: gitstate.Publish})
	if done.Refusal != nil {
		return engine.Result{}, done.Refusal
	}
	if !done.Shared { // another clone had unshared it
		return g.Apply(ctx, kernel.Share{Remote: remote, Ref: ref})
	}
	result := kernel.Result{Changed: done.Sent > 0, Summary: "goal " + g.ID() + " is shared through " + remote}
	for _, u := range done.Unapplied {
		result.Notes = append(result.Notes, "not applied: "+u.Summary+". "+u.Reason)
	}
	return engine.Result{Result: result}, nil
}
