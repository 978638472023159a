package issuefix

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/hosts"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const (
	// placeLasts is how long a place is kept that has led to no pull request. The clone that took it may be another.
	placeLasts = 3 * publishPatience

	issueBranchPrefix = "fix-issue-"
)

func issueBranch(number int) string { return issueBranchPrefix + strconv.Itoa(number) }

// QueueOptions are the terms of a queue of issues. Label and Max are needed.
type QueueOptions struct {
	// Repo is owner/name or a URL, if not the clone's own. Base is by default its default branch.
	Repo, Label, Base string
	// Max is how many pull requests may be open at once.
	Max int
	// Protect has the patterns of the files whose change needs an approval of its own.
	Protect []string
	// Check is a command that each issue's goal keeps passing. KeepCheck leaves that as it is.
	Check     string
	KeepCheck bool
}

// DefineQueue makes a goal a queue of the issues with a label, and asks the owner for its standing
// approval. Only the owner may change the terms later, and is then asked again. It returns the
// id of the approval while that is pending.
func DefineQueue(ctx context.Context, g *engine.Goal, o QueueOptions) (_ Report, pending string, _ error) {
	site := hosts.Open(g.Project())
	defer site.Close()
	k := &keeper{g: g, site: site}
	repo, _ := forge.ParseRepo(o.Repo) // none is the clone's own
	repo, err := site.Complete(ctx, repo)
	if err == nil {
		err = cmp.Or(k.load(), k.connect(ctx, repo))
	}
	if err != nil {
		return Report{}, "", err
	}
	t := terms{Repo: k.about.Repo, Label: o.Label, Base: cmp.Or(o.Base, k.about.DefaultBranch), Max: o.Max, Protect: o.Protect}
	if head, err := k.client.Head(ctx, t.Repo, t.Base); err != nil || head == "" {
		return Report{}, "", cmp.Or(err, error(kernel.Refuse(kernel.CodeNotFound, "git branch --remotes", "%s has no branch %q.", t.Repo, t.Base)))
	}
	if _, err := k.remote(ctx); err != nil {
		return Report{}, "", err
	}
	if k.queue != nil && len(k.Entries) > 0 && !k.isRepo(ctx, k.Terms.Repo) {
		return Report{}, "", kernel.Refuse(kernel.CodeAlreadyExists, "loopx goal list", "%s has issues of %s. Start a queue for %s with a --goal-id of its own.", g.ID(), k.Terms.Repo, t.Repo)
	}
	if err := k.apply(ctx, defineQueue{Terms: t, Check: o.Check, KeepCheck: o.KeepCheck}); err != nil {
		return k.report, "", err
	}
	if k.standing != nil && k.standing.Status == kernel.Pending {
		pending = k.standing.ID
	}
	return k.report, pending, nil
}

// TendQueue reads a queue's issues and pull requests, frees the places of those that have ended, and
// starts goals for the next issues, by priority and age. With no news it makes no commit. It
// also returns how many open issues have the label, and the numbers of those that wait their turn.
func TendQueue(ctx context.Context, g *engine.Goal) (_ Report, labelled int, waiting []int, err error) {
	site := hosts.Open(g.Project())
	defer site.Close()
	every, err := pollEvery(g.Project())
	k := &keeper{g: g, site: site, report: Report{WakeAt: g.Project().Now().Add(every)}}
	if err = cmp.Or(err, k.open(ctx)); err == nil {
		err = k.reconcile(ctx)
	}
	if err == nil {
		waiting, err = k.admit(ctx)
	}
	return k.report, len(k.wanted), waiting, err
}

// keeper is one call's work on a queue.
type keeper struct {
	*queue
	g      *engine.Goal
	goal   *kernel.Goal
	site   *hosts.Site
	client forge.Client
	about  forge.About
	// standing is the approval, or nil if no gate asks just the queue's question.
	standing *kernel.Gate
	report   Report

	// wanted has the open issues with the label, the next first, and local this clone's goals
	// for the repository's issues. reconcile reads both.
	wanted []forge.Issue
	local  []localGoal
}

// localGoal is a goal for an issue, whoever started it.
type localGoal struct {
	state
	// stuck says that only the owner can bring it on.
	stuck bool
}

func (l localGoal) ticket() string { return cmp.Or(l.issue.Queued, &queued{}).Ticket }
func (l localGoal) ended() bool    { return l.closed() || l.issue.Ended }

func (k *keeper) load() error {
	return k.g.Look(func(tx *kernel.Tx) error {
		if k.goal, k.queue = tx.Goal(), queueIn(tx); k.queue != nil {
			k.standing = k.approval(tx)
		}
		return nil
	})
}

func (k *keeper) connect(ctx context.Context, repo forge.Repo) (err error) {
	if k.client, err = k.site.Client(ctx, repo); err == nil {
		k.about, err = k.client.About(ctx, repo)
	}
	return err
}

// open reads the queue as its remote has it now, and finds its repository.
func (k *keeper) open(ctx context.Context) error {
	k.g.CatchUp(ctx)
	if err := k.load(); err != nil {
		return err
	}
	if k.queue == nil {
		return kernel.Refuse(kernel.CodeNotReady, "loopx preset start issue-queue", "The queue %s was never set up. Start its preset again.", k.g.ID())
	}
	return k.connect(ctx, k.Terms.Repo)
}

func (k *keeper) apply(ctx context.Context, move kernel.Move) error {
	result, err := k.g.Apply(ctx, move)
	if result.Changed {
		k.report.Changes = append(k.report.Changes, result.Summary)
	}
	return cmp.Or(err, k.load())
}

