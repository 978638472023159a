package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["changelog"] = changelogDraft }

// changelogDraft times a first draft of 10,000 commits, with the start of its goal.
func changelogDraft(b *bench) {
	dir := b.repo()
	b.run(dir, "git", "tag", "v1.0.0")
	var stream strings.Builder
	subjects := []string{"Add an option to", "fix(core): guard", "Simplify", "docs: explain", "Test"}
	for i := range 10_000 {
		message := fmt.Sprintf("%s part %d\n\nIt was slow to read, and its callers had to know how it was laid out.\n", subjects[i%len(subjects)], i)
		fmt.Fprintf(&stream, "commit refs/heads/long\ncommitter bench <bench@loopx.invalid> %d +0000\ndata %d\n%s", 1_800_000_000+i, len(message), message)
		if i == 0 {
			stream.WriteString("from refs/tags/v1.0.0\n")
		}
		fmt.Fprintf(&stream, "M 100644 inline file%d.txt\ndata 6\n%05d\n", i%20, i)
	}
	load := b.command(dir, "git", "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	check(load.Run())
	b.run(dir, "git", "switch", "-q", "long")
	log := &trial{name: "git log, 10,000 commits", dir: dir, argv: []string{"git", "log"}}
	draft := &trial{name: "preset start changelog-draft", dir: dir, argv: strings.Fields("loopx preset start changelog-draft"), after: func() {
		check(os.Remove(filepath.Join(dir, "CHANGELOG.draft.md")))
		b.run(dir, "loopx", "goal", "archive")
	}}
	b.race(log, draft)
	b.ratio(draft, log, 3)
}
