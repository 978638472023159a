package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// releasedCommit is the last release that kept no checkpoints.
const releasedCommit = "817397693910e4892329e9119e7f2efd2b40904d"

var (
	releasedBinary  = flag.String("released", "", "the release that the proof suite compares with (default: built from git history)")
	checkpointTurns = flag.Int("checkpoint-turns", 1000, "after how many turns the proof suite weighs the checkpoints; 0 skips that")
)

func init() { suites["proof"] = proof }

// proof measures what checkpoints and guarded files cost, against the release that had
// neither. Its targets are in CPU time, which the machine's other work disturbs least.
func proof(b *bench) {
	released := b.install(b.buildRelease(), "released")
	for _, files := range []int{1_000, 10_000} {
		fmt.Printf("\n-- %d files\n", files)
		p := pair{b, b.project(released, files), b.project(b.binary, files)}
		p.cleanTree()
		if files == 1_000 {
			p.longChange()
		}
		p.changedFiles(b.sources(files))
	}
	fmt.Println()
	b.checkRuns()
	if *checkpointTurns > 0 {
		b.checkpointSpace(*checkpointTurns)
	}
}

// buildRelease returns the released program, made by its own make build as ours is.
func (b *bench) buildRelease() string {
	if *releasedBinary != "" {
		return *releasedBinary
	}
	source := must(os.MkdirTemp(b.dir, "source-"))
	const script = `git archive -o "$1.tar" "$2" && tar -xf "$1.tar" -C "$1" && make -C "$1" build`
	// This needs the user's own environment, for Go's caches.
	if output, err := exec.Command("sh", "-c", script, "sh", source, releasedCommit).CombinedOutput(); err != nil {
		check(fmt.Errorf("cannot build the release: %w\n%sFetch the whole history, or name a build of it with -released", err, output))
	}
	return filepath.Join(source, "bin", "loopx")
}

// pair is two projects that are alike but for the program that works in them.
type pair struct {
	*bench
	released, ours *project
}

// step is one command of a turn, as each program runs it.
type step struct {
	name           string
	released, ours *trial
}

// step returns the trials of a command. prepare, if not nil, runs before each and is not timed.
func (p pair) step(name, args string, prepare func(*project)) step {
	in := func(project *project, suffix string) *trial {
		t := &trial{name: name + suffix, dir: project.dir, argv: append([]string{project.binary}, strings.Fields(args)...)}
		if prepare != nil {
			t.before = func() { prepare(project) }
		}
		return t
	}
	return step{name, in(p.released, ", released"), in(p.ours, "")}
}

// raceSteps times a turn's steps in order, each by both programs in turn, and then any other trials.
func (p pair) raceSteps(steps []step, others ...*trial) {
	var trials []*trial
	for _, s := range steps {
		trials = append(trials, s.released, s.ours)
	}
	p.race(append(trials, others...)...)
}

// compare holds a turn's claims and write-backs to 1.2 times the release's, and shows the other steps' ratios.
func (p pair) compare(steps ...step) {
	p.raceSteps(steps)
	for _, s := range steps {
		name := fmt.Sprintf("%s / released (wall %.2f)", s.name, float64(s.ours.median)/float64(s.released.median))
		if ratio := float64(s.ours.cpu) / float64(s.released.cpu); strings.Contains(s.name, "claim") || strings.Contains(s.name, "write-back") {
			p.target(name, ratio, 1.2)
		} else {
			fmt.Printf("  %-62s %7.2f\n", name, ratio)
		}
	}
}

// cleanTree times a todo whose agent commits its work before it reports.
func (p pair) cleanTree() {
	work := func(project *project) { project.editNext(10); project.commit() }
	p.compare(
		p.step("claim", "todo claim", nil),
		p.step("write-back, nothing changed", "todo update --note more", nil),
		p.step("write-back, 10 files committed", "todo update", work),
		p.step("completion, 10 files committed", "todo complete", work),
		p.step("spend-slot", "quota spend-slot", nil))
}

