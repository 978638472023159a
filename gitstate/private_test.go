package gitstate

import (
	"fmt"
	"strings"
	"testing"

	"loopx/kernel"
)

func (c *clone) keep(kind EntryKind, about, text string) PrivateEntry {
	c.t.Helper()
	entry := PrivateEntry{Kind: kind, About: about, By: "alice", At: c.now, Text: text}
	check(c.t, c.KeepPrivate(c.t.Context(), entry))
	return entry
}

// kept returns the entries about one thing, the latest first.
func (c *clone) kept(about string) (entries []PrivateEntry) {
	c.t.Helper()
	n, err := c.PrivateEntries(about, func(e PrivateEntry) bool { entries = append(entries, e); return true })
	equal(c.t, "their count", []any{n, err}, []any{len(entries), nil})
	return entries
}

func TestNothingPrivateIsAmongTheRepositorysObjects(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	equal(t, "before the first", len(c.kept("a")), 0)
	first, whole, second := c.keep(NoteEntry, "a", "hush"+strings.Join(hostile, "")), c.keep(NoteEntry, "", "hush"), c.keep(LateEntry, "a", "hush\n")
	equal(t, "each thing's own", [][]PrivateEntry{c.kept("a"), c.kept(""), c.kept("b")}, [][]PrivateEntry{{second, first}, {whole}, nil})

	hidden, err := c.store.NewGoal("hush", true)
	check(t, err)
	makeMove(t, hidden, kernel.StartGoal{ID: "hush", Objective: "hush"})
	_, _, err = hidden.Write(t.Context(), c.change(kernel.Owner, kernel.Share{Remote: "origin"}))
	wantRefusal(t, err, kernel.CodeInvalid, "never leaves this machine")
	goals, err := c.store.Goals()
	check(t, err)
	equal(t, "the goals", []any{len(goals), goals[0].Private, goals[1].ID, goals[1].Private}, []any{2, false, "hush", true})

	if all := c.git("cat-file", "--batch-all-objects", "--batch") + c.git("for-each-ref"); strings.Contains(all, "hush") || !strings.Contains(all, "Ship it") {
		t.Errorf("git has:\n%s", all)
	}
}

func TestOldOutputsGoAndNotesStay(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	note := c.keep(NoteEntry, "a", "first")
	for i := range maxOutputs + 3 {
		c.keep(OutputEntry, "a", fmt.Sprint(i))
	}
	kept := c.kept("a")
	equal(t, "what is at hand", []any{len(kept), kept[0].Text, kept[len(kept)-2].Text, kept[len(kept)-1]}, []any{maxOutputs + 1, fmt.Sprint(maxOutputs + 2), "3", note})
}

func TestEntriesOutliveTheLossOfTheirRef(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	first, side := c.keep(NoteEntry, "a", "first"), "--git-dir="+c.repo.Path(privateDir)
	c.git(side, "update-ref", "-d", entryRefs+"g")
	equal(t, "without it", c.kept("a"), []PrivateEntry{first})
	second := c.keep(NoteEntry, "a", "second")
	equal(t, "once it is back", []any{c.kept("a"), c.git(side, "rev-list", "--count", entryRefs+"g")}, []any{[]PrivateEntry{second, first}, "2"})
}

func TestAScanNamesEachLeakOnceAndNeverRepeatsIt(t *testing.T) {
	t.Parallel()
	c, token := startedClone(t), "ghp_"+strings.Repeat("a1B2", 9)
	leaked := c.editByHand(todoKey("a"), "text: A", "text: Use "+token, "Add a word")
	c.editByHand(todoKey("a"), token, "nothing", "Take "+token+" out of /home/ann/notes")
	s, err := c.Scan(t.Context())
	check(t, err)
	equal(t, "the history", []any{s.Moves, s.People, len(s.Leaks)}, []any{3, []string{"Ann <ann@example.test>"}, 2})
	equal(t, "the credential", []any{s.Leaks[0].Commit, s.Leaks[0].Path, s.Leaks[0].Secret}, []any{leaked, pathOf(todoKey("a")), true})
	equal(t, "the path", []any{s.Leaks[1].Path, s.Leaks[1].Line, s.Leaks[1].Secret}, []any{"", 1, false})
	equal(t, "it is repeated", strings.Contains(fmt.Sprint(s), token), false)
}
