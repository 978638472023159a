package setup

import (
	"errors"
	"fmt"
	"strings"
)

// wholeFile is a file that is ours alone. Its last line seals the rest with a digest,
// so that a newer loopx replaces an older text but never one that the user edited.
type wholeFile struct {
	body string
	// comment is the format of a comment line in the file's language.
	comment string
}

func (w wholeFile) seal(body string) string {
	return body + "\n" + fmt.Sprintf(w.comment, "written by loopx setup: "+digest(body)) + "\n"
}

func (w wholeFile) isOurs(text string) bool {
	text = strings.TrimSpace(toLF(text))
	body := text[:max(strings.LastIndex(text, "\n"), 0)]
	return w.seal(body) == text+"\n"
}

func (w wholeFile) add(text string) (string, error) {
	next := w.seal(w.body)
	switch {
	case strings.TrimSpace(toLF(text)) == strings.TrimSpace(next):
		return text, nil
	case text == "" || w.isOurs(text):
		return withLineEndsOf(text, next), nil
	}
	return "", errTheirs
}

func (w wholeFile) remove(text string) (string, error) {
	if text == "" || w.isOurs(text) {
		return "", nil
	}
	return "", errTheirs
}

// block is a few lines between markers in a Markdown file of the user's.
type block string

const (
	blockBegin = "<!-- loopx:begin -->"
	blockEnd   = "<!-- loopx:end -->"
)

// findBlock returns the span of the block with its markers, which is empty if there is none.
func findBlock(text string) (from, to int, err error) {
	from = strings.Index(text, blockBegin)
	to = strings.Index(text, blockEnd)
	switch {
	case from < 0 && to < 0:
		return 0, 0, nil
	case from < 0 || to < from || strings.Count(text, blockBegin) > 1:
		return 0, 0, errors.New("its loopx:begin and loopx:end lines are not one pair")
	}
	return from, to + len(blockEnd), nil
}

func (b block) add(text string) (string, error) {
	lines := blockBegin + "\n" + string(b) + blockEnd
	from, to, err := findBlock(text)
	if from == to {
		return appendLines(text, lines), err
	}
	return text[:from] + withLineEndsOf(text, lines) + text[to:], nil
}

func (block) remove(text string) (string, error) {
	from, to, err := findBlock(text)
	if from == to {
		return text, err
	}
	return cutLines(text, from, to), nil
}

// appendLines ends a text with a blank line and then the lines.
func appendLines(text, lines string) string {
	if text != "" {
		lines = "\n" + lines
		if !strings.HasSuffix(text, "\n") {
			lines = "\n" + lines
		}
	}
	return text + withLineEndsOf(text, lines+"\n")
}

// cutLines undoes appendLines for the span, wherever it now stands.
func cutLines(text string, from, to int) string {
	before, after, eol := text[:from], text[to:], withLineEndsOf(text, "\n")
	after = strings.TrimPrefix(after, eol)
	if above, found := strings.CutSuffix(before, eol); found && strings.HasSuffix(above, "\n") && (after == "" || strings.HasPrefix(after, eol)) {
		before = above
	}
	return before + after
}
