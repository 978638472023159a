package view

import (
	"fmt"
	"strings"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/words"
)

// SyncState tells how this clone's copy of a shared goal stands to its remote.
type SyncState struct {
	Remote string `json:"remote,omitempty"`
	// SeenAt is when the remote last answered. Stale says that this is over a minute ago.
	SeenAt time.Time `json:"seen_at,omitzero"`
	Stale  bool      `json:"stale"`
	// Queued counts the moves that the remote does not have yet.
	Queued int `json:"queued,omitempty"`
	// Unapplied counts the moves that were set aside, and that the next sync will list.
	Unapplied int `json:"unapplied,omitempty"`
	// Problem is why the last exchange with the remote failed.
	Problem string `json:"problem,omitempty"`
}

// readSyncState returns nil for a goal that is not shared.
func readSyncState(g *engine.Goal, r budget) *SyncState {
	s := g.Stored().SyncState()
	if s.TriedAt.IsZero() {
		return nil
	}
	return &SyncState{
		Remote: s.Remote, SeenAt: s.SeenAt.Truncate(time.Second), Stale: g.Project().Now().Sub(s.SeenAt).Abs() > gitstate.MaxViewAge,
		Queued: s.Queued, Unapplied: s.Unapplied, Problem: r.cut(s.Problem),
	}
}

// Warning says in a sentence or two what is amiss, and is empty if nothing is.
func (v *SyncState) Warning() string {
	var said []string
	switch {
	case v == nil:
	case v.Stale && v.SeenAt.IsZero():
		said = append(said, "This is an old view: the remote has not answered this clone yet.")
	case v.Stale:
		said = append(said, fmt.Sprintf("This is an old view, from %s.", v.SeenAt.Format("2006-01-02 15:04 UTC")))
	}
	if v != nil && v.Problem != "" {
		said = append(said, v.Problem)
	}
	if v != nil && v.Unapplied > 0 {
		said = append(said, words.Count(v.Unapplied, "queued move")+" no longer applied: `loopx sync` lists what was set aside.")
	}
	return strings.Join(said, " ")
}
