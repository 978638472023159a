package engine

import (
	"os"
	"path/filepath"
	"time"

	"loopx/kernel"
	"loopx/kernel/schedule"
)

// A chore is work that loopx does by itself, such as reading GitHub. When it is next
// due is noted in this clone and not in the goal, so that a round with no news makes
// no commit. The notes only time things, so one that cannot be read or written is none.

const dueDir = "due"

// duePath returns the directory of the goal's notes, or "" if the goal cannot be read.
func (g *Goal) duePath() string {
	uid, err := Read(g, func(tx *kernel.Tx) (string, error) { return tx.Goal().UID, nil })
	if err != nil {
		return ""
	}
	return g.project.repo.Path(dueDir, ShortHash(uid))
}

func readDue(path string) time.Time {
	data, _ := os.ReadFile(path)
	at, _ := time.Parse(time.RFC3339, string(data))
	return at
}

// Due returns the time that [Goal.SetDue] noted for a chore, or zero.
func (g *Goal) Due(chore string) time.Time {
	dir := g.duePath()
	if dir == "" {
		return time.Time{}
	}
	return readDue(filepath.Join(dir, chore))
}

// SetDue notes when a chore is next due, or for zero that it is not. A decision to
// wait wakes no later than that.
func (g *Goal) SetDue(chore string, at time.Time) {
	switch dir := g.duePath(); {
	case dir == "":
	case at.IsZero():
		_ = os.Remove(filepath.Join(dir, chore))
	default:
		_ = g.project.repo.WriteLocal(filepath.Join(dir, chore), []byte(at.UTC().Format(time.RFC3339)), false)
	}
}

// firstDue returns the time of the goal's first chore, or zero.
func (g *Goal) firstDue() (first time.Time) {
	if _, err := os.Stat(g.project.repo.Path(dueDir)); err != nil { // which spares most projects a read of the goal
		return first
	}
	dir := g.duePath()
	notes, _ := os.ReadDir(dir)
	for _, note := range notes {
		first = schedule.Earliest(first, readDue(filepath.Join(dir, note.Name())))
	}
	return first
}

// wakeForChores makes a decision to wait end when a chore is due, which the kernel cannot know.
func (g *Goal) wakeForChores(d kernel.Decision) kernel.Decision {
	if d.Action != kernel.Wait && d.Action != kernel.Ask {
		return d
	}
	due, now := g.firstDue(), g.project.Now()
	if due.IsZero() {
		return d
	}
	if !due.After(now) { // no one is doing the chores, and a time that has passed would make a timer spin
		due = now.Add(time.Minute).Truncate(time.Second)
		if d.Action == kernel.Wait {
			d.Next = "loopx run --once"
		}
	}
	d.WakeAt = schedule.Earliest(d.WakeAt, due)
	return d
}
