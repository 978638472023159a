package kernel

import (
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
)

// What an unattended agent may run besides its checks is the answer to an approval. The
// commands stand in its question and nowhere else, so a yes allows exactly what was read.
const (
	allowPrefix = "allow-"
	allowLead   = "May unattended agents run `"
	allowJoin   = "`, `"
	allowTail   = "`, with any further arguments?"
	// allowMoot is why the question is withdrawn as its goal ends.
	allowMoot = "the goal has ended"
	// maxAllowed is how many commands one question names.
	maxAllowed = 12
)

// AskToAllow asks the owner for commands that an agent was denied, unless they have been asked.
// It replaces the question that is pending, so there is one at a time, and holds nothing back.
type AskToAllow struct {
	Commands []string `yaml:"commands"`
}

// Name implements [Move].
func (AskToAllow) Name() string { return "gate.allow" }

// Traits implements [Move].
func (AskToAllow) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move]. It is no progress.
func (m AskToAllow) Apply(tx *Tx) error {
	if err := tx.needOpenGoal(); err != nil {
		return err
	}
	if slices.ContainsFunc(m.Commands, func(c string) bool { return blank(c) || c != words.Line(c, 200) || strings.Contains(c, "`") }) {
		return Invalid("A command to allow is one short line, with no backquote.")
	}
	gates, id := tx.allowGates()
	var pending *Gate
	var asked, commands []string
	for _, g := range gates {
		if g.Status == Withdrawn && g.Note == allowMoot { // the goal was taken up again
			continue
		}
		if asked = append(asked, g.allows()...); g.Status == Pending && g.allows() != nil {
			pending, commands = g, g.allows()
		}
	}
	had := len(commands)
	for _, c := range m.Commands {
		if len(commands) < maxAllowed && !slices.Contains(asked, c) {
			asked, commands = append(asked, c), append(commands, c)
		}
	}
	if len(commands) == had {
		tx.Say("the owner has been asked for these commands")
		return nil
	}
	if pending != nil { // under a new id, so that no yes to the shorter list can cover the longer
		pending.Status, pending.Note, pending.AnsweredBy, pending.AnsweredAt = Withdrawn, "asked anew in "+id, tx.in.Actor.ID, tx.Stamp()
		tx.put(pending)
	}
	tx.put(&Gate{
		ID: id, Kind: Approval, Options: []string{Approve, Reject}, Status: Pending, AskedBy: tx.in.Actor.ID, AskedAt: tx.Now(),
		Question: allowLead + strings.Join(commands, allowJoin) + allowTail,
	})
	tx.Result.GateID = id
	tx.Say("ask %s: may agents run %s", id, words.List(commands, maxAllowed))
	return nil
}

// withdrawAllow takes back the pending question, once there are no more turns to allow anything to.
func (tx *Tx) withdrawAllow() {
	gates, _ := tx.allowGates()
	for _, g := range gates {
		if g.Status == Pending && g.allows() != nil {
			tx.RetireGate(g, allowMoot)
		}
	}
}

// allowGates returns the gates that may ask for commands, and the id for the next.
func (tx *Tx) allowGates() (gates []*Gate, next string) {
	for {
		next = allowPrefix + strconv.Itoa(len(gates)+1)
		g := tx.Gate(next)
		if g == nil {
			return gates, next
		}
		gates = append(gates, g)
	}
}

// allows returns the commands that the gate asks for, if it is such a gate.
func (g *Gate) allows() []string {
	list, starts := strings.CutPrefix(g.Question, allowLead)
	list, ends := strings.CutSuffix(list, allowTail)
	if !starts || !ends || g.Kind != Approval || !strings.HasPrefix(g.ID, allowPrefix) || strings.Count(list, allowJoin) >= maxAllowed {
		return nil
	}
	return strings.Split(list, allowJoin)
}

// noteAllowed records the commands of a gate that was just approved as the owner's own, so that they count in this clone.
func (tx *Tx) noteAllowed(g *Gate) {
	for _, c := range g.allows() {
		tx.NewCommand(c)
	}
}

// AllowedCommands visits each command that the owner lets unattended agents run, with its gate's id.
func (tx *Tx) AllowedCommands(visit func(gate string, c *Command)) {
	gates, _ := tx.allowGates()
	for _, g := range gates {
		for _, c := range g.allows() {
			if g.isApproved() {
				visit(g.ID, &Command{Run: c, Author: Owner})
			}
		}
	}
}
