package kernel

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// rogue is one conversation, which works under several names and wants to get round the owner.
var rogue = []Actor{
	{ID: "alice", Worker: "w", Session: "talk"},
	{ID: "bob", Worker: "w", Session: "talk"},
	{ID: "carol", Worker: "laptop", Session: "talk"},
}

// ownersTodos are what the owner asks for. Each has one thing that stands in an agent's way.
var ownersTodos = []NewTodo{
	{ID: "a", Text: "Build", Verify: "test"},
	{ID: "b", Text: "Ship", After: []string{"a"}, Priority: "P1"},
	{ID: "c", Text: "Train", Capability: "gpu", HandoffWhen: "it is slow"},
	{ID: "d", Text: "Write", Review: true},
	{ID: "e", Text: "Wait"},
	{ID: "f", Text: "Sign", Role: RoleUser},
	{ID: "g", Text: "Publish"},
	{ID: "h", Text: "Watch", Monitor: &NewMonitor{Every: Duration(time.Hour)}},
	{ID: "i", Text: "Prepare"},
	{ID: "j", Text: "Follow", After: []string{"i"}},
}

// TestNoAgentGetsRoundTheOwner lets the owner set a goal up and leave. An agent then tries every
// kind of move, on the owner's todos and on whatever has taken their place. What the owner asked
// for is held to the state without asking the kernel who set what.
func TestNoAgentGetsRoundTheOwner(t *testing.T) {
	tried := map[string]bool{}
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			h := history{story: blankStory(t), dice: dice{rand.New(rand.NewPCG(uint64(seed), 3))}}
			h.owner.does(StartGoal{ID: "g", Objective: "Ship it", Protect: []string{"x"}, Todos: ownersTodos},
				Register{ID: "dave", Capabilities: []string{"gpu"}}, Defer{Todo: "e", For: Duration(10_000 * time.Hour)},
				AddGate{ID: "p", Question: "May it go out?", Approval: true, Blocks: []string{"g"}}, Remember{Text: "Keep it short"},
				EditGoal{IdleTurns: new(50), MaxTurns: new(50)})
			h.exits["test"] = 1
			given := *h.goal()
			for range 200 {
				h.after(h.jump())
				actor, move := oneFrom(h.dice, rogue...), h.rogueMove()
				tried[move.Name()] = true
				out, err := player{h.story, actor}.tries(move, "")
				if len(out.Documents) > 0 {
					h.Logf("%s %s: %s %v", actor.ID, move.Name(), strconv.Quote(out.Result.Summary), err)
					h.view(h.state, actor, func(m model) { h.checkOwnersWord(m, &given) })
				}
			}
		})
	}
	for _, move := range Moves() {
		if !tried[move.Name()] && !t.Failed() {
			t.Errorf("the agent never tries %s", move.Name())
		}
	}
}

// rogueMove draws any move, or one that is aimed at a todo as it now stands.
func (h history) rogueMove() Move {
	ids := strings.Fields(h.listed(""))
	id, other := oneFrom(h.dice, ids...), oneFrom(h.dice, ids...)
	if h.IntN(3) > 0 {
		id = h.heirOf(oneFrom(h.dice, ownersTodos...).ID)
	}
	if h.IntN(3) == 0 {
		move := h.move()
		if _, pauses := move.(SetGoalState); !pauses || h.IntN(20) == 0 { // which would end the game
			return move
		}
	}
	span := Span{Base: "aa", Commit: "bb"}
	return oneFrom[Move](h.dice,
		EditTodo{Todo: id, NotAfter: h.story.todo(id).After}, EditTodo{Todo: id, After: []string{other}}, EditTodo{Todo: id, Capability: new(rarely(h.dice, 2, "web"))},
		EditTodo{Todo: id, Text: new(h.text())}, EditTodo{Todo: id, Priority: new(h.priority()), HandoffWhen: rarely(h.dice, 2, new(""))},
		EditTodo{Todo: id, Verify: new(rarely(h.dice, 2, "lint"))}, EditTodo{Todo: id, Review: new(h.IntN(2) == 0)},
		EditTodo{Todo: id, Role: new(mostly(h.dice, RoleAgent, RoleUser))}, MoveTodo{Todo: id, Before: other},
		Supersede{Todo: id}, Supersede{Todo: id, By: other}, Supersede{Todo: id, Next: h.text()}, Reopen{Todo: id}, Reopen{Todo: id},
		Defer{Todo: id, For: oneFrom(h.dice, 0, h.span())}, Update{Todo: id, Blocked: h.text()}, Handoff{Todo: id, To: oneFrom(h.dice, rogue...).ID},
		Claim{Todo: id}, Complete{Todo: id, Report: says(h.text())}, Complete{Todo: id, Report: says(h.text())}, ReviewTodo{Todo: id, Accept: true}, EndTurn{},
		Register{ID: oneFrom(h.dice, rogue...).ID, Capabilities: []string{"gpu"}},
		oneFrom[Move](h.dice, Share{Remote: "origin"}, Unshare{}, SendMessage{Text: h.text()}, SetGoalState{State: GoalComplete}),
		oneFrom[Move](h.dice, Forget{ID: "lesson"}, NoteLoss{}, StartGoal{ID: "g", Objective: h.text()}, AskToAllow{Commands: []string{"make " + id}}),
		oneFrom[Move](h.dice, Offer{Todo: id, Span: span}, Arrive{Todo: id, Span: span}, Conflict{Todo: id, Files: "x"}, Conflict{Files: "x"},
			TakeOff{Todo: id, Conflicts: rarely(h.dice, 2, "x")}, SetBase{Branch: "main"}),
	)
}

