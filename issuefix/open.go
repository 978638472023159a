package issuefix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/effect"
	"loopx/internal/forge"
	"loopx/internal/forge/hosts"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// PullOptions describe the pull request to open. What is left out is as it was last
// proposed, or else follows from the repository.
type PullOptions struct {
	Title, Body string
	// Remote is where to push, and Branch is the name there.
	Remote, Branch string
	Base           string
	Draft          *bool
}

// OpenPull publishes HEAD as the pull request for the goal's issue. The first call asks
// the owner and is refused with gate_pending; after their approval, the next pushes and
// opens it, once. A pull request that exists is linked instead, and if the owner
// approved it, later calls push new commits to it. No push is forced.
func OpenPull(ctx context.Context, g *engine.Goal, o PullOptions) (Report, error) {
	g.CatchUp(ctx)
	return during(ctx, g, func(r *round) error {
		if r.issue == nil {
			return errNoIssue(r.goal)
		}
		if err := r.g.Look(extend.NeedActive); err != nil {
			return err
		}
		if err := r.sync(ctx); err != nil || r.failure != nil || r.closed() {
			return err
		}
		if r.report.Limited {
			return kernel.Refuse(forge.CodeLimited, "loopx issue-fix open-pr", "Nothing was published. %s", strings.Join(r.report.Notes, " "))
		}
		act := r.open
		if r.fix() != nil {
			act = r.update
		}
		if acted, err := act(ctx, o); err != nil || !acted {
			return err
		}
		return r.sync(ctx)
	})
}

