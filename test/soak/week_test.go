// Package soak plays days of unattended work in little time, with real processes: one run on all
// goals, two agents and their providers' troubles, kills, and an owner who comes twice a day.
package soak

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

var (
	full  = flag.Bool("full", false, "play a week of 500 todos, and hold it to the share of time at work")
	seed  = flag.Uint64("seed", 1, "choose the todos and what happens when")
	peers = flag.Int("peers", 3, "how many peers a full week has; 0 is a run without --parallel")
	days  = flag.Int("days", 7, "how many days of a full week are played, at the same pace")
	day   = flag.Duration("day", time.Minute, "how long a day of a full week lasts")
)

var agents = []string{"claude", "codex"}

const privateGoal = "g1"

func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); slices.Contains(agents, name) {
		actAs(name)
		return
	}
	e2e.Main(m)
}

// size is how much is played.
type size struct {
	days, goals, todos, peers int
	// day is the real time that one takes, turn that of a usual turn, and silence that after which an agent has hung.
	day, turn, silence time.Duration
}

func TestDaysAlone(t *testing.T) {
	if *full {
		// The peers have work for about four fifths of the time.
		turn := *day * time.Duration(max(*peers, 1)) / 110
		play(t, size{days: *days, goals: 5, todos: 500 * *days / 7, peers: *peers, day: *day, turn: turn, silence: max(*day/72, 2*time.Second)}).checkTimeAtWork()
		return
	}
	for _, peers := range []int{0, 2}[:testenv.Size(1, 2)] {
		t.Run(fmt.Sprint(peers, " peers"), func(t *testing.T) {
			t.Parallel()
			play(t, size{days: 2, goals: 3, todos: 16, peers: peers, day: 3 * time.Second, turn: 200 * time.Millisecond, silence: 3 * time.Second})
		})
	}
}

// todo is one that the owner has added.
type todo struct {
	goal, id string
	part
	added, answered time.Time
}

func (t *todo) name() string { return t.goal + "-" + t.id }

// week is the world around loopx.
type week struct {
	size
	t    *testing.T
	s    e2e.Shell
	dir  string
	dice *rand.Rand

	began    time.Time
	started  []string
	added    []*todo
	troubles []trouble
	journal  []entry

	run *exec.Cmd
	// runs counts those that were started, and killed has the numbers of those that had no last word.
	runs   int
	killed []string
	// lifeline is a pipe's end that every run inherits, and so all that it starts.
	lifeline *os.File
}

func play(t *testing.T, size size) *week {
	w := &week{size: size, t: t, s: e2e.New(t), dir: t.TempDir(), dice: rand.New(rand.NewPCG(*seed, 0))}
	for _, name := range agents {
		check(os.Symlink(must(os.Executable()), filepath.Join(w.dir, name)))
	}
	w.s = w.s.With("SOAK_DIR="+w.dir, "PATH="+w.dir+":"+filepath.Dir(e2e.Binary)+":"+os.Getenv("PATH"))
	w.s.Git("commit", "-q", "--allow-empty", "-m", "first")
	w.saveTroubles()
	survivors, lifeline, err := os.Pipe()
	check(err)
	defer survivors.Close()
	w.lifeline = lifeline

	w.began = time.Now()
	w.startRun()
	t.Cleanup(w.cleanUp)
	for _, e := range w.plan() {
		time.Sleep(time.Until(w.began.Add(e.at)))
		e.happen()
	}
	w.finish()
	w.s.OK("stop", "--after-turn")
	if err := w.run.Wait(); err != nil {
		t.Errorf("the last run: %v", err)
	}

	check(cmp.Or(lifeline.Close(), survivors.SetReadDeadline(time.Now().Add(time.Minute))))
	if _, err := io.ReadAll(survivors); err != nil {
		t.Errorf("a process that a run started is still there: %v", err)
	}
	w.readJournal()
	w.checkWork()
	w.checkCosts()
	w.checkNothingIsLeft()
	return w
}

func (w *week) cleanUp() {
	_ = w.run.Process.Kill() // as a rule it has ended
	if w.t.Failed() {
		output := must(os.ReadFile(filepath.Join(w.dir, "output")))
		w.t.Logf("the end of what the runs printed:\n%s", output[max(len(output)-8000, 0):])
	}
}

// event is something that happens at a time from the start.
type event struct {
	at     time.Duration
	happen func()
}

