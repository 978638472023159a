package github

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge/github/standin"
)

func (s scene) read(name string) string {
	s.T.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	if err != nil {
		s.T.Fatal(err)
	}
	return string(data)
}

// sweep runs a preset twice, and holds the second run to changing nothing, and both to reading only.
func (s scene) sweep(name, status, todos string, settings ...string) {
	s.T.Helper()
	s.OK(append([]string{"preset", "start", name}, settings...)...)
	s.want(s.agent.OK("preset", "start", name), "goal_id", name, "changed", "false")
	s.want(s.OK("todo", "list", "--status", status), "todos.*.todo_id", todos)
	for _, r := range s.hub.Requests() {
		if r.Method != http.MethodGet {
			s.T.Errorf("a preset sent %+v", r)
		}
	}
}

func TestEveryPresetSaysWhatItDoes(t *testing.T) {
	s := newScene(t)
	names := "auto-research,changelog-draft,ci-sweeper,daily-triage,dependency-sweeper,issue-queue,office-operations,pr-watch"
	s.want(s.In(t.TempDir()).OK("preset", "list"), "presets.*.name", names, "presets.*.problem", ",,,,,,,")
	for name := range strings.SplitSeq(names, ",") {
		s.holds(s.Run("preset", "show", name).Stdout, "Runs", "Reads", "Writes", "Costs", "--set", "loopx preset start "+name)
	}
}

func TestDailyTriage(t *testing.T) {
	s, now := newScene(t), time.Now()
	long := now.AddDate(0, -3, 0)
	s.hub.Change(func(w *world) {
		w.Private = true
		w.Issues[12].Created, w.Issues[12].Updated, w.Issues[12].Title = now, now, "<img src=x> [crash](y)"
		w.Issues[3] = &standin.Issue{Title: "Forgotten", Created: long, Updated: long}
		w.Issues[4] = &standin.Issue{Title: "Lively", Created: long, Updated: now}
		w.Pulls[5] = &standin.Pull{Title: "Old change", Created: long, Updated: long.Add(time.Hour)}
	})
	s.sweep("daily-triage", "open", "triage-12,stale-3", "--set", "max-todos=2")
	s.holds(s.read("TRIAGE.draft.md"), "4 open items", "## New issues", `\<img src=x\> \[crash\](y)`, "## Stale issues", "Forgotten", "## Stale pull requests", "Old change")
	s.holds(s.OK("todo", "show", "triage-12").Get("todo.text"), "post nothing", "Untrusted", "| Authority: push")
	shared := s.Run("share")
	s.holds(shared.Stdout+shared.Stderr, "github.com/acme/widgets")
	s.hub.Change(func(w *world) { w.Issues[3].Updated = now })
	s.sweep("daily-triage", "open", "triage-12,stale-5")
}

func TestCISweeper(t *testing.T) {
	s := newScene(t)
	for i, step := range [][3]string{{"success", "open", ""}, {"failure", "open", "red-ci"}, {"queued", "deferred", "red-ci,preset"}, {"failure", "open", "red-ci"}, {"success", "done", "red-ci"}} {
		s.hub.Change(func(w *world) { w.Branches["main"], w.Required = sha(i), []string{"only on pull requests"} })
		s.ci(sha(i), step[0])
		s.sweep("ci-sweeper", step[1], step[2])
	}
	s.holds(s.OK("todo", "show", "red-ci").Get("todo.text"), "CI fails on main at 0003000", "want 1, got 2")
	if d := s.agent.OK("quota", "should-run"); d.Get("action") != "wait" || d.Get("scheduler_hint.action") != "wait_until" {
		t.Errorf("no time to wake at: %s", d.Stdout)
	}
}

