package gitstate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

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
	changes, err := s.reindex(wasTree)
	if err != nil {
		return nil, err
	}
	s.rows = s.rows.With(label(head, commit.Tree), changes)
	return s, nil
}

// rebuildFrom is the number of changed documents from which a new index takes less time and memory than mending the old.
const rebuildFrom = 10_000

var errRebuild = errors.New("the index is to be rebuilt")

// reindex returns the changes that make the snapshot's rows, which describe an earlier tree, describe its own.
func (s *snapshot) reindex(earlier gitdb.ID) (map[string]*string, error) {
	if earlier == "" {
		return s.rebuild()
	}
	var changed []kernel.Key
	err := s.eachChanged(earlier, func(doc stored) error {
		if changed = append(changed, doc.key); len(changed) == rebuildFrom {
			return errRebuild
		}
		return nil
	})
	switch {
	case errors.Is(err, errRebuild):
		return s.rebuild()
	case errors.Is(err, gitdb.ErrDamaged):
		return nil, index.ErrDamaged // the commit that it describes may be gone
	case err != nil:
		return nil, err
	}
	return kernel.Reindex(s, changed)
}

// rebuild is reindex from nothing. It replaces the snapshot's rows.
func (s *snapshot) rebuild() (map[string]*string, error) {
	const batchSize, mostWorkers = 2048, 4
	var load index.Load
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), mostWorkers))
	start := func(todos []stored) {
		workers.Go(func() error {
			return load.Add(func(add func(key, value string)) error {
				reader := todoReader{snapshot: s}
				for _, doc := range todos {
					t, err := reader.read(doc)
					if err != nil {
						return err
					}
					kernel.FirstRows(t, add)
				}
				return nil
			})
		})
	}
	var batch []stored
	var others []kernel.Key
	err := s.eachChanged("", func(doc stored) error {
		if doc.key.Kind != kernel.KindTodo {
			others = append(others, doc.key)
		} else if batch = append(batch, doc); len(batch) == batchSize {
			start(batch)
			batch = make([]stored, 0, batchSize)
		}
		return nil
	})
	start(batch)
	if err = cmp.Or(err, workers.Wait()); err != nil {
		return nil, err
	}
	s.rows = load.Table()
	return kernel.FinishIndex(s, others)
}

// stored is a document's place in a tree. Its blob is "" where the tree has none.
type stored struct {
	key  kernel.Key
	blob gitdb.ID
}

// eachChanged visits the documents that differ from an earlier tree's, or for "" all.
func (s *snapshot) eachChanged(tree gitdb.ID, visit func(doc stored) error) error {
	return s.goal.repo.Diff(tree, s.tree, func(file string, _, blob gitdb.ID) error {
		key, isYAML := keyOf(file)
		switch {
		case isYAML && file == pathOf(key):
			return visit(stored{key, blob})
		case isYAML && blob != "" && s.checkSchema() == nil:
			return s.goal.damaged("%s is not where its name puts it, which is %s.", file, pathOf(key))
		}
		return nil
	})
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
