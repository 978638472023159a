package gitdb

import (
	"encoding/binary"
	"errors"
)

var errBadDelta = errors.New("malformed delta")

// applyDelta builds an object from a base and a delta: the two sizes, and then
// instructions to copy a range of the base or to insert literal bytes.
func applyDelta(base, delta []byte) ([]byte, error) {
	baseSize, n := binary.Uvarint(delta)
	if n <= 0 || baseSize != uint64(len(base)) {
		return nil, errBadDelta
	}
	size, m := binary.Uvarint(delta[n:])
	if m <= 0 {
		return nil, errBadDelta
	}
	if err := checkSize(size); err != nil {
		return nil, err
	}
	out := make([]byte, 0, size)
	for delta = delta[n+m:]; len(delta) > 0; {
		var chunk []byte
		if op := int(delta[0]); op&0x80 != 0 {
			chunk, delta = copyInstruction(base, delta)
		} else if op < len(delta) {
			chunk, delta = delta[1:1+op], delta[1+op:]
		}
		if len(chunk) == 0 || len(chunk) > cap(out)-len(out) {
			return nil, errBadDelta
		}
		out = append(out, chunk...)
	}
	if len(out) != cap(out) {
		return nil, errBadDelta
	}
	return out, nil
}

// copyInstruction returns the range of base that the instruction at the start
// of delta names, or nil if it is malformed. The low bits of its first byte
// tell which of four offset bytes and three length bytes follow.
func copyInstruction(base, delta []byte) (chunk, rest []byte) {
	op, rest := delta[0], delta[1:]
	var fields uint64
	for i := range 7 {
		if op>>i&1 == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		fields |= uint64(rest[0]) << (8 * i)
		rest = rest[1:]
	}
	offset, length := fields&0xffffffff, fields>>32
	if length == 0 {
		length = 0x10000
	}
	if offset+length > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+length], rest
}
