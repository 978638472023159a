package dashboard

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"

	"loopx/internal/engine"
	"loopx/internal/engine/activity"
	"loopx/internal/engine/proof"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How many of an agent's last actions a card and a page show, and how many bytes of a failed command's output.
const (
	cardActions, pageActions = 6, 20
	cardOutput, pageOutput   = 1200, 16 << 10
)

// work is what a todo is judged by. All of it follows from one reading of the todo, so
// that a button's digest stands for just what is drawn.
type work struct {
	view.Work
	place
	TodoID string
	// Key tells its elements from others on the page, and changes with its diff.
	Key string
	// Diff is nil if no file has changed. Unread says why it could not be made.
	Diff   *diff
	Unread string
	// Output is the end of what the failed command printed.
	Output string
	OnCard bool
}

// readWork returns the work on a todo, for its page or, under a card's key, for that card.
func (s *server) readWork(ctx context.Context, g *engine.Goal, p place, t *kernel.Todo, card string) *work {
	w := &work{Work: view.ReadWork(g, t), place: p, TodoID: t.ID, Key: card + "-" + t.Digest(), OnCard: card != ""}
	budget, output := pageDiff, pageOutput
	if w.OnCard {
		budget, output = cardDiff, cardOutput
	}
	w.Output = words.Inert(strings.TrimRight(words.Tail(w.Failure.Text, output), "\n"))
	if t.Change != nil {
		if d, err := s.diffs.of(ctx, g, p, t); err != nil {
			w.Unread = view.RefusedBy(err).Error
		} else {
			w.Diff = new(d.within(budget))
		}
	}
	return w
}

// Cost sums up what the todo has cost, or is "" before its first turn has ended.
func (w *work) Cost() string {
	if w.Spent == (view.Spent{}) {
		return ""
	}
	return overview.SpentOn(w.Spent)
}

// keptDiffs is how many diffs are remembered.
const keptDiffs = 32

// diffCache spares a page that draws itself again the running of git. A digest names one
// change for good, so it is never wrong.
type diffCache struct {
	mu    sync.Mutex
	diffs map[string]diff
}

func (c *diffCache) of(ctx context.Context, g *engine.Goal, p place, t *kernel.Todo) (diff, error) {
	protect, err := engine.Read(g, func(tx *kernel.Tx) ([]string, error) { return tx.Goal().Protect, nil })
	if err != nil {
		return diff{}, err
	}
	key := p.Base + t.Digest() + strings.Join(protect, "\n")
	c.mu.Lock()
	d, known := c.diffs[key]
	c.mu.Unlock()
	if known {
		return d, nil
	}
	read, err := proof.RecordedDiff(ctx, g, t)
	if err != nil {
		return d, err
	}
	d = newDiff(read, t, protect)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.diffs == nil || len(c.diffs) == keptDiffs {
		c.diffs = map[string]diff{}
	}
	if !d.Incomplete { // a fetch may bring the rest
		c.diffs[key] = d
	}
	return d, nil
}

// lastActions returns the end of this clone's log of a goal, the oldest first. A page can do without.
func lastActions(g *engine.Goal, filter activity.Filter, limit int) []activity.Entry {
	filter.GoalID = g.ID()
	log := activity.NewReader(g.Project().Repo(), filter)
	defer log.Close()
	entries, _, _ := log.Latest(limit)
	for i, e := range entries {
		if e.Kind == activity.Ends { // the timeline has the rest
			entries[i].Text, _, _ = strings.Cut(e.Text, ": end turn on ")
			entries[i].Text = overview.Turns(entries[i].Text)
		}
	}
	return entries
}

// patch serves a todo's whole change as plain text.
func (s *server) patch(w http.ResponseWriter, r *http.Request) {
	err := s.withGoal(r, func(v visit) error {
		t, err := engine.Read(v.goal, func(tx *kernel.Tx) (*kernel.Todo, error) { return tx.FindTodo(r.PathValue("todo")) })
		if err != nil {
			return err
		}
		d, err := proof.RecordedDiff(r.Context(), v.goal, t)
		if err == nil {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = io.WriteString(w, d.Patch) // a reader that has gone needs no answer
		}
		return err
	})
	if err != nil {
		s.fail(w, err)
	}
}
