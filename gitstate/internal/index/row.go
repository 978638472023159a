package index

import (
	"encoding/binary"
	"fmt"
	"sort"
	"unsafe"
)

// row is a key and its value or, in an overlay, the fact that it has none.
type row struct {
	key, value string
	deleted    bool
}

// seek returns the tail of sorted rows that starts at the first key >= from.
func seek(rows []row, from string) []row {
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].key >= from }):]
}

// appendTo encodes r: the key's length and the value's length plus one (zero
// for a deletion) as varints, then the key and the value.
func (r row) appendTo(buf []byte) []byte {
	tag := uint64(len(r.value)) + 1
	if r.deleted {
		tag = 0
	}
	buf = binary.AppendUvarint(buf, uint64(len(r.key)))
	buf = binary.AppendUvarint(buf, tag)
	return append(append(buf, r.key...), r.value...)
}

// decodeRows decodes a run of rows, whose strings share data. The caller gives that up.
func decodeRows(data []byte) ([]row, error) {
	text, count := unsafe.String(unsafe.SliceData(data), len(data)), 0
	for rest := text; rest != ""; count++ {
		var ok bool
		if _, rest, ok = cutRow(rest); !ok {
			return nil, fmt.Errorf("%w: a row overruns its block", ErrDamaged)
		}
	}
	rows := make([]row, count)
	for i := range rows {
		rows[i], text, _ = cutRow(text)
	}
	return rows, nil
}

// cutRow decodes the row at the start of text.
func cutRow(text string) (r row, rest string, ok bool) {
	lengths := []byte(text[:min(len(text), 2*binary.MaxVarintLen64)])
	keyLen, n := binary.Uvarint(lengths)
	tag, m := binary.Uvarint(lengths[max(n, 0):])
	if n <= 0 || m <= 0 {
		return r, "", false
	}
	text = text[n+m:]
	valueLen, left := max(tag, 1)-1, uint64(len(text))
	if keyLen > left || valueLen > left-keyLen {
		return r, "", false
	}
	return row{key: text[:keyLen], value: text[keyLen:][:valueLen], deleted: tag == 0}, text[keyLen+valueLen:], true
}
