package mcp

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"loopx/internal/engine/proof"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How much of a change one answer holds.
const (
	diffFiles = 40
	diffPath  = 200
	diffBytes = 12_000
)

// diffPart is a part of a todo's change. Only the first lists the files.
type diffPart struct {
	proof.Diff
	FilesOmitted int `json:"files_omitted,omitempty"`
	// NextOffset, if set, is where the rest of the patch begins.
	NextOffset int `json:"next_offset,omitempty"`
	// Escaped says that the patch is not UTF-8, and has \xNN in place of each such byte.
	Escaped bool `json:"escaped,omitempty"`
}

func diff(ctx context.Context, c *call, in struct {
	onTodo
	Offset int `json:"offset,omitempty"`
}) (diffPart, error) {
	s, _ := c.todo(in.onTodo)
	g, err := c.goal(s)
	if err != nil {
		return diffPart{}, err
	}
	d, err := proof.ReadDiff(ctx, g, s.Todo, proof.DiffOptions{})
	if err != nil {
		return diffPart{}, err
	}
	patch := escapeInvalid(d.Patch)
	if in.Offset < 0 || in.Offset > len(patch) || !utf8.ValidString(patch[in.Offset:]) {
		return diffPart{}, kernel.Refuse(codeUsage, "", "No part of the patch begins at %d. Leave out offset, or give the next_offset of the last answer.", in.Offset)
	}
	v := diffPart{Diff: d, Escaped: patch != d.Patch}
	v.Patch = firstLines(patch[in.Offset:], diffBytes)
	if end := in.Offset + len(v.Patch); end < len(patch) {
		v.NextOffset = end
	}
	v.Files = d.Files[:min(len(d.Files), diffFiles)]
	if in.Offset > 0 {
		v.Files = d.Files[:0]
	}
	for i, f := range v.Files {
		v.Files[i].Path = words.Cut(escapeInvalid(f.Path), diffPath)
	}
	v.FilesOmitted = len(d.Files) - len(v.Files)
	return v, nil
}

// escapeInvalid returns text with \xNN for each byte that is not UTF-8.
func escapeInvalid(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, text[0])
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// firstLines returns the whole lines of text that fit in limit bytes, or as much of a longer first one.
func firstLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if end := strings.LastIndexByte(text[:limit], '\n'); end >= 0 {
		return text[:end+1]
	}
	return strings.ToValidUTF8(text[:limit], "")
}
