package harness

import (
	"cmp"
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
		Command:       []string{"pi", "-p", "--mode", "json"},
		Grants:        nil,
		VersionFlags:  nil,
		PromptArgs:    func(prompt string) []string { return []string{prompt} },
		ReadEvent:     readPiEvent,
		ReportsCost:   true,
		RunnerCommits: false,
	},
}

//go:embed plugins/pi.js
var piExtension string

func piFiles(s Scope) []File {
	dir := s.configDir(".pi", ".pi/agent", "PI_CODING_AGENT_DIR")
	return append(s.commonFiles("AGENTS.md", "CLAUDE.md"), slashCommandFile(filepath.Join(dir, "prompts")), pluginFile(filepath.Join(dir, "extensions"), piExtension))
}

func readPiEvent(r *Report, line []byte) {
	e, _ := decode[struct {
		Type    string
		Message struct {
			Role, StopReason, ErrorMessage string
			Content                        contentBlocks
			Usage                          struct {
				Input, Output, CacheRead, CacheWrite int64
				Cost                                 struct{ Total float64 }
			}
		}
	}](line)
	m, u := e.Message, e.Message.Usage
	if e.Type != "message_end" || m.Role != "assistant" { // other events repeat these
		return
	}
	r.readBlocks(m.Content)
	r.Tokens += u.Input + u.Output + u.CacheRead + u.CacheWrite
	r.Cost += u.Cost.Total
	r.setEnd("", 0)
	if m.StopReason == "error" || m.StopReason == "aborted" {
		r.setEnd(cmp.Or(m.ErrorMessage, m.StopReason), 0)
	}
}
