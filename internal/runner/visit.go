package runner

import (
	"context"
	"slices"
	"time"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/harness"
	"loopx/internal/harness/headless"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// post is where one worker stands with one goal.
type post struct {
	*worker
	goal *goal

	// rest is from the last visit, and woken says that it has ended early. They are the dispatcher's.
	rest  rest
	woken bool

	// opened is the goal under the worker's own name, from its first visit on.
	opened *engine.Goal
	// inWorktrees says that its turns are taken apart from the user's tree.
	inWorktrees bool
	// seats has one for each agent, if the worker takes turns.
	seats []*seat
	// chores are the goal's, if the worker does those, and problems has each one's last error.
	chores   []Chore
	problems map[int]error
	// unreachable keeps it from claiming while the goal's remote is away, as it was misses times in a row.
	unreachable wait
	misses      int
	lastTurnAt  time.Time
}

// worksApart reports whether the run takes a goal's turns in worktrees, and lands their work on its branch.
func (r *run) worksApart(g *engine.Goal) bool { return r.Parallel > 0 || g.HasUpstream() }

// enter opens the goal, unless that is done.
func (p *post) enter(ctx context.Context) error {
	if p.opened != nil {
		return nil
	}
	opened, err := p.open(p.name, p.goal.id)
	if err != nil {
		return err
	}
	p.seats = nil
	for _, a := range p.agents {
		if !p.takesTurns {
			break
		}
		s := &seat{agent: a, id: a.ID + p.suffix}
		if s.goal, err = p.open(s.id, p.goal.id); err != nil {
			return err
		}
		p.seats = append(p.seats, s)
	}
	if p.doesChores && p.Chores != nil {
		p.chores = p.Chores()
	}
	if p.doesChores && p.Parallel > 0 {
		if err := p.freeAbsentPeersTodos(ctx, opened); err != nil {
			return err
		}
	}
	p.opened, p.inWorktrees = opened, p.worksApart(opened)
	return nil
}

// visit does the goal's chores, and takes a turn if one can be had.
func (p *post) visit(ctx context.Context) (rest, error) {
	if err := p.enter(ctx); err != nil {
		return rest{}, err
	}
	choresDue := p.doChores(ctx)
	if !choresDue.IsZero() && !choresDue.After(p.now()) {
		return rest{}, nil
	}
	for {
		head, err := p.opened.Head()
		if err != nil {
			return rest{}, err
		}
		s, idle, err := p.choose(ctx)
		if err != nil {
			return rest{}, err
		}
		if s == nil {
			idle.head, idle.revisit = head, schedule.Earliest(schedule.Earliest(idle.revisit, idle.until), choresDue)
			return p.settleDown(ctx, idle), nil
		}
		passedOn, err := p.takeTurn(ctx, s)
		if err != nil || p.GoalID == "" && len(p.furnished) > maxFurnished {
			p.vacateUnlessHolding(ctx)
		}
		if err != nil || !passedOn {
			return rest{}, err
		}
	}
}

// choose returns the seat that is to take a turn, or else why none is. That is the first whose
// agent has work and is not held, except that a todo which one has in hand or was handed goes first.
func (p *post) choose(ctx context.Context) (chosen *seat, idle rest, err error) {
	if !p.takesTurns {
		idle, err = p.decideForOthers(ctx)
		return nil, idle, err
	}
	var held wait
	var owed, endless bool
	now := p.now() // a pause that ended between two seats would put the second agent first
	for i, s := range p.seats {
		d, err := s.goal.Decide(ctx, nil)
		if err != nil {
			return nil, idle, err
		}
		if own := p.restAfter(d); i == 0 {
			idle = own
		} else {
			idle.until, idle.lasts = schedule.Earliest(idle.until, own.until), idle.lasts || own.lasts
		}
		idle.until = schedule.Earliest(idle.until, p.passOnHeld(ctx, s, now))
		if !d.ShouldRun() {
			continue
		}
		switch h := p.holdOn(s, now); {
		case h.held:
			held, endless = p.sooner(held, h), endless || h.until.IsZero()
			p.takeBack(ctx, s, d.Todo, now)
		case chosen == nil, !owed && s.isOwed(d.Todo):
			chosen, owed = s, s.isOwed(d.Todo)
		}
	}
	switch {
	case chosen != nil && !p.hasTurnLeft(): // a peer has the last, and may give it back
		return nil, rest{wait: wait{until: p.now().Add(engine.LookEvery)}}, nil
	case chosen == nil && held.held:
		idle.revisit = idle.until
		idle.wait, idle.lasts, idle.onOthers = held, p.Wait || held.stop == "", idle.onOthers || endless
	}
	return chosen, idle, nil
}

// decideForOthers is choose for a worker that takes no turns. Peers are known to a goal only once
// it is prepared, so it sees to that if there is work for the agent whose copies they are.
func (p *post) decideForOthers(ctx context.Context) (rest, error) {
	d, err := p.opened.Decide(ctx, nil)
	idle := p.restAfter(d)
	switch {
	case err != nil, !d.ShouldRun():
	case len(p.agents) == 0:
		idle.reason += " " + noAgent
	default:
		err = p.prepare(ctx, nil)
	}
	return idle, err
}

// restAfter returns the rest that a decision calls for.
func (p *post) restAfter(d kernel.Decision) rest {
	return rest{wait: wait{reason: d.Reason, until: d.WakeAt}, lasts: p.Wait && !engine.EndsWait(d), onOthers: engine.WaitsOnOthers(d)}
}

// holdOn returns what keeps a seat from taking a turn now, if anything does.
func (p *post) holdOn(s *seat, now time.Time) wait {
	for _, h := range []wait{p.agentHold(s, now), p.unreachable, p.pause, p.jobHold(s)} {
		if h.held && (h.until.IsZero() || h.until.After(now)) {
			return h
		}
	}
	return wait{}
}

// sooner returns the hold after which the run goes on first.
func (r *run) sooner(a, b wait) wait {
	switch {
	case !a.held, !r.Wait && a.stop != "" && b.stop == "":
		return b
	case !r.Wait && b.stop != "" && a.stop == "", schedule.Earliest(a.until, b.until).Equal(a.until):
		return a
	}
	return b
}

// settleDown completes a rest with the times that no decision knows.
func (p *post) settleDown(ctx context.Context, idle rest) rest {
	now := p.now()
	if !idle.revisit.IsZero() && !idle.revisit.After(now) {
		idle.revisit = now.Add(time.Millisecond)
	}
	if len(p.problems) > 0 {
		idle.revisit = schedule.Earliest(idle.revisit, now.Add(firstRetry))
	}
	if ask := p.opened.NextFetch(now); !ask.IsZero() && isOpen(p.opened) {
		idle.revisit = schedule.Earliest(idle.revisit, ask)
	}
	if p.GoalID == "" && slices.Contains(p.furnished, p) {
		if leave := p.lastTurnAt.Add(linger); idle.lasts && p.inWorktrees && leave.After(now) {
			idle.revisit = schedule.Earliest(idle.revisit, leave)
		} else {
			p.vacateUnlessHolding(ctx)
		}
	}
	return idle
}

// isOpen reports whether a goal is active or paused.
func isOpen(g *engine.Goal) bool {
	state, _ := engine.Read(g, func(tx *kernel.Tx) (kernel.GoalState, error) { return tx.Goal().State, nil }) // its decision reports one that cannot be read
	return state.Ongoing()
}

// takeTurn lets a seat's agent take a turn, and reports whether its trouble passes the work on to another.
func (p *post) takeTurn(ctx context.Context, s *seat) (passedOn bool, err error) {
	if !p.reserveTurn() {
		return false, nil
	}
	var result turn.Result
	var reading headless.Reading
	if err = p.furnish(ctx, s); err == nil {
		options := turn.Options{Timeout: p.Timeout, Commit: s.Commit, Resume: true, Workspace: s.workspace, TryCheckFirst: true}
		options.Sandbox = headless.Sandbox(s.Adapter, s.argv)
		if s.Adapter.Asks(s.Command) {
			options.Asks, options.Allow = s.Adapter.Name, p.Allow
		}
		options.Recheck = func(ctx context.Context, goalEnds bool, passed string) { p.recheck(ctx, s, goalEnds, passed) }
		options.Claimed = func(t *kernel.Todo) {
			p.tell(Event{Kind: Began, Goal: p.goal.id, Agent: s.id, Todo: t.ID, Fence: t.Fence, Text: t.Text, apart: p.inWorktrees})
		}
		options.Work = func(ctx context.Context, t turn.Turn) (report turn.Report, err error) {
			report, reading, err = s.child.work(ctx, t, func(did harness.Action) {
				p.tell(Event{Kind: Working, Goal: p.goal.id, Agent: s.id, Todo: t.TodoID, Action: did.Kind, Text: did.Text})
			})
			p.noteUse(s.agent, reading.Windows)
			if ctx.Err() == nil && err == nil {
				p.heed(s, reading, t.TodoID)
				if reading.Trouble != headless.None {
					report.HandTo = p.successor(s, p.now())
				}
			}
			passedOn = report.HandTo != ""
			return report, err
		}
		result, err = turn.Run(ctx, s.atWork(), options)
	}
	p.lastTurnAt = p.now()
	p.countTurn(p.goal, result, passedOn)
	if result.Ran {
		p.tell(Event{Kind: Ended, Goal: p.goal.id, Agent: s.id, Todo: result.TodoID, Turn: result})
	}
	switch {
	case err != nil && engine.Explain(err).Code == engine.CodeUnreachable:
		again := min(max(p.backOff(limitPauses, p.misses), time.Second), gitstate.MaxViewAge)
		p.unreachable = wait{held: true, reason: view.RefusedBy(err).Error, until: p.now().Add(again), stop: ByRemote}
		p.misses++
		return false, nil
	case err != nil, !result.Ran:
		return false, err
	case result.Outcome == turn.TimedOut:
		p.pauseAfterFailure("The turn timed out.")
	case result.Outcome == turn.Failed && reading.Failure != "" && p.goal.private: // every goal's status tells of a pause
		p.pauseAfterFailure("The agent failed.")
	case result.Outcome == turn.Failed && reading.Failure != "":
		p.pauseAfterFailure("The agent failed: " + causeOf(reading))
	case reading.Trouble == headless.None:
		p.failures = 0
	}
	p.misses = 0
	return passedOn, nil
}

// decision returns the goal's decision for the worker's first agent.
func (p *post) decision(ctx context.Context) (view.Decision, error) {
	g, err := p.open(p.name, p.goal.id)
	if err != nil {
		return view.Decision{}, err
	}
	return view.Decide(ctx, g)
}
