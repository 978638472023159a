package view

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/runs"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// A step is what follows "Next:" on a page. Every page leads to a decision or a status, and
// those must lead on: to a move that the actor may make, or to words which say that there is none.

const (
	nothingToDo = "nothing for you to do"
	// ExitStep is for a runner's agent who is through with its todo.
	ExitStep = "exit, and the runner starts the next turn"
)

// runStep returns the command that sets agents to work.
func runStep(g *engine.Goal) string {
	if _, err := os.Stat(filepath.Join(g.Project().Root(), runs.SavedFile)); err == nil {
		return g.Command("loopx run")
	}
	return g.Command("loopx run --agent <your agent>")
}

// stepAfter returns the step of an actor who has asked for the decision.
func stepAfter(g *engine.Goal, d kernel.Decision) string {
	owner := g.Project().Actor().IsOwner()
	underRunner := g.UnderRunner()
	switch {
	case d.ShouldRun() && !strings.HasPrefix(d.Next, "loopx todo claim"):
		return stepInTurn(g, d.Todo)
	case underRunner && d.ShouldRun() && d.Todo != nil && d.Todo.Claim != nil && d.Todo.Claim.By == g.Project().Actor().ID:
		return stepInTurn(g, d.Todo)
	case underRunner:
		return ExitStep
	case d.ShouldRun(), d.Gate != nil:
		return g.Command(d.Next)
	case d.Action == kernel.Wait && !d.WakeAt.IsZero():
		return nothingToDo + " before " + words.Moment(d.WakeAt) + ", unless the goal changes"
	case d.Action == kernel.Wait:
		return nothingToDo + " until the goal changes"
	case !owner:
		return nothingToDo + " until the owner acts"
	case d.Action == kernel.Ask && d.State == "throttled":
		return g.Command("loopx quota set" + raising(d.Budget))
	case d.Action == kernel.Ask:
		return g.Command(d.Next)
	}
	switch kernel.GoalState(d.State) {
	case kernel.GoalPaused:
		if d.AllPaused {
			return g.Command("loopx goal resume --all-goals")
		}
		return g.Command("loopx goal resume")
	case kernel.GoalComplete, kernel.GoalArchived:
		return g.Command("loopx review-packet")
	}
	return g.Command("loopx goal complete") + " or " + g.Command(`loopx todo add "<what is left>"`)
}

// raising returns the flags that raise the limit which a budget has reached.
func raising(b kernel.Budget) (flags string) {
	by := b.Binding()
	if by == b.AllGoals {
		flags = " --all-goals"
	}
	switch q := by.Quota; {
	case by.Used.Slots+by.Reserved >= q.Slots:
		return flags + " --slots <N>"
	case q.Tokens > 0 && by.Used.Tokens >= q.Tokens:
		return flags + " --tokens <N>"
	case q.Cost > 0 && by.Used.Cost >= q.Cost:
		return flags + " --cost <USD>"
	}
	return flags + " --time <D>"
}

// stepInTurn returns the step of the one who holds a todo.
func stepInTurn(g *engine.Goal, t *kernel.Todo) string {
	if t.InReview() {
		return ReviewStep(g, t.ID)
	}
	if t.IsReply() && !t.HasReplied() {
		return g.Command(`loopx message send "<your reply>"`) + ", then " + g.Command("loopx todo complete "+t.ID)
	}
	return "do the work, then " + g.Command("loopx todo complete "+t.ID+evidenceFlag(t)) + " or " + g.Command("loopx todo update "+t.ID+` --note "<what is left>"`)
}

func evidenceFlag(t *kernel.Todo) string {
	switch {
	case t.Verify != nil, t.Monitor != nil, t.Planning != "":
		return ""
	case t.Role == kernel.RoleUser, t.For == kernel.Owner:
		return ` --evidence "<what shows that it is done>"`
	}
	return ` --run "<a command that shows it>"`
}

// ReviewStep returns the step of a todo's reviewer.
func ReviewStep(g *engine.Goal, todo string) string {
	return "read " + g.Command("loopx todo diff "+todo) + ", then " + g.Command("loopx todo review "+todo+" --accept") +
		" or " + g.Command("loopx todo review "+todo+` --reject "<why>"`)
}

// stepOnTodo returns what the actor can do about a todo, or "" if that is for the decision to say.
func stepOnTodo(g *engine.Goal, tx *kernel.Tx, t *kernel.Todo) string {
	owner := tx.Actor().IsOwner()
	switch state := tx.Goal().State; {
	case t.Finished(), tx.GateOn(t) != nil, !state.Ongoing():
		return ""
	case tx.Holds(t) && tx.WhyNotReady(t) == nil && tx.Turn() != nil:
		return stepInTurn(g, t)
	case !owner || t.Claim != nil:
		return ""
	case t.Status == kernel.Blocked, t.Status == kernel.Deferred && t.Monitor == nil, t.For != "" && t.For != kernel.Owner && tx.Agent(t.For) == nil:
		return g.Command("loopx todo reopen " + t.ID)
	case tx.WaitsFor(t) != "":
		return g.Command("loopx todo show " + tx.WaitsFor(t))
	case t.InReview() && t.Review.Of == kernel.Owner:
		return runStep(g)
	case t.InReview():
		return ReviewStep(g, t.ID)
	case t.Role == kernel.RoleUser, t.For == kernel.Owner:
		return "do the work, then " + g.Command("loopx todo complete "+t.ID+evidenceFlag(t))
	case t.Capability != "" && !tx.HasTaker(t):
		return g.Command("loopx agent register <name> --capability " + proc.Quote(t.Capability))
	}
	return ""
}

// stepForOwner returns the step of an owner who looks at a goal, and takes no turns: first what needs them.
func stepForOwner(g *engine.Goal, s Status, d kernel.Decision) string {
	if len(s.Runs) > 0 && s.Runs[0].HasEnded() {
		return cmp.Or(s.Runs[0].restart, runStep(g)) + " or loopx stop " + s.Runs[0].RunID
	}
	for _, doubt := range s.Doubts {
		if doubt.NeedsYou {
			return "read " + doubt.See + ", then " + strings.Join(doubt.Ways, " or ")
		}
	}
	atWork := false
	for _, t := range s.Claimed {
		if t.ClaimedBy == kernel.Owner && d.ShouldRun() {
			return s.Step
		}
		atWork = atWork || t.LeaseExpiresAt.After(g.Project().Now())
	}
	switch {
	case d.Action == kernel.Quiet:
		return s.Step
	case len(s.Gates) > 0:
		return g.Command("loopx gate show " + s.Gates[0].GateID)
	case !d.ShouldRun():
		return s.Step
	case d.Todo != nil && d.Todo.InReview():
		return ReviewStep(g, d.Todo.ID)
	case len(s.Runs) > 0 && s.Runs[0].NeedsYou:
		return "mend what keeps the run from this goal, and it goes on"
	case len(s.Runs) > 0:
		return nothingToDo + ": a run is on it"
	case atWork:
		return nothingToDo + ": an agent is at work"
	}
	return runStep(g)
}
