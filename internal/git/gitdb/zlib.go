package gitdb

import (
	"bufio"
	"compress/zlib"
	"errors"
	"io"
	"sync"
)

// Setting up zlib costs more than running it over a small object, so its
// state is kept for the next.
var inflaters, deflaters sync.Pool

// inflater reads a zlib stream, and whatever plain bytes precede it.
type inflater struct {
	source *bufio.Reader
	stream io.ReadCloser
}

// newInflater returns an inflater for source. The caller releases it.
func newInflater(source io.Reader) *inflater {
	z, ok := inflaters.Get().(*inflater)
	if !ok {
		return &inflater{source: bufio.NewReader(source)}
	}
	z.source.Reset(source)
	return z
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

// deflate writes parts to w as one zlib stream.
func deflate(w io.Writer, parts ...[]byte) error {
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
