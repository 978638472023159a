package gitdb

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// Setting up zlib costs more than running it over a small object, so its
// state is kept for the next.
var inflaters, deflaters sync.Pool

// inflater reads a zlib stream, and whatever plain bytes precede it.
type inflater struct {
	source *bufio.Reader
	stream io.ReadCloser
	// file is what source reads, and next where it will go on.
	file *os.File
	next int64
}

// newInflater returns an inflater at a place in a file that never changes. The caller releases it.
func newInflater(file *os.File, offset int64) *inflater {
	z, ok := inflaters.Get().(*inflater)
	if !ok {
		z = &inflater{source: bufio.NewReader(nil)}
	}
	// A walk of a tree finds each object just after the last, and so in the buffer.
	if ahead := z.next - offset; z.file == file && ahead > 0 && ahead <= int64(z.source.Buffered()) {
		_, _ = z.source.Discard(z.source.Buffered() - int(ahead)) // which has that much
		return z
	}
	z.file, z.next = file, offset
	z.source.Reset(z)
	return z
}

// Read feeds source.
func (z *inflater) Read(into []byte) (int, error) {
	n, err := z.file.ReadAt(into, z.next)
	z.next += int64(n)
	return n, err
}

func (z *inflater) release() { inflaters.Put(z) }

// start begins the stream at the source's next byte.
func (z *inflater) start() (err error) {
	if stream, ok := z.stream.(zlib.Resetter); ok {
		return stream.Reset(z.source, nil)
	}
	z.stream, err = zlib.NewReader(z.source)
	return err
}

// rest returns what is left of the stream, which must be size bytes and a
// correct checksum.
func (z *inflater) rest(size int) ([]byte, error) {
	data := make([]byte, size+1)
	if _, err := io.ReadFull(z.stream, data[:size]); err != nil {
		return nil, err
	}
	switch _, err := io.ReadFull(z.stream, data[size:]); {
	case err == nil:
		return nil, errors.New("longer than its header says")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return data[:size], nil
}

// Deflate writes parts to w as one zlib stream.
func Deflate(w io.Writer, parts ...[]byte) error {
	z, ok := deflaters.Get().(*zlib.Writer)
	if ok {
		z.Reset(w)
	} else {
		z, _ = zlib.NewWriterLevel(w, zlib.BestSpeed) // fails only for an unknown level
	}
	defer deflaters.Put(z)
	for _, part := range parts {
		if _, err := z.Write(part); err != nil {
			return err
		}
	}
	return z.Close()
}
