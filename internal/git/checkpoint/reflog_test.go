package checkpoint

import (
	"fmt"
	"slices"
	"testing"
)

func TestHeadLogAgreesWithGit(t *testing.T) {
	t.Parallel()
	p := newProject(t, `save; git commit -q --amend --allow-empty -m 'a > b <c> 12 +0000'
		git checkout -q -b side; git -c user.name='Two  Words' commit -q --allow-empty -m 'tab	and 文'
		git branch -m renamed; git update-ref HEAD HEAD~; echo damaged >>.git/logs/HEAD; git checkout -q main
		git worktree add -q linked; git -C linked commit -q --allow-empty -m elsewhere`)
	for _, p := range []*project{p, p.in("linked")} {
		want := must(p.reflog(p.ctx, "HEAD"))
		equal(t, "several entries", len(want) > 1, "true")
		equal(t, p.root, slices.Collect(p.headLog(p.ctx)), fmt.Sprint(want))
	}
}
