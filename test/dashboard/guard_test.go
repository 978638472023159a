package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// These requests all go to the test's own server; only their headers name another.
func TestStrangersReadAndChangeNothing(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	d := serve(t, s)
	goal, head := d.goal(), s.Git("rev-parse", "refs/loopx/goals/shop")
	address, _ := url.Parse(d.origin)
	cookie, port := d.client.Jar.Cookies(address)[0], address.Port()
	signedIn := func(header, value string) func(r *http.Request) {
		return func(r *http.Request) {
			r.AddCookie(cookie)
			if r.Header.Set(header, value); header == "Host" {
				r.Host = value
				r.Header.Set("Origin", "http://"+value)
			}
		}
	}
	approve := url.Values{"gate": {"deploy"}, "option": {"approve"}}
	bare := &http.Client{Timeout: patience, Transport: d.client.Transport}
	for name, c := range map[string]struct {
		status int
		edit   func(r *http.Request)
	}{
		"no token":        {http.StatusUnauthorized, nil},
		"empty token":     {http.StatusUnauthorized, func(r *http.Request) { r.URL.RawQuery = "token=" }},
		"wrong token":     {http.StatusUnauthorized, func(r *http.Request) { r.URL.RawQuery = "token=" + strings.Repeat("A", 26) }},
		"made-up ticket":  {http.StatusUnauthorized, func(r *http.Request) { r.URL.RawQuery = "token=9000000000000000000.00" }},
		"wrong cookie":    {http.StatusUnauthorized, func(r *http.Request) { r.AddCookie(&http.Cookie{Name: cookie.Name, Value: "x"}) }},
		"foreign origin":  {http.StatusForbidden, signedIn("Origin", "https://other.example")},
		"another port":    {http.StatusForbidden, signedIn("Origin", "http://127.0.0.1:1")},
		"opaque origin":   {http.StatusForbidden, signedIn("Origin", "null")},
		"foreign host":    {http.StatusForbidden, signedIn("Host", "other.example:"+port)},
		"look-alike host": {http.StatusForbidden, signedIn("Host", "127.0.0.1.other.example:"+port)},
		"embedded, and no origin": {http.StatusForbidden, func(r *http.Request) {
			signedIn("Sec-Fetch-Site", "same-site")(r)
			r.Header.Del("Origin")
		}},
	} {
		for _, path := range []string{"/", "/events", "/app.js", goal, goal + "/todos/pay", goal + "/packet", goal + "/do/answer"} {
			var form url.Values
			if strings.Contains(path, "/do/") {
				form = approve
			}
			if r := d.ask(bare, path, form, c.edit); r.status != c.status || strings.Contains(r.body, "shop") || r.header.Get("Set-Cookie") != "" {
				t.Errorf("%s, %s: status %d, want %d\n%s", name, path, r.status, c.status, r.body)
			}
		}
	}
	if r := d.ask(d.client, goal+"/do/answer?"+approve.Encode(), nil, nil); r.status != http.StatusMethodNotAllowed {
		t.Errorf("a link that asks for a move got %d", r.status)
	}
	if now := s.Git("rev-parse", "refs/loopx/goals/shop"); now != head {
		t.Fatal("a stranger made a move")
	}
	d.post(http.StatusOK, "answer", "gate", "deploy", "option", "approve")
	want(t, s.OK("gate", "list"), "gates.0.answer", "approve")
}

func TestTheTokenIsTradedForACookie(t *testing.T) {
	d := serve(t, project(t))
	stay := &http.Client{Transport: d.client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	_, token, _ := strings.Cut(d.url, "token=")
	r := d.ask(stay, "/?token="+token, nil, nil)
	if r.status != http.StatusSeeOther || r.header.Get("Location") != "/" {
		t.Errorf("status %d, to %q", r.status, r.header.Get("Location"))
	}
	shows(t, r.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax", "!"+token)
	home := d.ask(d.client, "/", nil, nil)
	shows(t, home.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "!unsafe")
	shows(t, home.body, "!"+token)
}

func TestAnAgentsDashboardHasNoOwnersRights(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	s.OK("gate", "add", "Which colour?", "--gate-id", "colour", "--non-blocking")
	owners := serve(t, s)
	for _, agent := range []string{"LOOPX_AGENT_ID=alice", "CODEX_THREAD_ID=1"} {
		d := serve(t, s.With(agent))
		if _, token, _ := strings.Cut(owners.url, "token="); strings.Contains(d.url, token) || d.origin == owners.origin {
			t.Fatalf("%s was given the owner's dashboard", agent)
		}
		shows(t, d.get("/"), "an agent's rights")
		d.post(http.StatusForbidden, "answer", "gate", "deploy", "option", "approve")
		d.post(http.StatusForbidden, "quota", "slots", "500", "window", "24h")
		d.post(http.StatusForbidden, "state", "state", "complete")
		d.post(http.StatusOK, "answer", "gate", "colour", "text", "Blue")
	}
	want(t, s.OK("gate", "list"), "gates.*.status", "pending,answered", "gates.1.relayed", "true")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<b id="x">"&</b>`
	s := project(t)
	s.OK("goal", "edit", "--goal-text", markup, "--scope", markup)
	s.OK("todo", "add", markup, "--todo-id", "odd", "--after", "pay", "--verify", markup)
	s.OK("message", "send", "See https://example.com/a?b=1&c=2, not javascript:alert(1) or ftp://example.com/\u202e "+markup)
	s.OK("gate", "add", markup, "--option", markup, "--blocks", "odd", "--evidence", markup, "--url", "javascript:alert(1)", "--url", "data:text/html,x")
	d := serve(t, s)
	goal := d.goal()
	for _, path := range []string{"/", goal, goal + "/todos?q=" + url.QueryEscape(markup), goal + "/todos/odd", goal + "/graph", goal + "/timeline", goal + "/packet"} {
		shows(t, d.get(path), "&lt;b id=", "!<b id=", `!href="javascript`, `!href="data`, `!href="ftp`, "!ZgotmplZ", "!\u202e")
	}
	shows(t, d.get(goal+"/messages"), `<a href="https://example.com/a?b=1&amp;c=2" `)
}
