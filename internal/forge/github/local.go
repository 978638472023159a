package github

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"loopx/kernel/extend"
)

// keptUnused is how long a saved reply stays without being asked for.
const keptUnused = 14 * 24 * time.Hour

func (s *Site) file(kind, key string) string {
	return s.project.Repo().Path("github", kind, extend.Mark(key)+".json")
}

// Recall reads a note that this clone made for itself. Such notes only save work, so
// one that is absent or damaged is the zero value.
func Recall[T any](s *Site, kind, key string) T {
	var note, zero T
	if data, err := os.ReadFile(s.file(kind, key)); err != nil || json.Unmarshal(data, &note) != nil {
		return zero
	}
	return note
}

// Note writes what [Recall] reads, if the clone can be written to.
func Note[T any](s *Site, kind, key string, note T) {
	if data, err := json.Marshal(note); err == nil {
		_ = s.project.Repo().WriteLocal(s.file(kind, key), data, false) // without it, a request is repeated
	}
}

// prune looks through the saved replies at most once a day.
func (s *Site) prune() {
	now := time.Now()
	if now.Sub(Recall[time.Time](s, "pruned", "")) < 24*time.Hour {
		return
	}
	Note(s, "pruned", "", now)
	dir := s.project.Repo().Path("github", savedReplies)
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keptUnused {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it is tried again tomorrow
		}
	}
}
