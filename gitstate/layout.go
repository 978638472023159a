package gitstate

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"

	"loopx/kernel"
)

const extension = ".yaml"

// fanOut spreads ids over 256 directories, so that a move rewrites small trees.
func fanOut(id string) string {
	sum := sha256.Sum256([]byte(id))
	digits := hex.EncodeToString(sum[:1])
	return digits[:1] + "/" + digits[1:]
}

// pathOf says where a document is kept in a goal's tree.
func pathOf(key kernel.Key) string {
	if key.ID == "" {
		return key.Kind + extension
	}
	return key.Kind + "/" + fanOut(key.ID) + "/" + key.ID + extension
}

// keyOf returns the key that a file's name suggests, and false for a file that is
// not YAML. The file is a document only if it lies at pathOf that key.
func keyOf(file string) (kernel.Key, bool) {
	name, isYAML := strings.CutSuffix(path.Base(file), extension)
	if kind, _, nested := strings.Cut(file, "/"); nested {
		return kernel.Key{Kind: kind, ID: name}, isYAML
	}
	return kernel.Key{Kind: name}, isYAML
}
