package issuefix

import (
	"cmp"
	"context"
	"errors"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/effect"
	"loopx/internal/forge"
	"loopx/internal/git/transport"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// pushPatience is how long the remote or a pre-push hook may be silent.
	pushPatience = 2 * time.Minute
	// publishPatience bounds one attempt to push and open a pull request.
	publishPatience = 20 * time.Minute
	// settleTime is how long the request of a process that was killed may still be at work on the forge.
	settleTime = 3 * time.Second
)

func (r *round) gitRemote(name string) transport.Remote {
	p := r.g.Project()
	patience, _ := p.RemoteTimeout() // `loopx sync` reports a bad one
	return transport.Remote{Repo: p.Repo(), Name: name, Patience: cmp.Or(patience, pushPatience)}
}

// push sends a commit to the proposal's branch.
func (r *round) push(ctx context.Context, commit string) error {
	p := r.proposal
	if _, err := r.remote(ctx, p.Remote); err != nil {
		return err
	}
	err := r.gitRemote(p.Remote).Push(ctx, "", commit+":refs/heads/"+p.Branch)
	switch failure, failed := errors.AsType[*transport.Failure](err); {
	case !failed:
		return err
	case failure.Kind == transport.Silent:
		return kernel.Refuse(engine.CodeUnreachable, r.again(), "The push to %s %s. LOOPX_REMOTE_TIMEOUT sets another span.", p.Remote, failure.Cause)
	}
	return kernel.Refuse(engine.CodeFailed, r.again(), "The push to %s failed. loopx forces none: if %s has moved there, merge it in first. %s", p.Remote, p.Branch, err)
}

// effect returns the goal's effect with that key, or nil.
func (r *round) effect(key string) *kernel.Effect {
	e, _ := engine.Read(r.g, func(tx *kernel.Tx) (*kernel.Effect, error) { return tx.Effect(key), nil }) // the next move reports a goal that cannot be read
	return e
}

// publication is one call's attempt at a proposal.
type publication struct {
	*round
	client forge.Client
	// pull is the pull request, once it is found or made.
	pull forge.Pull
}

// publish asks for a proposal's approval unless a standing one covers it, and then pushes it and
// opens its pull request, once. before, if set, has the last word once nothing else keeps it.
func (r *round) publish(ctx context.Context, draft proposal, before func(context.Context) error) (err error) {
	c := &publication{round: r}
	if c.client, err = r.site.Client(ctx, draft.Repo); err != nil {
		return err
	}
	if draft.Onto != 0 {
		c.pull.Ref = forge.Ref{Repo: draft.Repo, Number: draft.Onto}
		err = c.carryOut(ctx, draft, before)
	} else if err = c.find(ctx, &draft); err == nil && c.pull.Number == 0 {
		err = c.carryOut(ctx, draft, before)
	} else if err == nil {
		err = c.adopt(ctx)
	}
	if err == nil && c.pull.Number == 0 { // another call has opened it meanwhile
		err = c.find(ctx, r.proposal)
	}
	if err != nil || c.pull.Number == 0 {
		return err
	}
	if !r.closed() {
		return r.observe(ctx, c.pull.Ref, func(forge.Pull) bool { return true })
	}
	m, err := r.read(ctx, c.pull.Ref, nil) // a complete goal takes no todo, so it is only shown
	if err == nil && r.find(func(w *watched) bool { return w.Seen.is(m.Seen) }) == nil {
		r.pulls = append(r.pulls, &watched{Seen: m.Seen, SeenAt: m.ReadAt})
		r.report.Notes = append(r.report.Notes, "the goal is complete, so it does not follow "+m.Seen.Ref.String())
	}
	return err
}

// find looks for the pull request that a proposal would open.
func (c *publication) find(ctx context.Context, p *proposal) error {
	pulls, err := c.client.PullsFrom(ctx, p.Repo, p.Owner, p.Branch)
	for _, found := range pulls {
		if p.fulfilledBy(found) && c.round.find(func(w *watched) bool { return w.Settled && w.Seen.Ref.Is(found.Ref) }) == nil {
			c.pull = found
			break
		}
	}
	return err
}

// adopt ends the effect that was cut short after it had opened the pull request.
func (c *publication) adopt(ctx context.Context) error {
	p := c.proposal
	if p == nil || p.Branch != c.pull.Branch || p.Commit != c.pull.Head {
		return nil
	}
	if e := c.effect(p.ID); e != nil && e.Attempt > 0 && e.Status != kernel.EffectNotHappened {
		return c.apply(ctx, kernel.EndEffect{Key: p.ID, Attempt: e.Attempt, Status: kernel.EffectDone, Result: c.pull.URL})
	}
	return nil
}

func (c *publication) readBack(ctx context.Context) (result string, happened bool, err error) {
	p := c.proposal
	if p.Onto != 0 {
		tips, err := c.gitRemote(p.Remote).Tips(ctx, "refs/heads/"+p.Branch)
		return "", c.within(ctx, p.Commit, string(tips["refs/heads/"+p.Branch])), err
	}
	if e := c.effect(p.ID); e != nil && e.Status == kernel.EffectIntended {
		_ = proc.Sleep(ctx, settleTime) // the search reports an interrupt
	}
	err = c.find(ctx, p)
	return c.pull.URL, c.pull.Number != 0, err
}

func (c *publication) carryOut(ctx context.Context, draft proposal, before func(context.Context) error) error {
	if err := c.apply(ctx, propose{draft}); err != nil {
		return err
	}
	s, err := readState(c.g)
	if err != nil {
		return err
	}
	p := s.proposal // as it is stored and approved, with no local path in its text
	if p == nil || p.Commit != draft.Commit || p.Standing != draft.Standing {
		return kernel.Refuse(kernel.CodeNotReady, c.again(), "Nothing was published: a peer has proposed something else meanwhile.")
	}
	c.state = s
	e := effect.Effect{Key: p.ID, Gate: p.ID, Question: p.question(), Action: p.action(), Readback: c.readBack}
	if p.Standing != "" {
		e.Gate = ""
	}
	if before != nil {
		// The effect would find the same, but an approval that came in between must not get past before.
		due, err := engine.Read(c.g, func(tx *kernel.Tx) (bool, error) {
			if e.Gate != "" && !isApproved(tx.Gate(e.Gate)) {
				return false, kernel.Refuse(kernel.CodeGatePending, "loopx gate show "+e.Gate, "It needs an approval of its own, %s, since %s.", e.Gate, words.List(p.Why, 3))
			}
			if no := tx.WhyNotAct("The push"); no != nil {
				return false, no
			}
			return !p.isPublished(tx), nil
		})
		if err == nil && due {
			err = before(ctx)
		}
		if err != nil {
			return err
		}
	}
	var cause error
	e.Do = func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, publishPatience)
		defer cancel()
		if cause = c.push(ctx, p.Commit); cause != nil || p.Onto != 0 {
			return "pushed " + forge.Short(p.Commit), cause
		}
		c.pull, cause = c.client.Create(ctx, p.Repo, p.newPull())
		return c.pull.URL, cause
	}
	result, err := effect.Run(ctx, c.g, e)
	if err != nil && cause != nil && engine.Explain(err).Code == kernel.CodeEffectFailed { // the readback makes it safe to try again
		return kernel.Refuse(engine.Explain(cause).Code, c.again(), "%s", cause)
	}
	if err == nil && result.Ran && p.Exact {
		c.report.Changes = append(c.report.Changes, "push "+forge.Short(p.Commit)+" to "+p.Branch)
	}
	return err
}