// longChange times further turns on a todo whose document lists as many edits as one can.
func (p pair) longChange() {
	for _, project := range []*project{p.released, p.ours} {
		project.loopx("todo", "claim")
		project.edit(0, 64)
		project.commit()
		project.loopx("todo", "update")
		project.loopx("quota", "spend-slot")
	}
	p.compare(
		p.step("64 files listed: claim", "todo claim", nil),
		p.step("64 files listed: should-run", "quota should-run", nil),
		p.step("64 files listed: status", "status", nil),
		p.step("64 files listed: write-back", "todo update --note more", nil),
		p.step("64 files listed: spend-slot", "quota spend-slot", nil))
}

// changedFiles times commands that each find new content in 100 files, and holds what
// they cost beyond the release's to twice a git stash create of as much in plain.
func (p pair) changedFiles(plain *project) {
	work := func(project *project) { project.edit(0, 100) }
	steps := []step{
		p.step("100 changed: claim", "todo claim", work),
		p.step("100 changed: write-back", "todo update", work),
		p.step("100 changed: completion", "todo complete", work),
	}
	steps[2].released.after = func() { p.released.loopx("quota", "spend-slot") }
	steps[2].ours.after = func() { p.ours.loopx("quota", "spend-slot") }
	stash := &trial{name: "git stash create", dir: plain.dir, argv: []string{"git", "stash", "create"}, before: func() { work(plain) }}
	p.raceSteps(steps, stash)
	for _, s := range steps {
		wall := float64(s.ours.median-s.released.median) / float64(stash.median)
		p.target(fmt.Sprintf("(%s - released) / stash (wall %.2f)", s.name, wall), float64(s.ours.cpu-s.released.cpu)/float64(stash.cpu), 2)
	}
}

// checkRuns counts how often a completion runs its check. The todo that edits a test shows
// that runs in a copy of the tree are counted too.
func (b *bench) checkRuns() {
	p := b.project(b.binary, 100)
	runs := func(work func()) int {
		check(os.WriteFile(filepath.Join(b.dir, runsFile), nil, 0o644))
		p.loopx("todo", "claim")
		work()
		p.loopx("todo", "complete")
		p.loopx("quota", "spend-slot")
		return strings.Count(string(must(os.ReadFile(filepath.Join(b.dir, runsFile)))), "\n")
	}
	plain := runs(func() { p.edit(0, 10) })
	guarded := runs(func() { p.edit(0, 10); p.write("pkg0/pkg_test.go") })
	if plain == 0 || guarded < 2 {
		check(fmt.Errorf("runs of the check go uncounted: %d without an edit to a test, and %d with one", plain, guarded))
	}
	b.target(fmt.Sprintf("runs of the check, no guarded file changed (%d with a test)", guarded), float64(plain), 1)
}

// checkpointSpace finds the most that checkpoints take on disk while each turn edits the next
// ten of 1,000 files. A todo takes ten turns, and nothing is ever committed.
func (b *bench) checkpointSpace(turns int) {
	p := b.project(b.binary, 1_000)
	p.addTodos(turns / 10)
	store := filepath.Join(p.dir, ".git", "loopx", "private.git", "checkpoints")
	var peak int64
	for turn := range turns {
		p.loopx("todo", "claim")
		p.editNext(10)
		if turn%10 == 9 {
			p.loopx("todo", "complete")
		} else {
			p.loopx("todo", "update")
		}
		p.loopx("quota", "spend-slot")
		peak = max(peak, diskUsed(store))
	}
	if peak == 0 {
		check(fmt.Errorf("there are no checkpoints in %s", store))
	}
	b.target(fmt.Sprintf("most MiB of checkpoints in %d turns (%.1f at the end)", turns, float64(diskUsed(store))/(1<<20)), float64(peak)/(1<<20), 20)
}
