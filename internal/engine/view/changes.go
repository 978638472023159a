package view

import (
	"maps"
	"slices"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// listedFiles is how many changed files a todo's detail lists at most.
const listedFiles = 1000

// ChangedFile is one file of a todo's change.
type ChangedFile struct {
	Path string `json:"path"`
	// Status is "added", "deleted" or "modified".
	Status string `json:"status"`
}

// String returns the file as one item: "a_test.go (deleted)".
func (f ChangedFile) String() string { return f.Path + " (" + f.Status + ")" }

// Changed is the files that a todo's turns changed, up to its last write-back.
type Changed struct {
	// Changes is in order of path. ChangesOmitted counts the files that are left out, or
	// known only to the clone where the change was made.
	Changes        []ChangedFile `json:"changes"`
	ChangesOmitted int           `json:"changes_omitted,omitempty"`
}

// ChangedBy returns the files of a todo's change.
func ChangedBy(g *engine.Goal, t *kernel.Todo) Changed {
	v := Changed{Changes: []ChangedFile{}}
	if t.Change == nil {
		return v
	}
	edits, _ := change.Load(g.Checkpoints(), t.Change)
	net := netEdits(edits)
	for _, e := range net[:min(len(net), listedFiles)] {
		v.Changes = append(v.Changes, ChangedFile{redact.Mask(e.Path), change.Stored(e).Status()})
	}
	v.ChangesOmitted = max(t.Change.Files, len(net)) - len(v.Changes)
	return v
}

// netEdits returns one edit for each path, in order of path, from its first version to its last.
func netEdits(edits []checkpoint.Edit) (net []checkpoint.Edit) {
	byPath := map[string]checkpoint.Edit{}
	for _, e := range edits {
		if first, seen := byPath[e.Path]; seen {
			e.Before = first.Before
		}
		byPath[e.Path] = e
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		net = append(net, byPath[path])
	}
	return net
}

// FirstFiles returns the first limit files, with the rest counted.
func (v Changed) FirstFiles(limit int) Changed {
	kept := min(len(v.Changes), limit)
	return Changed{v.Changes[:kept], v.ChangesOmitted + len(v.Changes) - kept}
}

// FileList returns the files on one line: "a (added), b (deleted) and 3 more". It is empty for none.
func (v Changed) FileList() string {
	if len(v.Changes) == 0 && v.ChangesOmitted > 0 {
		return words.Count(v.ChangesOmitted, "file")
	}
	return (&kernel.FileSet{Paths: words.Each(v.Changes, ChangedFile.String), Count: len(v.Changes) + v.ChangesOmitted}).String()
}
