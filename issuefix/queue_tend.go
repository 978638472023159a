package issuefix

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/forge/hosts"
	"loopx/kernel"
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
