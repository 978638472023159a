package gitstate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

const (
	branchRefs = "refs/heads/"
	// probeRefs has the remote's branches that were fetched to learn whether they hold a goal.
	probeRefs = "refs/loopx/probed/"
)

// RemoteGoal is a goal that a remote has.
type RemoteGoal struct {
	// Goal is this clone's goal of that id, or the place for it.
	*Goal
	Head string
	// Branch is the ref of the branch that has it there, or "" if that is under refs/loopx/.
	Branch string
	// Err says why it cannot be synced.
	Err error
}

// RemoteGoals lists a remote's goals by id.
func (s *Store) RemoteGoals(ctx context.Context, name string, terms SyncPolicy) ([]RemoteGoal, error) {
	remote := transport.Remote{Repo: s.repo, Name: name, Patience: terms.timeout()}
	tips, err := remote.Tips(ctx, goalRefs+"*", branchRefs+"*")
	if err != nil {
		return nil, unreachable(name, err)
	}
	theirs := map[string]RemoteGoal{}
	for _, ref := range slices.Sorted(maps.Keys(tips)) {
		id, usual := strings.CutPrefix(ref, goalRefs)
		g := RemoteGoal{Head: string(tips[ref])}
		if !usual {
			if id, err = s.goalInBranch(ctx, remote, ref, tips[ref]); err != nil {
				return nil, unreachable(name, err)
			}
			g.Branch = ref
		}
		if _, taken := theirs[id]; validID(id) && !taken { // branches sort first, and one outranks a ref that was left behind
			g.Goal = s.goalIn(s.repo, id)
			theirs[id] = g
		}
	}
	here, err := s.Goals()
	var found []RemoteGoal
	for _, id := range slices.Sorted(maps.Keys(theirs)) {
		g := theirs[id]
		// Some file systems do not tell apart refs that differ only in case.
		if slices.ContainsFunc(here, func(ours *Goal) bool { return strings.EqualFold(ours.ID, id) && (ours.Private || ours.ID != id) }) {
			g.Err = g.mismatchRefusal(name)
		} else {
			here = append(here, g.Goal)
		}
		found = append(found, g)
	}
	return found, err
}

// goalInBranch returns the id of the goal that is shared in a remote's branch, or "". Any commit of
// the branch that this clone has will tell. Without one, only a branch that is named for loopx is
// fetched, since the others may be any amount of code.
func (s *Store) goalInBranch(ctx context.Context, remote transport.Remote, ref string, tip gitdb.ID) (string, error) {
	branch, isBranch := strings.CutPrefix(ref, branchRefs)
	if !isBranch || strings.HasPrefix(branch, "loopx/") { // those have the work of parallel runs
		return "", nil
	}
	if _, err := s.repo.Commit(tip); err != nil {
		tip, _ = s.repo.Ref("refs/remotes/" + remote.Name + "/" + branch) // absent if it was never fetched
	}
	if doc := s.goalDocAt(tip); doc != nil && doc.Shared != nil && doc.Shared.Ref == ref {
		return doc.ID, nil
	}
	if tip != "" || !strings.Contains(strings.ToLower(branch), "loopx") {
		return "", nil
	}
	tip, err := remote.Fetch(ctx, ref, probeRefs+remote.Name+"/"+branch)
	if doc := s.goalDocAt(tip); doc != nil && doc.Shared != nil && doc.Shared.Ref == ref {
		return doc.ID, nil
	}
	return "", err
}

// goalDocAt returns the goal.yaml of any commit as it is written, or nil if there is none to be read.
func (s *Store) goalDocAt(id gitdb.ID) *kernel.Goal {
	if id == "" {
		return nil
	}
	commit, err := s.repo.Commit(id)
	if err != nil {
		return nil
	}
	doc := &kernel.Goal{}
	data, err := s.repo.File(commit.Tree, pathOf(goalKey))
	if err != nil || yamldoc.Decode(data, kernel.MaxDocument, doc) != nil || doc.Validate() != nil {
		return nil
	}
	return doc
}
