package gitdb

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestLargePackedRefs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.move(files{"a": {}}).ID
	check(t, os.Remove(filepath.Join(f.GitDir, goalRef)))
	var lines []string
	for i := range 1000 {
		lines = append(lines, fmt.Sprintf("%s refs/tags/%04d\n%s", id, 2*i, strings.Repeat("^"+string(id)+"\n", i%2)))
	}
	for _, header := range []string{"# pack-refs with: peeled fully-peeled sorted \n", ""} {
		putFile(t, filepath.Join(f.GitDir, "packed-refs"), header+strings.Join(lines, ""))
		for i := range 2001 {
			if header != "" || i%99 == 0 {
				equal(t, fmt.Sprint("ref ", i), f.ref(fmt.Sprintf("refs/tags/%04d", i)) == id, i%2 == 0 && i < 2000)
			}
		}
		equal(t, "a mere prefix", f.ref("refs/tags/01"), "")
		refs, err := f.Refs("refs/tags/01")
		check(t, err)
		equal(t, "refs under a prefix", len(refs), 50)
		slices.Reverse(lines)
	}
	putFile(t, filepath.Join(f.GitDir, "packed-refs"), string(id)+" refs/loopx/goa")
	_, err := f.Ref(goalRef)
	wantError(t, err, ErrDamaged, "packed-refs")
}

func TestDamagedRef(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.move(files{"a": {}}).ID
	for _, text := range []string{"", "garbage\n", string(id[:20]), strings.Repeat("0", 40)} {
		for _, mended := range []ID{"", id} {
			f.git("pack-refs", "--all") // an older value must not show through
			putFile(t, filepath.Join(f.GitDir, goalRef), text)
			_, err := f.Ref(goalRef)
			wantError(t, err, ErrDamaged, goalRef)
			wantError(t, f.SwapRef(goalRef, "", id), ErrDamaged)
			refs, err := f.Refs("refs/loopx/")
			check(t, err)
			equal(t, "listing", fmt.Sprint(refs), fmt.Sprint([]Ref{{goalRef, ""}}))
			check(t, f.ResetRef(goalRef, mended))
			equal(t, "mended", f.ref(goalRef), mended)
		}
	}
	f.fsck()
}

func TestRefNamesAreThoseOfGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, tail := range []string{"a", "a/b.c", "目标", "@", "-a", "", "a/", "a//b", "../x", ".a", "a.", "a.lock", "a.lock/b", "a b", "a@{1}", "a*", `a\b`, "a\n"} {
		_, gitErr := f.Run(t.Context(), nil, "check-ref-format", "refs/"+tail)
		_, err := f.Ref("refs/" + tail)
		equal(t, fmt.Sprintf("%q accepted", tail), err == nil, gitErr == nil)
	}
}

func TestSwapRespectsGitsLock(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	a, b := f.move(files{"a": {}}).ID, f.move(files{"b": {}}).ID
	lock := filepath.Join(f.GitDir, goalRef+".lock")
	// What a killed writer leaves must not make git's lock look like ours.
	putFile(t, fileRefs{f.Repo}.pendingPath(goalRef), string(a)+"\n")
	putFile(t, lock, string(a)+"\n")
	f.patience = 10 * time.Millisecond
	wantError(t, f.SwapRef(goalRef, b, a), ErrLocked, lock)
	f.patience = gitLockPatience

	// git finishes while we wait, and its value wins.
	attempts := 0
	f.disk.fault = func(op, _ string) error {
		if op != "link" {
			return nil
		}
		if attempts++; attempts == 3 {
			return os.Rename(lock, filepath.Join(f.GitDir, goalRef))
		}
		return nil
	}
	wantError(t, f.SwapRef(goalRef, b, b), ErrMoved)
	equal(t, "ref", f.ref(goalRef), a)
	equal(t, "lock left", exists(lock), false)
}

func TestSwapReportsALockedReftable(t *testing.T) {
	t.Parallel()
	f := layouts["reftable"](t)
	id := f.move(files{"a": {}}).ID
	putFile(t, filepath.Join(f.GitDir, "reftable", "tables.list.lock"), "")
	f.patience = 10 * time.Millisecond
	wantError(t, f.SwapRef(goalRef, id, ""), ErrLocked)
}

func TestLockQueuesAndCancels(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	unlock, err := f.Lock(t.Context(), goalRef)
	check(t, err)
	other, err := f.Lock(t.Context(), goalRef+"2")
	check(t, err)
	other()

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = f.Lock(ctx, goalRef)
	wantError(t, err, context.DeadlineExceeded, goalRef)

	next := make(chan error)
	go func() {
		_, err := move(t.Context(), f.Repo, files{"a": {}})
		next <- err
	}()
	unlock()
	unlock()
	check(t, <-next) // the abandoned wait did not keep the lock
}
