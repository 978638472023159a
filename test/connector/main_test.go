// Package connector tests connectors through the real binary, against servers on loopback.
package connector

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// token is in no form that could be told for a credential by its looks.
const token = "plainwordsonly"

func started(t *testing.T) e2e.Shell {
	t.Parallel()
	sh := e2e.New(t).With("DESK_TOKEN=" + token)
	sh.OK("start-goal", "Watch", "--goal-id", "g")
	return sh
}

func TestNoBadReplyBecomesAValue(t *testing.T) {
	sh := started(t)
	var handler atomic.Pointer[http.HandlerFunc]
	serve := func(h http.HandlerFunc) { handler.Store(&h) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*handler.Load())(w, r) }))
	defer server.Close()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect took the credential elsewhere") }))
	defer other.Close()
	answer := func(status int, body string, headers ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "Bearer "+token {
				t.Errorf("the server was sent %q", got)
			}
			for i := 0; i < len(headers); i += 2 {
				w.Header().Set(headers[i], headers[i+1])
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	add := []string{"connector", "add", "desk", "--replace", "--url", server.URL, "--token-env", "DESK_TOKEN", "--value", "open=count(tickets)", "--value", "mood=mood"}
	sh.OK(add...)
	serve(answer(200, `{"tickets": [1, 2], "mood": "calm", "aside": "customer-name `+token+`"}`))
	sh.OK("connector", "sync")
	if kept := sh.OK("connector", "show", "desk", "--private").Stdout; !strings.Contains(kept, "customer-name") || strings.Contains(kept, token) {
		t.Errorf("the private store has %s", kept)
	}

	const zero = `{"tickets": [], "mood": "x"}`
	fails := func(sh e2e.Shell, cause string) {
		t.Helper()
		if said := sh.Refused("sync_failed", "connector", "sync").Get("error"); !strings.Contains(said, cause) || strings.Contains(said, token) {
			t.Errorf("got %q, want %q", said, cause)
		}
	}
	for cause, h := range map[string]http.HandlerFunc{
		"500 Internal":       answer(500, zero),
		"206 Partial":        answer(206, zero),
		"204 No Content":     answer(204, ""),
		"is empty":           answer(200, ""),
		"not JSON":           answer(200, "<html>customer-name</html>"),
		"has no key":         answer(200, `{"tickets": []}`),
		"larger than":        answer(200, zero+strings.Repeat(" ", 17<<20)),
		"cut off":            answer(200, zero, "Content-Length", "999"),
		"first page":         answer(200, zero, "Link", `<?page=2>; rel="next"`),
		"302 Found":          answer(302, zero, "Location", other.URL),
		"holds a credential": answer(200, `{"tickets": [], "mood": "`+token+`"}`),
	} {
		serve(h)
		fails(sh, cause)
	}
	fails(sh.With("DESK_TOKEN="), "DESK_TOKEN is not set")
	sh.OK(append(add, "--timeout", "1s")...)
	serve(func(w http.ResponseWriter, r *http.Request) { // all of it is sent, and it never ends
		fmt.Fprint(w, zero)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	fails(sh, "within 1s")
	sh.OK(add...)
	server.Close()
	fails(sh, "could not be reached")

	shown := sh.OK("connector", "show", "desk")
	if shown.Get("connector.values.0.points.*.value") != "2" || shown.Get("connector.values.0.level") != "observed" || shown.Get("connector.failure.why") == "" {
		t.Errorf("after the failures: %s", shown.Stdout)
	}
	if history := sh.Git("log", "-p", "refs/loopx/goals/g"); strings.Contains(history, token) || strings.Contains(history, "customer-name") {
		t.Errorf("history has a credential or part of a reply:\n%s", history)
	}
}

func TestNoBadCommandGivesAValue(t *testing.T) {
	sh := started(t)
	for _, c := range [][3]string{
		{"echo 1; exit 3", "exited with 3", "2m"},
		{"echo 1 >&2", "is empty", "2m"},
		{"echo 1; yes ''", "larger than", "2m"},
		{"trap 'exit 0' TERM; echo 1; sleep 600 & wait", "within 1s", "1s"},
	} {
		sh.OK("connector", "add", "c", "--replace", "--command", c[0], "--value", "n=.", "--timeout", c[2])
		if said := sh.Refused("sync_failed", "connector", "sync").Get("error"); !strings.Contains(said, c[1]) {
			t.Errorf("%s: got %q, want %q", c[0], said, c[1])
		}
		if got := sh.OK("connector", "list").Get("connectors.0.values.0.value"); got != "" {
			t.Errorf("%s recorded %s", c[0], got)
		}
	}
}

func TestOnlyApprovedBytesAreSentAndOnlyOnce(t *testing.T) {
	sh := started(t)
	posts := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.Method + " " + r.Header.Get("X-Key") + " " + string(body)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	sh.OK("connector", "add", "team", "--outlet", "--url", server.URL, "--header-env", "X-Key=DESK_TOKEN")
	agent, send := sh.As("ann"), []string{"connector", "send", "team", "--file", "report.md"}
	sh.Write("report.md", "first")
	agent.Refused("gate_pending", send...)
	gate := sh.OK("gate", "list").Get("gates.0.gate_id")
	agent.Refused("owner_only", "gate", "answer", gate, "approve")
	sh.OK("gate", "answer", gate, "approve")
	sh.Write("report.md", "changed since")
	agent.Refused("gate_pending", send...)
	sh.Write("report.md", "first")
	agent.OK(send...)
	agent.OK(send...)
	if len(posts) != 1 || <-posts != "POST "+token+" first" {
		t.Error("the server was not sent the approved bytes, once")
	}
}
