package activity

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
)

// pollEvery is how often a follower looks for more.
const pollEvery = 100 * time.Millisecond

// Filter chooses entries. An empty field chooses any.
type Filter struct{ RunID, GoalID, TodoID, AgentID string }

// read returns the entry of a line, and reports whether it is one that is wanted.
func (f Filter) read(line []byte) (e Entry, wanted bool) {
	// Ids need no escaping, and a search is far quicker than decoding.
	has := func(key, id string) bool { return id == "" || bytes.Contains(line, []byte(`"`+key+`":"`+id+`"`)) }
	wanted = has("run_id", f.RunID) && has("todo_id", f.TodoID) && has("goal_id", f.GoalID) && has("agent_id", f.AgentID) && json.Unmarshal(line, &e) == nil
	return e, wanted
}

// Reader reads the log as it was when it was opened, and then what has been added.
type Reader struct {
	repo   *gitdb.Repo
	filter Filter
	// current is nil until there is such a file. It has been read up to offset, which ends a line.
	current *os.File
	offset  int64
}

// NewReader returns a reader of a clone's log, which may not exist yet. Close it.
func NewReader(repo *gitdb.Repo, filter Filter) *Reader { return &Reader{repo: repo, filter: filter} }

// Close releases the reader's file.
func (r *Reader) Close() {
	if r.current != nil {
		_ = r.current.Close() // it was only read
	}
}

func openIfThere(path string) (*os.File, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file, err
}

// Latest returns the last entries, the oldest first, and reports whether there are earlier ones.
// A limit of 0 is none. It is the reader's first call.
func (r *Reader) Latest(limit int) (entries []Entry, more bool, err error) {
	entries = []Entry{}
	err = r.readBack(func(line []byte) bool {
		if e, wanted := r.filter.read(line); wanted {
			if more = limit > 0 && len(entries) == limit; !more {
				entries = append(entries, e)
			}
		}
		return !more
	})
	slices.Reverse(entries)
	return entries, more, err
}

// readBack opens the log and visits its lines from the last, while visit says so.
func (r *Reader) readBack(visit func(line []byte) bool) (err error) {
	goesOn := true
	each := func(line []byte) bool {
		goesOn = visit(line)
		return goesOn
	}
	currentPath, formerPath := paths(r.repo)
	if r.current, err = openIfThere(currentPath); r.current != nil {
		r.offset, err = readBackward(r.current, each)
	}
	if err != nil || !goesOn || r.isAt(formerPath) { // it is, after a turn-over just now
		return err
	}
	former, err := openIfThere(formerPath)
	if former == nil {
		return err
	}
	defer former.Close()
	_, err = readBackward(former, each)
	return err
}

// isAt reports whether the reader's file is the one at a path.
func (r *Reader) isAt(path string) bool {
	there, err := os.Stat(path)
	if err != nil || r.current == nil {
		return false
	}
	own, err := r.current.Stat()
	return err == nil && os.SameFile(own, there)
}

// readBackward visits a file's whole lines from the last, while visit says so. It returns where the last ends.
func readBackward(file *os.File, visit func(line []byte) bool) (end int64, err error) {
	const block = 32 << 10
	at, err := file.Seek(0, io.SeekEnd)
	var rest []byte
	for end = -1; at > 0 && err == nil; {
		data := make([]byte, min(at, block))
		at -= int64(len(data))
		if _, err = file.ReadAt(data, at); err != nil {
			break
		}
		rest = append(data, rest...)
		for i := bytes.LastIndexByte(rest, '\n'); i >= 0; i = bytes.LastIndexByte(rest, '\n') {
			if end < 0 { // what follows is still being written
				end = at + int64(i) + 1
			} else if !visit(rest[i+1:]) {
				return end, nil
			}
			rest = rest[:i]
		}
	}
	if end >= 0 && err == nil {
		visit(rest)
	}
	return max(end, 0), err
}

// Follow visits the entries that come after those of [Reader.Latest], until ctx ends or visit fails.
func (r *Reader) Follow(ctx context.Context, visit func(Entry) error) error {
	current, _ := paths(r.repo)
	for {
		moved := !r.isAt(current) // asked first, so that all of a file that was turned over is read
		if err := r.readOn(visit); err != nil {
			return err
		}
		if moved {
			next, err := openIfThere(current)
			if err != nil {
				return err
			}
			if next != nil {
				r.Close()
				r.current, r.offset = next, 0
				continue
			}
		}
		if interrupted := proc.Sleep(ctx, pollEvery) != nil; interrupted {
			return nil
		}
	}
}

func (r *Reader) readOn(visit func(Entry) error) error {
	if r.current == nil {
		return nil
	}
	data, err := io.ReadAll(io.NewSectionReader(r.current, r.offset, 2*maxFile))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	r.offset += int64(len(data))
	for line := range bytes.Lines(data) {
		if e, wanted := r.filter.read(line); wanted && err == nil {
			err = visit(e)
		}
	}
	return err
}

// Last returns the latest entry that is wanted, and reports whether there is one since a time.
func Last(repo *gitdb.Repo, filter Filter, since time.Time) (Entry, bool) {
	r := NewReader(repo, filter)
	defer r.Close()
	var last Entry
	_ = r.readBack(func(line []byte) bool { // a log that cannot be read has none
		if e, wanted := filter.read(line); wanted {
			last = e
		}
		return last.At.IsZero()
	})
	return last, !last.At.Before(since)
}
