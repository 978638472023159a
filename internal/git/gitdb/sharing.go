package gitdb

import (
	"io/fs"
	"strconv"
)

// sharing is core.sharedRepository. The zero value leaves modes to the umask.
type sharing struct {
	bits  fs.FileMode // the read and write permissions to grant
	exact bool        // grant no others
}

func parseSharing(value string) sharing {
	switch value {
	case "all", "world", "everybody", "2":
		return sharing{bits: 0o664}
	case "umask":
		return sharing{}
	}
	if bits, err := strconv.ParseUint(value, 8, 32); err == nil && bits > 2 {
		return sharing{bits: fs.FileMode(bits)&0o666 | 0o600, exact: true}
	}
	if isTrue(value) {
		return sharing{bits: 0o660}
	}
	return sharing{}
}

// apply returns the mode that git would give a file created with mode.
func (s sharing) apply(mode fs.FileMode) fs.FileMode {
	bits := s.bits
	if mode&0o200 == 0 {
		bits &^= 0o222
	}
	if mode.IsDir() {
		bits |= bits & 0o444 >> 2
		if bits&0o060 != 0 {
			bits |= fs.ModeSetgid
		}
	}
	if s.exact {
		mode &^= fs.ModePerm
	}
	return mode | bits
}
