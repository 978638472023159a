// Package index is a disposable, sorted table of strings on disk, whose cost
// to open, read and update does not follow its size.
//
// A table's directory holds two files. The base is an immutable B-tree with
// most of the rows. The overlay is small: it has the label, the name and root
// of the base, and the rows that changed since the base was written. A save
// replaces the overlay by rename, and first folds it into a new base if it has
// outgrown a bound.
//
// Nothing is locked or flushed, and readers write nothing. Instead the overlay
// ends in a checksum and every pointer holds the checksum of its target, so
// whatever a crash leaves behind reads as [ErrDamaged] and the caller builds
// the table again. An embedded database does not fit that use: bbolt's readers
// take a lock, and its pages have no checksums.
package index

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrDamaged reports files that are not as Save wrote them, or that another
// version wrote. A base is checked as it is read, so Get, Scan and Save can
// return it as well as Open.
var ErrDamaged = errors.New("index is damaged")

// Table is an immutable snapshot, safe for concurrent use. Later saves to its
// directory do not affect it.
type Table struct {
	label   string
	base    *base // nil when every row is in overlay
	overlay []row // sorted; these take precedence over base
}

// Empty returns a table with no rows and no label.
func Empty() *Table { return &Table{} }

// Open returns the table last saved in dir, or fs.ErrNotExist if none was.
func Open(dir string) (*Table, error) {
	missing := ""
	for {
		data, err := os.ReadFile(filepath.Join(dir, overlayName))
		if err != nil {
			return nil, err
		}
		t, err := decodeOverlay(data)
		if err != nil {
			return nil, err
		}
		if t.base == nil {
			return t, nil
		}
		switch err := t.base.open(dir); {
		case err == nil:
			return t, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case t.base.name == missing:
			return nil, fmt.Errorf("%w: %s is missing", ErrDamaged, missing)
		}
		// A save may have replaced the overlay and swept its base between our
		// two reads. The base is only lost if the overlay still names it.
		missing = t.base.name
	}
}

// Label returns what the caller gave to With.
func (t *Table) Label() string { return t.label }

// Get returns the value of key, and whether there is one.
func (t *Table) Get(key string) (value string, ok bool, err error) {
	if rest := seek(t.overlay, key); len(rest) > 0 && rest[0].key == key {
		return rest[0].value, !rest[0].deleted, nil
	}
	err = t.base.scan(key, func(r row) bool {
		if r.key == key {
			value, ok = r.value, true
		}
		return false
	})
	return value, ok, err
}

// Scan visits the rows in ascending order, from the first whose key is not
// below from, until visit returns false. visit may use the table. Rows visited
// before an error are correct, but are not all.
func (t *Table) Scan(from string, visit func(key, value string) bool) error {
	newer, more := seek(t.overlay, from), true
	emit := func(r row) { more = r.deleted || visit(r.key, r.value) }
	err := t.base.scan(from, func(r row) bool {
		for more && len(newer) > 0 && newer[0].key < r.key {
			emit(newer[0])
			newer = newer[1:]
		}
		if len(newer) > 0 && newer[0].key == r.key {
			r, newer = newer[0], newer[1:]
		}
		if more {
			emit(r)
		}
		return more
	})
	for ; err == nil && more && len(newer) > 0; newer = newer[1:] {
		emit(newer[0])
	}
	return err
}

// With returns a table that has label and differs from t by rows, in which a
// nil value deletes. It does no I/O and shares t's open file. Its cost follows
// the number of rows changed since the base was written, so make many changes
// in one call.
func (t *Table) With(label string, rows map[string]*string) *Table {
	changes := make([]row, 0, len(rows))
	for key, value := range rows {
		if value == nil {
			changes = append(changes, row{key: key, deleted: true})
		} else {
			changes = append(changes, row{key: key, value: *value})
		}
	}
	slices.SortFunc(changes, func(a, b row) int { return strings.Compare(a.key, b.key) })

	older := t.overlay
	merged := make([]row, 0, len(older)+len(changes))
	for _, r := range changes {
		rest := seek(older, r.key)
		merged = append(merged, older[:len(older)-len(rest)]...)
		older = rest
		if len(older) > 0 && older[0].key == r.key {
			older = older[1:]
		}
		if !r.deleted || t.base != nil {
			merged = append(merged, r)
		}
	}
	return &Table{label: label, base: t.base, overlay: append(merged, older...)}
}

// Close closes the file that t shares with every table derived from the same
// Open. Closing again does nothing.
func (t *Table) Close() error {
	if t.base == nil || t.base.name == "" {
		return nil
	}
	if err := t.base.data.(io.Closer).Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
