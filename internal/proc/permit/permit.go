// Package permit says what an unattended agent may run without asking, in terms that suit
// every harness. It reads shell commands, and runs nothing.
package permit

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Permit allows one simple command, or one of the harness's own tools.
type Permit struct {
	Command string `json:"command,omitempty" yaml:"command,omitempty"`
	// Prefix allows any further arguments after the command.
	Prefix bool   `json:"prefix,omitempty" yaml:"prefix,omitempty"`
	Tool   string `json:"tool,omitempty" yaml:"tool,omitempty"`
	// Approved says that it rests on an approval, which the owner can take back.
	Approved bool `json:"approved,omitempty" yaml:"approved,omitempty"`
}

// Held is all that an agent was permitted, in a harness that denies it the rest.
type Held struct {
	Harness string   `json:"harness" yaml:"harness"`
	Permits []Permit `json:"permits,omitempty" yaml:"permits,omitempty"`
}

// Variable carries a [Held] to the loopx commands of a turn, so that they lend the agent no more.
const Variable = "LOOPX_RUN_PERMITS"

// Setting returns the variable with its value.
func (h Held) Setting() string {
	data, _ := json.Marshal(h) // it holds plain data only
	return Variable + "=" + string(data)
}

// FromEnv returns what the variable says, or nil without one.
func FromEnv(getenv func(string) string) *Held {
	text := getenv(Variable)
	if text == "" {
		return nil
	}
	held := &Held{}
	_ = json.Unmarshal([]byte(text), held) // what cannot be read permits nothing
	return held
}

// Loopx returns the permits for the commands of loopx's that a turn needs. None of them
// runs a command of the agent's but as a check or with --run.
func Loopx() (permits []Permit) {
	for _, name := range []string{"todo", "gate", "message", "quota", "refresh-state", "status", "history", "remember", "forget", "verify", "goal show", "help"} {
		permits = append(permits, Permit{Command: "loopx " + name, Prefix: true})
	}
	return permits
}

// toolSuffix marks a tool in the name of a permit. No command's name has a bracket.
const toolSuffix = " (a tool)"

// String returns the name by which a person is asked for it.
func (p Permit) String() string {
	if p.Tool != "" {
		return p.Tool + toolSuffix
	}
	return p.Command
}

// Parse returns the permit with a name: a tool, or a command with any further arguments. It
// takes only plain words, which no harness reads as a pattern or as the end of a rule.
func Parse(name string) (Permit, bool) {
	if tool, isTool := strings.CutSuffix(name, toolSuffix); isTool {
		return Permit{Tool: tool}, isPlain(tool)
	}
	words := strings.Fields(name)
	return Permit{Command: strings.Join(words, " "), Prefix: true}, len(words) > 0 && !slices.ContainsFunc(words, func(w string) bool { return !isPlain(w) })
}

func isPlain(word string) bool {
	plain, _ := regexp.MatchString(`^[\w./:=@+-]{1,80}$`, word) // the pattern is sound
	return plain
}

// ForCheck returns the permits to run a check as it is written, and in no other way.
func ForCheck(line string) (permits []Permit) {
	calls, _ := parse(line)
	for _, c := range calls {
		if c.program() != "loopx" {
			permits = append(permits, Permit{Command: c.text})
		}
	}
	return permits
}

// ToAskFor returns the names of the permits that a denied command line lacked. Each is a
// program with its subcommand or first operand, or with its leading options.
func ToAskFor(line string, held []Permit) []string {
	calls, simple := parse(line)
	calls = slices.DeleteFunc(calls, func(c call) bool { return c.isAmong(held) })
	// A harness lets most that only look run unasked. So the cause was rather another, an expansion or a redirection.
	if others := slices.DeleteFunc(slices.Clone(calls), call.onlyLooks); len(others) > 0 || !simple {
		calls = others
	}
	var names []string
	for _, c := range calls {
		if name := c.name(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Approvals returns the names of the approved permits on which a command line relies.
func Approvals(permits []Permit, line string) (names []string) {
	calls, _ := parse(line)
	lasting := slices.DeleteFunc(slices.Clone(permits), func(p Permit) bool { return p.Approved })
	for _, c := range calls {
		at := slices.IndexFunc(permits, c.isAllowedBy)
		if at >= 0 && !c.onlyLooks() && !c.isAmong(lasting) {
			names = append(names, permits[at].Command)
		}
	}
	return names
}

// Covers reports whether a command line does only what the permits allow, or only looks.
func Covers(permits []Permit, line string) bool {
	calls, simple := parse(line)
	return simple && !slices.ContainsFunc(calls, func(c call) bool { return c.program() == "loopx" || !c.onlyLooks() && !c.isAmong(permits) })
}

// call is a simple command without its redirections: its text, and its words as they were written.
type call struct {
	text  string
	words []string
}

func (c call) program() string { return c.words[0][strings.LastIndex(c.words[0], "/")+1:] }

// name returns the words by which to ask for the call, or "". Where loopx would run another
// command, they reach into that one: a yes to fewer would allow any command, and not say so.
func (c call) name() string {
	start := 0
	if c.program() == "loopx" && (len(c.words) == 1 || !isPlain(c.words[1]) || c.words[1][0] == '-' || slices.Contains([]string{"effect", "run", "service"}, c.words[1])) {
		if start = slices.Index(c.words, "--") + 1; start == 0 {
			return ""
		}
	}
	end := 0
	for end < len(c.words) && isPlain(c.words[end]) && (end < start+2 || strings.HasPrefix(c.words[end-1], "-")) {
		end++
	}
	if end <= start {
		return ""
	}
	return strings.Join(c.words[:end], " ")
}

// onlyLooks reports whether the program can neither write, nor run another, nor reach the network.
func (c call) onlyLooks() bool {
	return slices.Contains([]string{"cat", "cd", "cmp", "cut", "diff", "echo", "false", "grep", "head", "ls", "pwd", "tail", "tr", "true", "wc"}, c.words[0]) ||
		(c.words[0] == "test" || c.words[0] == "[") && !strings.ContainsAny(strings.Join(c.words[1:], ""), "[\\") // bash would evaluate a subscript
}

func (c call) isAmong(permits []Permit) bool { return slices.ContainsFunc(permits, c.isAllowedBy) }

func (c call) isAllowedBy(p Permit) bool {
	return c.text == p.Command || p.Prefix && strings.HasPrefix(c.text, p.Command+" ")
}

// parse returns a line's calls. It reports whether the line is nothing but those, joined by
// operators, with no expansion and no redirection to a file.
func parse(line string) (calls []call, simple bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, false
	}
	source := func(n syntax.Node) string { return line[n.Pos().Offset():n.End().Offset()] }
	simple = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			var words []string
			for _, assign := range node.Assigns {
				words = append(words, source(assign))
			}
			for _, word := range node.Args {
				words = append(words, source(word))
			}
			if len(node.Args) > 0 {
				calls = append(calls, call{strings.Join(words, " "), words})
			} else {
				simple = false // it sets a variable, such as PATH
			}
		case *syntax.Redirect:
			to := node.Word.Lit()
			simple = simple && (to == "/dev/null" || node.Op == syntax.DplOut && (to == "1" || to == "2"))
		case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Assign, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			simple = false
		}
		return true
	})
	return calls, simple
}
