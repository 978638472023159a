package gitdb

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/testenv"
)

// TestMain lets the test binary stand in for a writer in a process of its own.
func TestMain(m *testing.M) {
	moves, err := strconv.Atoi(os.Getenv("GITDB_TEST_MOVES"))
	if err != nil {
		os.Exit(m.Run())
	}
	if err := runWriter(moves); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runWriter acknowledges each move by printing its commit.
func runWriter(moves int) error {
	ctx := context.Background()
	r, err := Discover(".", os.Environ())
	if err != nil {
		return err
	}
	for i := range moves {
		c, err := move(ctx, r, documents(fmt.Sprint(os.Getpid(), i), 8))
		if err != nil {
			return err
		}
		fmt.Println(c.ID)
		if err := r.Tidy(ctx); err != nil {
			return err
		}
	}
	return r.Close()
}

func (f *fixture) writer(moves int) (cmd *exec.Cmd, stderr *bytes.Buffer) {
	self, err := os.Executable()
	check(f.t, err)
	cmd, stderr = exec.CommandContext(f.t.Context(), self), new(bytes.Buffer)
	cmd.Dir, cmd.Stderr = f.dir, stderr
	cmd.Env = variables(f.env).with(fmt.Sprint("GITDB_TEST_MOVES=", moves), "GORACE=atexit_sleep_ms=0")
	return cmd, stderr
}

// wantHistory checks that the acknowledged commits are all on the ref.
func (f *fixture) wantHistory(acknowledged []string) {
	f.t.Helper()
	check(f.t, f.PackNow(f.t.Context()))
	history := f.git("rev-list", goalRef)
	for _, id := range acknowledged {
		equal(f.t, id+" is on the ref", strings.Contains(history, id), true)
	}
	f.fsck()
}

func eachRefStore(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	for _, name := range []string{"plain", "reftable"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, layouts[name](t))
		})
	}
}

func TestKilledWritersLoseNothingAndBlockNoOne(t *testing.T) {
	eachRefStore(t, func(t *testing.T, f *fixture) {
		var acknowledged []string
		for range 30 {
			cmd, stderr := f.writer(1000)
			stdout, err := cmd.StdoutPipe()
			check(t, err)
			start := time.Now()
			check(t, cmd.Start())
			// Its first move shows that the last kill left nothing in the way,
			// and how long a move takes on this machine.
			lines := bufio.NewScanner(stdout)
			for first := true; lines.Scan(); first = false {
				if acknowledged = append(acknowledged, lines.Text()); first {
					time.Sleep(rand.N(min(time.Since(start), 100*time.Millisecond)))
					check(t, cmd.Process.Kill())
				}
			}
			wantError(t, cmd.Wait(), nil)
			equal(t, "the writer's complaint", stderr.String(), "")
		}
		f.move(files{"last": {}})
		f.wantHistory(acknowledged)
		equal(t, "packs that the killed writers still keep", len(f.glob("objects/pack/*.keep")), 0)
	})
}

func TestWritersBesideGit(t *testing.T) {
	eachRefStore(t, func(t *testing.T, f *fixture) {
		writers, moves := 6, testenv.Size(4, 10)
		var mu sync.Mutex
		acknowledged := []string{string(f.move(files{"first": {}}).ID)}
		acknowledge := func(ids []byte) {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, strings.Fields(string(ids))...)
		}

		var ours, theirs sync.WaitGroup
		running, stop := context.WithCancel(t.Context())
		beside := func(step func()) {
			theirs.Go(func() {
				for ; running.Err() == nil; time.Sleep(5 * time.Millisecond) {
					step()
				}
			})
		}
		// git may lose a race for a lock and give up; we may not.
		beside(func() { _, _ = f.Run(t.Context(), nil, "gc", "-q") })
		beside(func() { _, _ = f.Run(t.Context(), nil, "pack-refs", "--all") })
		wins := 0
		beside(func() {
			if wins == moves {
				return // it does not queue, so without a limit it could starve the writers
			}
			head, _ := f.Ref(goalRef)
			id, _ := f.Run(t.Context(), nil, "commit-tree", "-m", "by git", "-p", string(head), string(head)+"^{tree}")
			if _, err := f.Run(t.Context(), nil, "update-ref", goalRef, strings.TrimSpace(string(id)), string(head)); err == nil {
				acknowledge(id)
				wins++
			}
		})
		beside(func() {
			if err := readHead(f.Repo); err != nil {
				t.Errorf("a long-lived reader: %v", err)
			}
		})
		for range writers {
			cmd, stderr := f.writer(moves)
			ours.Go(func() {
				ids, err := cmd.Output()
				if acknowledge(ids); err != nil {
					t.Errorf("a writer: %v: %s", err, stderr)
				}
			})
		}
		ours.Wait()
		stop()
		theirs.Wait()
		f.wantHistory(acknowledged)
	})
}

func readHead(r *Repo) error {
	if refs, err := r.Refs("refs/loopx/"); err != nil || len(refs) != 1 {
		return errors.Join(fmt.Errorf("listed %v", refs), err)
	}
	id, err := r.Ref(goalRef)
	if err != nil {
		return err
	}
	c, err := r.Commit(id)
	if err != nil {
		return err
	}
	_, err = r.File(c.Tree, "first")
	return err
}
