package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"loopx/internal/git/gitdb"
)

const (
	privateDir = "private.git"
	storesDir  = "checkpoints"
)

// Store holds checkpoints. It is safe for concurrent use.
type Store struct {
	repo *gitdb.Repo
	dir  string

	mu   sync.Mutex
	both *gitdb.Repo // the store as a repository, once it has been read
}

// Open returns the store of that name, for repo's working tree. All working
// trees of a repository share it. Nothing is made until there is something to keep.
func Open(repo *gitdb.Repo, name string) *Store {
	return &Store{repo: repo, dir: repo.Path(privateDir, storesDir, url.PathEscape(name)+".git")}
}

// Close releases the files that reads have opened.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	both := s.both
	s.both = nil
	if both == nil {
		return nil
	}
	return both.Close()
}

// Remove deletes the store. Points without an overlay stay valid.
func (s *Store) Remove() error {
	if !exists(s.dir) {
		return nil
	}
	trash, err := newScratch(s.tempDir())
	if err != nil {
		return err
	}
	return errors.Join(s.Close(), os.Rename(s.dir, trash.path("store")), trash.Close())
}

// Usage describes a store on disk.
type Usage struct {
	Name    string
	Bytes   int64     // in whole blocks
	LastUse time.Time // of the last write
}

// List returns the usage of each of repo's stores.
func List(repo *gitdb.Repo) ([]Usage, error) {
	entries, err := os.ReadDir(repo.Path(privateDir, storesDir))
	if err != nil && !absent(err) {
		return nil, err
	}
	var list []Usage
	for _, entry := range entries {
		escaped, isStore := strings.CutSuffix(entry.Name(), ".git")
		name, err := url.PathUnescape(escaped)
		if !isStore || err != nil {
			continue
		}
		u := Usage{Name: name}
		_ = filepath.Walk(Open(repo, name).dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // a file may have been packed meanwhile
				u.Bytes += blocks(info.Size()) * blockSize
				if info.ModTime().After(u.LastUse) {
					u.LastUse = info.ModTime()
				}
			}
			return nil
		})
		list = append(list, u)
	}
	return list, nil
}

func (s *Store) keptDir() string { return filepath.Join(s.dir, "kept") }

func (s *Store) tempDir() string { return s.repo.Path(privateDir, storesDir, "tmp") }

// create makes the store, unless it is there.
func (s *Store) create() error {
	if exists(s.dir) {
		return nil
	}
	private, err := s.repo.Side(privateDir, true)
	if err != nil {
		return err
	}
	defer private.Close()
	temp, err := newScratch(s.tempDir())
	if err != nil {
		return err
	}
	defer temp.Close()
	// The alternates are relative, so that the repository can be moved.
	objects, err := filepath.Rel(filepath.Join(private.GitDir, storesDir, "NAME.git", "objects"), filepath.Join(s.repo.CommonDir, "objects"))
	if err == nil {
		err = errors.Join(s.initRepo(temp.path("new"), "../kept", objects), os.MkdirAll(temp.path("new", "kept", "pack"), 0o700))
	}
	if err == nil {
		err = os.Rename(temp.path("new"), s.dir)
	}
	if err != nil && !exists(s.dir) { // if it exists, another process won the race
		return err
	}
	return nil
}

// initRepo makes an empty git directory that borrows from the alternates.
func (s *Store) initRepo(dir string, alternates ...string) error {
	config := "[gc]\n\tauto = 0\n"
	if format := s.repo.ObjectFormat(); format != "sha1" {
		config += "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = " + format + "\n"
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		writeFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n")),
		writeFile(filepath.Join(dir, "config"), []byte(config)),
		writeFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(strings.Join(alternates, "\n")+"\n")))
}

// objects returns a reader of the store's objects and the repository's.
func (s *Store) objects() (_ *gitdb.Repo, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.both == nil && !exists(s.dir) {
		return s.repo, nil
	}
	if s.both == nil {
		s.both, err = gitdb.Discover(s.dir, s.plainGit(context.Background(), s.dir).Env)
	}
	return s.both, err
}

// userGit returns a command that has the user's filters, line endings and
// ignore rules, but runs no hook, fetches nothing, and puts nothing beside an
// index that env names.
func (s *Store) userGit(ctx context.Context, env []string, args ...string) *exec.Cmd {
	var options []string
	for _, setting := range []string{"core.hooksPath=/dev/null", "core.fsmonitor=", "core.splitIndex=false", "core.untrackedCache=false",
		"core.ignoreStat=false", "core.safecrlf=false", "index.sparse=false", "submodule.recurse=false"} {
		options = append(options, "-c", setting)
	}
	cmd := s.repo.Git(ctx, append(options, args...)...)
	cmd.Env = append(append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1"), env...)
	return cmd
}

// plainGit returns a command on the git directory dir that has none of the
// user's settings or attributes.
func (s *Store) plainGit(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := s.repo.Git(ctx, append([]string{"-c", "core.attributesFile=/dev/null", "-c", "core.sharedRepository=0600"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(s.environ(), "GIT_DIR="+dir, "GIT_IMPLICIT_WORK_TREE=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_LAZY_FETCH=1")
	return cmd
}

// environ returns the user's environment without git's variables.
func (s *Store) environ() []string {
	return slices.DeleteFunc(s.repo.Git(context.Background()).Env, func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
}

// run gives input to a git command and returns its output. A failure of git's
// own is a [*gitdb.GitError].
func run(cmd *exec.Cmd, input string) (string, error) {
	var stdout strings.Builder
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err := cmd.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		err = &gitdb.GitError{Args: cmd.Args[1:], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return stdout.String(), err
}

// records splits output whose records each end in a NUL.
func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// indexInfo returns the input by which git update-index -z --index-info sets versions.
func (s *Store) indexInfo(versions map[string]Version) string {
	var gone, present strings.Builder
	for path, v := range versions {
		if v == (Version{}) {
			fmt.Fprintf(&gone, "0 %s\t%s\x00", strings.Repeat("0", 2*s.newHash().Size()), path)
		} else {
			fmt.Fprintf(&present, "%s %s\t%s\x00", v.Mode, v.ID, path)
		}
	}
	return gone.String() + present.String()
}

// indexEntries returns what an index holds. A path in conflict has an ID that
// matches no other.
func (s *Store) indexEntries(ctx context.Context, env []string) (map[string]Version, error) {
	out, err := run(s.userGit(ctx, env, "ls-files", "--stage", "-z"), "")
	entries := map[string]Version{}
	for _, record := range records(out) {
		path, v := parseEntry(record)
		v.ID = strings.TrimSuffix(v.ID, " 0")
		entries[path] = v
	}
	return entries, err
}
