package gitstate

import (
	"errors"
	"fmt"
	"io/fs"

	"loopx/gitstate/internal/index"
	"loopx/internal/git/gitdb"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// snapshot is a goal at one commit. It implements [kernel.State].
type snapshot struct {
	goal *Goal
	// head and tree are empty before the goal's first commit.
	head, tree gitdb.ID
	rows       *index.Table
	// parsed holds the first documents read, which one command may want several times.
	parsed map[kernel.Key]*yamldoc.Node
	// skimming says that todos are read without their evidence.
	skimming bool
}

const parsedAtMost = 16

// Load implements [kernel.State].
func (s *snapshot) Load(key kernel.Key, into kernel.Document) (bool, error) {
	if s.head == "" {
		return false, nil
	}
	root := s.parsed[key]
	if root == nil {
		data, err := s.goal.repo.File(s.tree, pathOf(key))
		switch {
		case errors.Is(err, fs.ErrNotExist) && key == goalKey:
			return false, s.goal.damaged("%s is missing.", pathOf(key))
		case errors.Is(err, fs.ErrNotExist):
			return false, nil
		case err != nil:
			return false, err
		}
		if root, err = parse(new(yamldoc.Parser), data, s.skimming && key.Kind == kernel.KindTodo); err != nil {
			return false, s.unsound(key, err)
		}
		s.remember(key, root)
	}
	err := s.fill(key, root, into)
	return err == nil, err
}

// EachTodo reads all the todos, in any order, which the kernel prefers to reading them one by one.
func (s *snapshot) EachTodo(visit func(t *kernel.Todo)) error {
	reader := todoReader{snapshot: s, skim: true}
	return s.eachChanged("", func(doc stored) error {
		if doc.key.Kind != kernel.KindTodo {
			return nil
		}
		t, err := reader.read(doc)
		if err == nil {
			visit(t)
		}
		return err
	})
}

// todoReader reads todos into the same memory. Several may read one snapshot at once.
type todoReader struct {
	*snapshot
	skim   bool
	parser yamldoc.Parser
	todo   kernel.Todo
}

// read returns a stored todo, which lasts until the next call.
func (r *todoReader) read(doc stored) (*kernel.Todo, error) {
	data, err := r.goal.repo.Blob(doc.blob)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pathOf(doc.key), err)
	}
	root, err := parse(&r.parser, data, r.skim)
	if err != nil {
		return nil, r.unsound(doc.key, err)
	}
	r.todo = kernel.Todo{}
	return &r.todo, r.fill(doc.key, root, &r.todo)
}

func parse(p *yamldoc.Parser, data []byte, withoutEvidence bool) (*yamldoc.Node, error) {
	if withoutEvidence {
		return p.ParseWithout("evidence", data, kernel.MaxDocument)
	}
	return p.Parse(data, kernel.MaxDocument)
}

// fill sets a document from its parsed text, and validates it.
func (s *snapshot) fill(key kernel.Key, root *yamldoc.Node, into kernel.Document) error {
	err := yamldoc.Fill(root, into)
	if err == nil {
		err = into.Validate()
	}
	if err == nil && into.Key() != key {
		err = errors.New("its id is not the file's name")
	}
	if err != nil {
		return s.unsound(key, err)
	}
	return nil
}

// unsound refuses a document that cannot be read.
func (s *snapshot) unsound(key kernel.Key, problem error) error {
	// What a later version wrote is not damaged, whatever this one makes of it.
	if tooNew := s.checkSchema(); tooNew != nil {
		return tooNew
	}
	return s.goal.damaged("%s: %s", pathOf(key), words.Line(problem.Error(), 300))
}

func (s *snapshot) remember(key kernel.Key, root *yamldoc.Node) {
	if s.parsed == nil {
		s.parsed = map[kernel.Key]*yamldoc.Node{}
	}
	if len(s.parsed) < parsedAtMost {
		s.parsed[key] = root
	}
}

var goalKey = kernel.Key{Kind: kernel.KindGoal}

// checkSchema refuses a goal that a later version wrote, looking at nothing else.
func (s *snapshot) checkSchema() error {
	var doc struct {
		Schema string `yaml:"schema"`
	}
	data, err := s.goal.repo.File(s.tree, pathOf(goalKey))
	if err != nil || yamldoc.Decode(data, kernel.MaxDocument, &doc) != nil {
		return nil
	}
	var no *kernel.Refusal
	for _, write := range []bool{false, true} {
		if errors.As(kernel.CheckSchema(doc.Schema, write), &no) && no.Code == kernel.CodeSchemaTooNew {
			return no
		}
	}
	return nil
}

// Row implements [kernel.State].
func (s *snapshot) Row(key string) (string, bool, error) { return s.rows.Get(key) }

// Rows implements [kernel.State].
func (s *snapshot) Rows(from string, visit func(key, value string) bool) error {
	return s.rows.Scan(from, visit)
}

// Read gives use the goal as it now stands. It takes no lock, and needs no right
// to write. It calls use a second time if the index proves damaged.
func (g *Goal) Read(use func(state kernel.State) error) error {
	return g.withSnapshot(func(s *snapshot) error { return use(s) })
}

// Skim is [Goal.Read] for a caller that looks at no todo's evidence, which is most of
// a todo and may be left out. It was validated when the index took the todo in.
func (g *Goal) Skim(use func(state kernel.State) error) error {
	return g.withSnapshot(func(s *snapshot) error {
		s.skimming = true
		return use(s)
	})
}

func (g *Goal) withSnapshot(use func(s *snapshot) error) error {
	// The index is saved after the ref moves, so opened first it is never ahead.
	rows, err := index.Open(g.indexDir())
	if err != nil {
		rows = index.Empty()
	}
	defer rows.Close()
	head, err := g.head()
	if err != nil {
		return err
	}
	attempt := func(rows *index.Table) error {
		s, err := g.snapshotAt(head, rows)
		if err != nil {
			return err
		}
		if s.rows != rows {
			g.saveIndex(s.rows)
		}
		return use(s)
	}
	if err := attempt(rows); !errors.Is(err, index.ErrDamaged) {
		return err
	}
	return attempt(index.Empty())
}
