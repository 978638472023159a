package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"loopx/internal/text/words"
)

// planFiles are where the tools keep their plans, below a project or below their own directories.
var planFiles = []string{
	".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json", "prd.json", "scripts/ralph/prd.json", "ralph/prd.json",
	"fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md", "tasks.md", "specs/*/tasks.md", ".kiro/specs/*/tasks.md", "backlog", ".backlog",
}

// sourceIn returns the file, or the directory of Backlog.md, that a directory stands for.
func sourceIn(dir string) (string, error) {
	if file := firstThatExists(dir, ".loopx/registry.json", "registry.json", ".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl"); file != "" {
		return file, nil
	}
	if isBacklog(dir) {
		return dir, nil
	}
	if parent := filepath.Join(dir, ".."); filepath.Base(dir) == "tasks" && isBacklog(parent) {
		return parent, nil
	}
	var found []string
	for _, pattern := range planFiles {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are sound
		found = append(found, words.Each(names, func(name string) string { return filepath.Join(dir, name) })...)
	}
	found = slices.DeleteFunc(found, func(path string) bool { return isDirectory(path) && !isBacklog(path) })
	switch len(found) {
	case 0:
		return "", errors.New("it holds no plan where loopx looks for one; name the file to import. " + kinds)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("it holds several plans; name one of %s", words.List(found, 8))
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func firstThatExists(dir string, names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