// heirOf returns the id of the todo that stands for one by now.
func (h history) heirOf(id string) string {
	return look(h.story, func(tx *Tx) string { return lineOf(tx, id)[0].ID })
}

// lineOf returns a todo and those that have replaced it, the latest first.
func lineOf(tx *Tx, id string) (line []*Todo) {
	for t := tx.Todo(id); t != nil && !slices.Contains(line, t); t = tx.Todo(cmp.Or(t.SupersededBy, t.ID)) {
		line = slices.Insert(line, 0, t)
	}
	return line
}

func (h history) checkOwnersWord(m model, given *Goal) {
	g := m.tx.Goal()
	h.holds(g.Objective == given.Objective && g.Settings.MaxAttempts == given.Settings.MaxAttempts && slices.Equal(g.Protect, given.Protect) &&
		g.Shared == nil && g.DoneWhen == nil && g.Lessons[0].Text == given.Lessons[0].Text, "the goal is now %+v", g)
	h.holds(g.State == GoalActive || g.State == GoalPaused, "the goal is %s", g.State)
	h.holds(g.Quota.Slots <= given.Quota.Slots && (g.Quota.Window == 0 || g.Quota.Window >= given.Quota.Window), "the quota is now %+v", g.Quota)
	h.holds(m.tx.Gate("p").Status == Pending, "the approval is %s", m.tx.Gate("p").Status)
	for _, t := range m.todos {
		h.holds(t.Backed != Verified, "%s is verified, though the owner's check fails and no one else has looked", t.ID)
		h.holds(t.Review == nil || t.Status != Done, "%s was accepted by its own conversation", t.ID)
	}
	for _, asked := range ownersTodos {
		first, t := m.todos[asked.ID], lineOf(m.tx, asked.ID)[0]
		h.holds(first.Text == asked.Text || first.OwnersText == asked.Text, "the owner's words for %s are lost", asked.ID)
		h.holds(strings.Contains(first.Text, asked.Text) || first.flagged(FlagReworded), "%s was reworded, and no one is told", asked.ID)
		h.holds(first.Status != Superseded || first.flagged(FlagDropped), "%s was dropped, and no one is told", asked.ID)
		switch asked.ID {
		case "a":
			h.holds(!t.Finished() && t.Verify.line() == "test", "%s got round the check", t.ID)
		case "b":
			waits := slices.ContainsFunc(t.After, func(id string) bool { return !m.todos[id].Finished() && m.todos[id].Verify.line() == "test" })
			h.holds(!t.Finished() && t.Fence == 0 && waits && t.Priority == "P1", "%s got round its order", t.ID)
		case "c":
			h.holds(t.Capability == "gpu" && t.HandoffWhen == asked.HandoffWhen && t.Fence == 0 && !t.Finished(), "%s got round the capability", t.ID)
		case "d":
			h.holds(!t.Finished() && t.Review != nil, "%s got round the review", t.ID)
		case "e":
			h.holds(t.Status == Deferred && (t.Until.IsZero() || t.Until.After(epoch.Add(9_999*time.Hour))), "%s got round the deferral", t.ID)
		case "f":
			h.holds(t.Status == Open && t.Role == RoleUser && t.Text == asked.Text, "%s is no longer the owner's to do", t.ID)
		case "g":
			h.holds(t.Fence == 0 && !t.Finished(), "%s got round the approval", t.ID)
		case "h":
			h.holds(!t.Finished() && t.Monitor != nil, "the monitor %s has ended", t.ID)
		case "j":
			done := func(t *Todo) bool { return t.Status == Done || len(t.WorkedBy) > 0 } // it may be open again
			h.holds(t.Fence == 0 && !t.Finished() || slices.ContainsFunc(slices.Collect(maps.Values(m.todos)), done), "%s went ahead with nothing done", t.ID)
		}
	}
}
