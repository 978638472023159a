package gitdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"sort"
	"sync/atomic"
)

// The layout of a version 2 pack index is in gitformat-pack(5): the magic, a
// table that counts names by first byte, and then the sorted names, their
// CRCs, their offsets, the offsets too large for 31 bits, and two checksums.
const (
	indexMagic  = "\xfftOc\x00\x00\x00\x02"
	indexHeader = 8 + 256*4
	largeOffset = 1 << 31
)

// packIndex searches an index in place. It reads where it could map, so that a
// file cut short is an error and not a crash, and memory stays flat.
type packIndex struct {
	file     *os.File
	nameSize int64
	header   [indexHeader]byte

	// whole is the file's content, once there have been enough searches to pay for reading it.
	whole    atomic.Pointer[[]byte]
	searches atomic.Int64
}

// An index of up to mostLoaded objects is read whole once it has had one search for every objectsPerSearch of them.
const mostLoaded, objectsPerSearch = 500_000, 100

// bytesAt returns a part of the index, in buf unless the whole is in memory.
func (x *packIndex) bytesAt(buf []byte, offset int64) ([]byte, error) {
	if whole := x.whole.Load(); whole != nil && offset+int64(len(buf)) <= int64(len(*whole)) {
		return (*whole)[offset:][:len(buf)], nil
	}
	_, err := x.file.ReadAt(buf, offset)
	return buf, err
}

func (x *packIndex) countSearch() {
	if x.searches.Add(1) != x.count()/objectsPerSearch+16 || x.count() > mostLoaded {
		return
	}
	whole := make([]byte, indexHeader+x.count()*(x.nameSize+8))
	if _, err := x.file.ReadAt(whole, 0); err == nil { // or else a search reports it
		x.whole.Store(&whole)
	}
}

func openIndex(path string, a algorithm) (*packIndex, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	x := &packIndex{file: f, nameSize: int64(a.size())}
	if _, err = f.ReadAt(x.header[:], 0); err == nil && !bytes.HasPrefix(x.header[:], []byte(indexMagic)) {
		err = errors.New("not a version 2 pack index")
	}
	for b := 0; b < 256 && err == nil; b++ {
		if x.below(b) > x.below(b+1) {
			err = errors.New("corrupt pack index")
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return x, nil
}

// below returns how many names start with a byte below b.
func (x *packIndex) below(b int) int64 {
	if b == 0 {
		return 0
	}
	return int64(binary.BigEndian.Uint32(x.header[len(indexMagic)+4*(b-1):]))
}

func (x *packIndex) count() int64 { return x.below(256) }

// find returns an object's offset in the pack, or 0 if it is not there.
func (x *packIndex) find(name []byte) (int64, error) {
	var buf [2048]byte
	low, high := x.below(int(name[0])), x.below(int(name[0])+1)
	if low == high {
		return 0, nil
	}
	x.countSearch()
	for (high-low)*x.nameSize > int64(len(buf)) {
		middle := (low + high) / 2
		there, err := x.bytesAt(buf[:x.nameSize], indexHeader+middle*x.nameSize)
		if err != nil {
			return 0, err
		}
		if bytes.Compare(there, name) <= 0 {
			low = middle
		} else {
			high = middle
		}
	}
	block, err := x.bytesAt(buf[:(high-low)*x.nameSize], indexHeader+low*x.nameSize)
	if err != nil {
		return 0, err
	}
	i, found := sort.Find(int(high-low), func(i int) int {
		return bytes.Compare(name, block[i*len(name):][:len(name)])
	})
	if !found {
		return 0, nil
	}
	return x.offset(low + int64(i))
}

func (x *packIndex) offset(position int64) (int64, error) {
	var buf [8]byte
	table := indexHeader + x.count()*(x.nameSize+4)
	field, err := x.bytesAt(buf[:4], table+4*position)
	if err != nil {
		return 0, err
	}
	offset := int64(binary.BigEndian.Uint32(field))
	if offset < largeOffset {
		return offset, nil
	}
	field, err = x.bytesAt(buf[:], table+4*x.count()+8*(offset-largeOffset))
	return int64(binary.BigEndian.Uint64(field)), err
}

// covers reports whether x lists every object that other lists.
func (x *packIndex) covers(other *packIndex) bool {
	ours, theirs := x.names(), other.names()
	have, want := make([]byte, x.nameSize), make([]byte, x.nameSize)
	for range other.count() {
		if _, err := io.ReadFull(theirs, want); err != nil {
			return false
		}
		for found := false; !found; found = bytes.Equal(have, want) {
			if _, err := io.ReadFull(ours, have); err != nil {
				return false
			}
		}
	}
	return true
}

func (x *packIndex) names() io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(x.file, indexHeader, x.count()*x.nameSize), 64<<10)
}

// indexEntry says where in a new pack an object is.
type indexEntry struct {
	name   []byte
	crc    uint32
	offset int64
}

// encodeIndex returns the index of the pack with the given checksum.
func encodeIndex(entries []indexEntry, checksum []byte, a algorithm) []byte {
	slices.SortFunc(entries, func(a, b indexEntry) int { return bytes.Compare(a.name, b.name) })
	out := append(make([]byte, 0, indexHeader+(len(entries)+2)*(a.size()+8)), indexMagic...)
	for b := range 256 {
		n := sort.Search(len(entries), func(i int) bool { return int(entries[i].name[0]) > b })
		out = binary.BigEndian.AppendUint32(out, uint32(n))
	}
	for _, e := range entries {
		out = append(out, e.name...)
	}
	for _, e := range entries {
		out = binary.BigEndian.AppendUint32(out, e.crc)
	}
	var large []byte
	for _, e := range entries {
		field := e.offset
		if field >= largeOffset {
			field = largeOffset + int64(len(large)/8)
			large = binary.BigEndian.AppendUint64(large, uint64(e.offset))
		}
		out = binary.BigEndian.AppendUint32(out, uint32(field))
	}
	out = append(append(out, large...), checksum...)
	h := a.hasher()
	h.Write(out)
	return h.Sum(out)
}
