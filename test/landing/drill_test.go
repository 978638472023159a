package landing

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

var seed = flag.Uint64("seed", 1, "the drill's seed")

// drillCheck notes the commit on which it passes, and all that lies beside that.
const drillCheck = `test -f work/%[1]s && test -f vendor/version && echo "%[1]s $(git rev-parse HEAD) [$(git status --porcelain --ignored)]" >>$TMP/passed`

// One push in twelve of code is refused.
const flakyHook = `#!/bin/sh
case $1 in refs/loopx/goals/*) exit;; esac
[ $(($(echo $$ $3 | cksum | cut -d' ' -f1) % 12)) != 0 ] || { echo refused >>$TMP/did; exit 1; }
`

// Three peers on two clones work through the todos with agents that make every kind of mess,
// while their runners are killed and the remote refuses pushes.
func TestDrill(t *testing.T) {
	todos := testenv.Size(6, 12)
	if *full {
		todos = 200
	}
	r := newRepo(t, withSubmodule+"; echo build/ >.gitignore; echo start >shared").with(fmt.Sprint("SEED=", *seed))
	r.OK("goal", "edit", "--max-attempts", "1000", "--max-turns", "1000", "--idle-turns", "1000")
	r.OK("quota", "set", "--slots", "100000")
	for n := range todos {
		id := "t" + strconv.Itoa(n)
		var flags []string
		if n%6 == 0 {
			flags = []string{"--review"}
		}
		r.add(id, fmt.Sprintf(drillCheck, id), flags...)
	}
	remote := r.share()
	other := remote.clone()
	other.Git("submodule", "-q", "update", "--init")
	remote.Write("hooks/update", flakyHook)
	agent, err := filepath.Abs("testdata/agent.sh")
	equal(t, "the error", err, nil)

	var machines sync.WaitGroup
	var kills atomic.Int64
	for n, clone := range []repo{r, other} {
		args := []string{"--json", "run", "--agent-id", "m" + strconv.Itoa(n), "--parallel", strconv.Itoa(2 - n), "--pause", "1ms", "--push", "origin", "--", "sh", agent}
		machines.Go(func() { kills.Add(keepRunning(clone, args, rand.New(rand.NewPCG(*seed, uint64(n))), todos)) })
	}
	machines.Wait()
	if t.Failed() {
		return
	}

	r.OK("sync")
	r.OK("audit")
	equal(t, "what agents found wrong", r.Sh("cat $TMP/wrong 2>/dev/null || true"), "")
	passed := r.Sh("cat $TMP/passed")
	for n := range todos {
		id := "t" + strconv.Itoa(n)
		shown := r.OK("todo", "show", id, "--limit", "0")
		equal(t, id, shown.Get("todo.status")+" "+shown.Get("todo.level"), "done verified")
		var checked string
		for i := 0; shown.Get(fmt.Sprintf("todo.evidence.%d.type", i)) != ""; i++ {
			if entry := fmt.Sprintf("todo.evidence.%d.", i); shown.Get(entry+"type") == "check" {
				checked = shown.Get(entry + "commit")
			}
		}
		mentions(t, passed, id+" "+checked+" []")
		remote.Git("merge-base", "--is-ancestor", checked, "loopx/g")
		for path := range strings.SplitSeq(shown.Get("todo.changes.*.path"), ",") {
			mentions(t, remote.Git("show", "loopx/g:"+path), strings.TrimSpace(lastLine(remote.Git("show", checked+":"+path))))
		}
	}
	if noise := remote.Sh("git log --merges --oneline loopx/g; git log --oneline -G'^<<<<<<< ' loopx/g"); noise != "" {
		t.Errorf("the branch has merges or conflict markers:\n%s", noise)
	}

	found := remote.Sh("git log -p loopx/g") + r.Sh(findWork) + other.Sh(findWork)
	words := strings.Fields(r.Sh("cat $TMP/written"))
	for _, word := range words {
		if !strings.Contains(found, word) {
			t.Errorf("%s is lost", word)
		}
	}
	t.Logf("%d todos, %d words, %d runners killed from outside, %s commits; and besides:\n%s",
		todos, len(words), kills.Load(), remote.Git("rev-list", "--count", "main..loopx/g"), r.Sh("sort $TMP/did | uniq -c"))
}

func lastLine(text string) string { return text[strings.LastIndex(text, "\n")+1:] }

// keepRunning starts a run again and again, and kills most at a random moment, until one finds
// that nothing is left. It returns how many it killed.
func keepRunning(r repo, args []string, dice *rand.Rand, todos int) (kills int64) {
	var last string
	limit, span := max(20*todos, 240), min(50*todos, 600)
	for range limit {
		var out strings.Builder
		run := r.Command(args...)
		run.Stdout, run.WaitDelay = &out, time.Second
		if err := run.Start(); err != nil {
			r.T.Error(err)
			return kills
		}
		// The span grows with the time that a command takes here, so that a slow machine gets work done too.
		began := time.Now()
		r.Run("status")
		timer := time.AfterFunc(time.Duration(dice.IntN(span))*time.Since(began), func() { _ = run.Process.Kill() })
		_ = run.Wait() // its output tells how it ended
		if !timer.Stop() {
			kills++
		}
		last = out.String()
		switch ended := (e2e.Result{Stdout: last}); {
		case ended.Get("decision.action") == "quiet":
			return kills
		case ended.Get("decision.action") == "ask":
			r.T.Errorf("a run asks the owner: %s", last)
			return kills
		case ended.Get("stopped") != "":
			time.Sleep(500 * time.Millisecond) // the other machine has what is left
			r.Run("sync")
		case last != "" && ended.Get("error_code") != "push_refused":
			r.T.Errorf("a run ended with: %s", last)
			return kills
		}
	}
	r.T.Errorf("%d runs did not finish the goal. The last ended with: %s", limit, last)
	return kills
}
