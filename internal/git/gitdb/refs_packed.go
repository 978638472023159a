package gitdb

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
)

// packed returns what packed-refs holds for one ref.
func (s fileRefs) packed(name string) (id ID, err error) {
	var found bool
	err = s.scanPacked(name, func(ref Ref) bool {
		if found = ref.Name == name; found {
			id = ref.ID
		}
		return !found
	})
	if found && id == "" {
		err = fmt.Errorf("%w: the ref %s has no valid object name in packed-refs", ErrDamaged, name)
	}
	return id, err
}

// scanPacked visits the packed refs under prefix, until visit returns false.
func (s fileRefs) scanPacked(prefix string, visit func(Ref) bool) error {
	f, err := openFile(s.file("packed-refs"))
	if absent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	p := packedRefs{file: f, algorithm: s.format.algorithm, lines: bufio.NewReader(f)}
	header, _ := p.lines.ReadString('\n') // an error will recur below
	sorted := strings.HasPrefix(header, "# pack-refs with:") && slices.Contains(strings.Fields(header), "sorted")
	var start int64
	if sorted {
		if start, err = p.bisect(prefix); err != nil {
			return err
		}
	}
	for p.seek(start); ; {
		ref, err := p.next()
		switch {
		case err != nil || ref.Name == "":
			return err
		case strings.HasPrefix(ref.Name, prefix):
			if !visit(ref) {
				return nil
			}
		case sorted && ref.Name > prefix:
			return nil
		}
	}
}

// packedRefs reads a packed-refs file from any point.
type packedRefs struct {
	file      *os.File
	algorithm algorithm
	lines     *bufio.Reader
}

// bisect returns an offset shortly before the first ref that is not below name.
func (p packedRefs) bisect(name string) (int64, error) {
	info, err := p.file.Stat()
	if err != nil {
		return 0, err
	}
	low, high := int64(0), info.Size()
	for high-low > int64(p.lines.Size()) {
		middle := (low + high) / 2
		p.seek(middle)
		ref, err := p.next()
		if err != nil {
			return 0, err
		}
		if ref.Name != "" && ref.Name < name {
			low = middle
		} else {
			high = middle
		}
	}
	return low, nil
}

// seek moves to the start of the file, or to the first line after offset.
func (p packedRefs) seek(offset int64) {
	p.lines.Reset(io.NewSectionReader(p.file, offset, math.MaxInt64-offset))
	if offset > 0 {
		_, _ = p.lines.ReadString('\n') // an error will recur in next
	}
}

// next returns the next ref, or the zero Ref at the end.
func (p packedRefs) next() (Ref, error) {
	for {
		line, err := p.lines.ReadString('\n')
		if err != nil && err != io.EOF {
			return Ref{}, err
		}
		if line == "" {
			return Ref{}, nil
		}
		if line[0] == '#' || line[0] == '^' {
			continue
		}
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if err != nil || name == "" {
			return Ref{}, fmt.Errorf("%w: %s has the line %.100q", ErrDamaged, p.file.Name(), line)
		}
		if !p.algorithm.valid(ID(id)) {
			id = ""
		}
		return Ref{name, ID(id)}, nil
	}
}
