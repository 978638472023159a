package research

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loopx/kernel"
	"loopx/kernel/extend"
)

// The codes of a measurement's refusals.
const (
	codeOwnExperiment   kernel.Code = "own_experiment"
	codeEvaluatorFailed kernel.Code = "evaluator_failed"
	codeNotPromotable   kernel.Code = "not_promotable"
)

// subject names a trial in a move.
type subject struct {
	Hypothesis string `yaml:"hypothesis"`
	Split      Split  `yaml:"split"`
}

// trial gives the trial, if the actor may measure it.
func (m subject) trial(tx *kernel.Tx) (*trial, error) {
	t, err := trialOf(tx, m.Hypothesis, m.Split)
	if err != nil {
		return nil, err
	}
	if actor := tx.Actor().ID; actor == t.h.Executor {
		return nil, kernel.Refuse(codeOwnExperiment, "loopx agent list",
			"%s ran the experiment %s, and no one evaluates their own. Leave it to another peer with the capability %s.", actor, t.h.ID, evaluator)
	}
	return t, needCapability(tx, evaluator)
}

// undecided gives the trial if it may go on. Of one that is settled it tells how it
// stands, and gives neither a trial nor an error.
func (m subject) undecided(tx *kernel.Tx) (*trial, error) {
	t, err := m.trial(tx)
	if err == nil {
		err = t.needPromotable()
	}
	if err != nil {
		return nil, err
	}
	if t.settled() {
		tell(tx, t.h.ID, "%s is already %s", t.h.ID, t.node(tx).standing())
		return nil, nil
	}
	return t, nil
}

// hold marks the hypothesis as running for as long as one more run may take.
func (t *trial) hold(tx *kernel.Tx) {
	t.h.Running = &running{By: tx.Actor().ID, Split: t.split, Until: tx.Stamp().Add(time.Duration(t.Timeout) + time.Minute)}
	tx.Put(t.h)
}

// rival gives another evaluator's hold on the hypothesis, or nil.
func (t *trial) rival(tx *kernel.Tx) *running {
	if r := t.h.runningAt(tx.Now()); r != nil && r.By != tx.Actor().ID {
		return r
	}
	return nil
}

// inHand reports whether the actor holds the hypothesis's todo.
func (t *trial) inHand(tx *kernel.Tx) bool {
	todo := extend.Unfinished(tx, t.h.Todo)
	return todo != nil && tx.Holds(todo)
}

// begin starts a trial, or takes up one that was cut short. It claims the trial's todo.
type begin struct {
	Subject subject `yaml:",inline"`
}

func (begin) Name() string { return "research.begin" }

func (begin) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m begin) Apply(tx *kernel.Tx) error {
	t, err := m.Subject.undecided(tx)
	if t == nil {
		return err
	}
	h := t.h
	if err := needGoing(tx); err != nil {
		return err
	}
	if r := t.rival(tx); r != nil {
		return kernel.Refuse(kernel.CodeAlreadyClaimed, "loopx research show "+h.ID,
			"%s is measuring %s. If no result comes by %s, another may take over.", r.By, h.ID, r.Until.Format("2006-01-02 15:04 UTC"))
	}
	if extend.Unfinished(tx, h.Todo) != nil && !t.inHand(tx) && !tx.Actor().IsOwner() {
		lease := max(tx.Goal().Settings.Lease, t.Timeout+kernel.Duration(time.Minute))
		if err := (kernel.Claim{Todo: h.Todo, Lease: lease}).Apply(tx); err != nil {
			return err
		}
	}
	h.Failure = ""
	t.hold(tx)
	tell(tx, h.ID, "measure %s: %s, %d %s runs to make", h.ID, tx.Actor().ID, len(t.missing()), t.split)
	return nil
}

// needPromotable keeps the held-out check for what has beaten the best on Dev.
func (t *trial) needPromotable() error {
	if t.split == Dev || t.promoted {
		return nil
	}
	d := cmp.Or(t.h.refutation(), t.h.decision(Dev, t.best.ID))
	switch {
	case d == nil:
		return kernel.Refuse(codeNotPromotable, "loopx research evaluate "+t.h.ID,
			"%s has not been compared with the best so far, %s, on all %d replicates.", t.h.ID, t.best.ID, t.Replicates)
	case d.Verdict != Better:
		return kernel.Refuse(codeNotPromotable, "loopx research show "+t.h.ID, "%s cannot be promoted: it is %s.", t.h.ID, d)
	}
	return nil
}

// record stores one run. The first result for a commit and a seed is the one that counts.
type record struct {
	Subject    subject `yaml:",inline"`
	Commit     string  `yaml:"commit"`
	Seed       int     `yaml:"seed"`
	Conditions string  `yaml:"conditions"`
	Value      float64 `yaml:"value"`
}

func (record) Name() string { return "research.record" }

