package runs

import (
	"os"
	"strings"

	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// Withheld stands for words of a command line that may not be kept, or cannot be shown as they are.
const Withheld = "<as before>"

// serviceStep is for a run that a service starts again, with variables that are not known here.
const serviceStep = "loopx service status"

// maxRestart bounds a command line, which is part of a status.
const maxRestart = 600

// Restart returns the command that leads a person to start the run again from here, or "" if that is not known.
func (r Run) Restart() string {
	if r.Service != "" {
		return serviceStep
	}
	if len(r.Args) == 0 {
		return ""
	}
	args := r.Args
	here, _ := os.Stat(".") // what is absent is the same as nothing
	if there, _ := os.Stat(r.Dir); !os.SameFile(here, there) {
		args = append([]string{"--project", r.Dir}, args...)
	}
	line := "loopx run"
	for _, word := range args {
		shown := proc.Quote(word)
		if word == Withheld || words.Inert(word) != word || strings.ContainsAny(word, "\n\t") {
			shown = Withheld
		}
		if len(line)+len(shown) > maxRestart {
			return line + " " + Withheld
		}
		line += " " + shown
	}
	return line
}

// Remedy says how the owner settles a run that ended unasked, given what [Run.Restart] returns.
func Remedy(id, restart string) string {
	how := "Start it again, and it goes on from there."
	if restart == serviceStep {
		how = "Its service should start it again: see `" + restart + "`."
	} else if restart != "" {
		how = "It goes on from there with `" + restart + "`."
	}
	return how + " Or let it go with `loopx stop " + id + "`."
}
