package gitdb

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
)

func loosePath(objectDir string, id ID) string {
	return filepath.Join(objectDir, string(id[:2]), string(id[2:]))
}

func readLoose(path string) (object, error) {
	f, err := openFile(path)
	if err != nil {
		return object{}, err
	}
	defer func() { _ = f.Close() }()
	z := newInflater(f, 0)
	defer z.release()
	if err := z.start(); err != nil {
		return object{}, err
	}
	var header [32]byte
	var n int
	for ; n < len(header); n++ {
		if _, err := io.ReadFull(z.stream, header[n:n+1]); err != nil {
			return object{}, err
		}
		if header[n] == 0 {
			break
		}
	}
	k, size, err := parseHeader(string(header[:n]))
	if err != nil {
		return object{}, err
	}
	data, err := z.rest(size)
	return object{k, data}, err
}

// writeLoose stores objects a file each, with two rounds of flushes: contents,
// so that no name ever shows a partial object, and then names.
//
// An object that exists is written again, which mends a corrupt copy.
func (r *Repo) writeLoose(objects []newObject) error {
	var temps []string
	defer func() { r.disk.discard(temps...) }()
	var buffer bytes.Buffer
	for _, o := range objects {
		buffer.Reset()
		if err := Deflate(&buffer, o.header(), o.data); err != nil {
			return err
		}
		temp := tempPath(r.objectDir())
		if err := r.disk.writeFile(temp, buffer.Bytes(), objectFile, false); err != nil {
			return err
		}
		temps = append(temps, temp)
	}
	if err := r.disk.syncAll(temps...); err != nil {
		return err
	}
	dirs := []string{r.objectDir()}
	for _, o := range objects {
		path := loosePath(r.objectDir(), o.id)
		if err := r.disk.rename(temps[0], path); err != nil {
			return err
		}
		temps = temps[1:]
		dirs = append(dirs, filepath.Dir(path))
	}
	slices.Sort(dirs)
	return r.disk.syncAll(slices.Compact(dirs)...)
}
