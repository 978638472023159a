package runcmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"loopx/internal/cli/app"
	"loopx/internal/runner/runfile"
	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// repeatable is the type of a flag of which each value counts, and not the last alone.
const repeatable = "stringArray"

// The keys of the run file that are not flags of run's own.
const commandKey, goalKey, agentKey = "command", "goal-id", "agent-id"

// settings is what a run was told, in the words that it was told in. So the same can be written
// to the run file, or given to a detached run or a service, with no second list of flags.
type settings struct {
	app   *app.State
	flags map[string]*pflag.Flag
	texts map[string][]string
	// command is what follows "--".
	command []string
	// lines has the run file's line for each key that was taken from there.
	lines map[string]int
}

// noted is a flag's value that notes each text which it is set to.
type noted struct {
	pflag.Value
	note func(text string)
}

func (n noted) Set(text string) error {
	n.note(text)
	return n.Value.Set(text)
}

// newSettings follows the flags that are defined so far.
func newSettings(a *app.State, flags *pflag.FlagSet) *settings {
	s := &settings{app: a, flags: map[string]*pflag.Flag{}, texts: map[string][]string{}, lines: map[string]int{}}
	flags.VisitAll(func(flag *pflag.Flag) {
		s.flags[flag.Name] = flag
		if flag.Value.Type() == repeatable {
			flag.DefValue = "" // help would show an empty list as the default
		}
		flag.Value = noted{flag.Value, func(text string) {
			if flag.Value.Type() != repeatable {
				s.texts[flag.Name] = nil
			}
			s.texts[flag.Name] = append(s.texts[flag.Name], text)
		}}
	})
	return s
}

func (s *settings) has(key string) bool {
	return slices.ContainsFunc(s.file(), func(given runfile.Setting) bool { return given.Key == key })
}

// file returns the settings as the run file has them: flags by name, and the command last.
func (s *settings) file() (f runfile.File) {
	for name, texts := range s.texts {
		f = append(f, runfile.Setting{Key: name, Values: texts, List: s.flags[name].Value.Type() == repeatable})
	}
	for key, value := range map[string]string{goalKey: s.app.GoalID, agentKey: s.app.AgentID} {
		if value != "" {
			f = append(f, runfile.Setting{Key: key, Values: []string{value}})
		}
	}
	slices.SortFunc(f, func(a, b runfile.Setting) int { return cmp.Compare(a.Key, b.Key) })
	if len(s.command) > 0 {
		f = append(f, runfile.Setting{Key: commandKey, Values: s.command, List: true})
	}
	return f
}

// args returns the arguments of a run with these settings and some more flags, whatever the run file says by then.
func (s *settings) args(more ...string) []string {
	args := append([]string{"run", "--no-file", "--project", s.app.Project.Dir()}, more...)
	for _, given := range s.file() {
		for _, value := range given.Values {
			if given.Key != commandKey {
				args = append(args, "--"+given.Key+"="+value)
			}
		}
	}
	if len(s.command) > 0 {
		args = append(append(args, "--"), s.command...)
	}
	return args
}

// rival returns the key that says the same thing in another way, or "".
func rival(key string) string {
	return map[string]string{"once": "max-turns", "max-turns": "once", goalKey: "all-goals", "all-goals": goalKey}[key]
}

// take sets from the run file what was not typed.
func (s *settings) take(f runfile.File) error {
	untyped := slices.DeleteFunc(slices.Clone(f), func(saved runfile.Setting) bool { return s.has(saved.Key) || s.has(rival(saved.Key)) })
	for _, saved := range untyped {
		if err := s.set(saved); err != nil {
			return runfile.Mistake(err)
		}
		s.lines[saved.Key] = saved.Line
	}
	return nil
}

func (s *settings) set(saved runfile.Setting) error {
	flag, values := s.flags[saved.Key], saved.Values
	wrong := func(format string, args ...any) error { return typed.Wrong(saved.Line, format, args...) }
	switch {
	case saved.Key == commandKey && !saved.List && strings.ContainsAny(values[0], " \t\n"):
		return wrong("command is a list of words, as in [./agent.sh, --fast], or [sh, -c, LINE] for a line of shell")
	case saved.Key == commandKey:
		s.command = values
		return nil
	case flag == nil && saved.Key != goalKey && saved.Key != agentKey:
		return wrong("there is no key %q; the keys are %s", saved.Key, words.And(s.keys()))
	case saved.Key == "agent":
		values = []string{strings.Join(values, ",")}
	case len(values) != 1 && (flag == nil || flag.Value.Type() != repeatable):
		return wrong("%s takes one value, and not a list", saved.Key)
	case saved.Key == goalKey:
		s.app.GoalID = values[0]
		return nil
	case saved.Key == agentKey:
		if err := kernel.CheckActor(values[0]); err != nil {
			return wrong("%s", err)
		}
		s.app.AgentID = values[0]
		return nil
	case flag.Value.Type() == "bool":
		truth, known := map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}[strings.ToLower(values[0])]
		if !known {
			return wrong("%s is %q: give true or false", saved.Key, values[0])
		}
		values = []string{truth}
	}
	if len(values) == 0 {
		s.texts[saved.Key] = []string{}
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return wrong("%s is %q: %s", saved.Key, value, err)
		}
	}
	return nil
}

func (s *settings) keys() []string {
	keys := []string{commandKey, goalKey, agentKey}
	for name := range s.flags {
		keys = append(keys, name)
	}
	slices.Sort(keys)
	return keys
}
