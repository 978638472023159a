package harness

import (
	"encoding/json"
	"path/filepath"
)

var claude = Harness{
	Name:  "claude",
	Title: "Claude Code",
	Markers: Markers{
		Variables:   []string{"CLAUDE_CODE_CHILD_SESSION"},
		OffTerminal: []string{"CLAUDECODE"}, // its editor extensions set this in the person's terminal
		Inherited:   true,
	},
	// It gives its MCP server the id once, and then changes it on /clear or /resume.
	Conversation:   Conversation{Variable: "CLAUDE_CODE_SESSION_ID", MetaKey: "", Switches: true, HooksOnly: false},
	ReadOnlyAdvice: "",
	Hooks: Hooks{
		Recognize:   func(HookInput, func(string) string) Match { return Fallback }, // the others have its fields too
		Copies:      2,
		DeafAtClear: false,
		Encode:      encodeClaudeReply,
	},
	Sandbox: Sandbox{
		Markers: []string{"SANDBOX_RUNTIME"}, Headless: nil, InCall: nil, Program: nil,
		Guarded: []string{".claude", ".mcp.json", ".vscode", ".idea"},
	},
	Setup: Setup{
		ManualSteps: "Restart Claude Code, trust the folder and approve the loopx server.",
		Start:       "/loopx <task>",
		Files:       claudeFiles,
	},
	Headless: Headless{
		Command:      []string{"claude", "-p", "--output-format", "stream-json", "--verbose"},
		Grants:       claudeGrants,
		VersionFlags: nil,
		// A turn ends when it exits, so nothing may go on in the background, and a check needs time in the foreground.
		Env:         []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "BASH_DEFAULT_TIMEOUT_MS=600000"},
		PermitArgs:  claudePermitArgs,
		AllowsAll:   claudeAllowsAll,
		BudgetFlag:  "--max-budget-usd",
		PromptArgs:  nil,
		ReadEvent:   readClaudeEvent,
		ReadLog:     nil,
		ReportsCost: true,
		Leaves:      nil,
	},
}

const loopPrompt = "Continue this repository's loopx goal: use the loopx skill, with no new task.\n\n" +
	"Once the decision is no, read `scheduler_hint` in `loopx quota should-run --json`. For `wait_until`, wait until\n" +
	"`wake_at`. For `wait_for_change`, wait ten minutes. For `stop`, or if there is no goal, end this loop.\n"

// encodeClaudeReply continues a stop by context, since Claude Code shows a block as an error. Every
// version that sets the variable reads that. Older ones do not, nor does Cursor, which runs these hooks too.
func encodeClaudeReply(r HookReply, in HookInput, getenv func(string) string) ([]byte, error) {
	if r.Prompt != "" && getenv("CLAUDE_CODE_CHILD_SESSION") != "" && in.CursorVersion == "" {
		return json.Marshal(decision{Specific: &eventOutput{"Stop", r.Prompt}})
	}
	return encodeDecision(r, in, getenv)
}

func claudeFiles(s Scope) []File {
	// With exec the hook is Claude Code's own child, as the MCP server is, and can tell that of a /clear.
	start := groupedHook("SessionStart", "", "exec "+hookCommand("start", "claude"), hookSeconds)
	start.Earlier = hookCommand("start", "claude")
	dir := s.configDir(".claude", ".claude", "CLAUDE_CONFIG_DIR")
	servers := ".mcp.json"
	if s.User {
		servers = ".claude.json"
	}
	files := []File{
		skillFile(dir),
		{Gives: "hooks", Path: filepath.Join(dir, "settings.json"), Content: Settings{Hooks: []HookEntry{start, plainHook("Stop", "stop", "claude")}}},
		{
			Gives: "MCP server", Path: filepath.Join(s.configDir("", "", "CLAUDE_CONFIG_DIR"), servers),
			Content: Settings{Server: `{"command":"loopx","args":["mcp","--harness","claude"]}`},
		},
	}
	if s.User {
		return files
	}
	// A new CLAUDE.md would hide the project's AGENTS.md.
	memory := s.instructionsFile("CLAUDE.md")
	memory.Optional = true
	return append(files, File{Gives: "/loop", Path: filepath.Join(dir, "loop.md"), Content: OwnFile{loopPrompt, MarkdownComment}}, memory)
}
