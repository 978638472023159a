package guard

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	shells       = "sh bash dash zsh ksh"
	interpreters = "python pypy node nodejs tsx ts-node ruby perl php lua Rscript java"
	runners      = "pytest py.test unittest doctest jest vitest mocha ava tap tape rspec bats prove shellspec"
	wrappers     = "env timeout xargs exec command time nice nohup stdbuf sudo xvfb-run valgrind npx bunx uvx cross-env dotenv c8 nyc"
	filters      = "cat head tail wc sort uniq cut tr sed awk ls stat file"
	harmless     = ": true false exit return set unset shift trap wait sleep read mkdir mktemp rm cp mv touch chmod break continue"
	toolWords    = "scripts tools hack" // directories of scripts that serve the work
)

// call walks one simple command, whose arguments came from from, and returns its output.
// In the output's programs, "" is one that is no file of the repository.
func (w *walker) call(args []string, from value, sc *scope) value {
	for len(args) > 0 && (args[0] == "" || args[0] == unknown) {
		w.runsTests = w.runsTests || args[0] == unknown
		args = args[1:]
	}
	if len(args) == 0 || w.spent(*sc) {
		return value{}
	}
	name, rest := path.Base(args[0]), args[1:]
	if unversioned := strings.TrimRight(name, "0123456789."); oneOf(unversioned, interpreters) {
		name = unversioned
	}
	operands := slices.DeleteFunc(slices.Clone(rest), isOption)
	first := append(operands, "")[0]
	if _, ok := w.funcs[args[0]]; ok {
		return w.callFunction(args, from, *sc)
	}
	if program := w.locate(args[0], *sc); program != "" {
		w.configure(name, nil, *sc)
		return w.execute(program, rest, false, *sc)
	}
	if w.configure(name, rest, *sc) {
		return value{text: unknown}
	}
	switch {
	case oneOf(name, harmless):
		return value{}
	case name == "popd" || name == "cd" && slices.Contains(rest, "-"):
		sc.dir = cmp.Or(sc.left, sc.dir)
		return value{}
	case oneOf(name, "cd pushd"):
		sc.left, sc.dir = sc.dir, sc.abs(first+"/.")
		return value{}
	case name == "awk" && option(rest, "-f") != "":
		return w.execute(option(rest, "-f"), nil, false, *sc)
	case name == "pwd":
		return value{text: sc.dir}
	case name == "dirname":
		return value{text: path.Dir(first)}
	case oneOf(name, "realpath readlink"):
		return value{text: sc.abs(first)}
	case name == "git" && first == "rev-parse":
		return value{text: top}
	case oneOf(name, "echo printf"):
		from.text = strings.Join(operands, " ")
		return from
	case name == "tee":
		w.written[sc.abs(first)] = sc.stdin.programs
		return sc.stdin
	case oneOf(name, "test [ grep egrep fgrep rg jq yq diff cmp "+filters):
		return w.look(name, rest, from, *sc)
	case name == "find":
		found := path.Join(first, "**", option(rest, "-name"))
		if i := slices.Index(rest, "-exec"); i >= 0 && option(rest, "-name") != "" {
			return w.script(strings.ReplaceAll(strings.Join(rest[i+1:], " "), "{}", found), *sc)
		}
		return value{text: found}
	case oneOf(name, wrappers):
		return w.unwrap(name, rest, from, *sc)
	case oneOf(name, "uv poetry pipenv pdm hatch coverage bundle deno") && oneOf(first, "run exec"):
		w.settings = append(w.settings, "tool."+name+".scripts", "tool."+name+".envs")
		if name == "coverage" {
			return w.interpret("python", rest[slices.Index(rest, first)+1:], *sc)
		}
		return w.unwrap(name, rest[slices.Index(rest, first)+1:], from, *sc)
	case name == "eval":
		return w.source(strings.Join(rest, " "), sc)
	case args[0] == "." || name == "source":
		if file, ok := sc.resolve(first); ok && !w.subjects[file] {
			if !isSourcedSubject(file, sc.file) {
				w.guard(first, *sc)
			}
			defer func(caller string) { sc.file = caller }(sc.file)
			sc.file, w.runsTests = file, true
			w.source(w.text(file), sc)
		}
		return value{}
	case oneOf(name, shells+" "+interpreters):
		return w.interpret(name, rest, *sc)
	case oneOf(name, "make gmake just task"):
		return w.runTargets(name, rest, *sc)
	case oneOf(name, "npm yarn pnpm bun turbo nx lerna run-s run-p npm-run-all concurrently"):
		return w.runPackage(name, rest, *sc)
	case oneOf(name, "go cargo") && oneOf(first, "vet clippy fmt"):
		w.configure(strings.Replace(first, "fmt", "rustfmt", 1), nil, *sc)
		return value{text: unknown}
	case name == "go" && first == "run" && len(operands) > 1 && namesCheck(operands[1]):
		w.guard(operands[1], *sc)
	case oneOf(name, "cc gcc clang c++ g++ clang++"):
		for _, source := range operands {
			if oneOf(strings.TrimSuffix(path.Base(source), path.Ext(source)), "check verify") {
				w.guard(source, *sc)
			}
		}
	case oneOf(name, "pytest py.test"):
		w.runPytest(rest, *sc)
	case name == "unittest":
		w.runUnittest(rest, *sc)
	case name == "doctest":
		w.runDoctest(operands, *sc)
	case oneOf(name, runners):
		w.guardTests(rest, *sc)
	}
	w.runsTests = true
	return value{text: unknown, programs: []string{""}}
}

