// Package manual holds README.md and docs/ to the product: it runs their examples with
// the real binary, and checks the commands, links and names that they give.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	checkout = "../.."
	// reference is written from the commands' help. Its blocks are no scripts.
	reference = "docs/commands.md"
)

// page is one Markdown file of the manual.
type page struct {
	// name is its path in the checkout.
	name string
	// prose is the text with the blocks blanked out, so that lines keep their numbers.
	prose  string
	blocks []block
}

// passage is some of a page's text, and the line on which that starts.
type passage struct {
	line int
	text string
}

// block is a fenced block.
type block struct {
	passage
	language string
}

var (
	fence    = regexp.MustCompile("(?ms)^( *)```(\\w*)\\n(.*?)^ *```$")
	codeSpan = regexp.MustCompile("`([^`]+)`")
)

func parse(name, text string) page {
	p := page{name: name}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		indent, language, body := text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]]
		body = strings.ReplaceAll("\n"+body, "\n"+indent, "\n")[1:]
		p.blocks = append(p.blocks, block{passage{lineAt(text, at[6]), body}, language})
	}
	p.prose = fence.ReplaceAllStringFunc(text, blank)
	return p
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// blank keeps only a text's line ends.
func blank(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

// find gives the first group of each match.
func find(pattern *regexp.Regexp, text string) (found []passage) {
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, passage{lineAt(text, at[2]), text[at[2]:at[3]]})
	}
	return found
}

// fault says what is wrong at a line of the page.
func (p page) fault(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.name, line, fmt.Sprintf(format, args...))
}

// files gives the text of each file below a directory of the checkout that has the
// suffix, by its path in the checkout.
func files(t *testing.T, dir, suffix string) map[string]string {
	t.Helper()
	texts, root := map[string]string{}, os.DirFS(checkout)
	must(t, fs.WalkDir(root, dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			texts[path] = read(t, path)
		}
		return err
	}))
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(checkout, path))
	must(t, err)
	return string(data)
}

func pages(t *testing.T) []page {
	all := []page{parse("README.md", read(t, "README.md"))}
	for name, text := range files(t, "docs", ".md") {
		all = append(all, parse(name, text))
	}
	return all
}

var must = testenv.Check

// caught fails the test unless a check found the fault that was planted for it.
func caught(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a fault with %q", err, want)
	}
}
