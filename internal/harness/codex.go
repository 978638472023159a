package harness

import (
	"fmt"
	"path/filepath"
)

var codex = Harness{
	Name:         "codex",
	Title:        "Codex",
	Markers:      Markers{Variables: []string{"CODEX_THREAD_ID"}, OffTerminal: nil, Inherited: false},
	Conversation: Conversation{Variable: "CODEX_THREAD_ID", MetaKey: "threadId", Switches: false, HooksOnly: false},
	ReadOnlyAdvice: "Codex's sandbox keeps .git read-only. Reads work here; make moves with loopx's MCP tools (todo_claim, todo_complete …)," +
		" which write from outside it. If you have none, ask the person to run this in their own terminal, and to restart Codex.",
	Hooks: Hooks{Recognize: recognizeCodex, Copies: 2, DeafAtClear: false, Encode: encodeDecision},
	Sandbox: Sandbox{
		Markers: []string{"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"},
		Headless: func(argv []string) bool {
			return unlessAny(argv, "--yolo", "--dangerously-bypass-approvals-and-sandbox", "danger-full-access")
		},
		InCall: func(meta map[string]any) bool {
			turn, _ := meta["x-codex-turn-metadata"].(map[string]any)
			return turn["sandbox_mode"] == "workspace-write"
		},
		Guarded: []string{".codex", ".agents"},
		Program: func(writable string) []string {
			return []string{"codex", "sandbox", "-P", "loopx", "-c", fmt.Sprintf(`permissions.loopx={extends=":workspace",filesystem={%q="write"}}`, writable), "--"}
		},
	},
	Setup: Setup{
		ManualSteps: "Restart Codex, trust the project, and trust loopx's two hooks in /hooks.",
		Start:       "$loopx <task>",
		Files:       codexFiles,
	},
	Headless: Headless{
		Command: []string{"codex", "exec", "--json"},
		Grants: []Grant{
			{Flag: "--sandbox", Value: "workspace-write", Rivals: []string{"--sandbox", "-s", "--yolo", "--dangerously-bypass-approvals-and-sandbox"}},
		},
		VersionFlags: nil,
		Env:          nil,
		PermitArgs:   nil,
		AllowsAll:    nil,
		BudgetFlag:   "",
		PromptArgs:   nil,
		ReadEvent:    readCodexEvent,
		ReadLog:      nil,
		ReportsCost:  false,
		Leaves:       nil,
	},
}

func recognizeCodex(in HookInput, _ func(string) string) Match {
	if in.TurnID != "" && in.ConversationID == "" {
		return Likely
	}
	return NoMatch
}

const codexServer = `[mcp_servers.loopx]
command = "loopx"
args = ["mcp", "--harness", "codex"]
env_vars = ["LOOPX_AGENT_ID", "LOOPX_GOAL_ID", "LOOPX_TODO_ID", "LOOPX_FENCE", "LOOPX_RUN", "LOOPX_RUN_CONVERSATION", "SSH_AUTH_SOCK"]
tool_timeout_sec = 1800`

// codexFiles opens nothing in the sandbox: hooks and the MCP server write from outside it. The
// server's tools are approved, since Codex refuses one that runs a check where it cannot ask.
func codexFiles(s Scope) []File {
	dir := s.configDir(".codex", ".codex", "CODEX_HOME")
	return append(s.commonFiles("AGENTS.md"),
		File{Gives: "hooks", Path: filepath.Join(dir, "hooks.json"), Content: Settings{
			Hooks: []HookEntry{plainHook("SessionStart", "start", "codex"), plainHook("Stop", "stop", "codex")},
		}},
		File{Gives: "MCP server", Path: filepath.Join(dir, "config.toml"), Content: TOMLServer{
			Table: codexServer + "\ndefault_tools_approval_mode = \"approve\"", Earlier: codexServer,
		}},
	)
}
