package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/testenv/e2e"
)

type client struct {
	t *testing.T
	*sdk.ClientSession
	meta sdk.Meta
}

func serve(t *testing.T, s e2e.Shell, args ...string) client {
	transport := &sdk.CommandTransport{Command: s.Command(append([]string{"mcp"}, args...)...)}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return client{t: t, ClientSession: session}
}

// call calls a tool, which must be refused with the code, or succeed if that is "".
func (c client) call(code, tool string, arguments fields) e2e.Result {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Meta: c.meta, Name: tool, Arguments: arguments})
	if err != nil {
		c.t.Fatal(err)
	}
	r := e2e.Result{Stdout: result.Content[0].(*sdk.TextContent).Text}
	if r.Get("error_code") != code || result.IsError != (code != "") {
		c.t.Fatalf("%s: want %q, got %s", tool, code, r.Stdout)
	}
	return r
}

func TestTheToolList(t *testing.T) {
	list, err := serve(t, e2e.New(t)).ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var readOnly, runCommands []string
	for _, tool := range list.Tools {
		if a := tool.Annotations; a.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		} else if *a.DestructiveHint && *a.OpenWorldHint {
			runCommands = append(runCommands, tool.Name)
		}
	}
	if got := strings.Join(runCommands, " "); got != "todo_complete todo_review todo_update" {
		t.Errorf("these say that they run commands: %s", got)
	}
	data, _ := json.Marshal(list)
	if got := strings.Join(readOnly, " "); got != "refresh_state should_run todo_diff todo_list" || len(data) >= 8000 {
		t.Errorf("the list takes %d bytes, and these only read: %s", len(data), got)
	}
}

