package migrate

import (
	"strings"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// pastMove is a move in a goal's history.
type pastMove struct {
	gitstate.Event
	// undone says that a later undo, which itself stands, has taken it back.
	undone bool
}

// finder finds the move to undo in the history as it then is.
type finder func() (pastMove, error)

// pastMoves visits a goal's moves, the latest first, until visit says false.
func pastMoves(g *engine.Goal, visit func(m pastMove) bool) error {
	undone := map[string]bool{}
	return g.Stored().History(func(e gitstate.Event) bool {
		m := pastMove{e, undone[e.Commit[:shortID]]}
		if e.Move == undoName && !m.undone {
			target, _, _ := strings.Cut(strings.TrimPrefix(e.Summary, undoMark), ":")
			undone[target] = true
		}
		return visit(m)
	})
}

// named finds the move whose commit starts with prefix, or for "" the last that stands.
func named(g *engine.Goal, prefix string) finder {
	fits := func(m pastMove) bool {
		if prefix == "" {
			return !m.undone && m.Move != undoName && m.Move != kernel.EndTurn{}.Name()
		}
		return strings.HasPrefix(m.Commit, prefix)
	}
	mayFitTwo := prefix != "" && len(prefix) < 8
	return func() (pastMove, error) {
		if prefix != "" && len(prefix) < 4 {
			return pastMove{}, kernel.Refuse(kernel.CodeInvalid, "loopx history", "Give at least 4 digits of the commit.")
		}
		var found []pastMove
		err := pastMoves(g, func(m pastMove) bool {
			if fits(m) {
				found = append(found, m)
			}
			return len(found) == 0 || mayFitTwo && len(found) == 1
		})
		switch {
		case err != nil:
			return pastMove{}, err
		case len(found) == 0:
			return pastMove{}, kernel.Refuse(kernel.CodeNotFound, "loopx history", "Goal %s has no move %q.", g.ID(), words.Line(prefix, 70))
		case len(found) > 1:
			return pastMove{}, kernel.Refuse(kernel.CodeAmbiguous, "loopx history", "%q starts more than one commit. Type more of it.", prefix)
		}
		return found[0], nil
	}
}

// again finds a move that was seen before. If it was queued, a fetch may since have
// made it again in another commit, or set it aside.
func again(g *engine.Goal, seen gitstate.Event) finder {
	return func() (found pastMove, err error) {
		err = pastMoves(g, func(m pastMove) bool {
			if m.Commit == seen.Commit || seen.Op != "" && m.Operation() == seen.Operation() {
				found = m
			}
			return found.Commit == ""
		})
		if err == nil && found.Commit == "" {
			err = kernel.Refuse(kernel.CodeNotFound, "loopx sync",
				"%.8s (%s) did not reach the shared history, so there is nothing to undo.", seen.Commit, words.Line(seen.Summary, 100))
		}
		return found, err
	}
}
