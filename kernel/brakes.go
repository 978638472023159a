package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"loopx/internal/text/words"
)

// The brakes show as gates with these ids, followed by the todo's or the actor's.
const (
	stalledPrefix = "stalled-"
	stoppedPrefix = "stopped-"
)

// dropAnswer to a stall supersedes the todo. Any other answer lets work go on.
const dropAnswer = "drop"

// DropsOn reports whether the gate is a stall, and the answer would drop its todo.
func (g *Gate) DropsOn(answer string) bool {
	only, _ := saysDrop(answer)
	return only && g.Kind == Brake && len(g.Blocks) > 0
}

// saysDrop reports whether an answer only asks to drop the todo, as "Drop it." does, and whether
// it begins so and says more. "Drop the index first" does neither: it is guidance.
func saysDrop(answer string) (only, begins bool) {
	answer = strings.ToLower(answer)
	said := func(text string) []string {
		return slices.DeleteFunc(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }), func(word string) bool {
			return slices.Contains(strings.Fields("ok okay just please then it this that the one todo task"), word)
		})
	}
	all := said(answer)
	if len(all) == 0 || all[0] != dropAnswer {
		return false, false
	}
	_, rest, _ := strings.Cut(answer, dropAnswer)
	clause := rest[:strings.IndexAny(rest+".", ",.;:!\n")]
	return len(all) == 1, len(said(clause)) == 0 || strings.HasPrefix(clause, " it ")
}

// repairAfter is the number of idle turns after which the decision says repair.
const repairAfter = 2

// turnCounts is how the counters would stand if a turn ended, and which brakes would trip.
type turnCounts struct {
	attempts Attempts
	idle     int
	stalled  []string
	stall    string // why the todo stalls, if it does
	stop     string // why the actor is stopped, if it is
}

// countsAfter returns nil for a turn that counts as nothing: one that is excused, or that
// a gate or a pause cut short.
func (tx *Tx) countsAfter(turn *Turn) *turnCounts {
	t, s := tx.Todo(turn.Todo), tx.Goal().Settings
	if t == nil || turn.Excused || tx.inactiveRefusal() != nil || !turn.Spent && !t.Finished() && tx.GateOn(t) != nil {
		return nil
	}
	n := &turnCounts{attempts: t.Attempts}
	if a := tx.Agent(turn.By); a != nil {
		n.idle, n.stalled = a.Idle, slices.Clone(a.Stalled)
	}
	n.attempts.Turns++
	n.attempts.Idle++
	n.idle++
	if turn.Spent {
		n.attempts.Idle, n.idle = 0, 0
	}
	if turn.Failed {
		n.attempts.Failed++
	}
	switch {
	case t.Finished(), t.resting():
		n.attempts = t.Attempts
	case n.attempts.Failed >= cmp.Or(t.MaxAttempts, s.MaxAttempts):
		n.stall = words.Count(n.attempts.Failed, "failed attempt")
	case n.attempts.Idle >= s.IdleTurns:
		n.stall = words.Count(n.attempts.Idle, "turn") + " in a row that achieved nothing"
	case n.attempts.Turns >= s.MaxTurns:
		n.stall = words.Count(n.attempts.Turns, "turn") + " without being finished"
	}
	if n.stall != "" && !slices.Contains(n.stalled, t.ID) {
		n.stalled = append(n.stalled, t.ID)
	}
	switch {
	case n.stall != "" && len(n.stalled) >= s.Stalls:
		n.stop = fmt.Sprintf("stalled %s in a row (%s)", words.Count(len(n.stalled), "todo"), words.List(n.stalled, 3))
	case n.idle >= s.IdleTurns*s.Stalls: // it moved from todo to todo before any stalled
		n.stop = fmt.Sprintf("took %d turns in a row that achieved nothing", n.idle)
	}
	return n
}

// countTurn enters an ended turn in the counters, and trips the brakes that it reaches.
func (tx *Tx) countTurn(turn *Turn) {
	n := tx.countsAfter(turn)
	if n == nil {
		return
	}
	t, a := tx.Todo(turn.Todo), tx.ensureAgent(turn.By)
	if !t.Finished() {
		t.Attempts = n.attempts
		tx.put(t)
	}
	if a.Idle != n.idle || !slices.Equal(a.Stalled, n.stalled) {
		a.Idle, a.Stalled = n.idle, n.stalled
		tx.put(a)
	}
	if n.stall != "" {
		// An expired lease stays, so that its holder can still write back.
		if t.Claim != nil && t.Claim.By == turn.By && t.Claim.Worker == turn.Worker && !tx.passed(t.Claim.ExpiresAt) {
			t.Claim, t.Status = nil, Open
			tx.put(t)
		}
		what := strconv.Quote(words.Line(t.Text, 80))
		if t.IsReply() {
			what = "The reply to your message"
		} else if t.Planning != "" { // its text is loopx's own prompt
			what = "Planning"
		}
		tx.openBrake(&Gate{
			ID: stalledPrefix + t.ID, Blocks: []string{t.ID}, Agent: a.ID, Options: []string{"retry", dropAnswer},
			Question: fmt.Sprintf("%s stalled after %s. Should agents retry it, or drop it? An answer in your own words retries with that guidance.",
				what, n.stall),
		})
		tx.Note("%s stalled after %s", t.ID, n.stall)
	}
	if n.stop != "" {
		tx.stopAgent(a.ID, n.stop)
	}
}

