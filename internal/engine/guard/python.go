package guard

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// runModule walks "python -m", which looks first in the working directory and on PYTHONPATH: for the module, and for what
// that imports.
func (w *walker) runModule(module string, args []string, sc scope) value {
	file := strings.ReplaceAll(module, ".", "/")
	out := w.execute(file+".py", nil, false, sc)
	if own, _ := sc.resolve(file); w.exists(own+"/__main__.py") || w.exists(own+".py") {
		out.append(w.execute(file+"/__main__.py", nil, false, sc))
		return out
	}
	if !oneOf(module, runners+" coverage tox nox") && !strings.Contains(linters, "\n"+module+" ") {
		return out // the work may be to write it
	}
	for dir := range strings.SplitSeq(".:"+sc.vars["PYTHONPATH"].text, ":") {
		for _, name := range expand("{" + file + ",unittest,_pytest,pluggy,iniconfig,argparse}{,.py}") {
			name = path.Join(dir, name)
			if own, _ := sc.resolve(name); dir != unknown && !w.exists(own) && !w.exists(own+"/__init__.py") {
				w.guard(name, sc)
			}
		}
	}
	return w.call(append([]string{module}, args...), value{}, &sc)
}

// runPytest guards what pytest's arguments and settings make tests of, and the plugins that they load.
func (w *walker) runPytest(args []string, sc scope) {
	added := w.pytestSetting("addopts", sc)
	for _, plugin := range options(added, "-p") {
		w.guardExisting(plugin, sc)
	}
	all := slices.Concat(added, args)
	for _, pattern := range slices.Concat(w.pytestSetting("python_files", sc), options(all, "--doctest-glob")) {
		w.guardNamed(pattern, sc)
	}
	if slices.Contains(all, "--doctest-modules") {
		w.doctests = true // and the files that it is given may be the code
		return
	}
	w.guardTests(args, sc)
}

// pytestSetting returns the words of a setting, from each file in the directory that may have it.
func (w *walker) pytestSetting(key string, sc scope) (words []string) {
	for _, name := range expand("{,.}pytest.{ini,toml} pyproject.toml tox.ini setup.cfg") {
		file, _ := sc.resolve(name)
		text := w.text(file)
		if !strings.Contains(text, key) {
			continue
		}
		// A value goes on over the lines that are indented.
		for _, match := range regexp.MustCompile(`(?m)^[ \t]*`+key+`\s*=(.*(?:\n[ \t].*)*)`).FindAllStringSubmatch(text, -1) {
			words = append(words, strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(space+`"',[]`, r) })...)
		}
	}
	return words
}

// guardNamed guards the files, at any depth, whose names match a runner's pattern, unless that is all the code.
func (w *walker) guardNamed(pattern string, sc scope) {
	if pattern != "*.py" && strings.Contains(pattern, ".") {
		w.guard("**/"+pattern, sc)
	}
}

// runUnittest guards the files that unittest discovers, and the modules of the tests that it is told to run.
func (w *walker) runUnittest(args []string, sc scope) {
	w.guardNamed(cmp.Or(option(args, "-p --pattern"), "test*.py"), sc)
	w.guardTests(args, sc)
	for _, name := range slices.DeleteFunc(slices.Clone(args), isOption) {
		for ; name != "" && !slices.Contains(options(args, "-k"), name); name = strings.TrimSuffix(name, cmp.Or(path.Ext(name), name)) {
			w.guardExisting(strings.ReplaceAll(name, ".", "/")+".py", sc)
		}
	}
}

// runDoctest guards the examples in Python files, and the whole of any other file that doctest is given.
func (w *walker) runDoctest(files []string, sc scope) {
	w.doctests = true
	for _, file := range files {
		if path.Ext(file) != ".py" {
			w.guard(file, sc)
		}
	}
}

// parsePython guards the docstrings that have examples. Each class and function is a node, up to the next one.
func parsePython(text string) (root node, ok bool) {
	s := newSpan(text, `#[^\n]*`, `""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`)
	docstring := regexp.MustCompile(`^\s*[rRuU]?_+[ \t\r]*(\n|$)`)
	headers := regexp.MustCompile(`(?ms)^[ \t]*(?:async +)?(?:def|class) +(\w+).*?:[ \t\r]*\n`).FindAllStringSubmatchIndex(s.code, -1)
	n, start := node{key: "."}, 0
	for _, header := range append(headers, slices.Repeat([]int{len(text)}, 4)) {
		body := s.cut(start, header[0])
		if doc := body.text[:len(docstring.FindString(body.code))]; strings.Contains(doc, ">>>") {
			n.children, body = []node{{head: doc, guarded: true}}, body.cut(len(doc), len(body.text))
		}
		n.children = append(n.children, node{key: ".", head: body.text})
		root.children = append(root.children, n)
		n, start = node{key: text[header[2]:header[3]], head: text[header[0]:header[1]]}, header[1]
	}
	return root, true
}
