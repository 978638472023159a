package share

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// attach has an agent put a command to the approval of that id.
func attach(sh e2e.Shell, gate string, command ...string) {
	sh.T.Helper()
	sh.As("bot").Refused("gate_pending", append([]string{"effect", "run", "--key", gate, "--gate", gate, "--"}, command...)...)
}

func TestWhichOutputsCountAsShown(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--todo", "Set up")
	long := strings.Repeat("harmless ", 800) + "rm -r data"
	for _, c := range []struct {
		read, command string
		counts        bool
	}{
		{"gate show q", long, true},
		{"gate list", "short", true},
		{"status", "short", true},
		{"review-packet", long, true},
		{"gate list --limit 0", long, true},
		{"gate list", long, false},
		{"status", long, false},
		{"gate show q --agent-id bot", "short", false},
		{"quota should-run", "short", false},
	} {
		gate := sh.OK("gate", "add", "Tidy up?", "--approval", "--non-blocking").Get("gate_id")
		attach(sh, gate, "echo", c.command)
		sh.OK(strings.Fields(strings.Replace(c.read, " q", " "+gate, 1))...)
		if c.counts {
			mentions(t, sh.OK("gate", "answer", gate, "approve").Get("covers.1"), "command: echo")
			continue
		}
		for range 2 { // the refusal itself shows nothing
			mentions(t, sh.Refused("gate_changed", "gate", "answer", gate, "approve").Get("error"), "the command was added")
		}
		sh.Refused("gate_changed", "todo", "complete", "--todo-id", gate, "--decision-outcome", "approve")
		sh.OK("gate", "withdraw", gate)
	}
}

func TestANotificationTellsOfACommandAndShowsNothing(t *testing.T) {
	t.Parallel()
	sh, told := e2e.New(t), filepath.Join(t.TempDir(), "told")
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--private")
	sh.OK("notify", "cat >"+told)
	sh.OK("gate", "add", "Tidy up?", "--approval", "--gate-id", "tidy")
	attach(sh, "tidy", "echo", "tidied")
	data, err := os.ReadFile(told)
	check(t, err)
	notice := e2e.Result{Stdout: string(data)}
	mentions(t, notice.Get("text"), "echo tidied")
	sh.Refused("gate_changed", "gate", "answer", "tidy", "approve")
	sh.OK("gate", "answer", "tidy", "approve", "--seen", notice.Get("gate.digest"))
	expect(t, sh.As("bot").OK("effect", "run", "--key", "tidy", "--", "echo", "tidied"), "ran", "true")
}

func TestAScriptThatShowsNothingStillAnswers(t *testing.T) {
	s, a, b := pair(t, "x")
	a.OK("gate", "add", "Go?", "--approval", "--gate-id", "own", "--blocks", "x")
	a.OK("todo", "edit", "x", "--text", "In my own words")
	a.OK("todo", "add", "And a child", "--parent", "x")
	a.Refused("gate_pending", "effect", "run", "--key", "own", "--gate", "own", "--", "true")
	mentions(t, a.Run("gate", "answer", "own", "approve").Stdout, "covers command: true", "covers todo x: In my own words", "And a child")

	attach(a, "asked", "true")
	a.OK("gate", "answer", "asked", "approve")
	b.As("bot").OK("gate", "add", "Go?", "--approval", "--gate-id", "words", "--non-blocking")
	a.OK("gate", "answer", "words", "approve")

	// No one at this clone can have known of a command that it has not fetched.
	attach(b, "far", "true")
	a.Refused("gate_changed", "gate", "answer", "far", "approve")
	a.OK("gate", "answer", "far", "approve", "--seen", b.OK("gate", "show", "far").Get("gate.digest"))
	equal(t, "the exit code of an empty --seen", a.Run("gate", "answer", "far", "approve", "--seen", "").Exit, 2)
	converge(s, a, b)
}

