package landing

import (
	"cmp"
	"context"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/kernel"
)

// The branch of a goal with a [kernel.Upstream] has nothing but the remote's commits and its own
// todos' work. No owner looks after it, so a conflict with the remote is an agent's to resolve.

// lookAtUpstream returns the upstream's commits for the base and for the published branch. While
// it is out of reach, they are those that it last had.
func (b *Branch) lookAtUpstream(ctx context.Context) (base, published string) {
	b.fetching.Lock()
	defer b.fetching.Unlock()
	remote := b.remote
	remote.Name = b.upstream.Remote
	tips, err := remote.Tips(ctx, "refs/heads/"+b.base, "refs/heads/"+b.upstream.Branch)
	get := func(branch, as string) string {
		ref, kept := "refs/heads/"+branch, fetchedRefs+b.workName+"/"+as
		if err == nil && tips[ref] == "" {
			return ""
		}
		if err == nil && string(tips[ref]) != b.git.ref(kept) {
			_, err = remote.Fetch(ctx, ref, kept)
		}
		return b.git.ref(kept)
	}
	base, published = get(b.base, "upstream"), get(b.upstream.Branch, "published")
	if err != nil && ctx.Err() == nil {
		b.warn(b.base + " was not fetched from " + remote.Name + ": " + err.Error())
	}
	return base, published
}

// Upstream returns the commits of a goal's base and of its published branch, as they were last fetched.
func Upstream(g *engine.Goal) (base, published string) {
	b := newBranch(g, Options{})
	return b.git.ref(fetchedRefs + b.workName + "/upstream"), b.git.ref(fetchedRefs + b.workName + "/published")
}

func (b *Branch) startAtUpstream(ctx context.Context, seen remoteView) error {
	switch at := cmp.Or(seen.tip, seen.base); {
	case b.tip() != "":
		return nil
	case at == "":
		return kernel.Refuse(engine.CodeUnreachable, "git ls-remote "+proc.QuoteAll(b.upstream.Remote, b.base),
			"The work starts at %s as %s has it, and that could not be fetched.", b.base, b.upstream.Remote)
	default:
		return b.move(ctx, "", at)
	}
}

// addedToPublished returns the published branch's commit if that goes on from this branch's own
// work, and "" if it is some other branch of the same name.
func (b *Branch) addedToPublished(ctx context.Context, tip string, seen remoteView) string {
	if seen.published == "" || b.isSettled(seen.published) {
		return ""
	}
	fork, _ := b.git.run(ctx, "merge-base", tip, seen.published) // it fails where there is none
	if fork == "" || b.git.contains(ctx, seen.base, fork) {
		return ""
	}
	return seen.published
}

// nameOf returns the name of the branch from which one of [Branch.bases] comes.
func (b *Branch) nameOf(commit string, seen remoteView) string {
	if commit == seen.published && commit != seen.base {
		return b.upstream.Branch
	}
	return b.base
}

// openMerge is a merge whose conflicts are yet to be resolved. It is kept as a commit with the
// markers in it, which never reaches the branch. Work stands on that commit, so the todo's change
// is the resolution alone, and not all that the other side brings. It lands as one merge commit.
type openMerge struct{ ours, theirs, name string }

// openMergeLead starts the message of such a commit, and the name of the other side follows.
const openMergeLead = "Keep a merge with its conflicts\n\nLoopx-Merging: "

func (g git) openMerge(commit string) (openMerge, bool) {
	c := g.read(commit)
	name, found := strings.CutPrefix(c.Message, openMergeLead)
	if !found || len(c.Parents) != 2 {
		return openMerge{}, false
	}
	return openMerge{string(c.Parents[0]), string(c.Parents[1]), strings.TrimSpace(name)}, true
}

// standOn returns the work of a todo that is about to begin on an open merge.
func (w *Workspace) standOn(ctx context.Context, m openMerge) (work, error) {
	k := w.git.noWork(m.ours)
	bases, _ := w.git.run(ctx, "merge-base", "--all", m.ours, m.theirs) // it fails where there is none
	if err := w.checkOut(ctx, k); err != nil || bases == "" {
		return k, err
	}
	tree, conflicts, err := w.merge(ctx, strings.Fields(bases), m.ours, m.theirs, m.name)
	if err != nil {
		return k, err
	}
	commit, err := w.git.commit(ctx, draft{tree: tree, parents: []string{m.ours, m.theirs}, message: openMergeLead + m.name + "\n"})
	k = w.git.noWork(commit)
	k.conflicts = conflicts
	return k, err
}

// beginMerge returns k, which is the branch's tip, or an open merge if the upstream conflicts with that.
func (w *Workspace) beginMerge(ctx context.Context, k work, seen remoteView) (work, error) {
	b := w.branch
	if b.upstream == nil {
		return k, nil
	}
	left := b.bases(ctx, k.head, seen)
	if len(left) == 0 {
		return k, nil
	}
	name := b.nameOf(left[0], seen)
	k, err := w.standOn(ctx, openMerge{k.head, left[0], name})
	if err == nil && len(k.conflicts) > 0 {
		w.note(ctx, w.turn.Todo, name+" is merged into your tree, and conflicts in "+listPaths(k.conflicts)+". Resolve that in the files; loopx makes the merge commit")
	}
	return k, err
}

// footing returns what the work is to be put on top of: the branch's tip, or its open merge as
// that is with this tip. It has conflicts only if they may be new to the work.
func (w *Workspace) footing(ctx context.Context, k work, tip string) (work, error) {
	m, merging := w.git.openMerge(k.base)
	switch {
	case !merging, w.git.contains(ctx, tip, m.theirs):
		return w.git.noWork(tip), nil
	case m.ours == tip:
		return w.git.noWork(k.base), nil
	}
	m.ours = tip
	return w.standOn(ctx, m)
}
