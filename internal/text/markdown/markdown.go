// Package markdown writes users' text into Markdown, as CommonMark and GitHub read it,
// so that it shows as it was typed and never acts as markup or HTML. A renderer may
// still make a link of a bare address, which then shows where it leads.
package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"loopx/internal/text/words"
)

// Escape returns text as one line, fit for a heading, a list's item or a table's cell.
func Escape(text string) string { return escape(oneLine(text), false) }

// EscapeOutsideCode is Escape for prose whose writer meant `code` as code, such as the
// subject of a commit. It is not fit for a table, where a bar ends a cell even in code.
func EscapeOutsideCode(text string) string {
	paired := strings.Count(text, "`")%2 == 0 && !strings.Contains(text, "``")
	return escape(oneLine(text), paired)
}

func escape(line string, keepCode bool) string {
	var b strings.Builder
	inCode := false
	for i, r := range line {
		if keepCode && r == '`' {
			inCode = !inCode
		} else if !inCode && isMarkup(line[:i], r, line[i+utf8.RuneLen(r):]) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// isMarkup reports whether r could act between before and after. What cannot, as in
// snake_case, #12, -5 and 1.5, is left alone, since people read the source too.
func isMarkup(before string, r rune, after string) bool {
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch r {
	case '\\', '`', '*', '~', '[', ']', '<', '>', '|', '$':
		return true
	case '_':
		return !inWord(previous) || !inWord(next)
	case '&':
		return next != ' '
	case '#':
		return before == "" || !unicode.IsDigit(next)
	case '-', '+', '=':
		return before == "" && !unicode.IsDigit(next)
	case '.', ')':
		return before != "" && strings.TrimLeft(before, "0123456789") == "" && (after == "" || next == ' ')
	}
	return false
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Code returns text as a code span on one line.
func Code(text string) string {
	text = oneLine(text)
	fence := fenceFor(text, "`")
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// Block returns text as a fenced block, with no newline at its end.
func Block(text string) string {
	fence := fenceFor(text, "```")
	return fence + "\n" + strings.TrimRight(words.Inert(text), "\n") + "\n" + fence
}

// fenceFor returns a run of backticks, no shorter than fence, that is not in text.
func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

func oneLine(text string) string { return words.Inert(strings.Join(strings.Fields(text), " ")) }
