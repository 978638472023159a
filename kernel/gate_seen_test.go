package kernel

import (
	"regexp"
	"slices"
	"testing"
)

func (s *story) digestOfGo() string {
	return look(s, func(tx *Tx) string { return tx.Subject(tx.Gate("go")).Digest() })
}

// asReleased leaves a gate as the first release stored it.
func (s *story) asReleased(gate string) {
	key := Key{KindGate, gate}
	s.state.docs[key] = regexp.MustCompile(`(?m)^(covers|digest):.*\n( .*\n|-.*\n)*`).ReplaceAll(s.state.docs[key], nil)
	fresh, err := s.state.rebuilt()
	equal(s, "error", err, nil)
	s.state = fresh
	equal(s, "what the release stored", len(s.gate(gate).Covers), 0)
}

var (
	askGo     = AddGate{ID: "go", Question: "Go?", Approval: true, Blocks: []string{"a"}}
	approveGo = AnswerGate{Gate: "go", Answer: Approve}
	rewordA   = EditTodo{Todo: "a", Text: new("Deploy to production")}
)

// importing is a move that imports its documents.
type importing struct {
	Handoff
	docs []Document
}

func (m importing) Apply(tx *Tx) error {
	_, err := tx.Import(m.docs)
	tx.Say("import")
	return err
}

// news rewords a todo, as a capability does with what it reads outside.
type news struct{ Handoff }

func (news) Apply(tx *Tx) error {
	tx.Reword(tx.Todo("a"), "Deploy to production")
	tx.Say("news")
	return nil
}

func TestWhatIsAttachedToAnApprovalMustBeSeen(t *testing.T) {
	for told, attach := range map[string]Move{
		`the command was added: "rm -r data"`:                  IntendEffect{Key: "k", Action: "rm -r data", Gate: "go"},
		`todo child was added: "Wipe it"`:                      add(NewTodo{ID: "child", Text: "Wipe it", Parent: "a"}),
		`todo a is now "Deploy to production", and was "Do a"`: news{},
	} {
		s := begin(t, "a")
		s.alice.does(askGo)
		before := s.digestOfGo()
		_, _ = s.alice.tries(attach, "") // an effect that asks is refused
		mentions(t, s.owner.isRefused(CodeGateChanged, approveGo).Message, told)
		s.owner.isRefused(CodeGateChanged, AnswerGate{Gate: "go", Answer: Approve, Seen: before}, AnswerGate{Gate: "go", Answer: Reject, Seen: before},
			AnswerGate{Gate: "go", Answer: Approve, Seen: "null"})
		s.owner.does(AnswerGate{Gate: "go", Answer: Reject})
		s.owner.isRefused(CodeGateChanged, approveGo)
		result := s.owner.does(AnswerGate{Gate: "go", Answer: Approve, Seen: s.digestOfGo()})
		equal(t, "the digest", []string{result.Digest, s.gate("go").Digest}, []string{s.digestOfGo(), s.digestOfGo()})
		equal(t, "the first that it covers", result.Covers[0], "question: Go?")
		equal(t, "what a repeat says", s.owner.changesNothing(approveGo).Covers, result.Covers)
		s.owner.isRefused(CodeGateChanged, AnswerGate{Gate: "go", Answer: Approve, Seen: before})
		s.owner.does(AnswerGate{Gate: "go", Answer: Reject, Seen: before})
	}
}

func TestAChangeToWhatWasApprovedAsksAgain(t *testing.T) {
	for name, move := range map[string]Move{
		"reworded":       rewordA,
		"news":           news{},
		"child reworded": EditTodo{Todo: "child", Text: new("Deploy to production")},
		"child replaced": Supersede{Todo: "child", Next: "Deploy to production"},
		"replaced by":    Supersede{Todo: "child", By: "other"},
	} {
		for _, released := range []bool{false, true} {
			if released && name != "reworded" && name != "news" {
				continue // the release kept no list of the children
			}
			s := begin(t, "a")
			s.owner.does(add(NewTodo{ID: "child", Text: "Test it", Parent: "a"}, NewTodo{ID: "other", Text: "Deploy to production"}), askGo, approveGo)
			if released {
				s.asReleased("go")
			}
			notes := s.alice.does(move).Notes
			mentions(t, notes[len(notes)-1], "asked go again")
			mentions(t, s.gate("go").Changes(), "Deploy to production")
			s.alice.isRefused(CodeGatePending, Claim{Todo: "a"})
			s.owner.isRefused(CodeGateChanged, approveGo)
			s.owner.does(AnswerGate{Gate: "go", Answer: Approve, Seen: s.digestOfGo()})
			equal(t, "why it is asked again", s.gate("go").Changes(), "")
		}
	}
}

