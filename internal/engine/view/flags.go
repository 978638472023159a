package view

import (
	"slices"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// Flag is one reason to doubt a todo, in full.
type Flag struct {
	Name   kernel.FlagName `json:"name"`
	Reason string          `json:"reason"`
	// Run is the command at fault, and Files are the first of the files.
	Run          string   `json:"run,omitempty"`
	Files        []string `json:"files,omitempty"`
	FilesOmitted int      `json:"files_omitted,omitempty"`
	// BrokenBy is the todo that made it regress, and Mend the one that was added to mend it.
	BrokenBy string `json:"broken_by,omitempty"`
	Mend     string `json:"mend,omitempty"`
	// Accepted says that the owner has seen it, and lets it stand.
	Accepted bool `json:"accepted"`
}

func showFlag(f kernel.Flag) Flag {
	v := Flag{Name: f.Name, Reason: f.Reason(), Run: f.Run, BrokenBy: f.BrokenBy, Mend: f.Mend, Accepted: f.Accepted}
	if f.Files != nil {
		v.Files, v.FilesOmitted = f.Files.Paths, f.Files.Count-len(f.Files.Paths)
	}
	return v
}

// String returns the flag as one item: "no_change: it is done, and no file changed".
func (f Flag) String() string {
	if f.Accepted {
		return string(f.Name) + " (the owner accepted it): " + f.Reason
	}
	return string(f.Name) + ": " + f.Reason
}

// Flagged is a todo's flags by name. The zero value is about no todo.
type Flagged struct {
	// Flags has them all, the gravest first, and Accepted those that the owner lets stand.
	Flags    []kernel.FlagName `json:"flags,omitzero"`
	Accepted []kernel.FlagName `json:"accepted_flags,omitempty"`
}

func flagNames(flags []kernel.Flag) Flagged {
	v := Flagged{Flags: []kernel.FlagName{}}
	for _, f := range flags {
		v.Flags = append(v.Flags, f.Name)
		if f.Accepted {
			v.Accepted = append(v.Accepted, f.Name)
		}
	}
	return v
}

// Doubted reports whether there is a flag that the owner has not accepted, other than
// that the work is not committed.
func (v Flagged) Doubted() bool {
	return slices.ContainsFunc(v.Flags, func(name kernel.FlagName) bool {
		return name != kernel.FlagUncommitted && !slices.Contains(v.Accepted, name)
	})
}

// FlagList returns the flags for a list: "own_tests (accepted), uncommitted".
func (v Flagged) FlagList() string {
	return strings.Join(words.Each(v.Flags, func(name kernel.FlagName) string {
		if slices.Contains(v.Accepted, name) {
			return string(name) + " (accepted)"
		}
		return string(name)
	}), ", ")
}
