package gitstate

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"loopx/gitstate/internal/index"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

func (g *Goal) indexDir() string { return g.repo.Path("index", g.ID) }

// label says which commit a table describes. Holding the tree too spares every
// read the head's message, which a bulk move makes large.
func label(head, tree gitdb.ID) string {
	return fmt.Sprintf("%s %s %s", kernel.IndexVersion, head, tree)
}

func parseLabel(text string) (head, tree gitdb.ID) {
	if parts := strings.Fields(text); len(parts) == 3 && parts[0] == kernel.IndexVersion {
		return gitdb.ID(parts[1]), gitdb.ID(parts[2])
	}
	return "", ""
}

// snapshotAt returns the goal at head, bringing rows there from whichever commit they
// describe. Every document that differs is validated on the way, so nothing that
// was fetched or edited by hand is used unchecked.
func (g *Goal) snapshotAt(head gitdb.ID, rows *index.Table) (*snapshot, error) {
	was, wasTree := parseLabel(rows.Label())
	if head == was && was != "" {
		return &snapshot{goal: g, head: head, tree: wasTree, rows: rows}, nil
	}
	if was == "" && rows.Label() != "" || head == "" && was != "" {
		return nil, index.ErrDamaged
	}
	if head == "" {
		return &snapshot{goal: g, rows: rows}, nil
	}
	commit, err := g.repo.Commit(head)
	if err != nil {
		return nil, err
	}
	s := &snapshot{goal: g, head: head, tree: commit.Tree, rows: rows}
	changed, err := s.changedSince(wasTree)
	if was != "" && errors.Is(err, gitdb.ErrDamaged) {
		return nil, index.ErrDamaged // the commit that it describes may be gone
	}
	if err != nil {
		return nil, err
	}
	changes, err := kernel.Reindex(s, changed)
	if err != nil {
		return nil, err
	}
	s.rows = rows.With(label(head, commit.Tree), changes)
	return s, nil
}

// changedSince returns the keys of the documents that differ from an earlier tree's.
func (s *snapshot) changedSince(tree gitdb.ID) (keys []kernel.Key, err error) {
	err = s.goal.repo.Diff(tree, s.tree, func(file string, _, blob gitdb.ID) error {
		key, isYAML := keyOf(file)
		switch {
		case isYAML && file == pathOf(key):
			keys = append(keys, key)
		case isYAML && blob != "" && s.checkSchema() == nil:
			return s.goal.damaged("%s is not where its name puts it, which is %s.", file, pathOf(key))
		}
		return nil
	})
	return keys, err
}

// saveIndex keeps rows for the next call if it can. They are only a cache.
func (g *Goal) saveIndex(rows *index.Table) {
	dir, err := os.Stat(g.repo.CommonDir)
	if err != nil || g.repo.Writable() != nil {
		return
	}
	if err := rows.Save(g.indexDir(), dir.Mode().Perm()&0o666); errors.Is(err, index.ErrDamaged) {
		_ = os.RemoveAll(g.indexDir()) // the next call builds it afresh
	}
}
