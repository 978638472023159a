package redact

import "strings"

// wordBreak stands between words in a lexed line. No command line can hold it.
const wordBreak = "\x00"

// lexed is a shell line with its quoting taken off, so that a path can be
// found however it was spelled, and then replaced in the line itself.
type lexed struct {
	plain   []byte
	origins []origin // one for each byte of plain
}

// origin is where in the line a byte came from.
type origin struct {
	start, end int
	quote      string // the quote that it was inside, or ""
	opens      bool   // that quote opened just before it
}

// lex reads s as a POSIX shell would, as far as quoting goes, up to the body of
// the first here-document. It fails if a quote or a parenthesis is left open.
func lex(s string) (l lexed, ok bool) {
	open := []byte{0} // what encloses s[i], innermost last: ' " ` ( or $ for $(
	opened, hereDocument := -1, false
	for i := 0; i < len(s); i++ {
		c, inside := s[i], open[len(open)-1]
		from := origin{start: i, opens: opened == i-1}
		if inside == '\'' || inside == '"' {
			from.quote = string(inside)
		}
		switch {
		case c == inside && from.quote != "":
			open = open[:len(open)-1]
			continue
		case inside == '\'':
		case c == '\\' && i+1 < len(s) && (inside != '"' || isOneOf(s[i+1], "\"$`\\\n")):
			i++
			if c = s[i]; c == '\n' {
				continue
			}
		case c == '`' && inside == '`', c == ')' && inside == '$':
			open, c = open[:len(open)-1], ')' // what follows continues the word
		case c == '`':
			open, c = append(open, '`'), wordBreak[0]
		case strings.HasPrefix(s[i:], "$("):
			open, c = append(open, '$'), wordBreak[0]
			i++
		case inside == '"':
		case strings.HasPrefix(s[i:], "$'"):
			return lexed{}, false // shells disagree on where this ends
		case c == '\'' || c == '"':
			open, opened = append(open, c), i
			continue
		case c == '#' && (i == 0 || isOneOf(s[i-1], " \t\n;") && l.atWordStart()):
			comment, _, _ := strings.Cut(s[i:], "\n")
			for j := range len(comment) {
				l.add(comment[j], origin{start: i + j, end: i + j + 1})
			}
			i += len(comment) - 1
			continue
		case c == '\n' && hereDocument:
			return l, true
		case isOneOf(c, " \t\n;&|<>()"):
			hereDocument = hereDocument || strings.HasPrefix(s[i:], "<<")
			if c == '(' {
				open = append(open, c)
			} else if c == ')' && inside == '(' {
				open = open[:len(open)-1]
			}
			c = wordBreak[0]
		}
		from.end = i + 1
		l.add(c, from)
	}
	return l, len(open) == 1
}

func (l *lexed) add(c byte, from origin) {
	l.plain, l.origins = append(l.plain, c), append(l.origins, from)
}

func (l *lexed) atWordStart() bool {
	return len(l.plain) == 0 || l.plain[len(l.plain)-1] == wordBreak[0]
}
