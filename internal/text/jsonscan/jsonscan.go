// Package jsonscan walks JSON without building it, so that a large text takes no more memory
// than itself. A value is the part of the text that spells it. encoding/json can do that only by
// copying each value, once for every level that it lies below.
package jsonscan

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"
)

const space = " \t\r\n"

// Trim returns a value without the white space around it.
func Trim(text string) string { return strings.Trim(text, space) }

// Items yields the values of a list, which must be valid JSON.
func Items(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := list[1:]; ; {
			rest = strings.TrimLeft(rest, space+",:")
			if rest[0] == ']' || rest[0] == '}' {
				return
			}
			end := valueEnd(rest)
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Members yields the keys and values of an object, which must be valid JSON.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		key := ""
		for item := range Items(object) {
			if key == "" {
				key = item
				continue
			}
			if !yield(Unquote(key), item) {
				return
			}
			key = ""
		}
	}
}

// Unquote returns the text of a valid string.
func Unquote(value string) string {
	if !strings.Contains(value, `\`) && utf8.ValidString(value) {
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(value), &text) // it is valid
	return text
}

// valueEnd returns the length of the value that a text starts with.
func valueEnd(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		default:
			if depth == 0 {
				return strings.IndexAny(text, space+",]}")
			}
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}

// closingQuote returns the place of the quote that ends a string, or one past the text.
func closingQuote[T string | []byte](text T, opening int) int {
	i := opening + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// Measure returns about how many values a text has, and how deeply they nest. The text
// need not be valid, and may have comments.
func Measure[T string | []byte](text T) (values, deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '/':
			i = commentEnd(text, i)
		case ',':
			values++
		case '[', '{':
			values++
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth--
		}
	}
	return values, deepest
}

// commentEnd returns the place of the last byte of the comment that a slash starts, if it starts one.
func commentEnd[T string | []byte](text T, slash int) int {
	for i := slash + 2; i < len(text); i++ {
		switch kind := text[slash+1]; {
		case kind != '/' && kind != '*':
			return slash
		case kind == '/' && text[i] == '\n', kind == '*' && i > slash+2 && text[i-1] == '*' && text[i] == '/':
			return i
		}
	}
	return len(text)
}

// The limits on a text that is decoded whole, where each value takes a few hundred bytes.
const (
	freeValues    = 50_000
	bytesPerValue = 64
	maxDepth      = 1000
)

// ErrTooDense reports a text past those limits.
var ErrTooDense = errors.New("it has more values than 50,000 and one for each 64 bytes, or more than 1,000 levels of nesting")

// CheckDensity refuses a text that would take many times its size if it were decoded whole.
func CheckDensity[T string | []byte](text T) error {
	if values, depth := Measure(text); values > freeValues+len(text)/bytesPerValue || depth > maxDepth {
		return ErrTooDense
	}
	return nil
}
