package redact

import "strings"

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// count returns how many bytes of s are of a class.
func count(s string, is func(byte) bool) int {
	n := 0
	for i := range len(s) {
		if is(s[i]) {
			n++
		}
	}
	return n
}

// words splits s into its runs of ASCII letters and digits.
func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r > 'z' || !isAlnum(byte(r)) })
}

// endsInEscape reports whether s ends in an escape that is spelled with
// letters or digits but parts words: \n in JSON, %3D in a URL, or a colour.
func endsInEscape(s string) bool {
	n := len(s)
	if n >= 2 && s[n-2] == '\\' && isOneOf(s[n-1], "nrt") || n >= 3 && s[n-3] == '%' {
		return true
	}
	rest, ok := strings.CutSuffix(s, "m")
	return ok && strings.HasSuffix(strings.TrimRight(rest, "0123456789;"), "\x1b[")
}

// startsWord reports whether a word can begin at text[i].
func startsWord(text string, i int) bool {
	return i == 0 || !isAlnum(text[i-1]) || endsInEscape(text[:i])
}