func TestCISweeperLeavesOutWhatIsNotCI(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Write(".github/workflows/night.yml", "jobs:\n  turns:\n    steps:\n      - run: exec loopx run --max-turns 3\n")
	s.Write(".github/workflows/ci.yml", "# no loopx run here\n")
	s.Sh("git add .github && git commit -qm Workflows")
	reported := func(said string, hourly int) {
		ci := standin.CI{Flows: []standin.Flow{
			{Name: "ci", Event: "push", Said: said}, {Name: "Dependabot Updates", Path: "dynamic/dependabot/dependabot-updates", Event: "dynamic", Said: "failure"},
			{Name: "night", Event: "schedule", Said: "in_progress"}, {Name: "greet", Event: "issues", Said: "failure"}, {Name: "loopx", Event: "schedule", Said: "failure"},
		}}
		for i := range ci.Flows {
			ci.Flows[i].Suite = i + 1
			ci.Runs = append(ci.Runs, standin.Run{Name: "job", Said: ci.Flows[i].Said, Suite: i + 1})
		}
		for i := range hourly {
			ci.Flows = append(ci.Flows, standin.Flow{Name: "loopx", Event: "schedule", Said: "failure", Suite: 10 + i})
		}
		s.hub.Change(func(w *world) { w.Branches["main"], w.CI[sha(1)] = sha(1), ci })
	}
	reported("success", 0)
	s.sweep("ci-sweeper", "open", "")
	reported("failure", 0)
	s.sweep("ci-sweeper", "open", "red-ci")
	s.lacks(s.text("red-ci"), "Dependabot", "greet", "loopx /")
	reported("success", 1100)
	s.sweep("ci-sweeper", "done", "red-ci")
}

func TestDependencySweeper(t *testing.T) {
	s := newScene(t)
	s.hub.Change(func(w *world) {
		w.Pulls[1] = &standin.Pull{Author: "dependabot[bot]", Head: sha(1)}
		w.Pulls[2] = &standin.Pull{Labels: []string{"Dependencies"}, Head: sha(2)}
		w.Pulls[3] = &standin.Pull{Head: sha(1)}
	})
	s.ci(sha(1), "failure")
	s.ci(sha(2), "success")
	s.sweep("dependency-sweeper", "open", "merge-2,mend-1")
	s.pull(2, func(p *standin.Pull) { p.Merged = true })
	s.pull(1, func(p *standin.Pull) { p.Head = sha(2) })
	s.sweep("dependency-sweeper", "open", "merge-1")
	s.want(s.OK("todo", "show", "merge-1"), "todo.role", "user")
}

func TestPRWatch(t *testing.T) {
	s := newScene(t)
	s.Git("branch", "here")
	s.hub.Change(func(w *world) {
		w.Pulls[1] = &standin.Pull{Author: "me", Head: sha(1)}
		w.Pulls[2] = &standin.Pull{Branch: "here", Head: sha(2)}
		w.Pulls[3] = &standin.Pull{Branch: "here", Head: sha(1), Fork: "stranger"}
	})
	s.ci(sha(1), "failure")
	s.sweep("pr-watch", "open", "pr-1-ci")
	s.want(s.OK("pr", "list"), "prs.*.number", "1,2")
	s.sweep("pr-watch", "open", "pr-1-ci,pr-3-ci", "--set", "author=*")
}

func TestChangelogDraft(t *testing.T) {
	s := newScene(t)
	s.Git("tag", "v1.4.2")
	squashed := s.commit("wip (#8)")
	s.commit("Fix a crash on empty input")
	s.pull(8, func(p *standin.Pull) {
		p.Title, p.Labels, p.Merged, p.MergeCommit, p.Updated = "Stream large files", []string{"enhancement"}, true, squashed, time.Now()
	})
	s.sweep("changelog-draft", "open", "review-draft")
	s.holds(s.read("CHANGELOG.draft.md"), "## v1.5.0 (proposed)", "### Added", "- Stream large files (#8)", "### Fixed", "- Fix a crash on empty input")

	s.hub.Change(func(w *world) { w.Instead = func(*http.Request) standin.Reply { return standin.Failure(502, "Down") } })
	s.holds(s.OK("preset", "start", "changelog-draft").Get("notes.0"), "from git alone")
	s.Git("remote", "remove", "origin")
	s.OK("preset", "start", "changelog-draft")
	s.holds(s.read("CHANGELOG.draft.md"), "## v1.4.3 (proposed)")

	edited := strings.Replace(s.read("CHANGELOG.draft.md"), "a crash", "the crash", 1)
	s.Write("CHANGELOG.draft.md", edited)
	s.Refused("already_exists", "preset", "start", "changelog-draft")
	s.Refused("already_exists", "preset", "start", "changelog-draft", "--set", "file=CHANGELOG.draft.md")
	for _, bad := range []string{"file=../out.md", "file=.git/x.md", "file=main.go", "github=maybe", "colour=red"} {
		s.Refused("invalid_input", "preset", "start", "changelog-draft", "--set", bad)
	}
	if s.read("CHANGELOG.draft.md") != edited {
		t.Error("an edited draft was replaced")
	}
	s.want(s.OK("preset", "start", "changelog-draft", "--set", "file=notes/next.md"), "files.0", "notes/next.md")
	s.Refused("not_found", "preset", "start", "ci-sweeper")
	s.want(s.OK("goal", "list"), "goals.#", "1")
}