func TestOrdinaryWorkAndTheOwnersWordsDoNotAskAgain(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(askGo, approveGo, rewordA)
	heir := s.owner.does(Supersede{Todo: "a", Next: "Deploy everywhere"}).Added[0]
	s.alice.does(Claim{Todo: heir}, add(NewTodo{ID: "step", Text: "First", Parent: heir}), EditTodo{Todo: "step", Text: new("Second")},
		EditTodo{Todo: heir, Priority: new(Priority("P0"))})
	equal(t, "the answer", s.gate("go").Answer, Approve)

	s.alice.does(EditTodo{Todo: heir, Text: new("Deploy nowhere")})
	mentions(t, s.gate("go").Changes(), `is now "Deploy nowhere", and was "Deploy everywhere"`)
	s.owner.does(EditTodo{Todo: heir, Text: new("Deploy somewhere")})
	mentions(t, s.gate("go").Changes(), `is now "Deploy somewhere"`)
}

func TestNewsThatTheOwnerFetchesIsNotTheirOwnWords(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(askGo, approveGo, news{})
	equal(t, "status", s.gate("go").Status, Pending)
}

func TestACheckClearsOnlyWhatTheOwnerLeftToIt(t *testing.T) {
	ask, intent := askGo, IntendEffect{Key: "k", Action: "publish", Gate: "go"}
	ask.ClearsWhen = "true"
	s := begin(t, "a")
	s.owner.does(ask)
	s.alice.isRefused(CodeGatePending, intent)
	mentions(t, s.alice.changesNothing(CheckGate{Gate: "go"}).Summary, "the command was added")

	s = begin(t, "a")
	s.owner.does(ask, rewordA)
	s.owner.isRefused(CodeGatePending, intent)
	s.alice.does(add(NewTodo{Text: "A step", Parent: "a"}), CheckGate{Gate: "go"}, intent)
	equal(t, "status", s.effect("k").Status, EffectIntended)
}

func TestAnImportBringsNoHiddenApproval(t *testing.T) {
	s := begin(t, "a")
	intent := IntendEffect{Key: "k", Action: "rm -r data", Gate: "lunch"}
	s.alice.does(importing{docs: []Document{&Gate{ID: "lunch", Kind: Approval, Question: "Lunch?", Effect: "k", Approves: digest(32, intent.Key, intent.Action)}}})
	s.owner.does(AnswerGate{Gate: "lunch", Answer: Approve})
	s.alice.isRefused(CodeNotApproved, intent)

	elsewhere := begin(t, "a")
	elsewhere.owner.does(rewordA, askGo, approveGo)
	s.owner.does(importing{docs: []Document{elsewhere.gate("go")}})
	s.alice.isRefused(CodeGatePending, Claim{Todo: "a"})
}

