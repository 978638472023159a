package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var runnerTurns = flag.Int("turns", 1000, "how many turns the runner suite takes")

func init() { suites["runner"] = runnerSuite }

func runnerSuite(b *bench) {
	fmt.Println("one goal")
	measureRun(b, 1, "--goal-id=bench0")
	fmt.Println("200 goals")
	measureRun(b, 200, "--all-goals")
}

// measureRun takes what a run adds to its agent's time, its memory over many turns,
// and what it costs while it waits.
func measureRun(b *bench, goals int, which string) {
	turns := max(*runnerTurns/goals, 1) * goals
	dir := b.repo()
	for n := range goals {
		id := fmt.Sprint("bench", n)
		b.run(dir, "loopx", "start-goal", "--goal-id", id, "--goal-text", "Run the suite")
		b.run(dir, "sh", "-ec", fmt.Sprintf(`export LOOPX_GOAL_ID=%s; loopx quota set --slots 1000000; loopx todo supersede todo_
			seq -f 'Measure case %%g' %d | loopx todo add --from - --verify true; loopx todo add 'Read the report' --role user`, id, turns/goals))
	}

	// Each turn changes a file, prints, and passes its check. The agent's own time is counted too.
	run := b.command(dir, "loopx", "run", which, "--wait", "--keep-awake=false", "--", "sh", "-c", `echo "$LOOPX_TODO_ID" >file0.txt; echo done`)
	lines := bufio.NewScanner(must(run.StdoutPipe()))
	check(run.Start())
	var took []time.Duration
	var resident []float64
	for last := time.Now(); len(took) < turns && lines.Scan(); {
		if strings.Contains(lines.Text(), " complete todo_") {
			took, last = append(took, time.Since(last)), time.Now()
			if len(took)%max(turns/20, 1) == 0 {
				resident = append(resident, residentMiB(b, run.Process.Pid))
			}
		}
	}
	if len(took) < turns {
		check(fmt.Errorf("the run ended after %d of %d turns", len(took), turns))
	}
	slices.Sort(took)
	b.target(fmt.Sprintf("ms a turn, median of %d", turns), took[turns/2].Seconds()*1000, 100)
	early, late := slices.Max(resident[:max(len(resident)/4, 1)]), slices.Max(resident[len(resident)*3/4:])
	fmt.Printf("resident MiB: %.1f in the first quarter, %.1f in the last\n", early, late)
	b.target("last quarter's memory / first quarter's", late/early, 1.25)

	for lines.Scan() && !strings.Contains(lines.Text(), "waiting until") {
		continue
	}
	time.Sleep(3 * time.Second) // a run looks closely for two seconds after a change
	const nap = 20 * time.Second
	before, known := cpuOf(run.Process.Pid)
	time.Sleep(nap)
	if after, _ := cpuOf(run.Process.Pid); known {
		b.target("% of one core while waiting", 100*(after-before).Seconds()/nap.Seconds(), 0.2)
	}
	check(run.Process.Signal(os.Interrupt))
	_ = run.Wait() // it was interrupted
	fmt.Printf("ms of CPU a turn, with git, the agent and the check: %.0f\n", (run.ProcessState.UserTime()+run.ProcessState.SystemTime()).Seconds()*1000/float64(turns))
}

// cpuOf returns the time for which a live process has run, which only Linux tells exactly.
func cpuOf(pid int) (_ time.Duration, known bool) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used) // as clock_getcpuclockid(3) names it
	return time.Duration(used.Nano()), err == nil
}

func residentMiB(b *bench, pid int) float64 {
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		return must(strconv.ParseFloat(strings.Fields(string(status))[1], 64)) * float64(os.Getpagesize()) / (1 << 20)
	}
	return must(strconv.ParseFloat(b.run(b.dir, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)), 64)) / (1 << 10)
}

func init() { suites["logs"] = logsSuite }

// logsSuite takes how long an agent's line needs to come out of "loopx logs --follow".
func logsSuite(b *bench) {
	dir := b.repo()
	b.run(dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite")
	follow := b.command(dir, "loopx", "logs", "--follow")
	lines := bufio.NewScanner(must(follow.StdoutPipe()))
	check(follow.Start())
	// The agent prints what this process writes to a pipe.
	b.run(dir, "mkfifo", ".git/lines")
	run := b.command(dir, "loopx", "run", "--once", "--", "cat", ".git/lines")
	check(run.Start())
	agent := must(os.OpenFile(dir+"/.git/lines", os.O_WRONLY, 0))
	var took []time.Duration
	for n := range b.rounds {
		time.Sleep(time.Duration(n%10) * 11 * time.Millisecond) // at every point between two of the follower's looks
		began := time.Now()
		must(fmt.Fprintln(agent, "line", n))
		for !strings.HasSuffix(lines.Text(), fmt.Sprint("line ", n)) {
			if !lines.Scan() {
				check(fmt.Errorf("the follower ended at line %d", n))
			}
		}
		took = append(took, time.Since(began))
	}
	check(agent.Close())
	check(run.Wait())
	check(follow.Process.Signal(os.Interrupt))
	check(follow.Wait())
	fmt.Printf("ms until a line is shown: %.0f at the median\n", median(took).Seconds()*1000)
	b.target("ms until a line is shown, at worst", slices.Max(took).Seconds()*1000, 1000)
}
