package issuefix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const (
	kindQueue = "queue"
	// standingGate is the id of a queue's approval, unless that is taken.
	standingGate = "standing"
	// codeFull says that a queue has no place for another pull request.
	codeFull kernel.Code = "queue_full"
)

// queue is the document of a goal that makes goals of labelled issues. It is the one place
// that says who works on which issue, and which of them may have a pull request open.
type queue struct {
	Terms terms `yaml:"terms"`
	// Check is what each issue's goal keeps passing.
	Check *kernel.Command `yaml:"check,omitempty"`
	// Gate is the standing approval.
	Gate    string          `yaml:"gate"`
	Entries []entry         `yaml:"entries,omitempty"`
	Rest    yamldoc.Unknown `yaml:",inline"`
}

// terms are what the standing approval covers.
type terms struct {
	Repo  forge.Repo `yaml:"repo,flow"`
	Label string     `yaml:"label"`
	Base  string     `yaml:"base"`
	// Max is how many pull requests may be open at once.
	Max int `yaml:"max"`
	// Protect has the patterns of the files to whose change it does not extend.
	Protect []string        `yaml:"protect,omitempty,flow" scrub:"pattern"`
	Rest    yamldoc.Unknown `yaml:",inline"`
}

// entry is an issue that some clone has taken.
type entry struct {
	Issue int `yaml:"issue"`
	// Clone is to start the issue's goal, which then has the same Ticket. Both are empty for
	// a pull request that the queue has found open.
	Clone  string `yaml:"clone,omitempty"`
	Ticket string `yaml:"ticket,omitempty"`
	// PlacedAt is when it last took its place under the cap, or zero if it has none. Pull is
	// the number of its pull request, once that has been seen. It is above After, that of the branch's last.
	PlacedAt time.Time       `yaml:"placed_at,omitempty"`
	Pull     int             `yaml:"pull,omitempty"`
	After    int             `yaml:"after,omitempty"`
	Rest     yamldoc.Unknown `yaml:",inline"`
}

func (e entry) isPlaced() bool { return !e.PlacedAt.IsZero() }

func (e entry) same(o entry) bool {
	return e.Issue == o.Issue && e.Clone == o.Clone && e.Ticket == o.Ticket && e.PlacedAt.Equal(o.PlacedAt) && e.Pull == o.Pull
}

func (*queue) Key() kernel.Key { return kernel.Key{Kind: kindQueue} }

func (q *queue) Validate() error {
	if t := q.Terms; !t.Repo.Valid() || t.Label == "" || t.Base == "" || t.Max <= 0 || q.Gate == "" {
		return errors.New("the queue lacks its repository, label, base, cap or approval")
	}
	return nil
}

func queueIn(tx *kernel.Tx) *queue { return kernel.Get[queue](tx, kernel.Key{Kind: kindQueue}) }

// Commands visits the check of a goal that is a queue, so that it can be trusted before any issue needs it.
func Commands(tx *kernel.Tx, visit func(about string, c *kernel.Command)) {
	if q := queueIn(tx); q != nil && q.Check != nil {
		visit(kindQueue, q.Check)
	}
}

// entry returns an issue's entry, or the zero one.
func (q *queue) entry(issue int) entry {
	if i := slices.IndexFunc(q.Entries, func(e entry) bool { return e.Issue == issue }); i >= 0 {
		return q.Entries[i]
	}
	return entry{}
}

// set replaces an issue's entry. The zero one removes it.
func (q *queue) set(issue int, now entry) {
	now.Rest = q.entry(issue).Rest
	q.Entries = slices.DeleteFunc(q.Entries, func(e entry) bool { return e.Issue == issue })
	if now.Issue == issue {
		q.Entries = append(q.Entries, now)
	}
	slices.SortFunc(q.Entries, func(a, b entry) int { return a.Issue - b.Issue })
}

func (q *queue) placed() (n int) {
	for _, e := range q.Entries {
		if e.isPlaced() {
			n++
		}
	}
	return n
}

func (q *queue) checkLine() string { return cmp.Or(q.Check, &kernel.Command{}).Run }

// question says all that the standing approval covers, so the gate's digest covers it too. Stored
// approvals are held to these very words: to change them is to ask every owner again.
func (q *queue) question() string {
	t := q.Terms
	text := fmt.Sprintf("May loopx keep up to %s open in %s/%s, into %s, for issues with the label %q, and push mends to them, without asking for each?",
		words.Count(t.Max, "draft pull request"), t.Repo.Host, t.Repo, t.Base, t.Label)
	text += "\nIt merges nothing. It still asks about a flagged change, a protected one, and a push to a pull request that is no longer a draft."
	text += "\nProtected: " + cmp.Or(strings.Join(t.Protect, ", "), "only what an issue's goal protects")
	return text + "\nTo keep passing: " + cmp.Or(q.checkLine(), "nothing, so no check is run before a push")
}

// approval returns the gate that asks the queue's question and nothing else, or nil.
func (q *queue) approval(tx *kernel.Tx) *kernel.Gate {
	if g := tx.Gate(q.Gate); g != nil && g.Kind == kernel.Approval && g.Question == q.question() {
		return g
	}
	return nil
}

func isApproved(g *kernel.Gate) bool {
	return g != nil && g.Kind == kernel.Approval && g.Answer == kernel.Approve
}

// defineQueue makes the goal a queue, or changes its terms, and asks for the standing approval.
type defineQueue struct {
	Terms terms  `yaml:"terms"`
	Check string `yaml:"check,omitempty" scrub:"command"`
	// KeepCheck leaves the queue's as it is.
	KeepCheck bool `yaml:"keep_check,omitempty"`
}

