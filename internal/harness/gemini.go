package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
)

var gemini = Harness{
	Name:           "gemini",
	Title:          "Gemini",
	Markers:        Markers{Variables: []string{"GEMINI_CLI"}, OffTerminal: nil, Inherited: false},
	Conversation:   Conversation{Variable: "", MetaKey: "", Switches: false, HooksOnly: true},
	ReadOnlyAdvice: "",
	Hooks:          Hooks{Recognize: recognizeGemini, Copies: 2, DeafAtClear: true, Encode: encodeDecision},
	Sandbox:        Sandbox{Markers: nil, Headless: nil, InCall: nil, Guarded: nil, Program: nil},
	Setup: Setup{
		ManualSteps: "Restart Gemini CLI and trust the folder.",
		Start:       "/loopx <task>",
		Files:       geminiFiles,
	},
	Headless: Headless{
		Command:       []string{"gemini", "--output-format", "stream-json"},
		Grants:        []Grant{{Flag: "--approval-mode", Value: "auto_edit", Rivals: []string{"--approval-mode", "--yolo", "-y"}}},
		VersionFlags:  nil,
		PromptArgs:    func(prompt string) []string { return []string{"-p", prompt} },
		ReadEvent:     readGeminiEvent,
		ReportsCost:   false,
		RunnerCommits: false,
	},
}

func recognizeGemini(in HookInput, getenv func(string) string) Match {
	if in.Event == "AfterAgent" || getenv("GEMINI_SESSION_ID") != "" {
		return Likely
	}
	return NoMatch
}

func geminiFiles(s Scope) []File {
	// Gemini CLI reads a failed hook's output as "go on", so a missing loopx must not fail.
	quietHook := func(event, matcher, ours string) HookEntry {
		return groupedHook(event, matcher, hookCommand(ours, "gemini")+" || true", hookSeconds*1000)
	}
	dir := filepath.Join(s.configDir("", "", "GEMINI_CLI_HOME"), ".gemini")
	command := OwnFile{fmt.Sprintf("description = %q\nprompt = %q\n", commandAbout, commandPrompt+"{{args}}"), tomlComment}
	return append(s.commonFiles("GEMINI.md"),
		// The skill is /loopx, unless a command has that name too.
		File{Gives: "/loopx", Path: filepath.Join(dir, "commands", "loopx.toml"), Content: command, Retired: true},
		File{Gives: "hooks, MCP server", Path: filepath.Join(dir, "settings.json"), Content: Settings{
			Hooks: []HookEntry{
				quietHook("SessionStart", "", "start"),
				quietHook("BeforeAgent", "", "prompt"),
				quietHook("AfterAgent", "", "stop"),
				quietHook("AfterTool", "run_shell_command|todo_claim", "tool"),
			},
			Server: `{"command":"loopx","args":["mcp","--harness","gemini"]}`,
		}},
	)
}

func readGeminiEvent(r *Report, line []byte) {
	e, _ := decode[struct {
		Type, Status, Role, Content string
		Tool                        string `json:"tool_name"`
		Error                       struct{ Message string }
		Stats                       *struct {
			Total  int64 `json:"total_tokens"`
			Models map[string]struct{ Tokens struct{ Total int64 } }
		}
	}](line)
	if e.Role != "user" {
		r.Said = cmp.Or(e.Content, e.Tool, r.Said)
	}
	if e.Stats != nil {
		var all int64
		for _, model := range e.Stats.Models {
			all += model.Tokens.Total
		}
		r.Tokens = cmp.Or(e.Stats.Total, all)
	}
	if e.Status == "error" && e.Type == "result" {
		r.setEnd(cmp.Or(e.Error.Message, "failed"), 0)
	} else if e.Stats != nil {
		r.setEnd(e.Error.Message, 0)
	}
}
