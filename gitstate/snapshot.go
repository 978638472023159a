package gitstate

import (
	"errors"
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
	file, root := pathOf(key), s.parsed[key]
	var err error
	if root == nil {
		var data []byte
		switch data, err = s.goal.repo.File(s.tree, file); {
		case errors.Is(err, fs.ErrNotExist) && key == goalKey:
			return false, s.goal.damaged("%s is missing.", file)
		case errors.Is(err, fs.ErrNotExist):
			return false, nil
		case err != nil:
			return false, err
		}
		if root, err = s.parse(key, data); err == nil {
			s.remember(key, root)
		}
	}
	if err == nil {
		err = root.Decode(into)
	}
	if err == nil {
		err = into.Validate()
	}
	if err == nil && into.Key() != key {
		err = errors.New("its id is not the file's name")
	}
	if err == nil {
		return true, nil
	}
	// What a later version wrote is not damaged, whatever this one makes of it.
	if tooNew := s.checkSchema(); tooNew != nil {
		return false, tooNew
	}
	return false, s.goal.damaged("%s: %s", file, words.Line(err.Error(), 300))
}

func (s *snapshot) parse(key kernel.Key, data []byte) (*yamldoc.Node, error) {
	if s.skimming && key.Kind == kernel.KindTodo {
		return yamldoc.ParseWithout("evidence", data, kernel.MaxDocument)
	}
	return yamldoc.Parse(data, kernel.MaxDocument)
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
