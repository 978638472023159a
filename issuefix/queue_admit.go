package issuefix

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// priorityOf reads labels such as P1, "priority: high" and Priority/Low. With none, it is that of P2.
func priorityOf(labels []string) int {
	ranks := map[string]int{"p0": 0, "critical": 0, "urgent": 0, "p1": 1, "high": 1, "p2": 2, "medium": 2, "p3": 3, "low": 3, "p4": 4}
	var found []int
	for _, label := range labels {
		word := strings.Trim(strings.Replace(strings.ToLower(label), "priority", "", 1), " :/-_")
		if rank, known := ranks[word]; known {
			found = append(found, rank)
		}
	}
	if len(found) == 0 {
		return ranks["p2"]
	}
	return slices.Min(found)
}

// hasRoom reports whether this clone should begin another issue. It works no further ahead than
// there are places, since a branch that waits goes stale. Work that is stuck holds up no other,
// until there is as much of it as there are places.
func (k *keeper) hasRoom() bool {
	busy, stuck := k.placed(), 0
	for _, l := range k.local {
		switch q := l.issue.Queued; {
		case q == nil, q.QueueUID != k.goal.UID, l.ended(), k.entry(l.issue.Seen.Ref.Number).isPlaced():
		case q.Asked != "", l.issue.Gate != "": // a stranger's edit must not stop the queue
		case l.stuck:
			stuck++
		case l.fix() != nil: // its pull request has ended, as it is about to learn
		default:
			busy++
		}
	}
	return busy < k.Terms.Max && busy+stuck < 2*k.Terms.Max
}

// admit starts goals for the next issues. One that cannot be started holds up no other.
func (k *keeper) admit(ctx context.Context) (waiting []int, failure error) {
	clone, err := k.g.Project().CloneMark(ctx)
	if err != nil {
		return nil, err
	}
	for _, i := range k.wanted {
		e := k.entry(i.Number)
		live := slices.IndexFunc(k.local, func(l localGoal) bool { return l.issue.Seen.Ref.Number == i.Number && !l.ended() })
		var err error
		switch {
		case live >= 0: // it may have lost its label for a while
			if q := k.local[live].issue.Queued; e.Issue == 0 && q != nil && q.QueueUID == k.goal.UID {
				err = k.apply(ctx, swapEntries{[]swap{{Now: entry{Issue: i.Number, Clone: clone, Ticket: q.Ticket}}}})
			}
		case e.Issue == 0 && !k.hasRoom():
			waiting = append(waiting, i.Number)
		case e.Issue == 0, e.Clone == clone && !slices.ContainsFunc(k.local, func(l localGoal) bool { return l.ticket() == e.Ticket }):
			err = k.start(ctx, i, clone)
		}
		if ctx.Err() != nil || !forge.LimitedUntil(err).IsZero() {
			return waiting, cmp.Or(ctx.Err(), err)
		}
		failure = cmp.Or(failure, err)
	}
	return waiting, failure
}

// start takes an issue for this clone, unless a peer has, and makes its goal. After a kill between the two it does the second.
func (k *keeper) start(ctx context.Context, i forge.Issue, clone string) error {
	ref := i.Ref
	p, q := k.g.Project(), queued{Queue: k.g.ID(), QueueUID: k.goal.UID, Label: k.Terms.Label}
	remote, err := k.remote(ctx)
	if err != nil {
		return err
	}
	read, err := readIssue(ctx, k.site, ref, &q)
	if err != nil || read.Seen.State != "open" || !read.Vetting.Labelled { // the list was behind
		return err
	}
	if k.entry(ref.Number).Issue == 0 {
		if err := k.apply(ctx, swapEntries{[]swap{{Now: entry{Issue: ref.Number, Clone: clone, Ticket: engine.ShortHash(rand.Text())}}}}); err != nil {
			return err
		}
	}
	e := k.entry(ref.Number)
	goals, err := p.Goals()
	if err = cmp.Or(err, k.readLocal()); err != nil || e.Clone != clone || slices.ContainsFunc(k.local, func(l localGoal) bool { return l.ticket() == e.Ticket }) {
		return err
	}
	q.Ticket = e.Ticket
	m := startQueued{Start: queuedPlan(*read.Seen, priorityOf(i.Labels)), Check: k.Check, Queued: q, Issue: read}
	m.Start.Base, m.Start.Upstream = k.Terms.Base, &kernel.Upstream{Remote: remote, Branch: issueBranch(ref.Number)}
	m.Start.ID = extend.Unused(fmt.Sprint("issue-", ref.Number), func(id string) bool {
		return slices.ContainsFunc(goals, func(g *engine.Goal) bool { return strings.EqualFold(g.ID(), id) })
	})
	g, err := p.GoalAt(m.Start.ID, k.g.Stored().Private)
	if err != nil {
		return err
	}
	result, err := g.Apply(ctx, m)
	if result.Changed {
		k.report.Changes, k.report.Notes = append(k.report.Changes, result.Summary), append(k.report.Notes, result.Notes...)
	}
	return cmp.Or(err, k.readLocal())
}
