package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// Undoing is how a commit's work was taken out behind loopx's back.
type Undoing string

// The ways in which a commit is undone.
const (
	Reverted  Undoing = "reverted"
	ResetAway Undoing = "reset"
)

// Words returns the end of a sentence about the commit.
func (u Undoing) Words() string {
	return map[Undoing]string{Reverted: "reverted by hand", ResetAway: "reset away"}[u]
}

// commitLog is what a tip's history holds since the goal began.
type commitLog struct {
	// has holds each commit's id, and its author's time with its subject, which a rebase keeps.
	has map[string]bool
	// reverts are the commits that git revert made.
	reverts []gitdb.ID
}

// holds reports whether the log has a commit, or a rebased copy of it.
func (log *commitLog) holds(c gitdb.Commit) bool {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return log.has[string(c.ID)] || log.has[fmt.Sprint(c.Author.When.Unix(), " ", subject)]
}

const revertLine = "This reverts commit "

func (tips *Tips) logOf(ctx context.Context, tip checkpoint.Point) *commitLog {
	if log := tips.logs[tip]; log != nil {
		return log
	}
	log := &commitLog{has: map[string]bool{}}
	for record := range strings.SplitSeq(tips.gitLog(ctx, tip, "-z", "--format=%H %at %B"), "\x00") {
		id, rest, _ := strings.Cut(record, " ")
		stamp, body, _ := strings.Cut(rest, "\n")
		log.has[id], log.has[stamp] = true, true
		if strings.Contains(body, revertLine) {
			log.reverts = append(log.reverts, gitdb.ID(id))
		}
	}
	tips.logs[tip] = log
	return log
}

// markUndone marks the commits among a todo's evidence whose work was reverted or reset away.
// One that is not in this clone, or is no proof any more, is left unmarked.
func (tips *Tips) markUndone(ctx context.Context, entries []Evidence) {
	// What a later commit of the todo changed again need not be in a squash of them.
	leftAs := map[string]checkpoint.Version{}
	changedLater := func(e checkpoint.Edit) bool {
		_, found := leftAs[e.Path]
		return found
	}
	stands := func(e checkpoint.Edit) bool { return !changedLater(e) || leftAs[e.Path] != e.Before }
	for i, e := range slices.Backward(entries) {
		if e.Type != kernel.TypeCommit || e.Earlier {
			continue
		}
		c, err := tips.goal.Project().Repo().Commit(gitdb.ID(e.Value))
		if err != nil || len(c.Parents) > 1 {
			continue
		}
		all, err := tips.goal.Checkpoints().Diff(parentOf(c), checkpoint.Point{Commit: e.Value})
		if err != nil || len(all) == 0 {
			continue
		}
		edits := all[:min(len(all), comparedFiles)]
		last := slices.DeleteFunc(slices.Clone(edits), changedLater)
		points := tips.withBranch(tips.points(), e.Branch)
		switch {
		case tips.reverted(ctx, points, c, edits, last), slices.ContainsFunc(edits, stands) && tips.putBack(ctx, points, c, edits):
			entries[i].Undone = Reverted
		case tips.resetAway(ctx, points, c, last):
			entries[i].Undone = ResetAway
		default:
			for _, e := range all {
				if !changedLater(e) {
					leftAs[e.Path] = e.After
				}
			}
		}
	}
}

func parentOf(c gitdb.Commit) checkpoint.Point {
	if len(c.Parents) == 0 {
		return checkpoint.Point{}
	}
	return checkpoint.Point{Commit: string(c.Parents[0])}
}

// reverted reports whether git revert took a commit's edits out of a tip, and nothing has put
// them back. The revert of a rebased or squashed copy is known by last: the edits that no later
// commit of the todo changed again.
func (tips *Tips) reverted(ctx context.Context, points []checkpoint.Point, c gitdb.Commit, edits, last []checkpoint.Edit) bool {
	for _, tip := range points {
		if tips.goal.Checkpoints().Intact(tip, edits) {
			return false
		}
		for _, id := range tips.logOf(ctx, tip).reverts {
			r, err := tips.goal.Project().Repo().Commit(id)
			if err != nil {
				continue
			}
			named := strings.Contains(r.Message, revertLine+string(c.ID))
			if named || !r.Author.When.Before(c.Author.When) && tips.tookOut(r, last) {
				return !tips.keeps(tip, edits)
			}
		}
	}
	return false
}

