package core

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

var fullSize = flag.Bool("full", false, "run the drills at full size, as make drills does")

// collectors are git's other ways to delete objects. One follows git gc in each trial.
var collectors = []string{
	"prune",
	"repack -adq",
	"-c gc.pruneExpire=now maintenance run --quiet --task=loose-objects --task=incremental-repack --task=gc",
}

func TestPruneBesideAWriter(t *testing.T) {
	t.Parallel()
	trials := len(collectors)
	if *fullSize {
		trials = 200
	}
	var moves, gaveUp atomic.Int32
	t.Cleanup(func() {
		t.Logf("%d trials, %d acknowledged moves; git gave up %d of %d collections", trials, moves.Load(), gaveUp.Load(), 2*trials)
	})
	for trial := range trials {
		t.Run(fmt.Sprint(trial), func(t *testing.T) {
			t.Parallel()
			sh := e2e.New(t)
			sh.Git("commit", "--quiet", "--allow-empty", "--message", "First")
			sh.Git("remote", "add", "origin", testenv.Repo(t, sh.Env, "--bare"))
			sh.Git("push", "--quiet", "origin", "HEAD")
			sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Keep the truth")
			writers := []e2e.Shell{sh}
			if trial%5 == 2 { // another clone's moves make this one fetch as it writes
				sh.OK("share", "--yes")
				other := sh.In(filepath.Join(t.TempDir(), "other"))
				sh.Git("clone", "--quiet", sh.Git("remote", "get-url", "origin"), other.Dir)
				other.OK("connect")
				writers = append(writers, other)
			}

			var collecting sync.WaitGroup
			var done atomic.Bool
			defer collecting.Wait()
			added := 0
			for ; !done.Load(); added++ {
				if added == trial%17 { // so that some trials meet a merge of loopx's packs
					collecting.Go(func() {
						defer done.Store(true)
						for _, args := range []string{"gc -q --prune=now", collectors[trial%len(collectors)]} {
							git := exec.Command("git", strings.Fields(args)...)
							git.Dir, git.Env = sh.Dir, sh.Env
							if output, err := git.CombinedOutput(); err != nil { // it may lose a race; loopx may not
								gaveUp.Add(1)
								t.Logf("git %s: %s", args, output)
							}
						}
					})
				}
				writers[added%len(writers)].OK("todo", "add", fmt.Sprint("Step ", added))
			}
			moves.Add(int32(added))

			// git comes first, so that no loopx has had a chance to mend anything.
			sh.Git("commit", "--quiet", "--allow-empty", "--message", "Second")
			sh.Git("push", "--quiet", "origin", "HEAD:refs/heads/new")
			sh.Git("fetch", "--quiet")
			sh.Git("fsck", "--strict", "--no-dangling")
			if len(writers) > 1 {
				sh.OK("sync")
			}
			expect(t, sh.OK("todo", "list"), "total", fmt.Sprint(added+1))
		})
	}
}
