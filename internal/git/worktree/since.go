package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// Commit is a commit made between two snapshots.
type Commit struct {
	ID, Subject string
	// Empty says that it brings no change of its own: it changes no file, is
	// a clean merge, or only rewords or rebases an earlier commit.
	Empty bool
}

// File is a path whose content changed.
type File struct {
	Path string // relative to the root
	Hash string // as from [Tree.Hash]; "" when deleted
}

// Changes is the work done between two snapshots.
type Changes struct {
	Commits                []Commit // the newest, oldest first
	Files                  []File   // the first, in order of path
	MoreCommits, MoreFiles int      // how many were left out
	Digest                 string   // stands for the files left out, if any
}

// Since returns at most limit commits and limit files that are new in after.
// It reads files that after does not describe, so after must be fresh. It
// starts no process unless HEAD moved.
//
// A file that was only touched, staged, or committed as it already stood has
// not changed. Commits older than before are not new, nor are the files that
// checking them out or pulling them brought. Git dates a commit to the second,
// so one from the very second of before counts as new, as does any if the
// clock has gone back since.
func (t Tree) Since(ctx context.Context, before, after Snapshot, limit int) (Changes, error) {
	h, err := t.history(ctx, before, after)
	if err != nil {
		return Changes{}, err
	}
	limit = max(limit, 0)
	c := Changes{MoreCommits: max(len(h.commits)-limit, 0)}
	c.Commits = h.commits[c.MoreCommits:]

	changed := t.changedFiles(before, after, h)
	rest := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(changed)) {
		e := changed[path]
		if len(c.Files) == limit {
			c.MoreFiles++
			_, _ = fmt.Fprintf(rest, "%s\x00%s\x00", path, e.mark())
			continue
		}
		if err := ctx.Err(); err != nil {
			return Changes{}, err
		}
		if e.Hash == "" && !e.absent() {
			if e.Hash, err = t.Hash(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return Changes{}, err
			}
		}
		c.Files = append(c.Files, File{Path: path, Hash: e.Hash})
	}
	if c.MoreFiles > 0 {
		c.Digest = sum(rest)
	}
	return c, nil
}

// changedFiles returns what is now known of each path whose content changed.
func (t Tree) changedFiles(before, after Snapshot, h history) map[string]Entry {
	changed := map[string]Entry{}
	for key, was := range before.Dirty {
		path := fromKey(key)
		now, dirty := after.Dirty[key]
		if !dirty {
			now = t.look(path)
		}
		if was.Hash != "" && now.Hash == "" && was.Size == now.Size {
			now.Hash = contentHash(t.abs(path))
		}
		if !was.same(now) {
			changed[path] = now
		}
	}
	// Every other path held what the old head has.
	for key, now := range after.Dirty {
		if _, seen := before.Dirty[key]; seen {
			continue
		}
		// A path turns dirty without changing when HEAD moves from under it,
		// as by git reset.
		path := fromKey(key)
		if e, moved := h.net[path]; moved && (now.absent() && e.from == "" || isBlob(t.abs(path), e.from)) {
			continue
		}
		changed[path] = now
	}
	for path, e := range h.net {
		_, wasDirty := before.Dirty[toKey(path)]
		_, isDirty := after.Dirty[toKey(path)]
		switch {
		case wasDirty || isDirty || !h.touched[path]:
		case e.to == "":
			changed[path] = Entry{}
		default:
			changed[path] = t.look(path)
		}
	}
	return changed
}

// look returns the size and time of path as it is now.
func (t Tree) look(path string) Entry {
	e, _, err := measure(t.abs(path))
	if err != nil {
		return Entry{}
	}
	return e
}
