package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Turn is one bounded stretch of work. It reserves a slot, which its first delta spends.
type Turn struct {
	By           string    `yaml:"by"`
	Worker       string    `yaml:"worker"`
	Conversation string    `yaml:"conversation,omitempty"`
	Todo         string    `yaml:"todo"`
	StartedAt    time.Time `yaml:"started_at"`
	// EndsAt is when the turn ends by itself, unless it is renewed.
	EndsAt    time.Time `yaml:"ends_at"`
	WroteBack bool      `yaml:"wrote_back,omitempty"`
	Spent     bool      `yaml:"spent,omitempty"`
	// Failed says that it made a failed attempt.
	Failed bool `yaml:"failed,omitempty"`
	// Excused says that it counts as nothing toward the brakes.
	Excused bool    `yaml:"excused,omitempty"`
	Rest    unknown `yaml:",inline"`
}

// Turn returns the actor's open turn, or nil.
func (tx *Tx) Turn() *Turn { return tx.turnOf(tx.in.Actor.ID, tx.in.Actor.Worker) }

func (tx *Tx) turnOf(agent, worker string) *Turn {
	for _, turn := range tx.Ledger().Open {
		if turn.By == agent && turn.Worker == worker {
			return turn
		}
	}
	return nil
}

// currentTodo returns the todo of the actor's turn if that turn is still under way: it
// has written nothing back, and no gate has come between.
func (tx *Tx) currentTodo() *Todo {
	turn := tx.Turn()
	if turn == nil || turn.WroteBack {
		return nil
	}
	if t := tx.Todo(turn.Todo); t != nil && tx.Holds(t) && tx.GateOn(t) == nil {
		return t
	}
	return nil
}

// turnRefusal says why the actor may open no turn at all, whatever the todo.
func (tx *Tx) turnRefusal() *Refusal {
	if no := tx.inactiveRefusal(); no != nil {
		return no
	}
	if stop := tx.actorBrake(); stop != nil {
		return stop.refusal(tx.in.Actor.ID)
	}
	if gate := tx.goalGate(); gate != nil && tx.nextTodo() == nil {
		return gate.refusal("The goal")
	}
	return tx.Budget().refusal(tx)
}

// openTurn starts the actor's turn on a todo. The caller has asked turnRefusal.
func (tx *Tx) openTurn(t *Todo) {
	a, l := tx.in.Actor, tx.Ledger()
	turn := &Turn{By: a.ID, Worker: a.Worker, Conversation: a.Conversation, Todo: t.ID, StartedAt: tx.Now()}
	l.Open = append(l.Open, turn)
	tx.dropUnaccounted()
	tx.extendTurn(turn, tx.after(tx.Goal().Settings.Lease))
	if agent := tx.ensureAgent(a.ID); tx.lostTodo() != nil { // a twin's claim leaves it for the worker who lost it
		agent.Lost = ""
		tx.put(agent)
	}
}

// extendTurn moves a turn's end, but never past the longest that a turn may last.
func (tx *Tx) extendTurn(turn *Turn, until time.Time) {
	turn.EndsAt = roundUp(turn.StartedAt.Add(time.Duration(tx.Goal().Settings.MaxTurn)), time.Millisecond)
	until = until.Add(time.Duration(tx.grace()))
	if until.Before(turn.EndsAt) {
		turn.EndsAt = until
	}
	tx.put(tx.Ledger())
}

// markProgress notes that the actor achieved something, which spends its turn's slot.
func (tx *Tx) markProgress() {
	turn := tx.Turn()
	if turn == nil || turn.Spent {
		return
	}
	turn.Spent, turn.WroteBack, tx.Result.Spent = true, true, true
	tx.charge(Usage{Slots: 1})
}

// endTurn closes a turn, charges its time, and counts it toward the brakes.
func (tx *Tx) endTurn(turn *Turn) {
	l := tx.Ledger()
	l.Open = slices.DeleteFunc(l.Open, func(open *Turn) bool { return open == turn })
	tx.put(l)
	end := tx.Now()
	if tx.passed(turn.EndsAt) {
		end = turn.EndsAt
	}
	tx.chargeTodo(turn.Todo, 1, Usage{At: end, Time: Duration(max(end.Sub(turn.StartedAt).Round(time.Second), 0))})
	tx.countTurn(turn)
}

// chargeTodo enters an amount in the ledger, and with that many turns in what a todo has spent.
func (tx *Tx) chargeTodo(id string, turns int, amount Usage) {
	amount.Cost = roundCost(amount.Cost)
	tx.charge(amount)
	if id == "" || turns == 0 && amount.Tokens == 0 && amount.Cost == 0 {
		return
	}
	if t := tx.Todo(id); t != nil {
		amount.add(Usage{Tokens: t.Spent.Tokens, Cost: t.Spent.Cost, Time: t.Spent.Time})
		t.Spent = Spent{Turns: t.Spent.Turns + turns, Tokens: amount.Tokens, Cost: amount.Cost, Time: amount.Time, Rest: t.Spent.Rest}
		tx.put(t)
	}
}

// endOwnTurn ends the actor's turn, if one is open.
func (tx *Tx) endOwnTurn() {
	if turn := tx.Turn(); turn != nil {
		tx.endTurn(turn)
	}
}

// keptUnaccounted is how many workers the ledger remembers whose turn was ended for them.
const keptUnaccounted = 16

// endUnaccounted ends a turn whose worker has not told what it cost, and may yet.
func (tx *Tx) endUnaccounted(turn *Turn) {
	tx.endTurn(turn)
	tx.awaitAccount(turn)
}

