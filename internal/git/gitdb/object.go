package gitdb

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"
	"strings"
)

// ID is an object's name in lower-case hex. The empty ID means none.
type ID string

func idOf(raw []byte) ID { return ID(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), raw)) }

// raw returns the bytes of an ID that is known to be valid.
func (id ID) raw() []byte {
	raw, _ := hex.DecodeString(string(id))
	return raw
}

// maxObjectSize bounds the memory that one object, sound or not, can claim.
const maxObjectSize = 128 << 20

func checkSize(size uint64) error {
	if size > maxObjectSize {
		return fmt.Errorf("%w: %d bytes, and the limit is %d MiB", ErrTooLarge, size, maxObjectSize>>20)
	}
	return nil
}

// kind is an object's type, numbered as in a pack.
type kind byte

const (
	kindCommit      kind = 1
	kindTree        kind = 2
	kindBlob        kind = 3
	kindTag         kind = 4
	kindOffsetDelta kind = 6
	kindRefDelta    kind = 7
)

func (k kind) String() string {
	switch k {
	case kindCommit:
		return "commit"
	case kindTree:
		return "tree"
	case kindBlob:
		return "blob"
	case kindTag:
		return "tag"
	default:
		return "type " + strconv.Itoa(int(k))
	}
}

type object struct {
	kind kind
	data []byte
}

// header is what precedes the data, in the hash and in a loose object.
func (o object) header() []byte {
	return []byte(o.kind.String() + " " + strconv.Itoa(len(o.data)) + "\x00")
}

// parseHeader parses "<type> <size>".
func parseHeader(header string) (kind, int, error) {
	name, digits, _ := strings.Cut(header, " ")
	if size, err := strconv.ParseUint(digits, 10, 64); err == nil {
		for k := kindCommit; k <= kindTag; k++ {
			if k.String() == name {
				return k, int(size), checkSize(size)
			}
		}
	}
	return 0, 0, fmt.Errorf("malformed header %.40q", header)
}

// algorithm is the hash function that names a repository's objects.
type algorithm string

const (
	sha1Names   algorithm = "sha1"
	sha256Names algorithm = "sha256"
)

func (a algorithm) size() int {
	if a == sha256Names {
		return sha256.Size
	}
	return sha1.Size
}

func (a algorithm) hasher() hash.Hash {
	if a == sha256Names {
		return sha256.New()
	}
	return sha1.New()
}

func (a algorithm) name(o object) ID {
	h := a.hasher()
	h.Write(o.header())
	h.Write(o.data)
	return idOf(h.Sum(nil))
}

// valid reports whether id could name an object. The ID of all zeros cannot:
// git reads it as "none".
func (a algorithm) valid(id ID) bool {
	notHex := func(c rune) bool { return (c < '0' || c > '9') && (c < 'a' || c > 'f') }
	return len(id) == 2*a.size() && !strings.ContainsFunc(string(id), notHex) && strings.TrimLeft(string(id), "0") != ""
}

// check fails unless each of ids is valid or empty.
func (a algorithm) check(ids ...ID) error {
	for _, id := range ids {
		if id != "" && !a.valid(id) {
			return fmt.Errorf("%q is not a %s object name", id, a)
		}
	}
	return nil
}
