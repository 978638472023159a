package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// trailVariable has the marks of all the trails that a process is on.
const trailVariable = "LOOPX_TRAIL"

// A Trail is the path of a file by which any later process can find what some commands
// have left alive. A process may shed each sign of where it came from, so there are four:
// a mark in its environment, an open descriptor of the file, its group, and its parent.
//
// The file's first line has the mark, and the scope within which process ids mean
// something. Each other line has a process that was seen on the trail.
type Trail string

// Process is one that lives.
type Process struct {
	ID   int
	Name string

	parent, group int
	// started tells it from others that have had its id. It rises with time.
	started int64
}

// tracer puts commands on a trail.
type tracer struct {
	trail Trail
	mark  string
	// witness is locked for as long as any process has it open. A leash has none.
	witness *os.File
	leash   *Leash
}

type tracerKey struct{}

// Follow begins the trail anew, and calls work. Every command that [Run] starts with
// work's context is on the trail. It returns an error only if work was not called.
func (t Trail) Follow(ctx context.Context, work func(ctx context.Context)) error {
	mark := rand.Text()
	if err := t.begin(mark); err != nil {
		return err
	}
	witness, err := os.Open(string(t))
	if err != nil {
		return err
	}
	defer witness.Close()
	if err := Flock(witness, syscall.LOCK_SH); err != nil {
		return err
	}
	work(context.WithValue(ctx, tracerKey{}, &tracer{trail: t, mark: mark, witness: witness}))
	return nil
}

// begin writes the file anew. Truncating it instead would make ext4 flush it.
func (t Trail) begin(mark string) error {
	_ = os.Remove(string(t))
	return os.WriteFile(string(t), []byte(mark+" "+idScope()+"\n"), 0o666)
}

// tracerOf returns nil outside [Trail.Follow] and [Leash.Hold]. The methods of nil do nothing.
func tracerOf(ctx context.Context) *tracer {
	t, _ := ctx.Value(tracerKey{}).(*tracer)
	return t
}

// prepare gives a command the signs that it hands on to its children.
func (t *tracer) prepare(cmd *exec.Cmd) {
	if t == nil {
		return
	}
	cmd.Env = t.marked(cmd.Environ())
	if t.leash != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a group of its own, and no terminal
	} else {
		cmd.ExtraFiles = append(slices.Clone(cmd.ExtraFiles), t.witness)
	}
}

// marked returns an environment that has the trail's mark.
func (t *tracer) marked(env []string) []string {
	marks := Getenv(env, trailVariable)
	if strings.Contains(marks, t.mark) {
		return env
	}
	return append(slices.Clip(env), trailVariable+"="+strings.TrimSpace(marks+" "+t.mark))
}

// noteStart notes a command, which leads its group.
func (t *tracer) noteStart(id int) {
	if t == nil {
		return
	}
	if t.leash != nil {
		t.leash.used.Store(true)
		setLimitMark(id, t.mark)
	}
	p, _ := lookUp(id) // one that has ended already may have left others in its group
	t.note(Process{ID: id, started: p.started})
}

// noteAll notes all that is on the trail, before a kill parts children from their parents.
func (t *tracer) noteAll() {
	if t == nil {
		return
	}
	found, _ := t.trail.scan()
	t.note(found...)
}

// note adds processes to the file. If that fails, their other signs remain.
func (t *tracer) note(seen ...Process) {
	file, err := os.OpenFile(string(t.trail), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	defer file.Close()
	for _, p := range seen {
		_, _ = fmt.Fprintln(file, p.ID, p.started)
	}
}

// Await waits at most patience for all that is on the trail to end, and reports whether
// something lives on. It lists what it can see of that: nothing, from another container.
func (t Trail) Await(ctx context.Context, patience time.Duration) (seen []Process, alive bool, err error) {
	deadline := time.Now().Add(patience)
	// A scan can miss a process that forks and ends meanwhile, so it takes two that find nothing.
	for empty := 0; empty < 2; {
		seen, err = t.scan()
		if errors.Is(err, fs.ErrNotExist) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		if len(seen) == 0 && !t.isHeld() {
			empty++
			continue
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return seen, true, ctx.Err()
		}
		empty = 0
		time.Sleep(50 * time.Millisecond)
	}
	return nil, false, nil
}

// isHeld reports whether any process still has the descriptor that the commands were given.
func (t Trail) isHeld() bool {
	file, err := os.OpenFile(string(t), os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	err = Flock(file, syscall.LOCK_EX|syscall.LOCK_NB)
	_ = Flock(file, syscall.LOCK_UN) // a child that is being started may have the descriptor too
	return errors.Is(err, ErrLockHeld)
}

// read returns the trail's mark, and when each process that it notes was started. That
// is nil if the ids mean nothing here.
func (t Trail) read() (mark string, noted map[int]int64, err error) {
	data, err := os.ReadFile(string(t))
	head, rest, _ := strings.Cut(string(data), "\n")
	mark, scope, _ := strings.Cut(head, " ")
	if mark == "" || scope != idScope() {
		return mark, nil, err
	}
	noted = map[int]int64{}
	for lines := strings.NewReader(rest); ; {
		var p Process
		if _, err := fmt.Fscanln(lines, &p.ID, &p.started); err != nil {
			return mark, noted, nil
		}
		noted[p.ID] = p.started
	}
}

// scan lists the other processes that are on the trail, by id.
func (t Trail) scan() (found []Process, err error) {
	mark, noted, err := t.read()
	if err != nil || mark == "" {
		return nil, err
	}
	s := signs{mark: mark, noted: noted, groups: true}
	if t.isHeld() {
		s.file = string(t)
	}
	return s.find(), nil
}
