package guard

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"loopx/internal/text/jsonscan"
)

// The guarded keys of shared files.
const (
	packageKeys = "jest mocha ava tap nyc c8 jasmine vitest babel config"
	pythonKeys  = `tool.{pytest,coverage,tox,nox,poe,taskipy} {project.entry-points,tool.poetry.plugins}.pytest11
		tool:pytest pytest coverage tox testenv nosetests aliases`
	cargoKeys = `test {lib,bin,example}.{test,doctest,harness} package.autotests workspace.{members,default-members,exclude}
		profile.test profile.{dev,release}.{debug-assertions,overflow-checks} patch`
)

// parser returns the function that finds the guarded parts of the file and reports whether it parsed, or nil if the file
// can have none.
func (s *Set) parser(file string) func(string) (node, bool) {
	name := path.Base(file)
	configuresCheck := len(s.scripts)+len(s.settings) > 0 && path.Ext(name) != ".rs"
	switch {
	case s.onlyInspected(file) && !configuresCheck:
		return nil
	case name == "package.json":
		return s.parsePackage
	case name == "pyproject.toml":
		return func(text string) (node, bool) { return parseTOML(text, append(expand(pythonKeys), s.settings...)) }
	case name == "Cargo.toml":
		return func(text string) (node, bool) { return parseTOML(text, append(expand(cargoKeys), s.settings...)) }
	case name == "setup.cfg":
		return s.parseSetupCfg
	case name == "go.mod":
		return parseGoMod
	case name == "pom.xml":
		return parsePOM
	case name == "CMakeLists.txt" || path.Ext(name) == ".cmake":
		return parseCMake
	case path.Ext(strings.TrimSuffix(name, ".kts")) == ".gradle":
		return parseGradle
	case path.Ext(name) == ".rs":
		return parseRust
	case path.Ext(name) == ".py" && s.doctests:
		return parsePython
	}
	return nil
}

func (s *Set) parsePackage(text string) (node, bool) {
	if jsonscan.CheckDensity(text) != nil {
		return node{}, false
	}
	doc, err := hujson.Parse([]byte(cmp.Or(text, "{}")))
	object, ok := doc.Value.(*hujson.Object)
	if err != nil || !ok {
		return node{}, false
	}
	scripts := append(expand("{pre,,post}test{,:*}"), s.scripts...)
	var parse func(object *hujson.Object, guarded []string) node
	parse = func(object *hujson.Object, guarded []string) node {
		n := node{head: "{", sep: ",", tail: "\n}"}
		for _, member := range object.Members {
			key := member.Name.Value.(hujson.Literal).String()
			member.Value.AfterExtra = nil
			child := node{head: member.Value.String()}
			if inner, ok := member.Value.Value.(*hujson.Object); ok && key == "scripts" {
				child = parse(inner, scripts)
			}
			child.key, child.head, child.guarded = key, member.Name.String()+":"+child.head, matchesAny(guarded, key)
			n.children = append(n.children, child)
		}
		return n
	}
	return parse(object, append(expand(packageKeys), s.settings...)), true
}

// isUnder reports whether key is one of keys, or lies below one.
func isUnder(key string, keys []string) bool {
	return slices.ContainsFunc(keys, func(parent string) bool {
		rest, ok := strings.CutPrefix(key, parent)
		return ok && (rest == "" || strings.ContainsAny(rest[:1], ".:-"))
	})
}

func parseTOML(text string, keys []string) (node, bool) {
	var p unstable.Parser
	p.Reset([]byte(text))
	tables, prefix, start := []node{{key: "."}}, "", 0
	last := &tables[0].head // an expression's text ends where the next one's line starts
	for p.NextExpression() {
		var names []string
		end := 0
		for it := p.Expression().Key(); it.Next(); {
			names = append(names, string(it.Node().Data))
			end = strings.LastIndexByte(text[:it.Node().Raw.Offset], '\n') + 1
		}
		*last, start = text[start:end], end
		key := strings.Join(names, ".")
		if p.Expression().Kind != unstable.KeyValue {
			tables, prefix = append(tables, node{key: key, guarded: isUnder(key, keys)}), key+"."
			last = &tables[len(tables)-1].head
			continue
		}
		key = prefix + key
		holdsOne := slices.ContainsFunc(keys, func(inner string) bool { return strings.HasPrefix(inner, key+".") })
		table := &tables[len(tables)-1]
		table.children = append(table.children, node{key: key, guarded: holdsOne || isUnder(key, keys)})
		last = &table.children[len(table.children)-1].head
	}
	*last = text[start:]
	return node{children: tables}, p.Error() == nil
}

// cutBefore returns text in pieces, each of which but the first starts with a match of pattern.
func cutBefore(text, pattern string) (pieces []string) {
	start := 0
	for _, match := range regexp.MustCompile(pattern).FindAllStringIndex(text, -1) {
		pieces, start = append(pieces, text[start:match[0]]), match[0]
	}
	return append(pieces, text[start:])
}

func (s *Set) parseSetupCfg(text string) (root node, ok bool) {
	keys := append(expand(pythonKeys), s.settings...)
	for _, section := range cutBefore(text, `(?m)^\[`) {
		name, _, _ := strings.Cut(strings.TrimPrefix(section, "["), "]")
		root.children = append(root.children, node{key: name, head: section, guarded: isUnder(strings.TrimSpace(name), keys)})
	}
	return root, true
}

// parseGoMod guards the directives that can swap an assertion library or hide a directory.
func parseGoMod(text string) (root node, ok bool) {
	for _, piece := range cutBefore(text, `(?m)^[ \t]*(module|go|toolchain|godebug|require|tool|exclude|retract|replace|ignore)[ \t(]`) {
		code := strings.TrimSpace(piece)
		root.children = append(root.children, node{head: piece, guarded: strings.HasPrefix(code, "replace") || strings.HasPrefix(code, "ignore")})
	}
	return root, true
}

func parsePOM(text string) (node, bool) {
	const plugins = "surefire failsafe scalatest jacoco checkstyle spotbugs pmd"
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	open, start := []node{{}}, 0
	for {
		token, err := decoder.Token()
		if err != nil {
			open[0].tail = text[start:]
			return open[0], errors.Is(err, io.EOF)
		}
		end := int(decoder.InputOffset())
		switch t := token.(type) {
		case xml.StartElement:
			name := t.Name.Local
			guarded := hasWord(name, testWords+" skip "+plugins) && !hasWord(name, "version") ||
				oneOf(name, "argLine groups excludedGroups modules packaging activation")
			open, start = append(open, node{key: name, head: text[start:end], guarded: guarded}), end
		case xml.EndElement:
			n := open[len(open)-1]
			n.tail, start, open = text[start:end], end, open[:len(open)-1]
			for _, child := range n.children {
				if oneOf(child.key, "artifactId id") && oneOf(t.Name.Local, "plugin profile execution") {
					n.key += " " + child.tail
					n.guarded = n.guarded || t.Name.Local == "plugin" && hasWord(child.tail, plugins)
				}
			}
			open[len(open)-1].children = append(open[len(open)-1].children, n)
		}
	}
}
