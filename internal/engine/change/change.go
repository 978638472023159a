// Package change works out what a todo's edits mean: how its document lists them, which
// of them a check stands on, and what a pass of that check is then worth.
package change

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"loopx/internal/engine/guard"
	"loopx/internal/git/checkpoint"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How many edits a todo's document lists, and how many paths a set of files names.
const listedEdits, namedPaths = 64, 8

// Load returns the edits of a stored change, and whether those are all. The rest of a
// long list is only in the clone where it was made.
func Load(store *checkpoint.Store, c *kernel.Change) (edits []checkpoint.Edit, whole bool) {
	if c == nil {
		return nil, true
	}
	listed, whole := c.Edits, c.List == ""
	if all, err := readList(store, c.List); err == nil && !whole {
		listed, whole = all, true
	}
	version := func(text string) checkpoint.Version {
		mode, id, _ := strings.Cut(text, ":")
		return checkpoint.Version{Mode: mode, ID: id}
	}
	for _, e := range listed {
		edits = append(edits, checkpoint.Edit{Path: e.Path, Before: version(e.Before), After: version(e.After)})
	}
	return edits, whole && !c.Partial
}

// Stored returns an edit as a document has it.
func Stored(e checkpoint.Edit) kernel.Edit {
	version := func(v checkpoint.Version) string { return strings.TrimPrefix(v.Mode+":"+v.ID, ":") }
	return kernel.Edit{Path: e.Path, Before: version(e.Before), After: version(e.After)}
}

func listText(edits []checkpoint.Edit) (text []byte) {
	for _, e := range edits {
		line, _ := Stored(e).MarshalText() // it cannot fail
		text = append(append(text, line...), 0)
	}
	return text
}

func readList(store *checkpoint.Store, id string) (edits []kernel.Edit, err error) {
	if id == "" {
		return nil, nil
	}
	text, err := store.Read(checkpoint.Version{Mode: "100644", ID: id})
	if err != nil {
		return nil, err
	}
	for line := range bytes.SplitSeq(bytes.TrimSuffix(text, []byte{0}), []byte{0}) {
		var e kernel.Edit
		if err := e.UnmarshalText(line); err != nil {
			return nil, err
		}
		edits = append(edits, e)
	}
	return edits, nil
}

// Add returns edits followed by more. One that starts where its path's last one started
// takes that one's place: the same turn was seen twice, or its work was taken out and redone.
func Add(edits, more []checkpoint.Edit) []checkpoint.Edit {
	edits = slices.Clone(edits)
	last := map[string]int{}
	for i, e := range edits {
		last[e.Path] = i
	}
	for _, e := range more {
		if i, seen := last[e.Path]; seen && edits[i].Before == e.Before {
			edits[i].After = e.Before
		}
	}
	return checkpoint.Append(edits, more)
}

// Change is a todo's edits, and the tree that has them. It is not safe for concurrent use.
type Change struct {
	Store *checkpoint.Store
	Now   checkpoint.Point
	Edits []checkpoint.Edit
	// Net has one edit for each path.
	Net []checkpoint.Edit

	// at returns a path's version in Now, and sets has what guarded has returned, by command.
	at   func(path string) (checkpoint.Version, error)
	sets map[string]*guard.Set
}

// New returns the change that edits have made in the tree now.
func New(ctx context.Context, store *checkpoint.Store, now checkpoint.Point, edits []checkpoint.Edit) (Change, error) {
	net, err := store.Net(ctx, edits)
	return Change{Store: store, Now: now, Edits: edits, Net: net, at: store.Versions(now), sets: map[string]*guard.Set{}}, err
}

// Without returns the tree without the change. A file that others have since changed in
// the same lines is as it was before the change.
func (c Change) Without(ctx context.Context) (checkpoint.Point, error) {
	undone, conflicts, err := c.Store.Undo(ctx, c.Now, c.Edits)
	if err != nil || len(conflicts) == 0 {
		return undone, err
	}
	forced := map[string]checkpoint.Version{}
	for _, e := range c.Net {
		if slices.Contains(conflicts, e.Path) {
			forced[e.Path] = e.Before
		}
	}
	return c.Store.With(undone, forced)
}

// Uncommitted reports whether the tree's commit lacks a part of the change.
func (c Change) Uncommitted() bool {
	if c.Now.Overlay == "" {
		return false
	}
	dirty, _ := c.Store.Diff(checkpoint.Point{Commit: c.Now.Commit}, c.Now) // the change was just made from the same point
	after := map[string]checkpoint.Version{}
	for _, e := range c.Net {
		after[e.Path] = e.After
	}
	return slices.ContainsFunc(dirty, func(e checkpoint.Edit) bool {
		v, ours := after[e.Path]
		return ours && e.Before != v
	})
}

// guarded returns what a command stood on before the change.
func (c Change) guarded(command string) *guard.Set {
	if c.sets[command] == nil {
		c.sets[command] = guard.For(command, "", c.readBefore)
	}
	return c.sets[command]
}

// readBefore returns a file's content before the change, and whether it existed.
func (c Change) readBefore(file string) ([]byte, bool) {
	v, err := c.at(file)
	if i, found := slices.BinarySearchFunc(c.Net, file, func(e checkpoint.Edit, file string) int { return strings.Compare(e.Path, file) }); found {
		v, err = c.Net[i].Before, nil
	}
	data, _ := c.Store.Read(v) // what is not kept is too large to be a script
	return data, err == nil && v != checkpoint.Version{}
}

