package proc

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// leashGrace lies between TERM and KILL.
	leashGrace = time.Second
	// mostKills bounds the rounds of KILL, which another user's process or a stuck one outlasts.
	mostKills = 100
	// sparedSuffix names the file beside a leash's which says that a job may outlive it.
	sparedSuffix = ".spared"
	// foreignAge is how long a leash is kept that is of another boot or container.
	foreignAge = 30 * 24 * time.Hour
)

// A Leash is a [Trail] whose processes are to be ended, and have no terminal to prompt on.
//
// Its file is named for the process that holds it, so that another can tell when that has
// died. An open descriptor is no sign here, since a stranger may open the file too. In its
// place Linux has a resource limit that nothing heeds, and that even a daemon keeps which
// closes its files and writes over its environment.
type Leash struct {
	tracer
	// used says that something may have been started since the last End.
	used atomic.Bool
	// since is when it was made, as processes' starts are told.
	since int64
}

// NewLeash makes a leash, with its file in dir. Close it.
func NewLeash(dir string) (*Leash, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	self, _ := lookUp(os.Getpid())
	l := &Leash{tracer: tracer{mark: rand.Text()}, since: startedNow()}
	l.trail = Trail(filepath.Join(dir, fmt.Sprintf("%d-%d-%s", os.Getpid(), self.started, rand.Text()[:8])))
	l.leash = l
	return l, l.trail.begin(l.mark)
}

// Hold returns a context under which every command that [Run] starts is on the leash.
func (l *Leash) Hold(ctx context.Context) context.Context {
	return context.WithValue(ctx, tracerKey{}, &l.tracer)
}

// Unleashed returns a context whose commands may leave behind what they like.
func Unleashed(ctx context.Context) context.Context {
	return context.WithValue(ctx, tracerKey{}, (*tracer)(nil))
}

// Mark returns an environment that puts a process on the leash, whoever starts it.
func (l *Leash) Mark(env []string) []string {
	l.used.Store(true)
	return l.marked(env)
}

// Spare says whether what has been started is meant to outlive the leash. Then End does
// nothing, and if the holder dies, only the process groups of its commands are ended.
func (l *Leash) Spare(spare bool) {
	if path := string(l.trail) + sparedSuffix; spare {
		_ = os.WriteFile(path, nil, 0o666) // the directory has just been written
	} else {
		_ = os.Remove(path)
	}
}

// End ends all that is on the leash, and returns what it found alive. The leash can be used again.
func (l *Leash) End() []Process {
	if l.trail.isSpared() || !l.used.Swap(false) {
		return nil
	}
	mark, noted, _ := l.trail.read()
	if mark != l.mark { // the file was removed, perhaps with all of .git
		noted = map[int]int64{}
	}
	found := end(signs{mark: l.mark, noted: noted, groups: true, limit: true, since: l.since})
	_ = l.trail.begin(l.mark) // the ids that it noted may now go to strangers
	return found
}

// Close is End, after which the leash is gone.
func (l *Leash) Close() []Process {
	defer l.trail.remove()
	return l.End()
}

func (t Trail) isSpared() bool {
	_, err := os.Stat(string(t) + sparedSuffix)
	return err == nil
}

func (t Trail) remove() { _, _ = os.Remove(string(t)), os.Remove(string(t)+sparedSuffix) }

// EndAbandoned ends what is on those leashes in dir whose holders have died.
func EndAbandoned(dir string) { endAbandoned(dir, 0) }

// endAbandoned goes by process groups only for the holder justDied. After a longer time,
// the id of a group that has no leader may be that of a stranger's.
func endAbandoned(dir string, justDied int) {
	entries, _ := os.ReadDir(dir) // there is none before the first leash
	for _, entry := range entries {
		var holder Process
		if _, err := fmt.Sscanf(entry.Name(), "%d-%d-", &holder.ID, &holder.started); err != nil || holder.isAlive() || strings.HasSuffix(entry.Name(), sparedSuffix) {
			continue
		}
		trail := Trail(filepath.Join(dir, entry.Name()))
		mark, noted, _ := trail.read()
		switch {
		case noted == nil || holder.started == 0: // its holder cannot be seen from here, and may live
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < foreignAge {
				continue
			}
		case trail.isSpared():
			for id, started := range noted {
				if (Process{ID: id, started: started}).isAlive() {
					stopGroup(id, leashGrace)
				}
			}
		default:
			end(signs{mark: mark, noted: noted, groups: holder.ID == justDied, limit: true, since: holder.started})
		}
		trail.remove()
	}
}

// end asks all that shows a sign to end, kills what is left after a while, and returns it all.
func end(s signs) (all []Process) {
	s.strangers = map[int]bool{}
	began := time.Now()
	// A scan can miss a process that forks and ends meanwhile, so it takes two that find nothing.
	for empty, kills := 0, 0; empty < 2 && kills < mostKills; {
		found := s.find()
		if len(found) == 0 {
			empty++
			continue
		}
		empty = 0
		if graceIsOver(began, leashGrace) {
			kills++
		}
		for _, p := range found {
			s.noted[p.ID] = p.started // it may lose its parent, and have no other sign
			if !slices.ContainsFunc(all, p.is) {
				all = append(all, p)
				p.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process cannot act on TERM
			}
			if kills > 0 {
				p.signal(syscall.SIGKILL)
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
	return all
}

func (p Process) is(other Process) bool { return p.ID == other.ID && p.started == other.started }

func (p Process) isAlive() bool {
	now, alive := lookUp(p.ID)
	return alive && p.is(now)
}

// signal takes a handle before it looks, so that on Linux no later owner of the id can be hit.
func (p Process) signal(signals ...os.Signal) {
	handle, err := os.FindProcess(p.ID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	for _, s := range signals {
		if p.isAlive() {
			_ = handle.Signal(s) // it may have ended, or be another user's
		}
	}
}
