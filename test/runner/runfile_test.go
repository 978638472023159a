package runner

import "testing"

func TestAMistakeInTheRunFileIsNamedWithItsLine(t *testing.T) {
	s := project(t)
	for text, want := range map[string]string{
		"agent: claude\ntimout: 1h\n":          `:2: there is no key "timout"`,
		"# note\n\nagent: clod\n":              `:3: agent is "clod"`,
		"agent: claude\ntimeout: soon\n":       `:2: timeout is "soon"`,
		"agent: claude\nwait: perhaps\n":       `:2: wait is "perhaps": give true or false`,
		"agent: claude\nwait:\n":               ":2: wait has no value",
		"agent: claude\nparallel: [1, 2]\n":    ":2: parallel takes one value",
		"max_turns: 1\nmax-turns: 2\n":         ":2: max_turns is given twice",
		"agent: claude\nsetup: make\n":         ":2: setup and push go with parallel",
		"wait: true\ncommand: ./agent.sh -x\n": ":2: command is a list of words",
		"wait: true\n\tagent: claude\n":        ":2: the line starts with a tab",
		"wait: true\nagent: a: b\n":            ":2: this is not YAML",
		"wait: true\nagent-id: my bot\n":       ":2: ",
		"- claude\n":                           ":1: the file must be lines of the form key: value",
		"agent: claude\ndetach: true\n":        `:2: there is no key "detach"`,
	} {
		s.Write(".loopx/run.yaml", text)
		contains(t, s.Refused("invalid_input", "run").Get("error"), ".loopx/run.yaml"+want)
		trust := s.OK("trust")
		contains(t, trust.Get("notes.0"), ".loopx/run.yaml"+want)
		expect(t, "what is offered", trust.Get("run_file.0.key"), "")
	}
}
