package view

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/worktree"
	"loopx/kernel"
)

// Evidence is one entry in the record of a todo or a gate.
type Evidence struct {
	N      int          `json:"seq"`
	Type   string       `json:"type"`
	Value  string       `json:"value"`
	Detail string       `json:"detail,omitempty"`
	Level  kernel.Level `json:"level"`
	Failed bool         `json:"failed,omitempty"`
	By     string       `json:"by"`
	At     time.Time    `json:"at"`
	Commit string       `json:"commit,omitempty"`
	Hash   string       `json:"hash,omitempty"`
	Branch string       `json:"branch,omitempty"`
	// Tree is git's id for the working tree on which a command ran, committed or not.
	Tree string `json:"tree,omitempty"`
	// Stale says that the file or commit that it was true of has since changed.
	Stale bool `json:"stale,omitempty"`
	// Earlier says that the todo has since been reopened, sent back or reverted, so this is no proof.
	Earlier bool `json:"earlier,omitempty"`
	// Undone says how a commit's work was taken out by hand.
	Undone Undoing `json:"undone,omitempty"`
}

// Proves reports whether the entry speaks for its todo now.
func (e Evidence) Proves() bool {
	return e.Type != kernel.TypeNote && !e.Failed && !e.Earlier && e.Undone == ""
}

// showTodoEvidence is showEvidence with the entries up to proofAfter marked as earlier.
func showTodoEvidence(entries []kernel.Evidence, proofAfter int) []Evidence {
	shown := showEvidence(entries)
	for i := range shown {
		shown[i].Earlier = shown[i].N <= proofAfter
	}
	return shown
}

func showEvidence(entries []kernel.Evidence) []Evidence {
	shown := make([]Evidence, len(entries))
	for i, e := range entries {
		shown[i] = Evidence{
			N: e.N, Type: e.Type, Value: e.Value, Detail: e.Detail, Level: e.Level, Failed: e.Failed,
			By: e.By, At: e.At, Commit: e.Commit, Hash: e.Hash, Branch: e.Branch, Tree: e.Tree,
		}
	}
	return shown
}

// markStale marks the todo's evidence, unless a parallel run keeps its work in another tree than this.
func (v *TodoDetail) markStale(ctx context.Context, g *engine.Goal) {
	if v.apart && !g.HoldsApart(v.TodoID) {
		markOvertaken(v.Evidence)
	} else {
		markStale(ctx, g.Project(), v.Evidence)
	}
}

// markStale compares evidence with the working tree as it is now. What cannot be
// compared is left unmarked.
func markStale(ctx context.Context, p *engine.Project, entries []Evidence) {
	markOvertaken(entries)
	if p.Repo().WorkTree == "" {
		return
	}
	var commits []string
	var head []byte
	for i := range entries {
		switch e := &entries[i]; {
		case e.Type == kernel.TypeFile:
			e.Stale = fileChanged(p, e)
		case e.Type == kernel.TypeCommit:
			commits = append(commits, e.Value)
		case e.Commit != "" && (e.Type == kernel.TypeCheck || e.Type == kernel.TypeCommand):
			if head == nil {
				head, _ = p.Repo().Run(ctx, nil, "rev-parse", "--verify", "--quiet", "HEAD") // empty with no commit
			}
			e.Stale = e.Commit != strings.TrimSpace(string(head))
		}
	}
	if len(commits) == 0 {
		return
	}
	reach, err := p.Tree().HasCommit(ctx, commits...)
	for i, e := range entries {
		if err == nil && e.Type == kernel.TypeCommit {
			entries[i].Stale = reach[e.Value] != worktree.InHead
		}
	}
}

// markOvertaken marks what an outside system said of one commit as stale once it has
// spoken of another. Such commits need not be in this clone.
func markOvertaken(entries []Evidence) {
	latest := map[string]string{}
	local := []string{kernel.TypeFile, kernel.TypeCommit, kernel.TypeCheck, kernel.TypeCommand}
	for i, e := range slices.Backward(entries) {
		if e.Level != kernel.Verified || e.Commit == "" || slices.Contains(local, e.Type) {
			continue
		}
		if latest[e.By] == "" {
			latest[e.By] = e.Commit
		}
		entries[i].Stale = e.Commit != latest[e.By]
	}
}

// fileChanged looks only inside the working tree, since the path may have been fetched.
func fileChanged(p *engine.Project, e *Evidence) bool {
	if !filepath.IsLocal(e.Value) || strings.HasPrefix(e.Value, "~/") {
		return false
	}
	hash, err := p.Tree().Hash(e.Value)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && hash != e.Hash
}

// String returns the entry as one item: "observed file out.csv (alice)".
func (e Evidence) String() string {
	level := string(e.Level)
	if e.Earlier {
		level = "earlier"
	}
	text := fmt.Sprintf("%s %s %s", level, e.Type, e.Value)
	switch e.Type {
	case kernel.TypeNote:
		text = "note: " + e.Value
	case kernel.TypeText:
		text = fmt.Sprintf("%s: %s", level, e.Value)
	case kernel.TypeCommit:
		text = fmt.Sprintf("%s commit %.10s", level, e.Value)
	}
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	if e.Failed {
		text += " FAILED"
	}
	if e.Undone != "" {
		text += " " + strings.ToUpper(e.Undone.Words())
	} else if e.Stale && !e.Earlier {
		text += " STALE"
	}
	return text + " (" + e.By + ")"
}
