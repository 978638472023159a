package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func init() { suites["scale"] = scale }

// scaleReads are the commands that read a goal and leave it as it is.
var scaleReads = []string{
	"quota should-run", "quota show", "status", "history", "history --todo-id first", "heartbeat-prompt", "logs", "runs",
	"todo list", "todo list --search 4242", "todo list --role user", "todo list --status done", "todo list --limit 0", "todo list --limit 0 --json",
	"todo show first", "todo diff first", "gate list", "goal list", "goal show", "agent list", "message list", "monitor list", "effect list",
	"connector list", "pr list", "review-packet", "review-packet --as html", "review-packet --limit 0", "verify", "trust --dry-run",
	"audit", "check", "doctor", "migrate --dry-run", "export", "export --as yaml", "export --as json", "sync",
}

// scaleMoves are run in this order in each round, which leaves the goal much as it was.
var scaleMoves = []string{
	"todo add Another --todo-id ROUND", "todo edit ROUND --priority P1", "todo move ROUND --before first", "todo claim ROUND", "todo renew",
	"todo update --note Begun", "todo release", "quota spend-slot", "todo defer ROUND", "todo reopen ROUND",
	"gate add Which? --gate-id ROUND --blocks ROUND", "gate answer ROUND This", "todo complete ROUND --evidence Done", "undo", "todo supersede ROUND",
	"remember ROUND", "message send ROUND", "goal pause", "goal resume", "goal edit --max-turns 1000ROUND", "quota set --slots 1000ROUND",
	"run --once --keep-awake=false -- true", "unshare", "share --yes",
}

// scale times every command that reads or changes a goal at 100,000 todos against 10,000, in a packed repository and in a clone of it.
func scale(b *bench) {
	few := *b
	few.rounds = min(b.rounds, 3)
	sizes := []int{10_000, 100_000}
	var homes, clones [2]string
	var adds, archives, connects [2]*trial
	for i, n := range sizes {
		homes[i], adds[i] = few.addedGoal(n)
		clones[i] = filepath.Join(b.dir, fmt.Sprint("clone-", n))
		archives[i] = &trial{name: fmt.Sprint("git archive, ", n), dir: homes[i], argv: []string{"git", "archive", "refs/loopx/goals/bench"}}
		connects[i] = &trial{name: fmt.Sprint("connect in a fresh clone, ", n), dir: clones[i], argv: []string{"loopx", "connect"}, before: func() {
			check(os.RemoveAll(clones[i]))
			b.run(b.dir, "git", "clone", "-q", "--no-local", homes[i]+".git", clones[i])
		}}
	}
	b.target("peak MiB of "+adds[1].name, adds[1].peak, 400)
	b.ratio(adds[1], adds[0], 12)
	search := &trial{name: "todo list --search, 100000", dir: homes[1], argv: strings.Fields("loopx todo list --search 4242")}
	first := &trial{name: "status with no index, 100000", dir: homes[1], argv: []string{"loopx", "status"}, before: func() {
		check(os.RemoveAll(filepath.Join(homes[1], ".git", "loopx", "index")))
	}}
	some := *b
	some.rounds = min(b.rounds, 7)
	some.race(archives[1], search, first, connects[0], connects[1])
	for _, t := range []*trial{search, first, connects[1]} {
		b.ratio(t, archives[1], 3)
		b.target("peak MiB of "+t.name, t.peak, 150)
	}
	b.ratio(connects[1], connects[0], 12)

	for _, place := range []struct {
		name string
		dirs [2]string
	}{{"packed", homes}, {"clone", clones}} {
		b.run(place.dirs[0], "loopx", "sync")
		b.run(place.dirs[1], "loopx", "sync")
		for _, command := range scaleReads {
			few.compareSizes(place.name, place.dirs, command)
		}
		few.compareSizes(place.name, place.dirs, scaleMoves...)
	}
}

// addedGoal makes a shared goal by one bulk add, packs it, and returns its directory and the trial of that add.
func (b *bench) addedGoal(todos int) (string, *trial) {
	add := &trial{name: fmt.Sprint("todo add --from, ", todos), argv: []string{"loopx", "todo", "add", "--from", b.todoList(todos - 100)}}
	add.before = func() {
		add.dir = b.repo()
		b.run(add.dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite")
		b.run(add.dir, "sh", "-ec", `loopx todo add "Set up" --todo-id first; loopx todo supersede todo_; loopx goal edit --max-turns 100000 --idle-turns 100000`)
	}
	b.race(add)
	dir := add.dir
	b.run(dir, "git", "clone", "-q", "--bare", "--no-local", ".", dir+".git")
	b.run(dir, "git", "remote", "add", "origin", dir+".git")
	b.run(dir, "loopx", "share", "--yes")
	b.run(dir, "git", "gc", "-q")
	b.run(dir+".git", "git", "gc", "-q")
	return dir, add
}

// compareSizes times commands in turn in a small goal and a large one. ROUND stands for a new number in each round.
func (b *bench) compareSizes(place string, dirs [2]string, commands ...string) {
	var trials []*trial
	for _, command := range commands {
		for i, dir := range dirs {
			t, round := &trial{name: fmt.Sprintf("%s, %s %s", command, place, []string{"10000", "100000"}[i]), dir: dir}, 0
			t.before = func() {
				round++
				t.argv = strings.Fields("loopx " + strings.ReplaceAll(command, "ROUND", fmt.Sprintf("%d%d", len(place), round)))
			}
			trials = append(trials, t)
		}
	}
	b.race(trials...)
	for i, command := range commands {
		b.target(command+", "+place+": 100,000 / 10,000", float64(trials[2*i+1].median)/float64(trials[2*i].median), 12)
	}
}
