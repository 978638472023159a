package changelog

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// group is a section of the draft. The zero value is no opinion.
type group int

const (
	_ group = iota
	breaking
	security
	added
	changed
	faster
	deprecated
	removed
	fixed
	documentation
	dependencies
	internal
)

func (g group) String() string {
	return [...]string{"", "Breaking changes", "Security", "Added", "Changed", "Performance", "Deprecated", "Removed", "Fixed", "Documentation", "Dependencies", "Internal"}[g]
}

// groupOfType reads the type of a conventional commit, or a pull request's label.
func groupOfType(word string) group {
	switch word {
	case "breaking", "breaking change", "breaking-change":
		return breaking
	case "security":
		return security
	case "feat", "feature", "enhancement":
		return added
	case "perf", "performance":
		return faster
	case "fix", "bug", "bugfix", "hotfix":
		return fixed
	case "revert":
		return changed
	case "docs", "doc", "documentation":
		return documentation
	case "deps", "dependencies":
		return dependencies
	case "chore", "ci", "build", "test", "tests", "refactor", "style", "internal":
		return internal
	}
	return 0
}

// groupOfVerb reads the first word of a plain subject.
func groupOfVerb(word string) group {
	switch word {
	case "add", "adds", "added", "introduce", "implement", "support", "allow", "ship", "new":
		return added
	case "fix", "fixes", "fixed", "correct", "repair", "mend", "prevent", "resolve", "avoid", "stop", "don't", "never":
		return fixed
	case "remove", "removes", "removed", "drop", "delete":
		return removed
	case "deprecate", "deprecated":
		return deprecated
	case "speed", "optimize", "optimise":
		return faster
	case "document", "clarify":
		return documentation
	case "bump", "upgrade":
		return dependencies
	case "test", "benchmark", "refactor", "tidy", "reformat", "lint", "cleanup", "wip", "wip:":
		return internal
	}
	return 0
}

// groupOfWords looks past the verb, at what a plain subject is about.
func groupOfWords(subject string) group {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(subject, phrase) })
	}
	switch {
	case has("cve-", "vulnerabilit"):
		return security
	case has(" lint findings", " lint warnings", " lint errors", " flaky ", " for tests", " typo", " the helper"):
		return internal
	case has(" faster", " speed up"):
		return faster
	}
	return 0
}

// groupOfFiles takes git's statuses and paths, in turn. Files that no user sees settle
// the matter; new source files only suggest an addition.
func groupOfFiles(fields []string) group {
	seen := map[group]bool{}
	for i := 0; i+1 < len(fields); i += 2 {
		kind := kindOfFile(strings.ToLower(fields[i+1]))
		if kind == changed && strings.TrimSpace(fields[i]) == "A" {
			kind = added
		}
		seen[kind] = true
	}
	for _, g := range []group{added, changed, documentation, dependencies, internal} {
		if seen[g] {
			return g
		}
	}
	return 0
}

func kindOfFile(file string) group {
	name, dirs := path.Base(file), strings.Split(path.Dir(file), "/")
	among := func(names ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return slices.Contains(names, dir) })
	}
	switch {
	case strings.HasPrefix(file, "."), among("test", "tests", "testdata", "__tests__", "e2e", "bench", "benches", "benchmarks"),
		strings.Contains(name, "_test."), strings.Contains(name, ".test."), strings.Contains(name, ".spec."), strings.HasPrefix(name, "test_"):
		return internal
	case among("doc", "docs"), len(dirs) == 1 && dirs[0] == "." && (strings.HasSuffix(name, ".md") || strings.HasPrefix(name, "licen")):
		return documentation
	case name == "go.mod", name == "go.sum", strings.HasSuffix(name, ".lock"), strings.Contains(name, "-lock."):
		return dependencies
	}
	return changed
}

// classify gives a subject's group, and the subject without its conventional prefix.
// What the author declared outranks the labels, the files and the wording, in that order.
func classify(subject, body string, labels []string, byFiles group) (g group, scope, text string) {
	text = subject
	prefix, rest, prefixed := strings.Cut(subject, ": ")
	if prefixed = prefixed && !strings.Contains(strings.Split(prefix, "(")[0], " "); prefixed {
		kind, within, _ := strings.Cut(strings.TrimSuffix(prefix, "!"), "(")
		if g = groupOfType(strings.ToLower(kind)); g != 0 {
			scope, text = strings.TrimSuffix(within, ")"), strings.TrimSpace(rest)
		} else {
			scope, text = strings.TrimSuffix(prefix, "!"), strings.TrimSpace(rest)
		}
		if g == internal && strings.HasPrefix(scope, "deps") {
			g, scope = dependencies, ""
		}
	}
	declared := g != 0
	for _, label := range labels {
		if by := groupOfType(strings.ToLower(label)); by == breaking || by != 0 && !declared && (g == 0 || by < g) {
			g = by
		}
	}
	if prefixed && strings.HasSuffix(prefix, "!") || breakingNote(body) != "" {
		g = breaking
	}
	if g != 0 {
		return g, scope, text
	}
	lower := strings.ToLower(text)
	verb, _, _ := strings.Cut(lower, " ")
	if byFiles >= documentation {
		return byFiles, scope, text
	}
	for _, g := range []group{groupOfWords(lower), groupOfVerb(verb), byFiles} {
		if g != 0 {
			return g, scope, text
		}
	}
	return changed, scope, text
}

// declaredGroup returns the group that a subject's conventional prefix names, or none.
func declaredGroup(subject string) group {
	prefix, _, prefixed := strings.Cut(subject, ": ")
	kind, _, _ := strings.Cut(strings.TrimSuffix(prefix, "!"), "(")
	g := groupOfType(strings.ToLower(kind))
	switch {
	case !prefixed || g == breaking: // a footer, or prose
		return 0
	case g != 0 && strings.HasSuffix(prefix, "!"):
		return breaking
	}
	return g
}

// breakingNote gives what a body's footers say of breaking changes. Each runs to the end of its paragraph, or to the next footer.
func breakingNote(body string) string {
	var note strings.Builder
	within, empty := false, false
	for line := range strings.Lines(body) {
		token, rest, _ := strings.Cut(strings.TrimLeft(line, "* \t"), ":")
		switch {
		case slices.Contains([]string{"BREAKING CHANGE", "BREAKING-CHANGE", "BREAKING CHANGES"}, token):
			within, empty = true, strings.TrimSpace(rest) == ""
			note.WriteString(strings.TrimSpace(rest) + " ")
		case strings.TrimSpace(line) == "":
			within = within && empty
		case isFooter(line):
			within = false
		case within:
			empty = false
			note.WriteString(strings.TrimSpace(line) + " ")
		}
	}
	return note.String()
}

// isFooter reports a line such as "Reviewed-by: Z" or "Closes #1".
func isFooter(line string) bool {
	rest := strings.TrimLeftFunc(line, func(r rune) bool { return r == '-' || r < unicode.MaxASCII && unicode.IsLetter(r) })
	return rest != line && line[0] != '-' && (strings.HasPrefix(rest, ": ") || strings.HasPrefix(rest, " #"))
}
