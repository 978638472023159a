package dashboard

import (
	"slices"
	"strings"

	"loopx/internal/engine"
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
	view := todoListView{
		goalHead: head, Status: kernel.Status(v.FormValue("status")), Search: strings.TrimSpace(v.FormValue("q")),
		Statuses: []kernel.Status{"", kernel.Open, kernel.Claimed, kernel.Blocked, kernel.Deferred, kernel.Done, kernel.Superseded},
	}
	if !slices.Contains(view.Statuses, view.Status) {
		view.Status = ""
	}
	shown, more := v.growing(50)
	search := strings.ToLower(view.Search)
	err := v.goal.Look(func(tx *kernel.Tx) error {
		var todos []*kernel.Todo
		tx.Todos(view.Status, func(t *kernel.Todo) bool {
			if strings.Contains(strings.ToLower(t.ID+"\n"+t.Text), search) {
				todos = append(todos, t)
			}
			return len(todos) <= shown
		})
		view.Cards = cards(tx, head.place, todos, shown, search == "")
		if len(todos) > shown {
			view.More = more
		}
		return nil
	})
	return body{"todos", view}, err
}

type todoView struct {
	card
	Detail engine.TodoDetail
	// Needs is what the todo waits for from the owner, and After the todos that it waits for.
	Needs []need
	After []card
	// First is the todo that this one would go before, to be done next.
	First string
	// More is the address of a page with earlier evidence.
	More string
}

// ownNeed is what a todo asks of the owner on its own page, where its text and evidence
// stand already. The owner may review even what an agent could.
func ownNeed(t engine.TodoDetail) overview.Need {
	n := overview.Need{TodoID: t.TodoID}
	switch {
	case t.Status == kernel.Blocked:
		n.Kind, n.Text = overview.KindBlocked, "Should the agents try again?"
	case t.ReviewOf != "":
		n.Kind = overview.KindReview
		n.Text = "Do you accept " + t.ReviewOf + "'s work?"
	case t.Role == kernel.RoleUser && t.EndedAt.IsZero():
		n.Kind, n.Text = overview.KindTodo, "This one is yours to do."
	}
	return n
}

func todoDetail(v visit, head *goalHead) (_ body, err error) {
	var view todoView
	var shown int
	shown, view.More = v.growing(30)
	if view.Detail, err = v.goal.Todo(v.Context(), v.PathValue("todo"), shown); err != nil {
		return body{}, err
	}
	slices.Reverse(view.Detail.Evidence)
	for _, n := range head.Needs {
		if n.GateID != "" && n.GateID == view.Detail.GateID {
			view.Needs = append(view.Needs, need{Need: n, place: head.place})
		}
	}
	if n := ownNeed(view.Detail); n.Kind != "" {
		view.Needs = append(view.Needs, need{Need: n, place: head.place})
	}
	err = v.goal.Look(func(tx *kernel.Tx) error {
		t, err := tx.FindTodo(view.Detail.TodoID)
		if err != nil {
			return err
		}
		todos := []*kernel.Todo{t}
		for _, id := range t.After {
			if first := tx.Todo(id); first != nil {
				todos = append(todos, first)
			}
		}
		all := cards(tx, head.place, todos, len(todos), false)
		view.card, view.After = all[0], all[1:]
		tx.Todos(kernel.Open, func(first *kernel.Todo) bool {
			if t.Status == kernel.Open && first != t {
				view.First = first.ID
			}
			return false
		})
		return nil
	})
	return body{"todo", view}, err
}
