package gitstate

import (
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// Parent is the commit before the event's, or "" for a goal's first.
func (e Event) Parent() string {
	if len(e.commit.Parents) == 0 {
		return ""
	}
	return string(e.commit.Parents[0])
}

// Documents visits the documents that differ between two commits, as stored. One
// that a commit lacks is nil there. From "", it visits all that the second has.
func (g *Goal) Documents(from, to string, visit func(key kernel.Key, before, after []byte) error) error {
	var trees [2]gitdb.ID
	for i, id := range []string{from, to} {
		if id != "" {
			c, err := g.repo.Commit(gitdb.ID(id))
			if err != nil {
				return err
			}
			trees[i] = c.Tree
		}
	}
	return g.repo.Diff(trees[0], trees[1], func(file string, was, is gitdb.ID) error {
		key, isYAML := keyOf(file)
		if !isYAML || file != pathOf(key) {
			return nil
		}
		before, after, err := g.versions(was, is)
		if err != nil {
			return err
		}
		return visit(key, before, after)
	})
}
