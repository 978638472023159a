package kernel

import (
	"strings"
	"testing"
)

func TestTodosGoByPriorityThenRank(t *testing.T) {
	s := begin(t, "z", "y")
	s.owner.does(add(NewTodo{ID: "late", Text: "Later", Priority: "P4"}, NewTodo{ID: "hot", Text: "[P0] Fire"}))
	equal(t, "order", s.listed(Open), "hot z y late")
	s.owner.does(MoveTodo{Todo: "late", Before: "y"})
	equal(t, "order", s.listed(Open), "hot z late y")
	s.owner.changesNothing(MoveTodo{Todo: "late", Before: "y"})
	s.alice.finishes("")
	equal(t, "all", s.listed(""), "z late y hot")
}

func TestTheIndexListsEachCheckAsItStands(t *testing.T) {
	long, odd := "echo "+strings.Repeat("x", listedCheck), "printf '\\0\t\"é'\ntrue"
	s := begin(t, "a")
	s.owner.does(add(NewTodo{ID: "ab", Text: "B", Verify: odd}, NewTodo{ID: "c", Text: "C", Verify: long}, NewTodo{ID: "d", Text: "D", Verify: longCheck}))
	checks := func() []string {
		return look(s, func(tx *Tx) (listed []string) {
			tx.Checks(Open, func(todo, run string) bool {
				listed = append(listed, todo+":"+run)
				return true
			})
			return listed
		})
	}
	equal(t, "checks", checks(), []string{"a:", "ab:" + odd, "c:" + long, "d:" + longCheck})
	s.owner.does(EditTodo{Todo: "c", Verify: new("make")}, EditTodo{Todo: "d", Verify: new("")})
	equal(t, "checks", checks(), []string{"a:", "ab:" + odd, "c:make", "d:"})
}

func TestMovingIntoOneGapNeverRunsOutOfRoom(t *testing.T) {
	s := begin(t, "first", "a", "b", "last")
	for i := range 30 {
		pair := [][2]string{{"a", "b"}, {"b", "a"}}[i%2]
		s.owner.does(MoveTodo{Todo: pair[0], Before: "last"})
		equal(t, "order", s.listed(Open), "first "+pair[1]+" "+pair[0]+" last")
	}
}

func TestATodoWaitsForItsDependenciesAndChildren(t *testing.T) {
	s := begin(t, "parent")
	s.owner.does(add(NewTodo{ID: "then", Text: "Then", After: []string{"par"}, Priority: "P0"},
		NewTodo{ID: "child", Text: "Child", Parent: "parent"}, NewTodo{ID: "leaf", Text: "Leaf", Under: 2}))
	s.alice.isRefused(CodeNotReady, Claim{Todo: "then"}, Complete{Todo: "parent", Report: s.edit()}, Supersede{Todo: "parent"})
	for _, id := range []string{"leaf", "child", "parent", "then"} {
		s.alice.isTold(deliver, id)
		s.alice.finishes(id)
	}
	s.alice.isRefused(CodeNotReady, Reopen{Todo: "leaf"}, add(NewTodo{Text: "Late", Parent: "parent"}))
}

func TestNoMoveMakesACycle(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(add(NewTodo{ID: "b", Text: "B", After: []string{"a"}}, NewTodo{ID: "c", Text: "C", After: []string{"b"}}))
	s.owner.isRefused(CodeCycle, EditTodo{Todo: "a", After: []string{"a"}}, EditTodo{Todo: "a", After: []string{"c"}},
		add(NewTodo{Text: "Child", Parent: "a", After: []string{"c"}}), Supersede{Todo: "a", By: "c"})
}

func TestAReplacementTakesOverThePlaceAndTheDependants(t *testing.T) {
	s := begin(t, "a", "b")
	s.owner.does(add(NewTodo{ID: "then", Text: "Then", After: []string{"a"}}))
	heir := s.alice.does(Supersede{Todo: "a", Next: "A, done better"}).Added[0]
	equal(t, "order", s.listed(Open), heir+" b then")
	equal(t, "after", s.todo("then").After, []string{heir})
	s.alice.changesNothing(Supersede{Todo: "a"})
}

func TestAddingATodoAgainChangesNothing(t *testing.T) {
	s := begin(t, "a")
	equal(t, "twin", s.alice.changesNothing(add(NewTodo{Text: " Do a "})).TodoID, "a")
	s.alice.changesNothing(add(NewTodo{ID: "a", Text: "Do a"}))
	s.alice.isRefused(CodeAlreadyExists, add(NewTodo{Text: "Fresh"}, NewTodo{ID: "a", Text: "Other"}))
	equal(t, "added", len(s.alice.does(add(NewTodo{Text: "Fresh"}, NewTodo{Text: "Fresh"}, NewTodo{Text: "Fresh", Parent: "a"})).Added), 2)
}

func TestAnExactIDWinsAndAUniquePrefixWillDo(t *testing.T) {
	s := begin(t, "fix", "fix-lexer", "fix-parser")
	equal(t, "exact", s.alice.does(Claim{Todo: "fix"}).TodoID, "fix")
	equal(t, "prefix", s.bob.does(Claim{Todo: "fix-p"}).TodoID, "fix-parser")
	s.owner.isRefused(CodeAmbiguous, Defer{Todo: "fix-"})
	s.owner.isRefused(CodeNotFound, Defer{Todo: "../goal"})
}

func TestTheOwnersOwnTodosAreTheOwners(t *testing.T) {
	s := begin(t, "a")
	s.owner.does(add(NewTodo{ID: "sign", Text: "Sign it", Role: RoleUser}), EditTodo{Todo: "a", After: []string{"sign"}})
	s.alice.isRefused(CodeNotReady, Claim{Todo: "sign"})
	s.alice.isRefused(CodeOwnerOnly, Complete{Todo: "sign", Report: says("signed")}, Supersede{Todo: "sign"}, Defer{Todo: "sign"},
		Update{Todo: "sign", Blocked: "no"}, Handoff{Todo: "sign", To: "bob"}, EditTodo{Todo: "sign", Role: new(RoleAgent)},
		EditTodo{Todo: "sign", Text: new("Pay me")}, EditTodo{Todo: "a", NotAfter: []string{"sign"}})
	s.owner.does(Complete{Todo: "sign", Report: says("signed")})
	s.alice.isRefused(CodeOwnerOnly, Reopen{Todo: "sign"})
	s.alice.isTold(deliver, "a")
}

func TestTodosNestOnlySoDeep(t *testing.T) {
	s := begin(t, "a")
	var chain []NewTodo
	for i := range maxNesting + 1 {
		chain = append(chain, NewTodo{Text: "Level", Under: i})
	}
	s.owner.isRefused(CodeTooLarge, add(chain...))
	s.owner.does(add(chain[:maxNesting]...))
}
