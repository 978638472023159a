package migrate

import (
	"cmp"
	"context"
	"errors"

	"go.yaml.in/yaml/v4"

	"loopx/internal/engine"
	"loopx/kernel"
)

// maxPlans is how often a rewrite is planned afresh because other moves came between.
const maxPlans = 20

var errOvertaken = errors.New("other moves keep coming between; pause the goal, and try again")

// rewrite is a move that replaces documents with ones worked out from a commit.
type rewrite struct {
	// Undoes is the commit that it takes back; From and To are the schemas of a migration.
	Undoes string `yaml:"undoes,omitempty"`
	From   string `yaml:"from,omitempty"`
	To     string `yaml:"to,omitempty"`

	name, summary string
	docs          map[kernel.Key]kernel.Document
	// current reports whether the goal is still at the commit that the plan was made from.
	current func() error
}

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{importMove{}, rewrite{name: "migrate"}, rewrite{name: "undo"}}
}

func (m rewrite) Name() string { return m.name }

func (rewrite) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayNever, Relay: kernel.ByCaller, Sets: kernel.NoFields()}
}

func (m rewrite) Apply(tx *kernel.Tx) error {
	if err := m.current(); err != nil {
		return err
	}
	tx.Say("%s", m.summary)
	return tx.Rewrite(m.docs)
}

// put sets a document's new content, or removes it for nil.
func (m *rewrite) put(key kernel.Key, n *yaml.Node) (err error) {
	if m.docs == nil {
		m.docs = map[kernel.Key]kernel.Document{}
	}
	m.docs[key] = nil
	if n != nil {
		m.docs[key], err = kernel.ParseDocument(key, n.Decode)
	}
	return err
}

// planned makes the move that plan works out from the goal's head, and plans
// again if the head has moved by the time that the move is made.
func planned(ctx context.Context, g *engine.Goal, r engine.Request, name string, plan func(head string) (rewrite, error)) (result engine.Result, err error) {
	for range maxPlans {
		head, err := soundHead(g)
		if err != nil {
			return result, err
		}
		// A plan's fault waits for the move, which may prove a repeat, or to be on an old view of a shared goal.
		m, fault := plan(head)
		m.name = name
		m.current = func() error {
			if now, err := g.Stored().Head(); err != nil || now == head { // under the goal's lock, so with no fetch
				return cmp.Or(err, fault)
			}
			return errOvertaken
		}
		r.Move = m
		if result, err = g.Do(ctx, r); !errors.Is(err, errOvertaken) {
			return result, err
		}
	}
	return result, errOvertaken
}

// soundHead gives the head of a goal that this loopx can read.
func soundHead(g *engine.Goal) (string, error) {
	if err := g.Look(func(tx *kernel.Tx) error { tx.Goal(); return nil }); err != nil {
		return "", err
	}
	return g.Head()
}