// stopAgent holds an agent until the owner answers. The reason completes a sentence about it.
func (tx *Tx) stopAgent(agent, reason string) {
	tx.openBrake(&Gate{
		ID: stoppedPrefix + agent, Agent: agent, Options: []string{"continue"},
		Question: fmt.Sprintf("%s %s, and is stopped. Can it run and write what it needs, and should it continue? Any answer lets it go on.", agent, reason),
	})
	tx.Note("%s is stopped: it %s", agent, reason)
}

func (tx *Tx) openBrake(g *Gate) {
	g.Kind, g.Status, g.AskedBy, g.AskedAt = Brake, Pending, "loopx", tx.Now()
	if earlier := tx.Gate(g.ID); earlier != nil {
		g.Rest = earlier.Rest
	}
	tx.put(g)
}

// tripDueBrakes ends the turns that have written back and will trip a brake whose
// id starts with prefix. Their workers are told of that brake as soon as they ask,
// and then make no further move, so the owner must be able to see and lift it.
func (tx *Tx) tripDueBrakes(prefix string) {
	for _, turn := range slices.Clone(tx.Ledger().Open) {
		if !turn.WroteBack {
			continue
		}
		n := tx.countsAfter(turn)
		if n != nil && (n.stall != "" && strings.HasPrefix(stalledPrefix+turn.Todo, prefix) ||
			n.stop != "" && strings.HasPrefix(stoppedPrefix+turn.By, prefix)) {
			tx.endUnaccounted(turn)
		}
	}
}

// endMatters reports whether the end of an open turn can trip a brake or call for
// repair, by itself or after the end of another that shares its counters.
func (tx *Tx) endMatters(turn *Turn) bool {
	n := tx.countsAfter(turn)
	if n == nil {
		return false
	}
	repairNow, repairThen := tx.Todo(turn.Todo).Attempts.Idle >= repairAfter, n.attempts.Idle >= repairAfter
	return n.stall != "" || n.stop != "" || repairNow != repairThen || slices.ContainsFunc(tx.Ledger().Open, turn.sharesCounters)
}

// sharesCounters reports whether another turn counts toward the same todo or actor, so
// that the order of their ends matters.
func (t *Turn) sharesCounters(other *Turn) bool {
	return other != t && (other.Todo == t.Todo || other.By == t.By)
}

// liftBrake resets the counters behind a brake that the owner has settled.
func (tx *Tx) liftBrake(g *Gate) {
	a := tx.ensureAgent(g.Agent)
	a.Idle = 0
	a.Stalled = slices.DeleteFunc(a.Stalled, func(id string) bool { return len(g.Blocks) == 0 || slices.Contains(g.Blocks, id) })
	tx.put(a)
	for _, id := range g.Blocks {
		t := tx.mustTodo(id, "Gate "+g.ID)
		t.Attempts.reset()
		tx.put(t)
		if g.Answer == dropAnswer && !t.Finished() {
			must(tx.needChildrenEnded(t))
			t.Reason = "dropped after it stalled"
			tx.endTodo(t, Superseded)
			tx.noteFreed(t)
			tx.checkGoalDoneAfter(t, false)
		}
	}
}

// withdrawStall takes the brake off a todo that the owner is about to end, and
// reports whether there was one.
func (tx *Tx) withdrawStall(t *Todo) bool {
	g := tx.todoBrake(t)
	if g != nil {
		tx.settleGate(g, Withdrawn, "")
		tx.liftBrake(g)
	}
	return g != nil
}

// todoBrake returns the pending brake on a todo, or nil.
func (tx *Tx) todoBrake(t *Todo) *Gate { return tx.brake(stalledPrefix + t.ID) }

// Stopped reports whether a brake holds an agent until the owner answers.
func (tx *Tx) Stopped(agent string) bool {
	tx.tripDueBrakes(stoppedPrefix + agent)
	return tx.brake(stoppedPrefix+agent) != nil
}

// actorBrake returns the pending brake on the actor, or nil.
func (tx *Tx) actorBrake() *Gate { return tx.brake(stoppedPrefix + tx.in.Actor.ID) }

func (tx *Tx) brake(id string) *Gate {
	if g := tx.Gate(id); g != nil && g.isBlocking() {
		return g
	}
	return nil
}
