package gitdb

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Side opens the bare repository at Path(name), which no push, bundle or clone
// of r can reach. If it is absent, Side creates it or returns
// [ErrNotRepository]. It is made atomically, with r's hash function, and is
// closed to other users unless r is shared with a group.
func (r *Repo) Side(name string, create bool) (*Repo, error) {
	if !filepath.IsLocal(name) || name == "." || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q cannot name a side repository", name)
	}
	dir := r.Path(name)
	_, err := os.Stat(dir)
	switch {
	case absent(err) && !create:
		return nil, fmt.Errorf("%w: %s", ErrNotRepository, dir)
	case absent(err):
		err = r.createSide(dir)
	case err == nil:
		// Tell a repository that is closed to us from one that is damaged.
		if _, err = os.Stat(filepath.Join(dir, "HEAD")); absent(err) {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	// Nothing here needs its HEAD, which [Repo.PackNow] puts back for git's sake.
	if dir = resolve("", dir); !hasStore(dir) {
		return nil, fmt.Errorf("%w: %s lacks objects or refs; restore it from a backup, or move it away to go on without it", ErrDamaged, dir)
	}
	side, err := open(location{gitDir: dir, commonDir: dir}, r.env.without("GIT_INDEX_FILE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE"))
	if err != nil {
		return nil, err
	}
	side.host, side.disk.fault, side.unsettled = r, r.disk.fault, r.unsettled
	return side, nil
}

func (r *Repo) createSide(dir string) error {
	if err := r.Writable(); err != nil {
		return err
	}
	private := sharing{bits: 0o600, exact: true}
	if r.disk.sharing().bits&0o020 != 0 {
		private.bits = 0o660
	}
	temp := tempPath(r.Path("tmp"))
	if err := r.disk.mkdirAll(filepath.Dir(temp)); err != nil {
		return writeError(err)
	}
	defer r.disk.discard(temp)
	d := disk{sharing: func() sharing { return private }, fault: r.disk.fault}
	if err := d.initBare(temp, r.format.algorithm); err != nil {
		return writeError(err)
	}
	if err := d.syncAll(temp, filepath.Join(temp, "HEAD"), filepath.Join(temp, "config")); err != nil {
		return writeError(err)
	}
	// If dir has appeared, another process won the race with its equal.
	if err := r.disk.rename(temp, dir); err != nil && !exists(dir) {
		return writeError(err)
	}
	return writeError(r.disk.syncAll(r.Path(), r.CommonDir))
}

const bareHead = "ref: refs/heads/main\n"

// initBare makes the least that git accepts as a repository, shared as d is.
func (d *disk) initBare(dir string, a algorithm) error {
	text := "[core]\n\tbare = true\n"
	if s := d.sharing(); s.bits != 0 {
		text += fmt.Sprintf("\tsharedRepository = 0%o\n", s.apply(fs.FileMode(0o600)))
	}
	if a == sha1Names {
		text += "\trepositoryFormatVersion = 0\n"
	} else {
		text += "\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = " + string(a) + "\n"
	}
	for _, sub := range []string{"refs", "objects/pack"} {
		if err := d.mkdirAll(filepath.Join(dir, sub)); err != nil {
			return err
		}
	}
	if err := d.writeFile(filepath.Join(dir, "config"), []byte(text), plainFile, false); err != nil {
		return err
	}
	return d.writeFile(filepath.Join(dir, "HEAD"), []byte(bareHead), plainFile, false)
}
