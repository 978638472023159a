package setup

import (
	_ "embed" // for the skill
	"fmt"

	"loopx/internal/harness"
)

// skill is the one text that teaches every harness's agent the loop.
//
//go:embed SKILL.md
var skill string

// Harness is something that can be set up: an entry of the table, or a shell loop.
type Harness struct {
	Name string
	// ManualSteps is what only the person can do, and Start what they then type.
	ManualSteps, Start string
	files              func(harness.Scope) []harness.File
}

// Harnesses returns all that can be set up.
func Harnesses() (all []Harness) {
	for _, h := range harness.All() {
		all = append(all, Harness{h.Name, h.Setup.ManualSteps, h.Setup.Start, h.Setup.Files})
	}
	return append(all, Harness{"shell", "A shell loop needs no files.", "while loopx quota should-run --exit-code; do ./one-turn.sh; done", func(harness.Scope) []harness.File { return nil }})
}

// part is one of a harness's files, with the edit that puts its content there.
type part struct {
	harness.File
	edit edit
}

func (h Harness) parts(s Scope) (parts []part) {
	for _, f := range h.files(harness.Scope{Root: s.Root, User: s.User, Getenv: s.Getenv}) {
		parts = append(parts, part{f, editFor(f.Content)})
	}
	return parts
}

func editFor(content harness.Content) edit {
	switch c := content.(type) {
	case harness.Skill:
		return wholeFile{skill, harness.MarkdownComment}
	case harness.OwnFile:
		return wholeFile{c.Body, c.Comment}
	case harness.Block:
		return block(c)
	case harness.Settings:
		return newSettings(c)
	case harness.TOMLServer:
		return tomlServer(c)
	}
	panic(fmt.Sprintf("setup: no edit for %T", content))
}
