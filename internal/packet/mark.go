package packet

import (
	"encoding/json"
	"os"
	"time"

	"loopx/internal/engine"
	"loopx/internal/gitdb"
)

// Mark is where one actor's last packet of a goal ended, in this clone.
type Mark struct {
	repo *gitdb.Repo
	path string
}

// OpenMark finds the actor's mark.
func OpenMark(g *engine.Goal, env []string) (*Mark, error) {
	repo, err := gitdb.Discover(g.Project().Root(), env)
	if err != nil {
		return nil, err
	}
	return &Mark{repo, repo.Path("packets", g.ID(), g.Project().Actor().ID)}, nil
}

// Close releases the repository.
func (m *Mark) Close() error { return m.repo.Close() }

// Since gives the mark. With none, or a damaged one, that is the goal's start.
func (m *Mark) Since() (since Since) {
	if data, err := os.ReadFile(m.path); err != nil || json.Unmarshal(data, &since) != nil {
		return Since{}
	}
	return since
}

// Set moves the mark to the end of a packet.
func (m *Mark) Set(p *Packet) error {
	data, err := json.Marshal(Since{Time: p.readAt.UTC().Truncate(time.Millisecond), Commit: p.Commit})
	if err != nil {
		return err
	}
	return m.repo.WriteLocal(m.path, append(data, '\n'), false)
}
