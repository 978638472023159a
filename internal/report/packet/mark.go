package packet

import (
	"encoding/json"
	"os"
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
func (m Mark) Since() (since Since) {
	if data, err := os.ReadFile(m.path); err != nil || json.Unmarshal(data, &since) != nil {
		return Since{}
	}
	return since
}

// Set moves the mark to the end of a packet.
func (m Mark) Set(p *Packet) error {
	data, err := json.Marshal(Since{Time: p.readAt.UTC().Truncate(time.Millisecond), Commit: p.Commit, Spent: &p.Spend.Total})
	if err != nil {
		return err
	}
	return m.repo.WriteLocal(m.path, append(data, '\n'), false)
}
