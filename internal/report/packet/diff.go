package packet

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The bounds on the diff that a risk shows.
const diffLines, diffLineBytes = 60, 200

// guardedDiff returns what a todo did to some files, and a note on what that leaves out. A
// packet is passed on, so a file is shown only if commits have it both as it was and as it became.
func (b *builder) guardedDiff(ctx context.Context, t *kernel.Todo, files []string) (diff, note string) {
	store := b.goal.Checkpoints()
	edits, _ := change.Load(store, t.Change)
	edits = slices.DeleteFunc(edits, func(e checkpoint.Edit) bool { return !slices.Contains(files, e.Path) })
	net, _ := store.Net(ctx, edits) // if that fails, every file is left out
	showable := func(path string, v checkpoint.Version) bool {
		data, err := store.Read(v)
		return err == nil && !bytes.Contains(data, []byte{0}) && b.tips.Committed(ctx, path, v)
	}
	net = slices.DeleteFunc(net, func(e checkpoint.Edit) bool { return !showable(e.Path, e.Before) || !showable(e.Path, e.After) })
	var lines []string
	if len(net) > 0 {
		patch, _, err := store.Patch(ctx, net)
		if err != nil {
			return "", "The diff could not be made."
		}
		// It is masked before it is cut, since half of a credential is not found.
		for line := range strings.Lines(redact.Mask(string(patch))) {
			if !strings.HasPrefix(line, "index ") && !strings.HasPrefix(line, "diff --git ") {
				lines = append(lines, words.Cut(strings.TrimRight(line, "\r\n"), diffLineBytes))
			}
		}
	}
	var notes []string
	if len(lines) > diffLines {
		notes = append(notes, "The diff goes on for "+words.Count(len(lines)-diffLines, "more line")+".")
		lines = lines[:diffLines]
	}
	if hidden := len(files) - len(net); hidden > 0 {
		notes = append(notes, "The diff of "+words.Count(hidden, "file")+" is left out: a packet shows only text that is committed.")
	}
	return strings.Join(lines, "\n"), strings.Join(notes, " ")
}
