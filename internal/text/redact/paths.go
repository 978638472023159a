package redact

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Paths rewrites this machine's paths so that they hold on any other.
type Paths struct {
	// Roots are the worktree, then its other spellings and the main worktree.
	Roots []string
	// Home is the user's home directory.
	Home string
}

// Text makes the paths in s that are under a root relative, and starts those
// under Home with "~". A root itself becomes ".". Only whole paths count: not
// /home/al in /home/alice, nor the path of a URL, unless it is a file URL.
func (p Paths) Text(s string) string {
	var out strings.Builder
	at := 0
	for m, ok := p.find(s, 0); ok; m, ok = p.find(s, at) {
		out.WriteString(strings.TrimSuffix(s[at:m.start], fileScheme))
		at = m.end
		switch below := strings.TrimLeft(s[at:], "/"); {
		case m.home:
			out.WriteByte('~')
		case len(below) < len(s[at:]) && continuesName(below):
			at = len(s) - len(below)
		default:
			out.WriteByte('.')
		}
	}
	if at == 0 {
		return s
	}
	return out.String() + s[at:]
}

const fileScheme = "file://"

// mention is where a text names a root, or else Home.
type mention struct {
	start, end int
	home       bool
}

// find returns the first mention in s[from:]. A root goes before Home, and the
// deeper of two roots before the other.
func (p Paths) find(s string, from int) (mention, bool) {
	for start := from; ; start++ {
		n := strings.IndexByte(s[start:], '/')
		if n < 0 {
			return mention{}, false
		}
		start += n
		length := 0
		for _, root := range p.Roots {
			length = max(length, matchDir(s, start, root))
		}
		if length > 0 {
			return mention{start: start, end: start + length}, true
		}
		if length = matchDir(s, start, p.Home); length > 0 {
			return mention{start: start, end: start + length, home: true}, true
		}
	}
}

// matchDir returns the length of dir if a path at s[i:] is dir or is under it.
func matchDir(s string, i int, dir string) int {
	dir = strings.TrimRight(dir, "/")
	rest, ok := strings.CutPrefix(s[i:], dir)
	if !ok || !startsPath(s[:i], dir) || continuesName(rest) {
		return 0
	}
	return len(dir)
}

// continuesName reports whether s starts with more of a file's name. Dots do
// so only if more follows; otherwise they end a sentence.
func continuesName(s string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeft(s, "."))
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-+@~%", r)
}

// startsPath reports whether dir, coming after before, starts a path and is not
// the middle of a longer one or of a URL.
func startsPath(before, dir string) bool {
	r, _ := utf8.DecodeLastRuneInString(before)
	switch {
	case before == "", endsInEscape(before), strings.HasSuffix(before, fileScheme), strings.HasSuffix(before, ":-"):
		return true
	case r == '*' || r == '>':
		// These end emphasis and redirections, but also globs and templates,
		// after which a short directory like /app may well be a coincidence.
		return strings.Count(dir, "/") > 1
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return true // these scripts put no space between words
	case unicode.IsLetter(r):
		// An option's letter, as in -I/usr/include.
		n := len(before)
		return n >= 2 && before[n-2] == '-' && (n == 2 || isOneOf(before[n-3], " \t\"'=\x00"))
	}
	return !unicode.IsDigit(r) && !strings.ContainsRune("/._-+~)]}", r)
}

// LocalPaths returns the absolute paths in text that name a person's home on
// any system. Each finding covers the home directory, not what is below it.
func LocalPaths(text string) []Finding {
	var found []Finding
	for _, parent := range [...]string{"/home/", "/Users/", `:\Users\`, `:\\Users\\`} {
		for at := 0; ; {
			n := strings.Index(text[at:], parent)
			if n < 0 {
				break
			}
			start := at + n
			at = start + len(parent)
			if end := at + userNameLength(text[at:], parent[0] == ':'); end > at {
				if start, ok := homeStart(text, start, parent); ok {
					found = append(found, Finding{Rule: "home directory", Start: start, End: end})
				}
			}
		}
	}
	return tidy(text, found)
}

// MaskHomes returns text with "~" for each of its LocalPaths.
func MaskHomes(text string) string {
	for _, home := range slices.Backward(LocalPaths(text)) {
		text = text[:home.Start] + "~" + text[home.End:]
	}
	return text
}

// homeStart returns where the path starts whose directory of homes is at
// text[i:], with its drive letter if it has one.
func homeStart(text string, i int, parent string) (start int, ok bool) {
	if parent[0] == ':' {
		return i - 1, i > 0 && isLetter(text[i-1])
	}
	if i >= 2 && text[i-1] == ':' && isLetter(text[i-2]) && startsWord(text, i-2) {
		return i - 2, true
	}
	if strings.HasSuffix(text[:i], "/mnt/c") { // Windows, seen from WSL
		i -= len("/mnt/c")
	}
	return i, startsPath(text[:i], parent)
}

// userNameLength returns the length of the user's name that s starts with, or
// 0 unless a separator follows it and it can be a person's.
func userNameLength(s string, spaces bool) int {
	n := strings.IndexFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r) && (!spaces || r != ' ')
	})
	if n < 0 || !isOneOf(s[n], `/\`) {
		return 0
	}
	switch strings.ToLower(s[:n]) {
	case "shared", "public", "linuxbrew", "name", "username", "you", "...":
		return 0
	}
	return n
}
