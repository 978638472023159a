package landing

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// setupFiles has each path that the set-up made and git does not track, with a fingerprint of
// how the agent found it. A directory's path ends in a slash.
type setupFiles map[string]string

// has reports whether the set-up made a path, or a directory that it lies in.
func (s setupFiles) has(path string) bool {
	for len(s) > 0 && path != "" {
		if _, made := s[path]; made {
			return true
		}
		path = path[:strings.LastIndex(strings.TrimSuffix(path, "/"), "/")+1]
	}
	return false
}

func (s setupFiles) hasUntouched(root, path string) bool {
	then, made := s[path]
	return made && then == fingerprint(root, path)
}

// note takes the fingerprints.
func (s setupFiles) note(root string) {
	for path := range s {
		s[path] = fingerprint(root, path)
	}
}

// touched returns what has changed since then, which is no longer only the set-up's.
func (s setupFiles) touched(root string) (strays []stray) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if exists(filepath.Join(root, path)) && s[path] != fingerprint(root, path) {
			strays = append(strays, stray{path, ignored})
		}
	}
	return strays
}

// fingerprint changes when a file at or below path does. Installed packages and caches are
// too many to look at, and their fingerprint is "".
func fingerprint(root, path string) string {
	top := filepath.Join(root, path)
	if isCache(top) || strings.Contains("/"+path, "/node_modules/") {
		return ""
	}
	sum := sha256.New()
	_ = filepath.Walk(top, func(file string, info fs.FileInfo, err error) error {
		if err == nil && info.IsDir() && isCache(file) {
			return fs.SkipDir
		}
		if err == nil && !info.IsDir() {
			fmt.Fprintln(sum, file, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return string(sum.Sum(nil))
}

func (w *Workspace) setupPath() string { return filepath.Join(w.git.repo.GitDir, "loopx-set-up") }

// readSetup reads the list of what the set-up made in the worktree of a run that was killed.
func (w *Workspace) readSetup() {
	listed, _ := os.ReadFile(w.setupPath()) // absent if there is no set-up
	w.setup = setupFiles{}
	for _, path := range splitNUL(string(listed)) {
		w.setup[path] = ""
	}
}

// needsSetUp reports whether the set-up command has yet to run, or something that it made is gone.
func (w *Workspace) needsSetUp() bool {
	missing := func(path string) bool { return !exists(filepath.Join(w.dir, path)) }
	return w.branch.options.Setup != "" && (!w.isSetUp || slices.ContainsFunc(slices.Collect(maps.Keys(w.setup)), missing))
}

// setUp runs the set-up command in a clean worktree, if that is needed.
func (w *Workspace) setUp(ctx context.Context) error {
	if !w.needsSetUp() {
		return nil
	}
	o, k := w.branch.options, w.clean
	for path := range w.setup {
		if tracked, _ := w.git.run(ctx, "ls-files", "--", path); tracked == "" && fingerprint(w.dir, path) != "" {
			if err := w.remove([]stray{{path: path}}); err != nil {
				return err
			}
		}
	}
	w.isSetUp, w.clean = false, work{}
	ran, err := proc.Run(proc.Unleashed(ctx), proc.Spec{Line: o.Setup, Dir: w.dir, Env: w.env, Timeout: o.Timeout})
	if err != nil {
		return err
	}
	if !ran.Passed() {
		said := strings.TrimSpace(ran.Output)
		return kernel.Refuse(engine.CodeFailed, "", "The set-up command failed (%s): %s", engine.Ending(ran), words.Line(redact.Mask(said[strings.LastIndexAny(said, "\r\n")+1:]), 300))
	}
	w.setup = setupFiles{}
	s, err := w.status(ctx, true)
	if err != nil {
		return err
	}
	made := append(paths(s.strays), s.untracked...)
	for _, path := range made {
		w.setup[path] = ""
	}
	if err := os.WriteFile(w.setupPath(), []byte(joinNUL(made)), 0o666); err != nil {
		return err
	}
	w.isSetUp = true
	return w.checkOut(ctx, k) // what it changed of tracked files is no one's work
}
