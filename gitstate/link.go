package gitstate

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"loopx/internal/git/gitdb"
)

// link is what this clone knows of a shared goal's remote. It is written under the
// goal's lock, after the ref, so it may lag but is never ahead. Losing it costs a fetch.
type link struct {
	// Remote is the authority's name in this clone, and Address a hash of its URL.
	Remote  string `json:"remote"`
	Address string `json:"address"`
	// Ref is the goal's ref there, if that is not as it is here.
	Ref string `json:"ref,omitempty"`
	// Base is the remote's head as it was last taken in. The local moves after it are the queue.
	Base   gitdb.ID  `json:"base"`
	SeenAt time.Time `json:"seen_at"`
	// RoundTrip is how long a fetch or a push usually takes.
	RoundTrip time.Duration `json:"round_trip,omitempty"`
	// Due is when the queue should be pushed. It is zero while there is none.
	Due time.Time `json:"due,omitzero"`

	// Problem is why the last exchange failed. Reads do not try again before RetryAt.
	Problem string    `json:"problem,omitempty"`
	TriedAt time.Time `json:"tried_at,omitzero"`
	RetryAt time.Time `json:"retry_at,omitzero"`

	// Unapplied lists the moves that were set aside since a sync last reported them.
	Unapplied []Unapplied `json:"unapplied,omitempty"`
	// Unacked has the fence of each worker's claim that was pushed with no verdict.
	Unacked map[string]int `json:"unanswered,omitempty"`
}

func (g *Goal) linkPath() string { return g.repo.Path("links", g.ID+".json") }

// link returns the zero link where the goal's remote is not known.
func (g *Goal) link() link { return gitdb.ReadJSON[link](g.linkPath()) }

func (g *Goal) saveLink(l link) error {
	l.Unapplied = l.Unapplied[max(len(l.Unapplied)-maxUnreported, 0):]
	return g.repo.WriteJSON(g.linkPath(), l, false)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SyncState is how this clone's copy of a shared goal stands to its remote.
type SyncState struct {
	// Remote is empty while this clone has not found the goal on a remote.
	Remote string
	// SeenAt is when the remote last answered, and TriedAt when it was last asked.
	SeenAt, TriedAt time.Time
	// Queued counts the moves that the remote does not have yet.
	Queued int
	// Unapplied counts the moves that were set aside since the last sync.
	Unapplied int
	// Problem is why the last exchange failed, if it did.
	Problem string
}

// SyncState tells what is known of the remote, without asking it.
func (g *Goal) SyncState() SyncState {
	l := g.link()
	s := SyncState{SeenAt: l.SeenAt, TriedAt: l.TriedAt, Unapplied: len(l.Unapplied), Problem: l.Problem}
	if l.Base == "" {
		return s
	}
	s.Remote = l.Remote
	if head, err := g.repo.Ref(g.Ref()); err == nil && !l.Due.IsZero() {
		s.Queued, _ = g.distance(head, l.Base)
	}
	return s
}

// distance counts the commits after ancestor up to head, and reports whether head descends from it.
func (g *Goal) distance(head, ancestor gitdb.ID) (n int, descends bool) {
	if head == ancestor {
		return 0, true
	}
	_ = g.walk(head, func(e Event) bool { // a history that cannot be read leads nowhere
		n++
		descends = e.parent() == ancestor
		return !descends
	})
	return n, descends
}
