package dashboard

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestASecondLaunchReusesTheFirst(t *testing.T) {
	s := project(t)
	d := serve(t, s)
	other := s.In(testenv.Repo(t, s.Env))
	other.OK("start-goal", "--goal-id", "blog", "--goal-text", "Move the blog")
	want(t, other.OK("dashboard", "--no-open", "--port", "0"), "url", d.url, "reused", "true")
	shows(t, d.get("/"), "Open the shop", "Move the blog")

	// After a kill the next launch serves, from outside any project too, and a browser is still signed in.
	_ = d.Process.Kill()
	<-d.ended
	again := launch(t, s.In(t.TempDir()), "--no-open", "--port", d.origin[strings.LastIndex(d.origin, ":")+1:])
	if again.url != d.url {
		t.Errorf("the address was %s, and is %s", d.url, again.url)
	}
	shows(t, d.get("/"), "Open the shop")
	if again.stop(); again.ProcessState.ExitCode() != 0 {
		t.Errorf("Ctrl-C ended it with %s", again.ProcessState)
	}
}

func TestLaunchesThatCannotWork(t *testing.T) {
	s := project(t)
	d := serve(t, s)
	s.As("alice").Refused("failed", "dashboard", "--no-open", "--port", d.origin[strings.LastIndex(d.origin, ":")+1:])
	e2e.New(t).In(t.TempDir()).Refused("not_a_repository", "dashboard", "--no-open", "--port", "0")
	s.With("BROWSER=/no/such/chromium").Refused("failed", "dashboard", "--window", "--port", "0")
	if r := s.Run("dashboard", "--port", "65536"); r.Exit != 2 {
		t.Errorf("a port out of range: exit %d", r.Exit)
	}
}

func TestItServesWithNowhereToNoteIt(t *testing.T) {
	s := project(t)
	s.Write("a-file", "")
	shows(t, serve(t, s.With("XDG_STATE_HOME="+filepath.Join(s.Dir, "a-file"))).get("/"), "Open the shop")
}

// window is a stand-in for a browser. It notes its arguments, and stays until it is "closed".
const window = `#!/bin/sh
trap 'touch stopped; exit' TERM
printf '%s\n' "$@" > new && mv new arguments
until [ -e closed ]; do sleep 0.05; done
rm closed arguments
`

func TestClosingTheWindowStopsOnlyWhatItStarted(t *testing.T) {
	s := project(t)
	s.Write("chromium", window)
	s = s.With("BROWSER=" + filepath.Join(s.Dir, "chromium"))
	open := func() (d *site, arguments []string) {
		d = launch(t, s, "--window", "--port", "0")
		await(t, "the window opens", func() bool {
			data, _ := os.ReadFile(filepath.Join(s.Dir, "arguments"))
			arguments = strings.Fields(string(data))
			return len(arguments) > 0
		})
		return d, arguments
	}

	// The browser's command line has a ticket that works once, and not the token.
	d, arguments := open()
	ticket := strings.TrimPrefix(arguments[0], "--app="+d.origin)
	stay := &http.Client{Transport: d.client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if first, second := d.ask(stay, ticket, nil, nil), d.ask(stay, ticket, nil, nil); first.status != http.StatusSeeOther || second.status != http.StatusUnauthorized {
		t.Errorf("the ticket got %d, and then %d", first.status, second.status)
	}
	s.Write("closed", "")
	await(t, "the server stops with its window", d.hasEnded)
	if _, err := os.Stat(strings.TrimPrefix(arguments[1], "--user-data-dir=")); !os.IsNotExist(err) || d.ProcessState.ExitCode() != 0 {
		t.Errorf("it ended with %s, and its profile with %v", d.ProcessState, err)
	}

	running := serve(t, s)
	d, _ = open()
	s.Write("closed", "")
	await(t, "the second launch ends", d.hasEnded)
	shows(t, running.get("/"), "Open the shop")

	d, _ = open()
	d.stop()
	if _, err := os.Stat(filepath.Join(s.Dir, "stopped")); err != nil {
		t.Errorf("Ctrl-C left the window open: %v", err)
	}
}
