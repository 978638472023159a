package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// fields is a hook's input, or a tool's arguments.
type fields map[string]any

// dialect is how one harness configures and calls its hooks, and marks its shell.
type dialect struct {
	file, start, stop, tool string
	shell                   func(id string) []string
}

var dialects = map[string]dialect{
	"claude": {".claude/settings.json", "SessionStart.0.hooks.0", "Stop.0.hooks.0", "", func(id string) []string {
		return []string{"CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID=" + id}
	}},
	"codex": {".codex/hooks.json", "SessionStart.0.hooks.0", "Stop.0.hooks.0", "", func(id string) []string {
		return []string{"CODEX_THREAD_ID=" + id}
	}},
	"cursor": {".cursor/hooks.json", "sessionStart.0", "stop.0", "afterShellExecution.0", func(id string) []string {
		return []string{"CURSOR_AGENT=1", "CURSOR_CONVERSATION_ID=" + id}
	}},
	"gemini": {".gemini/settings.json", "SessionStart.0.hooks.0", "AfterAgent.0.hooks.0", "AfterTool.0.hooks.0", func(string) []string {
		return []string{"GEMINI_CLI=1"}
	}},
}

// standIn is one conversation of a harness. It runs the hooks that setup wrote.
type standIn struct {
	dialect
	name, id string
	// outside is where hooks run, and agent the shell of the agent's commands.
	outside, agent e2e.Shell
	hooks          e2e.Result
	replies        int
}

func converse(owner e2e.Shell, name, id string) *standIn {
	owner.OK("setup", name)
	d := dialects[name]
	return &standIn{
		dialect: d, name: name, id: id, outside: owner, agent: owner.With(d.shell(id)...),
		hooks: e2e.Result{Stdout: read(owner.T, filepath.Join(owner.Dir, d.file))},
	}
}

// fire runs a hook. It may be called from any goroutine.
func (s *standIn) fire(hook string, more fields) e2e.Result {
	input := fields{"session_id": s.id, "cwd": s.outside.Dir, "last_assistant_message": fmt.Sprint("Reply ", s.replies)}
	if s.name == "cursor" {
		input = fields{
			"conversation_id": s.id, "workspace_roots": []string{s.outside.Dir}, "cursor_version": "3.0",
			"status": "completed", "generation_id": "g", "loop_count": s.replies,
		}
	}
	maps.Copy(input, more)
	data, _ := json.Marshal(input)
	return pipe(s.outside, string(data), s.hooks.Get("hooks."+hook+".command"))
}

// pipe runs a hook's command line, which must exit 0.
func pipe(s e2e.Shell, input, line string) e2e.Result {
	var stdout, stderr strings.Builder
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Dir, s.Env, strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil || line == "" {
		s.T.Errorf("%q: %v\n%s", line, err, stderr.String())
	}
	return e2e.Result{Stdout: stdout.String(), Stderr: stderr.String()}
}

// run is a command of the agent's.
func (s *standIn) run(args ...string) {
	s.agent.T.Helper()
	s.agent.OK(args...)
	if line := "loopx " + strings.Join(args, " "); s.tool != "" {
		s.fire(s.tool, fields{"command": line, "tool_input": fields{"command": line}})
	}
}

// work does the todo in hand.
func (s *standIn) work() {
	s.agent.T.Helper()
	todo := s.agent.OK("todo", "show").Get("todo.todo_id")
	s.agent.Write(todo+".txt", "done\n")
	s.run("todo", "complete")
}

func promptIn(r e2e.Result) string {
	if r.Get("decision") == "block" {
		return r.Get("reason")
	}
	return r.Get("followup_message")
}

// finish ends a reply, and gives the prompt that the agent is continued with, or "".
func (s *standIn) finish(t *testing.T) string {
	t.Helper()
	s.replies++
	r := s.fire(s.stop, nil)
	if r.Stderr != "" {
		t.Fatalf("the stop hook failed: %s", r.Stderr)
	}
	return promptIn(r)
}

func (s *standIn) letGo(t *testing.T) {
	t.Helper()
	if prompt := s.finish(t); prompt != "" {
		t.Fatalf("%s was continued: %s", s.id, prompt)
	}
}

func (s *standIn) brief(source string) string {
	r := s.fire(s.start, fields{"source": source})
	return r.Get("hookSpecificOutput.additionalContext") + r.Get("additional_context")
}