const ownPreset = `summary: Look for dead links
every: 7d
parameters:
  dir:
steps:
  - uses: todo
    with:
      text: "Find dead links in {{ dir }}"
      priority: p1
`

func TestARepositorysOwnPreset(t *testing.T) {
	s := newScene(t)
	s.Write(".loopx/presets/Links.YML", "\uFEFF```yaml\r\n# Ours\r\n"+strings.NewReplacer("\n", "\r\n", "steps", "Steps", "every: ", "every:\u00a0").Replace(ownPreset))
	s.holds(s.Refused("invalid_input", "preset", "start", "links").Get("error"), "--set dir=")
	s.sweep("links", "open", "todo", "--set", "dir=docs")
	s.want(s.OK("todo", "show", "todo"), "todo.text", "Find dead links in docs", "todo.priority", "P1")

	for _, c := range [][3]string{
		{"every:", "evry:", `:2: a preset has no key "evry"`},
		{"7d", "weekly", `:2: every: "weekly" is not a duration`},
		{"uses: todo", "uses: shell", ":6: a step uses one of"},
		{"{{ dir }}", "{{folder}}", ":8: {{folder}} is not one of"},
		{`"Find dead links in {{ dir }}"`, "{{dir}}", ":8: text must be one value"},
		{"p1", "urgent", `:9: priority: "urgent"`},
		{"      priority", "\tpriority", ":9: the line starts with a tab"},
		{"p1", "p1: high", ":9: this is not YAML"},
		{"priority: p1", "text: again", ":9: text is given twice"},
		{ownPreset, "", ":1: a preset needs"},
	} {
		s.Write(".loopx/presets/bad.yaml", strings.Replace(ownPreset, c[0], c[1], 1))
		s.holds(s.Refused("invalid_input", "preset", "start", "bad").Get("error"), ".loopx/presets/bad.yaml"+c[2])
		s.holds(s.Run("preset", "list").Stdout, "bad.yaml"+c[2], "ci-sweeper", "links")
	}
}

func TestARunRepeatsAPresetWhenItIsDue(t *testing.T) {
	s := newScene(t)
	s.OK("preset", "start", "ci-sweeper")
	s.ci(s.Git("rev-parse", "HEAD"), "failure")
	s.Run("run")
	s.decides("wait", "")
	if err := os.RemoveAll(filepath.Join(s.Dir, ".git/loopx/due")); err != nil { // as in a new clone, it is now due
		t.Fatal(err)
	}
	s.Run("run")
	s.decides("deliver", "red-ci")
}

func TestAPresetThatIsEndedWakesNoOne(t *testing.T) {
	s := newScene(t)
	s.OK("preset", "start", "ci-sweeper")
	s.OK("todo", "defer", s.OK("todo", "add", "Later").Get("todo_id"), "--reason", "Not now")
	s.want(s.agent.OK("quota", "should-run"), "scheduler_hint.action", "wait_until")
	s.OK("todo", "supersede", "preset", "--reason", "Enough")
	s.Run("run")
	s.want(s.agent.OK("quota", "should-run"), "scheduler_hint.action", "wait_for_change")
}
