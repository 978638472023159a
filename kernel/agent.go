package kernel

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Agent is one peer. None leads.
type Agent struct {
	ID           string   `yaml:"id"`
	Capabilities []string `yaml:"capabilities,omitempty,flow"`
	// GivenBy names who gave it each capability. One that the owner took away stays here.
	GivenBy      map[string]string `yaml:"given_by,omitempty"`
	RegisteredAt time.Time         `yaml:"registered_at"`
	// Stalled lists the todos that it stalled since it last finished one.
	Stalled []string `yaml:"stalled,omitempty,flow"`
	// Idle counts its idle turns in a row, on whatever todo.
	Idle int `yaml:"idle,omitempty"`
	// Lost is the todo that was taken from it, until its next claim.
	Lost string  `yaml:"lost,omitempty"`
	Rest unknown `yaml:",inline"`
}

// Key names the document.
func (a *Agent) Key() Key { return Key{KindAgent, a.ID} }

// Validate reports an agent that no move could have written.
func (a *Agent) Validate() error {
	return cmp.Or(
		checkID("agent", a.ID),
		checkIDs("capability", a.Capabilities...),
		checkIDs("todo", append(optional(a.Lost), a.Stalled...)...),
		unless(a.Idle >= 0, "idle is below zero"),
	)
}

// can reports whether the agent, which may be unknown, has a capability.
func (a *Agent) can(capability string) bool {
	return capability == "" || a != nil && slices.Contains(a.Capabilities, capability)
}

// Agent returns a registered agent, or nil.
func (tx *Tx) Agent(id string) *Agent { return Get[Agent](tx, Key{KindAgent, id}) }

// Agents lists the registered agents by id.
func (tx *Tx) Agents() []*Agent {
	var agents []*Agent
	tx.IDs(KindAgent, "", func(id string) bool {
		agents = append(agents, tx.Agent(id))
		return true
	})
	return agents
}

// ensureAgent returns the agent, and registers it if it is unknown.
func (tx *Tx) ensureAgent(id string) *Agent {
	a := tx.Agent(id)
	if a == nil {
		a = &Agent{ID: id, RegisteredAt: tx.Stamp()}
		tx.put(a)
	}
	return a
}

// give notes on whose word an agent is about to get capabilities. Agents may declare their own,
// but one that the owner has ever given or taken away is the owner's to give.
func (tx *Tx) give(a *Agent, capabilities []string) error {
	for _, c := range capabilities {
		switch runner := tx.runnerOf(a.ID); {
		case tx.in.Actor.IsOwner():
			tx.noteGiver(a, Owner, c)
		case a.can(c):
		case runner.can(c):
			tx.noteGiver(a, runner.GivenBy[c], c)
		case slices.ContainsFunc(tx.Agents(), func(other *Agent) bool { return other.GivenBy[c] == Owner }):
			return Refuse(CodeOwnerOnly, `loopx gate add "May `+a.ID+` have the capability `+c+`?" --non-blocking`,
				"Only the owner may give the capability %s, as they have said who has it, and this is the agent %s. Leave that work to others, or ask the owner.", c, tx.in.Actor.ID)
		default:
			tx.noteGiver(a, tx.in.Actor.ID, c)
		}
	}
	return nil
}

func (tx *Tx) noteGiver(a *Agent, giver string, capabilities ...string) {
	for _, c := range capabilities {
		if a.GivenBy[c] != giver && giver != "" {
			given := map[string]string{}
			maps.Copy(given, a.GivenBy)
			given[c], a.GivenBy = giver, given
			tx.put(a)
		}
	}
}

// runnerOf returns the agent of which a peer of a parallel run, such as codex-2, is a copy, or nil.
func (tx *Tx) runnerOf(peer string) *Agent {
	runner, numbered := strings.CutSuffix(strings.TrimRight(peer, "0123456789"), "-")
	if !numbered || runner == Owner {
		return nil
	}
	return tx.Agent(runner)
}

// Register makes an agent known, and gives it capabilities or takes some away.
type Register struct {
	ID           string   `yaml:"id"`
	Capabilities []string `yaml:"capabilities,omitempty"`
	Drop         []string `yaml:"drop,omitempty"`
}

// Name implements [Move].
func (Register) Name() string { return "agent.register" }

// Traits implements [Move].
func (Register) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Register) Apply(tx *Tx) error {
	if err := cmp.Or(CheckActor(m.ID), checkIDs("capability", m.Capabilities...)); err != nil {
		return err
	}
	// The owner may give themselves capabilities, to work todos by hand.
	if m.ID == Owner && (!tx.in.Actor.IsOwner() || len(m.Capabilities)+len(m.Drop) == 0) {
		return errOwnersName()
	}
	a := tx.ensureAgent(m.ID)
	if err := tx.give(a, m.Capabilities); err != nil {
		return err
	}
	if tx.in.Actor.IsOwner() { // so that no agent gives it back
		tx.noteGiver(a, Owner, slices.DeleteFunc(slices.Clone(m.Drop), func(c string) bool { return c == "" || !a.can(c) })...)
	}
	all := slices.Concat(a.Capabilities, m.Capabilities)
	slices.Sort(all)
	all = slices.DeleteFunc(slices.Compact(all), func(c string) bool { return slices.Contains(m.Drop, c) })
	if !slices.Equal(all, a.Capabilities) {
		a.Capabilities = all
		tx.put(a)
	}
	tx.Result.ID = a.ID
	tx.Say("register %s%s", a.ID, inParens(strings.Join(all, ", ")))
	return nil
}
