package guard

import (
	"maps"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	top     = "/<top>" // stands for the repository's top in absolute paths
	unknown = "*"      // stands for text that only a run would tell

	maxDepth = 16
	maxSteps = 20000
	maxText  = 4096
)

// A walker fills a Set by reading a command as a shell would, down every branch.
type walker struct {
	*Set
	subjects map[string]bool // programs whose output is judged
	funcs    map[string]function
	written  map[string][]string // the programs whose output is in each file
	outputs  map[string]value    // of the scripts walked so far
	steps    int
	cutShort bool // a bound was reached
}

// A function is a shell function, and the library that it was sourced from, if any.
type function struct {
	body    *syntax.Stmt
	library string
}

// A scope is the state of one shell.
type scope struct {
	file  string // the script, or "" in the command itself
	dir   string
	left  string // the directory before the last cd
	vars  map[string]value
	stdin value
	depth int
}

// A value is a word or an output, and where it came from.
type value struct {
	text     string
	programs []string
	files    []string
}

func (v *value) append(next value) {
	if len(v.text)+len(v.programs)+len(v.files) < maxText {
		v.text += next.text
		v.programs = append(v.programs, next.programs...)
		v.files = append(v.files, next.files...)
	}
}

func (sc scope) abs(name string) string {
	if rest, ok := strings.CutPrefix(name, unknown+"/"); ok {
		return path.Join(top, rest) // most often it is the top
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(sc.dir, name)
}

// resolve returns the path from the top, and whether name is a path in the repository.
func (sc scope) resolve(name string) (string, bool) {
	file, ok := strings.CutPrefix(sc.abs(name), top+"/")
	return file, ok && strings.Trim(name, "*./-") != ""
}

// guard adds a file, directory or glob to the set.
func (w *walker) guard(name string, sc scope) {
	file, ok := sc.resolve(name)
	if !ok {
		return
	}
	if strings.HasPrefix(name, unknown+"/") {
		file = "**/" + file
	}
	w.reached.add("/" + file)
	if strings.Contains(file, "[") {
		w.reached.add("/" + strings.ReplaceAll(file, "[", `\[`))
	}
}

// script walks shell source in a shell of its own, and returns its output.
func (w *walker) script(source string, sc scope) value {
	key := strings.Join([]string{source, sc.file, sc.dir, sc.vars["@"].text}, "\x01")
	if out, ok := w.outputs[key]; ok {
		return out
	}
	vars := map[string]value{}
	maps.Copy(vars, sc.vars)
	sc.vars, w.outputs[key] = vars, value{}
	w.outputs[key] = w.source(source, &sc)
	return w.outputs[key]
}

// spent counts a step, and reports whether the walk has gone too far.
func (w *walker) spent(sc scope) bool {
	w.steps++
	tooFar := w.steps > maxSteps || sc.depth >= maxDepth
	w.cutShort = w.cutShort || tooFar
	return tooFar
}

// source walks shell source in the given shell. What does not parse is taken line by line, and then by its words.
func (w *walker) source(source string, sc *scope) (out value) {
	if w.spent(*sc) {
		return out
	}
	sc.depth++
	defer func() { sc.depth-- }()
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	switch {
	case err == nil:
		return w.walk(file, sc)
	case strings.Contains(source, "\n"):
		for line := range strings.SplitSeq(source, "\n") {
			out.append(w.source(line, sc))
		}
		return out
	}
	return w.call(strings.Fields(source), value{}, sc)
}

// walk returns the output or the text of a node.
func (w *walker) walk(root syntax.Node, sc *scope) (out value) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			out.append(w.statement(n, sc))
		case *syntax.CallExpr:
			for _, assign := range n.Assigns {
				w.walk(assign, sc)
			}
			args, from := w.fields(n.Args, sc)
			out.append(w.call(args, from, sc))
		case *syntax.BinaryCmd:
			if n.Op != syntax.Pipe && n.Op != syntax.PipeAll {
				return true
			}
			right := *sc
			right.stdin = w.walk(n.X, sc)
			out.append(w.walk(n.Y, &right))
		case *syntax.Subshell:
			out.append(w.subshell(n.Stmts, *sc))
		case *syntax.CmdSubst:
			out.append(w.subshell(n.Stmts, *sc))
		case *syntax.ProcSubst:
			out.append(value{text: "-", programs: w.subshell(n.Stmts, *sc).programs})
		case *syntax.TestClause:
			w.judge(w.walk(n.X, sc), *sc)
		case *syntax.FuncDecl:
			f := function{body: n.Body}
			if sc.vars["0"].text != path.Join(top, sc.file) && !hasWord(sc.file, toolWords+" common helper helpers") {
				f.library = sc.file
			}
			if n.Name != nil {
				w.funcs[n.Name.Value] = f
			}
			w.subshell([]*syntax.Stmt{n.Body}, sc.withArguments(sc.file, nil))
		case *syntax.CaseClause:
			w.judge(w.walk(n.Word, sc), *sc)
			return true
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				sc.vars[n.Name.Value] = w.walk(n.Value, sc)
			}
		case *syntax.ForClause:
			loop, ok := n.Loop.(*syntax.WordIter)
			if !ok || len(loop.Items) == 0 {
				return true
			}
			items, _ := w.fields(loop.Items, sc)
			for i := 0; i < len(items) && !w.spent(*sc); i++ {
				sc.vars[loop.Name.Value] = value{text: items[i]}
				out.append(w.subshell(n.Do, *sc))
			}
		case *syntax.ParamExp:
			out.append(w.parameter(n, sc))
		case *syntax.Lit:
			out.append(value{text: n.Value})
		case *syntax.SglQuoted:
			out.append(value{text: n.Value})
		default:
			return true
		}
		return false
	})
	return out
}

