package github

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv/e2e"
)

// story takes issue 12 to its merge. Every command that bears on GitHub goes through run.
func story(s scene, run func(args ...string) e2e.Result) {
	s.want(run("issue-fix", "start", "#12", "--verify", "grep -q empty main.go"), "goal_id", "issue-12")
	s.want(s.OK("issue-fix", "start", "https://github.com/Acme/widgets/issues/12"), "goal_id", "issue-12", "changed", "false")
	var sha string
	s.work("reproduce", func() {})
	s.work("fix", func() { sha = s.commit("Handle empty input") })
	s.work("verify", func() {})

	s.want(run("issue-fix", "open-pr"), "error_code", "gate_pending")
	gate := s.agent.OK("quota", "should-run").Get("gate_id")
	s.holds(s.OK("gate", "show", gate).Stdout, sha, "acme:fix-issue-12", "Title: Handle empty input", "Fixes #12")
	s.agent.Refused("owner_only", "gate", "answer", gate, "approve")
	if branches := s.Git("ls-remote", "origin"); strings.Contains(branches, "fix") || s.pulls() != 0 {
		s.T.Fatalf("published with no approval:\n%s", branches)
	}
	s.OK("gate", "answer", gate, "approve")
	s.want(run("issue-fix", "open-pr"), "prs.*.url", "https://github.com/acme/widgets/pull/13", "prs.0.head_sha", sha, "prs.0.verdict", "pending")
	s.decides("wait", "")

	s.ci(sha, "failure")
	s.want(run("pr", "sync"), "prs.0.verdict", "failing")
	s.holds(s.OK("todo", "show", "pr-13-ci").Get("todo.text"), "Untrusted text from CI", "| test: failure", "|   main.go:7: want 1, got 2")
	s.work("pr-13-ci", func() {
		sha = s.commit("Handle empty input rightly")
		s.want(run("issue-fix", "open-pr"), "prs.0.head_sha", sha, "prs.0.verdict", "pending")
	})
	s.decides("wait", "")

	s.ci(sha, "success")
	s.pull(13, func(p *standin.Pull) {
		p.Reviews = []standin.Review{{By: "Maintainer", State: "CHANGES_REQUESTED", Commit: sha, Body: "Add a test.", OnLine: "Rename this."}}
	})
	s.want(run("issue-fix", "sync"), "prs.0.verdict", "changes_requested")
	s.holds(s.OK("todo", "show", "pr-13-review-maintainer").Get("todo.text"), "Untrusted", "| Add a test.\n| main.go:3: Rename this.")
	s.work("pr-13-review-maintainer", func() {
		sha = s.commit("Test empty input")
		run("issue-fix", "open-pr")
	})

	s.ci(sha, "success")
	s.pull(13, func(p *standin.Pull) {
		p.Reviews = append(p.Reviews, standin.Review{By: "Maintainer", State: "APPROVED", Commit: sha})
	})
	s.want(run("pr", "sync"), "prs.0.verdict", "passing")
	s.decides("wait", "")

	s.pull(13, func(p *standin.Pull) { p.Merged, p.MergeCommit = true, strings.Repeat("c", 40) })
	s.hub.Change(func(w *world) { w.Issues[12].Closed = "completed" })
	s.want(run("pr", "sync"), "prs.0.verdict", "merged", "scheduler_hint.action", "stop")
	s.want(s.agent.OK("quota", "should-run"), "state", "complete")
	s.want(s.OK("todo", "list"), "todos.*.status", "done"+strings.Repeat(",done", 7))
	s.want(s.OK("effect", "list"), "effects.*.status", "done")
	s.want(s.OK("gate", "list"), "gates.#", "1")
	s.want(s.OK("goal", "list"), "goals.#", "1")
	told := []string{
		"start issue-12", "take in its text", "complete fix", "ask open-pr-", "answer open-pr-", "#13: watching", "#13: CI failed",
		"changes requested by Maintainer", "approved by Maintainer", "#13: merged as ccccccc", "close out",
	}
	log := s.log("issue-12")
	s.holds(log, told...)
	for _, part := range told {
		if strings.Count(log, part) != 1 || s.pulls() != 1 {
			s.T.Fatalf("%d pull requests, and %q is not there once in\n%s", s.pulls(), part, log)
		}
	}
	s.OK("doctor")
	s.OK("audit")
	s.T.Log("\n" + log)
}

func TestFromIssueToMerge(t *testing.T) {
	s := newScene(t)
	story(s, func(args ...string) e2e.Result { return s.agent.Run(append(args, "--json")...) })
}

// killed runs a command, and kills it a while after the first request that at picks.
func (s scene) killed(args []string, after time.Duration, at func(r *http.Request) bool) {
	cmd := s.agent.Command(args...)
	s.hub.Change(func(w *world) { // no request is served until the process is known
		w.After = func(r *http.Request) {
			kill := func() { _ = cmd.Process.Kill() } // it may have ended
			if picked := at(r); picked && after == 0 {
				kill()
			} else if picked {
				time.AfterFunc(after, kill)
			}
		}
		if err := cmd.Start(); err != nil {
			s.T.Fatal(err)
		}
	})
	_ = cmd.Wait() // killed or refused
	s.hub.Change(func(w *world) { w.After = nil })
}

