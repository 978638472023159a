package issuefix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/forge"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// attemptsUntold is how often publishing may fail before the owner hears of it.
const attemptsUntold = 2

// unpublished returns the tip of a queued goal's branch if all its work is finished and the forge
// lacks it, and otherwise "". It asks the forge nothing.
func unpublished(g *engine.Goal) string {
	tip, _ := g.Project().Repo().Ref("refs/heads/" + g.Branch()) // absent before the first turn
	if tip == "" {
		return ""
	}
	due, _ := engine.Read(g, func(tx *kernel.Tx) (bool, error) { // the decision reports a goal that cannot be read
		s := stateIn(tx)
		if s.queued() == nil || s.goal.Upstream == nil || !s.watching() || s.issue.Ended || !isAtRest(tx) {
			return false, nil
		}
		w, p := s.fix(), s.proposal
		switch {
		case p != nil && p.Commit == string(tip) && s.isRejected(tx):
			return false, nil
		case w == nil:
			return tx.Todo(stepOpen) != nil && tx.Todo(stepOpen).Status != kernel.Superseded, nil
		}
		ours := p != nil && p.Branch == w.Seen.Branch && w.Seen.State == forge.PullOpen
		return ours && w.Seen.Head != string(tip) && (p.Commit != string(tip) || !p.isPublished(tx)), nil
	})
	if !due {
		return ""
	}
	return string(tip)
}

// isAtRest reports whether the fix is finished, no agent has more to do, and no gate stops the goal.
func isAtRest(tx *kernel.Tx) bool {
	rests := extend.Unfinished(tx, stepFix) == nil && len(tx.Ledger().Open) == 0 && tx.GateOn(&kernel.Todo{ID: stepClose}) == nil
	for _, status := range []kernel.Status{kernel.Open, kernel.Claimed, kernel.Blocked} {
		tx.Todos(status, func(t *kernel.Todo) bool {
			rests = rests && t.Role == kernel.RoleUser
			return rests
		})
	}
	tx.Unwanted(func(*kernel.Todo) bool {
		rests = false
		return false
	})
	return rests
}

// syncAndPublish is [Sync] for a run, which also publishes a queued goal's finished work.
func syncAndPublish(ctx context.Context, g *engine.Goal) (Report, error) {
	if unpublished(g) == "" {
		return Sync(ctx, g)
	}
	g.CatchUp(ctx)
	return during(ctx, g, func(r *round) error {
		if err := r.sync(ctx); err != nil || r.failure != nil || r.report.Limited {
			return err
		}
		published, err := r.publishQueued(ctx, true)
		if published {
			return cmp.Or(err, r.sync(ctx))
		}
		if !isWait(err) {
			r.survive(err)
		}
		return nil
	})
}

// isWait reports whether there is no error, or one that only says what publishing waits for.
func isWait(err error) bool {
	return err == nil || kernel.IsRefusal(err, kernel.CodeGatePending, kernel.CodeNotApproved, codeFull, kernel.CodeGoalPaused, kernel.CodeAlreadyClaimed)
}

// publishQueued pushes a queued goal's finished work, and opens its pull request if it has none. The
// round has just read the issue. A patient caller leaves more and more time after each failure.
func (r *round) publishQueued(ctx context.Context, patient bool) (published bool, err error) {
	tip := unpublished(r.g)
	if tip == "" || r.fix() != nil && r.within(ctx, tip, r.fix().Seen.Head) || patient && r.isBackingOff(tip) {
		return false, nil
	}
	k, err := r.openQueue(ctx)
	if err != nil {
		return false, err
	}
	p, err := r.draftQueued(ctx, k, tip)
	if errors.Is(err, errElsewhere) {
		return false, nil
	}
	if errors.Is(err, errNoChange) {
		return false, r.apply(ctx, holdUp{Empty: true})
	}
	if err == nil {
		err = r.publish(ctx, p, func(ctx context.Context) error { return r.takePlace(ctx, k) })
	}
	switch failed := r.failedEffect(tip); {
	case err == nil:
		return true, r.apply(ctx, holdUp{})
	case isWait(err):
		return false, cmp.Or(r.apply(ctx, holdUp{Waits: words.Line(engine.Explain(err).Message, 200)}), err)
	case failed != nil && failed.Attempt > attemptsUntold:
		return false, cmp.Or(r.apply(ctx, holdUp{Fails: failed.Result}), err)
	}
	return false, err
}

// failedEffect returns the effect of publishing that commit, if its last attempt failed.
func (r *round) failedEffect(commit string) *kernel.Effect {
	if p := r.proposal; p != nil && p.Commit == commit {
		if e := r.effect(p.ID); e != nil && e.Status == kernel.EffectFailed {
			return e
		}
	}
	return nil
}

func (r *round) isBackingOff(commit string) bool {
	e, p := r.failedEffect(commit), r.g.Project()
	every, _ := pollEvery(p) // the sync reports a bad one
	return e != nil && p.Now().Before(e.EndedAt.Add(min(every<<min(e.Attempt-1, 10), publishPatience)))
}

// openQueue returns the goal's queue, or nil if that has ended or is not in this clone.
func (r *round) openQueue(ctx context.Context) (*keeper, error) {
	q := r.queued()
	g, err := r.g.Project().Goal(engine.Selector{ID: q.Queue})
	if kernel.IsRefusal(err, kernel.CodeNotFound, engine.CodeGoalAmbiguous) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	k := &keeper{g: g, site: r.site}
	if err := k.load(); err != nil || k.goal.UID != q.QueueUID {
		return nil, err
	}
	if err := k.open(ctx); err != nil || k.goal.State.Closed() {
		return nil, err
	}
	return k, nil
}

