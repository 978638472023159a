package github

import (
	"fmt"
	"slices"
	"testing"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/forgetest"
	"loopx/internal/forge/hosts"
	"loopx/internal/testenv/e2e"
)

const (
	owner    = forgetest.Owner
	member   = forgetest.Member
	stranger = forgetest.Stranger
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect returns a new client for a clone's repository, as each round of reads has.
func connect(t *testing.T, sh e2e.Shell) (forge.Client, forge.Repo) {
	p := must(engine.Open(engine.Parts{}, engine.Options{Dir: sh.Dir, Env: sh.Env}))
	site := hosts.Open(p)
	t.Cleanup(func() {
		site.Close()
		p.Close()
	})
	repo := must(site.Complete(t.Context(), forge.Repo{}))
	return must(site.Client(t.Context(), repo)), repo
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}

func TestEachForgeTellsWhoLabelledAnIssueAndWhetherAnOutsiderEditedIt(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, f forgetest.Forge) {
		sh, ctx := f.Clone(), t.Context()
		// edited lists the labelled issues, the newest first, with whether each was edited.
		edited := func() (told string) {
			c, repo := connect(t, sh)
			for _, i := range must(c.OpenIssues(ctx, repo, "agent")) {
				l := must(c.Labelled(ctx, i, "agent"))
				same(t, "the labeller", fmt.Sprint(l.By, " ", l.ByMember, " ", l.At.IsZero()), "acme true false")
				told += fmt.Sprint(i.Title, ":", l.Edited, " ")
			}
			return told
		}
		f.OpenIssue(owner, "plain", "Not labelled.")
		same(t, "a label that does not exist", edited(), "")
		mine, early, late, quiet := f.OpenIssue(member, "mine", "A"), f.OpenIssue(stranger, "early", "A"), f.OpenIssue(stranger, "late", "A"), f.OpenIssue(stranger, "quiet", "A")
		f.EditIssue(stranger, early, "B")
		for _, n := range []int{mine, early, late, quiet} {
			f.Label(n, "agent")
		}
		f.EditIssue(stranger, late, "B")
		f.EditIssue(member, mine, "B")
		f.Comment(stranger, late, "A comment hides no edit.")
		f.Comment(stranger, quiet, "A comment is no edit.")
		same(t, "at the first look", edited(), "quiet:false late:true early:false mine:false ")
		f.Unlabel(late, "agent")
		f.Label(late, "agent")
		f.Comment(stranger, early, "Any news?")
		f.EditIssue(stranger, quiet, "B")
		f.Close(mine)
		same(t, "at the second", edited(), "quiet:true late:false early:false ")

		c, repo := connect(t, sh)
		for login, want := range map[forgetest.Person]bool{owner: true, member: true, stranger: false} {
			same(t, "a member is "+string(login), must(c.Member(ctx, repo, string(login))), want)
		}
		same(t, "the closed issue", must(c.Issue(ctx, forge.Ref{Repo: repo, Number: mine})).State, "completed")
		same(t, "the comment", must(c.Comments(ctx, forge.Ref{Repo: repo, Number: early}))[0], forge.Comment{By: "stranger", Body: "Any news?"})
	})
}

func TestEachForgeOpensFindsAndReadsADraft(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, f forgetest.Forge) {
		sh, ctx := f.Clone(), t.Context()
		c, repo := connect(t, sh)
		issue := forge.Ref{Repo: repo, Number: f.OpenIssue(owner, "Broken", "")}
		head := f.Commit("fix/it", "README.md", "# Widgets\n\nThey spin.\n")
		draft := forge.NewPull{Owner: "acme", Branch: "fix/it", Base: "main", Title: "Spin", Body: "Fixes #1", Draft: true}
		ref := must(c.Create(ctx, repo, draft)).Ref
		same(t, "opened again", must(c.Create(ctx, repo, draft)).Ref, ref)
		same(t, "listed", f.Pulls()[0], forgetest.Pull{Number: 2, Title: "Spin", Body: "Fixes #1", Branch: "fix/it", Head: head, State: "open", Draft: true})
		same(t, "by its commit", must(c.PullsWith(ctx, repo, head))[0].Ref, ref)
		same(t, "its branch", must(c.Head(ctx, repo, "fix/it")), head)
		stands := func() string {
			c, _ := connect(t, sh)
			p := must(c.Pull(ctx, ref))
			return fmt.Sprintln(p.Title, p.State, p.Draft, p.Merge, forge.Fold(must(c.Checks(ctx, p))))
		}
		same(t, "new", stands(), "Spin open true clean none\n")
		f.Status(head, "test", "failure")
		f.Commit("main", "other.txt", "more\n")
		same(t, "red, and behind", stands(), "Spin open true clean failed\n")
		f.Status(head, "test", "success")
		f.Commit("main", "README.md", "# Widgets\n\nThey roll.\n")
		same(t, "in conflict", stands(), "Spin open true conflict passed\n")
		f.Commit("main", "README.md", "# Widgets\n\nThey turn.\n")
		same(t, "out of conflict", stands(), "Spin open true clean passed\n")
		same(t, "refs left behind", sh.Git("for-each-ref", "refs/loopx*/*"), "")
		same(t, "mentioned", slices.Equal(must(c.Mentions(ctx, issue)), []forge.Ref{ref}), true)

		f.Merge(ref.Number)
		merged := must(c.PullsFrom(ctx, repo, "acme", "fix/it"))[0]
		same(t, "merged", fmt.Sprint(merged.State, " ", merged.Head, " ", merged.MergeCommit), "merged "+head+" "+must(c.Head(ctx, repo, "main")))
		same(t, "merged since", len(must(c.MergedSince(ctx, repo, merged.Merged))), 1)
		same(t, "its issue", must(c.Issue(ctx, issue)).State, "completed")
	})
}
