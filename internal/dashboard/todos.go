package dashboard

import (
	"slices"
	"strings"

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
	search := strings.ToLower(data.Search)
	err := v.goal.Look(func(tx *kernel.Tx) error {
		var todos []*kernel.Todo
		tx.Todos(data.Status, func(t *kernel.Todo) bool {
			if strings.Contains(strings.ToLower(t.ID+"\n"+t.Text), search) {
				todos = append(todos, t)
			}
			return len(todos) <= shown
		})
		data.Cards = cards(tx, head.place, todos, shown, search == "")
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
func ownNeed(t view.TodoDetail) overview.Need {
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
	var data todoView
	var shown int
	shown, data.More = v.growing(30)
	if data.Detail, err = view.ReadTodo(v.Context(), v.goal, v.PathValue("todo"), shown); err != nil {
		return body{}, err
	}
	slices.Reverse(data.Detail.Evidence)
	for _, n := range head.Needs {
		if n.GateID != "" && (n.GateID == data.Detail.GateID || n.GateID == data.Detail.HeldBy) || len(n.Ways) > 0 && n.TodoID == data.Detail.TodoID {
			data.Needs = append(data.Needs, need{Need: n, place: head.place})
		}
	}
	if n := ownNeed(data.Detail); n.Kind != "" {
		data.Needs = append(data.Needs, need{Need: n, place: head.place})
	}
	err = v.goal.Look(func(tx *kernel.Tx) error {
		t, err := tx.FindTodo(data.Detail.TodoID)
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
		data.card, data.After = all[0], all[1:]
		tx.Todos(kernel.Open, func(first *kernel.Todo) bool {
			if t.Status == kernel.Open && first != t {
				data.First = first.ID
			}
			return false
		})
		return nil
	})
	return body{"todo", data}, err
}
