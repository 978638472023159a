package manual

import (
	"slices"
	"strings"
	"testing"
)

// aroundTheWalk is a fixture's end. It checks that the README's walk completes its todo, and
// leaves all but its own file as it was.
const aroundTheWalk = `
rest() { git status --porcelain=v2 --branch -- . ':!loopx-hello' && git diff -- . ':!loopx-hello' && git branch; }
before=$(rest)
-- end --
shows 'done, verified' loopx todo list
shows '"goal_state":"complete"' loopx status --json
test "$(loopx todo diff todo_ | sed -n 's/^diff --git a.\([^ ]*\).*/\1/p')" = "${CHANGED-loopx-hello}"
test "$(rest)" = "$before"
`

func TestTheFirstWalkCompletesATodoInAnyRepository(t *testing.T) {
	walk := parse("README.md", read(t, "README.md"))
	first := slices.IndexFunc(walk.blocks, func(b block) bool { return strings.HasPrefix(b.text, "loopx ") })
	if first < 0 {
		t.Fatal("the README has no walk")
	}
	walk.blocks = walk.blocks[first : first+1]
	// No compiler or test runner is on PATH, so the walk cannot lean on a project's language.
	for name, setup := range map[string]string{
		"no commit and no identity": "git config --global --remove-section user",
		"no commit, and files":      "touch staged loose; git add staged",
		"four languages": `mkdir tests; for file in go.mod a_test.go pyproject.toml tests/test_a.py package.json a.test.js Cargo.toml Makefile; do
			commit $file; done`,
		"dirty": `commit a_test.go; commit gone; commit staged; rm gone; echo skip >>a_test.go; touch conftest.py
			echo 1 >>staged; git add staged; echo 2 >>staged`,
		"the file is there already": "commit loopx-hello",
		"new files are ignored":     "commit a; echo '*' >.gitignore; CHANGED=",
		"a detached worktree":       "commit a; git worktree add -q --detach ../other; cd ../other",
		"a merge in conflict":       "commit a; git checkout -qb other; echo 1 >a; commit a; git checkout -q main; echo 2 >a; commit a; git merge other || git ls-files -u | grep a",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must(t, runExamples(t, walk, setup+aroundTheWalk))
		})
	}
}
