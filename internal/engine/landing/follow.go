package landing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"loopx/internal/git/checkpoint"
	"loopx/internal/proc"
	"loopx/kernel"
)

const (
	// maxOutruns is how often in a row others may move the branch before a peer gives up.
	maxOutruns = 50
	// mergeEvery keeps an owner who commits all day from filling the branch with merges.
	mergeEvery = time.Hour
)

func (b *Branch) isSettled(commit string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.settled[commit]
}

func (b *Branch) settle(commit string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settled[commit] = true
}

// bases returns the commits of the base, on the remote and here, that the branch has yet to take in.
func (b *Branch) bases(ctx context.Context, tip string, seen remoteView) []string {
	if b.base == "" {
		return nil
	}
	commits := []string{seen.base, b.git.ref("refs/heads/" + b.base)}
	if b.upstream != nil {
		commits = []string{b.addedToPublished(ctx, tip, seen), seen.base}
	}
	return slices.DeleteFunc(slices.Compact(commits), func(commit string) bool {
		if commit != "" && !b.isSettled(commit) && b.git.contains(ctx, tip, commit) {
			b.settle(commit)
		}
		return commit == "" || b.isSettled(commit)
	})
}

// isCurrent reports whether catchUp has nothing to do.
func (w *Workspace) isCurrent(ctx context.Context, seen remoteView) bool {
	b, tip := w.branch, w.branch.tip()
	inStep := !seen.reached || seen.tip == tip || b.options.Push == "" && (seen.tip == "" || b.git.contains(ctx, tip, seen.tip))
	return tip != "" && inStep && len(b.bases(ctx, tip, seen)) == 0 && len(b.unwanted(w.goal)) == 0
}

// catchUp brings the branch in step with the remote's and, if told to, with its base, and takes
// unwanted work off it. It returns what the remote then has. The caller holds the lock, and
// the worktree has nothing that is not saved.
func (w *Workspace) catchUp(ctx context.Context, withBase bool) (seen remoteView, err error) {
	for range maxOutruns {
		if seen, err = w.branch.look(ctx); err != nil {
			return seen, err
		}
		if err = w.takeIn(ctx, &seen, withBase); err == nil {
			err = w.branch.takeOff(ctx, w.goal, &seen)
		}
		if !errors.Is(err, errOutrun) {
			break
		}
	}
	return seen, err
}

func (w *Workspace) takeIn(ctx context.Context, seen *remoteView, withBase bool) (err error) {
	b := w.branch
	if b.tip() == "" { // the owner has merged it, and deleted it
		if err := b.start(ctx, *seen); err != nil {
			return err
		}
	}
	old := b.tip()
	tip := old
	if seen.tip != "" && !b.git.contains(ctx, tip, seen.tip) {
		if tip, err = w.takeInRemote(ctx, tip, seen.tip); err != nil {
			return err
		}
	}
	if withBase {
		for _, base := range b.bases(ctx, tip, *seen) {
			if tip, err = w.takeInBase(ctx, tip, base, *seen); err != nil {
				return err
			}
		}
	}
	return b.publish(ctx, old, tip, seen)
}

// publish is advance for a caller who goes on with what it has seen of the remote.
func (b *Branch) publish(ctx context.Context, from, to string, seen *remoteView) error {
	err := b.advance(ctx, from, to, *seen)
	if err == nil && b.mustPush {
		seen.tip = to
	} else if err == nil && b.options.Push != "" && seen.reached && seen.tip != to {
		*seen, err = b.look(ctx) // the push may have failed
	}
	return err
}

