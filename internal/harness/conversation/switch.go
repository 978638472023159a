package conversation

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"loopx/internal/report/projects"
)

// A harness may give its MCP server the conversation's id once, at its start, and
// then move on to another. The start hook learns the new id. Both are children of
// one process, so the hook leaves the id under that process's number.

func (e Env) switchPath() string {
	dir := projects.StateDir(e)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "switched", strconv.Itoa(os.Getppid()))
}

// NoteSwitch says that this process's parent has moved on to another conversation.
func (e Env) NoteSwitch(id string) error {
	path := e.switchPath()
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	sweep(filepath.Dir(path), 30*forgotten)
	return os.WriteFile(path, []byte(id), 0o600)
}

// Switched returns the conversation that this process's parent moved on to since a time, or "".
func (e Env) Switched(since time.Time) string {
	if info, err := os.Stat(e.switchPath()); err != nil || info.ModTime().Before(since) {
		return ""
	}
	id, _ := os.ReadFile(e.switchPath()) // unreadable is none
	return string(id)
}
