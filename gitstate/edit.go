package gitstate

import (
	"errors"
	"io/fs"

	"loopx/internal/git/gitdb"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// edit is what one commit did to one file. A side on which the file is absent is nil.
type edit struct {
	path          string
	key           kernel.Key
	before, after []byte
}

// edits lists the files that a commit changed.
func (g *Goal) edits(commit gitdb.Commit) (edits []edit, err error) {
	var parent gitdb.Commit
	if len(commit.Parents) > 0 {
		if parent, err = g.repo.Commit(commit.Parents[0]); err != nil {
			return nil, err
		}
	}
	err = g.repo.Diff(parent.Tree, commit.Tree, func(path string, before, after gitdb.ID) (err error) {
		e := edit{path: path}
		e.key, _ = keyOf(path)
		e.before, e.after, err = g.versions(before, after)
		edits = append(edits, e)
		return err
	})
	return edits, err
}

// versions returns the content of a file before and after a change, and nil where it was absent.
func (g *Goal) versions(from, to gitdb.ID) (before, after []byte, err error) {
	if from != "" {
		before, err = g.repo.Blob(from)
	}
	if to != "" && err == nil {
		after, err = g.repo.Blob(to)
	}
	return before, after, err
}

// fileAt returns a file's content, or nil if the tree has none such.
func (g *Goal) fileAt(tree gitdb.ID, path string) ([]byte, error) {
	if tree == "" {
		return nil, nil
	}
	data, err := g.repo.File(tree, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// parsed reads a document without holding it to any rule. It gives nil for one that is absent or is no YAML.
func parsed[D any](data []byte) *D {
	doc := new(D)
	if data == nil || yamldoc.Decode(data, kernel.MaxDocument, doc) != nil {
		return nil
	}
	return doc
}

// todo returns the todo that the edit left, or nil.
func (e edit) todo() *kernel.Todo {
	if e.key.Kind != kernel.KindTodo {
		return nil
	}
	return parsed[kernel.Todo](e.after)
}
