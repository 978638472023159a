package harness

import (
	"encoding/json"
	"fmt"
	"path/filepath"
)

var cursor = Harness{
	Name:           "cursor",
	Title:          "Cursor",
	Markers:        Markers{Variables: []string{"CURSOR_AGENT"}, OffTerminal: nil, Inherited: false},
	Conversation:   Conversation{Variable: "CURSOR_CONVERSATION_ID", MetaKey: "", Switches: false, HooksOnly: false},
	ReadOnlyAdvice: "",
	// It also runs the hooks in Claude Code's settings.
	Hooks:   Hooks{Recognize: recognizeCursor, Copies: 4, DeafAtClear: false, Encode: encodeCursorReply},
	Sandbox: Sandbox{Markers: nil, Headless: nil, InCall: nil, Guarded: nil, Program: nil},
	Setup: Setup{
		ManualSteps: "Trust the workspace in Cursor, and approve the loopx server.",
		Start:       "/loopx <task>",
		Files:       cursorFiles,
	},
	Headless: Headless{
		Command:      []string{"cursor-agent", "-p", "--output-format", "stream-json"},
		Grants:       nil,
		VersionFlags: nil,
		Env:          nil,
		PermitArgs:   nil,
		AllowsAll:    nil,
		BudgetFlag:   "",
		PromptArgs:   func(prompt string) []string { return []string{prompt} },
		ReadEvent:    readCursorEvent,
		ReadLog:      nil,
		ReportsCost:  false,
		Leaves:       nil,
	},
}

func recognizeCursor(in HookInput, _ func(string) string) Match {
	switch {
	case in.CursorVersion != "":
		return Certain
	case in.ConversationID != "":
		return Likely
	}
	return NoMatch
}

func encodeCursorReply(r HookReply, _ HookInput, _ func(string) string) ([]byte, error) {
	return json.Marshal(struct {
		Context  string `json:"additional_context,omitempty"`
		FollowUp string `json:"followup_message,omitempty"`
	}{r.Context, r.Prompt})
}

func cursorFiles(s Scope) []File {
	flatHook := func(event, ours, more string) HookEntry {
		command := hookCommand(ours, "cursor")
		return HookEntry{Event: event, Command: command, Element: fmt.Sprintf(`{"command":%q%s}`, command, more)}
	}
	dir := filepath.Join(s.Root, ".cursor")
	return append(s.commonFiles("AGENTS.md"),
		File{Gives: "hooks", Path: filepath.Join(dir, "hooks.json"), Content: Settings{Versioned: true, Hooks: []HookEntry{
			flatHook("sessionStart", "start", ""),
			flatHook("stop", "stop", `,"loop_limit":1000`), // the quota is the limit that is meant
			flatHook("afterShellExecution", "tool", `,"matcher":"loopx"`),
			flatHook("afterMCPExecution", "tool", ""),
		}}},
		File{Gives: "MCP server", Path: filepath.Join(dir, "mcp.json"), Content: Settings{
			Server: `{"type":"stdio","command":"loopx","args":["mcp","--harness","cursor","--project","${workspaceFolder}"]}`,
		}},
	)
}