func (w *Workspace) takeInRemote(ctx context.Context, tip, theirs string) (string, error) {
	b := w.branch
	if b.git.contains(ctx, theirs, tip) {
		return theirs, nil
	}
	merged, trouble, err := w.mergeCommit(ctx, tip, theirs, b.remote.Name+"/"+b.Name)
	if trouble == "" {
		return merged, err
	}
	no := kernel.Refuse(kernel.CodeNotReady, "git switch "+b.Name+" && git pull --no-rebase "+proc.QuoteAll(b.remote.Name, b.Name)+" && git switch -",
		"%s has work here that %s lacks, and the two %s. Merge them, and run again.", b.Name, b.remote.Name, trouble)
	if b.options.Push != "" {
		return "", no
	}
	b.warn(no.Message)
	return tip, nil
}

func (w *Workspace) takeInBase(ctx context.Context, tip, base string, seen remoteView) (string, error) {
	b := w.branch
	switch {
	case b.git.contains(ctx, tip, base):
		return tip, nil
	case b.git.contains(ctx, base, tip):
		return base, nil
	}
	merged, trouble, err := w.mergeCommit(ctx, tip, base, b.nameOf(base, seen))
	switch {
	case err != nil:
		return "", err
	case b.upstream != nil: // a conflict is the next turn's to resolve
		return cmp.Or(merged, tip), nil
	case trouble != "":
		b.settle(base)
		b.warn(b.Name + " does not follow " + b.base + ", as the two " + trouble + ". Merge " + b.base + " into it; until then turns lack what is new there")
		return tip, nil
	case b.git.treeOf(merged) == b.git.treeOf(base) && seen.tip == "" && (seen.reached || b.remote.Name == ""):
		return base, nil // the owner has squashed or rebased it all, and no one else has the old commits
	case time.Since(b.mergedAt) < mergeEvery && b.mergedOnto != b.tip():
		return tip, nil
	}
	b.mergedAt, b.mergedOnto = time.Now(), b.tip()
	return merged, nil
}

// mergeCommit returns a commit that merges theirs into tip, or the end of a sentence that says why there is none.
func (w *Workspace) mergeCommit(ctx context.Context, tip, theirs, name string) (commit, trouble string, err error) {
	bases, _ := w.git.run(ctx, "merge-base", "--all", tip, theirs) // it fails where there is none
	if bases == "" {
		return "", "have no history in common", ctx.Err()
	}
	if squashed := w.findSquashed(ctx, strings.Fields(bases)[0], tip, theirs); squashed != "" {
		bases = squashed
	}
	if err := w.checkOut(ctx, w.git.noWork(tip)); err != nil {
		return "", "", err
	}
	tree, conflicts, err := w.merge(ctx, strings.Fields(bases), tip, theirs, name)
	if err != nil || len(conflicts) > 0 {
		return "", conflictIn(conflicts), err
	}
	commit, err = w.git.commit(ctx, draft{tree: tree, parents: []string{tip, theirs}, message: w.branch.mergeMessage(name), forBranch: true})
	return commit, "", err
}

func (b *Branch) mergeMessage(name string) string { return "Merge " + name + " into " + b.Name + "\n" }

// findSquashed returns the latest of the branch's commits since fork whose files a commit of theirs
// has just as it left them, or "". Git does not know that one as merged, and would bring its work
// back after a revert, or find a conflict with each later edit.
func (w *Workspace) findSquashed(ctx context.Context, fork, tip, theirs string) string {
	since := func(commit string) []string {
		listed, _ := w.git.run(ctx, "rev-list", "--first-parent", "--max-count=200", commit, "^"+fork, "--") // without them it is a plain merge
		return strings.Fields(listed)
	}
	store, later := w.goal.Checkpoints(), since(theirs)
	for _, ours := range since(tip) {
		edits, _ := store.Diff(checkpoint.Point{Commit: fork}, checkpoint.Point{Commit: ours})
		hasAll := func(commit string) bool { return store.Intact(checkpoint.Point{Commit: commit}, edits) }
		if len(edits) > 0 && slices.ContainsFunc(later, hasAll) {
			return ours
		}
	}
	return ""
}

func conflictIn(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "conflict in " + listPaths(paths)
}
