package issuefix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/engine"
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
		return r.open(ctx, o, r.proposal != nil && r.proposal.Exact)
	})
}

// OpenBranch is [OpenPull] for any goal. It publishes the goal's branch if that has work, and
// otherwise HEAD, with a body that says what was done, how sure that is and what is open.
// An approval covers one commit, so each later push is asked for too.
func OpenBranch(ctx context.Context, g *engine.Goal, o PullOptions) (Report, error) {
	g.CatchUp(ctx)
	return during(ctx, g, func(r *round) error { return r.open(ctx, o, true) })
}

// again returns the command that goes on with the goal's proposal.
func (s state) again() string {
	if s.issue != nil && (s.proposal == nil || !s.proposal.Exact) {
		return "loopx issue-fix open-pr"
	}
	return "loopx pr open"
}

// open reads the forge, and publishes what is new. exact is as in [proposal].
func (r *round) open(ctx context.Context, o PullOptions, exact bool) (err error) {
	if r.issue != nil || r.goal.State != kernel.GoalComplete { // finished work is the usual thing to publish
		err = r.g.Look(extend.NeedActive)
	}
	if err == nil {
		err = r.sync(ctx)
	}
	if err != nil || r.failure != nil || r.issue != nil && r.closed() {
		return err
	}
	var acted bool
	switch w := r.fix(); {
	case r.report.Limited:
		return kernel.Refuse(forge.CodeLimited, r.again(), "Nothing was published. %s", strings.Join(r.report.Notes, " "))
	case r.queued() != nil && o != PullOptions{}:
		return kernel.Refuse(kernel.CodeInvalid, "loopx pr open", "The queue %s decides the branch and the text of this pull request. Give no flags.", r.queued().Queue)
	case r.queued() != nil:
		if acted, err = r.publishQueued(ctx, false); !acted && err == nil {
			r.report.Notes = append(r.report.Notes, "nothing was published: `loopx run` pushes the branch whenever it has new work and no todo is left")
		}
	case w != nil && (!exact || w.Seen.State != forge.PullOpen || r.proposal == nil || !r.proposal.Exact || r.proposal.Branch != w.Seen.Branch):
		acted, err = r.update(ctx)
	default:
		var p proposal
		if p, err = r.draft(ctx, o, exact); err == nil {
			acted, err = true, r.publish(ctx, p, nil)
		}
	}
	if err != nil || !acted {
		return err
	}
	return r.sync(ctx)
}