func (tx *Tx) awaitAccount(turn *Turn) {
	l, worker := tx.Ledger(), workerName(turn.By, turn.Worker)
	l.forget(worker)
	l.Unaccounted = append(l.Unaccounted[max(len(l.Unaccounted)+1-keptUnaccounted, 0):], worker)
	l.UnaccountedOn = append(l.UnaccountedOn[max(len(l.UnaccountedOn)+1-keptUnaccounted, 0):], worker+"/"+turn.Todo)
	tx.put(l)
}

// forget takes a worker off the lists of the unaccounted, and returns its todo if that is known.
func (l *Ledger) forget(worker string) (todo string) {
	l.Unaccounted = slices.DeleteFunc(l.Unaccounted, func(name string) bool { return name == worker })
	l.UnaccountedOn = slices.DeleteFunc(l.UnaccountedOn, func(entry string) bool {
		on, found := strings.CutPrefix(entry, worker+"/")
		if found {
			todo = on
		}
		return found
	})
	return todo
}

// dropUnaccounted takes the actor off the list of those whose turn was ended for them. It
// reports whether it was there, and the turn's todo if that is known.
func (tx *Tx) dropUnaccounted() (todo string, was bool) {
	l, worker := tx.Ledger(), tx.in.Actor.WorkerName()
	if !slices.Contains(l.Unaccounted, worker) {
		return "", false
	}
	todo = l.forget(worker)
	tx.put(l)
	return todo, true
}

// endExpiredTurns ends the turns whose time is up. Every move and every look begins with it.
func (tx *Tx) endExpiredTurns() {
	if tx.goal == nil {
		return
	}
	own := tx.Turn()
	// In the order of their ends, so that the counters do not depend on when the next move comes.
	for _, turn := range slices.SortedStableFunc(slices.Values(tx.Ledger().Open), func(a, b *Turn) int { return a.EndsAt.Compare(b.EndsAt) }) {
		if tx.passed(turn.EndsAt) {
			tx.Note("%s's turn on %s ran out at %s", turn.By, turn.Todo, tx.formatTime(turn.EndsAt))
			tx.endUnaccounted(turn)
			if turn == own {
				tx.expired = turn
			}
		}
	}
}

// EndTurn closes the actor's turn and accounts for it: spend-slot. With no turn
// open it changes nothing, so a repeat counts once.
type EndTurn struct {
	Tokens int64   `yaml:"tokens,omitempty"`
	Cost   float64 `yaml:"cost,omitempty"`
	// Excuse, such as a provider's limit or an interrupt, makes the turn count as
	// nothing toward the brakes. Only a runner gives one.
	Excuse string `yaml:"excuse,omitempty"`
	// Stop holds the actor until the owner answers. It says why, as in "is not logged in".
	Stop string `yaml:"stop,omitempty"`
	// Measured says that a runner took the tokens and cost from this one turn, so they
	// count even if the turn has been ended meanwhile. Then Todo says what they were for.
	Measured bool   `yaml:"measured,omitempty"`
	Todo     string `yaml:"todo,omitempty"`
	// Late says that a runner which was killed had measured them. No turn is ended.
	Late bool `yaml:"late,omitempty"`
}

// Name implements [Move].
func (EndTurn) Name() string { return "turn.end" }

// Traits implements [Move].
func (m EndTurn) Traits() Traits {
	t := Traits{Remote: MayQueue, Gather: GatherChange, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
	if m.Tokens != 0 || m.Cost != 0 {
		t.Replay = ReplayWithEffect
	}
	return t
}

// Apply implements [Move].
func (m EndTurn) Apply(tx *Tx) error {
	if err := cmp.Or(checkAmounts(m.Tokens, m.Cost), checkIDs("todo", optional(m.Todo)...)); err != nil {
		return err
	}
	if m.Late {
		tx.chargeTodo(m.Todo, 0, Usage{Tokens: m.Tokens, Cost: m.Cost})
		tx.Say("account for a turn of %s on %s, whose runner had died", tx.in.Actor.ID, m.Todo)
		return nil
	}
	if !blank(m.Stop) {
		tx.stopAgent(tx.in.Actor.ID, m.Stop)
	}
	turn := tx.Turn()
	endedOn, ranOut := tx.dropUnaccounted()
	switch {
	case turn != nil:
		turn.Excused = turn.Excused || m.Excuse != ""
		tx.endTurn(turn)
	case tx.expired != nil: // its tokens and cost still count
		turn = tx.expired
		tx.put(tx.Ledger())
	case ranOut, m.Measured: // another move has ended it meanwhile
		tx.Result.TurnEnded = ranOut
		tx.chargeTodo(cmp.Or(endedOn, m.Todo), 0, Usage{Tokens: m.Tokens, Cost: m.Cost})
		tx.Say("account for a turn of %s that had ended", tx.in.Actor.ID)
		return nil
	default:
		tx.Say("%s has no turn open, so nothing is counted", tx.in.Actor.ID)
		return nil
	}
	tx.chargeTodo(turn.Todo, 0, Usage{Tokens: m.Tokens, Cost: m.Cost})
	if t := tx.Todo(turn.Todo); t != nil {
		tx.setResultTodo(t)
	}
	tx.Result.TurnEnded, tx.Result.Spent = true, turn.Spent
	cost := "idle, no slot spent"
	switch {
	case turn.Spent:
		cost = "1 slot spent"
	case turn.Excused:
		cost = "no slot spent"
	}
	tx.Say("end turn on %s: %s, %s%s", turn.Todo, turn.By, cost, inParens(m.Excuse))
	return nil
}
