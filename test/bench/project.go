package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// runsFile, in the home directory, gains a line whenever a project's check runs.
const runsFile = "runs"

// project is a repository of source files, tests and a script that stands for running them.
type project struct {
	b           *bench
	binary, dir string
	random      *rand.Rand
	// files counts the source files, and next is the one at which editNext goes on.
	files, next int
}

// sources returns a project with no goal, of this many source files and a test for every 50.
func (b *bench) sources(files int) *project {
	p := &project{b: b, dir: b.repo(), files: files, random: rand.New(rand.NewPCG(1, 2))}
	p.edit(0, files)
	for dir := range files / 50 {
		p.write(fmt.Sprintf("pkg%d/pkg_test.go", dir))
	}
	check(os.WriteFile(filepath.Join(p.dir, "test.sh"), []byte(`echo >>"$HOME/`+runsFile+`"`+"\n"), 0o644))
	time.Sleep(1100 * time.Millisecond) // git reads again any file that is as new as its index
	b.run(p.dir, "git", "config", "gc.auto", "0")
	b.run(p.dir, "git", "config", "maintenance.auto", "false")
	b.run(p.dir, "git", "add", ".")
	p.commit()
	b.run(p.dir, "git", "repack", "-adq", "--window=0")
	return p
}

// project returns sources in which a program has started a goal, with todos enough for the rounds.
func (b *bench) project(binary string, files int) *project {
	p := b.sources(files)
	p.binary = binary
	p.loopx("start-goal", "--goal-id", "bench", "--goal-text", "Run the suite")
	p.loopx("goal", "edit", "--max-turns", "100000", "--idle-turns", "100000")
	p.loopx("quota", "set", "--slots", "1000000")
	p.loopx("todo", "supersede", "todo_")
	p.addTodos(2*b.rounds + 3)
	return p
}

func (p *project) loopx(args ...string) { p.b.run(p.dir, append([]string{p.binary}, args...)...) }

// addTodos adds todos that the project's script checks.
func (p *project) addTodos(count int) {
	var list []byte
	for range count {
		list = fmt.Appendf(list, "Measure case %d of the suite\n", p.random.Uint32())
	}
	file := filepath.Join(p.b.dir, "todos.txt")
	check(os.WriteFile(file, list, 0o644))
	p.loopx("todo", "add", "--from", file, "--verify", "sh test.sh")
}

// edit gives new content to count source files, from the one numbered first.
func (p *project) edit(first, count int) {
	for n := first; n < first+count; n++ {
		p.write(fmt.Sprintf("pkg%d/file%d.go", n/50, n))
	}
}

// editNext edits the source files that have gone unchanged for longest. count must divide their number.
func (p *project) editNext(count int) {
	p.edit(p.next, count)
	p.next = (p.next + count) % p.files
}

// write gives a file a kilobyte of new content, which compresses about as source code does.
func (p *project) write(name string) {
	var text []byte
	for line := range 36 {
		text = fmt.Appendf(text, "\tvalue%d := compute(%d)\n", line, p.random.IntN(1e6))
	}
	file := filepath.Join(p.dir, name)
	check(os.MkdirAll(filepath.Dir(file), 0o755))
	check(os.WriteFile(file, text, 0o644))
}

func (p *project) commit() { p.b.run(p.dir, "git", "commit", "-qam", "work") }
