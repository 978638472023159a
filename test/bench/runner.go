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
)

var runnerTurns = flag.Int("turns", 1000, "how many turns the runner suite takes")

func init() { suites["runner"] = runnerSuite }

// runnerSuite takes what a run adds to its agent's time, its memory over many turns,
// and what it costs while it waits.
func runnerSuite(b *bench) {
	turns := *runnerTurns
	dir := b.repo()
	b.run(dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite")
	b.run(dir, "loopx", "quota", "set", "--slots", "1000000")
	b.run(dir, "loopx", "todo", "supersede", "todo_")
	b.run(dir, "sh", "-c", fmt.Sprintf("seq -f 'Measure case %%g' %d | loopx todo add --from - --verify true", turns))
	b.run(dir, "loopx", "todo", "add", "Read the report", "--role", "user")

	// Each turn changes a file, prints, and passes its check. The agent's own time is counted too.
	run := b.command(dir, "loopx", "run", "--wait", "--", "sh", "-c", `echo "$LOOPX_TODO_ID" >file0.txt; echo done`)
	lines := bufio.NewScanner(must(run.StdoutPipe()))
	check(run.Start())
	var took []time.Duration
	var resident []float64
	for last := time.Now(); len(took) < turns && lines.Scan(); {
		if strings.Contains(lines.Text(), "✓ complete") {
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
	check(run.Process.Signal(os.Interrupt))
	_ = run.Wait() // it was interrupted

	// A short wait and a long one differ only by the time spent asleep.
	const nap = 10 * time.Second
	cost := func(d time.Duration) time.Duration {
		wait := b.command(dir, "loopx", "run", "--wait", "--", "true")
		check(wait.Start())
		time.Sleep(d)
		check(wait.Process.Signal(os.Interrupt))
		_ = wait.Wait() // it was interrupted
		return wait.ProcessState.UserTime() + wait.ProcessState.SystemTime()
	}
	b.target("% of one core while waiting", max(100*(cost(time.Second+nap)-cost(time.Second)).Seconds()/nap.Seconds(), 0), 0.2)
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
