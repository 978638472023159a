package gitdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Ref is a ref and the object that it names.
type Ref struct {
	Name string
	ID   ID // "" if the ref is damaged
}

// refStore is one of git's ways to keep refs. Its arguments have been checked.
type refStore interface {
	get(name string) (ID, error)
	list(prefix string) ([]Ref, error)
	swap(name string, from, to ID) error
	reset(name string, to ID) error
}

// gitLockPatience is how long a write waits for a lock that git holds.
const gitLockPatience = 5 * time.Second

// Ref returns what a ref under refs/ names, or "" if there is no such ref. One
// that is empty or garbled is [ErrDamaged].
func (r *Repo) Ref(name string) (ID, error) {
	if err := cmp.Or(r.readable(), checkRefName(name)); err != nil {
		return "", err
	}
	return r.refs.get(name)
}

// Refs lists, by name, the refs whose names start with prefix, which itself
// starts with "refs/".
func (r *Repo) Refs(prefix string) ([]Ref, error) {
	if err := r.readable(); err != nil {
		return nil, err
	}
	if checkRefName(prefix+"x") != nil {
		return nil, fmt.Errorf("no ref name can start with %q", prefix)
	}
	refs, err := r.refs.list(prefix)
	slices.SortFunc(refs, func(a, b Ref) int { return strings.Compare(a.Name, b.Name) })
	return refs, err
}

// SwapRef moves a ref from one object to another, or returns
// [ErrMoved] if it does not hold from. An empty from creates the ref, and an
// empty to deletes it. The caller holds [Repo.Lock], and calls [Repo.Settle] before it
// tells anyone.
//
// After any other error the ref holds one value or the other: the move may
// have been made but not flushed.
func (r *Repo) SwapRef(name string, from, to ID) error {
	if err := cmp.Or(r.Writable(), checkRefName(name), r.format.algorithm.check(from, to)); err != nil {
		return err
	}
	if from == "" && to == "" {
		return expectRef(r.refs, name, "")
	}
	if err := r.Flush(name); err != nil {
		return err
	}
	defer r.unsettled.note()
	return writeError(r.refs.swap(name, from, to))
}

// ResetRef sets a ref whatever it holds, or deletes it if to is empty. It is
// for mending a damaged ref. The caller holds [Repo.Lock].
func (r *Repo) ResetRef(name string, to ID) error {
	if err := cmp.Or(r.Writable(), checkRefName(name), r.format.algorithm.check(to)); err != nil {
		return err
	}
	if err := r.Flush(name); err != nil {
		return err
	}
	defer r.unsettled.note()
	return writeError(r.refs.reset(name, to))
}

// expectRef returns ErrMoved unless a ref holds want.
func expectRef(refs refStore, name string, want ID) error {
	got, err := refs.get(name)
	if err == nil && got != want {
		err = fmt.Errorf("%w: %s holds %s, not %s", ErrMoved, name, cmp.Or(got, "nothing"), cmp.Or(want, "nothing"))
	}
	return err
}

// checkRefName applies the rules of git-check-ref-format(1).
func checkRefName(name string) error {
	bad := !strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", c) })
	for part := range strings.SplitSeq(name, "/") {
		bad = bad || part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock")
	}
	if bad {
		return fmt.Errorf("%q is not a valid name under refs/", name)
	}
	return nil
}

// refDir returns the whole path components of prefix, with their final slash.
func refDir(prefix string) string { return prefix[:strings.LastIndexByte(prefix, '/')+1] }
