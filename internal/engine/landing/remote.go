package landing

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/internal/proc"
	"loopx/kernel"
)

// CodePushRefused says that the remote, or a hook of the user's, would not take the goal's branch.
const CodePushRefused kernel.Code = "push_refused"

// pushPatience is how long the remote or a pre-push hook may be silent.
const pushPatience = 2 * time.Minute

// errOutrun says that the branch has moved since it was looked at.
var errOutrun = errors.New("the goal's branch keeps being moved by others")

func (b *Branch) chooseRemote(ctx context.Context) error {
	p, push := b.goal.Project(), b.options.Push
	sharedThrough, err := b.goal.SharedThrough()
	if err != nil {
		return err
	}
	patience, _ := p.RemoteTimeout() // sync reports a bad one
	b.remote = transport.Remote{Repo: p.Repo(), Name: push, Patience: cmp.Or(patience, pushPatience)}
	b.shared, b.sharedIn = push != "" && sharedThrough != "", b.goal.SharedIn()
	b.mustPush = b.shared || push != "" && proc.InCI(p.Env())
	if push == "" {
		if b.remote.Name = b.goal.Stored().SyncState().Remote; sharedThrough != "" && proc.InCI(p.Env()) {
			b.warn("without --push, the work on " + b.Name + " stays on this machine, although the shared goal will say that it is done")
		}
		return nil
	}
	urls, err := b.remote.URLs(ctx)
	if err == nil && len(urls) == 0 {
		err = kernel.Refuse(kernel.CodeNotFound, "git remote -v", "There is no remote %q to push to.", push)
	}
	return err
}

// remoteView is what the remote had when it was last asked.
type remoteView struct {
	reached bool
	// tip and base are its commits for the goal's branch and for that one's base, or "". This clone has them.
	tip, base string
	// published is the upstream's commit for the branch in which the work is published, or "".
	published string
	// refs has those, and its refs of unfinished work.
	refs map[string]gitdb.ID
}

// remoteRef returns the remote's name for one of this clone's refs. A host that has the goal in
// a branch takes no other kind of ref, so unfinished work goes in branches beside that one.
func (b *Branch) remoteRef(ref string) string {
	if rest, ours := strings.CutPrefix(ref, "refs/loopx/"); ours && b.sharedIn != "" {
		return b.sharedIn + "-" + rest
	}
	return ref
}

// fetchedRef returns the ref that has what the remote was last known to have in one of its own.
func (b *Branch) fetchedRef(ref string) string {
	if todo, isWork := strings.CutPrefix(ref, workRefs+b.workName+"/"); isWork {
		return fetchedRefs + b.workName + "/work/" + todo
	}
	if ref == b.ref() {
		return fetchedRefs + b.workName + "/branch"
	}
	return fetchedRefs + b.workName + "/base"
}

// look asks the remote, and fetches what is new. One that is out of reach is an error only if it must have the work.
func (b *Branch) look(ctx context.Context) (remoteView, error) {
	seen, err := b.lookAtRemote(ctx)
	if err == nil && b.upstream != nil {
		seen.base, seen.published = b.lookAtUpstream(ctx)
	}
	return seen, cmp.Or(err, ctx.Err())
}

func (b *Branch) lookAtRemote(ctx context.Context) (seen remoteView, err error) {
	if b.remote.Name == "" {
		return seen, nil
	}
	base := "refs/heads/" + cmp.Or(b.base, b.Name)
	seen.refs, err = b.remote.Tips(ctx, b.ref(), base, b.remoteRef(workRefs+b.workName+"/*"))
	if err == nil {
		seen.tip, err = b.fetch(ctx, b.ref(), seen)
	}
	if err == nil && b.base != "" && b.upstream == nil {
		seen.base, err = b.fetch(ctx, base, seen)
	}
	if err != nil {
		return remoteView{}, b.unreachable(ctx, err)
	}
	seen.reached = true
	return seen, nil
}

// fetch returns the remote's commit for a ref, once this clone has it.
func (b *Branch) fetch(ctx context.Context, ref string, seen remoteView) (string, error) {
	b.fetching.Lock()
	defer b.fetching.Unlock()
	id := string(seen.refs[b.remoteRef(ref)])
	if id == "" || id == b.git.ref(ref) || id == b.git.ref(b.fetchedRef(ref)) {
		return id, nil
	}
	fetched, err := b.remote.Fetch(ctx, b.remoteRef(ref), b.fetchedRef(ref))
	return string(fetched), err
}

// unreachable returns the error for a remote that is out of reach, or nil if the run can go on without it.
func (b *Branch) unreachable(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case b.mustPush:
		return kernel.Refuse(engine.CodeUnreachable, "git ls-remote "+proc.Quote(b.remote.Name), "%s cannot be reached (%s), and no todo is done until it has the work.", b.remote.Name, cause)
	case b.options.Push != "":
		b.warn(b.Name + " was not pushed to " + b.remote.Name + ": " + cause.Error())
	}
	return nil
}

// pushTries is how often a push is made that finds the remote's ref locked.
const pushTries = 4

// push sends a commit to the remote's branch, never by force.
func (b *Branch) push(ctx context.Context, commit string, seen remoteView) error {
	for try := 1; ; try++ {
		err := b.remote.Push(ctx, "", commit+":"+b.ref())
		failure, failed := errors.AsType[*transport.Failure](err)
		if !failed {
			return err
		}
		// What the remote has now tells more surely than its words.
		now, err := b.remote.Tips(ctx, b.ref())
		switch tip := string(now[b.ref()]); {
		case err != nil:
			return b.unreachable(ctx, failure)
		case tip == commit && tip != seen.tip:
			return nil
		case tip != seen.tip:
			return errOutrun
		case failure.Kind == transport.Outrun && try < pushTries:
			time.Sleep(time.Duration(try) * 100 * time.Millisecond)
		case b.mustPush:
			return b.refused(b.Name, failure)
		default:
			return b.unreachable(ctx, failure)
		}
	}
}

func (b *Branch) refused(what string, cause error) error {
	return kernel.Refuse(CodePushRefused, "git push "+proc.QuoteAll(b.remote.Name, b.Name),
		"%s was not pushed to %s: %s. No todo is done until the remote has its work, and all work is kept in this clone. Mend that, and run again.", what, b.remote.Name, cause)
}