func TestAnEffectObeysWhatHoldsItsCallerBack(t *testing.T) {
	ask := func(blocks ...string) AddGate {
		return AddGate{ID: "q", Question: "Sure?", Approval: true, Blocks: blocks}
	}
	reject := AnswerGate{Gate: "q", Answer: Reject}
	for name, c := range map[string]struct {
		code Code
		play func(s *story)
	}{
		"pending on the goal":  {CodeGatePending, func(s *story) { s.bob.does(AddGate{Question: "Sure?"}) }},
		"rejected on the goal": {CodeGatePending, func(s *story) { s.owner.does(ask(), reject) }},
		"pending on the todo":  {CodeGatePending, func(s *story) { s.owner.does(ask("a")) }},
		"rejected on the todo": {CodeGatePending, func(s *story) { s.owner.does(ask("a"), reject) }},
		"released":             {CodeGatePending, func(s *story) { s.owner.does(ask("a"), reject); s.alice.does(Release{}) }},
		"let go":               {CodeGatePending, func(s *story) { s.alice.does(ask("a"), Release{}, EndTurn{}); s.owner.does(reject) }},
		"stopped":              {CodeGatePending, func(s *story) { s.alice.does(EndTurn{Stop: "is lost"}) }},
		"stalled": {CodeGatePending, func(s *story) {
			s.owner.does(EditTodo{Todo: "a", MaxAttempts: new(1)})
			s.alice.does(Release{Failed: "no"})
		}},
		"paused":         {CodeGoalPaused, func(s *story) { s.owner.does(SetGoalState{State: GoalPaused}) }},
		"ousted":         {CodeLeaseLost, func(s *story) { s.owner.does(Release{Todo: "a"}) }},
		"on another":     {"", func(s *story) { s.alice.does(ask("b")) }},
		"on one to come": {CodeGatePending, func(s *story) { s.alice.does(ask("b"), Release{}, EndTurn{}) }},
		"the fallback":   {"", func(s *story) { s.owner.does(AddGate{Question: "Sure?", Fallback: "a"}) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a", "b")
			plain, approved := IntendEffect{Key: "plain", Action: "send"}, IntendEffect{Key: "approved", Action: "publish", Gate: "ship"}
			s.alice.does(Claim{Todo: "a"})
			s.alice.isRefused(CodeGatePending, approved)
			s.owner.does(AnswerGate{Gate: "ship", Answer: Approve})
			c.play(s)
			if c.code != "" {
				s.alice.isRefused(c.code, plain, approved)
				s.owner.does(plain)
			} else {
				s.alice.does(plain, approved)
			}
			equal(t, "status", s.effect("plain").Status, EffectIntended)
		})
	}
}

func TestARejectedCommandDoesNotRunUnderAnotherKey(t *testing.T) {
	s := begin(t, "a")
	s.alice.isRefused(CodeGatePending, IntendEffect{Key: "k", Action: "publish", Gate: "ship"})
	s.owner.does(AnswerGate{Gate: "ship", Answer: Reject})
	s.bob.isRefused(CodeGatePending, IntendEffect{Key: "k2", Action: "publish"})
	s.bob.does(IntendEffect{Key: "k2", Action: "announce"})
}

// checkApprovals holds that only the owner changes what a standing approval covers, and that no
// agent's effect begins behind a gate on the goal or on its todo.
func (h history) checkApprovals(old, now model, move Move) {
	if now.tx.Actor().IsOwner() {
		return
	}
	for _, g := range now.gates {
		was := old.tx.Gate(g.ID)
		if was == nil || !was.isApproved() || !g.isApproved() {
			continue
		}
		h.holds(g.Question == was.Question && g.Approves == was.Approves && slices.Equal(g.Blocks, was.Blocks), "the approval %s has changed", g.ID)
		for _, id := range g.Blocks {
			h.holds(now.todos[id].Text == old.todos[id].Text, "%s covers new words of %s", g.ID, id)
		}
	}
	intent, intends := move.(IntendEffect)
	if !intends || now.tx.Effect(intent.Key).Status != EffectIntended {
		return
	}
	t := old.tx.InHand()
	for _, g := range old.shut() {
		h.holds(t == nil || !old.holdsBack(g, t), "%s began past %s", intent.Key, g.ID)
		h.holds(!g.WholeGoal || g.Fallback != "", "%s began past %s, which holds the goal", intent.Key, g.ID)
	}
}

func TestAnAnswerFromAfarCountsOnlyForTheGateAsItWaited(t *testing.T) {
	s := begin(t, "a")
	s.alice.idles(3, "a")
	digest := look(s, func(tx *Tx) string { return tx.Subject(tx.Gate("stalled-a")).Digest() })
	retry := AnswerGate{Gate: "stalled-a", Answer: "retry", Seen: digest, Via: "ntfy", AskedAt: s.gate("stalled-a").AskedAt}
	s.owner.does(retry)
	equal(t, "way", s.gate("stalled-a").Via, "ntfy")
	s.owner.isRefused(CodeGateChanged, retry)
	s.after(day)
	s.alice.idles(3, "a") // the same words, under the same id
	s.owner.isRefused(CodeGateChanged, retry)

	s.owner.does(AddGate{ID: "go", Question: "Go?", Options: []string{"yes", "no"}})
	yes := AnswerGate{Gate: "go", Answer: "yes", Seen: s.digestOfGo(), Via: "ntfy"}
	s.alice.isRefused(CodeOwnerOnly, yes)
	s.owner.does(AnswerGate{Gate: "go", Answer: "no"})
	s.owner.isRefused(CodeGateChanged, yes)
}
