package index

import (
	"bufio"
	"hash/crc32"
	"io"
)

// blockSize is the size at which a block is closed.
const blockSize = 4 << 10

// builder writes a base from rows in ascending order. It holds one unfinished
// block for each level of the tree, whatever the number of rows.
type builder struct {
	out     *bufio.Writer
	written uint64
	levels  []level // the leaf first
}

type level struct {
	data    []byte
	rows    int
	lastKey string
}

// writeBase writes every row of t to w and returns the pointer to the root.
func writeBase(w io.Writer, t *Table) (pointer, error) {
	b := builder{out: bufio.NewWriterSize(w, 256<<10), levels: make([]level, 1)}
	err := t.Scan("", func(key, value string) bool {
		b.add(0, row{key: key, value: value})
		return true
	})
	if err != nil {
		return pointer{}, err
	}
	for height := 0; height < len(b.levels)-1; height++ {
		b.promote(height)
	}
	root := b.write(len(b.levels) - 1)
	return root, b.out.Flush()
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
