package github_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/github"
	"loopx/internal/forge/github/standin"
	"loopx/internal/forge/rest"
	"loopx/internal/testenv/e2e"
)

type recording struct {
	Method, Path string
	standin.Reply
}

// TestRecordedReplies plays each reply that GitHub really gave to the call that would get it.
func TestRecordedReplies(t *testing.T) {
	dir, ctx := e2e.Shared(t, "github", "replies"), t.Context()
	var c *github.Client
	var ref forge.Ref
	var sha string
	ci := func(base string) string {
		checks := must(c.Checks(ctx, forge.Pull{Ref: forge.Ref{Repo: ref.Repo}, Head: sha, Base: base}))
		return fmt.Sprintln(forge.Fold(checks), len(checks), slices.Concat(checks, []forge.Check{{}})[0].Title())
	}
	pull := func(p forge.Pull, err error) string {
		return fmt.Sprintln(p.Number, forge.Verdict(p.State, p.Merge, p.Draft, forge.Passed, false), forge.Short(p.MergeCommit), err)
	}
	// No command calls these endpoints, so the reply is read as the client reads any.
	raw := func() string { return rest.Path(ref.Repo, "/%s", sha) }
	cases := map[string]struct {
		want string
		read func() string
	}{
		"branch-required-checks":   {"pending 2 build (3.10)", func() string { return ci("master") }},
		"check-runs-one-failed":    {"failed 4 test (Python 3.6)", func() string { return ci("") }},
		"check-suites-idle-queued": {"passed 1 job 0", func() string { return ci("") }},
		"status-none-pending":      {"passed 1 job 0", func() string { return ci("") }},
		"status-success":           {"passed 7", func() string { return ci("") }},
		"workflow-runs-by-sha":     {"passed 1 job 0", func() string { return ci("") }},
		"check-annotations": {"README.md:2: Check your spelling for 'banaas'.", func() string {
			return strings.TrimSpace(must(c.Details(ctx, ref.Repo, forge.Check{Run: 1280914700}))[0])
		}},
		"job-logs-302": {"https://pipelines.actions.githubusercontent.com/", func() string { return github.LogAddress(c, ctx, ref.Repo, 11421878319) }},
		"commit-prs":   {"1431 merged", func() string { return pull(must(c.PullsWith(ctx, ref.Repo, sha))[0], nil) }},
		"prs-list-by-head": {"268 unknown", func() string {
			return pull(must(c.PullsFrom(ctx, ref.Repo, ref.Owner, "test/stable"))[0], nil)
		}},
		"pr-create":            {"487 unknown  <nil>", func() string { return pull(c.Create(ctx, ref.Repo, forge.NewPull{Title: "T"})) }},
		"pr-create-422-exists": {"7 unknown  <nil>", func() string { return pull(c.Create(ctx, ref.Repo, forge.NewPull{Owner: ref.Owner, Branch: "fix/it"})) }},
		"pr-get-draft-clean":   {"2 draft", func() string { return pull(c.Pull(ctx, ref)) }},
		"pr-get-merged":        {"3370 merged 1f5f434", func() string { return pull(c.Pull(ctx, ref)) }},
		"pr-reviews":           {"[{28482091 user37 approved 7a0fcb27", func() string { return fmt.Sprint(must(c.Reviews(ctx, ref))) }},
		"pr-review-comments": {"README.md:1: Text replaced.", func() string {
			return must(c.Remarks(ctx, forge.Pull{Ref: ref, LineComments: 1}))[0].Text()
		}},
		"issue-get":      {"PyGithub/PyGithub#28 completed false", func() string { i := must(c.Issue(ctx, ref)); return fmt.Sprintln(i.Ref, i.State, i.IsPull) }},
		"issue-comments": {"4 ", func() string { all := must(c.Comments(ctx, ref)); return fmt.Sprint(len(all), " ", all[0].By) }},
		"issue-timeline": {"[PyGithub/PyGithub#857]", func() string { return fmt.Sprint(must(c.Mentions(ctx, ref))) }},
		"issues-list-with-prs": {"30 21", func() string {
			all := must(c.OpenIssues(ctx, ref.Repo, ""))
			return fmt.Sprint(len(all), len(slices.DeleteFunc(all, func(i forge.Issue) bool { return i.IsPull })))
		}},
		"repo-renamed-301": {"user3/renamed", func() string { return must(c.About(ctx, ref.Repo)).Repo.String() }},
		"compare-page-1": {"3 4 true", func() string {
			page, next, _ := rest.Get[gh.CommitsComparison](ctx, c.API(), "", raw())
			return fmt.Sprint(len(page.Commits), page.GetTotalCommits(), strings.HasSuffix(next, "&page=2"))
		}},
		"releases-list": {"10 v1.55", func() string {
			all := must(rest.List[gh.RepositoryRelease](ctx, c.API(), "", raw()))
			return fmt.Sprint(len(all), " ", all[0].GetTagName())
		}},
	}
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*.json"))) {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		if name == "comment-create" || name == "pr-merge" { // loopx neither comments nor merges, and the stand-in fails a test that does
			continue
		}
		t.Run(name, func(t *testing.T) {
			var rec recording
			if err := json.Unmarshal(must(os.ReadFile(file)), &rec); err != nil {
				t.Fatal(err)
			}
			asked := must(url.Parse(rec.Path))
			parts := append(strings.Split(asked.Path, "/"), "", "")
			ref, sha = forge.Ref{Repo: forge.Repo{Host: forge.PublicHost, Owner: parts[2], Name: parts[3]}}, asked.Query().Get("head_sha")
			_, _ = fmt.Sscan(parts[5], &ref.Number) // most have none
			if sha == "" {
				sha = map[string]string{"commits": parts[5], "branches": head, "compare": "compare/" + parts[5], "releases": "releases"}[parts[4]]
			}
			var server *standin.Server
			c, server = connect(t, func(w *world) {
				w.Name, w.CI[sha] = strings.Replace(ref.Repo.String(), "user3/test", "user3/renamed", 1), standin.CI{Runs: green(1)}
				w.Instead = func(r *http.Request) standin.Reply {
					if r.Method == rec.Method && r.URL.Path == "/api/v3"+asked.Path {
						return rec.Reply
					}
					if r.URL.Query().Get("page") == "2" || strings.HasSuffix(r.URL.Path, "/reviews") {
						return standin.Reply{Status: http.StatusOK, Body: []int{}}
					}
					return standin.Reply{}
				}
			})
			server.Change(func(*world) { // links and redirects to GitHub's API must lead back here
				local := strings.NewReplacer("https://api.github.com/repositories/3544490", server.URL+"/repositories/1", "https://api.github.com/repositories/638123443", server.URL+"/repositories/1")
				rec.Headers = map[string]string{"Link": local.Replace(rec.Headers["link"]), "Location": local.Replace(rec.Headers["location"])}
			})
			if cases[name].read == nil {
				t.Fatal("no case reads this reply")
			}
			if got := cases[name].read(); !strings.HasPrefix(got, cases[name].want) {
				t.Errorf("read as %q, want %q", got, cases[name].want)
			}
		})
	}
}
