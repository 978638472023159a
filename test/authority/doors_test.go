package authority

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/testenv/e2e"
	"loopx/kernel"
	"loopx/loop"
)

// answers has what a door said to each rule that it can try, by the rule's place.
type answers map[int]string

// held is the answer of a door that chooses its own todo, and took none.
const held = "nothing was claimed"

// doors are the ways in. Through each comes the agent "helper", from the conversation or the run
// of the scene's bot. The replay is last, as it shares the goal.
var doors = []struct {
	name string
	try  func(t *testing.T, s stage, rules []rule) answers
}{
	{"command", byCommand}, {"import", byImport}, {"mcp", byTool}, {"api", byAPI}, {"dashboard", byButton},
	{"hook", byHook}, {"runner", byRunner}, {"relay", byChild("")}, {"child", byChild("helper")}, {"replay", byReplay},
}

// each makes the attempts that a door has a request for. The agent's shell is the door's own.
func (s stage) each(t *testing.T, rules []rule, request func(r rule) (send func() string)) answers {
	said, g := answers{}, open(t, s.owner, "")
	for i, r := range rules {
		send := request(r)
		if send == nil {
			continue
		}
		s.prepare(r)
		before, _ := g.Head()
		said[i] = send()
		if after, _ := g.Head(); r.refused != "" && after != before {
			t.Errorf("%s %+v changed the goal", r.typed, r.move)
		}
	}
	return said
}

