package harness

import (
	"cmp"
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
		VersionFlags:  []VersionFlag{{Flag: "--standalone", HelpArgs: []string{"run", "--help"}}},
		PromptArgs:    nil,
		ReadEvent:     readOpenCodeEvent,
		ReportsCost:   true,
		RunnerCommits: false,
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

func readOpenCodeEvent(r *Report, line []byte) {
	e, _ := decode[struct {
		Type string
		Part struct {
			Text, Tool string
			Cost       float64
			Tokens     struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name, Message string
			Status        int
			Data          struct {
				Message    string
				StatusCode int
			}
		}
	}](line)
	r.Said = cmp.Or(e.Part.Text, e.Part.Tool, r.Said)
	switch e.Type {
	case "step_finish":
		t := e.Part.Tokens
		r.Tokens += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
		r.Cost += e.Part.Cost
	case "error":
		r.setEnd(cmp.Or(e.Error.Message, e.Error.Data.Message, e.Error.Name, "failed"), cmp.Or(e.Error.Status, e.Error.Data.StatusCode))
	}
}
