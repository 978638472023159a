package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxReflog is how many entries of a reflog are looked at.
const maxReflog = 2000

type reflogEntry struct {
	commit, message string
	time            int64
}

// isMove reports whether the entry is known not to have made its commit.
func (e reflogEntry) isMove() bool { return moveMessage().MatchString(e.message) }

// moveMessage matches what git writes in a reflog when it goes to an existing
// commit. A reset to a bare id does not count: that is how a commit made with
// plumbing gets on a branch.
var moveMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(checkout|branch|Branch|clone|fetch|initial pull)\b|^(pull|merge|rebase|cherry-pick)[^:]*: [Ff]ast-forward|` +
		`^(pull|merge).*: Fast-forward$|^(pull|rebase).* \((start|finish|abort|reset)\): |^reset: moving to .*[^0-9a-f]`)
})

// reflog returns the entries of some refs, newest first.
func (s *Store) reflog(ctx context.Context, refs ...string) ([]reflogEntry, error) {
	args := append([]string{"log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "-z", "--max-count=" + strconv.Itoa(maxReflog)}, refs...)
	out, err := run(s.userGit(ctx, nil, append(args, "--")...), "")
	var log []reflogEntry
	for _, record := range records(out) {
		fields := strings.SplitN(record, " ", 3)
		if len(fields) < 3 {
			return nil, fmt.Errorf("git log: cannot read %q", record)
		}
		_, date, _ := strings.Cut(strings.TrimSuffix(fields[1], "}"), "@{")
		seconds, _ := strconv.ParseInt(date, 10, 64)
		log = append(log, reflogEntry{fields[0], fields[2], seconds})
	}
	return log, err
}

// headLog returns the entries of HEAD's reflog, newest first. Every write-back after a commit
// wants the first few, so git is asked only where they are not in a plain file.
func (s *Store) headLog(ctx context.Context) iter.Seq[reflogEntry] {
	data, _ := os.ReadFile(filepath.Join(s.repo.GitDir, "logs", "HEAD"))
	if len(data) == 0 {
		log, _ := s.reflog(ctx, "HEAD") // it fails if HEAD is unborn
		return slices.Values(log)
	}
	return func(yield func(reflogEntry) bool) {
		rest := data
		for n := 0; n < maxReflog && len(rest) > 0; n++ {
			start := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
			entry, ok := parseReflogLine(string(rest[start:]))
			if ok && !yield(entry) {
				return
			}
			rest = rest[:start]
		}
	}
}

// parseReflogLine reads "OLD NEW NAME <EMAIL> SECONDS ZONE\tMESSAGE\n". As git does, it
// passes over a line that is damaged or leads to no commit.
func parseReflogLine(line string) (_ reflogEntry, ok bool) {
	line, ended := strings.CutSuffix(line, "\n")
	ids, rest, _ := strings.Cut(line, "> ")
	date, message, _ := strings.Cut(rest, "\t")
	date, _, _ = strings.Cut(date, " ")
	seconds, err := strconv.ParseInt(date, 10, 64)
	fields := strings.SplitN(ids, " ", 3)
	if !ended || err != nil || seconds == 0 || len(fields) < 3 || strings.Trim(fields[1], "0") == "" {
		return reflogEntry{}, false
	}
	return reflogEntry{fields[1], message, seconds}, true
}
