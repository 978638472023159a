// Package words shapes text for subjects, summaries and terminals: it shortens
// it, flattens it and keeps control characters from acting.
package words

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Ellipsis marks text that was cut.
const Ellipsis = "…"

// Cut shortens s to at most limit bytes, on a character boundary, and marks the cut.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(Ellipsis), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return strings.TrimRight(s[:end], " ") + Ellipsis
}

// Line gives s as one harmless line of at most limit bytes.
func Line(s string, limit int) string {
	var b strings.Builder
	for word := range strings.FieldsSeq(strings.ToValidUTF8(s, "\uFFFD")) {
		if b.Len() > limit { // the rest would be cut, and may be megabytes
			break
		}
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		if len(word)-2*utf8.UTFMax > limit {
			word = strings.ToValidUTF8(word[:limit+2*utf8.UTFMax], "")
		}
		b.WriteString(word)
	}
	return Cut(Inert(b.String()), limit)
}

// Inert replaces each character that a terminal would obey, or that reorders the
// text around it, with a visible escape. Newlines and tabs stay.
func Inert(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, acts) {
		return s
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if acts(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func acts(r rune) bool {
	reorders := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
	return reorders || unicode.IsControl(r) && r != '\n' && r != '\t'
}

// Count gives "1 todo" or "3 todos".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins at most limit items, and says how many it left out.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// And joins items as a sentence does: "a, b and c".
func And(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Tail returns the last lines of text that fit in limit bytes.
func Tail(text string, limit int) string {
	text = strings.TrimRight(text, "\n")
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit:]
	if _, lines, found := strings.Cut(text, "\n"); found {
		text = lines
	}
	return Ellipsis + strings.ToValidUTF8(text, "")
}
