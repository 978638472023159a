package gitdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// maxDeltaDepth is the longest chain that git will write. It ends a cycle.
const maxDeltaDepth = 4095

// pack is a pack and its index, opened on first use. Once open it can be read
// even after git has deleted it.
type pack struct {
	stem      string // the path, less ".pack" or ".idx"
	algorithm algorithm

	mu     sync.Mutex
	closed bool
	index  *packIndex
	data   *os.File
	bases  *baseCache // that of its set; a pack outside one is not read
}

// open opens the index and the pack.
func (p *pack) open() error {
	err := p.openIndex()
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return fs.ErrClosed
	case err == nil && p.data == nil:
		p.data, err = openFile(p.stem + ".pack")
	}
	return err
}

// openIndex opens only the index, which is all that a read needs of most packs.
func (p *pack) openIndex() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return fs.ErrClosed
	case p.index == nil:
		p.index, err = openIndex(p.stem+".idx", p.algorithm)
	}
	return err
}

// close makes reads in progress fail with fs.ErrClosed.
func (p *pack) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.index != nil {
		err = p.index.file.Close()
	}
	if !p.closed && p.data != nil {
		err = errors.Join(err, p.data.Close())
	}
	p.closed = true
	return err
}

// has reports whether the index can be opened and lists an object.
func (p *pack) has(id ID) bool {
	if p.openIndex() != nil {
		return false
	}
	offset, _ := p.index.find(id.raw())
	return offset != 0
}

// read returns an object, or fs.ErrNotExist.
func (p *pack) read(name []byte) (object, error) {
	if err := p.openIndex(); err != nil {
		return object{}, err
	}
	offset, err := p.index.find(name)
	if err != nil {
		return object{}, err
	}
	if offset == 0 {
		return object{}, fs.ErrNotExist
	}
	if err := p.open(); err != nil {
		return object{}, err
	}
	type delta struct {
		data []byte
		base int64
	}
	var deltas []delta
	o, base, err := p.entry(offset)
	for err == nil && base != 0 {
		if deltas = append(deltas, delta{o.data, base}); len(deltas) > maxDeltaDepth {
			return object{}, errors.New("endless chain of deltas")
		}
		if cached, ok := p.bases.get(p, base); ok {
			o = cached
			break
		}
		o, base, err = p.entry(base)
	}
	for _, d := range slices.Backward(deltas) {
		if err == nil {
			p.bases.put(p, d.base, o)
			o.data, err = applyDelta(o.data, d.data)
		}
	}
	return o, err
}

// baseCache keeps the objects that deltas were applied to, so that a chain is not followed
// to its end for each of its links. When it is full it starts again.
type baseCache struct {
	mu      sync.Mutex
	objects map[packPlace]object
	size    int
}

type packPlace struct {
	pack   *pack
	offset int64
}

const maxCachedBases = 24 << 20

func (c *baseCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.objects, c.size = nil, 0
}

func (c *baseCache) get(p *pack, offset int64) (object, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o, ok := c.objects[packPlace{p, offset}]
	return o, ok
}

func (c *baseCache) put(p *pack, offset int64, o object) {
	const overhead = 96
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, has := c.objects[packPlace{p, offset}]; has || len(o.data) > maxCachedBases/8 {
		return
	}
	if c.size += len(o.data) + overhead; c.objects == nil || c.size > maxCachedBases {
		c.objects, c.size = map[packPlace]object{}, len(o.data)
	}
	c.objects[packPlace{p, offset}] = o
}

// applyDelta returns the object that a delta makes of base. A few kilobytes of
// delta can stand for any amount of data, so the size that it declares, after
// that of the base, is checked first. PatchDelta holds it to that size.
func applyDelta(base, delta []byte) ([]byte, error) {
	_, n := binary.Uvarint(delta)
	if n <= 0 {
		return nil, packfile.ErrInvalidDelta
	}
	size, n := binary.Uvarint(delta[n:])
	if n <= 0 {
		return nil, packfile.ErrInvalidDelta
	}
	if err := checkSize(size); err != nil {
		return nil, err
	}
	return packfile.PatchDelta(base, delta)
}

// entry inflates what is stored at offset. For a delta it also returns the
// offset of the base.
func (p *pack) entry(offset int64) (o object, base int64, err error) {
	if offset <= 0 {
		return o, 0, errors.New("bad offset")
	}
	z := newInflater(p.data, offset)
	defer z.release()
	first, err := z.source.ReadByte()
	if err != nil {
		return o, 0, err
	}
	o.kind = kind(first >> 4 & 7)
	size := uint64(first & 0x0f)
	if first&0x80 != 0 {
		high, err := binary.ReadUvarint(z.source)
		if err != nil {
			return o, 0, err
		}
		size |= high << 4
	}
	if err := checkSize(size); err != nil {
		return o, 0, err
	}
	if o.kind == kindOffsetDelta || o.kind == kindRefDelta {
		if base, err = p.base(o.kind, offset, z); err != nil {
			return o, 0, err
		}
		if base <= 0 {
			return o, 0, fmt.Errorf("the delta at %d has no base", offset)
		}
	}
	if err := z.start(); err != nil {
		return o, 0, err
	}
	o.data, err = z.rest(int(size))
	return o, base, err
}

// base reads where the base of the delta at offset is.
func (p *pack) base(k kind, offset int64, z *inflater) (int64, error) {
	if k == kindRefDelta {
		name := make([]byte, p.algorithm.size())
		if _, err := io.ReadFull(z.source, name); err != nil {
			return 0, err
		}
		return p.index.find(name)
	}
	for distance := int64(-1); ; {
		b, err := z.source.ReadByte()
		if distance = (distance+1)<<7 | int64(b&0x7f); err != nil || b&0x80 == 0 {
			return offset - distance, err
		}
	}
}
