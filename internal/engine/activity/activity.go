// Package activity keeps this clone's log of what its runs and their agents do. Each entry is
// masked and appended as it happens, so the log outlives a kill. Only its user can read it, it
// never leaves the machine, and it is capped: a full file takes the place of the one before.
package activity

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// Entry is one thing that happened.
type Entry struct {
	At      time.Time `json:"at"`
	RunID   string    `json:"run_id,omitempty"`
	GoalID  string    `json:"goal_id"`
	TodoID  string    `json:"todo_id"`
	AgentID string    `json:"agent_id"`
	// Kind is a verb: one of a harness's actions, or one of the runner's below.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of entry that a runner makes of its own doings.
const (
	Begins = "begins" // a turn
	Ends   = "ends"
	Waits  = "waits"
	Notes  = "notes"
)

const (
	// maxFile is the size at which the log starts anew. The file before is kept.
	maxFile = 16 << 20
	// maxText bounds an entry, and maxMasked how much of a text is searched for credentials, well beyond that.
	maxText   = 2000
	maxMasked = 32 << 10
	// Past turnShare, a turn gets an entry only every floodGap, so that it cannot push out the others.
	turnShare = 512 << 10
	floodGap  = 500 * time.Millisecond
)

func paths(repo *gitdb.Repo) (current, former string) {
	return repo.Path("logs", "activity.jsonl"), repo.Path("logs", "activity.1.jsonl")
}

// Log is a run's end of the log. It is safe for concurrent use, also by several processes.
type Log struct {
	repo    *gitdb.Repo
	maxFile int64

	mu    sync.Mutex
	turns map[string]*turn
}

// turn is what the log remembers of an agent's turn.
type turn struct {
	written, omitted int
	writtenAt        time.Time
	// key has the lines so far of a private key that comes a line at a time.
	key string
}

// Open returns the log of a clone.
func Open(repo *gitdb.Repo) *Log {
	return &Log{repo: repo, maxFile: maxFile, turns: map[string]*turn{}}
}

// Add appends an entry, dated now. It returns that as it was written, and reports whether it was
// not left out of a flood. No run stops for want of its log, so a failed write is passed over.
func (l *Log) Add(e Entry) (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.turns[e.AgentID]
	if t == nil || e.Kind == Begins {
		t = &turn{}
		l.turns[e.AgentID] = t
	}
	now := time.Now()
	e.At, e.Text = now.UTC(), t.withoutKey(words.Cut(e.Text, maxMasked))
	if e.Kind == Ends {
		delete(l.turns, e.AgentID)
	} else if t.written > turnShare && now.Sub(t.writtenAt) < floodGap {
		t.omitted++
		return e, false
	}
	if t.omitted > 0 {
		l.write(Entry{e.At, e.RunID, e.GoalID, e.TodoID, e.AgentID, Notes, fmt.Sprintf("%s left out", words.Count(t.omitted, "line"))})
	}
	e.Text = words.Cut(words.Inert(redact.Mask(e.Text)), maxText)
	t.written, t.writtenAt, t.omitted = t.written+l.write(e), now, 0
	return e, true
}

// withoutKey hides the part of a text that goes on with a private key from earlier entries.
func (t *turn) withoutKey(text string) string {
	before := t.key
	whole := before + text + "\n"
	t.key = ""
	if i := strings.LastIndex(whole, "-----BEGIN "); i >= 0 && len(whole)-i < maxMasked/2 && !strings.Contains(whole[i:], "-----END ") {
		t.key = whole[i:]
	}
	if before == "" {
		return text
	}
	for _, found := range redact.Secrets(whole) {
		if found.Start < len(before) && found.End > len(before) {
			return "[redacted: private key]" + strings.TrimSuffix(whole[found.End:], "\n")
		}
	}
	return text
}

// write appends an entry in one write, so that those of several processes do not mix, and returns its size.
func (l *Log) write(e Entry) int {
	line, _ := json.Marshal(e) // it holds plain data only
	path, _ := paths(l.repo)
	open := func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600) }
	file, err := open()
	if err != nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		file, err = open()
	}
	if err != nil {
		return len(line)
	}
	defer file.Close()
	if e.Kind == Begins { // a full disk or a power cut may have left half a line
		line = append([]byte("\n"), line...)
	}
	_, _ = file.Write(append(line, '\n'))
	if info, err := file.Stat(); err == nil && info.Size() >= l.maxFile {
		l.turnOver(info)
	}
	return len(line)
}

// turnOver makes a full file the former one, unless another process has.
func (l *Log) turnOver(full os.FileInfo) {
	lock, err := proc.TakeLock(context.Background(), l.repo.Path("logs", "lock"), 0)
	if err != nil {
		return
	}
	defer lock.Release()
	current, former := paths(l.repo)
	if now, err := os.Stat(current); err == nil && os.SameFile(now, full) {
		_ = os.Rename(current, former) // the next entry tries again
	}
}
