package harness

import (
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
	Sandbox:        Sandbox{Markers: nil, Headless: nil, InCall: nil, Guarded: []string{".gemini"}, Program: nil},
	Setup: Setup{
		ManualSteps: "Restart Gemini CLI and trust the folder.",
		Start:       "/loopx <task>",
		Files:       geminiFiles,
	},
	Headless: Headless{
		Command:      []string{"gemini", "--output-format", "stream-json"},
		Grants:       []Grant{{Flag: "--approval-mode", Value: "auto_edit", Rivals: []string{"--approval-mode", "--yolo", "-y"}}},
		VersionFlags: nil,
		// It refuses a folder that no one has trusted, as a new worktree is. This holds for the one turn.
		Env:         []string{"GEMINI_CLI_TRUST_WORKSPACE=true"},
		PermitArgs:  geminiPermitArgs,
		AllowsAll:   geminiAllowsAll,
		BudgetFlag:  "",
		PromptArgs:  func(prompt string) []string { return []string{"-p", prompt} },
		ReadEvent:   readGeminiEvent,
		ReadLog:     readGeminiLog,
		ReportsCost: false,
		Leaves:      nil,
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
