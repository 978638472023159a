package proc

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// lookPath finds a program as a shell in dir with env would. exec.LookPath
// alone would use this process's PATH and directory.
func lookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil // the child resolves it after changing directory
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	for entry := range strings.SplitSeq(search, ":") {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		path, err := filepath.Abs(filepath.Join(entry, name))
		if err != nil {
			return "", err
		}
		if _, err := exec.LookPath(path); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
