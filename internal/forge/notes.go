package forge

import (
	"os"
	"path/filepath"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/kernel/extend"
)

// keptUnused is how long a saved reply stays without being asked for.
const keptUnused = 14 * 24 * time.Hour

// SavedReplies is the kind of note that is dropped once it is no longer asked for.
const SavedReplies = "replies"

// Notes are what one clone remembers of its forges. They are no state, and are never pushed.
type Notes struct{ project *engine.Project }

// NotesOf returns a project's notes.
func NotesOf(p *engine.Project) Notes { return Notes{p} }

// Dir returns where they lie.
func (n Notes) Dir() string { return n.project.Repo().Path("github") }

// Now returns the project's time.
func (n Notes) Now() time.Time { return n.project.Now() }

// Keep marks a saved reply as still in use.
func (n Notes) Keep(key string) {
	_ = os.Chtimes(n.file(SavedReplies, key), time.Time{}, time.Now()) // else it is pruned, and fetched again
}

func (n Notes) file(kind, key string) string {
	return filepath.Join(n.Dir(), kind, extend.Mark(key)+".json")
}

// Recall reads a note that this clone made for itself. Such notes only save work, so
// one that is absent or damaged is the zero value.
func Recall[T any](n Notes, kind, key string) T { return gitdb.ReadJSON[T](n.file(kind, key)) }

// Note writes what [Recall] reads, if the clone can be written to.
func Note[T any](n Notes, kind, key string, note T) {
	_ = n.project.Repo().WriteJSON(n.file(kind, key), note, false) // without it, a request is repeated
}

// Prune looks through the saved replies at most once a day.
func (n Notes) Prune() {
	now := time.Now()
	if now.Sub(Recall[time.Time](n, "pruned", "")) < 24*time.Hour {
		return
	}
	Note(n, "pruned", "", now)
	dir := filepath.Join(n.Dir(), SavedReplies)
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keptUnused {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it is tried again tomorrow
		}
	}
}
