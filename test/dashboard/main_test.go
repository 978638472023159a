// Package dashboard tests the dashboard, the review packet, messages and the index
// of projects through the real binary.
package dashboard

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) {
	defer closeBrowser()
	e2e.Main(m)
}

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// patience is how long a condition is awaited, on a machine however busy.
const patience = 90 * time.Second

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("it never came true: %s", what)
		}
	}
}

// project gives a repository with the goal "shop", whose one todo is "pay".
func project(t *testing.T) e2e.Shell {
	s := e2e.New(t)
	s.OK("start-goal", "--goal-id", "shop", "--goal-text", "Open the shop", "--todo", "Plan")
	s.OK("todo", "supersede", s.OK("todo", "list").Get("todos.0.todo_id"))
	s.OK("todo", "add", "Take payments", "--todo-id", "pay")
	return s
}

// process is a loopx that runs beside the test.
type process struct {
	*exec.Cmd
	ended chan struct{}
}

// start runs a command until the test ends.
func start(t *testing.T, cmd *exec.Cmd) process {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how
		close(p.ended)
	}()
	t.Cleanup(p.stop)
	return p
}

func (p process) stop() {
	_ = p.Process.Signal(os.Interrupt) // it may have ended already
	<-p.ended
}

func (p process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// site is a running dashboard, and a client that is signed in to it.
type site struct {
	process
	t           *testing.T
	url, origin string
	client      *http.Client
}

func serve(t *testing.T, s e2e.Shell) *site { return launch(t, s, "--no-open", "--port", "0") }

func launch(t *testing.T, s e2e.Shell, flags ...string) *site {
	t.Helper()
	printed, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd := s.Command(append([]string{"dashboard"}, flags...)...)
	cmd.Stdout, cmd.Stderr = out, out
	t.Cleanup(func() { printed.Close() })
	d := &site{process: start(t, cmd), t: t}
	out.Close()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	d.url = strings.TrimSpace(line)
	var found bool
	if d.origin, _, found = strings.Cut(d.url, "/?token="); !found || !strings.HasPrefix(d.origin, "http://127.0.0.1:") {
		t.Fatalf("the first line is %q, and no address", line)
	}
	jar, _ := cookiejar.New(nil) // it fails for no options
	d.client = &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	d.get(strings.TrimPrefix(d.url, d.origin))
	return d
}

// reply is what a request got.
type reply struct {
	status int
	header http.Header
	body   string
}

// ask makes a request as one of the dashboard's own pages would, unless edit changes it.
func (d *site) ask(client *http.Client, path string, form url.Values, edit func(r *http.Request)) reply {
	d.t.Helper()
	r, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, d.origin+path, strings.NewReader(form.Encode()))
	if err != nil {
		d.t.Fatal(err)
	}
	if form != nil {
		r.Method = http.MethodPost
		r.Header = http.Header{"Origin": {d.origin}, "Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	}
	if edit != nil {
		edit(r)
	}
	response, err := client.Do(r)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(body)}
}

func (d *site) get(path string) string {
	d.t.Helper()
	r := d.ask(d.client, path, nil, nil)
	if r.status != http.StatusOK {
		d.t.Fatalf("GET %s: %d\n%s", path, r.status, r.body)
	}
	return r.body
}

// post presses one of the goal shop's buttons, with fields given as names and values.
func (d *site) post(status int, action string, fields ...string) string {
	d.t.Helper()
	form := url.Values{}
	for ; len(fields) > 0; fields = fields[2:] {
		form.Set(fields[0], fields[1])
	}
	r := d.ask(d.client, d.goal()+"/do/"+action, form, nil)
	if r.status != status {
		d.t.Fatalf("%s %v: status %d, want %d\n%s", action, form, r.status, status, r.body)
	}
	return r.body
}

// goal gives the address of the goal shop's page, as the home page links to it.
func (d *site) goal() string {
	d.t.Helper()
	link := regexp.MustCompile(`href="(/p/\w+/shop)"`).FindStringSubmatch(d.get("/"))
	if link == nil {
		d.t.Fatal("the home page has no link to the goal")
	}
	return link[1]
}

func want(t *testing.T, r e2e.Result, pairs ...string) {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if got := r.Get(pairs[0]); got != pairs[1] {
			t.Errorf("%s is %q, want %q", pairs[0], got, pairs[1])
		}
	}
}

// shows fails unless the page has every part, and none of those that start with "!".
func shows(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(page, text) == absent {
			t.Errorf("the page fails %q:\n%.3000s", part, page)
		}
	}
}
