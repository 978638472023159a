package issuefix

import (
	"cmp"
	"context"
	"slices"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/forge/hosts"
	"loopx/kernel"
)

// couldFix reports whether a pull request that the user names is meant as the fix of the goal's issue.
func (r *round) couldFix(ctx context.Context, p forge.Pull) bool {
	if r.issue == nil || !p.Repo.Is(r.issue.Seen.Ref.Repo) {
		return false
	}
	return p.Closes(r.issue.Seen.Ref) || p.Head == r.site.Ask(ctx, "rev-parse", "HEAD")
}

// link finds a pull request for the issue that was opened some other way: from the
// goal's branch, with the goal's commit, or saying that it fixes the issue.
func (r *round) link(ctx context.Context, ref forge.Ref) error {
	client, err := r.site.Client(ctx, ref.Repo)
	if err != nil {
		return err
	}
	var found []forge.Pull
	if p := r.proposal; p != nil {
		if found, err = client.PullsFrom(ctx, ref.Repo, p.Owner, p.Branch); err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(pull forge.Pull) bool { return !p.fulfilledBy(pull) })
	}
	if commit := r.lastCommit(); commit != "" {
		with, err := client.PullsWith(ctx, ref.Repo, commit)
		if err != nil {
			return err
		}
		found = append(found, slices.DeleteFunc(with, func(p forge.Pull) bool { return p.Head != commit && !p.Closes(ref) || !p.Repo.Is(ref.Repo) })...)
	}
	mentions, err := client.Mentions(ctx, ref)
	if err != nil {
		return err
	}
	for _, mention := range mentions {
		p, err := client.Pull(ctx, mention)
		if err != nil {
			return err
		}
		if p.Closes(ref) && r.vouchedFor(ctx, p) {
			found = append(found, p)
		}
	}
	for _, p := range found {
		// A merge from before the goal began evidently did not fix the issue.
		current := p.State == forge.PullOpen || p.State == forge.PullMerged && !p.Merged.Before(r.goal.CreatedAt)
		if current && r.find(func(w *watched) bool { return w.Seen.Ref.Is(p.Ref) }) == nil {
			return r.observe(ctx, p.Ref, func(forge.Pull) bool { return true })
		}
	}
	return nil
}

// vouchedFor keeps out a stranger's pull request, which anyone can make say "fixes", until it is merged.
func (r *round) vouchedFor(ctx context.Context, p forge.Pull) bool {
	if p.State == forge.PullMerged {
		return true
	}
	return p.HeadRepo.Is(p.Repo) || slices.ContainsFunc(r.site.Remotes(ctx), func(remote hosts.Remote) bool { return p.HeadRepo.Valid() && remote.Repo.Is(p.HeadRepo) })
}

// lastCommit gives the latest commit that the fix has as evidence, or "".
func (r *round) lastCommit() (commit string) {
	_ = r.g.Look(func(tx *kernel.Tx) error { // it is one clue of three
		for _, id := range []string{stepFix, stepVerify, stepOpen} {
			for _, e := range cmp.Or(tx.Todo(id), &kernel.Todo{}).Evidence {
				if e.Type == kernel.TypeCommit && e.By != findings.System {
					commit = cmp.Or(e.Commit, e.Value)
				}
			}
		}
		return nil
	})
	return commit
}
