package dashboard

import (
	"slices"
	"strings"

	"loopx/internal/engine/activity"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/kernel"
)

type todoListView struct {
	*goalHead
	Status   kernel.Status
	Statuses []kernel.Status
	Search   string
	Cards    []card
	More     string
}

func todoList(v visit, head *goalHead) (body, error) {
	data := todoListView{
		goalHead: head, Status: kernel.Status(v.FormValue("status")), Search: strings.TrimSpace(v.FormValue("q")),
		Statuses: []kernel.Status{"", kernel.Open, kernel.Claimed, kernel.Blocked, kernel.Deferred, kernel.Done, kernel.Superseded},
	}
	if !slices.Contains(data.Statuses, data.Status) {
		data.Status = ""
	}
	shown, more := v.growing(50)
	err := v.goal.Look(func(tx *kernel.Tx) error {
		var todos []*kernel.Todo
		collect := func(t *kernel.Todo) bool {
			todos = append(todos, t)
			return len(todos) <= shown
		}
		if data.Search == "" {
			tx.Todos(data.Status, collect)
		} else {
			tx.TodosWhere(data.Status, view.Finder(data.Search), collect)
		}
		data.Cards = head.cards(tx, todos, shown, data.Search == "")
		if len(todos) > shown {
			data.More = more
		}
		return nil
	})
	return body{"todos", data}, err
}

type todoView struct {
	card
	Detail view.TodoDetail
	Work   *work
	// Actions are the last of the agents that runs here have set to work on it.
	Actions []activity.Entry
	// Needs is what the todo waits for from the owner, and After the todos that it waits for.
	Needs []need
	After []card
	// MayBeNext says that it can be put first, and NotNext why an open todo cannot.
	MayBeNext bool
	NotNext   string
	// More is the address of a page with earlier evidence.
	More string
}

// ownNeeds is what a todo asks of the owner on its own page, where its text and evidence
// stand already. The owner may review even what an agent could.
func ownNeeds(tx *kernel.Tx, t *kernel.Todo) (list []overview.Need) {
	for _, doubt := range view.FlagDoubts(tx, []*kernel.Todo{t}, 0) {
		if doubt.NeedsYou && !t.InReview() {
			list = append(list, overview.DoubtNeed(tx, doubt))
		}
	}
	own := func(kind, text string) []overview.Need {
		return append(list, overview.Need{Kind: kind, TodoID: t.ID, Text: text, Work: t})
	}
	switch {
	case t.Status == kernel.Blocked && !overview.AwaitsApproval(tx, t):
		return own(overview.KindBlocked, "Should the agents try again?")
	case t.InReview():
		return own(overview.KindReview, "Do you accept "+t.Review.Of+"'s work?")
	case t.Role == kernel.RoleUser && !t.Finished():
		return own(overview.KindTodo, "This one is yours to do.")
	}
	return list
}

// gatesOf returns the gates that hold up a todo, whether they are pending or rejected.
func gatesOf(tx *kernel.Tx, t view.TodoDetail) (gates []*kernel.Gate) {
	for _, id := range []string{t.HeldBy, t.GateID} {
		if id == "" {
			continue
		}
		if g, err := tx.FindGate(id); err == nil && (g.Status == kernel.Pending || g.Answer == kernel.Reject) {
			gates = append(gates, g)
		}
	}
	return gates
}

func (s *server) todoDetail(v visit, head *goalHead) (_ body, err error) {
	var data todoView
	var shown int
	shown, data.More = v.growing(30)
	if data.Detail, err = view.ReadTodo(v.Context(), v.goal, v.PathValue("todo"), shown); err != nil {
		return body{}, err
	}
	slices.Reverse(data.Detail.Evidence)
	// The gates are read before the change, so no button's digest is newer than the diff that is drawn.
	needs, err := overview.ReadGates(v.Context(), v.goal, func(tx *kernel.Tx) []*kernel.Gate { return gatesOf(tx, data.Detail) })
	if err != nil {
		return body{}, err
	}
	var t *kernel.Todo
	err = v.goal.Look(func(tx *kernel.Tx) (err error) {
		if t, err = tx.FindTodo(data.Detail.TodoID); err != nil {
			return err
		}
		todos := []*kernel.Todo{t}
		for _, id := range t.After {
			if first := tx.Todo(id); first != nil {
				todos = append(todos, first)
			}
		}
		all := head.cards(tx, todos, len(todos), false)
		data.card, data.After, needs = all[0], all[1:], append(needs, ownNeeds(tx, t)...)
		if inLine(tx, t) && len(needs) == 0 {
			data.NotNext = whyNotNext(tx, t)
			data.MayBeNext = data.NotNext == "" && headOfLine(tx) != t
		}
		return nil
	})
	if err != nil {
		return body{}, err
	}
	data.Needs, data.Work = s.needsOf(v.Context(), v.goal, head.place, needs, t.ID), s.readWork(v.Context(), v.goal, head.place, t, "")
	if !t.StartedAt.IsZero() {
		data.Actions = lastActions(v.goal, activity.Filter{TodoID: t.ID}, pageActions)
	}
	for _, c := range head.Working {
		if c.ID == t.ID {
			data.Doing = c.Doing
		}
	}
	return body{"todo", data}, nil
}