// update pushes new commits to the pull request, where the owner's approval covers that.
func (r *round) update(ctx context.Context) (pushed bool, err error) {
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
		if p := r.proposal; p != nil && !p.Exact && p.Branch == w.Seen.Branch {
			approved = p.isPublished(tx) && isApproved(tx.Gate(p.ID))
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

// draft works out the pull request from the options, the last proposal and the repository.
func (r *round) draft(ctx context.Context, o PullOptions, exact bool) (p proposal, err error) {
	last := cmp.Or(r.proposal, &proposal{})
	git := func(args ...string) string { return r.site.Ask(ctx, args...) }
	repo, unnamed := last.Repo, r.g.Branch()
	if r.issue != nil {
		repo, unnamed = r.issue.Seen.Ref.Repo, issueBranch(r.issue.Seen.Ref.Number)
	}
	if repo, err = r.site.Complete(ctx, repo); err != nil {
		return p, err
	}
	client, err := r.site.Client(ctx, repo)
	if err != nil {
		return p, err
	}
	about, err := client.About(ctx, repo)
	if err != nil {
		return p, err
	}
	p = proposal{Repo: about.Repo, Base: cmp.Or(o.Base, last.Base), Draft: *cmp.Or(o.Draft, &last.Draft), Commit: git("rev-parse", "--verify", "--quiet", "HEAD"), Exact: exact}
	if exact && p.Base == "" && r.goal.Base != "" {
		if head, err := client.Head(ctx, p.Repo, r.goal.Base); err == nil && head != "" { // it may be a branch of this clone alone
			p.Base = r.goal.Base
		}
	}
	p.Base = cmp.Or(p.Base, about.DefaultBranch)
	base, err := client.Head(ctx, p.Repo, p.Base)
	if err != nil {
		return p, err
	}
	local := git("symbolic-ref", "--quiet", "--short", "HEAD")
	remote, err := r.remote(ctx, cmp.Or(o.Remote, last.Remote, git("config", "branch."+local+".pushRemote"), git("config", "remote.pushDefault")))
	if err != nil {
		return p, err
	}
	if git("cat-file", "-t", "--", base) == "" { // it has moved on since the last fetch
		base = git("rev-parse", "--verify", "--quiet", "refs/remotes/"+remote.Name+"/"+p.Base)
	}
	if tip := git("rev-parse", "--verify", "--quiet", "refs/heads/"+r.g.Branch()); exact && tip != "" && !r.within(ctx, tip, base) {
		p.Commit, local = tip, r.g.Branch()
	}
	if p.Commit == "" || r.within(ctx, p.Commit, base) {
		return p, kernel.Refuse(kernel.CodeNotReady, "git status", "HEAD has no commit that %s lacks, so there is nothing to publish. Commit the fix first.", p.Base)
	}
	if local == p.Base || local == about.DefaultBranch {
		local = ""
	}
	p.Remote, p.Owner = remote.Name, cmp.Or(remote.Repo.Owner, p.Repo.Owner)
	if !remote.Repo.Is(p.Repo) && remote.Repo.Host == p.Repo.Host { // a fork, or an old name
		if there, err := client.About(ctx, remote.Repo); err == nil && !there.Repo.Is(p.Repo) {
			p.Owner, p.Fork = there.Repo.Owner, there.Repo.Name
		} else if err == nil {
			p.Owner = p.Repo.Owner
		}
	}
	p.Branch = cmp.Or(o.Branch, last.Branch, local, unnamed)
	if p.Branch == p.Base || p.Branch == about.DefaultBranch || git("check-ref-format", "--normalize", "refs/heads/"+p.Branch) != "refs/heads/"+p.Branch {
		return p, kernel.Invalid("%q cannot be the branch of a pull request into %s. Name another with --branch.", words.Line(p.Branch, 100), p.Base)
	}
	if err := r.describe(ctx, &p, o, base); err != nil || !exact {
		return p, err
	}
	pulls, err := client.PullsFrom(ctx, p.Repo, p.Owner, p.Branch)
	if i := slices.IndexFunc(pulls, p.newPull().OpenAs); i >= 0 && !r.within(ctx, p.Commit, pulls[i].Head) {
		p.Onto, p.Body = pulls[i].Number, ""
	}
	return p, err
}

// describe gives a proposal its title and its body.
func (r *round) describe(ctx context.Context, p *proposal, o PullOptions, base string) error {
	last := cmp.Or(r.proposal, &proposal{})
	message := func(part string) string {
		return r.site.Ask(ctx, "log", "-1", "--no-show-signature", "--format="+part, p.Commit, "--")
	}
	title := cmp.Or(message("%s"), "Merge "+p.Branch)
	if p.Exact {
		a, err := readAccount(ctx, r.g, *p, base)
		if err != nil {
			return err
		}
		if r.issue == nil && !a.wordless {
			title, _, _ = strings.Cut(strings.TrimSpace(r.goal.Objective), "\n")
		}
		p.Lead, p.Since = strings.TrimSpace(cmp.Or(o.Body, last.Lead)), r.site.Ask(ctx, "merge-base", "--", base, p.Commit)
		p.Body = strings.TrimSpace(p.Lead + "\n\n" + a.body())
	} else {
		p.Body = strings.TrimSpace(cmp.Or(o.Body, last.Body, message("%b")))
	}
	p.Title = words.Line(cmp.Or(strings.TrimSpace(o.Title), last.Title, title), 250)
	if r.issue == nil {
		return nil
	}
	if ref := r.issue.Seen.Ref; p.Exact || !(forge.Pull{Ref: ref, Body: p.Body}).Closes(ref) {
		p.Body = strings.TrimSpace(fmt.Sprintf("%s\n\nFixes #%d", p.Body, ref.Number))
	}
	return nil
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
