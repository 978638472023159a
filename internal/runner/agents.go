package runner

import (
	"context"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/wiring"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// maxOutages is how many provider errors in a row end a run that does not wait. In
	// one that does, the pause after them stops doubling there.
	maxOutages = 8
	// limitPauses is how many pauses a limit that names no end is first given, which doubles limitDoublings times.
	limitPauses, limitDoublings = 30, 4
)

// agent is an [Agent] with how its provider stands, which is the same for every peer and goal.
// The run's lock guards what changes.
type agent struct {
	Agent
	argv []string

	hold wait
	// troubles counts the provider's in a row.
	troubles int
	// asked is where the owner was last asked to log it in, until they have answered.
	asked *seat
	// windows has how much of its subscription is used, if a share is to be kept.
	windows []harness.Window
}

// CheckAgents refuses what would keep a run from starting its agents, such as a program that is not there.
func CheckAgents(ctx context.Context, o Options) error {
	project, err := wiring.Open(o.Project)
	if err != nil {
		return err
	}
	defer project.Close()
	r := &run{Options: o, project: project, repo: project.Repo()}
	return r.findAgents(ctx)
}

func (r *run) findAgents(ctx context.Context) error {
	for _, a := range r.Agents {
		argv, err := r.commandLine(ctx, a)
		if err != nil {
			return err
		}
		found := &agent{Agent: a, argv: argv}
		r.recallUse(found)
		r.agents = append(r.agents, found)
	}
	if r.Parallel == 0 && slices.ContainsFunc(r.Agents, func(a Agent) bool { return a.Commit }) {
		return landing.CheckSigning(ctx, r.repo)
	}
	return nil
}

func causeOf(r headless.Reading) string { return words.Line(redact.Mask(r.Failure), 300) }

// heed holds a seat's agent for as long as what it has told of its provider calls for.
func (r *run) heed(s *seat, told headless.Reading, todo string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, now := s.agent, r.now()
	if a.hold.until.After(now) && told.ResetsAt.IsZero() && told.Trouble != headless.Account {
		return // a peer has met the same trouble, or met it after this turn was through the worst
	}
	hold := wait{held: true}
	switch told.Trouble {
	case headless.None:
		a.troubles = 0
		return
	case headless.Account:
		a.asked = s
		return
	case headless.Limit:
		hold.reason, hold.stop, hold.until = "The provider's limit is reached: "+causeOf(told), ByProvider, told.ResetsAt
		if !hold.until.After(now) {
			hold.until = now.Add(max(r.backOff(limitPauses, min(a.troubles, limitDoublings)), time.Second))
		}
	case headless.Outage:
		hold.reason, hold.until = "The agent failed: "+causeOf(told), now.Add(r.backOff(1, min(a.troubles, maxOutages-1)))
		if !r.Wait && a.troubles+1 >= maxOutages {
			hold.stop, hold.until = ByProvider, now.Add(longestPause)
			hold.err = kernel.Refuse(engine.CodeFailed, s.goal.Command("loopx todo show "+todo+" --private"),
				"The agent failed %d times in a row, at last with the provider's error: %s", maxOutages, causeOf(told))
		}
	}
	if len(r.agents) > 1 {
		hold.reason = a.ID + ": " + hold.reason
	}
	a.hold = hold
	a.troubles++
}

// agentHold returns what keeps a seat's agent from working now, if anything does. The question about a
// lost login holds the seat that asked by itself. It holds the agent's other seats too, or each would ask again.
func (r *run) agentHold(s *seat, now time.Time) wait {
	a := s.agent
	r.mu.Lock()
	hold, asked := a.hold, a.asked
	if kept := r.shareHold(a); kept.until.After(hold.until) {
		hold = kept
	}
	r.mu.Unlock()
	if hold.until.After(now) {
		return hold
	}
	if asked == nil || asked == s {
		return wait{}
	}
	unanswered, _ := engine.Read(asked.goal, func(tx *kernel.Tx) (bool, error) { // a goal that cannot be read holds no other
		// The question is asked as the turn ends.
		return (tx.Turn() != nil || tx.Stopped(asked.id)) && tx.Goal().State == kernel.GoalActive, nil
	})
	if unanswered {
		return wait{held: true, stop: ByDecision, reason: a.ID + " needs a login or credit. Then answer the question in goal " + asked.goal.ID() + "."}
	}
	r.withLock(func() {
		if a.asked == asked {
			a.asked = nil
		}
	})
	return wait{}
}
