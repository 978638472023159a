package dashboard

import (
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"time"

	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/report/packet"
	"loopx/kernel"
)

// How much a goal's first page shows. Its cost follows these, not the goal's size.
const (
	goalNeeds     = 8
	goalRejected  = 8
	boardCards    = 5
	shownMessages = 6
	shownMoves    = 8
)

// goalHead is the top of each of a goal's pages.
type goalHead struct {
	goalRow
	About  view.About
	Extras extras
}

// page makes the handler of one of a goal's pages from what builds its own part.
func (s *server) page(build func(v visit, head *goalHead) (body, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.withGoal(r, func(v visit) (err error) {
			heads := s.watch(v.entry.ID, v.goal.ID())
			heads.open[v.entry.ID] = v.goal.Project()
			f := frame{
				Title: v.goal.ID(), Version: heads.version(), Events: "/events?" + url.Values{"project": {v.entry.ID}, "goal": {v.goal.ID()}}.Encode(),
				Goal: &goalHead{goalRow: goalRow{place: s.placeOf(v.entry.ID, v.goal.ID()), Project: v.entry.Name()}},
			}
			if f.Goal.Summary, err = overview.Read(r.Context(), v.goal, goalNeeds); err != nil {
				return err
			}
			if f.Goal.About, err = view.ReadAbout(v.goal); err != nil {
				return err
			}
			if f.Goal.Extras, err = extrasOf(v.goal); err != nil {
				return err
			}
			b, err := build(v, f.Goal)
			if err != nil {
				return err
			}
			f.Tab, f.Needs = b.template, f.Goal.NeedCount()
			s.render(w, http.StatusOK, f, b)
			return nil
		})
		if err != nil {
			s.fail(w, err)
		}
	}
}

// card is a todo with the addresses of its page and its buttons.
type card struct {
	overview.Card
	place
	// Above and Below are its neighbours in the order of work, where it may be moved.
	Above, Below string
}

// cards shows the first limit of some todos. One more tells what lies below the last.
func (head *goalHead) cards(tx *kernel.Tx, todos []*kernel.Todo, limit int, inOrder bool) []card {
	shown := make([]card, min(len(todos), limit))
	open := func(i int) string {
		if inOrder && i >= 0 && i < len(todos) && todos[i].Status == kernel.Open {
			return todos[i].ID
		}
		return ""
	}
	for i := range shown {
		shown[i] = card{Card: overview.CardOf(tx, todos[i]), place: head.place}
		if slices.ContainsFunc(head.Runs, func(r view.Run) bool { return r.HasLeft(shown[i].By, shown[i].ID) }) {
			shown[i].Waits = "Its run has died"
		}
		if open(i) != "" {
			shown[i].Above = open(i - 1)
			shown[i].Below = open(i + 1)
		}
	}
	return shown
}

// column is one column of the board.
type column struct {
	Title string
	// Status is the list that has the rest.
	Status         kernel.Status
	Cards          []card
	Total, Omitted int
}

func (head *goalHead) board(tx *kernel.Tx) []column {
	counts := tx.Counts()
	of := func(title string, statuses ...kernel.Status) column {
		c := column{Title: title}
		var todos []*kernel.Todo
		for _, status := range statuses {
			c.Total += counts[status]
			if len(todos) <= boardCards {
				c.Status = status
				tx.Todos(status, func(t *kernel.Todo) bool {
					todos = append(todos, t)
					return len(todos) <= boardCards
				})
			}
		}
		c.Cards = head.cards(tx, todos, boardCards, true)
		c.Omitted = c.Total - len(c.Cards)
		return c
	}
	return []column{of("To do", kernel.Open), of("In hand", kernel.Claimed), of("On hold", kernel.Blocked, kernel.Deferred), of("Done", kernel.Done)}
}

type overviewView struct {
	*goalHead
	Waiting []need
	// Rejected are the approvals to which the owner has said no, and that are not among the needs.
	Rejected []need
	// Doubts are those that are not among the needs.
	Doubts []view.Doubt
	Board  []column
	Thread thread
	Moves  []move
	Spend  spendView

	Pulls        []pull
	PullsOmitted int
}

// Idle lists the runs that live, and are in no turn on this goal.
func (v overviewView) Idle() []view.Run {
	return slices.DeleteFunc(slices.Clone(v.Runs), func(r view.Run) bool { return r.NeedsYou || len(r.Turns) > 0 })
}

func (s *server) overview(v visit, head *goalHead) (body, error) {
	data := overviewView{goalHead: head, Thread: thread{place: head.place, MayWake: head.Owner && !head.Closed()}}
	rejected, err := overview.ReadGates(v.Context(), v.goal, func(tx *kernel.Tx) []*kernel.Gate {
		return slices.DeleteFunc(overview.Rejections(tx, goalRejected), func(g *kernel.Gate) bool {
			return head.Closed() || slices.ContainsFunc(head.Needs, func(n overview.Need) bool { return n.GateID == g.ID })
		})
	})
	if err != nil {
		return body{}, err
	}
	data.Waiting, data.Rejected = s.needsOf(v.Context(), v.goal, head.place, head.Needs, ""), s.needsOf(v.Context(), v.goal, head.place, rejected, "")
	data.Doubts = slices.DeleteFunc(slices.Clone(head.Doubts), func(d view.Doubt) bool { return d.NeedsYou })
	events, err := s.recent.of(head.Base, v.goal)
	if err != nil {
		return body{}, err
	}
	if data.Thread.MessageList, err = view.ListMessages(v.goal, shownMessages); err != nil {
		return body{}, err
	}
	if data.Pulls, data.PullsOmitted, err = pulls(v.goal); err != nil {
		return body{}, err
	}
	err = v.goal.Look(func(tx *kernel.Tx) error {
		data.Board = head.board(tx)
		data.Moves = tell(tx, head.place, events)
		data.Spend, err = spending(v.goal, tx, v.FormValue("spend"))
		return err
	})
	return body{"overview", data}, err
}

type thread struct {
	view.MessageList
	place
	// MayWake says that a message can ask for a turn to reply in.
	MayWake bool
	// More is the address of a page with earlier messages.
	More string
}

func messages(v visit, head *goalHead) (body, error) {
	shown, more := v.growing(50)
	list, err := view.ListMessages(v.goal, shown)
	return body{"messages", thread{list, head.place, head.Owner && !head.Closed(), more}}, err
}

// packet serves the review packet of the last day, week or all time, to read or to save.
func (s *server) packet(w http.ResponseWriter, r *http.Request) {
	err := s.withGoal(r, func(v visit) error {
		var since packet.Since
		if span, known := map[string]time.Duration{"day": day, "week": 7 * day}[r.FormValue("since")]; known {
			since.Time = time.Now().Add(-span)
		}
		p, err := packet.Make(r.Context(), v.goal, since, 50)
		if err != nil {
			return err
		}
		page, err := p.HTML()
		if err != nil {
			return err
		}
		if r.FormValue("save") != "" {
			name := "review-" + v.goal.ID() + "-" + time.Now().Format(time.DateOnly) + ".html"
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		}
		w.Header().Set("Content-Security-Policy", packet.Policy()+"; frame-ancestors 'none'")
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, page) // a reader that has gone needs no answer
		return nil
	})
	if err != nil {
		s.fail(w, err)
	}
}
