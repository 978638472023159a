package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// parseApproval reads an answer to an approval, and gives "" for one that is neither.
func parseApproval(answer string) string {
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case Approve, "approved", "yes":
		return Approve
	case Reject, "rejected", "no":
		return Reject
	}
	return ""
}

// AnswerGate answers a gate. An agent may relay the answer to a pending question;
// all else is the owner's, who may also answer again.
type AnswerGate struct {
	Gate   string `yaml:"gate"`
	Answer string `yaml:"answer"`
	Note   string `yaml:"note,omitempty"`
	// Via names the way by which the owner's answer came from afar. Such an answer
	// counts only for a gate that is pending, and has been since AskedAt if that is given.
	Via     string    `yaml:"via,omitempty"`
	AskedAt time.Time `yaml:"asked_at,omitempty"`
	// Seen is the digest of the [Subject] that was read. Without one, [Input.Known] stands for that.
	Seen string `yaml:"seen,omitempty"`
	// Unanswered says that the gate was pending when it was read. Then only a rejection overturns an answer.
	Unanswered bool `yaml:"unanswered,omitempty"`
}

// Name implements [Move].
func (AnswerGate) Name() string { return "gate.answer" }

// Traits implements [Move].
func (AnswerGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayPinned, Relay: ByRunner, Sets: []string{"answer"}}
}

// Pinned implements [Pinnable].
func (m AnswerGate) Pinned(_ []*Todo, gate string) Move {
	m.Gate = gate
	return m
}

// Apply implements [Move].
func (m AnswerGate) Apply(tx *Tx) error {
	g, err := tx.FindGate(m.Gate)
	if err != nil {
		return err
	}
	tx.Result.GateID = g.ID
	if err := cmp.Or(tx.needAnswerer(g), m.needAsNoticed(tx, g)); err != nil {
		return err
	}
	answer, err := g.parseAnswer(m.Answer)
	switch {
	case err != nil:
		return err
	case m.Seen != "" && (len(m.Seen) != hashLength || !isHex(m.Seen)):
		return Refuse(CodeGateChanged, "loopx gate show "+g.ID, "%s is not answered: %q is not its digest, which has %d hex digits.", g.ID, words.Line(m.Seen, 80), hashLength)
	case g.Answer == answer && (m.Note == "" || m.Note == g.Note) && (!g.Relayed || !tx.in.Actor.IsOwner()):
		tx.Say("%s is already answered: %s", g.ID, answer)
		if g.isApproved() {
			tx.Result.Digest, tx.Result.Covers = g.Digest, listParts(g.Covers)
		}
		if m.Seen == "" || m.Seen == g.Digest {
			return nil
		}
		return tx.needSeen(g, tx.Subject(g), answer, m.Seen)
	case g.Status == Withdrawn, (g.Kind == Brake || g.isEffectQuestion()) && g.Status != Pending:
		return Refuse(CodeNotReady, "loopx gate show "+g.ID, "%s is %s%s, and takes no answer now.", g.ID, g.Status, inParens(g.Note))
	case g.Status == Answered && m.Unanswered && g.Answer != answer && (g.Kind != Approval || answer != Reject):
		return Refuse(CodeGateChanged, "loopx gate show "+g.ID, "%s has been answered since it was shown, and that stands: %s%s.", g.ID, words.Line(g.Answer, 120), inParens(g.Note))
	case g.Status == Answered:
		if err := tx.needOwner("change an answer"); err != nil {
			return err
		}
	}
	subject := tx.Subject(g)
	if err := tx.needSeen(g, subject, answer, m.Seen); err != nil {
		return err
	}
	tx.settleGate(g, Answered, answer)
	tx.noteAnswered(g, subject)
	g.Note, g.Via, g.Relayed = m.Note, m.Via, !tx.in.Actor.IsOwner()
	if g.Kind == Brake {
		tx.liftBrake(g)
	}
	tx.adviseByAnswer(g)
	if g.isApproved() {
		tx.noteAllowed(g)
	}
	if g.Diff != "" {
		tx.releaseHeld(g)
	}
	if g.isEffectQuestion() {
		if err := tx.answerDoubt(g); err != nil {
			return err
		}
	}
	by := tx.in.Actor.ID
	if g.Relayed {
		by = "relayed by " + by
	} else if g.Via != "" {
		by += ", by " + g.Via
	}
	tx.Say("answer %s: %s (%s)", g.ID, words.Line(answer, 60), by)
	return nil
}

// needAnswerer refuses an agent all gates but plain questions.
func (tx *Tx) needAnswerer(g *Gate) error {
	if g.Kind == Question && !g.isEffectQuestion() || tx.in.Actor.IsOwner() {
		return nil
	}
	return Refuse(CodeOwnerOnly, "loopx quota should-run",
		"Only the owner may settle the %s %s, and this is the agent %s. They answer in their own terminal: loopx gate answer %s %s",
		g.Kind, g.ID, tx.in.Actor.ID, g.ID, strings.Join(g.Options, "|"))
}

// parseAnswer returns an answer as the gate spells it. A question takes words of the
// person's own as well as its options.
func (g *Gate) parseAnswer(answer string) (string, error) {
	answer = strings.TrimSpace(answer)
	if g.Kind == Approval {
		if v := parseApproval(answer); v != "" {
			return v, nil
		}
		return "", Invalid("%s is an approval: answer %s or %s, and give any reason with --note.", g.ID, Approve, Reject)
	}
	if answer == "" {
		return "", Invalid("The answer is empty.")
	}
	if g.Kind == Brake && slices.Contains(g.Options, dropAnswer) {
		switch only, begins := saysDrop(answer); {
		case only:
			return dropAnswer, nil
		case begins:
			return "", Invalid("Should it be dropped, or retried with those words? Answer %s or %s, with the words as a note.", g.Options[0], dropAnswer)
		}
	}
	if i := slices.IndexFunc(g.Options, func(o string) bool { return strings.EqualFold(o, answer) }); i >= 0 && !slices.Contains(g.Options, answer) {
		return g.Options[i], nil
	}
	return answer, nil
}

func (tx *Tx) settleGate(g *Gate, status GateStatus, answer string) {
	g.Status, g.Answer, g.Note, g.Relayed, g.Cleared = status, answer, "", false, false
	g.AnsweredBy, g.AnsweredAt, g.Person = tx.in.Actor.ID, tx.Stamp(), tx.in.Actor.Person
	g.Digest, g.Changed, g.Via = "", nil, ""
	tx.put(g)
	if g.Kind != Brake {
		tx.markProgress()
	}
	if g.Reopens && answer == Approve {
		for _, id := range g.Blocks {
			if t := tx.mustTodo(id, "Gate "+g.ID); t.Status == Blocked {
				tx.unclaim(t, Open)
			}
		}
	}
}
