package gitdb

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Repo is an open repository. It is safe for concurrent use, and may stay open
// while git repacks and prunes. Its paths are absolute.
type Repo struct {
	GitDir    string // this worktree's git directory
	CommonDir string // the git directory that all worktrees share
	WorkTree  string // "" if there is none

	env      variables
	format   format
	settings func() config
	host     *Repo // set in a side repository
	disk     disk
	refs     refStore
	patience time.Duration // with a lock that git holds
	batches  batches
	packs    packSet
	trees    treeCache
	// unsettled is the host's in a side repository.
	unsettled *unsettled
}

func open(at location, env variables) (*Repo, error) {
	c, err := readConfig(filepath.Join(at.commonDir, "config"))
	if err != nil {
		return nil, err
	}
	r := &Repo{
		GitDir:    at.gitDir,
		CommonDir: at.commonDir,
		format:    parseFormat(c),
		patience:  gitLockPatience,
		unsettled: &unsettled{},
		// The git that we start must see the objects and refs that we see.
		env: env.without("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_CONFIG",
			"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
	}
	if r.WorkTree, err = at.workTree(c, r.format); err != nil {
		return nil, err
	}
	r.settings = sync.OnceValue(r.loadSettings)
	r.disk.sharing = sync.OnceValue(func() sharing { return parseSharing(r.settings().get("core.sharedrepository")) })
	r.packs.root, r.packs.algorithm = r.objectDir(), r.format.algorithm
	r.refs = fileRefs{r}
	if r.format.reftable {
		r.refs = gitRefs{r}
	}
	return r, nil
}

// Close settles what was written, and releases the packs that reads have opened. A side
// repository has to be closed apart from its host.
func (r *Repo) Close() error { return errors.Join(r.Settle(), r.packs.close()) }

// Path returns a path under <CommonDir>/loopx, where git never looks.
func (r *Repo) Path(elem ...string) string {
	return filepath.Join(r.CommonDir, "loopx", filepath.Join(elem...))
}

func (r *Repo) objectDir() string { return filepath.Join(r.CommonDir, "objects") }

func (r *Repo) packDir() string { return filepath.Join(r.objectDir(), "pack") }

// WriteLocal replaces a file atomically, making its directories as needed. The
// path is a result of [Repo.Path], or relative to it. Unless durable is set, a
// power cut may leave the file old, empty or absent.
func (r *Repo) WriteLocal(path string, data []byte, durable bool) error {
	if err := r.writeLocal(path, data, durable); err != nil || !durable {
		return err
	}
	return r.Settle()
}

// WriteJSON is [Repo.WriteLocal] for a value.
func (r *Repo) WriteJSON(path string, value any, durable bool) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return r.WriteLocal(path, data, durable)
}

// ReadJSON returns what [Repo.WriteJSON] wrote, or the zero value if the file is absent or damaged.
func ReadJSON[T any](path string) T {
	var value, zero T
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

// WriteOrdered is [Repo.WriteLocal] for a file that must be on disk before whatever is written
// next. It is durable from the next [Repo.Settle].
func (r *Repo) WriteOrdered(path string, data []byte) error { return r.writeLocal(path, data, true) }

func (r *Repo) writeLocal(path string, data []byte, ordered bool) error {
	if err := r.Writable(); err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		path = r.Path(path)
	}
	if path = filepath.Clean(path); !strings.HasPrefix(path, r.Path()+"/") {
		return fmt.Errorf("%s is not under %s", path, r.Path())
	}
	temp := tempPath(r.Path("tmp"))
	if err := r.disk.writeFile(temp, data, plainFile, ordered); err != nil {
		return writeError(err)
	}
	top := filepath.Dir(path)
	if ordered && !exists(path) {
		top = r.CommonDir
	}
	if err := r.disk.rename(temp, path); err != nil {
		r.disk.discard(temp)
		return writeError(err)
	}
	if !ordered {
		return nil
	}
	defer r.unsettled.note()
	return writeError(r.disk.syncAll(dirsUpTo(top, path)...))
}
