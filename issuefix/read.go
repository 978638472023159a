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
	checks, err := client.Checks(ctx, p)
	if err != nil {
		return m, err
	}
	reviews, err := client.Reviews(ctx, p.Ref)
	if err != nil {
		return m, err
	}
	m.Private, m.Named, m.Fixes = p.Private, fixes != nil, fixes != nil && fixes(p)
	m.Seen = snapshot{
		Ref: p.Ref, GitHubID: p.ID, URL: words.Line(p.URL, 300), Title: p.Title, State: p.State, Draft: p.Draft,
		Branch: words.Line(p.Branch, 255), Head: p.Head, Merge: p.Merge, MergeCommit: p.MergeCommit, CI: forge.Fold(checks),
	}
	for _, c := range checks[:min(len(checks), storedChecks)] {
		m.Seen.Checks = append(m.Seen.Checks, check{Name: c.Title(), State: c.State, URL: webAddress(c.URL)})
	}
	for _, v := range reviews {
		m.Seen.Reviews = append(m.Seen.Reviews, review{By: v.By, State: v.State, Commit: v.Commit, Association: v.Association})
	}
	if p.State == forge.PullOpen {
		m.Causes, err = r.causes(ctx, client, p, m.Seen, checks, reviews)
	}
	return m, err
}

// webAddress keeps a link that is safe to show. Anyone with a CI app can set one.
func webAddress(url string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") || url != words.Line(url, 300) {
		return ""
	}
	return url
}

// causes lists what is wrong with an open pull request. Details are fetched only for news.
func (r *round) causes(ctx context.Context, client forge.Client, p forge.Pull, seen snapshot, checks []forge.Check, reviews []forge.Review) (causes []findings.Finding, err error) {
	w := r.find(func(w *watched) bool { return w.Seen.is(seen) })
	then := "Commit, push if you may, and complete this todo; it comes back if that did not help."
	if r.proposal != nil && r.proposal.Branch == p.Branch {
		then = "Commit, run `loopx issue-fix open-pr` to push, and complete this todo; it comes back if that did not help."
	}
	add := func(key, mark, task string, detail func() (string, error)) {
		f := findings.Finding{Key: key, Mark: mark, Priority: kernel.Priority("P1")}
		if err == nil && (w == nil || !w.Causes.Knows(findings.Finding{Key: w.ID + key, Mark: mark})) {
			f.Text, err = detail()
			f.Text = fmt.Sprintf("%s (%s, at %s). %s\n%s", task, p.Ref, forge.Short(p.Head), then, f.Text)
		}
		causes = append(causes, f)
	}
	if p.Merge == forge.MergeConflict {
		add(causeConflict, extend.Mark(p.Head), "Merge the base branch in and resolve the conflict", func() (string, error) { return "", nil })
	}
	if seen.CI == forge.Failed {
		add(causeCI, forge.FailureMark(p.Head, checks), "Fix the failing CI", func() (string, error) { return forge.Failures(ctx, client, p.Repo, checks) })
	}
	for _, v := range reviews {
		if v.State == forge.ChangesRequested {
			add(causeReview+slug(v.By), fmt.Sprint(v.ID), "Weigh and answer a request for changes", func() (string, error) {
				remarks, err := client.Remarks(ctx, p)
				text := v.Body
				for _, remark := range remarks {
					if remark.Review == v.ID {
						text += "\n" + remark.Text()
					}
				}
				return forge.Quote("the reviewer "+v.By, text, 12<<10), err
			})
		}
	}
	return causes, err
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
