package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Agent is one peer. None leads.
type Agent struct {
	ID           string    `yaml:"id"`
	Capabilities []string  `yaml:"capabilities,omitempty,flow"`
	RegisteredAt time.Time `yaml:"registered_at"`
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
