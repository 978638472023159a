package issuefix

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const kindIssue = "issue"

// The ids of the todos of a goal that is made from an issue.
const (
	stepReproduce = "reproduce"
	stepFix       = "fix"
	stepVerify    = "verify"
	stepOpen      = "open-pr"
	stepReview    = "review"
	stepClose     = "close-out"
)

func steps() []string {
	return []string{stepReproduce, stepFix, stepVerify, stepOpen, stepReview, stepClose}
}

// issue is the document of the goal's issue.
type issue struct {
	Seen issueSeen `yaml:"seen"`
	// Gate asks what follows its being closed with no fix of the goal's.
	Gate string `yaml:"gate,omitempty"`
	// Ended says that it is closed out or dropped, and no longer read.
	Ended bool `yaml:"ended,omitempty"`
	// Queued is set if a queue started the goal.
	Queued *queued         `yaml:"queued,omitempty"`
	Rest   yamldoc.Unknown `yaml:",inline"`
}

type issueSeen struct {
	Ref      forge.Ref `yaml:",inline"`
	GitHubID int64     `yaml:"github_id"`
	URL      string    `yaml:"url"`
	State    string    `yaml:"state"`
	// Title is kept for a queued issue, whose pull request is named after it.
	Title string          `yaml:"title,omitempty"`
	Text  string          `yaml:"text"`
	Rest  yamldoc.Unknown `yaml:",inline"`
}

func (*issue) Key() kernel.Key { return kernel.Key{Kind: kindIssue} }

func (i *issue) Validate() error {
	if !i.Seen.Ref.Valid() || i.Seen.Ref.Number <= 0 {
		return errors.New("the issue lacks its repository or number")
	}
	return nil
}

// observeIssue records a read of the goal's issue, and ends the steps that GitHub shows to be done.
type observeIssue struct {
	// Seen is nil if the issue was not read.
	Seen    *issueSeen `yaml:"seen,omitempty" scrub:"mask"`
	Private bool       `yaml:"private,omitempty"`
	// Partial says that the pull requests were not all read, so a closed issue may have been fixed.
	Partial bool `yaml:"partial,omitempty"`
	// Vetting goes with Seen for a queued issue.
	Vetting *vetting `yaml:"vetting,omitempty"`
}

func (observeIssue) Name() string { return "issue.observe" }

func (observeIssue) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m observeIssue) Apply(tx *kernel.Tx) error { return m.observe(tx, &issue{}) }

// observe begins with first if the goal has no issue yet.
func (m observeIssue) observe(tx *kernel.Tx, first *issue) (err error) {
	s := stateIn(tx)
	if s.issue == nil && m.Seen == nil {
		return errNoIssue(s.goal)
	}
	i, news := cmp.Or(s.issue, first), "it has changed"
	if i.Queued != nil && m.Seen != nil && m.Vetting == nil {
		return kernel.Invalid("A queued issue's text is taken in only with word of who stands behind it.")
	}
	if s.issue == nil {
		news = "take in its text"
		tx.Park(stepReview, "there is no pull request yet; `loopx pr sync` finds one that was opened by hand")
		tx.Park(stepClose, "loopx does this after the merge")
	}
	if m.Seen != nil {
		m.record(tx, i)
	}
	switch fix := s.fix(); {
	case i.Ended:
	case fix != nil && fix.Seen.State == forge.PullMerged:
		news = cmp.Or(m.closeOut(tx, s, fix.Seen), news)
	default:
		if fix != nil && fix.Seen.State == forge.PullOpen && opened(tx, s, fix.Seen) {
			news = "PR " + fix.Seen.Ref.String() + " is open for it"
		}
		var asked string
		if i.Queued != nil && m.Seen != nil {
			asked, err = i.hold(tx, *m.Vetting)
			news = cmp.Or(asked, news)
		}
		if !m.Partial && !i.Ended && err == nil {
			asked, err = i.askOwner(tx)
		}
		news = cmp.Or(asked, news)
	}
	extend.Conclude(tx, "", "issue %s: %s", i.Seen.Ref, news)
	return err
}

