package released

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// pack returns a tar archive of the files below dir, with no owner and no time.
func pack(t *testing.T, dir string) string {
	var archive strings.Builder
	files := tar.NewWriter(&archive)
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		if entry.IsDir() {
			return files.WriteHeader(&tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: 0o755})
		}
		content := readFile(t, filepath.Join(dir, name))
		must(t, files.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644}))
		_, err = io.WriteString(files, content)
		return err
	}))
	must(t, files.Close())
	return archive.String()
}

// unpack writes the files of a tar archive below dir.
func unpack(t *testing.T, archive, dir string) {
	files := tar.NewReader(strings.NewReader(archive))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		path := filepath.Join(dir, header.Name)
		if header.Typeflag == tar.TypeDir {
			must(t, os.MkdirAll(path, 0o755))
			continue
		}
		content, err := io.ReadAll(files)
		must(t, err)
		must(t, os.WriteFile(path, content, 0o644))
	}
}
