package findings

import (
	"strings"

	"loopx/internal/extend"
	"loopx/internal/github"
	"loopx/internal/kernel"
	"loopx/internal/yamldoc"
)

// source says that the goal holds text from a private repository, so that `share` can warn.
type source struct {
	ID      string          `yaml:"id"`
	Name    string          `yaml:"name"`
	Private bool            `yaml:"private"`
	Rest    yamldoc.Unknown `yaml:",inline"`
}

func (s *source) Key() kernel.Key { return kernel.Key{Kind: "sources", ID: s.ID} }
func (s *source) Validate() error { return nil }

// NotePrivate records that the move brings in a private repository's text.
func NotePrivate(tx *kernel.Tx, repo github.Repo) {
	name := repo.Host + "/" + repo.String()
	s := &source{ID: "github-" + extend.Mark(strings.ToLower(name)), Name: name, Private: true}
	if kernel.Get[source](tx, s.Key()) == nil {
		tx.Put(s)
	}
}
