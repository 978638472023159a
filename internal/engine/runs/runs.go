// Package runs keeps this clone's record of each "loopx run". A run holds a lock beside its
// record for as long as it lives, so any command can tell running, waiting, stopped and died
// apart, with no daemon and whatever has become of the process's id.
package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"loopx/internal/engine/activity"
	"loopx/internal/git/gitdb"
	"loopx/internal/proc"
)

// State is how a run stands.
type State string

// The states of a run.
const (
	Running State = "running"
	Waiting State = "waiting" // it lives, and has nothing to do now
	Stopped State = "stopped" // it ended, and said why
	Died    State = "died"    // it is gone, and said nothing
)

// Run is the record of one run.
type Run struct {
	ID string `json:"run_id"`
	// GoalID is empty for a run on all goals, except that a reader gets that of its first turn under way.
	GoalID   string `json:"goal_id"`
	AllGoals bool   `json:"all_goals,omitempty"`
	AgentID  string `json:"agent_id"`
	State    State  `json:"state"`
	// TodoID is that of the first of Turns, which are those under way, or under way when it died.
	TodoID string `json:"todo_id"`
	Turns  []Turn `json:"turns,omitempty"`
	// Reason says what it waits for, or why it stopped. Until is when time ends that wait.
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Problems says why a run on all goals cannot work on some of them, by goal.
	Problems map[string]string `json:"problems,omitempty"`
	// NeedsYou says that it died, or failed with no one watching, and that this was not cleared.
	NeedsYou bool `json:"needs_you,omitempty"`

	StartedAt      time.Time `json:"started_at"`
	LastActivityAt time.Time `json:"last_activity_at"`
	TurnsTaken     int       `json:"turns_taken"`
	PID            int       `json:"pid"`
	// Service names the service that started it, and Output the file that has what a detached run prints.
	Service string `json:"service,omitempty"`
	Output  string `json:"output,omitempty"`
	// Args are the words after "loopx run" that start the same run in Dir, with [Withheld] for some.
	// An agent can write the record, so they are only ever shown, by [Run.Restart].
	Args []string `json:"args,omitempty"`
	Dir  string   `json:"dir,omitempty"`
}

// SavedFile is the file that says how the project is run, from the top of the working tree.
const SavedFile = ".loopx/run.yaml"

// Turn is one peer's turn.
type Turn struct {
	GoalID    string    `json:"goal_id"`
	AgentID   string    `json:"agent_id"`
	TodoID    string    `json:"todo_id"`
	StartedAt time.Time `json:"started_at"`
	// Fence is that of its claim.
	Fence int `json:"fence,omitempty"`
	// Apart says that it works in a worktree of its own.
	Apart bool `json:"apart,omitempty"`
	// LastAction is the turn's latest entry in the log. It is as private as that, and no part of the record.
	LastAction *activity.Entry `json:"last_action,omitempty"`
}

// Lives reports whether the run's process is there.
func (r Run) Lives() bool { return r.State == Running || r.State == Waiting }

// Covers reports whether the run is for a goal.
func (r Run) Covers(goal string) bool { return r.AllGoals || r.GoalID == goal }

// Records that bear on the present lie in dir, so that a status reads few. The others move to pastDir.
const (
	dir     = "runners"
	pastDir = "runners/past"

	recordSuffix = ".json"
	lockSuffix   = ".lock"
	stopSuffix   = ".stop"
)

// Current returns the runs that live or need the owner, the latest first.
func Current(repo *gitdb.Repo) []Run {
	var all []Run
	for _, id := range idsIn(repo.Path(dir)) {
		if r, found := readCurrent(repo, id); found {
			all = append(all, r)
		}
	}
	return all
}

// List returns all the runs that are remembered, the latest first.
func List(repo *gitdb.Repo) []Run {
	all := Current(repo)
	for _, id := range idsIn(repo.Path(pastDir)) {
		if r, found := read(repo.Path(pastDir), id); found && !slices.ContainsFunc(all, func(r Run) bool { return r.ID == id }) {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b Run) int { return cmp.Compare(b.ID, a.ID) })
	return all
}

// idsIn returns the ids of a directory's records, the latest first.
func idsIn(path string) (ids []string) {
	entries, _ := os.ReadDir(path) // absent before the first run
	for _, entry := range slices.Backward(entries) {
		if id, isRecord := strings.CutSuffix(entry.Name(), recordSuffix); isRecord {
			ids = append(ids, id)
		}
	}
	return ids
}

func readCurrent(repo *gitdb.Repo, id string) (Run, bool) {
	// A run takes its lock before it writes its record, and says that it has ended before it
	// lets go. So a record that is read after the lock was found free has its last word.
	held := isHeld(repo.Path(dir, id+lockSuffix))
	r, found := read(repo.Path(dir), id)
	for i, t := range r.Turns {
		if last, found := activity.Last(repo, activity.Filter{RunID: id, GoalID: t.GoalID, TodoID: t.TodoID, AgentID: t.AgentID}, t.StartedAt); found {
			r.Turns[i].LastAction = &last
			r.LastActivityAt = slices.MaxFunc([]time.Time{r.LastActivityAt, last.At}, time.Time.Compare)
		}
	}
	if !held && r.State != Stopped {
		r.State, r.NeedsYou, r.Reason, r.Until, r.Problems = Died, true, "", time.Time{}, nil
	}
	return r, found
}

func read(path, id string) (r Run, found bool) {
	path = filepath.Join(path, id+recordSuffix)
	data, err := os.ReadFile(path)
	if err != nil {
		return r, false
	}
	if json.Unmarshal(data, &r) != nil { // a power cut has emptied it, so it may have been for any goal
		r = Run{AllGoals: true, State: Running}
		if info, err := os.Stat(path); err == nil {
			r.LastActivityAt = info.ModTime().UTC()
		}
	}
	r.ID = id
	if len(r.Turns) > 0 {
		r.GoalID, r.TodoID = r.Turns[0].GoalID, r.Turns[0].TodoID
	}
	return r, true
}

// isHeld reports whether a run has its lock. Where that cannot be told, no run is called dead.
func isHeld(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	return proc.Flock(file, syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
