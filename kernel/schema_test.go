package kernel

import (
	"fmt"
	"testing"
)

func TestANewerSchemaIsNotWrittenTo(t *testing.T) {
	for schema, want := range map[string]struct{ read, write Code }{
		"1.0.7":       {},
		"1.1.0":       {},
		"1.1.3":       {},
		"1.2.0":       {write: CodeSchemaTooNew},
		"2.0.0":       {CodeSchemaTooNew, CodeSchemaTooNew},
		"one":         {CodeDamaged, CodeDamaged},
		"1.0":         {CodeDamaged, CodeDamaged},
		"v1.0.0":      {CodeDamaged, CodeDamaged},
		"1.0.1+a_b":   {},
		"1.2.0-rc.01": {write: CodeSchemaTooNew},
	} {
		s := begin(t, "a")
		s.rewrite(Key{Kind: KindGoal}, firstSchema, schema)
		_, err := Input{Actor: s.alice.Actor, Now: s.now}.Decide(s.state)
		equal(t, schema+" read", codeOf(err), want.read)
		_, err = s.alice.tries(Remember{Text: "x"}, "")
		equal(t, schema+" write", codeOf(err), want.write)
		mentions(t, string(s.state.docs[Key{Kind: KindGoal}]), "schema: "+schema)
	}
}

func TestNoWriteDropsAFieldThatItDoesNotKnow(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, Update{Report: s.edit()}, AddGate{ID: "q", Question: "Why?", NonBlocking: true})
	edits := []struct {
		key            Key
		anchor, future string
	}{
		{Key{Kind: KindGoal}, "\nstate: active", "\nmascot: [a, b]"},
		{Key{Kind: KindGoal}, "\n  slots: 100", "\n  burst: 3"},
		{Key{KindTodo, "a"}, "\nrole: agent", "\nlabels: {area: ui}"},
		{Key{KindTodo, "a"}, "\n  worker: w", "\n  host: far"},
		{Key{KindTodo, "a"}, "\n    type: file", "\n    signed: true"},
		{Key{KindGate, "q"}, "\nkind: question", "\nurgency: 9"},
		{Key{KindAgent, "alice"}, "id: alice", "\nmodel: next"},
		{Key{Kind: KindLedger}, "slots=1", " watts=4"},
	}
	for _, e := range edits {
		s.rewrite(e.key, e.anchor, e.anchor+e.future)
	}
	s.alice.does(Update{Report: s.edit()}, SetQuota{Slots: new(9)}, AnswerGate{Answer: "so"},
		Register{ID: "alice", Capabilities: []string{"go"}}, EndTurn{Tokens: 1})
	for _, e := range edits {
		mentions(t, string(s.state.docs[e.key]), e.future)
	}
}

func TestAHandEditedDocumentIsReported(t *testing.T) {
	a, ok := Key{KindTodo, "a"}, Key{KindGate, "ok"}
	for want, e := range map[string]struct {
		key      Key
		old, now string
	}{
		"done without evidence":        {a, "status: open", "status: done"},
		"status and claim disagree":    {a, "status: open", "status: claimed"},
		"ghost, which does not exist":  {a, "status: open", "status: open\nafter: [ghost]"},
		"wait for each other":          {a, "status: open", "status: open\nafter: [deploy]"},
		"someone other than the owner": {ok, "status: pending", "status: answered\nanswer: approve\nanswered_by: alice"},
	} {
		s := begin(t, "a", "deploy")
		s.owner.does(deployApproval, EditTodo{Todo: "deploy", After: []string{"a"}})
		s.rewrite(e.key, e.old, e.now)
		_, err := Reindex(s.state, []Key{e.key})
		mentions(t, fmt.Sprint(err), want)
		_, err = s.state.rebuilt()
		mentions(t, fmt.Sprint(err), want)
	}
}
