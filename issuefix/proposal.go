package issuefix

import (
	"cmp"
	"errors"
	"fmt"

	"loopx/internal/forge"
	"loopx/internal/proc"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const kindProposal = "proposal"

// proposal is what the goal last set out to publish.
type proposal struct {
	// ID is both the approval's id and the effect's key. It follows from all the rest.
	ID     string `yaml:"id,omitempty"`
	Remote string `yaml:"remote"`
	// Owner owns the repository or fork that Remote stands for.
	Owner string `yaml:"owner"`
	// Fork is that fork's name.
	Fork   string     `yaml:"fork,omitempty"`
	Branch string     `yaml:"branch"`
	Commit string     `yaml:"commit"`
	Repo   forge.Repo `yaml:"repo,flow"`
	Base   string     `yaml:"base"`
	Title  string     `yaml:"title"`
	Body   string     `yaml:"body"`
	Draft  bool       `yaml:"draft,omitempty"`

	// Exact says that the approval covers this commit and no later one. Lead is then the caller's
	// part of the body, and Onto the pull request, if that is open already.
	Exact bool   `yaml:"exact,omitempty"`
	Lead  string `yaml:"lead,omitempty"`
	Onto  int    `yaml:"onto,omitempty"`
	// Since is the commit at which it parts from the base, if this clone knows that.
	Since string `yaml:"since,omitempty"`

	// The rest is for a queued issue. Standing is a hash of the standing approval's question, if
	// that covers it. Otherwise Why says why not.
	Standing string   `yaml:"standing,omitempty"`
	Why      []string `yaml:"why,omitempty" scrub:"mask"`
	// Distrusted says that the owner has rejected a proposal, and approved none since.
	Distrusted bool            `yaml:"distrusted,omitempty"`
	Rest       yamldoc.Unknown `yaml:",inline"`
}

func (*proposal) Key() kernel.Key { return kernel.Key{Kind: kindProposal} }

func (p *proposal) Validate() error {
	if p.ID == "" || !p.Repo.Valid() || p.Remote == "" || p.Branch == "" || p.Commit == "" {
		return errors.New("the proposal lacks its id, repository, remote, branch or commit")
	}
	return nil
}

// action is all that the approval covers.
func (p *proposal) action() string {
	if p.Onto != 0 {
		return fmt.Sprintf("push %s to %s as %s:%s, which is the pull request #%d of %s/%s.", p.Commit, p.Remote, p.Owner, p.Branch, p.Onto, p.Repo.Host, p.Repo)
	}
	kind := "a pull request"
	if p.Draft {
		kind = "a draft pull request"
	}
	return fmt.Sprintf("push %s to %s as %s:%s, and open %s into %s of %s/%s.\nTitle: %s\n%s",
		p.Commit, p.Remote, p.Owner, p.Branch, kind, p.Base, p.Repo.Host, p.Repo, p.Title, p.Body)
}

// fulfilledBy reports whether a pull request from the proposal's branch is the one
// proposed, and not an old one from a branch of the same name.
func (p *proposal) fulfilledBy(pull forge.Pull) bool {
	return p.newPull().OpenAs(pull) || pull.State != forge.PullOpen && pull.Head == p.Commit
}

func (p *proposal) newPull() forge.NewPull {
	return forge.NewPull{Owner: p.Owner, Fork: p.Fork, Branch: p.Branch, Base: p.Base, Title: p.Title, Body: p.Body, Draft: p.Draft}
}

func (p *proposal) question() string {
	if !p.Exact {
		return "May loopx publish this fix? Approving also lets it push later commits to the same branch while the pull request is open."
	}
	text := fmt.Sprintf("May loopx publish this? The approval covers just this commit and this text. See it with `git diff %s...%s`.", proc.Quote(cmp.Or(p.Since, p.Base)), p.Commit)
	if len(p.Why) > 0 {
		text += "\nThe standing approval does not cover it, since:\n" + bullets(p.Why, "")
	}
	return text
}

func (p *proposal) isPublished(tx *kernel.Tx) bool {
	if p.ID == "" {
		return false
	}
	e := tx.Effect(p.ID)
	return e != nil && e.Status == kernel.EffectDone
}

// isRejected reports whether the owner has rejected the goal's last proposal.
func (s state) isRejected(tx *kernel.Tx) bool {
	return s.proposal != nil && tx.Gate(s.proposal.ID) != nil && tx.Gate(s.proposal.ID).Answer == kernel.Reject
}

// propose puts a proposal in the place of the last, and asks the owner to approve it unless a
// standing approval covers it. That is not taken on this move's word: each push is held to the queue's own gate.
type propose struct {
	Proposal proposal `yaml:"proposal"`
}

func (propose) Name() string { return "pr.propose" }

func (propose) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: []string{"id"}}
}

func (m propose) Apply(tx *kernel.Tx) error {
	s, p := stateIn(tx), m.Proposal
	// A retry after a closed pull request is a new effect, as is one after a withdrawn approval.
	for n := len(s.pulls); p.ID == "" || tx.Gate(p.ID) != nil && tx.Gate(p.ID).Status == kernel.Withdrawn; n++ {
		parts := []string{p.action(), fmt.Sprint(n)}
		if p.Exact {
			parts = append(append(parts, p.Standing, p.Fork), p.Why...)
		}
		p.ID = "open-pr-" + extend.Mark(parts...)[:8]
	}
	if old := s.proposal; old != nil && old.ID == p.ID {
		tx.Say("%s is already asked for", p.ID)
		return nil
	} else if old != nil {
		tx.RetireGate(tx.Gate(old.ID), "replaced by "+p.ID)
		p.Rest = old.Rest
	}
	tx.Put(&p)
	if p.Standing != "" {
		tx.Say("propose %s: publish %s as %s, under the standing approval", p.ID, forge.Short(p.Commit), p.Branch)
		return nil
	}
	if tx.Gate(p.ID) == nil { // with no approval yet, an intent only asks for one
		if err := (kernel.IntendEffect{Key: p.ID, Action: p.action(), Gate: p.ID, Question: p.question()}).Apply(tx); err != nil {
			return err
		}
		if g, t := tx.Gate(p.ID), extend.Unfinished(tx, stepOpen); t != nil && s.issue != nil {
			tx.HoldBack(g, t)
		}
	}
	tx.Result.Refusal = nil
	then := "and open a PR"
	if p.Onto != 0 {
		then = fmt.Sprint("for PR #", p.Onto)
	}
	extend.Conclude(tx, "", "ask %s: publish %s as %s, %s", p.ID, forge.Short(p.Commit), p.Branch, then)
	return nil
}