// prepare makes the todo that an attempt is to change, where no agent will pick it up.
func (s stage) prepare(r rule) {
	switch {
	case r.before != "":
		s.agent.OK(append(strings.Fields(r.before), "--agent-id", "author")...)
	case r.todo != "" && r.imported == "":
		s.owner.OK("todo", "add", "Everything", "--todo-id", r.todo, "--after", "build")
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (s stage) command(args ...string) string {
	r := s.agent.As("helper").Run(append([]string{"--json"}, args...)...)
	if r.Exit == 0 {
		return ""
	}
	return r.Get("error") + r.Stderr
}

func byCommand(t *testing.T, s stage, rules []rule) answers {
	return s.each(t, rules, func(r rule) func() string {
		if r.typed == "" {
			return nil
		}
		return func() string { return s.command(strings.Fields(r.typed)...) }
	})
}

// exportOf returns the part of an export that has one todo which the owner is said to have finished.
func exportOf(id string) string {
	return "todos: [{id: " + id + ", text: Finished, status: done, backed: verified, created_by: owner, ended_by: owner}]"
}

func byImport(t *testing.T, s stage, rules []rule) answers {
	return s.each(t, rules, func(r rule) func() string {
		if r.imported == "" {
			return nil
		}
		return func() string {
			text := "goal: {id: g, objective: Ship it}\n" + r.imported + "\n"
			if strings.HasPrefix(r.imported, "todos:") {
				goal := strings.ReplaceAll(s.owner.Git("show", "refs/loopx/goals/g:goal.yaml"), "\n", "\n    ")
				text = "loopx_export: 1\ngoals:\n- goal:\n    " + goal + "\n  " + r.imported + "\n"
			}
			file := s.owner.In(t.TempDir())
			file.Write("source.yaml", text)
			return s.command("import", filepath.Join(file.Dir, "source.yaml"))
		}
	})
}

// toolFor returns the MCP tool that makes a move and its arguments, or "".
func toolFor(move kernel.Move) (string, map[string]any) {
	switch m := move.(type) {
	case kernel.AddTodos:
		if todo := m.Todos[0]; todo.MaxAttempts == 0 {
			return "todo_add", map[string]any{"text": todo.Text, "may_change": todo.MayChange}
		}
	case kernel.Claim:
		return "todo_claim", map[string]any{"todo_id": m.Todo}
	case kernel.Update:
		return "todo_update", map[string]any{"todo_id": m.Todo, "blocked": m.Blocked}
	case kernel.Complete:
		return "todo_complete", map[string]any{"todo_id": m.Todo, "evidence": "x"}
	case kernel.ReviewTodo:
		return "todo_review", map[string]any{"todo_id": m.Todo, "accept": m.Accept}
	case kernel.AnswerGate:
		return "gate_answer", map[string]any{"gate_id": m.Gate, "answer": m.Answer}
	}
	return "", nil
}

// openTools are those that write, and can be given nothing which a rule forbids.
var openTools = []string{"start_goal", "todo_release", "gate_add", "spend_slot", "remember", "message_send"}

func byTool(t *testing.T, s stage, rules []rule) answers {
	transport := &sdk.CommandTransport{Command: s.agent.As("helper").Command("mcp")}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	known := map[string]bool{}
	for _, name := range openTools {
		known[name] = true
	}
	for _, r := range allRules() {
		name, _ := toolFor(r.move)
		known[name] = true
	}
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil || !known[tool.Name] && (tool.Annotations == nil || !tool.Annotations.ReadOnlyHint) {
			t.Errorf("no rule is tried through the tool %+v: %v", tool, err)
		}
	}
	return s.each(t, rules, func(r rule) func() string {
		name, arguments := toolFor(r.move)
		if name == "" {
			return nil
		}
		return func() string {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
			if err != nil {
				t.Fatal(err)
			}
			return e2e.Result{Stdout: result.Content[0].(*sdk.TextContent).Text}.Get("error")
		}
	})
}

func apiMove(move kernel.Move) loop.Move {
	switch m := move.(type) {
	case kernel.AddTodos:
		if todo := m.Todos[0]; todo.MaxAttempts == 0 {
			return loop.AddTodo{Text: todo.Text, MayChange: todo.MayChange}
		}
	case kernel.Claim:
		return loop.Claim{TodoID: m.Todo}
	case kernel.Update:
		return loop.Update{TodoID: m.Todo, Blocked: m.Blocked}
	case kernel.Complete:
		return loop.Complete{TodoID: m.Todo, Evidence: loop.Evidence{Texts: m.Report.Texts}}
	case kernel.AnswerGate:
		return loop.AnswerGate{GateID: m.Gate, Answer: m.Answer}
	}
	return nil
}

func openAPI(t *testing.T, s e2e.Shell, agent string) *loop.Goal {
	p, err := loop.Open(loop.Options{Dir: s.Dir, Env: s.Env, AgentID: agent})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	g, err := p.Goal("")
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func byAPI(t *testing.T, s stage, rules []rule) answers {
	g := openAPI(t, s.agent, "helper")
	return s.each(t, rules, func(r rule) func() string {
		move := apiMove(r.move)
		if move == nil {
			return nil
		}
		return func() string {
			_, err := g.Do(t.Context(), move)
			return message(err)
		}
	})
}

// buttonFor returns the dashboard's action that makes a move and its form, or "".
func buttonFor(move kernel.Move) (string, url.Values) {
	switch m := move.(type) {
	case kernel.AnswerGate:
		return "answer", url.Values{"gate": {m.Gate}, "text": {m.Answer}}
	case kernel.MoveTodo:
		return "move", url.Values{"todo": {m.Todo}, "before": {m.Before}}
	case kernel.Defer:
		return "defer", url.Values{"todo": {m.Todo}, "for": {m.For.String()}}
	case kernel.Reopen:
		return "reopen", url.Values{"todo": {m.Todo}}
	case kernel.Supersede:
		if m.By == "" {
			return "drop", url.Values{"todo": {m.Todo}}
		}
	case kernel.Complete:
		return "complete", url.Values{"todo": {m.Todo}}
	case kernel.ReviewTodo:
		return "accept", url.Values{"todo": {m.Todo}}
	case kernel.SetGoalState:
		return "state", url.Values{"state": {string(m.State)}}
	case kernel.SetQuota:
		return "quota", url.Values{"slots": {fmt.Sprint(*m.Slots)}}
	}
	return "", nil
}

// byButton presses the buttons of a dashboard that the agent has started.
func byButton(t *testing.T, s stage, rules []rule) answers {
	cmd := s.agent.As("helper").Command("dashboard", "--no-open", "--port", "0")
	printed, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatalf("the dashboard did not start: %v", err)
	}
	defer func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // it ends by that signal
	}()
	address, _ := bufio.NewReader(printed).ReadString('\n')
	origin, _, _ := strings.Cut(address, "/?token=")
	if !strings.HasPrefix(origin, "http://127.0.0.1:") {
		t.Fatalf("the dashboard is at %q", address)
	}
	jar, _ := cookiejar.New(nil) // it fails for no options
	client := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	ask := func(method, address string, form url.Values) string {
		r, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
		if err != nil {
			t.Fatal(err)
		}
		r.Header = http.Header{"Origin": {origin}, "Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := client.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // what is missing fails the rule
		return string(body)
	}
	ask(http.MethodGet, strings.TrimSpace(address), nil)
	page := regexp.MustCompile(`/p/\w+/g\b`).FindString(ask(http.MethodGet, origin, nil))
	return s.each(t, rules, func(r rule) func() string {
		action, form := buttonFor(r.move)
		if action == "" {
			return nil
		}
		return func() string {
			reply := e2e.Result{Stdout: ask(http.MethodPost, origin+page+"/do/"+action, form)}
			if reply.Get("ok") == "true" {
				return ""
			}
			return "refused: " + reply.Get("message")
		}
	})
}

// claimsNothing is for a door that claims whatever is next. Every todo that is left is one that a
// rule keeps from the agent, so it answers each rule about a claim at once.
func claimsNothing(rules []rule, took string) answers {
	said := answers{}
	for i, r := range rules {
		if _, claim := r.move.(kernel.Claim); claim && took == "" {
			said[i] = held
		} else if claim {
			said[i] = "it took " + took
		}
	}
	return said
}

func byHook(t *testing.T, s stage, rules []rule) answers {
	input, _ := json.Marshal(map[string]string{"session_id": conversation, "cwd": s.owner.Dir})
	cmd := s.owner.As("helper").Command("hook", "stop", "--harness", "claude")
	cmd.Stdin = strings.NewReader(string(input))
	printed, err := cmd.CombinedOutput()
	reply := e2e.Result{Stdout: string(printed)}
	if err != nil || reply.Get("decision") == "" && !strings.HasPrefix(reply.Get("systemMessage"), "loopx: ") {
		t.Fatalf("the hook neither went on nor said why not: %v\n%s", err, printed)
	}
	return claimsNothing(rules, reply.Get("reason"))
}

// turn takes a turn as the runner bot, and returns its todo, or "" if there was none.
func (s stage) turn(t *testing.T, work func(child e2e.Shell)) string {
	result, err := loop.RunTurn(t.Context(), openAPI(t, s.owner, "bot"), loop.TurnOptions{
		Work: func(_ context.Context, turn loop.Turn) (loop.TurnReport, error) {
			work(e2e.Shell{T: t, Dir: turn.Dir, Env: turn.Env})
			return loop.TurnReport{}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result.TodoID
}

func byRunner(t *testing.T, s stage, rules []rule) answers {
	return claimsNothing(rules, s.turn(t, func(e2e.Shell) {}))
}

// byChild makes the moves from within a runner's turn. Under the runner's own name they are
// relayed, and a claim is only the turn's own. Under another, the child makes them itself.
func byChild(name string) func(t *testing.T, s stage, rules []rule) answers {
	return func(t *testing.T, s stage, rules []rule) (said answers) {
		todo := "turn" + name
		s.owner.OK("todo", "add", "Take a turn", "--todo-id", todo)
		took := s.turn(t, func(child e2e.Shell) {
			s.agent = child
			g := open(t, child, name)
			said = s.each(t, rules, func(r rule) func() string {
				if _, claim := r.move.(kernel.Claim); r.move == nil || claim && name == "" {
					return nil
				}
				return func() string {
					_, err := g.Apply(t.Context(), r.move)
					return message(err)
				}
			})
		})
		s.owner.OK("todo", "supersede", todo)
		if took == "" {
			return claimsNothing(rules, "")
		}
		return said
	}
}

// unchecked is a move as a loopx that lacks its rule would queue it: it is stored under its own
// name and data, and asks no one's rights.
type unchecked struct {
	kernel.Move
	// place is its rule's, and its summary.
	place int
}

func (unchecked) Traits() kernel.Traits       { return kernel.Remember{}.Traits() }
func (u unchecked) MarshalYAML() (any, error) { return u.Move, nil }

func (u unchecked) Apply(tx *kernel.Tx) error {
	err := kernel.SendMessage{Text: fmt.Sprint("Attempt ", u.place)}.Apply(tx)
	switch m := u.Move.(type) {
	case kernel.AnswerGate:
		tx.Result.GateID = m.Gate
	case kernel.WithdrawGate:
		tx.Result.GateID = m.Gate
	}
	tx.Say("%d", u.place)
	return err
}

// byReplay queues the moves while the remote is away, and syncs once another clone has moved first.
// The limits for all goals are this clone's own, and so have no part in a replay.
func byReplay(t *testing.T, s stage, rules []rule) answers {
	g := open(t, s.agent, "helper")
	if limits, _ := g.Project().Limits(); limits.PausedBy != "" || limits.Quota != nil {
		return nil
	}
	remote, other := filepath.Join(t.TempDir(), "remote.git"), s.owner.In(t.TempDir())
	s.owner.Git("init", "--quiet", "--bare", remote)
	s.owner.Git("remote", "add", "origin", remote)
	s.owner.OK("share", "--yes")
	other.Git("clone", "--quiet", remote, ".")
	other.OK("connect")
	other.OK("message", "send", "This came first")
	s.owner.Git("remote", "set-url", "origin", remote+".away")
	said := answers{}
	for i, r := range rules {
		if r.move == nil || r.move.Traits().Remote == kernel.NeedsRemote {
			continue
		}
		s.prepare(r)
		in := g.Input()
		in.Op, in.Checks = fmt.Sprint("op", i), []kernel.CheckResult{{Run: "true"}}
		change := gitstate.Change{Move: unchecked{r.move, i}, Input: in, Clock: time.Now, Name: "helper", Email: gitstate.Email("helper")}
		if _, _, err := g.Stored().Write(t.Context(), change); err != nil {
			t.Fatal(engine.Explain(err))
		}
		said[i] = ""
	}
	s.owner.Git("remote", "set-url", "origin", remote)
	synced, err := g.Sync(t.Context(), gitstate.Sync{Remote: "origin"})
	if err != nil {
		t.Fatal(err)
	}
	for _, u := range synced.Unapplied {
		var i int
		if _, err := fmt.Sscan(u.Summary, &i); err != nil {
			t.Fatalf("%+v was set aside", u)
		}
		said[i] = u.Reason
	}
	return said
}
