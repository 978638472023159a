package share

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func addMany(sh e2e.Shell, n int) (ids []string) {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "Case %d\n", i)
	}
	scratch := sh.In(sh.T.TempDir())
	scratch.Write("todos.txt", list.String())
	sh.OK("todo", "add", "--from", scratch.Dir+"/todos.txt")
	return strings.Split(sh.OK("todo", "list", "--status", "open", "--limit", "0").Get("todos.*.todo_id"), ",")
}

// raceServers runs a race between many clones over HTTP, and in its long form against every kind of server.
func raceServers(t *testing.T, test func(t *testing.T, s *server)) {
	if *fullSize || testenv.Long() {
		eachServer(t, test)
		return
	}
	test(t, smartHTTP(t))
}

func TestOneOfEightClonesWinsEachTodo(t *testing.T) {
	raceServers(t, func(t *testing.T, s *server) {
		clones := team(s, 8)
		for _, id := range addMany(clones[0], size(50, 2)) {
			results := make([]e2e.Result, len(clones))
			eachAtOnce(clones, func(i int, agent e2e.Shell) { results[i] = agent.Run("todo", "claim", id, "--json") })
			winner := slices.IndexFunc(results, func(r e2e.Result) bool { return r.Exit == 0 })
			if winner < 0 {
				t.Fatalf("no one won %s: %v", id, results)
			}
			name := fmt.Sprintf("agent%d", winner)
			for _, lost := range slices.Delete(results, winner, winner+1) {
				expect(t, lost, "error_code", "already_claimed")
				mentions(t, lost.Get("error"), "held by "+name+" until")
			}
			clones[winner].As(name).OK("todo", "complete", "--evidence", "won")
		}
		converge(s, clones...)
	})
}

func TestEightClonesDrainTheTodos(t *testing.T) {
	raceServers(t, func(t *testing.T, s *server) {
		clones := team(s, 8)
		ids := addMany(clones[0], size(200, 10))
		done := make([][]string, len(clones))
		eachAtOnce(clones, func(i int, agent e2e.Shell) {
			for {
				claim := agent.Run("todo", "claim", "--json")
				if claim.Get("error_code") == "nothing_to_claim" {
					return
				}
				if end := agent.Run("todo", "complete", "--evidence", "did it", "--no-follow-up", "--json"); claim.Exit != 0 || end.Get("changed") != "true" {
					t.Errorf("agent%d: %s%s", i, claim.Stdout, end.Stdout)
					return
				}
				done[i] = append(done[i], claim.Get("todo_id"))
			}
		})
		converge(s, clones...)
		slices.Sort(ids)
		equal(t, "the todos done", strings.Join(slices.Sorted(slices.Values(slices.Concat(done...))), " "), strings.Join(ids, " "))
		log := s.log()
		for _, id := range ids {
			equal(t, "claims and completions of "+id, strings.Count(log, "claim "+id)*10+strings.Count(log, "complete "+id), 11)
		}
		expect(t, clones[7].OK("status"), "counts.done", strconv.Itoa(len(ids)+1), "quota.spent_slots", strconv.Itoa(len(ids)))
	})
}

func TestQuotaAndEffectsAreExclusiveAcrossClones(t *testing.T) {
	s := directory(t)
	clones := team(s, 5, "a", "b", "c", "d", "e")
	clones[0].OK("quota", "set", "--slots", "2")
	var claims, ran atomic.Int32
	eachAtOnce(clones, func(_ int, agent e2e.Shell) {
		if r := agent.Run("todo", "claim", "--json"); r.Exit == 0 {
			claims.Add(1)
		} else if r.Get("error_code") != "quota_exhausted" {
			t.Error(r.Stdout)
		}
	})
	eachAtOnce(clones, func(_ int, agent e2e.Shell) {
		agent.Run("effect", "run", "--key", "announce", "--", "sh", "-c", "echo >announced")
		if agent.Git("ls-files", "--others") != "" {
			ran.Add(1)
		}
	})
	equal(t, "claims", claims.Load(), 2)
	equal(t, "runs of the effect", ran.Load(), 1)
	s.apart(func() {
		clones[0].Refused("remote_unreachable", "effect", "run", "--key", "other", "--", "sh", "-c", "echo >other")
	})
	equal(t, "files of the refused effect", clones[0].Git("ls-files", "--others", "other"), "")
	converge(s, clones...)
}