// update pushes new commits to the pull request, where the owner's approval covers that.
func (r *round) update(ctx context.Context, _ PullOptions) (pushed bool, err error) {
	w, head := r.fix(), r.site.Ask(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if w.Seen.State == forge.PullClosed {
		return false, kernel.Refuse(kernel.CodeGatePending, "loopx gate show "+w.Gate, "%s was closed without merging, and the owner is asked what follows.", w.Seen.URL)
	}
	if w.Seen.State == forge.PullMerged || r.within(ctx, head, w.Seen.Head) {
		return false, nil
	}
	if head == "" { // to push nothing would delete the branch
		return false, kernel.Refuse(kernel.CodeNotReady, "git status", "HEAD names no commit, so there is nothing to push. Switch to the branch of the fix.")
	}
	approved := false
	err = r.g.Look(func(tx *kernel.Tx) error {
		if p := r.proposal; p != nil && p.Branch == w.Seen.Branch && tx.Effect(p.ID) != nil && tx.Gate(p.ID) != nil {
			approved = tx.Effect(p.ID).Status == kernel.EffectDone && tx.Gate(p.ID).Answer == kernel.Approve
		}
		if no := tx.WhyNotAct("The push to " + w.Seen.URL); approved && no != nil {
			return no
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	if !approved {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf("%s is not pushed: no approval covers %s, so pushing to it is left to whoever opened it", forge.Short(head), w.Seen.Ref))
		return false, nil
	}
	if err := r.push(ctx, head); err != nil {
		return false, err
	}
	r.report.Notes = append(r.report.Notes, "pushed "+forge.Short(head)+" to "+r.proposal.Branch)
	return true, nil
}

// within reports whether a commit is known here to be in another's history.
func (r *round) within(ctx context.Context, commit, tip string) bool {
	_, err := r.g.Project().Repo().Run(ctx, nil, "merge-base", "--is-ancestor", "--", commit, tip)
	return err == nil
}

func (r *round) push(ctx context.Context, commit string) error {
	p := r.proposal
	if _, err := r.remote(ctx, p.Remote); err != nil {
		return err
	}
	if _, err := r.g.Project().Repo().Run(ctx, nil, "push", "--quiet", "--no-follow-tags", "--", p.Remote, commit+":refs/heads/"+p.Branch); err != nil {
		return kernel.Refuse(engine.CodeFailed, "loopx issue-fix open-pr", "The push to %s failed. loopx forces none: if the branch has moved there, merge it in first. %s",
			p.Remote, words.Line(redact.Mask(err.Error()), 400))
	}
	return nil
}

func (r *round) open(ctx context.Context, o PullOptions) (opened bool, err error) {
	client, err := r.site.Client(ctx, r.issue.Seen.Ref.Repo)
	if err != nil {
		return false, err
	}
	p, err := r.draft(ctx, client, o)
	if err != nil {
		return false, err
	}
	var pull forge.Pull
	readback := func(ctx context.Context) (string, bool, error) {
		pulls, err := client.PullsFrom(ctx, p.Repo, p.Owner, p.Branch)
		for _, found := range pulls {
			if p.fulfilledBy(found) && r.find(func(w *watched) bool { return w.Settled && w.Seen.Ref.Is(found.Ref) }) == nil {
				pull = found
				return found.URL, true, nil
			}
		}
		return "", false, err
	}
	if _, exists, err := readback(ctx); err != nil {
		return false, err
	} else if !exists {
		if err := r.publish(ctx, client, p, readback, &pull); err != nil {
			return false, err
		}
	}
	if pull.Number == 0 { // another call opened it meanwhile, and the sync that follows finds it
		return true, nil
	}
	return true, r.observe(ctx, pull.Ref, func(forge.Pull) bool { return true })
}

// publish asks for the approval, and once that is given pushes and opens the pull request.
func (r *round) publish(ctx context.Context, client forge.Client, draft proposal, readback func(context.Context) (string, bool, error), pull *forge.Pull) error {
	if err := r.apply(ctx, propose{draft}); err != nil {
		return err
	}
	p := r.proposal // as it is stored and approved, with no local path in its text
	var cause error
	_, err := effect.Run(ctx, r.g, effect.Effect{
		Key: p.ID, Gate: p.ID, Question: question, Action: p.action(), Readback: readback,
		Do: func(ctx context.Context) (string, error) {
			if cause = r.push(ctx, p.Commit); cause == nil {
				*pull, cause = client.Create(ctx, p.Repo, forge.NewPull{Owner: p.Owner, Branch: p.Branch, Base: p.Base, Title: p.Title, Body: p.Body, Draft: p.Draft})
			}
			return pull.URL, cause
		},
	})
	if err != nil && cause != nil && engine.Explain(err).Code == kernel.CodeEffectFailed { // the readback makes it safe to try again
		return kernel.Refuse(engine.Explain(cause).Code, "loopx issue-fix open-pr", "%s", cause)
	}
	return err
}

// draft works out the pull request from the options, the last proposal and the repository.
func (r *round) draft(ctx context.Context, client forge.Client, o PullOptions) (p proposal, err error) {
	ref, last := r.issue.Seen.Ref, cmp.Or(r.proposal, &proposal{})
	git := func(args ...string) string { return r.site.Ask(ctx, args...) }
	about, err := client.About(ctx, ref.Repo)
	if err != nil {
		return p, err
	}
	p = proposal{Repo: about.Repo, Base: cmp.Or(o.Base, last.Base, about.DefaultBranch), Draft: *cmp.Or(o.Draft, &last.Draft), Commit: git("rev-parse", "--verify", "--quiet", "HEAD")}
	base, err := client.Head(ctx, p.Repo, p.Base)
	if err != nil {
		return p, err
	}
	if p.Commit == "" || r.within(ctx, p.Commit, base) {
		return p, kernel.Refuse(kernel.CodeNotReady, "git status", "HEAD has no commit that %s lacks, so there is nothing to publish. Commit the fix first.", p.Base)
	}
	local := git("symbolic-ref", "--quiet", "--short", "HEAD")
	remote, err := r.remote(ctx, cmp.Or(o.Remote, last.Remote, git("config", "branch."+local+".pushRemote"), git("config", "remote.pushDefault")))
	if err != nil {
		return p, err
	}
	if local == p.Base || local == about.DefaultBranch {
		local = ""
	}
	p.Remote, p.Owner = remote.Name, cmp.Or(remote.Repo.Owner, p.Repo.Owner)
	if !remote.Repo.Is(p.Repo) && remote.Repo.Host == p.Repo.Host { // a fork, or an old name
		if there, err := client.About(ctx, remote.Repo); err == nil {
			p.Owner = there.Repo.Owner
		}
	}
	p.Branch = cmp.Or(o.Branch, last.Branch, local, fmt.Sprint("fix-issue-", ref.Number))
	if p.Branch == p.Base || p.Branch == about.DefaultBranch || git("check-ref-format", "--normalize", "refs/heads/"+p.Branch) != "refs/heads/"+p.Branch {
		return p, kernel.Invalid("%q cannot be the branch of a pull request into %s. Name another with --branch.", words.Line(p.Branch, 100), p.Base)
	}
	p.Title = words.Line(cmp.Or(strings.TrimSpace(o.Title), last.Title, git("log", "-1", "--no-show-signature", "--format=%s"), "Fix "+ref.String()), 250)
	p.Body = strings.TrimSpace(cmp.Or(o.Body, last.Body, git("log", "-1", "--no-show-signature", "--format=%b")))
	if !(forge.Pull{Ref: ref, Body: p.Body}).Closes(ref) {
		p.Body = strings.TrimSpace(fmt.Sprintf("%s\n\nFixes #%d", p.Body, ref.Number))
	}
	return p, nil
}

// remote gives the remote of that name; for none, origin or else the first.
func (r *round) remote(ctx context.Context, name string) (hosts.Remote, error) {
	remotes := r.site.Remotes(ctx)
	if i := slices.IndexFunc(remotes, func(remote hosts.Remote) bool { return remote.Name == cmp.Or(name, "origin") }); i >= 0 {
		return remotes[i], nil
	}
	if name == "" && len(remotes) > 0 {
		return remotes[0], nil
	}
	return hosts.Remote{}, kernel.Refuse(kernel.CodeNotFound, "git remote -v", "This clone has no remote %q to push to.", cmp.Or(words.Line(redact.Mask(name), 100), "origin"))
}
