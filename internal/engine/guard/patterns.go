package guard

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// Patterns is a list of patterns in gitignore syntax. The zero value matches nothing.
type Patterns struct{ list []compiled }

type compiled struct {
	gitignore.Pattern
	literal string // every path that matches has it, which rules most out cheaply
	bytes   uint64 // the literal's, which does so more cheaply still
}

// Compile returns the patterns ready to match. A later one overrides an earlier one.
func Compile(patterns []string) Patterns {
	var p Patterns
	p.add(patterns...)
	return p
}

func (p *Patterns) add(patterns ...string) {
	p.list = slices.Grow(p.list, len(patterns))
	for _, pattern := range patterns {
		// go-git knows only Go's way to negate a class.
		parsed := gitignore.ParsePattern(strings.ReplaceAll(pattern, "[!", "[^"), nil)
		if strings.HasPrefix(strings.TrimPrefix(pattern, "!"), "**/") {
			parsed = anyDepth{parsed}
		}
		if !strings.HasPrefix(pattern, "#") {
			literal := longestLiteral(pattern)
			p.list = append(p.list, compiled{parsed, literal, byteSet(literal)})
		}
	}
}

// Match reports whether the patterns name the file or a directory above it.
func (p Patterns) Match(file string) bool {
	names, bytes := strings.Split(file, "/"), byteSet(file)
	for _, pattern := range slices.Backward(p.list) {
		if pattern.bytes&^bytes != 0 || !strings.Contains(file, pattern.literal) {
			continue
		}
		if result := pattern.Match(names, false); result != gitignore.NoMatch {
			return result == gitignore.Exclude
		}
	}
	return false
}

// byteSet returns a bit for each byte in text. Some bytes share one.
func byteSet(text string) (set uint64) {
	for i := range len(text) {
		set |= 1 << (text[i] % 64)
	}
	return set
}

func longestLiteral(pattern string) (longest string) {
	pattern, _, _ = strings.Cut(pattern, "[")
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return strings.ContainsRune(`!/*?\ `, r) }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// anyDepth tries a pattern from each directory down. By itself go-git stops at the first that fits, and so misses
// src/app/src/test with **/src/test.
type anyDepth struct{ gitignore.Pattern }

func (p anyDepth) Match(names []string, isDir bool) gitignore.MatchResult {
	result := gitignore.NoMatch
	for i := 0; i < len(names) && result == gitignore.NoMatch; i++ {
		result = p.Pattern.Match(names[i:], isDir)
	}
	return result
}

// Validate returns an error that says how to mend the pattern, if it is malformed or can match nothing.
func Validate(pattern string) error {
	if strings.ContainsAny(pattern, "\r\n\x00") {
		return fmt.Errorf("the pattern %q is not one line; give each pattern by itself", pattern)
	}
	if strings.HasPrefix(pattern, "#") {
		return fmt.Errorf(`the pattern %q is a comment; write \# for a name that starts with #`, pattern)
	}
	body := strings.TrimPrefix(strings.TrimPrefix(pattern, "!"), "/")
	if !strings.HasSuffix(body, `\ `) {
		body = strings.TrimSuffix(strings.TrimRight(body, " "), "/")
	}
	for name := range strings.SplitSeq(body, "/") {
		_, err := path.Match(name, "")
		switch {
		case name == "" || name == "." || name == "..":
			return fmt.Errorf("the pattern %q matches nothing; write a path from the repository's top, such as tests/ or *.golden", pattern)
		case err != nil || strings.Contains(name, "[:"):
			return fmt.Errorf(`the pattern %q is malformed; write a class as [a-z], and \[ or \\ for the character itself`, pattern)
		case name != "**" && strings.Contains(name, "**"):
			return fmt.Errorf("the pattern %q has ** inside a name; write *, or **/ for any depth", pattern)
		}
	}
	return nil
}