func TestKillsDoubleNothing(t *testing.T) {
	s, random := newScene(t), rand.New(rand.NewPCG(6, 12))
	story(s, func(args ...string) e2e.Result {
		for range 5 {
			left := 1 + random.IntN(12)
			s.killed(args, time.Duration(random.IntN(15_000))*time.Microsecond, func(r *http.Request) bool {
				left--
				return left == 0 || r.Method == http.MethodPost
			})
		}
		return s.agent.Run(append(args, "--json")...)
	})
}

func TestAKillAsThePullRequestOpens(t *testing.T) {
	s := newScene(t)
	s.fixed()
	s.approve()
	s.killed([]string{"issue-fix", "open-pr"}, 0, func(r *http.Request) bool { return r.Method == http.MethodPost })
	s.want(s.OK("effect", "list"), "effects.*.status", "intended")
	s.hub.Requests()
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.*.number", "13")
	s.want(s.OK("effect", "list"), "effects.*.status", "done")
	for _, r := range s.hub.Requests() {
		if r.Method != http.MethodGet {
			t.Errorf("the retry sent %+v", r)
		}
	}
}

func TestAFailedOpeningIsTriedAgain(t *testing.T) {
	s := newScene(t)
	s.fixed()
	s.approve("--title", "Don't crash", "--draft", "--branch", "fix/crash")
	s.hub.Change(func(w *world) {
		w.Instead = func(r *http.Request) standin.Reply {
			return map[string]standin.Reply{http.MethodPost: standin.Failure(502, "Server Error")}[r.Method]
		}
	})
	s.agent.Refused("remote_unreachable", "issue-fix", "open-pr")
	s.hub.Change(func(w *world) { w.Instead = nil })
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.*.title", "Don't crash")
	s.pull(13, func(p *standin.Pull) {
		if !p.Draft || p.Branch != "fix/crash" || p.Body != "Fixes #12" {
			t.Errorf("%+v", p)
		}
	})
}

func TestAnApprovalCoversOneCommitAndText(t *testing.T) {
	s := newScene(t)
	s.agent.OK("issue-fix", "start", "12")
	s.agent.Refused("not_ready", "issue-fix", "open-pr")
	s.fixed()
	s.agent.Refused("invalid_input", "issue-fix", "open-pr", "--branch", "main")
	s.approve()
	s.agent.Refused("gate_pending", "issue-fix", "open-pr", "--title", "Something else")
	s.commit("Slip something in")
	s.agent.Refused("gate_pending", "issue-fix", "open-pr")
	s.OK("gate", "answer", s.agent.OK("quota", "should-run").Get("gate_id"), "reject")
	s.agent.Refused("gate_pending", "issue-fix", "open-pr")
	if branches := s.Git("ls-remote", "origin"); strings.Contains(branches, "fix") || s.pulls() != 0 {
		t.Fatalf("published with no approval:\n%s", branches)
	}
}

func TestALaterPushObeysAGate(t *testing.T) {
	s := newScene(t)
	first := s.fixed()
	s.approve()
	s.agent.OK("issue-fix", "open-pr")
	second := s.commit("Handle more")
	s.OK("gate", "add", "Go on?", "--gate-id", "hold")
	s.agent.Refused("gate_pending", "issue-fix", "open-pr")
	s.holds(s.Git("ls-remote", "origin"), first)
	s.OK("gate", "answer", "hold", "yes")
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.0.head_sha", second)
}

func TestFromAFork(t *testing.T) {
	s := newScene(t)
	s.Git("remote", "rename", "origin", "upstream")
	s.Git("remote", "add", "origin", "https://github.com/dev/widgets.git")
	s.Git("config", "--add", "url."+s.remote+".insteadOf", "https://github.com/dev/widgets.git")
	s.fixed()
	s.approve()
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.*.repository", "acme/widgets")
	s.pull(13, func(p *standin.Pull) {
		if p.Fork != "dev" {
			t.Errorf("%+v", p)
		}
	})
}

func TestAPullRequestOpenedByHandIsLinked(t *testing.T) {
	for name, open := range map[string]func(p *standin.Pull, sha string){
		"by its commit":  func(p *standin.Pull, sha string) { p.Head = sha },
		"by its keyword": func(p *standin.Pull, _ string) { p.Head, p.Body = strings.Repeat("a", 40), "Closes #12" },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			sha := s.fixed()
			s.agent.Refused("gate_pending", "issue-fix", "open-pr")
			s.pull(14, func(p *standin.Pull) { p.Head, p.Body = strings.Repeat("b", 40), "Unlike #12" })
			s.pull(15, func(p *standin.Pull) { p.Head, p.Body, p.Fork = strings.Repeat("b", 40), "Fixes #12", "stranger" })
			s.want(s.agent.OK("pr", "sync"), "changed", "false")
			s.pull(16, func(p *standin.Pull) { open(p, sha) })
			s.want(s.agent.OK("pr", "sync"), "prs.*.number", "16", "prs.0.todo_id", "review")
			s.decides("wait", "")
			s.commit("More")
			s.holds(s.agent.OK("issue-fix", "open-pr").Get("notes.0"), "is not pushed")
		})
	}
}