// takePlace is the last thing before a push. It first frees the places that the forge shows to be free.
func (r *round) takePlace(ctx context.Context, k *keeper) (err error) {
	if k == nil {
		return nil
	}
	p := r.proposal
	m := takePlace{Issue: r.issue.Seen.Ref.Number, Ticket: r.queued().Ticket, Pull: p.Onto, Commit: p.Commit, Terms: p.Standing}
	if p.Onto == 0 {
		if err = k.reconcile(ctx); err == nil {
			m.After, err = k.lastPull(ctx, m.Issue)
		}
	}
	if err == nil {
		err = k.apply(ctx, m)
	}
	r.report.Changes = append(r.report.Changes, k.report.Changes...)
	return err
}

var (
	errNoChange  = errors.New("the branch has no change")
	errElsewhere = errors.New("another clone has the latest work")
)

// draftQueued works out what is to be published, and whether the standing approval covers that.
// Nothing in it comes from the caller, so an agent has no say in where it goes or what it says.
func (r *round) draftQueued(ctx context.Context, k *keeper, tip string) (p proposal, err error) {
	i, last, w := r.issue.Seen, cmp.Or(r.proposal, &proposal{}), r.fix()
	p = proposal{
		Remote: r.goal.Upstream.Remote, Owner: i.Ref.Owner, Branch: r.goal.Upstream.Branch, Commit: tip, Repo: i.Ref.Repo, Base: r.goal.Base,
		Title: words.Line(fmt.Sprintf("Fix issue %d: %s", i.Ref.Number, withoutReferences(i.Title)), 240), Draft: true, Exact: true,
	}
	base, published := landing.Upstream(r.g)
	p.Since = r.site.Ask(ctx, "merge-base", "--", base, tip)
	if w != nil {
		p.Onto = w.Seen.Ref.Number
	}
	a, err := readAccount(ctx, r.g, p, base)
	switch {
	case err != nil:
		return p, err
	case a.lacksWork():
		return p, errElsewhere
	case w == nil && a.isEmpty():
		return p, errNoChange
	}
	if p.Body = a.body() + fmt.Sprintf("\n\nFixes #%d", i.Ref.Number); w != nil {
		p.Title, p.Body = last.Title, ""
	}
	var protect []string
	if k != nil {
		protect = k.Terms.Protect
	}
	var shown []string // commits that the pull request has already
	if w != nil {
		shown = []string{published, w.Seen.Head}
	}
	doubts, err := a.doubts(ctx, protect, shown)
	if err != nil {
		return p, err
	}
	if err := r.g.Look(func(tx *kernel.Tx) error {
		p.Distrusted = r.isRejected(tx) || last.Distrusted && !last.isPublished(tx)
		p.Why = slices.DeleteFunc(slices.Clone(doubts), func(doubt string) bool { return wasLetThrough(tx, doubt) })
		return nil
	}); err != nil {
		return p, err
	}
	p.Why = append(p.Why, r.beyondTerms(ctx, k, p)...)
	if len(p.Why) > 0 {
		return p, nil
	}
	if k.standing.Status == kernel.Pending {
		return p, kernel.Refuse(kernel.CodeGatePending, "loopx gate list", "It waits for the approval %s of the goal %s.", k.standing.ID, k.g.ID())
	}
	p.Standing = extend.Mark(k.question())
	return p, nil
}

// wasLetThrough reports whether a commit was published under an approval that told of that very
// doubt. Only the owner's answer can say so, and no document that an agent could bring.
func wasLetThrough(tx *kernel.Tx, doubt string) (was bool) {
	tx.SettledGates(func(g *kernel.Gate) bool {
		was = isApproved(g) && g.Effect != "" && strings.Contains(g.Question, "\n- "+doubt+"\n") && (&proposal{ID: g.Effect}).isPublished(tx)
		return !was
	})
	return was
}

// beyondTerms says in what a proposal is not what the standing approval is about.
func (r *round) beyondTerms(ctx context.Context, k *keeper, p proposal) (why []string) {
	if k == nil {
		return []string{"its queue has ended"}
	}
	q, w, kept := r.queued(), r.fix(), cmp.Or(r.goal.KeepPassing, &kernel.Command{})
	remote, _ := r.remote(ctx, p.Remote) // the push reports one that is missing
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{k.standing == nil || k.standing.Status != kernel.Pending && !isApproved(k.standing), "the queue has no standing approval"},
		{p.Distrusted, "you rejected an earlier version"},
		{r.issue.Seen.State != "open", "the issue is closed"},
		{q.Asked != "" || !strings.EqualFold(q.Label, k.Terms.Label), "the issue is not queued by the label " + k.Terms.Label},
		{!p.Repo.Is(k.about.Repo) || !k.isRepo(ctx, remote.Repo) || p.Base != k.Terms.Base || p.Branch != issueBranch(r.issue.Seen.Ref.Number), "its repository, remote, branch or base is not the queue's"},
		{k.Check != nil && (kept.Run != k.Check.Run || kept.Author != k.Check.Author && kept.Author != kernel.Owner), "its goal does not keep the queue's check passing"},
		{w != nil && !w.Seen.Draft, "the pull request is no longer a draft"},
	} {
		if rule.broken {
			why = append(why, rule.text)
		}
	}
	return why
}

// withoutReferences keeps a stranger's title from closing other issues, or calling on people.
func withoutReferences(title string) string {
	var b strings.Builder
	title = strings.ToValidUTF8(title, "")
	for i, c := range title {
		b.WriteRune(c)
		if rest := title[i+utf8.RuneLen(c):]; c == '@' && rest != "" || (c == '#' || c == '!') && rest != "" && '0' <= rest[0] && rest[0] <= '9' || c == ':' && strings.HasPrefix(rest, "//") {
			b.WriteByte(' ')
		}
	}
	return b.String()
}
