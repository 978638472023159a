// Package conversation remembers, in one clone, which conversations of a harness are
// working a goal. A claim enrols one, so a stop hook can tell it from all others and
// act as the very worker that made the claim.
package conversation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// forgotten is how long after its last claim a conversation stops counting as at work.
const forgotten = 24 * time.Hour

// Caller is a conversation, as far as its harness tells.
type Caller struct {
	Harness string
	// ID is empty where the harness does not tell it. The worktree then stands in.
	ID string
	// Name is the LOOPX_AGENT_ID in force. A script that the agent starts under
	// another name is no part of the conversation.
	Name string
}

// Work is what a conversation is at.
type Work struct {
	GoalID  string `json:"goal_id"`
	AgentID string `json:"agent_id"`
	// Conversation is the id that the claim was made with, and Dir its worktree.
	Conversation string    `json:"conversation,omitempty"`
	Dir          string    `json:"dir"`
	ClaimedAt    time.Time `json:"claimed_at"`
	// Session is the id that hooks know it by, where the claim had none.
	Session string `json:"session,omitempty"`
	// Stop is a digest of the last stop that was continued, and Repeats how often that came again.
	Stop    string `json:"stop,omitempty"`
	Repeats int    `json:"repeats,omitempty"`
	// Told is the reason last given to the person for letting it stop.
	Told string `json:"told,omitempty"`
}

// Record is where one caller's work is kept.
type Record struct {
	repo *gitdb.Repo
	name string
}

// Digest returns a short name for a list of texts.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		h.Write(append([]byte(part), 0))
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// RecordIn finds the caller's record, which need not exist.
func (c Caller) RecordIn(repo *gitdb.Repo) Record {
	if c.ID == "" {
		return Record{repo, Digest(c.Name, c.Harness, repo.GitDir)}
	}
	return Record{repo, Digest(c.Name, c.ID)}
}

func (r Record) path() string { return r.repo.Path("conversations", r.name) }

// Load returns the work, or nil if there is none. A damaged record is none.
func (r Record) Load() *Work {
	w := gitdb.ReadJSON[*Work](r.path())
	if w == nil || w.AgentID == "" || time.Since(w.ClaimedAt) > forgotten {
		return nil
	}
	return w
}

// Save stores the work.
func (r Record) Save(w *Work) error {
	return r.repo.WriteJSON(r.path(), w, false)
}

// Drop says that the conversation has left its goal.
func (r Record) Drop() error {
	if err := os.Remove(r.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// owedSuffix ends the name of a file that exists while a conversation has not heard the brief.
const owedSuffix = ".owed"

// OweBrief notes that the conversation has not heard the brief.
func (r Record) OweBrief() error { return r.repo.WriteLocal(r.path()+owedSuffix, nil, false) }

// TakeOwedBrief reports, to one caller only, that the conversation has not heard the brief.
func (r Record) TakeOwedBrief() bool { return os.Remove(r.path()+owedSuffix) == nil }

// Lock makes hooks that fire together take turns. Sixteen locks serve all records.
func (r Record) Lock(ctx context.Context) (unlock func(), err error) {
	return r.repo.Lock(ctx, "refs/loopx/conversations/"+r.name[:1])
}

// sweep deletes a directory's old files.
func sweep(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir) // what is not swept now is swept later
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Do makes a move as the caller, and notes for the stop hook what that means.
func (c Caller) Do(ctx context.Context, g *engine.Goal, r engine.Request) (engine.Result, error) {
	result, err := g.Do(ctx, r)
	if err == nil && !r.DryRun && c.Harness != "" {
		_ = c.noteMove(g, r.Move) // the move stands; without the note a stop is only let go
	}
	return result, err
}

// noteMove follows a move that the caller made: a claim puts the conversation to work on
// the goal, and giving a todo back, with no failure named, takes it off.
func (c Caller) noteMove(g *engine.Goal, move kernel.Move) error {
	p := g.Project()
	r := c.RecordIn(p.Repo())
	switch move := move.(type) {
	case kernel.Claim:
		if r.Load() == nil {
			sweep(filepath.Dir(r.path()), forgotten)
		}
		return r.Save(&Work{GoalID: g.ID(), AgentID: p.Actor().ID, Conversation: c.ID, Dir: p.Root(), ClaimedAt: time.Now()})
	case kernel.Release:
		if move.Failed == "" {
			return r.Drop()
		}
	}
	return nil
}