func (defineQueue) Name() string { return "queue.define" }

func (defineQueue) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: []string{"terms", "check"}}
}

func (m defineQueue) Apply(tx *kernel.Tx) (err error) {
	old := queueIn(tx)
	q := *cmp.Or(old, &queue{})
	m.Terms.Rest = q.Terms.Rest
	q.Terms = m.Terms
	if !m.KeepCheck && (m.Check != q.checkLine() || q.Check != nil && q.Check.Author != kernel.Owner && tx.Actor().IsOwner()) {
		q.Check = tx.NewCommand(m.Check)
	}
	if old != nil && old.question() != q.question() {
		if err := tx.Actor().NeedOwner("change the terms of a queue"); err != nil {
			return err
		}
	}
	switch g := tx.Gate(cmp.Or(q.Gate, standingGate)); {
	case old == nil, g == nil, g.Status == kernel.Withdrawn, g.Kind != kernel.Approval, g.Effect != "":
		q.Gate, err = extend.AddGate(tx, kernel.AddGate{ID: standingGate, Question: q.question(), Approval: true, NonBlocking: true})
	case g.Question != q.question():
		tx.RewordGate(g, q.question())
	case q.Check == old.Check:
		tx.Say("the queue is as it was")
		return nil
	}
	tx.Put(&q)
	extend.Conclude(tx, "", "queue the issues of %s with the label %q, for at most %s", q.Terms.Repo, q.Terms.Label, words.Count(q.Terms.Max, "pull request"))
	return err
}

func errNoQueue(tx *kernel.Tx) error {
	return kernel.Refuse(kernel.CodeNotFound, "loopx preset show issue-queue", "Goal %s is no queue of issues.", tx.Goal().ID)
}

// swapEntries changes each entry that is still as its maker saw it, and leaves the others.
type swapEntries struct {
	Swaps []swap `yaml:"swaps"`
}

// swap has the zero entry for one that is absent.
type swap struct {
	Was entry `yaml:"was,flow"`
	Now entry `yaml:"now,flow"`
}

func (swapEntries) Name() string { return "queue.swap" }

func (swapEntries) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByCaller, Sets: kernel.NoFields()}
}

func (m swapEntries) Apply(tx *kernel.Tx) error {
	q := queueIn(tx)
	if q == nil {
		return errNoQueue(tx)
	}
	var told []string
	for _, s := range m.Swaps {
		issue := max(s.Was.Issue, s.Now.Issue)
		if !q.entry(issue).same(s.Was) {
			continue
		}
		q.set(issue, s.Now)
		tx.Put(q)
		switch {
		case s.Now.Issue == 0:
			told = append(told, fmt.Sprintf("#%d has left", issue))
		case s.Now.Pull != 0:
			told = append(told, fmt.Sprintf("#%d has PR #%d", issue, s.Now.Pull))
		case s.Was.isPlaced():
			told = append(told, fmt.Sprintf("#%d frees its place", issue))
		default:
			told = append(told, fmt.Sprintf("take up #%d", issue))
		}
	}
	tx.Say("queue: %s", cmp.Or(words.List(told, 4), "a peer came first"))
	return nil
}

// takePlace comes before each push for a queued issue. It gives the issue a place under the cap
// unless it has one. On a shared queue the remote puts it in order with every other, and with a revocation.
type takePlace struct {
	Issue  int    `yaml:"issue"`
	Ticket string `yaml:"ticket"`
	// Pull is the open pull request that is pushed to, or 0 for a new one. After is as in [entry].
	Pull   int    `yaml:"pull,omitempty"`
	After  int    `yaml:"after,omitempty"`
	Commit string `yaml:"commit"`
	// Terms is a hash of the question that the push was held to, or "" if it has an approval of its own.
	Terms string `yaml:"terms,omitempty"`
}

func (takePlace) Name() string { return "queue.place" }

func (takePlace) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByCaller, Sets: kernel.NoFields()}
}

func (m takePlace) Apply(tx *kernel.Tx) error {
	q := queueIn(tx)
	if q == nil {
		return errNoQueue(tx)
	}
	if err := extend.NeedActive(tx); err != nil {
		return err
	}
	e, under := q.entry(m.Issue), "an approval of its own"
	if m.Terms != "" {
		if under = q.Gate; !isApproved(q.approval(tx)) || m.Terms != extend.Mark(q.question()) {
			return kernel.Refuse(kernel.CodeNotApproved, "loopx gate list", "The standing approval of %s does not stand as it did.", tx.Goal().ID)
		}
	}
	switch {
	case e.Ticket != "" && e.Ticket != m.Ticket:
		return kernel.Refuse(kernel.CodeAlreadyClaimed, "loopx history", "Another clone has taken issue #%d.", m.Issue)
	case m.Pull == 0 && !e.isPlaced() && q.placed() >= q.Terms.Max:
		return kernel.Refuse(codeFull, "loopx status", "%s has its %s open, so this one waits until one is merged or closed.", tx.Goal().ID, words.Count(q.Terms.Max, "pull request"))
	}
	// Two takes never have one time, so that no swap which was made on the first undoes the second.
	e.PlacedAt = slices.MaxFunc([]time.Time{tx.Stamp(), e.PlacedAt.Add(time.Second)}, time.Time.Compare)
	e.Issue, e.Ticket, e.Pull, e.After = m.Issue, m.Ticket, m.Pull, m.After
	q.set(m.Issue, e)
	tx.Put(q)
	tx.Say("queue: #%d may publish %s, under %s (%d of %d places)", m.Issue, forge.Short(m.Commit), under, q.placed(), q.Terms.Max)
	return nil
}
