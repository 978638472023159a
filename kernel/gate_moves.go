package kernel

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// AddGate asks a question. With neither Blocks nor NonBlocking it blocks the whole goal.
type AddGate struct {
	ID          string   `yaml:"id,omitempty"`
	Question    string   `yaml:"question"`
	Options     []string `yaml:"options,omitempty"`
	Approval    bool     `yaml:"approval,omitempty"`
	Blocks      []string `yaml:"blocks,omitempty"`
	NonBlocking bool     `yaml:"non_blocking,omitempty"`
	Fallback    string   `yaml:"fallback,omitempty"`
	ClearsWhen  string   `yaml:"clears_when,omitempty" scrub:"command"`
	Report      Report   `yaml:"report,omitempty"`
}

// Name implements [Move].
func (AddGate) Name() string { return "gate.add" }

// Traits implements [Move].
func (AddGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherEvidence, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// WithReport implements [Reporting].
func (m AddGate) WithReport(fill func(todo *string, fence int, report *Report)) Move {
	fill(new(string), 0, &m.Report)
	return m
}

// Pinned implements [Pinnable].
func (m AddGate) Pinned(_ []*Todo, gate string) Move {
	m.ID = gate
	return m
}

// Apply implements [Move]. Asking what is already pending changes nothing.
func (m AddGate) Apply(tx *Tx) error {
	if err := cmp.Or(tx.needOpenGoal(), m.check(tx)); err != nil {
		return err
	}
	g, err := m.build(tx)
	if err != nil {
		return err
	}
	twin := tx.Gate(g.ID)
	if m.ID == "" {
		twin = tx.findGate(pendingList, g.sameQuestion)
	}
	if twin != nil {
		if !g.sameQuestion(twin) {
			return Refuse(CodeAlreadyExists, "loopx gate show "+g.ID, "The gate %s exists, and asks something else. Choose another id.", g.ID)
		}
		tx.Result.GateID = twin.ID
		tx.Say("%s already asks this, and is %s", twin.ID, twin.Status)
		return nil
	}
	for _, e := range m.Report.entries() {
		g.Evidence = tx.appendEntry(g.Evidence, e)
	}
	tx.put(g)
	tx.markProgress()
	tx.Result.GateID = g.ID
	if g.Kind == Approval && tx.in.Actor.IsOwner() {
		tx.showWhole(tx.Subject(g))
	}
	tx.Say("ask %s: %s", g.ID, g.Question)
	return nil
}

func (m AddGate) check(tx *Tx) error {
	switch {
	case blank(m.Question):
		return Invalid("A gate needs a question.")
	case m.NonBlocking && len(m.Blocks) > 0:
		return Invalid("A gate cannot both block todos and be non-blocking.")
	case m.Approval && slices.ContainsFunc(m.Options, func(o string) bool { return parseApproval(o) == "" }):
		return Invalid("An approval is answered with %s or %s, so it takes no other options. Ask a question to offer a choice.", Approve, Reject)
	case m.Approval && !blank(m.ClearsWhen):
		if err := tx.needOwner("let an approval clear itself"); err != nil {
			return err
		}
	}
	return checkGateID(m.ID)
}

// checkGateID refuses a chosen id that is unfit, or is kept for loopx's own gates.
func checkGateID(id string) error {
	for _, prefix := range []string{stalledPrefix, stoppedPrefix, doubtPrefix} {
		if strings.HasPrefix(id, prefix) {
			return Invalid("Gate ids that start with %q are kept for the brakes and for effects. Choose another.", prefix)
		}
	}
	return checkIDs("gate", optional(id)...)
}

func (m AddGate) build(tx *Tx) (*Gate, error) {
	g := &Gate{
		ID: m.ID, Kind: Question, Question: m.Question, Options: slices.DeleteFunc(slices.Clone(m.Options), blank), Status: Pending,
		WholeGoal: len(m.Blocks) == 0 && !m.NonBlocking, ClearsWhen: tx.NewCommand(m.ClearsWhen),
		AskedBy: tx.in.Actor.ID, AskedAt: tx.Now(),
	}
	if m.ID == "" {
		g.ID = tx.NewID(KindGate, "gate")
	}
	if m.Approval {
		g.Kind, g.Options = Approval, []string{Approve, Reject}
	}
	var err error
	if g.Blocks, err = tx.todoIDs(m.Blocks); err != nil {
		return nil, err
	}
	if m.Fallback != "" {
		fallback, err := tx.FindTodo(m.Fallback)
		if err != nil {
			return nil, err
		}
		g.Fallback = fallback.ID
		if slices.Contains(g.Blocks, g.Fallback) {
			return nil, Invalid("%s cannot be both blocked by the gate and its fallback.", g.Fallback)
		}
	}
	return g, nil
}

// sameQuestion reports whether two gates put the same question to the same effect.
func (g *Gate) sameQuestion(o *Gate) bool {
	return g.Kind == o.Kind && g.Question == o.Question && g.WholeGoal == o.WholeGoal && g.Fallback == o.Fallback &&
		g.ClearsWhen.line() == o.ClearsWhen.line() && slices.Equal(g.Blocks, o.Blocks) && slices.Equal(g.Options, o.Options)
}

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

// WithdrawGate takes a gate back. An agent may withdraw its own pending question.
type WithdrawGate struct {
	Gate   string `yaml:"gate"`
	Reason string `yaml:"reason,omitempty"`
}

// Name implements [Move].
func (WithdrawGate) Name() string { return "gate.withdraw" }

// Traits implements [Move].
func (WithdrawGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// Pinned implements [Pinnable].
func (m WithdrawGate) Pinned(_ []*Todo, gate string) Move {
	m.Gate = gate
	return m
}

// Apply implements [Move].
func (m WithdrawGate) Apply(tx *Tx) error {
	g, err := tx.FindGate(m.Gate)
	if err != nil {
		return err
	}
	tx.Result.GateID = g.ID
	if err := cmp.Or(tx.needAnswerer(g), tx.needAuthor(g.AskedBy, "withdraw another's question")); err != nil {
		return err
	}
	if g.Status == Withdrawn {
		tx.Say("%s is already withdrawn", g.ID)
		return nil
	}
	if !g.isBlocking() {
		return Refuse(CodeNotReady, "loopx gate show "+g.ID, "%s is answered, so there is nothing to withdraw.", g.ID)
	}
	tx.settleGate(g, Withdrawn, "")
	g.Note = m.Reason
	if g.Kind == Brake {
		tx.liftBrake(g)
	}
	tx.Say("withdraw %s: %s%s", g.ID, tx.in.Actor.ID, inParens(m.Reason))
	return nil
}

// CheckGate runs a pending gate's own check, and clears the gate if that passes.
// A check that fails changes nothing.
type CheckGate struct {
	Gate string `yaml:"gate"`
}

// Name implements [Move].
func (CheckGate) Name() string { return "gate.check" }

// Traits implements [Move].
func (CheckGate) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m CheckGate) Apply(tx *Tx) error {
	g, err := tx.FindGate(m.Gate)
	if err != nil {
		return err
	}
	tx.Result.GateID = g.ID
	if g.ClearsWhen == nil {
		return Refuse(CodeNotReady, "loopx gate show "+g.ID, "%s has no check: it waits for an answer.", g.ID)
	}
	if g.Status != Pending {
		tx.Say("%s is already %s", g.ID, g.Status)
		return nil
	}
	if g.Kind == Approval { // the owner left to the check only what it was about then
		g.Covers = stored(tx.covers(g))
		if changed := tx.unapproved(g, g.Covers); len(changed) > 0 {
			tx.Say("%s stays pending until the owner answers: %s", g.ID, describeChanges(g.Covers, changed))
			return nil
		}
	}
	result := tx.poll(g.ClearsWhen, g.ID)
	if !result.Passed() {
		tx.Say("%s stays pending: its check gave %s", g.ID, result.Ending())
		return nil
	}
	answer := "cleared"
	if g.Kind == Approval {
		answer = Approve
	}
	tx.settleGate(g, Answered, answer)
	g.Cleared, g.Person = true, ""
	if g.Kind == Approval {
		g.Digest = Subject{Gate: g.ID, Parts: g.Covers}.Digest()
	}
	g.Evidence = tx.appendEntry(g.Evidence, tx.checkEvidence(g.ClearsWhen, result))
	tx.Say("clear %s: its check passed", g.ID)
	return nil
}