// locate returns the file of the repository that a command's name stands for, or "".
// It guards the places on PATH where a new file would take the program's place.
func (w *walker) locate(name string, sc scope) string {
	_, local := sc.resolve(name)
	if !local || strings.Contains(name, "venv/") || strings.Contains(name, "node_modules/") {
		return ""
	}
	if strings.Contains(name, "/") {
		return name
	}
	for dir := range strings.SplitSeq(sc.vars["PATH"].text, ":") {
		file, ok := sc.resolve(path.Join(dir, name))
		if ok && dir != "" && dir != unknown {
			if w.exists(file) {
				return path.Join(top, file)
			}
			w.guard(path.Join(dir, name), sc)
		}
	}
	if oneOf(path.Ext(name), ".sh .py .js .mjs .ts .rb") { // as in "uv run check.py"
		return name
	}
	return ""
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// options returns the values of the named options, written as "-f x" or "-f=x".
func options(args []string, names string) (values []string) {
	for i, arg := range args {
		name, attached, ok := strings.Cut(arg, "=")
		if ok && oneOf(name, names) {
			values = append(values, attached)
		} else if oneOf(arg, names) && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

func option(args []string, names string) string {
	return append(options(args, names), "")[0]
}

// unwrap walks the command that a wrapper such as env or timeout starts.
func (w *walker) unwrap(name string, args []string, from value, sc scope) value {
	if name == "command" && slices.Contains(args, "-v") {
		return value{text: unknown}
	}
	if name == "xargs" {
		var out value
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "{}" })
		for _, item := range strings.Fields(cmp.Or(sc.stdin.text, unknown)) {
			out.append(w.unwrap("", append(args, item), from, sc))
		}
		return out
	}
	for len(args) > 1 {
		switch arg := args[0]; {
		case oneOf(arg, "-C --chdir --directory"):
			sc.dir, args = sc.abs(args[1]), args[2:]
		case oneOf(arg, "-u -s -e --signal --with --extra --group --package --python --reporter"):
			args = args[2:]
		case isOption(arg) || strings.Contains(arg, "=") || strings.Trim(arg, "0123456789.smh") == "" && !oneOf(arg, shells):
			args = args[1:]
		default:
			return w.call(args, from, &sc)
		}
	}
	return w.call(args, from, &sc)
}

// interpret walks a call of a shell or of a language's interpreter.
func (w *walker) interpret(name string, args []string, sc scope) value {
	const preloads = "-r --require --import --loader --experimental-loader"
	shell := oneOf(name, shells)
	if !shell {
		for _, module := range options(args, preloads) {
			w.guardExisting(module, sc)
		}
	}
	for i := 0; i < len(args); i++ {
		arg, next := args[i], append(args[i+1:len(args):len(args)], "")[0]
		letters := isOption(arg) && !strings.HasPrefix(arg, "--")
		switch {
		case shell && letters && strings.Contains(arg, "c"):
			return w.script(next, sc.withArguments(sc.file, args[min(i+3, len(args)):]))
		case shell && arg == "-n", arg == "--check":
			return w.look("cat", args, value{}, sc)
		case shell && letters && strings.HasSuffix(arg, "o"), oneOf(arg, "-W -X -I -cp -classpath"), !shell && oneOf(arg, preloads):
			i++
		case arg == "-m" && oneOf(name, "python pypy"):
			return w.runModule(next, args[min(i+2, len(args)):], sc)
		case arg == "--run":
			return w.runPackage("npm", args[i+1:], sc)
		case arg == "--test":
			return w.call(append([]string{"tap"}, args[i+1:]...), value{}, &sc)
		case !shell && oneOf(arg, "-c -e -p --eval -jar -"):
			args = nil
		case !isOption(arg):
			return w.execute(arg, args[i+1:], shell, sc)
		}
	}
	w.runsTests = true
	if shell {
		for _, file := range sc.stdin.files {
			w.execute(file, nil, true, sc)
		}
		w.script(sc.stdin.text, scope{file: sc.file, dir: sc.dir, depth: sc.depth})
	}
	return value{text: unknown, programs: []string{""}}
}

// execute guards a program of the repository unless it is the check's subject, and walks it if it is a shell script.
func (w *walker) execute(name string, args []string, shell bool, sc scope) value {
	w.runsTests = true
	file, ok := sc.resolve(name)
	if !ok {
		return value{text: unknown, programs: []string{""}}
	}
	for _, suffix := range []string{".js", "/index.js", "/__main__.py"} {
		if !w.exists(file) && w.exists(file+suffix) {
			name, file = name+suffix, file+suffix
		}
	}
	out := value{text: unknown, programs: []string{file}}
	for _, output := range options(args, "-o --out --output") {
		w.written[sc.abs(output)] = out.programs
	}
	if isTestCase(sc.file) && !hasWord(path.Dir(file), toolWords) {
		w.judge(out, sc) // what a test case starts is what it tests
	}
	if w.subjects[file] {
		return out
	}
	w.guard(name, sc)
	source := w.text(file)
	line, _, _ := strings.Cut(source, "\n")
	if shell || strings.HasPrefix(line, "#!") && hasWord(line, shells) || path.Ext(file) == ".sh" {
		w.script(source, sc.withArguments(file, args))
	}
	return out
}

func isTestCase(file string) bool {
	return strings.HasSuffix(file, "_test.sh") || strings.HasPrefix(path.Base(file), "test_")
}

// isSourcedSubject reports whether a file that a script sources is what that script tests,
// and no helper of its own.
func isSourcedSubject(file, script string) bool {
	return hasWord(script, testWords) && !namesCheck(file) && !hasWord(file, toolWords+" common helper helpers env setup")
}

// judge notes that a verdict is made of the value. The programs in it are the check's subjects, unless they are checks
// themselves, and the files beside them say what is expected.
func (w *walker) judge(v value, sc scope) {
	for _, program := range v.programs {
		w.subjects[program] = !namesCheck(program)
	}
	for _, file := range v.files {
		if len(v.programs) > 0 || hasWord(file, "expected golden want") {
			w.guard(file, sc)
		}
	}
}

// look walks a command that only reads, and returns its output.
func (w *walker) look(name string, args []string, from value, sc scope) value {
	read := w.contents(args, sc)
	out := value{text: unknown, programs: slices.Concat(from.programs, sc.stdin.programs, read.programs), files: from.files}
	switch {
	case oneOf(name, "diff cmp"):
		out.files = slices.Concat(read.files, sc.stdin.files)
		old := slices.DeleteFunc(slices.Clone(out.files), func(name string) bool { file, _ := sc.resolve(name); return !w.exists(file) })
		if len(out.programs) == 0 && len(old) == 1 && len(out.files) > 1 { // the other is yet to be made
			out = value{programs: []string{""}, files: old}
		}
		w.judge(out, sc)
		return value{}
	case name == "ls":
		out.text = strings.Join(slices.DeleteFunc(slices.Clone(args), isOption), " ")
	case name == "cat":
		out.files = read.files
	case !oneOf(name, filters) && !slices.Contains(args, "-v"):
		w.judge(out, sc)
	}
	if oneOf(name, "grep egrep fgrep rg jq sed") && len(out.programs)+len(read.files) > 1 {
		w.guard(option(args, "-f --file"), sc)
	}
	for _, name := range slices.Concat(read.files, sc.stdin.files) {
		if file, ok := sc.resolve(name); ok {
			w.inspected.add("/" + file)
		} else if name == top {
			w.inspected.add(expand(sourceFiles)...)
		}
	}
	return out
}

// configure guards the configuration of the program, and reports whether that is a linter.
func (w *walker) configure(name string, args []string, sc scope) bool {
	files, linter := runnerFiles(name), false
	for line := range strings.Lines(linters) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line)+" ", name+" "); ok && name != "" {
			var keys string
			files, keys, _ = strings.Cut(rest, "|")
			w.settings, linter = append(w.settings, strings.Fields(keys)...), true
		}
	}
	for _, pattern := range expand(files) {
		w.reached.add(pattern)
		if file, ok := sc.resolve(pattern); ok && !linter && !strings.ContainsAny(pattern, "*/") {
			w.followMentions(w.text(file), sc)
		}
	}
	var named []string
	switch {
	case linter:
		named = options(args, "-c --config --config-file --rcfile --project --ignore-path")
		w.inspected.add(expand(sourceFiles)...)
	case files != "" || oneOf(name, runners):
		named = options(args, "-c --config -r --require -p")
	}
	for _, file := range named {
		w.followMentions(w.guardExisting(file, sc), sc)
	}
	if oneOf(name, "actionlint yamllint") {
		w.inspected.add("/.github/workflows/")
	}
	return linter
}

