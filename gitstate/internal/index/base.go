package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
)

// base is a B-tree in a file that never changes. The file is a run of blocks,
// children before their parent and so the root last. A leaf holds rows of the
// table. Any other block holds a row for each child: its last key, and a
// pointer to it.
type base struct {
	// name is the file's, or "" for a base that a [Load] has left in memory.
	name string
	root pointer
	data io.ReaderAt

	// cache keeps recent blocks, each in the slot that its checksum picks, so
	// that lookups in a row share the top of the tree.
	cache [64]atomic.Pointer[block]
}

type block struct {
	at   pointer
	rows []row
}

// pointer locates a block and vouches for its content.
type pointer struct {
	offset uint64
	size   uint32
	sum    uint32
	height uint8 // 0 for a leaf
}

const pointerSize = 8 + 4 + 4 + 1

func (p pointer) encode() string {
	buf := binary.BigEndian.AppendUint64(make([]byte, 0, pointerSize), p.offset)
	buf = binary.BigEndian.AppendUint32(buf, p.size)
	buf = binary.BigEndian.AppendUint32(buf, p.sum)
	return string(append(buf, p.height))
}

func decodePointer(s string) (pointer, error) {
	if len(s) != pointerSize {
		return pointer{}, fmt.Errorf("%w: a pointer has %d bytes", ErrDamaged, len(s))
	}
	buf := []byte(s)
	return pointer{
		offset: binary.BigEndian.Uint64(buf),
		size:   binary.BigEndian.Uint32(buf[8:]),
		sum:    binary.BigEndian.Uint32(buf[12:]),
		height: buf[16],
	}, nil
}

// open opens the base's file in dir and checks that it ends with the root.
func (b *base) open(dir string) error {
	file, err := os.Open(filepath.Join(dir, b.name))
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && uint64(info.Size()) != b.root.offset+uint64(b.root.size) {
		err = fmt.Errorf("%w: %s has the wrong size", ErrDamaged, b.name)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	b.data = file
	return nil
}

// scan visits the rows from the first key >= from until visit returns false.
// A nil base has none.
func (b *base) scan(from string, visit func(row) bool) error {
	if b == nil {
		return nil
	}
	_, err := b.walk(b.root, from, visit)
	return err
}

func (b *base) walk(at pointer, from string, visit func(row) bool) (more bool, err error) {
	rows, err := b.read(at)
	if err != nil {
		return false, err
	}
	for _, r := range seek(rows, from) {
		if at.height == 0 {
			if !visit(r) {
				return false, nil
			}
			continue
		}
		child, err := decodePointer(r.value)
		if err != nil {
			return false, err
		}
		if more, err := b.walk(child, from, visit); !more {
			return false, err
		}
	}
	return true, nil
}

// read returns the rows of one block.
func (b *base) read(at pointer) ([]row, error) {
	slot := &b.cache[at.sum%uint32(len(b.cache))]
	if cached := slot.Load(); cached != nil && cached.at == at {
		return cached.rows, nil
	}
	data, err := b.readBytes(at, nil)
	if err != nil {
		return nil, err
	}
	rows, err := decodeRows(data)
	if err != nil {
		return nil, err
	}
	slot.Store(&block{at: at, rows: rows})
	return rows, nil
}

// readBytes returns one block, checked against the pointer to it, in buf if
// that has room.
func (b *base) readBytes(at pointer, buf []byte) ([]byte, error) {
	data := slices.Grow(buf[:0], int(at.size))[:at.size]
	n, err := b.data.ReadAt(data, int64(at.offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if n < len(data) || crc32.ChecksumIEEE(data) != at.sum {
		return nil, fmt.Errorf("%w: %s fails its checksum at byte %d", ErrDamaged, b.name, at.offset)
	}
	return data, nil
}
