package index

import (
	"bufio"
	"hash/crc32"
	"io"
)

// blockSize is the size at which a block is closed.
const blockSize = 4 << 10

// builder writes a new base from an old one and the changes to it. It holds
// one unfinished block for each level of the tree, whatever the number of rows.
type builder struct {
	old     *base
	changes []row  // those not yet applied
	buf     []byte // for the old leaf in hand

	out     *bufio.Writer
	written uint64
	levels  []level // the leaf first
}

type level struct {
	data    []byte
	rows    int // at least
	lastKey string
}

// writeBase writes every row of t to w and returns the pointer to the root.
func writeBase(w io.Writer, t *Table) (pointer, error) {
	b := newBuilder(w)
	b.old, b.changes = t.base, t.overlay
	if t.base != nil {
		if err := b.merge(t.base.root); err != nil {
			return pointer{}, err
		}
	}
	for len(b.changes) > 0 {
		b.applyChange()
	}
	return b.finish()
}

func newBuilder(w io.Writer) *builder {
	return &builder{out: bufio.NewWriterSize(w, pageSize), levels: make([]level, 1)}
}

// finish writes the unfinished blocks, and returns the pointer to the root.
func (b *builder) finish() (pointer, error) {
	for height := 0; height < len(b.levels)-1; height++ {
		b.promote(height)
	}
	root := b.write(len(b.levels) - 1)
	return root, b.out.Flush()
}

// merge adds the rows under an old block, and the changes that fall among them.
func (b *builder) merge(at pointer) error {
	rows, err := b.old.read(at)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if at.height == 0 {
			b.mergeRow(r)
			continue
		}
		child, err := decodePointer(r.value)
		switch {
		case err != nil:
		case child.height > 0 || b.changesUpTo(r.key):
			err = b.merge(child)
		default:
			err = b.copyLeaf(child, r.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) mergeRow(r row) {
	replaced := false
	for b.changesUpTo(r.key) {
		replaced = b.changes[0].key == r.key
		b.applyChange()
	}
	if !replaced {
		b.add(0, r)
	}
}

func (b *builder) changesUpTo(key string) bool { return len(b.changes) > 0 && b.changes[0].key <= key }

func (b *builder) applyChange() {
	if !b.changes[0].deleted {
		b.add(0, b.changes[0])
	}
	b.changes = b.changes[1:]
}

// copyLeaf adds a leaf that has no changes, as most have none, without decoding
// it. It joins a short leaf before it, so that leaves do not splinter with time.
func (b *builder) copyLeaf(at pointer, lastKey string) (err error) {
	if b.buf, err = b.old.readBytes(at, b.buf); err != nil {
		return err
	}
	if pending := len(b.levels[0].data); pending > 0 && pending+len(b.buf) > blockSize*3/2 {
		b.promote(0)
	}
	l := &b.levels[0]
	l.data, l.rows, l.lastKey = append(l.data, b.buf...), l.rows+1, lastKey
	return nil
}

func (b *builder) add(height int, r row) {
	if height == len(b.levels) {
		b.levels = append(b.levels, level{})
	}
	// With two rows to a block the tree narrows even if keys are huge.
	if l := &b.levels[height]; len(l.data) >= blockSize && l.rows >= 2 {
		b.promote(height)
	}
	l := &b.levels[height]
	l.data, l.rows, l.lastKey = r.appendTo(l.data), l.rows+1, r.key
}

// promote writes the unfinished block at height and enters it in its parent.
func (b *builder) promote(height int) {
	key := b.levels[height].lastKey
	b.add(height+1, row{key: key, value: b.write(height).encode()})
}

func (b *builder) write(height int) pointer {
	data := b.levels[height].data
	at := pointer{offset: b.written, size: uint32(len(data)), sum: crc32.ChecksumIEEE(data), height: uint8(height)}
	_, _ = b.out.Write(data) // Flush reports the first error
	b.written += uint64(len(data))
	b.levels[height] = level{data: data[:0]}
	return at
}
