package issuefix

import (
	"errors"
	"fmt"

	"loopx/internal/forge"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const kindProposal = "proposal"

// proposal is the pull request that the owner was last asked to approve.
type proposal struct {
	// ID is both the approval's id and the effect's key. It follows from all the rest.
	ID     string `yaml:"id,omitempty"`
	Remote string `yaml:"remote"`
	// Owner owns the repository or fork that Remote stands for.
	Owner  string          `yaml:"owner"`
	Branch string          `yaml:"branch"`
	Commit string          `yaml:"commit"`
	Repo   forge.Repo      `yaml:"repo,flow"`
	Base   string          `yaml:"base"`
	Title  string          `yaml:"title"`
	Body   string          `yaml:"body"`
	Draft  bool            `yaml:"draft,omitempty"`
	Rest   yamldoc.Unknown `yaml:",inline"`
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
	return pull.State == forge.PullOpen || pull.Head == p.Commit
}

const question = "May loopx publish this fix? Approving also lets it push later commits to the same branch while the pull request is open."

// propose asks the owner to approve a pull request, in place of any that was asked for before.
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
		p.ID = "open-pr-" + extend.Mark(p.action(), fmt.Sprint(n))[:8]
	}
	if old := s.proposal; old != nil && old.ID == p.ID {
		tx.Say("%s is already asked for", p.ID)
		return nil
	} else if old != nil {
		tx.RetireGate(tx.Gate(old.ID), "replaced by "+p.ID)
		p.Rest = old.Rest
	}
	tx.Put(&p)
	if tx.Gate(p.ID) == nil { // with no approval yet, an intent only asks for one
		if err := (kernel.IntendEffect{Key: p.ID, Action: p.action(), Gate: p.ID, Question: question}).Apply(tx); err != nil {
			return err
		}
		if g, t := tx.Gate(p.ID), tx.Todo(stepOpen); t != nil {
			tx.HoldBack(g, t)
		}
	}
	tx.Result.Refusal = nil
	extend.Conclude(tx, "", "ask %s: publish %s as %s, and open a PR", p.ID, forge.Short(p.Commit), p.Branch)
	return nil
}
