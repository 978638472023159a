package issuefix

import (
	"context"
	"fmt"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// storedChecks keeps a document under its limit. The verdict is reached on all, and the worst are kept.
const storedChecks = 1500

// read reads a pull request whole, or fails. fixes is nil for one that is watched
// already, and otherwise says whether it fixes the goal's issue.
func (r *round) read(ctx context.Context, ref forge.Ref, fixes func(forge.Pull) bool) (m observePull, err error) {
	m.ReadAt = r.g.Project().Now()
	client, err := r.site.Client(ctx, ref.Repo)
	if err != nil {
		return m, err
	}
	p, err := client.Pull(ctx, ref)
	if err != nil {
		return m, err
	}
	m.Private, m.Named, m.Fixes = p.Private, fixes != nil, fixes != nil && fixes(p)
	m.Seen = snapshot{
		Ref: p.Ref, GitHubID: p.ID, URL: words.Line(p.URL, 300), Title: p.Title, State: p.State, Draft: p.Draft,
		Branch: words.Line(p.Branch, 255), Head: p.Head, Merge: p.Merge, MergeCommit: p.MergeCommit,
	}
	checks, reviews, err := r.verdicts(ctx, client, p, &m.Seen)
	if p.State != forge.PullOpen { // its end is news enough, whatever else could be read
		return m, ctx.Err()
	}
	if err != nil {
		return m, err
	}
	task := func(what string) string {
		return fmt.Sprintf("%s (%s, at %s). %s", what, p.Ref, forge.Short(p.Head), r.howToMend(p))
	}
	if m.Causes, err = r.causes(ctx, client, p, m.Seen, checks, task); err != nil {
		return m, err
	}
	err = r.listen(ctx, client, p, &m, reviews, task)
	return m, err
}

// verdicts reads the checks and the reviews into a snapshot, both or neither.
func (r *round) verdicts(ctx context.Context, client forge.Client, p forge.Pull, seen *snapshot) (checks []forge.Check, reviews []forge.Review, err error) {
	if checks, err = client.Checks(ctx, p); err != nil {
		return nil, nil, err
	}
	if reviews, err = client.Reviews(ctx, p.Ref); err != nil {
		return nil, nil, err
	}
	var stored []review
	heard := r.heard(*seen)
	for _, v := range reviews {
		trusted := heard[verdictID(v)] // another clone's token may know more of who is a member
		if !trusted {
			if trusted, err = r.trusts(ctx, client, p.Repo, v.By); err != nil {
				return nil, nil, err
			}
		}
		stored = append(stored, review{By: v.By, State: v.State, Commit: v.Commit, Association: v.Association, Outsider: !trusted})
	}
	seen.CI, seen.Reviews = forge.Fold(checks), stored
	for _, c := range checks[:min(len(checks), storedChecks)] {
		seen.Checks = append(seen.Checks, check{Name: c.Title(), State: c.State, URL: webAddress(c.URL)})
	}
	return checks, reviews, nil
}

// webAddress keeps a link that is safe to show. Anyone with a CI app can set one.
func webAddress(url string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") || url != words.Line(url, 300) {
		return ""
	}
	return url
}

// comesBack ends the advice on a cause. It is not true of a comment.
const comesBack = "; it comes back"

func (r *round) howToMend(p forge.Pull) string {
	const then = "complete this todo" + comesBack + " if that did not help."
	switch {
	case r.queued() != nil:
		return "Your tree has the latest of the base branch, and loopx does the pushing. Change what is needed, and " + then
	case r.proposal != nil && r.proposal.Branch == p.Branch:
		return "Commit, run `" + r.again() + "` to push, and " + then
	}
	return "Commit, push if you may, and " + then
}

// causes lists what is wrong with an open pull request, its reviews aside. CI's details are fetched only for news.
func (r *round) causes(ctx context.Context, client forge.Client, p forge.Pull, seen snapshot, checks []forge.Check, task func(string) string) (causes []findings.Finding, err error) {
	merge := findings.Finding{Key: "-" + p.Merge, Mark: extend.Mark(p.Head), Priority: "P1"}
	switch {
	case p.Merge == forge.MergeConflict:
		merge.Text = task("Merge the base branch in and resolve the conflict")
	case seen.verdict() == forge.MergeBehind: // not before all else is well, since the base may move again
		merge.Text = task("Merge the base branch in, since it takes only branches that are up to date")
	case p.Merge == forge.MergeDequeued:
		merge.Role, merge.Text = kernel.RoleUser, seen.URL+" was taken out of the merge queue at "+forge.Short(p.Head)+". See why, and queue it again or comment on what to change."
	}
	if merge.Text != "" {
		causes = append(causes, merge)
	}
	if seen.CI != forge.Failed {
		return causes, nil
	}
	red := findings.Finding{Key: causeCI, Mark: forge.FailureMark(p.Head, checks), Priority: "P1"}
	w := r.find(func(w *watched) bool { return w.Seen.is(seen) })
	if w == nil || !w.Causes.Knows(findings.Finding{Key: w.ID + red.Key, Mark: red.Mark}) {
		red.Text, err = forge.Failures(ctx, client, p.Repo, checks)
		red.Text = task("Fix the failing CI") + "\n" + red.Text
	}
	return append(causes, red), err
}

// slug makes a name part of an id.
func slug(name string) string {
	return strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' {
			return c
		}
		return '-'
	}, strings.ToLower(name[:min(len(name), 45)]))
}
