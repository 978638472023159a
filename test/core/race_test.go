package core

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

const racers = 16

// together runs work in n goroutines that start at the same moment.
func together(n int, work func(i int)) {
	var all sync.WaitGroup
	begin := make(chan struct{})
	for i := range n {
		all.Go(func() {
			<-begin
			work(i)
		})
	}
	close(begin)
	all.Wait()
}

func TestOneOfManyClaimsWins(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]func(int) string{
		"peers": func(i int) string { return fmt.Sprint("agent", i) },
		"twins": func(int) string { return "alice" },
	} {
		t.Run(name, func(t *testing.T) {
			sh := e2e.New(t)
			start(sh, "work")
			results := make([]e2e.Result, racers)
			together(racers, func(i int) { results[i] = sh.As(agent(i)).Run("todo", "claim", "work", "--json") })
			holder, winners := sh.OK("todo", "show", "work").Get("todo.claimed_by"), 0
			for _, r := range results {
				if message := r.Get("error"); r.Exit == 0 {
					winners++
					expect(t, r, "claimed_by", holder, "fence", "1")
				} else if r.Exit != 1 || !strings.Contains(message, holder+" ") || !strings.Contains(message, "until") {
					t.Errorf("a loser does not learn the holder and the expiry: %+v", r)
				}
			}
			if winners != 1 {
				t.Errorf("%d claims won", winners)
			}
		})
	}
}

func TestALateWriteBackIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	start(sh, "work")
	alice, bob := sh.As("alice"), sh.As("bob")
	alice.OK("todo", "claim", "--lease", "50ms")
	sh.Write("late.txt", "alice's work")
	for bob.OK("quota", "should-run").Get("should_run") != "true" {
		time.Sleep(10 * time.Millisecond)
	}
	expect(t, bob.OK("todo", "claim"), "todo_id", "work", "fence", "2")

	head := sh.Git("rev-parse", "refs/loopx/goals/g")
	for _, args := range [][]string{{"update", "--note", "only-late"}, {"complete", "work", "--evidence", "done"}, {"renew", "work"}, {"release"}} {
		if r := alice.Refused("lease_lost", append([]string{"todo"}, args...)...); !strings.Contains(r.Get("error"), "bob holds it") {
			t.Errorf("%q does not name the holder: %s", args, r.Stdout)
		}
	}
	if sh.Git("rev-parse", "refs/loopx/goals/g") != head || strings.Contains(publicBytes(sh), "only-late") {
		t.Error("a refused write-back changed the state")
	}
	kept := alice.OK("todo", "show", "work", "--private")
	if text := kept.Get("private.0.text"); !strings.Contains(text, "only-late") || !strings.Contains(text, "late.txt") {
		t.Errorf("the write-back is not kept whole: %s", kept.Stdout)
	}
}

// lease is all that a linearizable todo is: who holds it, and its fence.
type lease struct {
	holder string
	fence  int
}

type request struct{ verb, agent string }

var leaseModel = porcupine.Model{
	Init: func() any { return lease{} },
	Step: func(state, input, output any) (bool, any) {
		now, asked, r := state.(lease), input.(request), output.(e2e.Result)
		switch {
		case asked.verb == "show":
			return r.Get("todo.claimed_by") == now.holder && r.Get("todo.fence") == fmt.Sprint(now.fence), now
		case asked.verb == "release":
			return r.Exit == 0 && now.holder == asked.agent, lease{"", now.fence}
		case now.holder != "":
			return r.Get("error_code") == "already_claimed" && strings.Contains(r.Get("error"), now.holder+" "), now
		}
		return r.Exit == 0 && r.Get("fence") == fmt.Sprint(now.fence+1), lease{asked.agent, now.fence + 1}
	},
}

// housekeep has git pack and prune until the returned function is called.
func housekeep(sh e2e.Shell) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for i := 0; ; i++ {
			args := [][]string{{"gc", "--quiet"}, {"pack-refs", "--all"}}[i%2]
			git := sh.Command()
			git.Path, git.Args = "/bin/sh", []string{"sh", "-c", "git " + strings.Join(args, " ")}
			_ = git.Run() // git may lose a race for a ref, and says so
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func TestWritersBesideGitGCAreLinearizable(t *testing.T) {
	t.Parallel()
	rounds := testenv.Size(2, 6)
	sh := e2e.New(t)
	start(sh, "work", "log")
	sh.OK("goal", "edit", "--max-turns", "1000", "--idle-turns", "1000")
	sh.OK("todo", "claim", "work")
	sh.OK("todo", "release")
	model := leaseModel
	model.Init = func() any { return lease{fence: 1} }

	var mu sync.Mutex
	var history []porcupine.Operation
	stop, epoch := housekeep(sh), time.Now()
	together(racers, func(i int) {
		agent := fmt.Sprint("agent", i)
		call := func(verb string) e2e.Result {
			op := porcupine.Operation{ClientId: i, Input: request{verb, agent}, Call: int64(time.Since(epoch))}
			r := sh.As(agent).Run("todo", verb, "work", "--json")
			op.Output, op.Return = r, int64(time.Since(epoch))
			mu.Lock()
			defer mu.Unlock()
			history = append(history, op)
			return r
		}
		for round := range rounds {
			if call("claim").Exit == 0 {
				call("release")
			}
			call("show")
			if r := sh.As(agent).Run("todo", "update", "log", "--note", fmt.Sprint(agent, "/", round)); r.Exit != 0 {
				t.Errorf("a writer saw an error: %s", r.Stderr)
			}
		}
	})
	stop()
	if !porcupine.CheckOperations(model, history) {
		t.Errorf("no order of these operations explains their results: %+v", history)
	}

	// Every note stays, in its author's order and under its author's name.
	log := sh.OK("todo", "show", "log", "--limit", "0")
	expect(t, log, "todo.evidence.#", fmt.Sprint(racers*rounds), "todo.evidence_omitted", "0")
	authors, seen := strings.Split(log.Get("todo.evidence.*.by"), ","), map[string]int{}
	for i, note := range strings.Split(log.Get("todo.evidence.*.value"), ",") {
		if want := fmt.Sprint(authors[i], "/", seen[authors[i]]); note != want {
			t.Fatalf("entry %d is %q, want %q", i, note, want)
		}
		seen[authors[i]]++
	}
	sh.Git("fsck", "--strict")
	sh.OK("doctor")
}
