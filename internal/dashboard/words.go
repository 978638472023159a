package dashboard

import (
	"strconv"
	"strings"

	"loopx/internal/connector"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
)

// longestHeading is how many bytes of a text are set as a heading.
const longestHeading = 160

// heading is a text in two parts, of which the first is fit to be a heading. Nothing of it is left out.
type heading struct{ Head, Rest string }

func headingOf(text string) heading {
	head, _, _ := strings.Cut(text, "\n")
	if len(head) > longestHeading {
		start := head[:longestHeading]
		end := max(strings.LastIndex(start, ". "), strings.LastIndex(start, "? "), strings.LastIndex(start, ": "))
		if end < 0 {
			return heading{words.Cut(head, longestHeading/2), text}
		}
		head = head[:end+1]
	}
	return heading{head, strings.TrimLeft(strings.TrimPrefix(text[len(head):], " "), "\n")}
}

// withoutAdvice returns a refusal up to where it begins to tell what to type, as a page has buttons for that.
func withoutAdvice(message string) string {
	at := len(message)
	for _, sign := range []string{"`loopx ", ": loopx ", " --"} {
		if i := strings.Index(message, sign); i >= 0 && i < at && strings.Count(message[:i], "(") == strings.Count(message[:i], ")") {
			at = i
		}
	}
	if at == len(message) {
		return message
	}
	if end := max(strings.LastIndex(message[:at], ". "), strings.LastIndex(message[:at], ", with "), strings.LastIndex(message[:at], ", and ")); end > 0 {
		return message[:end] + "."
	}
	return message
}

// reading writes a connector's value. A number that is long, or has an exponent, is rounded and
// grouped; a short one stays as it was read, since it may be a year or a version.
func reading(v connector.Value) string {
	x, isNumber := v.Number()
	if !isNumber || len(v) < 7 && !strings.ContainsAny(string(v), "eE") {
		return words.Inert(string(v))
	}
	return amount(x)
}

// amount writes a number for people: "140,500".
func amount(x float64) string {
	text := words.Amount(x)
	whole, _, _ := strings.Cut(text, ".")
	if n, err := strconv.ParseInt(whole, 10, 64); err == nil && n != 0 {
		return overview.Number(n) + text[len(whole):]
	}
	return text
}
