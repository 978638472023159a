package packet

import (
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
)

// Mark is where one actor's last packet of a goal ended, in this clone.
type Mark struct {
	repo *gitdb.Repo
	path string
}

// MarkOf finds the actor's mark.
func MarkOf(g *engine.Goal) Mark {
	p := g.Project()
	return Mark{p.Repo(), p.Repo().Path("packets", g.ID(), p.Actor().ID)}
}

// Since gives the mark. With none, or a damaged one, that is the goal's start.
func (m Mark) Since() Since { return gitdb.ReadJSON[Since](m.path) }

// Set moves the mark to the end of a packet.
func (m Mark) Set(p *Packet) error {
	return m.repo.WriteJSON(m.path, Since{Time: p.readAt.UTC().Truncate(time.Millisecond), Commit: p.Commit, Spent: &p.Spend.Total}, false)
}
