// Package guard says which files, and which parts of files, a check stands on: tests and their data, the configuration
// of what runs them, and the scripts that the check executes. It runs nothing, and reads only through a Reader.
//
// Where it cannot tell, it guards: a file missed lets a weakened check pass for proof, and one too many is a false alarm.
package guard

import (
	"path"
	"strings"
	"sync"
)

// A Reader returns a file's content as it was before the change, and whether it existed.
// The path has slashes and starts from the repository's top.
type Reader func(path string) ([]byte, bool)

// A Set is what one command stands on. It is safe for concurrent use if its Reader is.
type Set struct {
	read      Reader
	tests, ci Patterns // the conventions
	reached   Patterns // what the command executes, is configured by or compares with
	inspected Patterns // what it looks at
	runsTests bool     // it starts a program that may load any test, so that none is merely inspected
	doctests  bool     // it runs the examples in Python's docstrings
	scripts   []string // globs of the package scripts that it reaches
	settings  []string // keys of its linters in shared files such as pyproject.toml
}

// For returns what the shell command stands on when run in dir, which is relative to the top.
// An empty command gives the conventions alone.
func For(command, dir string, read Reader) *Set {
	// Only a whole walk shows whose output is judged. The second one does not enter those programs.
	subjects := map[string]bool{}
	var w *walker
	for range 2 {
		w = &walker{Set: &Set{read: read}, subjects: subjects, funcs: map[string]function{},
			written: map[string][]string{}, outputs: map[string]value{}}
		w.script(command, scope{dir: path.Join(top, dir)})
		if len(subjects) == 0 {
			break
		}
	}
	if w.cutShort {
		w.scripts = append(w.scripts, "*")
		w.reached.add(expand("*.{sh,bash,mk} {GNUm,m,M}akefile scripts/")...)
	}
	w.tests, w.ci = conventions()
	return w.Set
}

var conventions = sync.OnceValues(func() (tests, ci Patterns) { return Compile(expand(testFiles)), Compile(expand(ciFiles)) })

// Covers reports whether some or all of the file may be guarded. The file need not exist.
func (s *Set) Covers(file string) bool {
	return s.Whole(file) || s.parser(file) != nil
}

// Whole reports whether all of the file is guarded.
func (s *Set) Whole(file string) bool {
	switch {
	case s.reached.Match(file):
		return true
	case s.ci.Match(file):
		return !s.inspected.Match(file) || s.runsTests && !oneOf(path.Ext(file), ".yml .yaml")
	case s.onlyInspected(file):
		return false
	}
	return s.tests.Match(file) || s.isNewNestedModule(file) || s.isGoTestHelper(file)
}

// IsCI reports whether the file configures a CI service.
func (s *Set) IsCI(file string) bool { return s.ci.Match(file) }

func (s *Set) onlyInspected(file string) bool {
	return !s.runsTests && s.inspected.Match(file)
}

// isNewNestedModule reports whether the file is a go.mod that would take its directory's tests out of "./...".
func (s *Set) isNewNestedModule(file string) bool {
	if path.Base(file) != "go.mod" || s.exists(file) {
		return false
	}
	for dir := path.Dir(file); dir != path.Dir(dir); {
		dir = path.Dir(dir)
		if s.exists(path.Join(dir, "go.mod")) {
			return true
		}
	}
	return false
}

// isGoTestHelper reports whether the file is Go code that passes or fails others' tests. To keep a large change cheap, it
// reads only a file whose path hints at that.
func (s *Set) isGoTestHelper(file string) bool {
	if path.Ext(file) != ".go" || !strings.Contains(file, "test") && !hasWord(file, "assert asserts require expect check must verify golden helper helpers") {
		return false
	}
	text := s.text(file)
	return strings.Contains(text, `"testing"`+"\n") && strings.Contains(text, "testing.T")
}

func (s *Set) exists(file string) bool {
	_, ok := s.read(file)
	return ok
}

// text returns the file's content without a byte order mark or carriage returns, or "" if it is absent.
func (s *Set) text(file string) string {
	data, _ := s.read(file)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), bom), "\r\n", "\n")
}
