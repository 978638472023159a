package soak

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// leastAtWork is the share of the time in which an agent could work that one must.
const leastAtWork = 0.95

func (w *week) readJournal() {
	met := map[string]int{}
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(w.dir, "journal")))) {
		var e entry
		check(json.Unmarshal(line, &e))
		w.journal = append(w.journal, e)
		met[e.What]++
	}
	w.t.Logf("seed %d, %d todos in %s: %d runs, of which %d were killed", *seed, len(w.added), time.Since(w.began).Round(time.Second), w.runs, len(w.killed))
	w.t.Logf("turns: %d billed, %d at a limit, %d in an outage, %d with no login, %d hung, %d asked", met["billed"], met["limit"], met["outage"], met["login"], met["hang"], met["asked"])
	for _, kind := range []string{"limit", "outage", "login", "hang", "asked"} {
		if *full && met[kind] == 0 {
			w.t.Errorf("no turn has met this: %s", kind)
		}
	}
}

// entries returns a todo's entries of one kind.
func (w *week) entries(t *todo, what string) (found []entry) {
	for _, e := range w.journal {
		if e.What == what && e.Todo == t.name() {
			found = append(found, e)
		}
	}
	return found
}

// checkWork wants each todo done once, by one agent at a time, with every step that was written and no other.
func (w *week) checkWork() {
	completions, branches := map[string]string{}, map[string]string{}
	for _, goal := range w.started {
		branches[goal] = "loopx/" + goal
		if goal == privateGoal { // its branch does not tell its name
			branches[goal] = w.s.Git("for-each-ref", "--format=%(refname)", "refs/heads/loopx/private-*")
		}
		completions[goal] = w.s.OK("history", "--goal-id", goal, "--limit", "0").Get("events.*.summary")
	}
	for _, t := range w.added {
		if n := strings.Count(completions[t.goal], "complete "+t.id+":"); n != 1 {
			w.t.Errorf("%s was completed %d times", t.name(), n)
		}
		if len(w.entries(t, "overlap")) > 0 {
			w.t.Errorf("two agents were at %s at once", t.name())
		}
		var text string
		if w.peers > 0 {
			text = w.s.Git("show", branches[t.goal]+":"+t.name()+".txt")
		} else {
			text = strings.TrimSpace(string(must(os.ReadFile(filepath.Join(w.s.Dir, t.name()+".txt")))))
		}
		lines := strings.Split(text, "\n")
		for _, e := range w.entries(t, "wrote") {
			if e.Amount > len(lines) || lines[e.Amount-1] != fmt.Sprint(e.Amount, " ", e.Turn) {
				w.t.Errorf("step %d of %s, which %s wrote at %s, is lost", e.Amount, t.name(), e.Actor, e.At.Format(time.TimeOnly))
			}
		}
		if len(lines) != t.Steps {
			w.t.Errorf("%s has %d steps, and needs %d", t.name(), len(lines), t.Steps)
		}
	}
}

// spend is tokens and cents.
type spend struct{ tokens, cents int }

func (s spend) plus(more spend) spend { return spend{s.tokens + more.tokens, s.cents + more.cents} }

func spendAt(get func(path string) string, path string) spend {
	cost := must(strconv.ParseFloat(cmp.Or(get(path+".cost"), "0"), 64))
	return spend{must(strconv.Atoi(cmp.Or(get(path+".tokens"), "0"))), int(math.Round(100 * cost))}
}

