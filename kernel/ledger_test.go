package kernel

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

// charge spends an amount without the turn around it.
type charge struct {
	Usage
	// Unpaged makes it as the first release did, which joins entries and keeps no parts.
	Unpaged bool
}

func (charge) Name() string { return "test.charge" }

func (charge) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

func (m charge) Apply(tx *Tx) error {
	if !m.Unpaged {
		tx.charge(m.Usage)
		return nil
	}
	l := tx.Ledger()
	l.Total.add(m.Usage)
	var kept []Usage
	for _, u := range append(l.Used, m.Usage) {
		if n := len(kept); n > 0 && kept[n-1].At.Truncate(day).Equal(u.At.Truncate(day)) {
			kept[n-1].add(u)
		} else {
			kept = append(kept, u)
		}
	}
	l.Used = kept
	tx.put(l)
	return nil
}

// naiveLedger has every amount that was ever spent.
type naiveLedger []Usage

func (n naiveLedger) after(t time.Time) (sum Usage) {
	for _, u := range n {
		if u.At.After(t) {
			sum.add(u)
		}
	}
	return sum.Minus(Usage{})
}

// freeAt returns the first time from now on at which the window holds less than the quota.
func (n naiveLedger) freeAt(q Quota, now time.Time) time.Time {
	window := time.Duration(q.Window)
	if q.reached(n.after(now.Add(-window))) == "" {
		return noTime
	}
	ordered := slices.SortedFunc(slices.Values(n), func(a, b Usage) int { return a.At.Compare(b.At) })
	i := slices.IndexFunc(ordered, func(u Usage) bool { return q.reached(n.after(u.At)) == "" })
	return ordered[i].At.Add(window)
}

// neighbour is a repository with a quota for all goals, and one other goal.
type neighbour struct {
	quota Quota
	other *story
}

func (n neighbour) Limits() (Limits, error) { return Limits{Quota: &n.quota}, nil }
func (neighbour) HeldGoal() string          { return "" }

func (n neighbour) OtherLedgers(time.Time) ([]*Ledger, error) {
	l, err := LoadLedger(n.other.state)
	return []*Ledger{l}, err
}

func TestEverySumOfTheLedgerIsExact(t *testing.T) {
	windows := []time.Duration{time.Hour, 6 * time.Hour, day, 7 * day}
	for seed := range *seeds / 6 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 3))
			goals, spent := [2]*story{begin(t, "a"), begin(t, "a")}, [2]naiveLedger{}
			s, now, unpagedUntil := goals[0], epoch, noTime
			quota := func() Quota {
				return Quota{Slots: 5 + r.IntN(100), Cost: float64(r.IntN(60)), Window: Duration(windows[r.IntN(len(windows))])}
			}
			check := func(b *Budget, all naiveLedger) {
				t.Helper()
				start := now.Add(-time.Duration(b.Quota.Window))
				if want := all.after(start); start.Before(unpagedUntil) {
					equal(t, "a slot came free early", b.Used.Slots < want.Slots, false)
				} else {
					equal(t, "the window", b.Used.Minus(Usage{}), want)
					if !b.byAllGoals {
						equal(t, "when there is room", b.FreeAt, all.freeAt(b.Quota, now))
					}
				}
			}
			for step := range 400 {
				now = now.Add(time.Duration(1+r.IntN(400)) * time.Second)
				if r.IntN(150) == 0 {
					now = now.Add(time.Duration(r.IntN(40*24)) * time.Hour)
				}
				g := r.IntN(4) / 3
				goals[0].now, goals[1].now = now, now
				if step%100 == 0 {
					q := quota()
					s.owner.does(SetQuota{Slots: &q.Slots, Cost: &q.Cost, Window: &q.Window})
				}
				m := charge{Usage: Usage{At: now, Slots: r.IntN(2), Tokens: r.Int64N(9000), Cost: roundCost(r.Float64()), Time: Duration(time.Minute)}}
				if m.Unpaged = seed%2 == 1 && step%150 == 100; m.Unpaged {
					unpagedUntil = now
				} else if r.IntN(8) == 0 { // as a move that was queued
					m.At = now.Add(-time.Duration(r.IntN(2*86400)) * time.Second)
				}
				goals[g].alice.does(m)
				spent[g] = append(spent[g], m.Usage)
				if step%5 != 0 {
					continue
				}
				in := Input{Actor: s.alice.Actor, Now: now, Repository: neighbour{quota(), goals[1]}}
				equal(t, "error", in.Look(s.state, func(tx *Tx) error {
					b := tx.Budget()
					check(&b, spent[0])
					check(b.AllGoals, slices.Concat(spent[0], spent[1]))
					equal(t, "the total", b.Total.Minus(Usage{}), spent[0].after(noTime))
					equal(t, "the ledger is bounded", len(tx.Ledger().Used) <= exactEntries, true)
					for range min(3, len(spent[0])) {
						at := spent[0][r.IntN(len(spent[0]))].At.Add(time.Duration(r.IntN(3)-1) * time.Second)
						if !at.Before(unpagedUntil) {
							equal(t, "it is known to be exact", tx.Ledger().ExactSince().After(at), false)
							equal(t, "spent after "+at.String(), tx.SpentAfter(at).Minus(Usage{}), spent[0].after(at))
						}
					}
					return nil
				}), nil)
			}
		})
	}
}

func TestADecisionReadsTheSameHoweverMuchWasSpent(t *testing.T) {
	t.Parallel()
	s := begin(t, "a")
	s.owner.does(SetQuota{Slots: new(1000)})
	loads := func(days int) int {
		for range days * 72 {
			s.after(20 * time.Minute)
			s.alice.does(charge{Usage: Usage{Slots: 1}})
		}
		s.state.loads = 0
		s.alice.asks()
		return s.state.loads
	}
	if early, late := loads(2), loads(3); late > early+2 {
		t.Errorf("a decision loads %d documents after two days, and %d after five", early, late)
	}
}

func TestATurnThatWasEndedForItsWorkerIsStillAccounted(t *testing.T) {
	for name, end := range map[string]func(s *story){
		"it ran out":          func(s *story) { s.after(day); s.owner.does(SendMessage{Text: "Hello"}) },
		"a twin took it over": func(s *story) { s.alice.elsewhere("x").does(Claim{Resume: true}) },
		"a twin went on": func(s *story) {
			s.alice.does(Update{Report: s.edit()})
			s.alice.elsewhere("x").does(Claim{Resume: true})
		},
		"its stall was lifted": func(s *story) {
			s.alice.does(Release{Failed: "no"})
			s.owner.does(AnswerGate{Gate: "stalled-a", Answer: "retry"})
		},
	} {
		s := begin(t, "a")
		s.owner.does(EditGoal{MaxAttempts: new(1)})
		s.alice.does(Claim{})
		end(s)
		s.alice.does(EndTurn{Tokens: 7, Cost: 0.5})
		s.alice.changesNothing(EndTurn{Tokens: 7, Cost: 0.5})
		equal(t, name+": the cost", [2]float64{s.todo("a").Spent.Cost, s.budget().Total.Cost}, [2]float64{0.5, 0.5})
	}
}
