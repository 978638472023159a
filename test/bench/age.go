package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["age"] = age }

// age times the everyday commands in repositories that have grown in each way,
// against a goal of ten todos in a new one.
func age(b *bench) {
	places := []place{
		{"10 todos", b.goal(10)},
		{"100,000 todos", b.goal(100_000)},
		{"1,000,000 moves", b.withMoves(b.goal(10), 1_000_000)},
		{"200 goals", b.withGoals(b.goal(10), 200)},
		{"1,000,000 objects", b.withObjects(b.goal(10), 1_000_000)},
	}
	for _, place := range places {
		// Packed, our objects lie among all the others.
		b.run(place.dir, "loopx", "doctor", "--fix")
	}
	b.everyday(places...)
}

// place is a working tree whose repository has one active goal.
type place struct{ name, dir string }

// everyday times the commands of every turn in each place, against the first.
func (b *bench) everyday(places ...place) {
	for _, place := range places {
		b.run(place.dir, "loopx", "goal", "edit", "--max-turns", "100000", "--idle-turns", "100000")
		for range 10 {
			b.run(place.dir, "loopx", "todo", "claim")
			b.writeBack(place.dir)
		}
	}
	peak := 0.0
	for _, command := range []string{"quota should-run", "status", "history --limit 20", "todo claim", "todo update"} {
		var trials []*trial
		for _, place := range places {
			t := &trial{name: command + ", " + place.name, dir: place.dir, argv: strings.Fields("loopx " + command)}
			switch command {
			case "todo claim":
				t.after = func() { b.run(t.dir, "loopx", "quota", "spend-slot") }
			case "todo update":
				t.before = func() {
					b.run(t.dir, "loopx", "todo", "claim")
					check(os.WriteFile(filepath.Join(t.dir, "file0.txt"), []byte(time.Now().String()), 0o644))
				}
			}
			trials = append(trials, t)
		}
		b.race(trials...)
		for _, t := range trials[1:] {
			b.target(t.name+" / 10 todos", float64(t.median)/float64(trials[0].median), 3)
			peak = max(peak, t.peak)
		}
	}
	b.target("peak MiB", peak, 50)
}

// fastImport feeds git fast-import, which makes in a minute what takes loopx hours.
func (b *bench) fastImport(dir string, write func(w io.Writer)) {
	cmd := b.command(dir, "git", "fast-import", "--quiet")
	pipe := must(cmd.StdinPipe())
	cmd.Stderr = os.Stderr
	check(cmd.Start())
	w := bufio.NewWriter(pipe)
	write(w)
	check(w.Flush())
	check(pipe.Close())
	if err := cmd.Wait(); err != nil {
		log.Panicf("git fast-import: %v", err)
	}
}

// withMoves lengthens the goal's history with copies of its last commit's message.
func (b *bench) withMoves(dir string, moves int) string {
	const ref = "refs/loopx/goals/bench"
	message, from := b.run(dir, "git", "log", "-1", "--format=%B", ref), "from "+b.run(dir, "git", "rev-parse", ref)+"\n"
	b.fastImport(dir, func(w io.Writer) {
		for range moves {
			fmt.Fprintf(w, "commit %s\ncommitter bench <bench@loopx.invalid> %d +0000\ndata %d\n%s\n%s\n", ref, time.Now().Unix(), len(message), message, from)
			from = ""
		}
	})
	return dir
}

// withObjects fills the repository with blobs that are not loopx's, and a packed tag for every tenth.
func (b *bench) withObjects(dir string, objects int) string {
	b.fastImport(dir, func(w io.Writer) {
		for i := range objects {
			fmt.Fprintf(w, "blob\ndata 8\n%08d\n", i)
		}
	})
	refs, head := []byte("# pack-refs with: peeled fully-peeled sorted \n"), b.run(dir, "git", "rev-parse", "HEAD")
	for i := range objects / 10 {
		refs = fmt.Appendf(refs, "%s refs/tags/v%08d\n", head, i)
	}
	check(os.WriteFile(filepath.Join(dir, ".git", "packed-refs"), refs, 0o644))
	b.run(dir, "git", "pack-refs", "--all")
	return dir
}

// withGoals adds completed goals, so that commands still have to find the active one.
func (b *bench) withGoals(dir string, goals int) string {
	for i := 1; i < goals; i++ {
		id := fmt.Sprint("earlier-", i)
		b.run(dir, "loopx", "start-goal", "--goal-id", id, "--goal-text", id)
		b.run(dir, "loopx", "goal", "complete", id)
	}
	return dir
}
