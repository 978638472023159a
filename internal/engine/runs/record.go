package runs

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
)

// keptPast is how many runs that have ended are remembered.
const keptPast = 20

// Record is a run's hold on its own record. It is safe for concurrent use.
type Record struct {
	// ID names the run. Later runs have ids that sort later.
	ID string

	repo *gitdb.Repo
	lock proc.Lock

	mu  sync.Mutex
	run Run
}

// Begin records that this process is a run, from now until [Record.End] or its death.
func Begin(ctx context.Context, repo *gitdb.Repo, r Run) (*Record, error) {
	if err := repo.Writable(); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	r.ID = "run_" + strconv.FormatInt(now.UnixMicro(), 36)
	r.State, r.PID, r.StartedAt = Running, os.Getpid(), now
	lock, err := proc.TakeLock(ctx, repo.Path(dir, r.ID+lockSuffix), 0)
	if errors.Is(err, proc.ErrLockHeld) { // another began in the same microsecond
		return Begin(ctx, repo, r)
	}
	if err != nil {
		return nil, err
	}
	record := &Record{ID: r.ID, repo: repo, lock: lock, run: r}
	if err := record.write(); err != nil {
		lock.Release()
		return nil, errors.Join(err, remove(repo.Path(dir, r.ID+lockSuffix)))
	}
	return record, nil
}

func (r *Record) write() error {
	r.run.LastActivityAt = time.Now().UTC()
	return write(r.repo, dir, r.run)
}

func write(repo *gitdb.Repo, in string, r Run) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return repo.WriteLocal(repo.Path(in, r.ID+recordSuffix), data, false)
}

// Update changes the record. No run stops for want of that, so a failed write is left to the next.
func (r *Record) Update(change func(r *Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.run)
	_ = r.write()
}

// End records why the run has stopped, and whether the owner has yet to hear of that.
func (r *Record) End(reason string, needsOwner bool) {
	r.Update(func(r *Run) {
		r.State, r.Reason, r.NeedsYou = Stopped, reason, needsOwner
		r.Turns, r.Until, r.Problems = nil, time.Time{}, nil
	})
	if !needsOwner {
		_ = Clear(r.repo, r.run) // one that stays is read as stopped all the same
	}
	r.lock.Release()
}

// Clear moves a run that has ended among the past ones, where it needs no one.
func Clear(repo *gitdb.Repo, r Run) error {
	r.NeedsYou, r.Turns = false, slices.Clone(r.Turns)
	for i := range r.Turns {
		r.Turns[i].LastAction = nil
	}
	if err := write(repo, pastDir, r); err != nil {
		return err
	}
	base := repo.Path(dir, r.ID)
	err := errors.Join(remove(base+recordSuffix), remove(base+lockSuffix), remove(base+stopSuffix))
	past := idsIn(repo.Path(pastDir))
	for _, id := range past[min(len(past), keptPast):] {
		err = errors.Join(err, remove(OutputPath(repo, id)), remove(repo.Path(pastDir, id+recordSuffix)))
	}
	return err
}

// OutputPath returns the file for what a detached run prints. It goes when the run is forgotten.
func OutputPath(repo *gitdb.Repo, id string) string { return repo.Path(dir, id+".txt") }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Stop is a request that a run should end.
type Stop string

// The ways to stop a run.
const (
	StopNow       Stop = "now"        // turns under way are cut short and written back
	StopAfterTurn Stop = "after_turn" // they are finished, and no other is begun
)

// AskToStop leaves a request for a run. It is a file and no signal, so that it reaches a run
// in another container, and can reach no other process.
func AskToStop(repo *gitdb.Repo, id string, how Stop) error {
	return repo.WriteLocal(repo.Path(dir, id+stopSuffix), []byte(how), false)
}

// StopAsked returns what [AskToStop] has asked of the run, or "".
func (r *Record) StopAsked() Stop {
	data, _ := os.ReadFile(r.repo.Path(dir, r.ID+stopSuffix)) // absent until then
	return Stop(data)
}

// Await waits until a run has ended, or ctx has, and returns how the run then stands.
func Await(ctx context.Context, repo *gitdb.Repo, r Run) Run {
	for isHeld(repo.Path(dir, r.ID+lockSuffix)) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if now, found := readCurrent(repo, r.ID); found {
		return now
	}
	if now, found := read(repo.Path(pastDir), r.ID); found {
		return now
	}
	return r
}
