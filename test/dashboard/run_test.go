package dashboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAnAnswerLetsAWaitingRunGoOn(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "May I take payments?", "--approval")
	s.Write("agent", "#!/bin/sh\ncat > brief.txt\nloopx todo complete --evidence 'Cards work' --no-follow-up\n")
	b := openTab(t, serve(t, s))
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := s.Command("run", "--wait", "--agent-id", "alice", "--", "./agent")
	cmd.Stdout, cmd.Stderr = log, log
	run := start(t, cmd)
	await(t, "the run says what it waits for", func() bool { return contains(log.Name(), "May I take payments?") })
	if s.OK("message", "send", "Cards first"); run.hasEnded() || s.OK("todo", "show", "pay").Get("todo.status") != "open" {
		t.Fatal("the run did not wait")
	}

	b.do(chromedp.Click(chromedp.CSS("[value=approve]")))
	b.sees("1 seen by loopx")
	want(t, s.OK("todo", "show", "pay"), "todo.status", "done", "todo.ended_by", "alice")
	if !contains(filepath.Join(s.Dir, "brief.txt"), "Cards first") {
		t.Error("the agent's brief lacks the owner's message")
	}
}

func contains(file, text string) bool {
	data, _ := os.ReadFile(file) // one that is not there yet holds nothing
	return strings.Contains(string(data), text)
}