// plan returns the days' events in their order. Each day has one of every kind.
func (w *week) plan() (events []event) {
	hours := func(from, to float64) time.Duration {
		return time.Duration((from + w.dice.Float64()*(to-from)) * float64(w.day) / 24)
	}
	for d := range w.days {
		today := func(at time.Duration, happen func()) {
			events = append(events, event{time.Duration(d)*w.day + at, happen})
		}
		down := func(agent, kind string, lasts time.Duration) {
			today(hours(0, 24), func() { w.beginTrouble(agent, kind, lasts) })
		}
		today(0, func() { w.visit(2 * d) })
		today(w.day/2, func() { w.visit(2*d + 1) })
		for _, agent := range agents {
			down(agent, "limit", hours(2, 5))
			down(agent, "outage", hours(0.2, 2))
		}
		down(agents[d%2], "login", 1000*time.Hour)
		today(hours(0, 24), func() { w.endRun(syscall.SIGKILL) })
		today(hours(0, 24), func() { w.endRun(syscall.SIGHUP) })
		today(hours(0, 24), func() { w.endRun(syscall.SIGTERM) })
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return events
}

func (w *week) startRun() {
	w.runs++
	// The usual pause is two seconds, which is next to nothing in a day.
	args := []string{"run", "--all-goals", "--wait", "--agent", "claude,codex", "--pause", "2ms", "--silence", w.silence.String()}
	if w.peers > 0 {
		args = append(args, "--parallel", strconv.Itoa(w.peers))
	}
	output := must(os.OpenFile(filepath.Join(w.dir, "output"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	defer output.Close()
	w.run = w.s.With("SOAK_RUN=" + strconv.Itoa(w.runs)).Command(args...)
	// A run hands its guard a descriptor 3 of its own.
	w.run.Stdout, w.run.Stderr, w.run.ExtraFiles = output, output, []*os.File{6: w.lifeline}
	check(w.run.Start())
}

// endRun sends the run a signal, and starts another once it has gone, as a service manager would.
func (w *week) endRun(signal syscall.Signal) {
	if r := w.s.OK("runs"); r.Get("runs.0.pid") == strconv.Itoa(w.run.Process.Pid) && !slices.Contains([]string{"running", "waiting"}, r.Get("runs.0.state")) {
		w.t.Errorf("run %d has ended by itself: %s", w.runs, r.Stdout)
	}
	check(w.run.Process.Signal(signal))
	_ = w.run.Wait() // it was made to fail
	if signal == syscall.SIGKILL {
		w.killed = append(w.killed, strconv.Itoa(w.runs))
	}
	w.startRun()
}

func (w *week) beginTrouble(agent, kind string, lasts time.Duration) {
	t := trouble{agent, kind, time.Now(), time.Now().Add(lasts)}
	if kind == "limit" { // its end is told in whole seconds
		t.To = t.To.Truncate(time.Second).Add(time.Second)
	}
	w.troubles = append(w.troubles, t)
	w.saveTroubles()
}

func (w *week) saveTroubles() {
	path := filepath.Join(w.dir, "troubles")
	check(os.WriteFile(path+".new", must(json.Marshal(w.troubles)), 0o644))
	check(os.Rename(path+".new", path))
}

// visit is the owner's: they answer, may start a goal, and add todos.
func (w *week) visit(n int) {
	w.answer()
	for len(w.started) < min(2+n, w.goals) {
		w.startGoal()
	}
	for len(w.added) < w.todos*(n+1)/(2*w.days) {
		number := len(w.added)
		t := &todo{goal: w.started[w.dice.IntN(len(w.started))], id: fmt.Sprint("t", number)}
		t.part = part{Steps: 1 + w.dice.IntN(4)/3, Takes: w.turn/2 + time.Duration(w.dice.Int64N(int64(w.turn))), Asks: number%20 == 2, Hangs: number%50 == 5, Litters: number%10 == 1}
		check(os.WriteFile(filepath.Join(w.dir, t.name()), must(json.Marshal(t.part)), 0o644))
		w.s.OK("todo", "add", "Write "+t.name(), "--goal-id", t.goal, "--todo-id", t.id, "--verify", fmt.Sprintf("grep -q '^%d ' %s.txt", t.Steps, t.name()))
		t.added, w.added = time.Now(), append(w.added, t)
	}
}

func (w *week) startGoal() {
	id := fmt.Sprint("g", len(w.started))
	args := []string{"start-goal", "Ship " + id, "--goal-id", id, "--todo", "Begin"}
	if id == privateGoal {
		args = append(args, "--private")
	}
	w.s.OK(args...)
	w.s.OK("quota", "set", "--slots", "100000", "--goal-id", id)
	w.started = append(w.started, id)
}

// answer logs the agents in again, and answers every gate.
func (w *week) answer() {
	for i, t := range w.troubles {
		if t.Kind == "login" && t.To.After(time.Now()) {
			w.troubles[i].To = time.Now()
		}
	}
	w.saveTroubles()
	for _, goal := range w.started {
		for gate := range strings.FieldsSeq(strings.ReplaceAll(w.s.OK("gate", "list", "--pending", "--goal-id", goal, "--limit", "0").Get("gates.*.gate_id"), ",", " ")) {
			kind, about, _ := strings.Cut(gate, "-")
			w.s.OK("gate", "answer", gate, map[string]string{"about": "this way", "stalled": "retry", "stopped": "continue"}[kind], "--goal-id", goal)
			if i := slices.IndexFunc(w.added, func(t *todo) bool { return kind == "about" && t.id == about }); i >= 0 {
				w.added[i].answered = time.Now()
			}
		}
	}
}

// finish goes on with the owner's visits until all is done, or nothing has been for a long time.
func (w *week) finish() {
	for before, since := 0, time.Now(); before < len(w.added)+len(w.started); time.Sleep(min(w.day/2, time.Second)) {
		w.answer()
		done := 0
		for _, goal := range w.started {
			done += must(strconv.Atoi(w.s.OK("status", "--goal-id", goal).Get("counts.done")))
		}
		if done > before {
			before, since = done, time.Now()
		} else if time.Since(since) > 90*time.Second+w.day/4 {
			w.t.Fatalf("the work was not finished:\n%s%s", w.s.Run("status", "--all").Stdout, w.s.Run("runs").Stdout)
		}
	}
}
