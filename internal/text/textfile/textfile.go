// Package textfile reads text as people's editors really save it.
package textfile

import (
	"bytes"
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
	if file, ok := r.(fs.File); ok { // a file says how large it is without being read
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > MaxSize {
			return "", ErrTooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", ErrTooLarge
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		if len(data)%2 != 0 {
			return "", errors.New("it starts as UTF-16 and ends in half a character; save the file as UTF-8")
		}
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return "", err
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(string(data), "\uFEFF"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return strings.TrimSuffix(text, "\x1a"), nil // the end-of-file mark of DOS tools
}
