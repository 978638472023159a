package github

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge/github/standin"
	"loopx/loop"
)

func sha(n int) string { return strings.Repeat(fmt.Sprintf("%04x", n), 10) }

// watching gives a goal that has nothing to do but to watch pull request 7.
func watching(t *testing.T) scene {
	s := newScene(t)
	s.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--todo", "Write it")
	s.OK("todo", "complete", s.OK("todo", "list").Get("todos.0.todo_id"), "--evidence", "written")
	s.pull(7, func(p *standin.Pull) { p.Head = sha(1) })
	s.ci(sha(1), "success")
	s.want(s.OK("pr", "watch", "7"), "prs.0.verdict", "passing", "prs.0.checks.*.name", "lint,test")
	return s
}

func TestANewHeadIsPendingAndMakesOlderResultsStale(t *testing.T) {
	s := watching(t)
	s.pull(7, func(p *standin.Pull) {
		p.Head, p.Reviews = sha(2), []standin.Review{{By: "m", State: "APPROVED", Commit: sha(1)}}
	})
	s.want(s.OK("pr", "sync"), "prs.0.verdict", "pending", "prs.0.head_sha", sha(2), "prs.0.checks.#", "0", "prs.0.reviews.0.stale", "true")
	s.want(s.OK("todo", "show", "pr-7"),
		"todo.evidence.*.detail", "passed on 0001000,passed on 0001000,passing at 0001000,approved on 0001000, which is older code,pending at 0002000",
		"todo.evidence.*.stale", "true,true,true,,", "todo.evidence.0.level", "verified", "todo.evidence.0.by", "github", "todo.evidence.0.commit", sha(1))
}

func TestACauseHasOneTodoUntilItIsGone(t *testing.T) {
	s := watching(t)
	step := func(head int, ci string, conflict bool, ciTodo, conflictTodo string) {
		t.Helper()
		s.pull(7, func(p *standin.Pull) { p.Head, p.Conflict, p.Computing = sha(head), conflict, ci == "queued" })
		s.ci(sha(head), ci)
		s.agent.OK("pr", "sync")
		s.want(s.agent.OK("pr", "sync"), "changed", "false")
		s.want(s.OK("todo", "show", "pr-7-ci"), "todo.status", ciTodo)
		s.want(s.OK("todo", "show", "pr-7-conflict"), "todo.status", conflictTodo)
		s.want(s.OK("todo", "list"), "todos.#", "4")
	}
	step(1, "failure", true, "open", "open")
	step(2, "queued", false, "deferred", "deferred")
	step(2, "failure", false, "open", "done")
	s.work("pr-7-ci", func() {})
	step(2, "failure", false, "done", "done")
	step(3, "failure", false, "open", "done")
	step(4, "success", false, "done", "done")
	s.pull(7, func(p *standin.Pull) { p.Computing = true })
	s.want(s.OK("pr", "sync"), "changed", "false")
	s.pull(7, func(p *standin.Pull) { p.Merged = true })
	s.agent.OK("pr", "sync")
	s.decides("quiet", "")
}

func TestAFailedReadIsUnknownAndKeepsTheEvidence(t *testing.T) {
	s := watching(t)
	before, read := s.log("g"), s.OK("pr", "list").Get("prs.0.read_at")
	answer := func(reply standin.Reply) {
		s.hub.Change(func(w *world) {
			w.Instead = func(r *http.Request) standin.Reply {
				return map[bool]standin.Reply{true: reply}[strings.HasSuffix(r.URL.Path, "/reviews")]
			}
		})
	}
	for status, code := range map[int]string{502: "remote_unreachable", 404: "not_found", 410: "not_found"} {
		answer(standin.Failure(status, "No"))
		s.want(s.Refused(code, "pr", "sync"), "prs.0.verdict", "unknown", "prs.0.state", "open")
		s.want(s.OK("pr", "list"), "prs.0.verdict", "unknown", "prs.0.ci", "unknown", "prs.0.stale", "true", "prs.0.last_verdict", "passing", "prs.0.read_at", read)
		s.holds(s.Run("pr", "list").Stdout, "unknown", "Stale: its verdict was passing when last read, at 20", "GitHub")
	}
	answer(standin.Reply{})
	s.want(s.OK("pr", "sync"), "prs.0.verdict", "passing", "prs.0.stale", "", "prs.0.stale_since", "")

	reset := time.Now().Add(30 * time.Minute).UTC().Truncate(time.Second)
	limit := standin.Failure(403, "API rate limit exceeded")
	limit.Headers = map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": fmt.Sprint(reset.Unix())}
	answer(limit)
	s.OK("pr", "sync")
	s.hub.Requests()
	s.want(s.OK("pr", "sync"), "prs.0.verdict", "unknown", "rate_limited", "true", "scheduler_hint.wake_at", reset.Format(time.RFC3339))
	s.want(s.agent.OK("quota", "should-run"), "scheduler_hint.action", "wait_until", "scheduler_hint.wake_at", reset.Format(time.RFC3339))
	s.want(s.agent.OK("status"), "scheduler_hint.wake_at", reset.Format(time.RFC3339))
	if at := s.wakeOfTheGoAPI(); !at.Equal(reset) {
		t.Errorf("the Go API wakes at %v, want %v", at, reset)
	}
	if asked := s.hub.Requests(); len(asked) > 0 || s.log("g") != before {
		t.Errorf("asked %v during the limit, and history is\n%s", asked, s.log("g"))
	}
}

func (s scene) wakeOfTheGoAPI() time.Time {
	s.T.Helper()
	p, err := loop.Open(loop.Options{Dir: s.Dir, Env: s.agent.Env})
	if err != nil {
		s.T.Fatal(err)
	}
	defer p.Close()
	g, err := p.Goal("")
	if err != nil {
		s.T.Fatal(err)
	}
	d, err := g.Decide(s.T.Context())
	if err != nil {
		s.T.Fatal(err)
	}
	return d.WakeAt
}

func TestPollingWhatIsUnchangedCostsNothing(t *testing.T) {
	s := watching(t)
	for n := 101; n < 150; n++ {
		s.pull(n, func(p *standin.Pull) {
			if p.Head = sha(n); n%10 == 0 {
				p.Comments = []standin.Comment{{By: "me", Body: "Heard"}, {By: "stranger", Body: "Unheard"}}
				p.Reviews = []standin.Review{{By: "me", State: "COMMENTED", OnLine: "Resolved", Resolved: true}, {By: "stranger", State: "CHANGES_REQUESTED"}}
			}
		})
		s.ci(sha(n), []string{"success", "failure", "queued"}[n%3])
		s.OK("pr", "watch", fmt.Sprint(n))
	}
	s.agent.OK("todo", "claim")
	// Each has six, and the four with comments two more. The branch, its rules and the stranger's role are asked for once.
	same(t, "requests", s.idles("pr", "sync"), 50*6+4*2+3)
	s.want(s.agent.OK("quota", "spend-slot"), "spent", "false")
}

func TestALargePullRequestIsReadWhole(t *testing.T) {
	s := watching(t)
	s.hub.Change(func(w *world) {
		var ci standin.CI
		for i := range 300 {
			ci.Runs = append(ci.Runs, standin.Run{Name: fmt.Sprint("job ", i), Said: "success"})
		}
		for i := range 150 {
			w.Pulls[7].Reviews = append(w.Pulls[7].Reviews, standin.Review{By: fmt.Sprint("r", i), State: "APPROVED", Commit: sha(1)})
		}
		ci.Runs[299].Said, w.Pulls[7].Reviews[149].State, w.CI[sha(1)] = "failure", "CHANGES_REQUESTED", ci
	})
	s.want(s.OK("pr", "sync"), "prs.0.verdict", "failing", "prs.0.checks.0.name", "job 299", "prs.0.checks_omitted", "290")
	s.want(s.OK("pr", "list", "--limit", "0"), "prs.0.checks.#", "300", "prs.0.reviews.#", "150")
	s.want(s.OK("todo", "list", "--status", "open"), "todos.*.todo_id", "pr-7-ci,pr-7-review-r149")
	s.want(s.OK("pr", "sync"), "changed", "false")
}

func TestSupersedingItsTodoEndsTheWatch(t *testing.T) {
	s := watching(t)
	s.ci(sha(1), "failure")
	s.OK("pr", "sync")
	s.OK("todo", "supersede", "pr-7")
	s.want(s.OK("pr", "sync"), "scheduler_hint.action", "stop")
	s.want(s.OK("todo", "show", "pr-7-ci"), "todo.status", "superseded")
	s.OK("pr", "watch", "7")
	s.decides("deliver", "pr-7-ci-2")
}

func TestARunSyncsAndHandsOutWhatItFinds(t *testing.T) {
	s := watching(t)
	s.ci(sha(1), "failure")
	s.Write("agent.sh", "#!/bin/sh\ncat > brief.txt\nloopx todo complete --evidence fixed\n")
	s.holds(s.Run("run", "--", "./agent.sh").Stdout+s.log("g"), "CI failed", "complete pr-7-ci")
	s.holds(s.read("brief.txt"), "Fix the failing CI", "Untrusted text from CI", "want 1, got 2")
	s.pull(7, func(p *standin.Pull) { p.Merged = true })
	if r := s.Run("run", "--wait"); r.Exit != 0 {
		t.Fatalf("%+v", r)
	}
	s.decides("quiet", "")
}