// putBack reports whether a tip has a commit in its history, and yet every file that it edited
// is as it was before. That is a revert which git was not told of.
func (tips *Tips) putBack(ctx context.Context, points []checkpoint.Point, c gitdb.Commit, edits []checkpoint.Edit) bool {
	undoing := make([]checkpoint.Edit, len(edits))
	for i, e := range edits {
		undoing[i] = checkpoint.Edit{Path: e.Path, Before: e.After, After: e.Before}
	}
	return slices.ContainsFunc(points, func(tip checkpoint.Point) bool {
		return tips.goal.Checkpoints().Intact(tip, undoing) && tips.logOf(ctx, tip).holds(c)
	})
}

// tookOut reports whether edits were there before a commit, and not after it.
func (tips *Tips) tookOut(c gitdb.Commit, edits []checkpoint.Edit) bool {
	before, after := parentOf(c), checkpoint.Point{Commit: string(c.ID)}
	touched, _ := tips.goal.Checkpoints().Diff(before, after) // a shallow clone lacks the parent
	overlaps := slices.ContainsFunc(edits, func(e checkpoint.Edit) bool {
		return slices.ContainsFunc(touched, func(other checkpoint.Edit) bool { return other.Path == e.Path })
	})
	return overlaps && tips.keeps(before, edits) && !tips.keeps(after, edits)
}

// resetAway reports whether no ref has a commit, and no tip has or had its edits.
func (tips *Tips) resetAway(ctx context.Context, points []checkpoint.Point, c gitdb.Commit, edits []checkpoint.Edit) bool {
	for _, tip := range points {
		if tips.goal.Checkpoints().Intact(tip, edits) {
			return false
		}
		if tips.logOf(ctx, tip).holds(c) || tips.keeps(tip, edits) {
			return false
		}
	}
	loose, err := tips.goal.Project().Repo().Run(ctx, nil, "rev-list", "-1", string(c.ID), "--not", "--exclude=refs/stash", "--all", "--")
	if err != nil || len(loose) == 0 {
		return false
	}
	// A squash had its files, even if later work has replaced them.
	return !slices.ContainsFunc(edits[:min(len(edits), 3)], func(e checkpoint.Edit) bool {
		return e.After != checkpoint.Version{} && tips.everHad(ctx, points, e.Path, e.After)
	})
}

// keeps reports whether a point has at least half of what edits did. It counts the lines
// that they added, or in a file to which they added none, those that they removed.
func (tips *Tips) keeps(p checkpoint.Point, edits []checkpoint.Edit) bool {
	balance, at := 0, tips.goal.Checkpoints().Versions(p)
	count := func(kept bool) {
		if kept {
			balance++
		} else {
			balance--
		}
	}
	for _, e := range edits {
		version, err := at(e.Path)
		if err != nil {
			return true // what cannot be read is no alarm
		}
		before, after, now := tips.lines(e.Before), tips.lines(e.After), tips.lines(version)
		changed := linesOnlyIn(after, before)
		if len(changed) == 0 {
			changed = linesOnlyIn(before, after)
		}
		for _, line := range changed {
			count(now[line] == after[line])
		}
		if len(changed) == 0 {
			count(version != e.Before)
		}
	}
	return balance >= 0
}

func linesOnlyIn(a, b map[string]bool) (lines []string) {
	for line := range a {
		if !b[line] {
			lines = append(lines, line)
		}
	}
	return lines
}

// lines returns the distinct lines of a version, without the space around them.
func (tips *Tips) lines(v checkpoint.Version) map[string]bool {
	data, _ := tips.goal.Checkpoints().Read(v) // one that cannot be read has none
	lines := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		lines[strings.TrimSpace(line)] = true
	}
	delete(lines, "")
	return lines
}
