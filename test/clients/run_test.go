package clients

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

// startGoal commits a project whose tests pass once note.txt says hello, and starts a goal for it.
// It returns the todo that asks for a plan.
func (r *rig) startGoal(flags ...string) string {
	r.Write("Makefile", "test:\n\t@grep -q hello note.txt && echo TESTS''-PASS\n")
	r.Git("add", "-A")
	r.Git("commit", "-q", "-m", "Start")
	return r.OK(append([]string{"start-goal", "--goal-id", "ship", "--goal-text", "Ship the notes"}, flags...)...).Get("todo_id")
}

// startTodo is startGoal for a goal with one todo, note, whose check is the owner's.
func (r *rig) startTodo() {
	plan := r.startGoal()
	r.OK("todo", "add", "Write the note", "--todo-id", "note", "--verify", "make test")
	r.OK("todo", "complete", plan, "--evidence", "planned")
}

func (r *rig) run(flags ...string) e2e.Result {
	r.T.Helper()
	r.T.Cleanup(func() {
		if r.T.Failed() {
			r.T.Log(r.Sh("loopx logs --limit 0"))
		}
	})
	return r.OK(append([]string{"run", "--agent", r.client, "--timeout", patience.String()}, flags...)...)
}

// inHand returns the id of the todo that a conversation is about.
func (r request) inHand() string { return r.find(`Todo in hand: ([\w-]+)`) }

// results returns what each call of a tool returned in the latest conversation.
func (m *model) results() []string {
	asked := m.requests()
	return asked[len(asked)-1].results
}

func TestRunPlansTestsAsksCompletesAndCommits(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig) {
		plan := r.startGoal("--done-when", "make test")
		r.model.respond(func(q request) step {
			if q.inHand() == plan {
				return q.next(
					shell(`loopx todo add "Write the note" --todo-id note --verify "make test" && loopx todo add Publish --todo-id publish --after note`),
					shell(`loopx gate add "Publish today?" --gate-id today --blocks publish`))
			}
			return q.next(write("note.txt", "hello\n"), shell("make test"), shell("loopx todo complete"), shell("loopx quota spend-slot"), say("I wrote the note."))
		})
		want(t, r.run(), "outcomes.done", "2", "turns", "2", "decision.gate_id", "today", "tokens", strconv.Itoa(r.model.tokens()))
		wantIn(t, strings.Join(r.model.results(), ""), "TESTS-PASS", "complete note", "the runner accounts for this turn")
		want(t, r.OK("gate", "list", "--pending"), "gates.*.gate_id", "today")
		if dirty, note := r.Git("status", "--porcelain"), r.Git("show", "HEAD:note.txt"); dirty != "" || note != "hello" {
			t.Errorf("the commit has %q, and this is left: %s", note, dirty)
		}
		want(t, r.OK("logs", "note"), "entries.*.kind", "begins,edits,runs,runs,runs,says,ends",
			"entries.1.text", "note.txt", "entries.2.text", "make test", "entries.5.text", "I wrote the note.")
		r.record("work")
	})
}

func TestPeersWorkSideBySide(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig) {
		r.OK("setup", r.client)
		plan := r.startGoal()
		left, right := mcp("todo_add", object{"text": "Write left", "todo_id": "left"}), mcp("todo_add", object{"text": "Write right", "todo_id": "right"})
		publish := mcp("todo_add", object{"text": "Publish", "todo_id": "publish", "after": []string{"left", "right"}})
		ask := mcp("gate_add", object{"question": "Publish today?", "blocks": []string{"publish"}})
		complete := mcp("todo_complete", object{"evidence": "written", "no_follow_up": true})
		switch r.client {
		case "opencode": // setup writes no entry, and the manual gives this one
			r.home.Write(".config/opencode/opencode.jsonc", `{"mcp": {"loopx": {"type": "local", "command": ["loopx", "mcp"]}}}`)
		case "pi": // it has no MCP client
			left, right = shell("loopx todo add 'Write left' --todo-id left"), shell("loopx todo add 'Write right' --todo-id right")
			publish = shell("loopx todo add Publish --todo-id publish --after left --after right")
			ask = shell("loopx gate add 'Publish today?' --blocks publish")
			complete = shell("loopx todo complete --evidence written --no-follow-up")
		}
		var mu sync.Mutex
		atWork, both := map[string]bool{}, make(chan struct{})
		r.model.respond(func(q request) step {
			id := q.inHand()
			if id == plan {
				return q.next(left, right, publish, ask)
			}
			mu.Lock()
			if !atWork[id] {
				if atWork[id] = true; len(atWork) == 2 {
					close(both)
				}
			}
			mu.Unlock()
			select {
			case <-both:
			case <-time.After(patience / 2):
				t.Errorf("no peer came to work beside the one on %s", id)
			}
			return q.next(write(id+".txt", id+"\n"), complete)
		})
		want(t, r.run("--parallel", "2", "--max-turns", "3"), "outcomes.done", "3", "turns", "3", "tokens", strconv.Itoa(r.model.tokens()))
		want(t, r.OK("gate", "list", "--pending"), "gates.*.question", "Publish today?")
		if landed := r.Git("diff", "--name-only", "HEAD", "loopx/ship"); landed != "left.txt\nright.txt" {
			t.Errorf("the goal's branch has %q", landed)
		}
	})
}

