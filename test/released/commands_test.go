package released

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// A flag's facts say how it is typed, as in "--limit takes a value", and give its type by
// the samples that it accepts, as in "--limit=7". Each probe begins with --help, so that
// its flags are parsed and no command runs.
const (
	standsAlone = "stands alone"
	takesValue  = "takes a value"
)

// samples are tried on each flag. The first is accepted only where any text is.
var samples = []string{"anything", "true", "false", "0", "7", "1.5", "90s", "2d", "2020-01-31", "2020-01-31T09:00:00Z", "a=b", "last", "markdown", "P0", "P4", "agent", "user"}

// hiddenCommands are those that no help lists.
var hiddenCommands = []string{"loopx bootstrap", "loopx register-agent"}

var flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  +(.*)`)

func probe(s e2e.Shell, command string, flags ...string) e2e.Result {
	return s.Run(slices.Concat(strings.Fields(command)[1:], []string{"--help"}, flags)...)
}

// shownFlags returns how each flag and shorthand in a command's help is typed.
func shownFlags(help string) map[string]string {
	flags := map[string]string{}
	for _, m := range flagLine.FindAllStringSubmatch(help, -1) {
		form := takesValue
		if m[3] == "" || strings.Contains(m[3], "[=") {
			form = standsAlone
		}
		flags[m[2]] = form
		if m[1] != "" {
			flags[m[1]] = form
		}
	}
	return flags
}

// probeForm returns how a flag is typed, or "" if the command does not have it.
func probeForm(s e2e.Shell, command, flag string) string {
	switch r := probe(s, command, flag); {
	case r.Exit == 0:
		return standsAlone
	case strings.Contains(r.Stderr, "needs an argument"):
		return takesValue
	}
	return ""
}

// names returns the names of the command whose help this is: its own, and then its aliases.
func names(help string) []string {
	all := matches(`Usage:\n  (loopx(?: [a-z][a-z-]*)*)`, help)
	for _, list := range matches(`Aliases:\n  (.*)`, help) {
		parent := all[0][:strings.LastIndex(all[0], " ")+1]
		for _, alias := range strings.Split(list, ", ")[1:] {
			all = append(all, parent+alias)
		}
	}
	return all
}

// surveyCommands returns every command with its flags. It tries hiddenFlags on each.
func surveyCommands(t *testing.T, hiddenFlags []string) surface {
	s, found := e2e.New(t), surface{}
	for queue := append([]string{"loopx"}, hiddenCommands...); len(queue) > 0; queue = queue[1:] {
		command := queue[0]
		help := probe(s, command).Stdout
		_, usage, _ := strings.Cut(help, "Usage:")
		for _, word := range matches(`(?m)^  ([a-z][a-z-]*) +[A-Z]`, usage) {
			if word != "loopx" { // with which an example starts
				queue = append(queue, command+" "+word)
			}
		}
		flags := shownFlags(help)
		if probeForm(s, command, "--registry") != "" { // which every command of the original takes
			for _, flag := range hiddenFlags {
				if form := probeForm(s, command, flag); form != "" {
					flags[flag] = form
				}
			}
		}
		for flag, form := range flags {
			facts := []string{flag + " " + form}
			if flag != "--help" && flag != "-h" { // turned off, it would let the command run
				facts = append(facts, acceptedSamples(s, command, flag, help)...)
			}
			for _, name := range names(help) {
				found.add(name, facts...)
			}
		}
	}
	return found
}

// acceptedSamples returns the flag with each value that it accepts, of the samples and of the choices in its help.
func acceptedSamples(s e2e.Shell, command, flag, help string) (accepted []string) {
	values := slices.Clone(samples)
	for _, line := range matches(`(?m)^ +`+flag+` (.*)`, help) {
		for _, choices := range matches(`(\w+(?:[|,] ?\w+)+)`, line) {
			values = append(values, matches(`(\w+)`, choices)...)
		}
	}
	for i, value := range values {
		if probe(s, command, flag+"="+value).Exit != 0 {
			continue
		}
		accepted = append(accepted, flag+"="+value)
		if i == 0 {
			break
		}
	}
	return accepted
}

// confirmFlags returns those of the promised facts that hold of a command today.
func confirmFlags(s e2e.Shell, command, help string, promised []string) (kept []string) {
	shown := shownFlags(help)
	var values []string
	for _, fact := range promised {
		flag, form, isForm := strings.Cut(fact, " ")
		switch {
		case !isForm:
			values = append(values, fact)
		case shown[flag] == form, probeForm(s, command, flag) == form:
			kept = append(kept, fact)
		}
	}
	if probe(s, command, values...).Exit != 0 {
		values = slices.DeleteFunc(values, func(value string) bool { return probe(s, command, value).Exit != 0 })
	}
	return append(kept, values...)
}

func TestCommandsKeepTheirFlags(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		s, promised, today := e2e.New(t), r.surface(t, "commands.txt"), surface{}
		for _, command := range promised.subjects() {
			// A command that is gone gets the help of its parent.
			if help := probe(s, command).Stdout; slices.Contains(names(help), command) {
				today.add(command, confirmFlags(s, command, help, promised.facts(command))...)
			}
		}
		wantKept(t, promised, today)
	})
}
