package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxAmount bounds tokens and dollars, so that sums of them cannot overflow.
const maxAmount = 1e12

// Quota is what a goal may spend in one rolling window. A cap of zero is no cap,
// and a window of zero is the goal's whole life.
type Quota struct {
	Slots  int      `yaml:"slots"`
	Window Duration `yaml:"window"`
	Tokens int64    `yaml:"tokens,omitempty"`
	Cost   float64  `yaml:"cost,omitempty"`
	Time   Duration `yaml:"time,omitempty"`
	Rest   unknown  `yaml:",inline"`
}

// usualQuota is a new goal's.
func usualQuota() Quota { return Quota{Slots: 100, Window: Duration(day)} }

func (q Quota) validate() error {
	return cmp.Or(unless(q.Slots >= 0, "slots cannot be below zero"), checkAmounts(q.Tokens, q.Cost), checkDurations(q.Window, q.Time))
}

func checkAmounts(tokens int64, cost float64) error {
	if tokens < 0 || tokens > maxAmount || !(cost >= 0 && cost <= maxAmount) {
		return Invalid("Tokens and cost must lie between 0 and %.0f.", float64(maxAmount))
	}
	return nil
}

// reached names the first limit that the amount reaches, or gives "".
func (q Quota) reached(used Usage) string {
	switch {
	case used.Slots >= q.Slots:
		return fmt.Sprintf("%d of %d slots", used.Slots, q.Slots)
	case q.Tokens > 0 && used.Tokens >= q.Tokens:
		return fmt.Sprintf("%d of %d tokens", used.Tokens, q.Tokens)
	case q.Cost > 0 && used.Cost >= q.Cost:
		return fmt.Sprintf("$%.2f of $%.2f", used.Cost, q.Cost)
	case q.Time > 0 && used.Time >= q.Time:
		return fmt.Sprintf("%s of %s", used.Time, q.Time)
	}
	return ""
}

// Per says over what the quota is counted: "per 24h", "in all".
func (q Quota) Per() string {
	if q.Window == 0 {
		return "in all"
	}
	return "per " + q.Window.String()
}

// Budget is a quota and how much of it is gone.
type Budget struct {
	Quota Quota
	// Used is what the present window holds, and Total what the goal's life does.
	Used, Total Usage
	// Reserved counts the open turns that have not spent their slot yet.
	Reserved int
	// Exhausted names the limit that is reached, if one is.
	Exhausted string
	// FreeAt is when time alone lifts that limit; zero if it never does.
	FreeAt time.Time
	// AllGoals is the budget that the goal shares with the others of its repository, or nil.
	AllGoals *Budget

	byAllGoals bool // that one is the cause of Exhausted
}

// Budget says how the goal's quota stands. It is also exhausted while that for all goals is.
func (tx *Tx) Budget() Budget {
	b := tx.budgetOf(tx.Goal().Quota, tx.Ledger())
	b.AllGoals = tx.allGoalsBudget()
	if all := b.AllGoals; all != nil && all.Exhausted != "" && (b.Exhausted == "" || all.FreeAt.IsZero() || !b.FreeAt.IsZero() && all.FreeAt.After(b.FreeAt)) {
		b.Exhausted, b.FreeAt, b.byAllGoals = all.Exhausted+" for all goals", all.FreeAt, true
	}
	return b
}

// Binding returns the budget whose limit [Budget.Exhausted] names.
func (b *Budget) Binding() *Budget {
	if b.byAllGoals {
		return b.AllGoals
	}
	return b
}

// budgetOf holds what some ledgers have together against a quota. It takes apart the joined
// entries that the window cuts through, now and when there is room again, and no others.
func (tx *Tx) budgetOf(q Quota, ledgers ...*Ledger) Budget {
	window := time.Duration(q.Window)
	used := make([][]Usage, len(ledgers))
	for i, l := range ledgers {
		if window > 0 {
			used[i] = tx.splitAt(l, l.Used, tx.Now().Add(-window))
		}
	}
	for {
		b, exact := tx.addUp(q, ledgers, used), true
		for i, l := range ledgers {
			edge := b.FreeAt.Add(-window - 1)
			if slices.ContainsFunc(used[i], func(u Usage) bool { return u.spans(edge) }) {
				used[i], exact = tx.splitAt(l, used[i], edge), false
			}
		}
		if exact {
			return b
		}
	}
}