func (record) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m record) Apply(tx *kernel.Tx) error {
	t, err := m.Subject.trial(tx)
	if err != nil {
		return err
	}
	jobs := t.missing()
	i := slices.IndexFunc(jobs, func(j job) bool { return j.side.Commit == m.Commit && j.seed == m.Seed })
	if i < 0 || m.Conditions != t.conditions {
		tell(tx, t.h.ID, "%s needs no such result", t.h.ID)
		return nil
	}
	side := jobs[i].side
	keeper := t.keeper(side)
	keeper.Results = append(keeper.Results, Result{
		Split: t.split, Seed: m.Seed, Value: m.Value, Commit: m.Commit, Conditions: m.Conditions, By: tx.Actor().ID, At: tx.Stamp(),
	})
	tx.Put(keeper)
	if t.rival(tx) == nil { // a late result counts, but takes nothing from whoever took over
		t.hold(tx)
	}
	fact := fmt.Sprintf("%s: %s %g, %s seed %d", side.ID, t.Metric, m.Value, t.split, m.Seed)
	if t.inHand(tx) { // a write-back, which renews the lease
		if err := (kernel.Update{Todo: t.h.Todo, Report: seen(fact)}).Apply(tx); err != nil {
			return err
		}
	}
	tell(tx, t.h.ID, "result %s", fact)
	return nil
}

// abandon ends a trial that cannot go on. Its results stay, and the next one takes up
// the same seeds. With no Failure, it was interrupted.
type abandon struct {
	Subject subject `yaml:",inline"`
	Failure string  `yaml:"failure,omitempty" scrub:"mask"`
	// Tampered says that the hypothesis's own code changed a protected path as it ran.
	Tampered bool `yaml:"tampered,omitempty"`
}

func (abandon) Name() string { return "research.abandon" }

func (abandon) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m abandon) Apply(tx *kernel.Tx) error {
	t, err := m.Subject.trial(tx)
	if err != nil {
		return err
	}
	h := t.h
	if m.Tampered && !t.promoted {
		return t.disqualify(tx, h, m.Failure)
	}
	if t.rival(tx) == nil {
		h.Running = nil
	}
	h.Failure = m.Failure
	tx.Put(h)
	if t.inHand(tx) {
		if err := (kernel.Release{Todo: h.Todo, Failed: m.Failure}).Apply(tx); err != nil {
			return err
		}
	}
	tell(tx, h.ID, "stop measuring %s: %s", h.ID, cmp.Or(m.Failure, "interrupted"))
	if m.Failure != "" {
		tx.Result.Refusal = kernel.Refuse(codeEvaluatorFailed, "loopx research show "+h.ID, "%s is not measured: %s.", h.ID, m.Failure)
	}
	return nil
}

// conclude decides a trial whose runs are all made.
type conclude struct {
	Subject subject `yaml:",inline"`
}

func (conclude) Name() string { return "research.conclude" }

func (conclude) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m conclude) Apply(tx *kernel.Tx) error {
	t, err := m.Subject.undecided(tx)
	if t == nil {
		return err
	}
	h := t.h
	if n := len(t.missing()); n > 0 {
		return kernel.Refuse(kernel.CodeNotReady, "loopx research "+verbOf(t.split)+" "+h.ID, "%s lacks %d of the runs that compare it with %s.", h.ID, n, t.best.ID)
	}
	h.Running = nil
	tx.Put(h)
	if t.promoted {
		tell(tx, h.ID, "measure %s: %s %s", h.ID, t.Metric, estimateOf(t.values(h)))
		return nil
	}
	d := t.compare(t.values(h), t.values(t.best))
	d.Split, d.Against, d.By, d.At = t.split, t.best.ID, tx.Actor().ID, tx.Stamp()
	h.withdraw(tx, "it is compared with "+t.best.ID+" now")
	if err := t.follow(tx, &d); err != nil {
		return err
	}
	h.Decisions = append(h.Decisions, d)
	tell(tx, h.ID, "%s: %s", h.ID, d)
	return nil
}

// follow does what a decision leads to.
func (t *trial) follow(tx *kernel.Tx, d *Decision) error {
	h := t.h
	if d.Verdict == Better && t.split == Dev {
		return h.step(tx, h.measureTodo(HeldOut), h.Todo, d.String())
	}
	if err := finish(tx, h.Todo, d.String()); err != nil {
		return err
	}
	if err := t.askForIdeas(tx); err != nil {
		return err
	}
	switch {
	case d.Verdict != Better:
		return t.miss(tx)
	case tx.Goal().State == kernel.GoalComplete: // its done_when passed as the todo ended
		return nil
	}
	return t.nominate(tx, d)
}

// nominate asks the owner to promote what passed its held-out check.
func (t *trial) nominate(tx *kernel.Tx, d *Decision) (err error) {
	h := t.h
	report := seen(h.decision(Dev, t.best.ID).String())
	report.Seen = append(report.Seen, seen(d.String()).Seen...)
	report.Commit = h.Commit
	d.Gate, err = extend.AddGate(tx, kernel.AddGate{ID: "promote-" + h.ID, Approval: true, NonBlocking: true, Report: report, Question: fmt.Sprintf(
		"Promote %s (commit %s) over %s? On %d held-out seeds, %s is %s against %s.",
		h.ID, short(h.Commit), t.best.ID, d.Pairs, t.Metric, estimateOf(t.values(h)), estimateOf(t.values(t.best)))})
	if !slices.Contains(t.Nominated, h.ID) {
		t.Nominated = append(t.Nominated, h.ID)
	}
	t.Misses = 0
	tx.Put(t.study)
	return err
}
