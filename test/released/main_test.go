// Package released holds today's loopx to the two promises of every release: what it
// stored opens whole, and what scripts and programs used of it is still there.
//
// Each folder of testdata is named after a release's commit, was written by that
// commit's binary, and never changes:
//
//	state.tar.gz    two clones and their remotes, as the story left them
//	documents.txt   the kinds of document that its docs/format.md names
//	reads.jsonl.gz  what each read command printed of that state
//	replayed.json   the shared goal, after the release replayed its own queue
//	commands.txt    the commands, their flags, and the values that those take
//	replies.txt     the exit codes, error codes and JSON keys of each command
//	codes.txt       the error codes that its manual lists
//	mcp.txt         the MCP tools, their parameters and the keys of their results
//	routes.txt      the dashboard's routes
//	api.txt         the Go API
//
// To add a release, extend the story with what is new in it, and run:
//
//	go test ./test/released -record COMMIT
package released

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// release is the folder of one release.
type release string

// eachRelease runs test for every release, in parallel.
func eachRelease(t *testing.T, test func(t *testing.T, r release)) {
	t.Helper()
	folders, err := filepath.Glob("testdata/*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("testdata has no release: %v", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			test(t, release(folder))
		})
	}
}

func (r release) path(name string) string { return filepath.Join(string(r), name) }

// read returns a file of the folder, unzipped if its name ends in .gz.
func (r release) read(t *testing.T, name string) string {
	t.Helper()
	content := readFile(t, r.path(name))
	if filepath.Ext(name) != ".gz" {
		return content
	}
	zipped, err := gzip.NewReader(strings.NewReader(content))
	must(t, err)
	data, err := io.ReadAll(zipped)
	must(t, err)
	return string(data)
}

// write is the reverse of read.
func (r release) write(t *testing.T, name, content string) {
	t.Helper()
	if filepath.Ext(name) == ".gz" {
		var packed strings.Builder
		zipped := gzip.NewWriter(&packed)
		_, err := io.WriteString(zipped, content)
		must(t, errors.Join(err, zipped.Close()))
		content = packed.String()
	}
	must(t, os.WriteFile(r.path(name), []byte(content), 0o644))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

var must = testenv.Check
