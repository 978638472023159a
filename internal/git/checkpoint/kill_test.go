package checkpoint

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
)

const victimVariable = "CHECKPOINT_TEST_VICTIM"

func TestKillLeavesTreeAndIndexAlone(t *testing.T) {
	t.Parallel()
	if root := os.Getenv(victimVariable); root != "" {
		p := &project{Store: Open(must(gitdb.Discover(root, os.Environ())), "goal"), t: t, ctx: t.Context(), root: root}
		fmt.Println("started")
		for range 100 {
			point := p.take()
			must(p.Between(p.ctx, Point{Commit: point.Commit}, point, time.Now()))
			check(t, p.tally(maxLooseSize/blockSize))
			check(t, must(p.Copy(p.ctx, point, nil)).Close())
		}
		return
	}
	p := newProject(t, "for n in $(seq 20); do echo 0 >$n; done; save")
	const fingerprint = "find . -path ./.git/loopx -prune -o -type f -exec cksum {} + | sort"
	for round := range 12 {
		p.sh(fmt.Sprintf("for n in $(seq 20); do echo %d $n >$n; done", round))
		before := p.sh(fingerprint)
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append([]string{victimVariable + "=" + p.root}, p.env...)
		out := must(victim.StdoutPipe())
		check(t, victim.Start())
		must(bufio.NewReader(out).ReadString('\n'))
		time.Sleep(time.Duration(round*round) * time.Millisecond)
		check(t, victim.Process.Kill())
		_ = victim.Wait()
		equal(t, "files", p.sh(fingerprint), before)
		equal(t, "content", string(must(p.Read(must(p.At(p.take(), "7"))))), fmt.Sprintln(round, 7))
	}
}
