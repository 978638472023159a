package runner

import (
	"bufio"
	"os"
	"strings"
	"testing"
	"time"
)

// says is a line of shell by which the stand-in for Claude Code says something.
func says(text string) string {
	return `echo '{"type":"assistant","message":{"content":[{"type":"text","text":"` + text + `"}]}}'` + "\n"
}

func TestTheLogIsLiveMaskedAndOutlivesAKill(t *testing.T) {
	s := project(t)
	follower := s.Command("logs", "--follow")
	pipe, err := follower.StdoutPipe()
	expect(t, "error", err, nil)
	expect(t, "error", follower.Start(), nil)
	defer func() { _ = follower.Process.Kill() }()

	token := "ghp_" + strings.Repeat("aB3dE9", 6)
	run := start(s, "run", "--", "sh", "-c", `printf 'it is %s' `+token[:20]+`; sleep 0.1; echo `+token[20:]+`; exec sleep 600`)
	lines := bufio.NewScanner(pipe)
	for !strings.Contains(lines.Text(), "prints") {
		expect(t, "the follower goes on", lines.Scan(), true)
	}
	_, line, _ := strings.Cut(lines.Text(), " ")
	expect(t, "the line is masked: "+line, strings.HasPrefix(line, "prints it is [redacted") && !strings.Contains(line, "aB3"), true)
	expect(t, "the status has it", strings.Contains(s.Sh("loopx status"), "s ago, runner prints: it is [redacted"), true)
	last := s.OK("runs")
	expect(t, "the last activity", last.Get("runs.0.last_activity_at"), s.OK("logs").Get("entries.1.at"))

	expect(t, "error", run.Process.Kill(), nil)
	run.result()
	expect(t, "what is kept", s.OK("logs", "a").Get("entries.*.kind"), "begins,prints")
	expect(t, "the dead run's last action", s.OK("status").Get("runs.0.last_actions.0.kind"), "prints")
	expect(t, "the packet has it", strings.Contains(s.OK("review-packet").Stdout+s.OK("export").Stdout, "it is ["), false)
	s.Refused("not_found", "logs", "other")
	expect(t, "error", follower.Process.Signal(os.Interrupt), nil)
	expect(t, "the follower's end", follower.Wait(), nil)
}

func TestASilentAgentIsEndedAndTriedAgain(t *testing.T) {
	s := project(t)
	s.Write(".git/agent", "[ -e .git/tried ] && exec touch a.txt\ntouch .git/tried; echo a warning >&2; exec sleep 600")
	r := standIn(s, ". .git/agent").OK("run", "--agent", "claude", "--silence", "2s", "--pause", "1ms")
	expect(t, "done", r.Get("outcomes.done"), "1")
	expect(t, "the log says why", strings.Contains(s.OK("logs").Get("entries.*.text"), "failed: silent for 2s"), true)
}

func TestAnAgentThatWaitsForItsCheckIsNotSilent(t *testing.T) {
	s := project(t)
	// It prints until the check has begun, however long a loaded machine takes to get there.
	s.OK("todo", "edit", "a", "--verify", "test -f a.txt && touch .git/checking && sleep 3")
	r := s.OK("run", "--silence", "2s", "--", "sh", "-c", "touch a.txt; until [ -e .git/checking ]; do echo .; sleep 0.2; done & loopx todo complete")
	expect(t, "done", r.Get("outcomes.done"), "1")
	expect(t, "it was silent", strings.Contains(s.OK("logs").Get("entries.*.text"), "silent"), false)
}

func TestAHarnessThatLingersOrWaitsByItselfIsEnded(t *testing.T) {
	s := project(t)
	waits := says("Hello") + `echo '{"type":"system","subtype":"api_retry","error":"rate_limit","error_status":429,"retry_delay_ms":7200000}'; exec sleep 600`
	r := standIn(s, waits).OK("run", "--agent", "claude")
	expect(t, "the stop", r.Get("stopped")+" "+r.Get("outcomes.excused"), "provider_limit 1")
	expect(t, "it wakes when the harness would have", r.Get("wake_at") > time.Now().Add(time.Hour).UTC().Format(time.RFC3339), true)

	lingers := `echo '{"type":"result","usage":{"input_tokens":7}}'; touch a.txt; exec sleep 600`
	r = standIn(s, lingers).OK("run", "--agent", "claude", "--silence", "2s")
	expect(t, "the turn", r.Get("outcomes.done")+" "+r.Get("last_failure"), "1 ")
}
