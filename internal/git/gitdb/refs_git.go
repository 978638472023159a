package gitdb

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// gitRefs reaches refs through git's plumbing, however they are kept.
type gitRefs struct{ *Repo }

func (s gitRefs) get(name string) (ID, error) {
	refs, err := s.match(name)
	for _, ref := range refs {
		if ref.Name == name {
			return ref.ID, nil
		}
	}
	return "", err
}

func (s gitRefs) list(prefix string) ([]Ref, error) {
	all, err := s.match(refDir(prefix))
	var refs []Ref
	for _, ref := range all {
		if strings.HasPrefix(ref.Name, prefix) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// match lists the ref called pattern and the refs below it.
func (s gitRefs) match(pattern string) ([]Ref, error) {
	out, err := s.Run(context.Background(), nil, "for-each-ref", "--format=%(objectname) %(refname)", pattern)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", pattern, err)
	}
	var refs []Ref
	for line := range strings.Lines(string(out)) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs = append(refs, Ref{name, ID(id)})
	}
	return refs, nil
}

func (s gitRefs) swap(name string, from, to ID) error {
	err := s.update(name, to, string(from))
	if err == nil {
		return nil
	}
	if moved := expectRef(s.refs, name, from); errors.Is(moved, ErrMoved) || errors.Is(moved, ErrDamaged) {
		return moved
	}
	return err
}

func (s gitRefs) reset(name string, to ID) error { return s.update(name, to) }

// update runs git update-ref as fileRefs behaves: durably, waiting for locks,
// and with no hooks.
func (s gitRefs) update(name string, to ID, expected ...string) error {
	patience := strconv.FormatInt(s.patience.Milliseconds(), 10)
	args := []string{
		"-c", "core.fsync=reference",
		"-c", "core.hooksPath=/dev/null",
		"-c", "core.filesRefLockTimeout=" + patience,
		"-c", "core.packedRefsTimeout=" + patience,
		"-c", "reftable.lockTimeout=" + patience,
		"update-ref", "--no-deref",
	}
	if to == "" {
		args = append(args, "-d", name)
	} else {
		args = append(args, name, string(to))
	}
	_, err := s.Run(context.Background(), nil, append(args, expected...)...)
	if err == nil {
		return nil
	}
	// git tells these causes apart only in words.
	switch text := err.Error(); {
	case strings.Contains(text, "Permission denied"), strings.Contains(text, "Read-only file system"):
		return fmt.Errorf("update %s: %w: %w", name, ErrReadOnly, err)
	case strings.Contains(text, "cannot lock references"), strings.Contains(text, ".lock': File exists"):
		return fmt.Errorf("update %s: %w: %w", name, ErrLocked, err)
	}
	return fmt.Errorf("update %s: %w", name, err)
}
