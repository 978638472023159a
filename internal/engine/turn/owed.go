package turn

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// owed is what a turn is known to have cost, until that is in the ledger. It is kept in a
// local file, so that it counts even if the runner is killed, as during a long check.
type owed struct {
	Todo   string  `json:"todo"`
	Tokens int64   `json:"tokens"`
	Cost   float64 `json:"cost"`
	// Head and At say where the goal's history stood, before the move that accounts for the turn.
	Head string    `json:"head"`
	At   time.Time `json:"at"`
}

// usage has what a turn has cost so far, by the agent's own word and as the runner measured it.
type usage struct {
	mu                 sync.Mutex
	reported, measured kernel.EndTurn
}

func (u *usage) sum() (tokens int64, cost float64) {
	return cmp.Or(u.measured.Tokens, u.reported.Tokens), cmp.Or(u.measured.Cost, u.reported.Cost)
}

func (t *session) owedPath() string {
	return t.Project().Repo().Path("runs", t.ID(), "owed-"+engine.ShortHash(t.Project().Actor().ID))
}

// noteUsage sets one of the session's two counts. Only a caller who resumes turns has it
// written down, since no other can know that the file is not that of a live turn.
func (t *session) noteUsage(count *kernel.EndTurn, tokens int64, cost float64) {
	t.usage.mu.Lock()
	defer t.usage.mu.Unlock()
	changed := count.Tokens != tokens || count.Cost != cost
	count.Tokens, count.Cost = tokens, cost
	if !changed || !t.options.Resume {
		return
	}
	o := owed{Todo: t.todo, At: t.Project().Now().Truncate(time.Second)}
	o.Tokens, o.Cost = t.usage.sum()
	o.Head, _ = t.Head()                                     // the time will do
	_ = t.Project().Repo().WriteJSON(t.owedPath(), o, false) // it matters only after a kill
}

func (t *session) forgetOwed() {
	if t.options.Resume {
		_ = os.Remove(t.owedPath())
	}
}

// PayOwed accounts for the actor's last turn, if its runner did not live to. The caller
// knows that the actor has no turn under way.
func PayOwed(ctx context.Context, g *engine.Goal) error {
	return (&session{Goal: g.AsRunner(), options: Options{Resume: true}}).payOwed(ctx)
}

func (t *session) payOwed(ctx context.Context) error {
	if !t.options.Resume {
		return nil
	}
	o := gitdb.ReadJSON[*owed](t.owedPath())
	if o == nil {
		return nil
	}
	m, paid := kernel.EndTurn{Tokens: o.Tokens, Cost: o.Cost, Measured: true, Late: true, Todo: o.Todo}, false
	err := t.Stored().History(func(e gitstate.Event) bool {
		later := e.Commit != o.Head && !e.Time.Before(o.At)
		paid = later && e.Move == m.Name() && e.Actor == t.Project().Actor().ID
		return later && !paid
	})
	if err == nil && !paid {
		_, err = t.Apply(ctx, m)
	}
	if err != nil && !kernel.IsRefusal(err, kernel.CodeInvalid) { // amounts that no move takes will never be taken
		return err
	}
	t.forgetOwed()
	return nil
}
