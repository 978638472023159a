package kernel

import (
	"fmt"
	"testing"
)

func TestTheLevelFollowsFromHowEvidenceCame(t *testing.T) {
	for name, c := range map[string]struct {
		checkBy string
		trusted bool
		report  Report
		want    Level
	}{
		"a statement":                {report: says("works"), want: Asserted},
		"a link":                     {report: Report{URLs: []string{"https://example.com"}}, want: Asserted},
		"a file that did not change": {report: Report{Seen: []Observation{{Type: TypeFile, Value: "x", Unchanged: true}}}, want: Asserted},
		"a changed file":             {report: file("x", "1"), want: Observed},
		"its own check":              {checkBy: "alice", want: Observed},
		"its own check, trusted":     {checkBy: "alice", trusted: true, want: Verified},
		"a peer's check":             {checkBy: "bob", want: Verified},
		"the owner's check":          {checkBy: Owner, want: Verified},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, "a")
			if s.trusted = c.trusted; c.checkBy != "" {
				s.player(c.checkBy).does(EditTodo{Todo: "a", Verify: new("make test")})
			}
			equal(t, "level", s.alice.does(Claim{}, Complete{Report: c.report}).Evidence[0].Level, c.want)
			equal(t, "backed", s.todo("a").Backed, c.want)
		})
	}
}

func TestNothingIsDoneWithoutEvidence(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	s.alice.isRefused(CodeEvidenceRequired, Complete{}, Complete{Report: Report{Note: "all done"}}, Complete{Report: says("  ")},
		Complete{Report: Report{Seen: []Observation{{Type: TypeCommand, Value: "make", Failed: true}}}})
	s.alice.does(Complete{Report: s.edit()})
	s.alice.changesNothing(Complete{})
	s.owner.does(Reopen{Todo: "a"})
	s.owner.isRefused(CodeEvidenceRequired, Complete{Todo: "a"})
}

func TestAnothersCheckCanBeNeitherChangedNorShed(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(add(NewTodo{ID: "b", Text: "Mine"}))
	s.owner.does(EditTodo{Todo: "b", Verify: new("make test")})
	s.exits["make test"] = 2
	s.alice.does(Claim{Todo: "b"})
	s.alice.isRefused(CodeVerifyFailed, Complete{Report: says("everything is finished")})
	equal(t, "the failure is recorded", s.todo("b").Evidence[1].Detail, "exit 2")
	s.alice.isRefused(CodeOwnerOnly, EditTodo{Verify: new("true")}, EditTodo{Verify: new("")}, Supersede{}, Supersede{By: "a"})
	heir := s.alice.does(Supersede{Next: "Reworded"}).Added[0]
	equal(t, "author", s.todo(heir).Verify.Author, Owner)

	s.alice.does(EditTodo{Todo: heir, Role: new(RoleUser)})
	s.alice.isRefused(CodeOwnerOnly, Supersede{Todo: heir})
}

func TestEveryonesEntriesStayInOrder(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{})
	for _, p := range []player{s.bob, s.alice, s.owner, s.bob} {
		p.does(Update{Todo: "a", Report: Report{Note: "seen"}})
	}
	var got []string
	for _, e := range s.todo("a").Evidence {
		got = append(got, fmt.Sprint(e.N, e.By))
	}
	equal(t, "entries", got, []string{"1bob", "2alice", "3owner", "4bob"})
	equal(t, "holder", s.todo("a").Claim.By, "alice")
}

func TestEvidenceThatOnlyHistoryHasIsStillNoNews(t *testing.T) {
	s := begin(t, "a")
	s.alice.does(Claim{}, Update{Report: file("x", "first")})
	s.alice.changesNothing(Update{Report: file("x", "first")})
	for range recentEntries {
		s.alice.does(Update{Report: s.edit()})
	}
	equal(t, "oldest kept", s.todo("a").Evidence[0].N, 2)
	equal(t, "spent", s.alice.does(Claim{}, Update{Report: file("x", "first")}).Spent, false)
}

func TestAPlanningTurnsTodosAreItsEvidence(t *testing.T) {
	s := begin(t)
	plan := s.alice.does(Claim{}).TodoID
	s.alice.does(add(NewTodo{ID: "a", Text: "First"}), Complete{})
	equal(t, "backed", s.todo(plan).Backed, Observed)
	s.alice.isTold(deliver, "a")
}
