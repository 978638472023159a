package github_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/github"
	"loopx/internal/forge/github/standin"
	"loopx/internal/forge/hosts"
	"loopx/internal/forge/rest"
	"loopx/internal/testenv"
)

const (
	head  = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	older = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

var (
	widgets = forge.Repo{Host: "github.com", Owner: "acme", Name: "widgets"}
	seven   = forge.Ref{Repo: widgets, Number: 7}
)

type (
	world = standin.World
	run   = standin.Run
	flow  = standin.Flow
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func site(t *testing.T, clock func() time.Time, env ...string) *hosts.Site {
	env = append(testenv.Env(t), env...)
	p := must(engine.Open(engine.Parts{}, engine.Options{Dir: testenv.Repo(t, env), Env: env, Clock: clock}))
	s := hosts.Open(p)
	t.Cleanup(func() {
		s.Close()
		p.Close()
	})
	return s
}

// connect gives a client of a stand-in that has pull request 7, changed by edit.
func connect(t *testing.T, edit func(w *world)) (*github.Client, *standin.Server) {
	server := standin.Start(t)
	server.Change(func(w *world) {
		w.Pulls[7] = &standin.Pull{Title: "Fix", Branch: "fix/it", Head: head}
		edit(w)
	})
	return must(site(t, time.Now, server.Env()...).Client(t.Context(), widgets)).(*github.Client), server
}

func green(n int) (runs []run) {
	for i := range n {
		runs = append(runs, run{Name: fmt.Sprint("job ", i), Said: "success"})
	}
	return runs
}

func TestCIVerdicts(t *testing.T) {
	twice := func(second, flowName, event string) standin.CI {
		return standin.CI{
			Runs:  []run{{Name: "test", Said: "failure", Suite: 1}, {Name: "test", Said: second, Suite: 2}},
			Flows: []flow{{Name: "ci", Said: "failure", Suite: 1}, {Name: flowName, Event: event, Said: second, Suite: 2}},
		}
	}
	superseded := func(first, second string) standin.CI {
		return standin.CI{
			Runs:  []run{{Name: "test (${{ matrix.os }})", Said: first, Suite: 1}, {Name: "test (linux)", Said: second, Suite: 2}},
			Flows: []flow{{Name: "ci", Said: first, Suite: 1}, {Name: "ci", Said: second, Suite: 2}},
		}
	}
	passing := []standin.Status{{Context: "jenkins", State: "success"}}
	for name, c := range map[string]struct {
		ci              standin.CI
		required, ruled []string
		want            forge.State
	}{
		"no statuses, and green runs":      {ci: standin.CI{Runs: green(2)}, want: forge.Passed},
		"nothing at all":                   {want: forge.NoCI},
		"all skipped":                      {ci: standin.CI{Runs: []run{{Name: "a", Said: "skipped"}, {Name: "b", Said: "neutral"}}}, want: forge.NoCI},
		"a failure on page two":            {ci: standin.CI{Runs: append(green(120), run{Name: "last", Said: "failure"}), Statuses: passing}, want: forge.Failed},
		"a superseded run's other job":     {ci: superseded("cancelled", "success"), want: forge.Passed},
		"a superseded run's failure":       {ci: superseded("failure", "success"), want: forge.Passed},
		"a skipped run supersedes nothing": {ci: superseded("failure", "skipped"), want: forge.Failed},
		"rerun green":                      {ci: twice("success", "ci", ""), want: forge.Passed},
		"rerun queued":                     {ci: twice("queued", "ci", ""), want: forge.Pending},
		"green in another workflow":        {ci: twice("success", "nightly", ""), want: forge.Failed},
		"green on another event":           {ci: twice("success", "ci", "push"), want: forge.Failed},
		"green in an unknown workflow":     {ci: standin.CI{Runs: twice("success", "", "").Runs}, want: forge.Failed},
		"a required name is absent":        {ci: standin.CI{Runs: green(1)}, required: []string{"lint"}, want: forge.Pending},
		"a ruleset's name is absent":       {ci: standin.CI{Runs: green(1)}, ruled: []string{"lint"}, want: forge.Pending},
		"required names are there":         {ci: standin.CI{Runs: green(1), Statuses: passing}, required: []string{"job 0"}, ruled: []string{"jenkins"}, want: forge.Passed},
		"a workflow awaits approval":       {ci: standin.CI{Runs: green(1), Flows: []flow{{Name: "ci", Said: "action_required", Suite: 1}}}, want: forge.Held},
		"a workflow could not start":       {ci: standin.CI{Runs: green(1), Flows: []flow{{Name: "ci", Said: "startup_failure", Suite: 1}}}, want: forge.Failed},
		"a workflow has jobs to come":      {ci: standin.CI{Runs: []run{{Name: "a", Said: "success", Suite: 1}}, Flows: []flow{{Name: "ci", Said: "in_progress", Suite: 1}}}, want: forge.Pending},
		"cancelled":                        {ci: standin.CI{Runs: append(green(1), run{Name: "a", Said: "cancelled"})}, want: forge.Held},
		"stale":                            {ci: standin.CI{Runs: append(green(1), run{Name: "a", Said: "stale"})}, want: forge.Held},
		"an unknown conclusion":            {ci: standin.CI{Runs: green(1), Flows: []flow{{Name: "ci", Said: "marvellous", Suite: 1}}}, want: forge.Pending},
		"a status and a run of one name":   {ci: standin.CI{Runs: green(1), Statuses: []standin.Status{{Context: "job 0", State: "error"}}}, want: forge.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := connect(t, func(w *world) {
				w.CI[head], w.CI[older], w.Required, w.Ruled = c.ci, standin.CI{Runs: green(3)}, c.required, c.ruled
			})
			if checks := must(client.Checks(t.Context(), forge.Pull{Ref: forge.Ref{Repo: widgets}, Head: head, Base: "release/1"})); forge.Fold(checks) != c.want {
				t.Errorf("%s, want %s: %+v", forge.Fold(checks), c.want, checks)
			}
		})
	}
}

func TestPullVerdicts(t *testing.T) {
	for want, pulls := range map[string][]standin.Pull{
		"passing":  {{}},
		"unknown":  {{Computing: true}},
		"conflict": {{Conflict: true}},
		"draft":    {{Draft: true}},
		"merged":   {{Merged: true, Computing: true}, {Merged: true, Conflict: true}},
		"closed":   {{Closed: true, MergeCommit: older}},
	} {
		for _, pull := range pulls {
			pull.Head, pull.Branch = head, "fix"
			client, _ := connect(t, func(w *world) { w.Pulls[7] = &pull })
			p := must(client.Pull(t.Context(), seven))
			if got := forge.Verdict(p.State, p.Merge, p.Draft, forge.Passed, false); got != want || (p.MergeCommit != "") != (want == "merged") {
				t.Errorf("%+v is %s, want %s", p, got, want)
			}
			if listed := must(client.PullsFrom(t.Context(), widgets, "acme", "fix")); listed[0].State != p.State {
				t.Errorf("a %s pull request is listed as %s", p.State, listed[0].State)
			}
		}
	}
}

func TestReviewsThatStand(t *testing.T) {
	client, _ := connect(t, func(w *world) {
		for _, line := range []string{"a CHANGES_REQUESTED", "a COMMENTED", "a PENDING", "b APPROVED", "c APPROVED", "c DISMISSED", "d CHANGES_REQUESTED", "d APPROVED"} {
			by, state, _ := strings.Cut(line, " ")
			w.Pulls[7].Reviews = append(w.Pulls[7].Reviews, standin.Review{By: by, State: state, Commit: older})
		}
	})
	var got []string
	for _, r := range must(client.Reviews(t.Context(), seven)) {
		got = append(got, r.By+" "+r.State+" "+forge.Short(r.Commit))
	}
	if want := []string{"a changes_requested bbbbbbb", "b approved bbbbbbb", "d approved bbbbbbb"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestAnEntryAfterAFullPageIsSeen(t *testing.T) {
	client, server := connect(t, func(w *world) {
		w.Pulls[7].Reviews = slices.Repeat([]standin.Review{{By: "a", State: "APPROVED"}}, rest.PerPage)
	})
	must(client.Reviews(t.Context(), seven))
	server.Change(func(w *world) {
		w.Pulls[7].Reviews = append(w.Pulls[7].Reviews, standin.Review{By: "a", State: "CHANGES_REQUESTED"})
	})
	if got := must(client.Reviews(t.Context(), seven)); got[0].State != forge.ChangesRequested {
		t.Errorf("%+v", got)
	}
}

func TestIssues(t *testing.T) {
	client, _ := connect(t, func(w *world) {
		w.OldName, w.Name = w.Name, "acme/gadgets"
		for n := 10; n < 260; n++ {
			w.Issues[n] = &standin.Issue{Title: "Broken"}
		}
		w.Issues[1] = &standin.Issue{Closed: "not_planned"}
	})
	if all := must(client.OpenIssues(t.Context(), widgets, "")); len(all) != 251 {
		t.Errorf("read %d of 251 through the cursor", len(all))
	}
	if i := must(client.Issue(t.Context(), forge.Ref{Repo: widgets, Number: 1})); i.State != "not_planned" || i.IsPull || i.String() != "acme/gadgets#1" {
		t.Errorf("%+v", i)
	}
	if !must(client.Issue(t.Context(), seven)).IsPull {
		t.Error("a pull request passed for an issue")
	}
	if p, err := client.Create(t.Context(), widgets, forge.NewPull{Owner: "acme", Branch: "b", Base: "main", Title: "T"}); err == nil {
		t.Errorf("a POST that was answered by 301 gave %+v", p)
	}
}

func TestCreateAdoptsWhatExists(t *testing.T) {
	client, _ := connect(t, func(w *world) { w.Branches["fix/it"] = head })
	if p := must(client.Create(t.Context(), widgets, forge.NewPull{Owner: "acme", Branch: "fix/it", Base: "main", Title: "Fix"})); p.Number != 7 {
		t.Errorf("%+v", p)
	}
}

func TestAForkInTheSameOrganisationIsNamed(t *testing.T) {
	client, _ := connect(t, func(w *world) { w.Branches["b"], w.Branches["fix/it"] = head, head })
	p := must(client.Create(t.Context(), widgets, forge.NewPull{Owner: "acme", Fork: "widgets-fork", Branch: "b", Base: "main", Title: "Fix"}))
	if p.HeadRepo.String() != "acme/widgets-fork" {
		t.Errorf("%+v", p)
	}
	if p, err := client.Create(t.Context(), widgets, forge.NewPull{Owner: "acme", Fork: "widgets-fork", Branch: "fix/it", Base: "main", Title: "Fix"}); err == nil {
		t.Errorf("adopted %+v, which is not from the fork", p)
	}
}

func TestLabellings(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 2, 1, 0, 0, second, 0, time.UTC) }
	by := func(login string, more ...standin.Event) []standin.Event {
		return append([]standin.Event{{Kind: "labeled", By: login, Label: "Agent", At: at(10)}}, more...)
	}
	for name, c := range map[string]struct {
		issue            standin.Issue
		noGraphQL        bool
		byMember, edited bool
	}{
		"a stranger's template":  {issue: standin.Issue{Events: by("reporter")}},
		"a bot":                  {issue: standin.Issue{Events: by("github-actions[bot]")}},
		"a member's own":         {issue: standin.Issue{Author: "m", Events: by("m")}, byMember: true},
		"a new title":            {issue: standin.Issue{Events: by("m", standin.Event{Kind: "renamed", By: "reporter"})}, byMember: true, edited: true},
		"a member's edit":        {issue: standin.Issue{Events: by("m"), Edits: []standin.Event{{By: "m", At: at(20)}}, Updated: at(20)}, byMember: true},
		"an edit behind another": {issue: standin.Issue{Events: by("m"), Edits: []standin.Event{{By: "m", At: at(30)}, {By: "reporter", At: at(20)}}}, byMember: true, edited: true},
		"no GraphQL, and quiet":  {issue: standin.Issue{Events: by("m"), Updated: at(10)}, noGraphQL: true, byMember: true},
		"no GraphQL, and busy":   {issue: standin.Issue{Events: by("m"), Updated: at(20)}, noGraphQL: true, byMember: true, edited: true},
	} {
		_, server := connect(t, func(w *world) {
			c.issue.Labels, w.Issues[1] = []string{"Agent"}, &c.issue
			w.Instead = func(r *http.Request) standin.Reply {
				return map[bool]standin.Reply{true: standin.Failure(403, "No")}[c.noGraphQL && r.Method == http.MethodPost]
			}
		})
		first := site(t, time.Now, server.Env()...)
		for round := range 2 { // the second has a new client, as another process would, and must cost nothing
			client := github.New(must(first.Client(t.Context(), widgets)).(*github.Client).API().Access, nil)
			l := must(client.Labelled(t.Context(), must(client.OpenIssues(t.Context(), widgets, "agent"))[0], "agent"))
			if client.Close(); l.ByMember != c.byMember || l.Edited != c.edited || !l.At.Equal(at(10)) {
				t.Errorf("%s: %+v", name, l)
			}
			if asked := server.Requests(); round > 0 && slices.ContainsFunc(asked, func(r standin.Request) bool { return r.Status != http.StatusNotModified }) {
				t.Errorf("%s: with no news it asked %+v", name, asked)
			}
		}
	}
}

func TestFailuresGiveNoVerdict(t *testing.T) {
	for want, reply := range map[string]standin.Reply{
		"answered 502":      standin.Failure(502, "Server Error"),
		"hides it":          standin.Failure(404, "Not Found"),
		"was deleted":       standin.Failure(410, "Gone"),
		"valid token":       standin.Failure(401, "Bad credentials"),
		"lacks a permissio": standin.Failure(403, "Resource not accessible by integration"),
		"is refused, as":    {Status: 418, Body: make([]struct{}, 100_000)},
		"empty":             {Status: 200},
		"gave 100 of the":   {Status: 200, Body: map[string]any{"total_count": 150, "check_runs": []int{}}},
	} {
		client, _ := connect(t, func(w *world) {
			w.CI[head] = standin.CI{Runs: green(150)}
			w.Instead = func(r *http.Request) standin.Reply {
				return map[string]standin.Reply{"2": reply}[r.URL.Query().Get("page")]
			}
		})
		if checks, err := client.Checks(t.Context(), forge.Pull{Ref: forge.Ref{Repo: widgets}, Head: head, Base: "main"}); checks != nil || err == nil || !strings.Contains(err.Error(), want) || !forge.LimitedUntil(err).IsZero() {
			t.Errorf("%d checks and %v, want %q", len(checks), err, want)
		}
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	start := time.Now().Truncate(time.Second)
	spent := map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": fmt.Sprint(start.Add(20 * time.Minute).Unix())}
	left := map[string]string{"X-RateLimit-Remaining": "4000", "X-RateLimit-Reset": spent["X-RateLimit-Reset"]}
	for _, status := range []int{403, 429} {
		for _, c := range []struct {
			headers map[string]string
			waits   []time.Duration
		}{
			{spent, []time.Duration{20 * time.Minute}},
			{map[string]string{"Retry-After": "90"}, []time.Duration{90 * time.Second}},
			{left, []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute}},
		} {
			_, server := connect(t, func(w *world) {
				w.Instead = func(*http.Request) standin.Reply {
					reply := standin.Failure(status, "You have exceeded a secondary rate limit.")
					reply.Headers = c.headers
					return reply
				}
			})
			now := start
			client := must(site(t, func() time.Time { return now }, server.Env()...).Client(t.Context(), widgets))
			for _, wait := range c.waits {
				for range 2 {
					if _, err := client.Pull(t.Context(), seven); forge.LimitedUntil(err).Sub(now) != wait {
						t.Errorf("%d %v: %v, want a wait of %s", status, c.headers, err, wait)
					}
				}
				if n := len(server.Requests()); n != 1 {
					t.Errorf("%d requests in one limit", n)
				}
				now = now.Add(wait)
			}
			server.Change(func(w *world) { w.Instead = nil })
			must(client.Pull(t.Context(), seven))
		}
	}
}

func TestTheTokenStaysWithItsHost(t *testing.T) {
	var visits, tokens atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		tokens.Add(int32(len(r.Header.Get("Authorization"))))
		fmt.Fprint(w, "2026-01-01T00:00:00.0000000Z want 1, got 2\n2026-01-01T00:00:01.0000000Z ##[error]exit 1\nclean up\n")
	}))
	defer other.Close()
	client, _ := connect(t, func(w *world) {
		w.CI[head] = standin.CI{Runs: []run{{Name: "test", Said: "failure", Suite: 1, Annotation: "off by one"}}}
		w.Instead = func(r *http.Request) standin.Reply {
			return map[string]standin.Reply{
				"logs":    {Status: 302, Headers: map[string]string{"Location": other.URL + "/log?signature=s"}},
				"7":       {Status: 301, Headers: map[string]string{"Location": other.URL}},
				"reviews": {Status: 200, Body: []int{}, Headers: map[string]string{"Link": "<" + other.URL + `>; rel="next"`}},
			}[filepath.Base(r.URL.Path)]
		}
	})
	_, redirected := client.Pull(t.Context(), seven)
	if _, linked := client.Reviews(t.Context(), seven); redirected == nil || linked == nil || visits.Load() != 0 {
		t.Errorf("another host was visited: %v, %v", redirected, linked)
	}
	told := must(forge.Failures(t.Context(), client, widgets, must(client.Checks(t.Context(), forge.Pull{Ref: forge.Ref{Repo: widgets}, Head: head, Base: "main"}))))
	if !strings.HasSuffix(told, "|   main.go:7: off by one\n|   log: want 1, got 2\n|   log: ##[error]exit 1") || tokens.Load() != 0 {
		t.Errorf("%d bytes of token sent, and told:\n%s", tokens.Load(), told)
	}
	must(client.About(t.Context(), widgets))
	saved := must(filepath.Glob(filepath.Join(client.API().Notes.Dir(), "*", "*")))
	for _, file := range saved {
		if text := string(must(os.ReadFile(file))); strings.Contains(text, standin.Token) || strings.Contains(text, "clone-secret") || strings.Contains(text, "signature=s") {
			t.Errorf("a credential is stored: %s", text)
		}
	}
	if len(saved) == 0 {
		t.Error("no reply was saved")
	}
}
