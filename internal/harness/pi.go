package harness

import (
	"cmp"
	"path/filepath"
)

var pi = Harness{
	Name:           "pi",
	Title:          "Pi",
	Markers:        Markers{Variables: []string{"PI_CODING_AGENT"}, OffTerminal: nil, Inherited: false},
	Conversation:   Conversation{Variable: "PI_SESSION_ID", MetaKey: "", Switches: false, HooksOnly: false},
	ReadOnlyAdvice: "",
	Hooks:          Hooks{Recognize: nil, Copies: 2, Encode: encodeDecision},
	Sandbox:        Sandbox{Markers: nil, Headless: nil, Guarded: nil, Program: nil},
	Setup: Setup{
		ManualSteps: "Restart Pi and trust the project. It has no stop hook, so work that no one watches needs loopx run.",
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

func piFiles(s Scope) []File {
	return append(s.commonFiles("AGENTS.md", "CLAUDE.md"), slashCommandFile(filepath.Join(s.configDir(".pi", ".pi/agent", "PI_CODING_AGENT_DIR"), "prompts")))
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
