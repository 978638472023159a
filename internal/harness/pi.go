package harness

import (
	_ "embed" // for the extension
	"path/filepath"
)

var pi = Harness{
	Name:           "pi",
	Title:          "Pi",
	Markers:        Markers{Variables: []string{"PI_CODING_AGENT"}, OffTerminal: nil, Inherited: false},
	Conversation:   Conversation{Variable: "PI_SESSION_ID", MetaKey: "", Switches: false, HooksOnly: false},
	ReadOnlyAdvice: "",
	Hooks:          Hooks{Recognize: nil, Copies: 1, DeafAtClear: false, Encode: encodeDecision},
	Sandbox:        Sandbox{Markers: nil, Headless: nil, InCall: nil, Guarded: nil, Program: nil},
	Setup: Setup{
		ManualSteps: "Restart Pi and trust the project.",
		Start:       "/loopx <task>",
		Files:       piFiles,
	},
	Headless: Headless{
		Command:      []string{"pi", "-p", "--mode", "json"},
		Grants:       nil,
		VersionFlags: nil,
		Env:          nil,
		PermitArgs:   nil,
		AllowsAll:    nil,
		BudgetFlag:   "",
		PromptArgs:   func(prompt string) []string { return []string{prompt} },
		ReadEvent:    readPiEvent,
		ReadLog:      nil,
		ReportsCost:  true,
		Leaves:       nil,
	},
}

//go:embed plugins/pi.js
var piExtension string

func piFiles(s Scope) []File {
	dir := s.configDir(".pi", ".pi/agent", "PI_CODING_AGENT_DIR")
	return append(s.commonFiles("AGENTS.md", "CLAUDE.md"), slashCommandFile(filepath.Join(dir, "prompts")), pluginFile(filepath.Join(dir, "extensions"), piExtension))
}
