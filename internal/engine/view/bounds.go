package view

import (
	"encoding/json"

	"loopx/internal/text/words"
)

// What lands in an agent's context is bounded, however large the goal. The figures
// leave room for the envelope that a front end adds.
const (
	maxDecision = 1000 - 16
	maxBrief    = 4000 - 16
)

// budget is how much a view may show: items in each list, bytes of each text.
type budget struct{ items, text int }

// budgets go from generous to tight. The last fits any bound.
var budgets = []budget{
	{20, 2000}, {12, 1000}, {8, 600}, {6, 400}, {5, 280}, {5, 200}, {4, 150}, {3, 120}, {2, 90}, {1, 60}, {0, 30},
}

// readable are the budgets in which a text still says something.
var readable = budgets[:len(budgets)-3]

// fit returns the most generous view whose JSON takes at most limit bytes.
func fit[V any](limit int, build func(r budget) V) V {
	view, _ := fitWithin(limit, budgets, build)
	return view
}

// fitWithin is fit for some budgets, of which none may do.
func fitWithin[V any](limit int, budgets []budget, build func(r budget) V) (view V, fits bool) {
	for _, r := range budgets {
		view = build(r)
		if data, err := json.Marshal(view); err == nil && len(data) <= limit {
			return view, true
		}
	}
	return view, false
}

// cut shortens a text to the room; a room with no bound on text leaves it whole.
func (r budget) cut(text string) string {
	if r.text == 0 {
		return text
	}
	return words.Cut(text, r.text)
}

// widened is for the one or two texts of a view that matter most.
func (r budget) widened() budget { return budget{r.items, 3 * r.text} }

// firstItems shows the first items that fit the room, or at most limit of them.
func firstItems[T, V any](r budget, limit int, items []T, show func(budget, T) V) []V {
	shown := []V{}
	for _, item := range items[:min(len(items), r.items, limit)] {
		shown = append(shown, show(r, item))
	}
	return shown
}

// upTo returns a visitor that collects at most limit items, or all for a limit of 0.
func upTo[T any](items *[]T, limit int) func(T) bool {
	return func(item T) bool {
		*items = append(*items, item)
		return len(*items) != limit
	}
}
