package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/internal/git/gitdb"
)

const (
	maxFileSize = 16 << 20  // a larger file is named and hashed, not kept
	maxTakeSize = 256 << 20 // of new content in one checkpoint, where the smallest files go first
	// Once a store's packs hold maxStoreSize, it keeps only files of at most smallFileSize.
	maxStoreSize, smallFileSize = 1 << 30, 256 << 10

	blockSize    = 4 << 10
	maxPlainSize = 16 << 10 // a loose object up to this size is not compressed
	maxLooseSize = 4 << 20  // on disk, before it is packed
	fullPackSize = 16 << 20 // a pack this large is not written again
)

// ErrMissing means that content was too large to keep, or is not in this clone.
var ErrMissing = errors.New("not kept in this clone")

// Read returns a file's content as git stores it, or a link's target. For an
// absent path or a submodule it returns nil.
func (s *Store) Read(v Version) ([]byte, error) {
	if !v.hasBlob() {
		return nil, nil
	}
	db, err := s.objects()
	if err != nil {
		return nil, err
	}
	data, err := db.Blob(gitdb.ID(v.ID))
	return data, asMissing("content "+v.ID, err)
}

// asMissing turns the failure to find an object into ErrMissing.
func asMissing(what string, err error) error {
	if errors.Is(err, gitdb.ErrDamaged) || errors.Is(err, gitdb.ErrTooLarge) {
		return fmt.Errorf("%s is %w", what, ErrMissing)
	}
	return err
}

// keeps reports whether the store keeps content of that size.
func (s *Store) keeps(size int64) bool {
	if size <= smallFileSize || size > maxFileSize {
		return size <= smallFileSize
	}
	var total int64
	packs, _ := os.ReadDir(filepath.Join(s.keptDir(), "pack")) // absent in a new store
	for _, pack := range packs {
		if info, err := pack.Info(); err == nil {
			total += info.Size()
		}
	}
	return total < maxStoreSize
}

// Put keeps data and returns its id as a blob.
func (s *Store) Put(data []byte) (string, error) {
	if err := s.create(); err != nil {
		return "", err
	}
	id, size, err := s.writeObject(s.keptDir(), "blob", data)
	if err != nil {
		return "", err
	}
	return id, s.tally(blocks(size))
}

func (s *Store) newHash() hash.Hash {
	if s.repo.ObjectFormat() == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

func (s *Store) objectID(kind string, data []byte) string {
	h := s.newHash()
	fmt.Fprintf(h, "%s %d\x00", kind, len(data))
	h.Write(data)
	return fmt.Sprintf("%x", h.Sum(nil))
}

// writeObject puts a loose object in an object directory, and returns its id
// and the number of bytes written. With no directory it only names the object.
func (s *Store) writeObject(dir, kind string, data []byte) (id string, size int64, err error) {
	id = s.objectID(kind, data)
	path := filepath.Join(dir, id[:2], id[2:])
	if dir == "" {
		return id, 0, nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return id, 0, nil
	}
	loose, err := deflate(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data)
	if err != nil {
		return "", 0, err
	}
	return id, int64(len(loose)), writeFile(path, loose)
}

// deflate returns an object as a zlib stream. One of a few disk blocks is left for packing
// to compress, as setting up a compressor takes longer than writing it.
func deflate(header, data []byte) ([]byte, error) {
	if size := len(header) + len(data); size <= maxPlainSize {
		const method, check, lastStoredBlock = 0x78, 0x01, 0x01
		stream := append(make([]byte, 0, size+11), method, check, lastStoredBlock)
		stream = binary.LittleEndian.AppendUint16(stream, uint16(size))
		stream = binary.LittleEndian.AppendUint16(stream, ^uint16(size))
		stream = append(append(stream, header...), data...)
		return binary.BigEndian.AppendUint32(stream, adler32.Checksum(stream[len(stream)-size:])), nil
	}
	var stream bytes.Buffer
	err := gitdb.Deflate(&stream, header, data)
	return stream.Bytes(), err
}

// missingBlobs returns which of the versions' blobs a git directory cannot read.
func (s *Store) missingBlobs(ctx context.Context, gitDir string, versions []Version) (map[string]bool, error) {
	var ids strings.Builder
	for _, v := range versions {
		if v.hasBlob() {
			ids.WriteString(v.ID + "\n")
		}
	}
	if ids.Len() == 0 {
		return nil, nil
	}
	out, err := run(s.plainGit(ctx, gitDir, "cat-file", "--batch-check"), ids.String())
	missing := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, ok := strings.CutSuffix(line, " missing\n"); ok {
			missing[id] = true
		}
	}
	return missing, err
}

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

// tally notes that n blocks were written loose.
func (s *Store) tally(n int64) error {
	if n == 0 {
		return nil
	}
	f, err := os.OpenFile(filepath.Join(s.dir, "tally"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, n))
	return errors.Join(err, f.Close())
}

// packIfDue replaces the loose objects and the small packs with one pack, once
// enough has been written. That frees the blocks which small files waste, and
// turns overlays into deltas of each other. A failure costs only space.
func (s *Store) packIfDue(ctx context.Context) {
	tally := filepath.Join(s.dir, "tally")
	if info, err := os.Stat(tally); err != nil || info.Size()*blockSize < maxLooseSize {
		return
	}
	lock, err := lockDir(s.keptDir())
	if err != nil {
		return
	}
	defer lock.Close()
	_ = os.Truncate(tally, 0)

	// These are listed before the objects are, so the new pack has all that they hold.
	var replaced []string
	_ = filepath.Walk(s.keptDir(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return nil
		}
		switch stem, ext := strings.TrimSuffix(path, filepath.Ext(path)), filepath.Ext(path); {
		case strings.Contains(info.Name(), "tmp"):
			if time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(path)
			}
		case ext == "" && info.Size() == 0: // from a power cut
			_ = os.Remove(path)
		case ext == "":
			replaced = append(replaced, path)
		case ext == ".pack" && info.Size() >= fullPackSize:
			_ = os.WriteFile(stem+".keep", nil, 0o600)
		case ext == ".pack":
			replaced = append(replaced, stem+".idx", stem+".rev", path)
		}
		return nil
	})
	git := func(input string, args ...string) (string, error) {
		cmd := s.plainGit(ctx, s.dir, args...)
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+s.keptDir())
		return run(cmd, input)
	}
	ids, err := git("", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
	if err != nil {
		return
	}
	name, err := git(ids, "pack-objects", "--quiet", "--honor-pack-keep", "--delta-base-offset", "--non-empty",
		"--window=4", "--depth=200", "--compression=1", filepath.Join(s.keptDir(), "pack", "pack"))
	if name = strings.TrimSpace(name); err != nil || name == "" {
		return
	}
	for _, path := range replaced {
		if !strings.Contains(filepath.Base(path), name) {
			_ = os.Remove(path)
		}
	}
}
