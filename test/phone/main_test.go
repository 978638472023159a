// Package phone tests notices and answers against a real ntfy server on loopback, with the test as the phone.
package phone

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const topic = "hard-to-guess"

// server is an ntfy server, and a phone that has subscribed to the topic.
type server struct {
	t                  *testing.T
	program, dir, addr string
	env                []string
	// token is the phone's and loopx's, where there is access control.
	token string
	stop  func()
}

func newServer(t *testing.T, env ...string) *server {
	s := &server{t: t, program: os.Getenv("LOOPX_TEST_NTFY"), dir: t.TempDir()}
	if s.program == "" {
		t.Skip("LOOPX_TEST_NTFY names no ntfy server")
	}
	t.Parallel()
	s.addr = fmt.Sprint("127.0.0.1:", testenv.FreePort())
	must(t, os.WriteFile(filepath.Join(s.dir, "server.yml"), nil, 0o600))
	s.env = append([]string{"HOME=" + s.dir, "NTFY_CONFIG_FILE=server.yml", "NTFY_CACHE_FILE=cache.db", "NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS=127.0.0.1"}, env...)
	s.start()
	return s
}

func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *server) start() {
	s.stop = background(s.t, s.command("serve", "--listen-http", s.addr))
	await(s.t, "the server is up", func() bool {
		conn, err := net.Dial("tcp", s.addr)
		return err == nil && conn.Close() == nil
	})
}

// admin runs one of the server's own commands.
func (s *server) admin(args ...string) string {
	output, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("ntfy %q: %v\n%s", args, err, output)
	}
	return string(output)
}

func (s *server) url() string { return "http://" + s.addr + "/" + topic }

type message struct {
	Title, Message string
	Sequence       string `json:"sequence_id"`
	Actions        []button
}

type button struct{ Action, Label, URL, Body string }

func (m message) labels() (labels []string) {
	for _, b := range m.Actions {
		labels = append(labels, b.Label)
	}
	return labels
}

// raw returns all that the server has of the topic, with what it holds back.
func (s *server) raw() string {
	request, _ := http.NewRequest(http.MethodGet, s.url()+"/json?poll=1&scheduled=1", nil)
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	return s.read(http.DefaultClient.Do(request))
}

func (s *server) read(response *http.Response, err error) string {
	s.t.Helper()
	must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("the server said %s: %s (%v)", response.Status, body, err)
	}
	return string(body)
}

// with returns the messages whose title or text has the words.
func (s *server) with(words string) (found []message) {
	for line := range strings.Lines(s.raw()) {
		var m message
		must(s.t, json.Unmarshal([]byte(line), &m))
		if strings.Contains(m.Title+"\n"+m.Message, words) {
			found = append(found, m)
		}
	}
	return found
}

// nth waits for n such messages, and returns the last of them.
func (s *server) nth(n int, words string) message {
	s.t.Helper()
	await(s.t, "the phone has: "+words, func() bool { return len(s.with(words)) >= n })
	return s.with(words)[n-1]
}

func (s *server) press(m message, label string) {
	s.t.Helper()
	i := slices.Index(m.labels(), label)
	if i < 0 {
		s.t.Fatalf("there is no button %q on %+v", label, m)
	}
	s.post(m.Actions[i].URL, m.Actions[i].Body)
}

func (s *server) post(url, body string) {
	s.read(http.Post(url, "text/plain", strings.NewReader(body)))
}

// project returns the owner's shell in a repository whose goal g has the todo deploy.
func project(t *testing.T) e2e.Shell {
	sh := e2e.New(t)
	sh.Git("commit", "--quiet", "--allow-empty", "--message", "Start")
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
	sh.OK("todo", "add", "Deploy to staging", "--todo-id", "deploy", "--verify", "true")
	sh.OK("todo", "supersede", "todo_")
	return sh
}

// subscribed is project, with notices going to the server.
func (s *server) subscribed() e2e.Shell {
	sh := project(s.t)
	want(s.t, sh.OK("notify", "--ntfy", s.url()), "ntfy.problem", "")
	return sh
}

func askApproval(sh e2e.Shell, id, question string) {
	sh.As("alice").OK("gate", "add", question, "--gate-id", id, "--approval", "--blocks", "deploy")
}

// background starts a process, and returns what kills it.
func background(t *testing.T, cmd *exec.Cmd) (kill func()) {
	must(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	return kill
}

// waitingRun starts a run that waits, and returns what awaits its end and gives its output.
func waitingRun(t *testing.T, sh e2e.Shell, agent string) (end func() string, kill func()) {
	var output bytes.Buffer
	cmd := sh.Command("run", "--wait", "--keep-awake=false", "--", "sh", "-c", agent)
	cmd.Stdout, cmd.Stderr = &output, &output
	kill = background(t, cmd)
	await(t, "the run waits", func() bool { return sh.OK("runs").Get("runs.0.state") == "waiting" })
	return func() string {
		t.Helper()
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); err != nil {
			t.Fatalf("the run: %v\n%s", err, &output)
		}
		return output.String()
	}, kill
}

func head(sh e2e.Shell) string { return sh.Git("rev-parse", "refs/loopx/goals/g") }

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var must = testenv.Check

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func want(t *testing.T, r e2e.Result, pathsAndValues ...string) {
	t.Helper()
	for pair := range slices.Chunk(pathsAndValues, 2) {
		equal(t, pair[0], r.Get(pair[0]), pair[1])
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