// split returns two versions of an edited file: with only its guarded parts as they were
// before, and with only those as they are after. Where none changed, old is e.After.
func (c Change) split(set *guard.Set, e checkpoint.Edit) (old, alone checkpoint.Version, err error) {
	if !set.Covers(e.Path) {
		return e.After, e.Before, nil
	}
	before, errBefore := c.content(e.Before)
	after, errAfter := c.content(e.After)
	if errBefore != nil || errAfter != nil || set.Whole(e.Path) {
		return e.Before, e.After, nil
	}
	version := func(data []byte) (checkpoint.Version, error) {
		same := func(other []byte) bool { return bytes.Equal(data, other) && (data == nil) == (other == nil) }
		switch {
		case same(after):
			return e.After, nil
		case same(before):
			return e.Before, nil
		}
		id, err := c.Store.Put(data)
		return checkpoint.Version{Mode: "100644", ID: id}, err
	}
	if old, err = version(set.Mix(e.Path, before, after)); err != nil || old == e.After {
		return old, e.Before, err
	}
	alone, err = version(set.Mix(e.Path, after, before))
	return old, alone, err
}

// content returns a plain file's bytes, which are nil only if it is absent.
func (c Change) content(v checkpoint.Version) ([]byte, error) {
	if v == (checkpoint.Version{}) {
		return nil, nil
	}
	if !strings.HasPrefix(v.Mode, "100") {
		return nil, fmt.Errorf("mode %s is not that of a plain file", v.Mode)
	}
	data, err := c.Store.Read(v)
	return append([]byte{}, data...), err
}

// Rules are what a todo's change is held against.
type Rules struct {
	// Own has the commands that judge the todo, and Others those of other todos, each on a line.
	Own, Others string
	// Protect and Exempt are the owner's patterns.
	Protect, Exempt []string
}

// Describe returns the change as a todo's document has it, or nil if it is empty.
func (c Change) Describe(rules Rules) (*kernel.Change, error) {
	if len(c.Net) == 0 {
		return nil, nil
	}
	exempt := guard.Compile(rules.Exempt)
	protect := guard.Compile(slices.DeleteFunc(slices.Clone(rules.Protect), func(p string) bool { return p == kernel.ProtectTests }))
	own, others := c.guarded(rules.Own), c.guarded(rules.Others)
	var altered, unjudged, protected []checkpoint.Edit
	for _, e := range c.Net {
		if exempt.Match(e.Path) {
			continue
		}
		if protect.Match(e.Path) {
			protected = append(protected, e)
		}
		if e.Before == (checkpoint.Version{}) || c.isMoved(own, e) {
			continue
		}
		ours, _, err := c.split(own, e)
		if err != nil {
			return nil, err
		}
		theirs, _, err := c.split(others, e)
		if err != nil {
			return nil, err
		}
		if ours == e.After && (theirs == e.After || strings.Contains(rules.Own, e.Path)) {
			continue
		}
		altered = append(altered, e)
		// A check passes or fails on the tests that it runs. It says nothing of one that is
		// gone, of CI, or of the files of another check, unless that is a part of it.
		named := strings.Contains(rules.Others, e.Path) && !strings.Contains(rules.Own, e.Path) && !startsALine(rules.Others, rules.Own)
		if e.After == (checkpoint.Version{}) || ours == e.After || named || own.IsCI(e.Path) && !strings.Contains(rules.Own, e.Path) {
			unjudged = append(unjudged, e)
		}
	}
	stored := &kernel.Change{Files: len(c.Net), Altered: fileSet(altered), Unjudged: fileSet(unjudged), Protected: fileSet(protected)}
	return stored, c.list(stored, func(file string) bool { return own.Whole(file) || protect.Match(file) })
}

// startsALine reports whether a line of text starts with one of the commands.
func startsALine(text, commands string) bool {
	return slices.ContainsFunc(strings.Split(commands, "\n"), func(command string) bool {
		return command != "" && strings.Contains("\n"+text, "\n"+command+" ")
	})
}

// isMoved reports whether a deleted file is, unchanged and under its name, in another guarded place.
func (c Change) isMoved(set *guard.Set, e checkpoint.Edit) bool {
	return e.After == checkpoint.Version{} && !set.IsCI(e.Path) && slices.ContainsFunc(c.Net, func(to checkpoint.Edit) bool {
		return to.After == e.Before && path.Base(to.Path) == path.Base(e.Path) && set.Whole(to.Path)
	})
}

// list fills in the edits, those that matter first. What is not listed goes in a private blob.
func (c Change) list(stored *kernel.Change, matters func(file string) bool) (err error) {
	var first, rest []kernel.Edit
	for _, e := range c.Edits {
		switch {
		case len(first) == listedEdits, publicPath(e.Path) != e.Path:
		case matters(e.Path):
			first = append(first, Stored(e))
		case len(rest) < listedEdits:
			rest = append(rest, Stored(e))
		}
	}
	stored.Edits = slices.Concat(first, rest[:min(len(rest), listedEdits-len(first))])
	if len(stored.Edits) < len(c.Edits) {
		stored.List, err = c.Store.Put(listText(c.Edits))
	}
	return err
}

// publicPath returns a path as state that may be shared can hold it.
func publicPath(file string) string { return words.Line(redact.Mask(file), 300) }

// fileSet returns the set that stands for edits, or nil for none.
func fileSet(edits []checkpoint.Edit) *kernel.FileSet {
	if len(edits) == 0 {
		return nil
	}
	sum := sha256.Sum256(listText(edits))
	paths := words.Each(edits[:min(len(edits), namedPaths)], func(e checkpoint.Edit) string { return publicPath(e.Path) })
	return &kernel.FileSet{Paths: paths, Count: len(edits), Digest: hex.EncodeToString(sum[:16])}
}