func (m observeIssue) record(tx *kernel.Tx, i *issue) {
	old, now := i.Seen, *m.Seen
	if m.Private {
		findings.NotePrivate(tx, now.Ref.Repo)
	}
	if now.Ref == old.Ref && now.URL == old.URL && now.State == old.State && now.Text == old.Text {
		return
	}
	now.Rest = old.Rest
	i.Seen = now
	tx.Put(i)
	for _, id := range []string{stepReproduce, stepFix} {
		if t := extend.Unfinished(tx, id); t != nil {
			own, _, _ := strings.Cut(t.Text, "\n"+forge.QuoteStart)
			tx.Reword(t, own+"\n"+words.Cut(now.Text, 4000))
		}
	}
}

// opened ends the step of opening the pull request, and whatever was still asked about it.
func opened(tx *kernel.Tx, s state, pull snapshot) bool {
	if p := s.proposal; p != nil && p.Onto == 0 {
		extend.Withdraw(tx, tx.Gate(p.ID), "the pull request was opened another way")
		if e := tx.Effect(p.ID); e != nil && e.Status != kernel.EffectNotHappened && p.Branch == pull.Branch {
			_ = kernel.EndEffect{Key: p.ID, Attempt: e.Attempt, Status: kernel.EffectDone, Result: pull.URL}.Apply(tx) // the effect exists
		}
	}
	t := extend.Unfinished(tx, stepOpen)
	if t == nil {
		return false
	}
	attested := tx.Attest(t, findings.System, kernel.Evidence{Type: typePull, Value: pull.URL, Detail: "opened"})
	return tx.Confirm(t, findings.System, false) == nil || attested
}

// closeOut ends every step on the merge, and the goal if nothing else is left.
func (m observeIssue) closeOut(tx *kernel.Tx, s state, pull snapshot) string {
	i := s.issue
	i.Queued.retireGates(tx, "the fix is merged")
	opened(tx, s, pull)
	if s.proposal != nil {
		tx.RetireGate(tx.Gate(s.proposal.ID), "the fix is merged")
	}
	if i.Gate != "" {
		extend.Withdraw(tx, tx.Gate(i.Gate), "the fix is merged")
	}
	standing := "is closed as " + i.Seen.State
	if i.Seen.State == "open" {
		standing = "was still open when last read"
	}
	for _, id := range steps() {
		t := extend.Unfinished(tx, id)
		if t == nil {
			continue
		}
		tx.Attest(t, findings.System, pull.standing())
		if id == stepClose {
			tx.Attest(t, findings.System, kernel.Evidence{Type: typeIssue, Value: i.Seen.URL, Detail: standing})
		}
		if no := tx.Confirm(t, findings.System, true); no != nil {
			noteIf(tx, no)
			return "its fix is merged, but " + id + " is held back"
		}
	}
	i.Ended = true
	tx.Put(i)
	tx.ConfirmGoal(pull.Ref.String() + " is merged")
	return "close out; its fix is merged, and it " + standing
}

// askOwner asks what follows an issue that was closed with no fix of the goal's, and acts on the answer.
func (i *issue) askOwner(tx *kernel.Tx) (news string, err error) {
	var g *kernel.Gate
	if i.Gate != "" {
		g = tx.Gate(i.Gate)
	}
	switch {
	case i.Seen.State == "open" && g != nil:
		extend.Withdraw(tx, g, "the issue is open again")
		i.Gate, news = "", "reopened"
	case i.Seen.State == "open":
		return "", nil
	case g == nil:
		news = "closed as " + i.Seen.State + ", and not by this goal"
		i.Gate, err = ask(tx, "issue-closed", i.Seen.URL+" is closed as "+i.Seen.State+", and not by a pull request of this goal. Drop this work, or retry it anyway?")
	case g.Answer == answerDrop:
		return "dropped", dropSteps(tx, "the issue was closed")
	default:
		return "", nil
	}
	tx.Put(i)
	return news, err
}

func dropSteps(tx *kernel.Tx, why string) error {
	s, last := stateIn(tx), steps()
	if s.proposal != nil {
		tx.RetireGate(tx.Gate(s.proposal.ID), why)
	}
	s.issue.Queued.retireGates(tx, why)
	s.issue.Ended = true
	tx.Put(s.issue)
	slices.Reverse(last)
	return drop(tx, why, last...)
}
