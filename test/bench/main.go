// Command bench times whole loopx processes beside git, and prints the ratios that
// docs/performance.md reports. Name suites as arguments to run only those.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

// suites holds each area's benchmarks by name. Each file adds its own.
var suites = map[string]func(b *bench){}

// bench is a scratch directory, a hermetic environment and the program under test.
type bench struct {
	// binary is a copy of built.
	binary, built, dir string
	env                []string
	rounds             int
	moves              int
}

// missed counts the targets that were missed, in every suite.
var missed int

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.StringVar(&b.binary, "loopx", "bin/loopx", "the program to time")
	flag.IntVar(&b.rounds, "rounds", 60, "how often each command is run")
	flag.IntVar(&b.moves, "moves", 100_000, "how many moves the disk suite makes")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(suites))
	}
	b.dir = must(os.MkdirTemp("", "loopx-bench-"))
	defer os.RemoveAll(b.dir)
	b.built, b.binary = must(filepath.Abs(b.binary)), b.install(b.binary, "bin")
	b.env = []string{
		"HOME=" + b.dir, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + filepath.Dir(b.binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	b.run(b.dir, "git", "config", "--global", "user.name", "bench")
	b.run(b.dir, "git", "config", "--global", "user.email", "bench@loopx.invalid")
	fmt.Printf("%s/%s, %d cores, %s; medians of %d runs, taken in turn\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.run(b.dir, "git", "version"), b.rounds)
	for _, name := range names {
		if suites[name] == nil {
			log.Panicf("there is no suite %q, only %v", name, slices.Sorted(maps.Keys(suites)))
		}
		fmt.Printf("\n== %s\n", name)
		suites[name](b)
	}
	fmt.Printf("\ntargets missed: %d\n", missed)
}

// install returns a copy of a program in a new directory, as make install would leave it. Linux
// is slower to map a file as the linker left it in the page cache, and no user runs that.
func (b *bench) install(program, dir string) string {
	installed := filepath.Join(b.dir, dir, "loopx")
	check(os.Mkdir(filepath.Dir(installed), 0o755))
	check(os.WriteFile(installed, must(os.ReadFile(program)), 0o755))
	return installed
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// command gives a command in the hermetic environment. "loopx" is the program under test.
func (b *bench) command(dir string, argv ...string) *exec.Cmd {
	name := argv[0]
	if name == "loopx" {
		name = b.binary
	}
	cmd := exec.Command(name, argv[1:]...)
	cmd.Dir, cmd.Env = dir, b.env
	return cmd
}

// run runs a command that is not timed, and gives what it printed.
func (b *bench) run(dir string, argv ...string) string {
	output, err := b.command(dir, argv...).CombinedOutput()
	if err != nil {
		log.Panicf("%q: %v\n%s", argv, err, output)
	}
	return strings.TrimSpace(string(output))
}

// repo makes a repository with one commit of a few files.
func (b *bench) repo() string {
	dir := must(os.MkdirTemp(b.dir, "repo-"))
	b.run(dir, "git", "init", "-q")
	for i := range 20 {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("file%d.txt", i)), fmt.Appendln(nil, i), 0o644))
	}
	b.run(dir, "git", "add", ".")
	b.run(dir, "git", "commit", "-q", "-m", "first")
	return dir
}

// goal makes a repository whose one goal, "bench", has this many todos.
func (b *bench) goal(todos int) string {
	dir := b.repo()
	b.run(dir, "loopx", "start-goal", "--goal-id", "bench", "--goal-text", "Run the suite", "--todo", "Set up")
	b.run(dir, "loopx", "todo", "add", "--from", b.todoList(todos-1))
	b.run(dir, "loopx", "quota", "set", "--slots", "1000000")
	return dir
}

// todoList returns a file with a todo on each line.
func (b *bench) todoList(todos int) string {
	var list []byte
	for i := range todos {
		list = fmt.Appendf(list, "Measure case %d of the suite, and write the result to the report\n", i+1)
	}
	file := filepath.Join(b.dir, "todos.txt")
	check(os.WriteFile(file, list, 0o644))
	return file
}

// trial is one command to time.
type trial struct {
	name, dir string
	argv      []string
	stdin     string
	// before and after run around each timing, and are not part of it.
	before, after func()

	// median is of the time that passed, and cpu of the time that the command and its children ran.
	median, cpu time.Duration
	// peak is the most memory that any run took, in MiB.
	peak float64
}

// race times the trials in turn, so that a change in the machine's load falls on all alike.
func (b *bench) race(trials ...*trial) {
	forgetOwnPeak()
	walls, cpus := make([][]time.Duration, len(trials)), make([][]time.Duration, len(trials))
	for range b.rounds {
		for i, t := range trials {
			wall, cpu := b.time(t)
			walls[i], cpus[i] = append(walls[i], wall), append(cpus[i], cpu)
		}
	}
	for i, t := range trials {
		t.median, t.cpu = median(walls[i]), median(cpus[i])
		fmt.Printf("%-52s %8.2f ms %8.2f ms of CPU %6.1f MiB\n", t.name, t.median.Seconds()*1000, t.cpu.Seconds()*1000, t.peak)
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (b *bench) time(t *trial) (wall, cpu time.Duration) {
	if t.before != nil {
		t.before()
	}
	cmd := b.command(t.dir, t.argv...)
	if t.stdin != "" {
		cmd.Stdin = strings.NewReader(t.stdin)
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Panicf("%s: %v\n%s", t.name, err, b.run(t.dir, t.argv...))
	}
	wall = time.Since(start)
	t.peak = max(t.peak, peakMiB(cmd.ProcessState))
	if t.after != nil {
		t.after()
	}
	return wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// forgetOwnPeak shrinks this program, since Linux starts a child's peak at its parent's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // other systems have no such file, nor the need
}

// peakMiB is a process's largest resident size.
func peakMiB(state *os.ProcessState) float64 {
	usage, ok := state.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return 0
	case runtime.GOOS == "darwin":
		return float64(usage.Maxrss) / (1 << 20)
	}
	return float64(usage.Maxrss) / (1 << 10)
}

// target prints a figure beside the most that it may be.
func (b *bench) target(name string, figure, limit float64) {
	verdict := "ok"
	if figure > limit {
		verdict = "MISSED"
		missed++
	}
	fmt.Printf("  %-62s %7.2f  (at most %g) %s\n", name, figure, limit, verdict)
}

// ratio holds one trial's time to a multiple of another's.
func (b *bench) ratio(of, to *trial, limit float64) {
	b.target(of.name+" / "+to.name, float64(of.median)/float64(to.median), limit)
}