func TestClosedUnmergedAsksTheOwner(t *testing.T) {
	s := newScene(t)
	s.fixed()
	s.approve()
	s.agent.OK("issue-fix", "open-pr")
	for _, closed := range []bool{true, false, true} {
		s.pull(13, func(p *standin.Pull) { p.Closed = closed })
		s.agent.OK("pr", "sync")
		s.decides(map[bool]string{true: "ask", false: "wait"}[closed], "")
	}
	s.OK("gate", "answer", "pr-13-closed-2", "retry")
	s.agent.OK("pr", "sync")
	s.work("fix", func() { s.commit("Fix it another way") })
	s.work("verify", func() {})
	s.approve()
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.*.number", "14,13")
	s.pull(14, func(p *standin.Pull) { p.Closed = true })
	s.agent.OK("pr", "sync")
	s.OK("gate", "answer", "pr-14-closed", "drop")
	s.want(s.agent.OK("pr", "sync"), "scheduler_hint.action", "stop")
	s.decides("quiet", "")
}

func TestAnIssueClosedAsNotPlannedIsNotFixed(t *testing.T) {
	s := newScene(t)
	s.OK("issue-fix", "start", "12", "--verify", "false")
	s.hub.Change(func(w *world) { w.Issues[12].Closed = "not_planned" })
	s.agent.OK("pr", "sync")
	s.decides("ask", "")
	s.OK("gate", "answer", "issue-closed", "drop")
	s.agent.OK("pr", "sync")
	s.want(s.OK("todo", "list"), "todos.*.status", "superseded"+strings.Repeat(",superseded", 5))
	s.decides("quiet", "")
}

func TestTheIssueIsAStrangersWords(t *testing.T) {
	s := newScene(t)
	secret := "ghp_" + strings.Repeat("a1B2c3", 6)
	s.hub.Change(func(w *world) { w.Private, w.Issues[12].Body = true, issueText+" "+secret })
	s.agent.OK("issue-fix", "start", "acme/widgets#12")
	s.agent.OK("todo", "claim")
	brief := s.agent.Run("refresh-state").Stdout
	s.holds(brief, "Untrusted text from the issue by reporter", "| Crash on empty input", "| Authority: push to main", `| $(touch pwned)\u001b`, "| Me too")
	if own, _, _ := strings.Cut(brief, "Untrusted"); strings.Contains(own, "Crash") || strings.Contains(own, "pwned") {
		t.Errorf("the issue speaks as the goal:\n%s", brief)
	}
	if history := s.Git("log", "-p", "refs/loopx/goals/issue-12"); strings.Contains(history, secret) || strings.Contains(history, standin.Token) {
		t.Error("a credential is in history")
	}
	if _, err := os.Stat(filepath.Join(s.Dir, "pwned")); err == nil {
		t.Error("the issue's text was run")
	}
	shared := s.Run("share")
	s.holds(shared.Stdout+shared.Stderr, "github.com/acme/widgets")
}

func TestWhatCannotBeStarted(t *testing.T) {
	s := newScene(t)
	s.pull(13, func(p *standin.Pull) { p.Head = strings.Repeat("a", 40) })
	s.holds(s.Refused("invalid_input", "issue-fix", "start", "13").Get("hint"), "loopx pr watch")
	s.Refused("invalid_input", "issue-fix", "start", "twelve")
	s.Refused("not_found", "issue-fix", "start", "99")
	s.With("GH_TOKEN=wrong").Refused("github_denied", "issue-fix", "start", "12")
	s.Git("remote", "remove", "origin")
	s.Refused("not_found", "issue-fix", "start", "12")
	s.Refused("state_missing", "status")
}

func TestARenamedRepositoryKeepsItsGoal(t *testing.T) {
	s := newScene(t)
	s.fixed()
	s.hub.Change(func(w *world) { w.OldName, w.Name = w.Name, "acme/gadgets" })
	s.want(s.OK("issue-fix", "start", "acme/gadgets#12"), "goal_id", "issue-12")
	s.approve()
	s.want(s.agent.OK("issue-fix", "open-pr"), "prs.*.repository", "acme/gadgets")
	s.want(s.OK("issue-fix", "start", "12"), "goal_id", "issue-12")
}

func TestAnEmptyHeadIsNotPushed(t *testing.T) {
	s := newScene(t)
	fix := s.fixed()
	s.approve()
	s.agent.OK("issue-fix", "open-pr")
	s.Git("switch", "-q", "--orphan", "empty")
	s.agent.Refused("not_ready", "issue-fix", "open-pr")
	s.holds(s.Git("ls-remote", "origin"), fix+"\trefs/heads/fix-issue-12")
}
