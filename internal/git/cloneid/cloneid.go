// Package cloneid gives each clone an id that a move keeps and a copy does not.
//
// The id is in a file, which every copy has too. So a second file notes the id's home: what
// the file system knows of the directory that holds both, and does not hand on to a copy.
// A clone that is not at that home derives another id, without writing anything.
package cloneid

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"loopx/internal/git/gitdb"
)

// File holds the id, and nothing else, as the first release reads it.
const File = "clone-id"

const homeFile = "clone-home"

// place is what tells a directory from its copies. A field that is not known is zero.
type place struct {
	Inode uint64 `json:"inode,omitempty"`
	// Born is when the directory was made, in nanoseconds.
	Born int64 `json:"born,omitempty"`
	// Machine differs in a copy of the whole disk, once that is set up as a machine of its own.
	Machine string `json:"machine,omitempty"`
}

// differs reports whether two places are known to be different ones. One directory may be
// seen from a container or over a network, where less is known of it.
func (p place) differs(o place) bool {
	switch {
	case p.Machine != "" && o.Machine != "" && p.Machine != o.Machine:
		return true
	case p.Born != 0 && o.Born != 0:
		return p.Born != o.Born
	}
	return p.Inode != 0 && o.Inode != 0 && p.Inode != o.Inode
}

// home is where an id was last used.
type home struct {
	ID string `json:"id"`
	place
	// Host, Path and Modified tell a move to another file system from a copy.
	// Modified is the time of the id's file, in seconds.
	Host     string `json:"host"`
	Path     string `json:"path"`
	Modified int64  `json:"modified"`
}

// movedTo reports whether the clone was taken from this home to another file system,
// which mv does by a copy that keeps the files' times, and then a removal.
func (h home) movedTo(now home) bool {
	if h.Host != now.Host || h.Modified != now.Modified {
		return false
	}
	if _, err := os.Lstat(h.Path); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return device(h.Path) != device(now.Path)
}

// device returns the file system on which a path lies, or would lie if it existed.
func device(path string) string {
	var stat syscall.Stat_t
	for syscall.Stat(path, &stat) != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return fmt.Sprint(stat.Dev)
}

// finding is what a clone's files say, and what they should.
type finding struct {
	stored     string
	noted, now home
}

func find(repo *gitdb.Repo) (f finding) {
	// The home is written after the id, so read first it is never that of a later id.
	if data, err := os.ReadFile(repo.Path(homeFile)); err != nil || json.Unmarshal(data, &f.noted) != nil {
		f.noted = home{}
	}
	data, _ := os.ReadFile(repo.Path(File)) // absent until the first write
	if f.stored = strings.TrimSpace(string(data)); f.stored == "" {
		return f
	}
	f.now = home{ID: f.stored, place: placeOf(repo.Path()), Path: repo.Path()}
	f.now.Host, _ = os.Hostname() // it may be empty
	if info, err := os.Stat(repo.Path(File)); err == nil {
		f.now.Modified = info.ModTime().Unix()
	}
	if f.noted.ID == f.stored && f.noted.differs(f.now.place) && !f.noted.movedTo(f.now) {
		sum := sha256.Sum256(fmt.Append(nil, f.stored, f.now.place))
		f.now.ID = fmt.Sprintf("%x", sum[:10])
	}
	return f
}

// isSettled reports whether there is nothing to write. Where the file system tells
// nothing, a home that was noted through another view of it stays.
func (f finding) isSettled() bool {
	return f.stored != "" && (f.noted == f.now || f.noted.ID == f.now.ID && f.now.place == place{})
}

// Read returns the clone's id, which is empty before its first write.
func Read(repo *gitdb.Repo) string { return find(repo).now.ID }

// Settle is Read for a writer. It gives a new clone its id, and stores that of a copy,
// for which it first calls onCopy.
func Settle(ctx context.Context, repo *gitdb.Repo, onCopy func()) (string, error) {
	if f := find(repo); f.isSettled() {
		return f.stored, nil
	}
	unlock, err := repo.Lock(ctx, "refs/loopx/"+File)
	if err != nil {
		return "", err
	}
	defer unlock()
	f := find(repo)
	if f.stored == "" {
		f.now.ID = strings.ToLower(rand.Text()[:16])
	} else if f.stored != f.now.ID {
		onCopy()
	}
	if f.stored != f.now.ID {
		if err := repo.WriteOrdered(File, []byte(f.now.ID+"\n")); err != nil {
			return "", err
		}
		f = find(repo)
	}
	data, err := json.Marshal(f.now)
	if err != nil {
		return "", err
	}
	return f.now.ID, repo.WriteOrdered(homeFile, append(data, '\n'))
}
