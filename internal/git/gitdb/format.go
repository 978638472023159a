package gitdb

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
)

// format is what a repository's own config file says about how it is stored.
type format struct {
	algorithm      algorithm
	reftable       bool
	worktreeConfig bool
	precious       bool   // no object file may be deleted
	unreadable     string // the setting, if any, that rules out reading and writing
	unwritable     string // the setting, if any, that rules out writing
}

func parseFormat(c config) format {
	f := format{algorithm: sha1Names}
	version := cmp.Or(c.get("core.repositoryformatversion"), "0")
	if version != "0" && version != "1" {
		f.unreadable = "core.repositoryformatversion = " + version
	}
	for _, s := range c {
		extension, ok := strings.CutPrefix(s.key, "extensions.")
		if !ok {
			continue
		}
		text := s.key + " = " + s.value
		switch extension {
		case "noop", "noop-v1", "partialclone", "relativeworktrees", "submodulepathconfig":
		case "worktreeconfig":
			f.worktreeConfig = isTrue(s.value)
		case "preciousobjects":
			f.precious = isTrue(s.value)
		case "objectformat":
			if f.algorithm = algorithm(s.value); f.algorithm != sha1Names && f.algorithm != sha256Names {
				f.unreadable = text
			}
		case "refstorage":
			if f.reftable = s.value == "reftable"; !f.reftable && s.value != "files" {
				f.unreadable = text
			}
		default:
			if version != "0" { // where git ignores extensions that it does not know
				f.unwritable = text
			}
		}
	}
	return f
}

// ObjectFormat returns the hash that names objects: "sha1" or "sha256".
func (r *Repo) ObjectFormat() string { return string(r.format.algorithm) }

func (r *Repo) readable() error {
	if r.format.unreadable != "" {
		return fmt.Errorf("%w: cannot read %s, which has %s", ErrUnsupported, r.CommonDir, r.format.unreadable)
	}
	return nil
}

// Writable returns [ErrUnsupported], naming the setting, if the repository has
// a format or an extension that this package cannot write. Every call that
// writes checks it first. It looks afresh each time, because git can convert a
// repository under a long-lived process.
func (r *Repo) Writable() error {
	c, err := readConfig(filepath.Join(r.CommonDir, "config"))
	if err != nil {
		return err
	}
	now := parseFormat(c)
	if setting := cmp.Or(now.unreadable, now.unwritable); setting != "" {
		return fmt.Errorf("%w: cannot write to %s, which has %s", ErrUnsupported, r.CommonDir, setting)
	}
	if now.algorithm != r.format.algorithm || now.reftable != r.format.reftable {
		return fmt.Errorf("%w: the format of %s has changed since it was opened", ErrUnsupported, r.CommonDir)
	}
	return nil
}
