package gitdb

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"path/filepath"
)

// writePack stores what a batch has staged as one pack, without deltas, and
// keeps that for the batch.
func (r *Repo) writePack(b *batch) error {
	temp := tempPath(r.objectDir())
	defer r.disk.discard(temp+".pack", temp+".idx")
	var entries []indexEntry
	var checksum []byte
	err := r.disk.writeStream(temp+".pack", objectFile, false, func(w io.Writer) (err error) {
		entries, checksum, err = encodePack(w, b.staged, r.format.algorithm)
		return err
	})
	if err != nil {
		return err
	}
	index := encodeIndex(entries, checksum, r.format.algorithm)
	if err := r.disk.writeFile(temp+".idx", index, objectFile, false); err != nil {
		return err
	}
	name := "pack-" + string(idOf(checksum))
	dirs := []string{r.packDir()}
	if !exists(r.packDir()) {
		dirs = append(dirs, r.objectDir())
	}
	k, err := r.keepPack(name)
	if err != nil {
		return err
	}
	b.keeps = append(b.keeps, k)
	if err := r.installPack(temp, name, dirs...); err != nil {
		return err
	}
	installed := pack{stem: filepath.Join(r.packDir(), name), algorithm: r.format.algorithm}
	return cmp.Or(installed.open(), installed.close())
}

// installPack moves a pack and its index into the repository, and
// flushes dirs. The index goes last, because it is what makes git
// look at a pack. Files that an interrupted call has moved are passed over, so
// the caller must check that the pack is there.
func (r *Repo) installPack(stem, name string, dirs ...string) error {
	if err := r.disk.syncAll(stem+".pack", stem+".idx"); err != nil {
		return err
	}
	for _, suffix := range []string{".pack", ".idx"} {
		if err := r.disk.rename(stem+suffix, filepath.Join(r.packDir(), name+suffix)); err != nil && !absent(err) {
			return err
		}
	}
	return r.disk.syncAll(dirs...)
}

func encodePack(w io.Writer, objects []newObject, a algorithm) (entries []indexEntry, checksum []byte, err error) {
	h := a.hasher()
	out := bufio.NewWriterSize(io.MultiWriter(w, h), 16<<10)
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects)))
	if _, err := out.Write(header); err != nil {
		return nil, nil, err
	}
	offset := int64(len(header))
	entries = make([]indexEntry, 0, len(objects))
	var entry bytes.Buffer
	for _, o := range objects {
		entry.Reset()
		entry.Write(entryHeader(o.kind, uint64(len(o.data))))
		if err := Deflate(&entry, o.data); err != nil {
			return nil, nil, err
		}
		if _, err := out.Write(entry.Bytes()); err != nil {
			return nil, nil, err
		}
		entries = append(entries, indexEntry{o.id.raw(), crc32.ChecksumIEEE(entry.Bytes()), offset})
		offset += int64(entry.Len())
	}
	if err := out.Flush(); err != nil {
		return nil, nil, err
	}
	checksum = h.Sum(nil)
	_, err = w.Write(checksum)
	return entries, checksum, err
}

func entryHeader(k kind, size uint64) []byte {
	first := byte(k)<<4 | byte(size&0x0f)
	if size < 0x10 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, size>>4)
}
