package view

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/kernel"
)

// Tips compares todos with the commits that should have their work: HEAD, and the tip of
// the goal's branch. It reads each thing once, when first needed, so it serves for one view.
type Tips struct {
	goal   *engine.Goal
	points func() []checkpoint.Point
	// since bounds every walk of history, and logs has those walks by tip.
	since time.Time
	logs  map[checkpoint.Point]*commitLog
}

// TipsOf returns the tips of a goal. They may be used after tx has ended.
func TipsOf(g *engine.Goal, tx *kernel.Tx) *Tips {
	tips := &Tips{goal: g, since: tx.Goal().CreatedAt.Add(-24 * time.Hour), logs: map[checkpoint.Point]*commitLog{}} // clocks differ
	tips.points = sync.OnceValue(func() []checkpoint.Point {
		return tips.withBranch([]checkpoint.Point{tips.head()}, g.Branch())
	})
	return tips
}

// head returns the commit that is checked out, or the empty tree before the first. It starts
// git only for a HEAD that is not a file naming a branch.
func (tips *Tips) head() checkpoint.Point {
	repo := tips.goal.Project().Repo()
	text, _ := os.ReadFile(filepath.Join(repo.GitDir, "HEAD"))
	if ref, found := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: "); found {
		if id, err := repo.Ref(ref); err == nil && id != "" {
			return checkpoint.Point{Commit: string(id)}
		}
	}
	head, _ := tips.goal.Checkpoints().Head(context.Background(), "HEAD")
	return head
}

// withBranch returns points and the tip of a branch, if there is such a branch.
func (tips *Tips) withBranch(points []checkpoint.Point, branch string) []checkpoint.Point {
	id, err := tips.goal.Project().Repo().Ref("refs/heads/" + branch)
	tip := checkpoint.Point{Commit: string(id)}
	if err != nil || id == "" || slices.Contains(points, tip) {
		return points
	}
	return append(slices.Clip(points), tip)
}

// Flags returns a todo's flags as they stand now. The stored [kernel.FlagUncommitted] says
// how it was at the completion, and is left out once the work is committed.
func (tips *Tips) Flags(t *kernel.Todo) []kernel.Flag {
	return slices.DeleteFunc(t.AllFlags(), func(f kernel.Flag) bool { return f.Name == kernel.FlagUncommitted && !tips.lack(t) })
}

// Flagged returns the names of [Tips.Flags].
func (tips *Tips) Flagged(t *kernel.Todo) Flagged { return flagNames(tips.Flags(t)) }

// lack reports whether some file of a todo's change is at every tip still as it was in the
// commit on which the todo was completed, and that is not as the todo left it.
func (tips *Tips) lack(t *kernel.Todo) bool {
	store := tips.goal.Checkpoints()
	edits, _ := change.Load(store, t.Change)
	net := netEdits(edits)
	return slices.ContainsFunc(net[:min(len(net), comparedFiles)], func(e checkpoint.Edit) bool {
		then := e.Before // serves where that commit is not in this clone
		if t.Checkpoint != nil {
			if v, err := store.At(checkpoint.Point{Commit: t.Checkpoint.Commit}, e.Path); err == nil {
				then = v
			}
		}
		return then != e.After && !slices.ContainsFunc(tips.points(), func(tip checkpoint.Point) bool {
			now, err := store.At(tip, e.Path)
			return err == nil && now != then
		})
	})
}

// comparedFiles is how many files of a change or a commit are held against the tips.
const comparedFiles = 200

// Committed reports whether a commit in the history of a tip has that version of a file.
// An absent file counts as committed.
func (tips *Tips) Committed(ctx context.Context, path string, v checkpoint.Version) bool {
	return v == checkpoint.Version{} || tips.everHad(ctx, tips.points(), path, v)
}

func (tips *Tips) everHad(ctx context.Context, points []checkpoint.Point, path string, v checkpoint.Version) bool {
	for _, tip := range points {
		if now, err := tips.goal.Checkpoints().At(tip, path); err == nil && now == v {
			return true
		}
	}
	return slices.ContainsFunc(points, func(tip checkpoint.Point) bool {
		return tips.gitLog(ctx, tip, "-1", "--format=%H", "--no-patch", "--find-object="+v.ID, "--", ":(top,literal)"+path) != ""
	})
}

// gitLog returns what git log prints of a tip's commits since the goal began, or "" if it fails.
func (tips *Tips) gitLog(ctx context.Context, tip checkpoint.Point, args ...string) string {
	if tip.Commit == "" {
		return ""
	}
	args = append([]string{"log", "--no-show-signature", "--since=" + tips.since.Format(time.RFC3339), tip.Commit}, args...)
	out, err := tips.goal.Project().Repo().Run(ctx, nil, args...)
	if err != nil {
		return ""
	}
	return string(out)
}