func (w *walker) subshell(stmts []*syntax.Stmt, sc scope) value {
	return w.walk(&syntax.Block{Stmts: stmts}, &sc)
}

// statement walks a command with its redirections.
func (w *walker) statement(stmt *syntax.Stmt, sc *scope) value {
	if stmt.Cmd == nil {
		return value{}
	}
	defer func(stdin value) { sc.stdin = stdin }(sc.stdin)
	var input, output string
	for _, r := range stmt.Redirs {
		word := w.walk(r.Word, sc)
		switch {
		case r.Op == syntax.RdrIn:
			input, sc.stdin = word.text, w.contents([]string{word.text}, *sc)
		case r.Op == syntax.WordHdoc:
			sc.stdin = word
		case r.Hdoc != nil:
			sc.stdin = w.walk(r.Hdoc, sc)
		case oneOf(r.Op.String(), "> >> &>") && (r.N == nil || r.N.Value == "1"):
			output = word.text
		}
	}
	out := w.walk(stmt.Cmd, sc)
	if len(out.programs) > 0 && out.programs[0] != "" && w.written[sc.abs(input)] == nil {
		w.guard(input, *sc) // what a program of the repository is tried on
	}
	if output == "" {
		return out
	}
	w.written[sc.abs(output)] = out.programs
	return value{}
}

// contents returns what reading the files gives.
func (w *walker) contents(names []string, sc scope) value {
	out := value{text: unknown}
	for _, name := range names {
		if programs := w.written[sc.abs(name)]; len(programs) > 0 {
			out.programs = append(out.programs, programs...)
		} else if !strings.HasPrefix(name, "-") {
			out.files = append(out.files, sc.abs(name))
		}
	}
	return out
}

// fields returns the arguments that words give, and where they came from. A NUL parts the items of a list.
func (w *walker) fields(words []*syntax.Word, sc *scope) (args []string, from value) {
	for _, word := range words {
		v := w.walk(word, sc)
		from.append(value{programs: v.programs, files: v.files})
		switch word.Parts[0].(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			v.text = strings.Join(strings.Fields(v.text), "\x00")
		}
		args = append(args, strings.Split(v.text, "\x00")...)
	}
	return args, from
}

func (w *walker) parameter(p *syntax.ParamExp, sc *scope) value {
	if p.Param == nil {
		return value{text: unknown}
	}
	v, set := sc.vars[p.Param.Value]
	switch name := p.Param.Value; {
	case name == "PWD":
		v.text = sc.dir
	case name == "BASH_SOURCE":
		v.text = path.Join(top, sc.file)
	case (!set || v.text == unknown) && p.Exp != nil && p.Exp.Word != nil && oneOf(p.Exp.Op.String(), "- :- = :="):
		return w.walk(p.Exp.Word, sc)
	case !set:
		v.text = unknown
	}
	if p.Exp != nil && p.Exp.Word != nil && p.Exp.Op == syntax.RemSmallSuffix && p.Exp.Word.Lit() == "/*" {
		v.text = path.Dir(v.text)
	}
	return v
}

// callFunction walks a shell function's body with its arguments.
func (w *walker) callFunction(args []string, from value, sc scope) value {
	f := w.funcs[args[0]]
	delete(w.funcs, args[0]) // it may call itself, or the program of its name
	defer func() { w.funcs[args[0]] = f }()
	sc = sc.withArguments(sc.file, args[1:])
	for i, arg := range args[1:] {
		sc.vars[strconv.Itoa(i+1)] = value{text: arg, programs: from.programs}
	}
	out := w.walk(f.body, &sc)
	if f.library != "" {
		out.programs = append(out.programs, f.library)
	}
	return out
}

// withArguments returns the scope in which a script or function of the file runs.
func (sc scope) withArguments(file string, args []string) scope {
	sc.vars = maps.Clone(sc.vars)
	if file != sc.file {
		sc.file, sc.vars["0"] = file, value{text: path.Join(top, file)}
	}
	sc.vars["@"], sc.vars["1"] = value{text: strings.Join(args, "\x00")}, value{text: unknown}
	for i, arg := range args {
		sc.vars[strconv.Itoa(i+1)] = value{text: arg}
	}
	return sc
}
