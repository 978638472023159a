package gitdb

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// These errors come wrapped with detail: test for them with [errors.Is].
var (
	// ErrNotRepository means that no git directory was found.
	ErrNotRepository = errors.New("not a git repository")
	// ErrMoved means that a ref did not hold the value a swap expected.
	ErrMoved = errors.New("the ref has moved")
	// ErrLocked means that git holds a ref's lock file, or died holding it.
	ErrLocked = errors.New("locked by git")
	// ErrUnsupported means that the repository's format is unknown here, or
	// that git itself refuses to work in it.
	ErrUnsupported = errors.New("unsupported repository")
	// ErrDamaged means that an object or a ref is missing or corrupt.
	ErrDamaged = errors.New("damaged repository")
	// ErrReadOnly means that the system denied a write.
	ErrReadOnly = errors.New("the repository is read-only")
	// ErrTooLarge means that an object is over 128 MiB.
	ErrTooLarge = errors.New("object too large")
)

// writeError marks err as [ErrReadOnly] if it is a denial.
func writeError(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w: %w", ErrReadOnly, err)
	}
	return err
}

// absent reports whether err says that nothing is at a path.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
