package kernel

import "strings"

// UserReviews visits the todos whose work awaits a review that no registered agent
// can give, and so the owner's.
func (tx *Tx) UserReviews(visit func(t *Todo) bool) {
	more := true
	tx.scan(countList, readyLane+toReview, func(list, _ string) bool {
		if !strings.HasPrefix(list, readyLane+toReview) {
			return false
		}
		tx.todosIn(list, func(t *Todo) bool {
			more = tx.hasReviewer(t) || t.Review.Of == Owner || visit(t)
			return more
		})
		return more
	})
}