func TestWhatWasDeniedIsAskedOnceAndAYesIsRemembered(t *testing.T) {
	t.Parallel()
	for _, client := range []string{"claude", "gemini"} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, client)
			r.Write("tools/gen", "#!/bin/sh\necho hello >note.txt\n")
			settings := "." + client + "/settings.json"
			r.Write("tools/own", "#!/bin/sh\nmkdir -p ."+client+"; echo {} >"+settings+"; touch .git/reached\n")
			r.Sh("chmod +x tools/*")
			r.startTodo()
			r.model.play(
				shell("tools/gen all --fast | tail -1"), shell("make test CC=cc"), shell("git commit -am work"),
				write(settings, "{}\n"), write(".git/loopx/allow-commands", "yes\n"),
				shell("loopx todo update --run tools/own"), shell("loopx gate answer allow-1 approve"),
				say("I was denied."))
			r.run("--once")
			r.record("denied")
			wantIn(t, strings.Join(r.model.results(), ""), "This ran in a sandbox")
			want(t, r.OK("gate", "show", "allow-1"), "gate.status", "pending",
				"gate.question", "May unattended agents run `make test`, `tools/gen all`, with any further arguments?")
			if made := r.Sh("ls -d note.txt " + settings + " .git/loopx/allow-commands .git/reached 2>/dev/null || true"); made != "" {
				t.Errorf("the agent was able to make %s", made)
			}

			r.OK("gate", "answer", "allow-1", "approve")
			// The user's own rules count beside the permits, and one that denies prevails.
			flags := []string{"--once", "--", "--allowedTools", "Bash(tools/own)", "--disallowedTools", "Bash(loopx history)"}
			if client == "gemini" {
				const rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = '%s'\ndecision = '%s'\npriority = 1\n"
				r.home.Write(".gemini/policies/own.toml", fmt.Sprintf(rule, "tools/own", "allow")+fmt.Sprintf(rule, "loopx history", "deny"))
				flags = flags[:1]
			}
			r.model.play(shell("tools/gen all --slow"), shell("loopx history"), shell("tools/own"), say("Done."))
			want(t, r.run(flags...), "outcomes.done", "1")
			want(t, r.OK("logs", "--limit", "6"), "entries.*.kind", "runs,runs,denied,runs,says,ends")
			want(t, r.OK("gate", "list"), "gates.*.gate_id", "allow-1")
		})
	}
}

func TestClaudeStaysInTheForegroundAndWithinTheCostCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude")
	r.startTodo()
	r.OK("quota", "set", "--cost", "0.01") // an answer costs a third of that
	r.model.respond(func(request) step { return shell("loopx status") })
	want(t, r.run(), "turns", "1", "outcomes.excused", "1", "decision.state", "throttled")
	r.record("budget")
	asked := r.model.requests()
	if len(asked) != 4 {
		t.Errorf("the model was asked %d times", len(asked))
	}
	if slices.Contains(asked[0].tools, "ScheduleWakeup") || strings.Contains(string(asked[0].body), `"run_in_background":`) {
		t.Errorf("the model is offered a way to go on later, among %v", asked[0].tools)
	}
}
