package index

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

const (
	overlayName = "overlay"

	// magic starts the overlay. Its number is the version of both files.
	magic = "loopx index 1\n"

	// overlayLimit bounds the bytes of rows in a saved overlay. Every open
	// and save pays for the overlay, and every overflow for a new base.
	overlayLimit = 64 << 10
)

// encodeOverlay returns t's overlay file: magic, a row that holds the label, a
// row that holds the base's name and root, the changed rows, and a checksum.
func encodeOverlay(t *Table) []byte {
	var link row
	if t.base != nil {
		link = row{key: t.base.name, value: t.base.root.encode()}
	}
	buf := append(make([]byte, 0, t.overlaySize()+blockSize), magic...)
	buf = row{value: t.label}.appendTo(buf)
	buf = link.appendTo(buf)
	for _, r := range t.overlay {
		buf = r.appendTo(buf)
	}
	return binary.BigEndian.AppendUint32(buf, crc32.ChecksumIEEE(buf))
}

// decodeOverlay returns the table in data, with its base not yet open.
func decodeOverlay(data []byte) (*Table, error) {
	end := len(data) - crc32.Size
	if end < len(magic) || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, fmt.Errorf("%w: the overlay is not of this version", ErrDamaged)
	}
	if crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%w: the overlay fails its checksum", ErrDamaged)
	}
	rows, err := decodeRows(data[len(magic):end])
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 {
		return nil, fmt.Errorf("%w: the overlay has no header", ErrDamaged)
	}
	t := &Table{label: rows[0].value, overlay: rows[2:]}
	if link := rows[1]; link.key != "" {
		root, err := decodePointer(link.value)
		if err != nil {
			return nil, err
		}
		t.base = &base{name: link.key, root: root}
	}
	return t, nil
}

// overlaySize is about how many bytes the changed rows take on disk.
func (t *Table) overlaySize() int {
	size := 0
	for _, r := range t.overlay {
		size += 2 + len(r.key) + len(r.value)
	}
	return size
}
