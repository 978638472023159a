package engine

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"loopx/internal/engine/guard"
	"loopx/internal/text/redact"
	"loopx/kernel"
)

// checkText refuses text that must not enter history, without repeating it.
func checkText(text, what string) error {
	switch {
	case len(text) > kernel.MaxText:
		return kernel.Refuse(kernel.CodeTooLarge, "", "%s has %d bytes, and one text holds at most 64 KiB. Put it in a file and give that with --file.", what, len(text))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return kernel.Refuse(kernel.CodeInvalid, "", "%s is not UTF-8 text. Convert it, or put it in a file and give that with --file.", what)
	}
	if found := redact.Secrets(text); len(found) > 0 {
		return kernel.Refuse(CodeSecret, "", "%s holds a credential (%s), so nothing was written: history cannot be cleaned later. "+
			"Name the environment variable that holds it instead, or use --private-note.", what, found[0].Rule)
	}
	return nil
}

// scrub returns a copy of a move that is fit for public history: its local paths are
// relative, and it holds no credential. One in loopx's own observations is masked,
// and any other refuses the move.
func scrub(move kernel.Move, paths redact.Paths) (kernel.Move, error) {
	if pointee, ok := reflect.TypeAssert[kernel.Move](reflect.Indirect(reflect.ValueOf(move))); ok {
		move = pointee
	}
	err := redact.Scrub(&move, func(text string, at redact.Place) (string, error) {
		if at.Tag == redact.TagMask {
			text = redact.Mask(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"))
		}
		if err := checkText(text, describePlace(at)); err != nil {
			return "", err
		}
		if at.Tag == redact.TagCommand {
			return paths.Command(text), nil
		}
		text = paths.Text(text)
		if pattern := strings.TrimSpace(text); at.Tag == redact.TagPattern && pattern != "" {
			if err := guard.Validate(pattern); err != nil {
				return "", kernel.Invalid("Nothing was written: %s.", err)
			}
		}
		return text, nil
	})
	if err != nil {
		return nil, err
	}
	return move, nil
}

// describePlace returns a place in a move as the subject of a refusal.
func describePlace(at redact.Place) string {
	what := "The " + strings.ReplaceAll(strings.Replace(at.Field, "texts", "evidence", 1), "_", " ")
	if at.Item > 0 {
		return fmt.Sprintf("%s of item %d", what, at.Item)
	}
	return what
}
