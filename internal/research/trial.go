package research

import (
	"slices"
	"strconv"

	"loopx/kernel"
	"loopx/kernel/extend"
)

// trial is the comparison of one hypothesis with the best so far, on one split.
// For the best itself it is only a measurement.
type trial struct {
	*study
	split      Split
	h, best    *hypothesis
	conditions string
	// promoted says that h is, or was, the best.
	promoted bool
	// salt sets this goal's held-out seeds apart from any other's.
	salt string
}

func trialOf(tx *kernel.Tx, given string, split Split) (*trial, error) {
	s, h, err := findValid(tx, given)
	if err != nil {
		return nil, err
	}
	if split != Dev && split != HeldOut {
		return nil, kernel.Invalid("There is no split %q.", split)
	}
	if h.Commit == "" {
		return nil, kernel.Refuse(kernel.CodeNotReady, "loopx research submit "+h.ID, "%s has no commit to measure yet: an executor must try it first.", h.ID)
	}
	steps, err := s.ladder(tx)
	if err != nil {
		return nil, err
	}
	t := &trial{study: s, split: split, h: h, best: steps[len(steps)-1].hypothesis, conditions: s.conditions(), salt: tx.Goal().UID}
	if t.promoted = climbed(steps, h.ID); t.promoted {
		t.best = h
	}
	return t, nil
}

// seeds are fixed before the first run, so that no one can stop when it looks good.
// All hypotheses share those of Dev, and so share the luck of the best's runs on
// them. A held-out check therefore draws its own, and runs both sides afresh.
func (t *trial) seeds() (seeds []int) {
	for n := 1; len(seeds) < t.Replicates; n++ {
		seed := n
		if t.split == HeldOut {
			mark := extend.Mark(t.salt, t.h.ID, t.h.Commit, t.best.ID, strconv.Itoa(n))
			drawn, _ := strconv.ParseUint(mark[:8], 16, 32) // they are hex digits
			seed = 1000 + int(drawn>>2)
		}
		if !slices.Contains(seeds, seed) {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// keeper gives the hypothesis that holds the results of one side.
func (t *trial) keeper(side *hypothesis) *hypothesis {
	if t.split == HeldOut {
		return t.h
	}
	return side
}

// value gives one side's result on a seed. One taken under other conditions is none.
func (t *trial) value(side *hypothesis, seed int) (float64, bool) {
	for _, r := range t.keeper(side).Results {
		if r.Split == t.split && r.Seed == seed && r.Commit == side.Commit && r.Conditions == t.conditions {
			return r.Value, true
		}
	}
	return 0, false
}

// values gives what there is of one side's results, in the order of the seeds.
func (t *trial) values(side *hypothesis) (values []float64) {
	for _, seed := range t.seeds() {
		if v, found := t.value(side, seed); found {
			values = append(values, v)
		}
	}
	return values
}

// job is one run of the evaluator.
type job struct {
	side *hypothesis
	seed int
}

// missing lists the runs that are still to be made. The sides take turns, so that
// a machine which drifts favours neither.
func (t *trial) missing() (jobs []job) {
	for _, seed := range t.seeds() {
		for _, side := range slices.Compact([]*hypothesis{t.best, t.h}) {
			if _, found := t.value(side, seed); !found {
				jobs = append(jobs, job{side, seed})
			}
		}
	}
	return jobs
}

// settled reports that there is nothing more to run or to decide.
func (t *trial) settled() bool {
	if t.promoted {
		return t.split == HeldOut || len(t.missing()) == 0 && t.h.Running == nil
	}
	return t.h.decision(t.split, t.best.ID) != nil || t.h.refutation() != nil
}
