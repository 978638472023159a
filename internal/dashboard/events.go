package dashboard

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/proc"
	"loopx/issuefix"
)

// A page that is in view has its goals' heads read this often. With none in view,
// the server does nothing at all.
const (
	fastestPoll = 300 * time.Millisecond
	slowestPoll = 700 * time.Millisecond
)

// actionPace keeps an agent that prints without pause from having pages drawn without pause.
const actionPace = 2 * time.Second

// watch reads the heads of one goal, or of all.
type watch struct {
	*server
	project, goal string
	open          map[string]*engine.Project
}

func (s *server) watch(project, goal string) *watch {
	return &watch{s, project, goal, map[string]*engine.Project{}}
}

func (w *watch) close() {
	for _, p := range w.open {
		p.Close()
	}
}

// version changes with every move, and every action of a running agent. What cannot be read has a version too, so
// that its page is drawn again when it can.
func (w *watch) version() string {
	sum := sha256.New()
	for _, e := range w.Index.List() {
		if w.project != "" && w.project != e.ID {
			continue
		}
		if w.open[e.ID] == nil {
			p, err := e.Open(w.Options)
			if err != nil {
				continue
			}
			w.open[e.ID] = p
		}
		limits, _ := w.open[e.ID].Limits()
		fmt.Fprintln(sum, limits.PausedBy, limits.Quota)
		for _, r := range runs.Current(w.open[e.ID].Repo()) {
			fmt.Fprintln(sum, r.ID, r.State, r.Problems)
			for _, t := range r.Turns {
				if t.LastAction != nil && (w.goal == "" || w.goal == t.GoalID) {
					fmt.Fprintln(sum, min(t.LastAction.At.UnixNano(), time.Now().Truncate(actionPace).UnixNano()))
				}
			}
		}
		goals, _ := w.open[e.ID].Goals()
		for _, g := range goals {
			if w.goal == "" || w.goal == g.ID() {
				head, _ := g.Head()
				fmt.Fprintln(sum, head)
			}
			if w.goal == g.ID() { // a reading that fails makes no move
				watched, _ := issuefix.Pulls(g)
				for _, p := range watched {
					fmt.Fprintln(sum, p.Stale, p.Error)
				}
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// events sends the version as server-sent events: at once, and whenever it changes.
func (s *server) events(w http.ResponseWriter, r *http.Request) {
	heads := s.watch(r.FormValue("project"), r.FormValue("goal"))
	defer heads.close()
	w.Header().Set("Content-Type", "text/event-stream")
	for sent := ""; ; {
		began := time.Now()
		version := heads.version()
		// Many projects are read less often, to keep within a two-hundredth of a core.
		pause := min(max(200*time.Since(began), fastestPoll), slowestPoll)
		if version != sent {
			sent = version
			fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", version)
			if http.NewResponseController(w).Flush() != nil {
				return
			}
		}
		if proc.Sleep(r.Context(), pause) != nil {
			return
		}
	}
}
