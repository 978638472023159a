// Package runfile reads and writes .loopx/run.yaml, which has the flags of "loopx run" for a
// project. It holds commands and an agent can edit it, so a version counts only once the
// owner has seen and trusted it in this clone. What the keys mean is the command's to say.
package runfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v4"

	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/text/redact"
	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Name is the file's path from the top of the working tree.
const Name = runs.SavedFile

const maxSize = 64 << 10

const heading = `# What "loopx run" does in this project. The keys are its flags, and command is what follows "--".
# A change counts once the owner has seen it with "loopx trust".
`

// Setting is one key, spelled as its flag is.
type Setting struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
	// List says that the values are written as a list, even if there is one.
	List bool `json:"-"`
	Line int  `json:"-"`
}

// File is the settings, in their order.
type File []Setting

func path(p *engine.Project) string { return filepath.Join(p.Root(), Name) }

// Read returns the project's file, which is empty if there is none.
func Read(p *engine.Project) (File, error) {
	if _, err := os.Lstat(path(p)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var f File
	top, err := typed.ReadYAML(os.DirFS(p.Root()), Name, maxSize)
	if err == nil {
		err = typed.Fields(top, "the file", nil, func(key string, value *yaml.Node) error {
			s, err := readSetting(strings.ReplaceAll(strings.TrimLeft(key, "_"), "_", "-"), value)
			if err == nil && slices.ContainsFunc(f, func(other Setting) bool { return other.Key == s.Key }) {
				err = typed.Wrong(s.Line, "%s is given twice", s.Key)
			}
			f = append(f, s)
			return err
		})
	}
	if err != nil {
		return nil, Mistake(err)
	}
	return f, nil
}

func readSetting(key string, n *yaml.Node) (Setting, error) {
	s := Setting{Key: key, Values: []string{}, List: n.Kind == yaml.SequenceNode, Line: n.Line}
	items := []*yaml.Node{n}
	if s.List {
		items = n.Content
	}
	for _, item := range items {
		switch {
		case item.Kind != yaml.ScalarNode:
			return s, typed.Wrong(item.Line, "%s must be a value or a list of values; put quotes around one that has \": \" in it, or starts with { or [", key)
		case item.ShortTag() == "!!null":
			return s, typed.Wrong(item.Line, "%s has no value", key)
		case s.List:
			s.Values = append(s.Values, item.Value)
		default:
			s.Values = append(s.Values, strings.TrimSpace(item.Value))
		}
	}
	return s, nil
}

// Mistake returns the refusal for a fault in the file, which names its line.
func Mistake(err error) error {
	return kernel.Refuse(kernel.CodeInvalid, "loopx run --help", "%s", typed.Locate(Name, err))
}

// Text returns the settings as YAML.
func (f File) Text() string {
	top := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range f {
		value := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, text := range s.Values {
			value.Content = append(value.Content, scalar(text))
		}
		if !s.List && len(s.Values) == 1 {
			value = value.Content[0]
		}
		top.Content = append(top.Content, scalar(s.Key), value)
	}
	data, _ := yaml.Dump(top, yaml.WithLineWidth(-1)) // it holds only texts
	return string(data)
}

// scalar returns a node in which nothing can hide: a text that is not plain is quoted, with escapes.
func scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	plain := strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./%") == ""
	if !plain || text == "" || strings.EqualFold(text, "null") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// Write replaces the project's file. It is meant to be committed, so it takes no credential.
func (f File) Write(p *engine.Project) error {
	if err := f.needNoSecret(); err != nil {
		return err
	}
	root, err := os.OpenRoot(p.Root()) // a link that was planted leads nowhere outside the project
	if err != nil {
		return err
	}
	defer root.Close()
	if err := cmp.Or(root.MkdirAll(filepath.Dir(Name), 0o777), root.RemoveAll(Name+".new")); err != nil {
		return err
	}
	if err := root.WriteFile(Name+".new", []byte(heading+f.Text()), 0o666); err != nil {
		return err
	}
	return root.Rename(Name+".new", Name)
}

// needNoSecret refuses settings that hold a credential.
func (f File) needNoSecret() error {
	for _, s := range f {
		if line := strings.Join(s.Values, " "); redact.Mask(line) != line {
			return kernel.Refuse(kernel.CodeInvalid, "", "Nothing was written to %s, since %s seems to hold a credential: %s. Have it read from a variable or a file.", Name, s.Key, words.Line(redact.Mask(line), 200))
		}
	}
	return nil
}
