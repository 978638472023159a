package runner

import (
	"fmt"
	"math"
	"slices"

	"loopx/internal/git/gitdb"
	"loopx/internal/harness"
)

// What a harness last told of its subscription is kept in a file, so that a run which a scheduler
// or a service starts again does not take a turn out of the owner's share to learn it.
func (r *run) usePath(a *agent) string { return r.repo.Path("runs", ".use-"+a.Adapter.Name) }

func (r *run) keepsShareOf(a *agent) bool { return r.KeepShare > 0 && a.Adapter != nil }

// recallUse takes up what earlier runs were told.
func (r *run) recallUse(a *agent) {
	if r.keepsShareOf(a) {
		a.windows = gitdb.ReadJSON[[]harness.Window](r.usePath(a)) // without it, the first turn tells
	}
}

// noteUse takes in what a turn has told, which may be of only some windows.
func (r *run) noteUse(a *agent, told []harness.Window) {
	if !r.keepsShareOf(a) || len(told) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range told {
		i := slices.IndexFunc(a.windows, func(known harness.Window) bool { return known.Name == w.Name })
		switch {
		case !w.ResetsAt.After(r.now()): // a long turn's word on a window that is over
		case i < 0:
			a.windows = append(a.windows, w)
		case !w.ResetsAt.Equal(a.windows[i].ResetsAt), w.Used > a.windows[i].Used: // a slower peer's word may be the older
			a.windows[i] = w
		}
	}
	_ = r.repo.WriteJSON(r.usePath(a), a.windows, false) // this run knows it all the same
}

// shareHold holds an agent for as long as only the owner's share is left of any window. The caller holds the run's lock.
func (r *run) shareHold(a *agent) (hold wait) {
	for _, w := range a.windows {
		if used := int(math.Round(100 * w.Used)); used >= 100-r.KeepShare && w.ResetsAt.After(hold.until) {
			reason := fmt.Sprintf("%s has used %d%% of its %s window, and %d%% is kept for you.", a.ID, used, w.Name, r.KeepShare)
			hold = wait{held: true, reason: reason, until: w.ResetsAt, stop: ByProvider}
		}
	}
	return hold
}
