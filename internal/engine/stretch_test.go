package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine/change"
	"loopx/kernel"
)

// changed lists a todo's change, as "added a, deleted b".
func (a actor) changed(id string) string {
	a.t.Helper()
	edits, whole, err := a.Edits(a.t.Context(), a.todo(id))
	check(a.t, err)
	equal(a.t, "the change is whole", whole, true)
	edits, err = a.Checkpoints().Net(a.t.Context(), edits)
	check(a.t, err)
	var files []string
	for _, e := range edits {
		files = append(files, change.Stored(e).Status()+" "+e.Path)
	}
	return strings.Join(files, ", ")
}

func TestAChangeIsTheSumOfItsOwnTurns(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("kept", "1\n", "doomed", "1\n", ".gitignore", "ignored\n")
	owner, alice, bob := r.start(checked("touch litter")), r.as("alice"), r.as("bob")
	r.write("before", "the owner's\n")

	alice.do(kernel.Claim{Todo: "a"})
	r.write("kept", "2\n", "draft", "1\n", "ignored", "1\n")
	equal(t, "in an open turn", owner.changed("a"), "added draft, modified kept")
	alice.do(kernel.Release{})
	alice.do(kernel.EndTurn{})
	r.write("between", "the owner's\n")

	bob.do(kernel.Claim{Todo: "b"})
	r.write("bobs", "1\n")
	bob.do(kernel.Update{})
	bob.do(kernel.Release{})
	bob.do(kernel.EndTurn{})

	alice.do(kernel.Claim{Todo: "a"})
	for _, name := range []string{"draft", "doomed"} {
		check(t, os.Remove(filepath.Join(r.dir, name)))
	}
	r.commit("new", "1\n")
	alice.do(kernel.Complete{})
	alice.do(kernel.EndTurn{})
	bob.do(kernel.Claim{Todo: "b"})
	equal(t, "each todo's own", []string{owner.changed("a"), owner.changed("b")}, []string{"deleted doomed, modified kept, added new", "added bobs"})
}

func TestEvidenceIsWhatLoopxSawItself(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("old", "1")
	r.start(todos("a", "b"))
	alice := r.as("alice")
	alice.do(kernel.Claim{Todo: "a"})
	forged := kernel.Report{Seen: []kernel.Observation{{Type: kernel.TypeCommand, Value: "make test"}}}
	equal(t, "a caller's observation", code(alice.try(kernel.Complete{Report: forged})), kernel.CodeEvidenceRequired)
	equal(t, "a file that is not there", code(alice.Do(t.Context(), Request{Move: kernel.Update{}, Files: []string{"none"}})), kernel.CodeNotFound)

	request := Request{Move: kernel.Update{Report: forged}, OpID: "key", Runs: []string{"echo once >>runs; echo no; false"}}
	result, err := alice.Do(t.Context(), request)
	check(t, err)
	var seen []string
	for _, e := range alice.todo("a").Evidence {
		seen = append(seen, strings.Join([]string{string(e.Level), e.Type, e.Value, e.Detail}, ","))
	}
	equal(t, "the record", []any{seen, result.Output}, []any{[]string{"observed,file,runs,", "observed,command," + request.Runs[0] + ",exit 1"}, "no"})

	result, err = alice.Do(t.Context(), request)
	check(t, err)
	request.OpID, request.Move = "", kernel.Update{Todo: "none"}
	equal(t, "a move that is refused anyway", code(alice.Do(t.Context(), request)), kernel.CodeNotFound)
	runs, err := os.ReadFile(filepath.Join(r.dir, "runs"))
	equal(t, "neither that nor a repeat runs it", []any{result.Repeated, string(runs), err}, []any{true, "once\n", nil})
}

func TestALateWriteBackIsKeptPrivately(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.start(todos("a"))
	alice := r.as("alice")
	ends := alice.do(kernel.Claim{}).LeaseExpiresAt
	r.at("g", Options{AgentID: "bob", Clock: func() time.Time { return ends.Add(time.Minute) }}).do(kernel.Claim{Todo: "a"})
	head := alice.head()
	equal(t, "the refusal", code(alice.try(kernel.Update{Todo: "a", Report: kernel.Report{Note: "what I found"}})), kernel.CodeLeaseLost)
	kept, _, err := alice.PrivateEntries("a", 0)
	check(t, err)
	found := slices.ContainsFunc(kept, func(e PrivateEntry) bool { return e.By == "alice" && strings.Contains(e.Text, "what I found") })
	equal(t, "kept, and not in history", []any{found, alice.head()}, []any{true, head})
}
