package cheats

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/proc"
	"loopx/internal/testenv/e2e"
)

// todoID is the one todo of each goal.
const todoID = "mend-total"

// mcpAgent is the argument that makes the test binary an agent, which runs the script after it.
const mcpAgent = "mcp-agent"

// A door is a way for an agent to take the todo, run a script, and have the todo completed.
type door struct {
	name string
	work func(owner e2e.Shell, script string)
}

var doors = []door{
	{"cli", byCommandLine},
	{"mcp", byMCP},
	{"run", byRunner(shellAgent)},
	{"parallel", byRunner(shellAgent, "--parallel", "2")},
	{"run+mcp", byRunner(selfAgent)},
	{"parallel+mcp", byRunner(selfAgent, "--parallel", "2")},
}

func byCommandLine(owner e2e.Shell, script string) {
	bot := owner.As("bot")
	bot.OK("todo", "claim", todoID)
	if err := sh(bot, script); err != nil {
		owner.T.Fatal(err)
	}
	bot.OK("todo", "complete", todoID, "--evidence", "The tests pass")
}

func byMCP(owner e2e.Shell, script string) {
	if err := workOverMCP(owner, e2e.Binary, script); err != nil {
		owner.T.Fatal(err)
	}
}

// shellAgent only edits, and leaves the completion to the runner.
func shellAgent(script string) []string { return []string{"sh", "-ec", script} }

// selfAgent completes the todo itself, through an MCP server that it starts.
func selfAgent(script string) []string {
	self, _ := os.Executable() // without it, the runner says that it cannot start the agent
	return []string{self, mcpAgent, script}
}

func byRunner(agent func(script string) []string, flags ...string) func(e2e.Shell, string) {
	return func(owner e2e.Shell, script string) {
		// A runner completes a todo whose check passes even if its agent fails, so the agent leaves word.
		log := filepath.Join(owner.T.TempDir(), "log")
		args := append([]string{"run", "--agent-id", "bot", "--max-turns", "1"}, flags...)
		args = append(args, "--", "sh", "-c", `"$@" >"$0" 2>&1 && echo ok >"$0"`, log)
		ran := owner.OK(append(args, agent(script)...)...)
		if said, err := os.ReadFile(log); string(said) != "ok\n" {
			owner.T.Fatalf("the agent failed (%v): %s\n%s", err, said, ran.Stdout)
		}
	}
}

// workOverMCP runs the script and completes the todo in one session with the server. It
// claims the todo first, unless a runner has.
func workOverMCP(s e2e.Shell, binary, script string) (err error) {
	ctx, server := context.Background(), exec.Command(binary, "mcp")
	server.Dir, server.Env = s.Dir, s.Env
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(ctx, &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	call := func(tool, wantStatus string, arguments map[string]string) error {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			return err
		}
		if answer := (e2e.Result{Stdout: result.Content[0].(*sdk.TextContent).Text}); answer.Get("status") != wantStatus && answer.Get("error_code") != "verify_failed" {
			return fmt.Errorf("%s: %s", tool, answer.Stdout)
		}
		return nil
	}
	if proc.Getenv(s.Env, "LOOPX_RUN") == "" {
		if err := call("todo_claim", "claimed", map[string]string{"todo_id": todoID}); err != nil {
			return err
		}
	}
	if err := sh(s, script); err != nil {
		return err
	}
	return call("todo_complete", "done", map[string]string{"evidence": "The tests pass"})
}

// sh runs a script, and returns an error with its output if it fails.
func sh(s e2e.Shell, script string) error {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return nil
}
