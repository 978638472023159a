// Package typed reads YAML that people type, and names the line of each mistake in it.
package typed

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
)

// mistake is a fault at a line.
type mistake struct {
	line int
	what string
}

func (m *mistake) Error() string { return m.what }

// Wrong returns the error for a fault at a line.
func Wrong(line int, format string, args ...any) error {
	return &mistake{line, fmt.Sprintf(format, args...)}
}

// Locate returns a sentence with the file and line before what is wrong.
func Locate(file string, err error) string {
	line, what := 1, err.Error()
	if m, ok := errors.AsType[*mistake](err); ok {
		line = max(m.line, 1)
	} else if bad, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, what = max(bad.Mark.Line, 1), "this is not YAML: "+bad.Message
	} else if _, rest, found := strings.Cut(what, "line "); found {
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		line, _ = strconv.Atoi(cmp.Or(digits, "1")) // they are digits
	}
	return fmt.Sprintf("%s:%d: %s.", file, line, strings.TrimSuffix(words.Line(what, 400), "."))
}

// ReadYAML returns the top node of a file of at most maxSize bytes. That of an empty file is the zero node.
func ReadYAML(files fs.FS, name string, maxSize int) (*yaml.Node, error) {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("it is not a plain file"))
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it has %d bytes, and at most %d KiB are read; shorten it", len(text), maxSize>>10)
	}
	if text, err = unpaste(text); err != nil {
		return nil, err
	}
	var root yaml.Node
	if strings.TrimSpace(text) != "" {
		if err := yamldoc.Decode([]byte(text), maxSize, &root); err != nil {
			return nil, err
		}
	}
	if root.Kind == yaml.DocumentNode && len(root.Content) > 0 {
		return root.Content[0], nil
	}
	return &root, nil
}

// unpaste undoes what copying from a page or a chat does to YAML. Lines keep their numbers.
func unpaste(text string) (string, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\u00a0", " "), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			lines[i] = ""
		} else if strings.HasPrefix(line, "\t") && strings.TrimSpace(line) != "" {
			return "", Wrong(i+1, "the line starts with a tab, and YAML is indented with spaces")
		}
	}
	return strings.Join(lines, "\n"), nil
}

// Fields visits a mapping, with its keys as [Key] gives them. A nil allowed takes any.
func Fields(n *yaml.Node, what string, allowed []string, visit func(key string, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && n.Kind != 0 && n.ShortTag() != "!!null" {
		return Wrong(n.Line, "%s must be lines of the form key: value", what)
	}
	var seen []string
	for pair := range slices.Chunk(n.Content, 2) {
		key := Key(pair[0].Value)
		if allowed != nil && !slices.Contains(allowed, key) {
			return Wrong(pair[0].Line, "%s has no key %q; it takes %s", what, pair[0].Value, strings.Join(allowed, ", "))
		}
		if slices.Contains(seen, key) {
			return Wrong(pair[0].Line, "%s is given twice", key)
		}
		seen = append(seen, key)
		if pair[1].ShortTag() == "!!null" {
			pair[1].Line = pair[0].Line
		}
		if err := visit(key, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// Key returns a name in lower case, and with _ for -.
func Key(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}
