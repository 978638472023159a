package kernel

import (
	"cmp"
	"slices"
)

// Claim opens a turn on a todo: the one named, else the one that the decision picks.
type Claim struct {
	Todo  string   `yaml:"todo,omitempty"`
	Lease Duration `yaml:"lease,omitempty"`
	// Resume takes over the claim of a twin or an earlier life of the same actor.
	Resume bool `yaml:"resume,omitempty"`
	// Fence, from an earlier claim, shows that the caller is the one who made it.
	Fence int `yaml:"fence,omitempty"`
}

// Name implements [Move].
func (Claim) Name() string { return "todo.claim" }

// Traits implements [Move].
func (Claim) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherBaseline, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Claim) Apply(tx *Tx) error {
	if no := tx.inactiveRefusal(); no != nil {
		return no
	}
	var t *Todo
	if m.Todo != "" {
		var err error
		if t, err = tx.FindTodo(m.Todo); err != nil {
			return err
		}
	}
	if current := tx.currentTodo(); current != nil {
		return m.repeatClaim(tx, current, cmp.Or(t, current))
	}
	tx.endOwnTurn()
	if twin := m.todoToResume(tx, t); twin != nil {
		turn := tx.turnOf(twin.Claim.By, twin.Claim.Worker)
		if turn != nil && turn.Todo == twin.ID && !turn.WroteBack && tx.GateOn(twin) == nil {
			return m.takeOver(tx, twin, turn)
		}
		t = twin
		if turn != nil && turn.Todo == twin.ID {
			tx.endUnaccounted(turn)
		}
		if t.Claim != nil {
			tx.unclaim(t, Open)
		}
	}
	t, err := tx.admitClaim(t)
	if err != nil {
		return err
	}
	from := t.Claim
	tx.openTurn(t)
	tx.grantLease(t, m.Lease)
	tx.setResultTodo(t)
	if from != nil && from.By != tx.in.Actor.ID {
		tx.Say("claim %s: %s takes over from %s, until %s", t.ID, t.Claim.By, from.By, tx.formatTime(t.Claim.ExpiresAt))
	} else {
		tx.Say("claim %s: %s, until %s", t.ID, t.Claim.By, tx.formatTime(t.Claim.ExpiresAt))
	}
	return nil
}

// admitClaim applies the decision to a claim of t, or of whatever is next if t is nil,
// and returns the todo that may be claimed.
func (tx *Tx) admitClaim(t *Todo) (*Todo, error) {
	if t != nil {
		if no := cmp.Or(tx.turnRefusal(), tx.WhyNotReady(t)); no != nil {
			return nil, no
		}
		return t, nil
	}
	d := tx.decide()
	switch {
	case !d.ShouldRun():
		return nil, Refuse(d.code, d.Next, "%s", d.Reason)
	case d.Todo == nil:
		return tx.addPlanningTodo(rePlan, tx.whyPlan()+" Plan what is left of the objective and add it as todos, or if nothing is, complete this with --no-follow-up and say why with --evidence"), nil
	}
	return d.Todo, nil
}

// repeatClaim handles a claim made while the worker's turn on current has written nothing back.
func (m Claim) repeatClaim(tx *Tx, current, wanted *Todo) error {
	turn, conversation := tx.Turn(), tx.in.Actor.Conversation
	holder := tx.in.Actor.ID + " holds " + current.ID + " until " + tx.formatTime(current.Claim.ExpiresAt)
	switch {
	case wanted != current:
		return Refuse(CodeTurnOpen, "loopx todo update "+current.ID,
			"%s, in a turn that has written nothing back. Update, complete or release it before you claim another.", holder)
	case m.Resume:
		return m.takeOver(tx, current, turn)
	case m.Fence == current.Fence, conversation != "" && conversation == turn.Conversation:
		tx.setResultTodo(current)
		tx.Say("%s", holder)
		return nil
	}
	return Refuse(CodeTurnOpen, "loopx todo claim "+current.ID+" --resume",
		"%s, in a turn that is still open. If that process has ended, take the turn over with --resume; if you work beside it, take an --agent-id of your own.", holder)
}

// todoToResume returns the todo to resume from another worker with the actor's id, or nil.
func (m Claim) todoToResume(tx *Tx, wanted *Todo) *Todo {
	if !m.Resume || wanted == nil && tx.InHand() != nil {
		return nil
	}
	held := tx.HeldByName()
	if i := slices.IndexFunc(held, func(t *Todo) bool { return !tx.Holds(t) && (wanted == nil || t == wanted) }); i >= 0 {
		return held[i]
	}
	return nil
}

// takeOver makes an open turn the actor's own under a new fence. It keeps its slot and its start.
func (m Claim) takeOver(tx *Tx, t *Todo, turn *Turn) error {
	if turn.Worker != tx.in.Actor.Worker {
		tx.dropUnaccounted()
		tx.awaitAccount(turn)
	}
	turn.Worker, turn.Conversation = tx.in.Actor.Worker, tx.in.Actor.Conversation
	tx.grantLease(t, cmp.Or(m.Lease, t.Claim.Length))
	tx.setResultTodo(t)
	tx.Say("resume %s: %s, until %s", t.ID, t.Claim.By, tx.formatTime(t.Claim.ExpiresAt))
	return nil
}

// Renew extends the holder's lease and turn. It is no write-back.
type Renew struct {
	Todo  string   `yaml:"todo,omitempty"`
	Lease Duration `yaml:"lease,omitempty"`
	Fence int      `yaml:"fence,omitempty"`
}

// Name implements [Move].
func (Renew) Name() string { return "todo.renew" }

// Traits implements [Move].
func (Renew) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Renew) Apply(tx *Tx) error {
	t, err := tx.findFenced(m.Todo, m.Fence)
	if err != nil {
		return err
	}
	if err := tx.needHolder(t); err != nil {
		return err
	}
	t.Claim.Length = cmp.Or(m.Lease, t.Claim.Length)
	tx.renewLease(t)
	tx.setResultTodo(t)
	tx.Say("renew %s: %s, until %s", t.ID, t.Claim.By, tx.formatTime(t.Claim.ExpiresAt))
	return nil
}

// findFenced finds a todo for a worker that has not lost it.
func (tx *Tx) findFenced(given string, fence int) (*Todo, error) {
	t, err := tx.FindTodo(given)
	if err != nil {
		return nil, err
	}
	return t, tx.checkFence(t, fence)
}