// checkCosts wants each todo to have cost what its agents billed, and each goal the sum of those. A bill
// that was in the pipe when its agent was ended or its run was killed counts once or not at all.
func (w *week) checkCosts() {
	last, billed := map[[2]string]string{}, map[string]bool{}
	for _, e := range w.journal {
		last[[2]string{e.Run, e.Actor}] = e.Turn
		billed[e.Turn] = billed[e.Turn] || e.What == "billed"
	}
	sums, doubtful, unheard := map[string]spend{}, 0, 0
	for _, t := range w.added {
		possible := []spend{{}} // the first has every bill
		for _, e := range w.entries(t, "billing") {
			var without []spend
			if !billed[e.Turn] || slices.Contains(w.killed, e.Run) && last[[2]string{e.Run, e.Actor}] == e.Turn {
				without = slices.Clone(possible)
				doubtful++
			}
			bill := spend{tokens: e.Amount}
			if strings.HasPrefix(e.Actor, "claude") {
				bill.cents = e.Amount
			}
			for i := range possible {
				possible[i] = possible[i].plus(bill)
			}
			possible = append(possible, without...)
		}
		shown := w.s.OK("todo", "show", t.id, "--goal-id", t.goal)
		spent := spendAt(shown.Get, "todo.spent")
		if !slices.Contains(possible, spent) || shown.Get("todo.level") != "verified" {
			w.t.Errorf("%s is %s and has cost %v, want verified and one of %v", t.name(), shown.Get("todo.level"), spent, possible)
		}
		if spent != possible[0] {
			unheard++
		}
		sums[t.goal] = sums[t.goal].plus(spent)
	}
	var all spend
	for _, goal := range w.started {
		quota := w.s.OK("quota", "show", "--goal-id", goal, "--since", "24h")
		if total, period := spendAt(quota.Get, "total"), spendAt(quota.Get, "period"); total != sums[goal] || period != total {
			w.t.Errorf("%s has cost %v, and %v in the period, but its todos %v", goal, total, period, sums[goal])
		}
		all = all.plus(sums[goal])
	}
	w.t.Logf("%d tokens and %d cents; of %d bills that a kill could have cut off, %d were", all.tokens, all.cents, doubtful, unheard)
}

func (w *week) checkNothingIsLeft() {
	if needs := w.s.OK("runs", "--limit", "0").Get("runs.*.needs_you"); strings.Contains(needs, "true") {
		w.t.Errorf("a run whose place was taken still needs the owner:\n%s", w.s.Run("runs").Stdout)
	}
	if list := w.s.Git("worktree", "list"); strings.Contains(list, "\n") {
		w.t.Errorf("worktrees are left:\n%s", list)
	}
	for _, goal := range w.started {
		if open := w.s.OK("quota", "show", "--goal-id", goal); open.Get("open_turns.#") != "0" {
			w.t.Errorf("%s has a turn that never ended: %s", goal, open.Stdout)
		}
	}
	w.s.OK("doctor")
}

// checkTimeAtWork goes through the week by the wall clock. A todo is ready from when it was added until its
// last step is written, except while its question waits. An agent that hangs or cannot reach its provider is not at work.
func (w *week) checkTimeAtWork() {
	const tick = 5 * time.Millisecond
	ticks := int(time.Since(w.began)/tick) + 1
	ready, working := make([]int, ticks), make([]int, ticks)
	add := func(counts []int, from, to time.Time, n int) {
		for i := from.Sub(w.began) / tick; i < to.Sub(w.began)/tick; i++ {
			counts[i] += n
		}
	}
	for _, t := range w.added {
		steps := w.entries(t, "writing")
		add(ready, t.added, steps[len(steps)-1].At, 1)
		for _, e := range w.entries(t, "asked") {
			add(ready, e.At, t.answered, -1)
		}
	}
	beats := map[string]time.Time{}
	for _, e := range w.journal {
		if e.What == "working" {
			add(working, cmp.Or(beats[e.Turn], e.At), e.At, 1)
			beats[e.Turn] = e.At
		}
	}
	var could, did, places, filled int
	for i := range ticks {
		isUp := func(agent string) bool {
			return !slices.ContainsFunc(w.troubles, func(t trouble) bool { return t.holds(agent, w.began.Add(time.Duration(i)*tick)) })
		}
		if ready[i] > 0 && slices.ContainsFunc(agents, isUp) {
			wanted := min(ready[i], max(w.peers, 1))
			could, did, places, filled = could+1, did+min(working[i], 1), places+wanted, filled+min(working[i], wanted)
		}
	}
	share := float64(did) / float64(could)
	w.t.Logf("work was ready and a provider up for %s: an agent was at work for %.1f%% of that, and each peer that had a todo for %.1f%%",
		(time.Duration(could) * tick).Round(time.Second), 100*share, 100*float64(filled)/float64(places))
	if share < leastAtWork {
		w.t.Errorf("an agent was at work for less than %.0f%% of the time", 100*leastAtWork)
	}
}