// guardExisting guards a file, or a module by its name, if it exists and is not shared with other tools, and returns its text.
func (w *walker) guardExisting(name string, sc scope) string {
	for _, try := range []string{name, name + ".js", name + ".ts", name + ".rb", strings.ReplaceAll(name, ".", "/") + ".py"} {
		if file, ok := sc.resolve(try); ok && w.exists(file) && !oneOf(path.Base(file), "pyproject.toml setup.cfg package.json") {
			w.guard(try, sc)
			return w.text(file)
		}
	}
	return ""
}

// guardTests guards what a test runner is told to run, where that follows no convention.
func (w *walker) guardTests(args []string, sc scope) {
	if slices.ContainsFunc(args, func(arg string) bool { return oneOf(arg, "--findRelatedTests related") }) {
		return
	}
	covered := options(args, "--cov --collectCoverageFrom --ignore -k -t")
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "::")
		if isOption(arg) || slices.Contains(covered, arg) {
			continue
		}
		if strings.Contains(name, ".") { // a bare word is a filter
			w.guardExisting(name, sc)
		}
		if dir, _, _ := strings.Cut(path.Clean(name), "/"); oneOf(dir, "spec specs checks") {
			w.guard(name, sc)
		}
	}
}

// followMentions guards the scripts, set-up files and linters named in a runner's configuration, in whatever language.
func (w *walker) followMentions(text string, sc scope) {
	if text == "" || w.spent(sc) {
		return
	}
	sc.depth++
	for _, word := range regexp.MustCompile(`[\w./-]+`).FindAllString(strings.ReplaceAll(text, "<rootDir>", "."), -1) {
		switch {
		case path.Ext(word) == ".sh":
			w.execute(word, nil, true, sc)
		case word != "setup.py" && word != "setup.cfg" && strings.Contains(word, ".") &&
			hasWord(word, testWords+" setup teardown environment scripts"):
			w.guardExisting(word, sc)
		case strings.Contains(linters, "\n"+word+" "):
			w.configure(word, nil, sc)
		}
	}
}