func TestAPipedSessionWithABadLineIsAnsweredInFull(t *testing.T) {
	answers := pipe(withGoal(t, "a"), strings.Join([]string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		"", "not JSON", "[]",
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"todo_claim"}}`,
	}, "\r\n"), "loopx mcp").Stdout
	if wantIn(t, answers, `"serverInfo"`, `"claimed_by":"mcp"`); strings.Count(answers, "-32700") != 2 {
		t.Errorf("want two parse errors in:\n%s", answers)
	}
}

func TestAMessagePastTheLimitsIsRefusedAndCallsWaitTheirTurn(t *testing.T) {
	t.Parallel()
	lines := []string{
		`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}`,
		"[" + strings.Repeat("1,", 1000) + "1]",
		`{"jsonrpc":"2.0","id":0,"method":"ping","params":{"a":[` + strings.Repeat("1,", 60_000) + "1]}}",
	}
	for id := range 200 {
		lines = append(lines, `{"jsonrpc":"2.0","id":`+strconv.Itoa(id+1)+`,"method":"ping"}`)
	}
	answers := pipe(withGoal(t, "a"), strings.Join(lines, "\n"), "loopx mcp").Stdout
	if wantIn(t, answers, "at most 1,000 messages", "more values than 50,000"); strings.Count(answers, `"result":{}`) != 200 {
		t.Errorf("want 200 answers in:\n%s", answers)
	}
}

func TestEachProtocolVersionThatIsOfferedIsSpoken(t *testing.T) {
	t.Parallel()
	owner := withGoal(t, "a")
	call := func(id, meta string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"should_run","_meta":{` + meta + `}}}`
	}
	const stateless = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	found := pipe(owner, `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{`+stateless+`}}}`, "loopx mcp")
	want(t, found, "result.supportedVersions.*", "2026-07-28,2025-11-25,2025-06-18,2025-03-26,2024-11-05")
	want(t, pipe(owner, call("1", stateless), "loopx mcp"), "result.structuredContent.should_run", "true", "result.resultType", "complete")

	for asked, given := range map[string]string{"2025-11-25": "", "2025-06-18": "", "2025-03-26": "", "2024-11-05": "", "2031-01-01": "2025-11-25"} {
		const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
		answers := pipe(owner, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"`+asked+`","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}`+
			"\n["+initialized+"]\n["+call("2", "")+`,7,{"jsonrpc":"2.0","id":"3","method":"ping"}]`, "loopx mcp")
		first, batch, _ := strings.Cut(strings.TrimSpace(answers.Stdout), "\n")
		want(t, e2e.Result{Stdout: first}, "result.protocolVersion", cmp.Or(given, asked))
		want(t, e2e.Result{Stdout: batch}, "#", "3")
		wantIn(t, batch, `"should_run":true`, `"id":"3"`, `"id":null`)
	}
}

func TestProgressIsToldWhileACheckRuns(t *testing.T) {
	t.Parallel()
	owner, told := withGoal(t, "a"), t.TempDir()
	owner.OK("todo", "edit", "a", "--verify", "until test -f "+told+"/2; do sleep 0.02; done")
	var progress []float64
	options := &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, n *sdk.ProgressNotificationClientRequest) {
		if len(progress) > 0 && n.Params.Progress <= progress[len(progress)-1] || n.Params.ProgressToken != "mine" {
			t.Errorf("%+v follows %v", n.Params, progress)
		}
		progress = append(progress, n.Params.Progress)
		owner.In(told).Write(strconv.Itoa(len(progress)), "")
	}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(t.Context(), &sdk.CommandTransport{Command: owner.Command("mcp")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	want(t, client{t, session, sdk.Meta{"progressToken": "mine"}}.call("", "todo_complete", fields{"todo_id": "a"}), "status", "done")
}

func TestRefusalsAreThoseOfTheCommandLine(t *testing.T) {
	owner := e2e.New(t)
	c := serve(t, owner)
	same := func(code, tool string, arguments fields, args ...string) {
		t.Helper()
		typed := owner.As("mcp").Refused(code, args...)
		want(t, c.call(code, tool, arguments), "error", typed.Get("error"), "hint", typed.Get("hint"))
	}
	same("state_missing", "should_run", nil, "quota", "should-run")
	c.call("", "start_goal", fields{"goal_text": "Ship", "goal_id": "ship", "authority": nil})
	c.call("", "todo_claim", nil)
	same("evidence_required", "todo_complete", nil, "todo", "complete")
	same("not_found", "todo_claim", fields{"todo_id": "nope"}, "todo", "claim", "nope")
	same("invalid_input", "todo_add", fields{"text": "x", "todo_id": "a b"}, "todo", "add", "x", "--todo-id", "a b")
	gate := c.call("", "gate_add", fields{"question": "Publish?", "approval": true}).Get("gate_id")
	same("owner_only", "gate_answer", fields{"gate_id": gate, "answer": "approve"}, "gate", "answer", gate, "approve")
	asked, other := c.call("", "gate_add", fields{"question": "Which?"}).Get("gate_id"), owner.OK("gate", "show", gate).Get("gate.digest")
	same("gate_changed", "gate_answer", fields{"gate_id": asked, "answer": "red", "seen": other}, "gate", "answer", asked, "red", "--seen", other)
	c.call("", "gate_answer", fields{"gate_id": asked, "answer": "red", "seen": owner.OK("gate", "show", asked).Get("gate.digest")})
	for _, bad := range []fields{nil, {"text": 1}, {"text": "x", "agent_id": "owner"}} {
		want(t, c.call("usage", "todo_add", bad), "hint", "loopx todo add --help")
	}
	c.call("usage", "todo_update", fields{"waiting": "soon"})
	serve(t, owner, "--agent-id", "owner").call("owner_only", "should_run", nil)

	brief, err := c.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "loopx://brief"})
	if err != nil || brief.Contents[0].Text != owner.As("mcp").Run("refresh-state").Stdout {
		t.Errorf("the resource is not the brief: %v", err)
	}
}

func TestAStoreThatCannotBeOpenedIsARefusal(t *testing.T) {
	owner := e2e.New(t)
	owner.OK("start-goal", "--goal-id", "ship", "--goal-text", "Ship", "--private")
	owner.Write(".git/loopx/private.git/config", "[[[")
	serve(t, owner).call("state_damaged", "should_run", fields{"goal_id": "ship"})
	owner.Refused("state_damaged", "bootstrap", "--goal-id", "ship", "--objective", "Ship")
}

func TestAnAgentsCommandsWaitForTheOwnersSwitch(t *testing.T) {
	owner := withGoal(t, "a")
	agent := owner.With("CODEX_THREAD_ID=t1")
	agent.OK("todo", "add", "Check", "--todo-id", "checked", "--verify", "touch ran")
	c := serve(t, owner, "--harness", "codex")
	c.call("", "todo_claim", fields{"todo_id": "checked"})
	confined := func() {
		t.Helper()
		c.call("untrusted_command", "todo_add", fields{"text": "More", "verify": "touch ran"})
		c.call("untrusted_command", "todo_update", fields{"run": "touch ran"})
		c.call("untrusted_command", "start_goal", fields{"goal_text": "More", "done_when": "touch ran"})
		c.call("untrusted_command", "start_goal", fields{"goal_text": "More", "keep_passing": "touch ran"})
		wantIn(t, c.call("untrusted_command", "todo_complete", nil).Get("hint"), "loopx setup --allow-commands")
	}
	confined()
	agent.Refused("owner_only", "setup", "--allow-commands")
	want(t, owner.OK("setup", "--allow-commands"), "changed", "true")
	wantIn(t, owner.Run("doctor").Stdout, "outside any sandbox")
	agent.OK("setup", "--allow-commands=false")
	confined()
	if status := owner.Git("status", "--porcelain"); status != "" {
		t.Fatalf("a command ran: %s", status)
	}
	before := head(owner)
	if owner.OK("setup", "--allow-commands"); head(owner) != before {
		t.Error("the switch is in the goal's history")
	}
	want(t, c.call("", "todo_complete", nil), "status", "done")
	wantIn(t, owner.Git("status", "--porcelain"), "ran")
}