// addUp is budgetOf, with those entries of each ledger.
func (tx *Tx) addUp(q Quota, ledgers []*Ledger, used [][]Usage) Budget {
	b := Budget{Quota: q}
	window := time.Duration(q.Window)
	// held lists what counts against the quota, each under the time when it ceases to.
	var held []Usage
	var lasting Usage
	// What is dated far ahead was spent under a wrong clock, and must not hold the goal until then.
	horizon := tx.Now().Add(max(window, day))
	for i, l := range ledgers {
		b.Total.add(l.Total)
		for _, u := range used[i] {
			if u.At.After(horizon) {
				continue
			}
			u.At = u.At.Add(window)
			if !tx.passed(u.At) {
				b.Used.add(u)
				held = append(held, u)
			}
		}
		for _, turn := range l.Open {
			if !turn.Spent && !tx.passed(turn.EndsAt) { // another goal's may have run out unnoticed
				b.Reserved++
				held = append(held, Usage{At: turn.EndsAt, Slots: 1})
			}
		}
	}
	if window == 0 {
		b.Used, lasting = b.Total, b.Total
	}
	// Going back from the far future, the limit is first reached where it lifts.
	slices.SortStableFunc(held, func(a, b Usage) int { return b.At.Compare(a.At) })
	b.Exhausted = b.Quota.reached(lasting)
	for _, u := range held {
		lasting.add(u)
		if b.Exhausted == "" && b.Quota.reached(lasting) != "" {
			b.FreeAt = u.At
		}
		b.Exhausted = b.Quota.reached(lasting)
	}
	return b
}

// refusal explains a budget that is exhausted, and is nil for one that is not.
func (b Budget) refusal(tx *Tx) *Refusal {
	if b.Exhausted == "" {
		return nil
	}
	relief := "Only the owner can raise it, with `loopx quota set`."
	if b.byAllGoals {
		relief = "Only the owner can raise it, with `loopx quota set --all-goals`."
	}
	if !b.FreeAt.IsZero() {
		relief = "There is room again at " + tx.formatTime(b.FreeAt) + "."
	}
	return Refuse(CodeQuotaExhausted, "loopx quota show", "Quota exhausted: %s %s are spent or reserved. %s", b.Exhausted, b.Binding().Quota.Per(), relief)
}

// SetQuota changes the limits that are given. Only the owner may loosen one.
type SetQuota struct {
	Slots  *int      `yaml:"slots,omitempty"`
	Window *Duration `yaml:"window,omitempty"`
	Tokens *int64    `yaml:"tokens,omitempty"`
	Cost   *float64  `yaml:"cost,omitempty"`
	Time   *Duration `yaml:"time,omitempty"`
}

// Name implements [Move].
func (SetQuota) Name() string { return "quota.set" }

// Traits implements [Move].
func (SetQuota) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: []string{"quota"}}
}

// Apply implements [Move].
func (m SetQuota) Apply(tx *Tx) error {
	g := tx.Goal()
	old := g.Quota
	if m.set(&g.Quota) {
		tx.put(g)
	}
	if g.Quota.looserThan(old) {
		if err := tx.needOwner("loosen a quota"); err != nil {
			return err
		}
	}
	if old.Cost > 0 && g.Quota.Cost == 0 || old.Tokens > 0 && g.Quota.Tokens == 0 || old.Time > 0 && g.Quota.Time == 0 {
		tx.Note("a cap is removed, so more may be spent than before")
	}
	tx.Say("set quota: %s", g.Quota.describe())
	return nil
}

// set gives a quota the limits that are given, and reports whether any differs.
func (m SetQuota) set(q *Quota) bool {
	var changed []string
	change(&changed, "slots", &q.Slots, m.Slots)
	change(&changed, "window", &q.Window, m.Window)
	change(&changed, "tokens", &q.Tokens, m.Tokens)
	change(&changed, "cost", &q.Cost, m.Cost)
	change(&changed, "time", &q.Time, m.Time)
	return len(changed) > 0
}

func (q Quota) looserThan(old Quota) bool {
	shorter := q.Window != 0 && (old.Window == 0 || q.Window < old.Window)
	return q.Slots > old.Slots || shorter || looser(old.Tokens, q.Tokens) || looser(old.Cost, q.Cost) || looser(old.Time, q.Time)
}

// describe lists the limits: "40 slots, $25.00 per 12h".
func (q Quota) describe() string {
	limits := []string{fmt.Sprintf("%d slots", q.Slots)}
	if q.Tokens > 0 {
		limits = append(limits, fmt.Sprintf("%d tokens", q.Tokens))
	}
	if q.Cost > 0 {
		limits = append(limits, fmt.Sprintf("$%.2f", q.Cost))
	}
	if q.Time > 0 {
		limits = append(limits, q.Time.String()+" of work")
	}
	return strings.Join(limits, ", ") + " " + q.Per()
}

// looser reports whether a cap, of which zero is none, was raised or removed.
func looser[T int64 | float64 | Duration](old, now T) bool { return old > 0 && (now == 0 || now > old) }
