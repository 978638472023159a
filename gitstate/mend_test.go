package gitstate

import (
	"os"
	"path/filepath"
	"testing"

	"loopx/kernel"
)

func TestARefThatLostMovesIsRefusedAndPutBack(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(c *clone){
		"deleted": func(c *clone) { c.git("update-ref", "-d", c.Ref()) },
		"rewound": func(c *clone) { c.git("update-ref", c.Ref(), c.Ref()+"^") },
		"garbled": func(c *clone) {
			check(c.t, os.WriteFile(filepath.Join(c.repo.CommonDir, c.Ref()), []byte("junk"), 0o644))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startedClone(t)
			c.do("alice", kernel.Claim{Todo: "a"})
			head := c.last().Commit
			harm(c)
			_, err := c.try("bob", kernel.Claim{Todo: "a"})
			wantRefusal(t, err, kernel.CodeDamaged, "Goal g is damaged")
			if found, _ := c.store.Goal("g"); found == nil {
				t.Error("the goal is no longer found")
			}
			done, err := c.Mend(t.Context(), c.now)
			equal(t, "mended", []any{done, err, c.last().Commit, c.Verify()}, []any{[]string{"put refs/loopx/goals/g back at " + head[:12]}, nil, head, nil})
		})
	}
}

func TestMendingKeepsSoundEditsAndLeavesTheOthersInHistory(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	c.editByHand(todoKey("a"), "text: A", "text: Sound", "Mend a word")
	done, err := c.Mend(t.Context(), c.now)
	equal(t, "with nothing to mend", []any{len(done), err, len(c.events())}, []any{0, nil, 2})

	c.editByHand(todoKey("b"), "status: open", "status: sideways", "Break it")
	damaged := c.editByHand(todoKey("a"), "text: Sound", "text: On top", "Build on that")
	wantRefusal(t, c.Verify(), kernel.CodeDamaged, "b.yaml")
	done, err = c.Mend(t.Context(), c.now)
	equal(t, "mended", []any{len(done), err, c.Verify()}, []any{1, nil, nil})
	equal(t, "what it left", []any{c.todo("a").Text, c.todo("b").Status, c.last().Move, c.last().Parent()}, []any{"Sound", kernel.Open, mendMove, damaged})
}

func TestMendingNeverDropsARefsOwnCommits(t *testing.T) {
	t.Parallel()
	c := startedClone(t)
	c.do("alice", kernel.Claim{Todo: "a"})
	c.git("update-ref", c.Ref(), c.Ref()+"^")
	own := c.editByHand(todoKey("a"), "text: A", "text: Other", "Go another way")
	_, err := c.Mend(t.Context(), c.now)
	wantRefusal(t, err, kernel.CodeDamaged, "rewound or rewritten")
	equal(t, "the ref", c.git("rev-parse", c.Ref()), own)
}