func TestAnAnswerCoversNoMoreAfterAFetchOrAReplay(t *testing.T) {
	s, a, b := pair(t, "x", "y")
	ran := filepath.Join(t.TempDir(), "ran")
	for _, id := range []string{"online", "offline", "same"} {
		a.OK("gate", "add", "Tidy up "+id+"?", "--approval", "--gate-id", id, "--non-blocking")
	}
	a.OK("gate", "add", "Go?", "--approval", "--gate-id", "go", "--blocks", "y")
	b.OK("sync")
	attach(b, "online", "touch", ran)
	mentions(t, a.Refused("gate_changed", "gate", "answer", "online", "approve").Get("error"), "touch")

	attach(b, "offline", "touch", ran)
	b.As("bot").OK("todo", "edit", "x", "--text", "Deploy to production")
	s.apart(func() {
		a.OK("gate", "answer", "offline", "approve")
		a.OK("gate", "add", "Deploy?", "--approval", "--gate-id", "deploy", "--blocks", "x")
		a.OK("gate", "answer", "deploy", "approve")
		a.OK("gate", "answer", "same", "approve")
	})
	synced := a.OK("sync")
	expect(t, synced, "goals.0.unapplied.*.error_code", "gate_changed,gate_changed")
	mentions(t, synced.Get("goals.0.unapplied.1.reason"), `is now "Deploy to production", and was "Do x"`)
	a.Refused("gate_changed", "gate", "answer", "deploy", "approve")
	expect(t, a.OK("gate", "show", "same"), "gate.answer", "approve")
	attach(b, "offline", "touch", ran)
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("a command ran that the owner never saw")
	}

	// A rewording that was queued comes after the approval, and asks again. A list shows why.
	a.OK("gate", "answer", "go", "approve")
	b.OK("sync")
	s.apart(func() { b.As("bot").OK("todo", "edit", "y", "--text", "Wipe it") })
	a.OK("remember", "Meanwhile")
	converge(s, a, b)
	b.As("bot").Refused("gate_pending", "todo", "claim", "y")
	a.Refused("gate_changed", "gate", "answer", "go", "approve")
	mentions(t, a.Run("gate", "list").Stdout, `is now "Wipe it"`)
	a.OK("gate", "answer", "go", "approve")
	b.As("bot").OK("todo", "claim", "y")
	converge(s, a, b)
}

func TestAuditFindsAnApprovalOfSomethingElse(t *testing.T) {
	_, sh, _ := pair(t, "gated", "free")
	sh.OK("unshare")
	sh.OK("gate", "add", "Ship?", "--gate-id", "ship", "--approval", "--blocks", "gated")
	sh.OK("gate", "add", "Later?", "--gate-id", "later", "--approval", "--blocks", "free")
	attach(sh, "later", "true")
	sh.OK("gate", "answer", "ship", "approve")
	sh.OK("todo", "edit", "gated", "--text", "Do it my way")
	sh.As("bot").OK("todo", "edit", "gated", "--text", "Do it another way")
	sh.OK("undo")
	expect(t, sh.OK("audit"), "violations.#", "0")
	sound := sh.Git("rev-parse", goalRef)
	const byAgent, byOwner = "edit\n\nLoopx-Move: todo.edit\nLoopx-Actor: bot", "answer\n\nLoopx-Move: gate.answer\nLoopx-Actor: owner"
	const approved = "status: answered\nanswer: approve\nanswered_by: owner"
	for _, c := range []struct{ file, message, from, to, detail string }{
		{"/gated", byAgent, "Do it my way", "Wipe it", "the text of gated"},
		{"/ship", "edit", "question: Ship?", "question: Sink?", "its question"},
		{"/ship", byAgent, "[gated]", "[gated, free]", "the todos that it names"},
		{"/ship", byAgent, "kind: approval", "kind: approval\napproves: abc", "its command"},
		{"gates/*/later", byOwner, "status: pending", approved + "\ndigest: abc", "its command"},
		{"gates/*/later", byOwner, "status: pending", approved, ""}, // as the first release answers
		{"/free", byAgent, "Do free", "Do as you like", ""},
	} {
		byHand(sh, c.file, c.message, swap(c.from, c.to))
		if r := sh.Run("audit", "--json"); c.detail == "" {
			expect(t, r, "violations.#", "0")
		} else {
			expect(t, r, "violations.*.invariant", "changed_approval")
			mentions(t, r.Get("violations.0.detail"), c.detail)
		}
		sh.Git("update-ref", goalRef, sound)
	}
}
