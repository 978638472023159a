package redact

import (
	"slices"
	"strings"
)

// Command is Text for a line that sh -c will run in the worktree's root, with
// $LOOPX_ROOT set to it. The line keeps its meaning: a path becomes ./x where
// that is safe and "$LOOPX_ROOT"/x elsewhere, and Home becomes ~ or $HOME as
// the quoting demands.
//
// What cannot be rewritten safely stays as it is: a line whose quotes do not
// balance, one that sets the variable needed, and all from a here-document on.
func (p Paths) Command(s string) string {
	l, ok := lex(s)
	if !ok {
		return s
	}
	plain := string(l.plain)
	relative := !needsAbsolute(plain)
	var out strings.Builder
	at := 0
	for m, ok := p.find(plain, 0); ok; m, ok = p.find(plain, m.end) {
		variable := "LOOPX_ROOT"
		if m.home {
			variable = "HOME"
		}
		if mayChange(plain, variable) {
			continue
		}
		first, last := l.origins[m.start], l.origins[m.end-1]
		word, _, _ := strings.Cut(plain[m.end:], wordBreak)
		// The path is a whole word, and not a list such as PATH or a mount.
		alone := (m.start == 0 || plain[m.start-1] == wordBreak[0]) &&
			(word == "" || word[0] == '/' && !strings.ContainsAny(word, ":=,"))

		before, with := s[at:first.start], ""
		at = last.end
		switch bare := first.quote == "" && last.quote == ""; {
		case !m.home && alone && relative && first.quote == last.quote:
			with = "."
		case m.home && alone && bare && tildeFits(s[:first.start], s[at:]):
			with = "~"
		case first.quote == `"` && last.quote == `"`:
			with = "$" + variable
		default:
			// Step out of the quotes and back in, but leave no empty pair.
			closing, opening := first.quote, last.quote
			if first.opens && strings.HasSuffix(before, closing) {
				before, closing = strings.TrimSuffix(before, closing), ""
			}
			if opening != "" && strings.HasPrefix(s[at:], opening) {
				at, opening = at+1, ""
			}
			with = closing + `"$` + variable + `"` + opening
		}
		out.WriteString(before + with)
	}
	return out.String() + s[at:]
}

// tildeFits reports whether a tilde between before and after is expanded: no
// quote may touch it.
func tildeFits(before, after string) bool {
	return (before == "" || !isOneOf(before[len(before)-1], `"'`)) && (after == "" || !isOneOf(after[0], `"'\`))
}

// needsAbsolute reports whether a command may change directory, or use a path
// as more than a way to reach a file. A wrong yes only costs a longer line.
func needsAbsolute(plain string) bool {
	parts := strings.FieldsFunc(plain, func(r rune) bool { return strings.ContainsRune(wordBreak+" \t\n;&|()`$", r) })
	return slices.ContainsFunc(parts, func(word string) bool {
		if strings.HasPrefix(word, "-") {
			return strings.HasPrefix(word, "-C") || containsAny(word, "dir", "cwd", "prefix", "root", "workspace")
		}
		switch word[strings.LastIndexByte(word, '/')+1:] {
		case "cd", "pushd", "popd", "source", "eval",
			"ln", "docker", "podman", "ssh", "sudo", "export", "set", "for", "find",
			"echo", "printf", "dirname", "basename", "pwd", "PWD", "case", "=", "==", "!=":
			return true
		}
		return strings.Contains(word, "chdir")
	})
}

// mayChange reports whether a command names a variable other than to read it.
func mayChange(plain, variable string) bool {
	for _, lead := range [...]string{wordBreak + variable + "=", wordBreak + variable + wordBreak} {
		if strings.Contains(wordBreak+plain+wordBreak, lead) {
			return true
		}
	}
	return false
}