// isRepo reports whether a name is that of the queue's repository, or was once.
func (k *keeper) isRepo(ctx context.Context, name forge.Repo) bool {
	if name.Is(k.about.Repo) || name.Host != k.about.Repo.Host {
		return name.Is(k.about.Repo)
	}
	about, err := k.client.About(ctx, name)
	return err == nil && about.Repo.Is(k.about.Repo)
}

// remote returns the name of this clone's remote for the repository.
func (k *keeper) remote(ctx context.Context) (string, error) {
	for _, r := range k.site.Remotes(ctx) {
		if k.isRepo(ctx, r.Repo) {
			return r.Name, nil
		}
	}
	return "", kernel.Refuse(kernel.CodeNotFound, "git remote -v", "No remote of this clone is %s/%s. A queue fetches from the repository itself, and pushes to it.", k.about.Repo.Host, k.about.Repo)
}

// reconcile brings the entries in step with the forge. The entries were read first, and each is
// swapped only if it is still so, so what a peer has done meanwhile is never undone.
func (k *keeper) reconcile(ctx context.Context) error {
	issues, err := k.client.OpenIssues(ctx, k.about.Repo, k.Terms.Label)
	if err != nil {
		return err
	}
	k.wanted = slices.DeleteFunc(issues, func(i forge.Issue) bool { return i.IsPull || !i.HasLabel(k.Terms.Label) })
	slices.SortFunc(k.wanted, func(a, b forge.Issue) int {
		return cmp.Or(priorityOf(a.Labels)-priorityOf(b.Labels), a.Created.Compare(b.Created), a.Number-b.Number)
	})
	pulls, err := k.client.OpenPulls(ctx, k.about.Repo)
	if err = cmp.Or(err, k.readLocal()); err != nil {
		return err
	}
	open := map[int]int{} // the pull request of each issue that has an entry, or needs one
	for _, e := range k.Entries {
		open[e.Issue] = 0
	}
	for _, p := range pulls {
		n, _ := strconv.Atoi(strings.TrimPrefix(p.Branch, issueBranchPrefix)) // any other name gives 0
		if _, entered := open[n]; p.Branch == issueBranch(n) && p.HeadRepo.Is(k.about.Repo) && (entered || k.wants(n)) {
			open[n] = p.Number
		}
	}
	var m swapEntries
	for _, n := range slices.Sorted(maps.Keys(open)) {
		was := k.entry(n)
		now, err := k.revise(ctx, was, n, open[n])
		if err != nil {
			return err
		}
		if !now.same(was) {
			m.Swaps = append(m.Swaps, swap{was, now})
		}
	}
	if len(m.Swaps) == 0 {
		return nil
	}
	return k.apply(ctx, m)
}

func (k *keeper) wants(number int) bool {
	return slices.ContainsFunc(k.wanted, func(i forge.Issue) bool { return i.Number == number })
}

// revise returns an issue's entry as it should be, given the pull request that is open from its branch.
func (k *keeper) revise(ctx context.Context, e entry, issue, open int) (entry, error) {
	now := k.g.Project().Now().Truncate(time.Second)
	if open != 0 {
		if e.Issue, e.Pull = issue, open; !e.isPlaced() {
			e.PlacedAt = now
		}
		return e, nil
	}
	if e.isPlaced() && e.Pull == 0 { // it may have been opened and merged since the last look
		last, err := k.lastPull(ctx, issue)
		if err != nil {
			return e, err
		}
		if last > e.After {
			e.Pull = last
		}
	}
	ended := e.Pull == 0 && now.Sub(e.PlacedAt) > placeLasts
	if e.Pull != 0 { // a list may lag behind a new one
		p, err := k.client.Pull(ctx, forge.Ref{Repo: k.about.Repo, Number: e.Pull})
		if err != nil && engine.Explain(err).Code != kernel.CodeNotFound {
			return e, err
		}
		ended = err != nil || p.State != forge.PullOpen
	}
	if ended {
		e.PlacedAt, e.Pull, e.After = time.Time{}, 0, 0
	}
	if !e.isPlaced() && !k.wants(issue) {
		return entry{}, nil
	}
	return e, nil
}

// lastPull returns the number of the latest pull request from an issue's branch, open or not, or 0.
func (k *keeper) lastPull(ctx context.Context, issue int) (last int, err error) {
	pulls, err := k.client.PullsFrom(ctx, k.about.Repo, k.about.Repo.Owner, issueBranch(issue))
	for _, p := range pulls {
		last = max(last, p.Number)
	}
	return last, err
}

func (k *keeper) readLocal() error {
	goals, err := k.g.Project().Goals()
	k.local = nil
	for _, g := range goals {
		l, failure := engine.Read(g, func(tx *kernel.Tx) (l localGoal, _ error) {
			if l.state = stateIn(tx); l.issue != nil && !l.ended() {
				l.stuck = l.goal.State != kernel.GoalActive || tx.Counts()[kernel.Blocked] > 0 || tx.PendingGates(func(*kernel.Gate) bool { return false }) > 0 || l.isRejected(tx)
			}
			return l, nil
		})
		// One that cannot be read is for doctor, and keeps its id.
		if failure == nil && l.issue != nil && (l.issue.Seen.Ref.Repo.Is(k.about.Repo) || l.issue.Queued != nil && l.issue.Queued.QueueUID == k.goal.UID) {
			k.local = append(k.local, l)
		}
	}
	return err
}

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
