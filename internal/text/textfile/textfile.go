// Package textfile reads text as people's editors really save it.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most that is read from one file.
const MaxSize = 64 << 20

// ErrTooLarge reports a file past [MaxSize].
var ErrTooLarge = errors.New("it is larger than 64 MiB")

// Read gives the text as UTF-8 with LF line ends. It takes UTF-8, and UTF-16 with a
// byte order mark. Any other encoding would be a guess, and is refused.
func Read(r io.Reader) (string, error) {
	var b strings.Builder
	if file, ok := r.(fs.File); ok { // a file says how large it is without being read
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > MaxSize {
				return "", ErrTooLarge
			}
			b.Grow(int(info.Size()))
		}
	}
	if _, err := io.Copy(&b, io.LimitReader(r, MaxSize+1)); err != nil {
		return "", err
	}
	if b.Len() > MaxSize {
		return "", ErrTooLarge
	}
	return Decode(b.String())
}

// Decode is [Read] for bytes that are at hand. It copies them only if it must change them.
func Decode(text string) (string, error) {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		if len(text)%2 != 0 {
			return "", errors.New("it starts as UTF-16 and ends in half a character; save the file as UTF-8")
		}
		var b strings.Builder
		b.Grow(len(text) / 2 * 3) // which is the most that it can take
		if _, err := io.Copy(&b, transform.NewReader(strings.NewReader(text), unicode.BOMOverride(transform.Nop))); err != nil {
			return "", err
		}
		text = b.String()
	}
	text = strings.ReplaceAll(strings.ReplaceAll(strings.TrimLeft(text, "\uFEFF"), "\r\n", "\n"), "\r", "\n")
	if !isText(text) {
		number := 0
		for line := range strings.Lines(text) {
			if number++; !isText(line) {
				return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
			}
		}
	}
	return strings.TrimSuffix(text, "\x1a"), nil // the end-of-file mark of DOS tools
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }
