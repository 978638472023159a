package turn

import (
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// LeashDir is where the turns of a clone note their processes.
func LeashDir(repo *gitdb.Repo) string { return repo.Path("leashes") }

// newLeash first ends what turns have left whose runner died along with its guard.
func newLeash(repo *gitdb.Repo) (*proc.Leash, error) {
	proc.EndAbandoned(LeashDir(repo))
	return proc.NewLeash(LeashDir(repo))
}

// spareIfWaiting lets what the turn has started live on, for as long as its todo waits for a job.
func (t *session) spareIfWaiting() {
	if s, err := t.todoState(); err == nil {
		t.leash.Spare(s.waiting)
	}
}

// endLeftovers ends what the agent has left running. It comes before the check, so that
// nothing answers that in the work's place, or changes the tree under it.
func (t *session) endLeftovers() {
	t.spareIfWaiting()
	ended := t.leash.End()
	if len(ended) == 0 {
		return
	}
	var names []string
	for _, p := range ended {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	t.result.Notes = append(t.result.Notes, "ended what the agent left running: "+words.Line(publicLine(strings.Join(slices.Compact(names), ", ")), 100))
}