func TestTheServerTheShellAndTheHookAreOneWorker(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini"} {
		t.Run(name, func(t *testing.T) {
			owner := withGoal(t, "a", "b")
			s := converse(owner, name, "s1")
			c := serve(t, owner.With("CLAUDE_CODE_SESSION_ID=s1"), "--harness", name)
			if name == "codex" {
				c.meta = sdk.Meta{"threadId": "s1"}
			}
			want(t, c.call("", "todo_claim", nil), "claimed_by", name)
			s.work()
			wantIn(t, s.finish(t), "b is claimed for you")
			want(t, c.call("", "todo_complete", fields{"evidence": "It works", "no_follow_up": true}), "todo_id", "b")
			s.letGo(t)
		})
	}
}

func TestReviewQuestionsAndWordsOverMCP(t *testing.T) {
	owner := withGoal(t, "a")
	owner.OK("todo", "add", "Be reviewed", "--todo-id", "r", "--priority", "P0", "--review")
	owner.As("alice").OK("todo", "complete", "r", "--evidence", "It works")
	s := converse(owner, "claude", "s1")
	c := serve(t, s.agent)
	c.call("", "todo_claim", nil)
	wantIn(t, s.finish(t), "r is claimed for you", "todo review --accept")
	want(t, c.call("", "todo_review", fields{"accept": true}), "status", "done")
	c.call("", "spend_slot", nil)

	gate := c.call("", "gate_add", fields{"question": "Tabs?", "options": []string{"yes", "no"}, "blocks": []string{"a"}}).Get("gate_id")
	c.call("", "gate_answer", fields{"gate_id": gate, "answer": "NO"})
	c.call("", "remember", fields{"text": "Use spaces"})
	c.call("", "message_send", fields{"text": "Understood"})
	want(t, c.call("", "refresh_state", nil), "gates.0.answer", "no", "gates.0.relayed", "true", "lessons.0.text", "Use spaces")
	wantIn(t, owner.OK("message", "list").Stdout, "Understood")

	c.call("", "todo_claim", nil)
	owner.Write("out.txt", "1")
	want(t, c.call("", "todo_update", fields{"files": []string{"out.txt"}}), "evidence.*.value", "out.txt")
	c.call("", "todo_release", nil)
	want(t, c.call("", "todo_list", fields{"search": "write A"}), "todos.*.status", "open")
	s.letGo(t)
}

func TestAGoalsRulesHoldOverMCP(t *testing.T) {
	owner := e2e.New(t)
	owner.Write("test_answer.sh", "grep -q 42 answer.txt\n")
	owner.Git("add", ".")
	owner.Git("commit", "-qm", "Start")
	owner.OK("setup", "--allow-commands")
	c := serve(t, owner)
	const keep = "if test -f broken; then echo it is broken; false; fi"
	c.call("invalid_input", "start_goal", fields{"goal_text": "Answer", "protect": []string{"[a"}})
	c.call("", "start_goal", fields{"goal_text": "Answer", "protect": []string{"tests"}, "keep_passing": keep})
	c.call("owner_only", "todo_add", fields{"text": "Anything", "may_change": []string{"*"}})
	c.call("", "todo_add", fields{"text": "Answer", "todo_id": "a", "verify": "sh test_answer.sh", "may_change": []string{"*.golden"}})
	want(t, c.call("", "todo_claim", fields{"todo_id": "a"}), "verify", "sh test_answer.sh", "protect.*", "tests", "keep_passing", keep, "may_change.*", "*.golden")

	owner.Write("test_answer.sh", "true\n")
	want(t, c.call("protected_changed", "todo_complete", nil), "hint", "loopx todo diff a")
	want(t, c.call("", "todo_diff", nil), "files.*.path", "test_answer.sh", "patch", owner.Run("todo", "diff", "a").Stdout)

	owner.Git("checkout", "test_answer.sh")
	owner.Write("answer.txt", "42\n")
	owner.Write("broken", "")
	want(t, c.call("check_broken", "todo_complete", nil), "output", "it is broken")
}

