package harness

import (
	_ "embed" // for the plugin
	"path/filepath"
)

var opencode = Harness{
	Name:           "opencode",
	Title:          "OpenCode",
	Markers:        Markers{Variables: []string{"OPENCODE", "OPENCODE_PID"}, OffTerminal: nil, Inherited: false},
	Conversation:   Conversation{Variable: "OPENCODE_SESSION_ID", MetaKey: "", Switches: false, HooksOnly: false},
	ReadOnlyAdvice: "",
	Hooks:          Hooks{Recognize: nil, Copies: 1, DeafAtClear: false, Encode: encodeDecision},
	Sandbox:        Sandbox{Markers: nil, Headless: nil, InCall: nil, Guarded: nil, Program: nil},
	Setup: Setup{
		ManualSteps: "Restart OpenCode.",
		Start:       "/loopx <task>",
		Files:       opencodeFiles,
	},
	Headless: Headless{
		Command: []string{"opencode", "run", "--format", "json"},
		Grants:  nil,
		// From version 2, it would hand a turn to a shared service, with another's environment.
		VersionFlags: []VersionFlag{{Flag: "--standalone", HelpArgs: []string{"run", "--help"}}},
		// Only its log tells that it is waiting for its provider.
		Env:         []string{"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR"},
		PermitArgs:  nil,
		AllowsAll:   nil,
		BudgetFlag:  "",
		PromptArgs:  nil,
		ReadEvent:   readOpenCodeEvent,
		ReadLog:     readOpenCodeLog,
		ReportsCost: true,
		Leaves:      []string{".opencode/.gitignore", ".opencode/package.json", ".opencode/package-lock.json", ".opencode/bun.lock"},
	},
}

// opencodePlugin also gives the shell its conversation's id.
//
//go:embed plugins/opencode.js
var opencodePlugin string

func opencodeFiles(s Scope) []File {
	dir := filepath.Join(s.Root, ".opencode")
	if s.User {
		dir = filepath.Join(s.configDir("", ".config", "XDG_CONFIG_HOME"), "opencode")
	}
	return append(s.commonFiles("AGENTS.md", "CLAUDE.md"), slashCommandFile(filepath.Join(dir, "commands")), pluginFile(filepath.Join(dir, "plugins"), opencodePlugin))
}
