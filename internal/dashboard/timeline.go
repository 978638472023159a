package dashboard

import (
	"slices"
	"strconv"
	"sync"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/kernel"
)

// recentMoves remembers each goal's last few moves. Commits never change, so it is
// never wrong; it spares a page the reading of a move that added thousands of todos.
type recentMoves struct {
	mu     sync.Mutex
	byGoal map[string]moveRun
}

// moveRun is the moves worth telling, from a head back.
type moveRun struct {
	head   string
	events []view.Event
}

func (m *recentMoves) of(key string, g *engine.Goal) ([]view.Event, error) {
	m.mu.Lock()
	known := m.byGoal[key]
	m.mu.Unlock()
	if head, err := g.Head(); err != nil || head == known.head {
		return known.events, err
	}
	var run moveRun
	err := view.Events(g, func(e view.Event) bool {
		if run.head == "" {
			run.head = e.Commit
		}
		if e.Commit == known.head {
			run.events = slices.Concat(run.events, known.events)
			return false
		}
		if !overview.Routine(e) {
			run.events = append(run.events, e)
		}
		return len(run.events) < shownMoves
	})
	if err != nil {
		return nil, err
	}
	run.events = run.events[:min(len(run.events), shownMoves)]
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byGoal[key] = run
	return run.events, nil
}

// move is one line of a timeline.
type move struct {
	overview.Told
	place
	// Day is set on the first move of each day.
	Day string
}

func tell(tx *kernel.Tx, p place, events []view.Event) []move {
	moves, last := make([]move, len(events)), ""
	for i, e := range events {
		moves[i] = move{Told: overview.Tell(tx, e), place: p}
		if day := e.Time.Local().Format("Monday 2 January 2006"); day != last {
			moves[i].Day, last = day, day
		}
	}
	return moves
}

// growing gives how many items the address asks for, and the address of a page with more.
func (v visit) growing(step int) (shown int, more string) {
	shown, _ = strconv.Atoi(v.FormValue("show")) // anything else asks for the first step
	shown = min(max(shown, step), kernel.MaxTodos)
	query := v.URL.Query()
	query.Set("show", strconv.Itoa(2*shown))
	return shown, v.URL.EscapedPath() + "?" + query.Encode()
}

func timeline(v visit, head *goalHead) (body, error) {
	var data struct {
		Moves []move
		More  string
	}
	shown, more := v.growing(50)
	history, err := view.ReadHistory(v.goal, "", shown)
	if err != nil {
		return body{}, err
	}
	if history.More {
		data.More = more
	}
	err = v.goal.Look(func(tx *kernel.Tx) error {
		data.Moves = tell(tx, head.place, history.Events)
		return nil
	})
	return body{"timeline", data}, err
}