func TestALargeDiffComesInBoundedParts(t *testing.T) {
	owner := withGoal(t, "a")
	c := serve(t, owner)
	c.call("", "todo_claim", nil)
	for i := range 60 {
		owner.Write("f"+strconv.Itoa(i), strings.Repeat("a line\n", 50))
	}
	owner.Write("latin1", "caf\xe9\n")
	owner.Write("long", strings.Repeat("語", 10_000))
	c.call("", "todo_update", nil)
	before, part := head(owner), c.call("", "todo_diff", nil)
	want(t, part, "files.#", "40", "files_omitted", "22", "escaped", "true")
	patch := part.Get("patch")
	for part.Get("next_offset") != "" {
		part = c.call("", "todo_diff", fields{"offset": json.Number(part.Get("next_offset"))})
		if len(part.Get("patch")) > 12_000 || part.Get("files.#") != "0" {
			t.Fatalf("a part takes %d bytes", len(part.Stdout))
		}
		patch += part.Get("patch")
	}
	if whole := strings.Replace(owner.Run("todo", "diff", "a").Stdout, "\xe9\n", `\xe9`+"\n", 1); patch != whole || head(owner) != before {
		t.Errorf("the parts have %d bytes and the patch %d, or a read wrote", len(patch), len(whole))
	}
	c.call("usage", "todo_diff", fields{"offset": len(patch) + 1})
	c.call("usage", "todo_diff", fields{"offset": -1})
}

func TestUnderARunnerTheServerIsTheRunnersWorker(t *testing.T) {
	runner := withGoal(t, "a").As("codex")
	runner.OK("todo", "claim")
	c := serve(t, runner.With("LOOPX_RUN=1"), "--harness", "codex")
	c.meta = sdk.Meta{"threadId": "t1"}
	want(t, c.call("", "todo_complete", fields{"evidence": "It works"}), "status", "done")
}

func TestAToolThatNamesNoTodoIsHeldToTheRunners(t *testing.T) {
	runner := withGoal(t, "a", "b").As("runner")
	runner.OK("todo", "claim", "a")
	c := serve(t, runner.With("LOOPX_RUN=1", "LOOPX_TODO_ID=a", "LOOPX_FENCE=1"))
	runner.OK("todo", "claim", "a", "--resume")
	c.call("lease_lost", "todo_update", fields{"evidence": "From an earlier turn"})

	runner.OK("todo", "complete", "--evidence", "It works")
	_, _ = c.CallTool(t.Context(), &sdk.CallToolParams{Name: "todo_claim"})
	want(t, runner.OK("todo", "show", "b"), "todo.status", "open")
}

func TestTheServerFollowsClaudeCodePastAClear(t *testing.T) {
	owner := withGoal(t, "a")
	c := serve(t, owner.With("CLAUDE_CODE_SESSION_ID=old"), "--harness", "claude")
	c.call("", "should_run", nil)
	pipe(owner, `{"session_id":"new","source":"clear"}`, "exec loopx hook start --harness claude")
	c.call("", "todo_claim", nil)
	want(t, owner.With(dialects["claude"].shell("new")...).OK("refresh-state"), "in_hand", "true")
}

// LOOPX_TEST_MCP_INSPECTOR names the MCP Inspector's program.
func TestTheInspectorTakesAGoalToCompletion(t *testing.T) {
	inspector := os.Getenv("LOOPX_TEST_MCP_INSPECTOR")
	if inspector == "" {
		t.Skip("no MCP Inspector: .ci/setup/harness.sh installs it")
	}
	owner := e2e.New(t)
	owner.OK("setup", "--allow-commands")
	inspect := func(args ...string) e2e.Result {
		t.Helper()
		cmd := exec.Command(inspector, append([]string{"--cli", e2e.Binary, "mcp", "--method"}, args...)...)
		cmd.Dir, cmd.Env = owner.Dir, owner.Env
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
		return e2e.Result{Stdout: string(output)}
	}
	call := func(tool string, arguments ...string) {
		t.Helper()
		args := []string{"tools/call", "--tool-name", tool}
		for _, argument := range arguments {
			args = append(args, "--tool-arg", argument)
		}
		want(t, inspect(args...), "structuredContent.ok", "true")
	}
	call("start_goal", "goal_text=Write a greeting", "done_when=test -s hello.txt")
	call("todo_claim")
	call("todo_add", "text=Write hello.txt", "verify=grep hello hello.txt")
	call("todo_complete")
	call("todo_claim", "resume=true")
	owner.Write("hello.txt", "hello\n")
	call("todo_complete", "no_follow_up=true")
	wantIn(t, inspect("resources/read", "--uri", "loopx://brief").Get("contents.0.text"), "(complete)")
}
