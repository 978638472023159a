package landing

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
)

// CodeCommitFailed says that git, or one of its hooks, refuses to commit a turn's work.
const CodeCommitFailed kernel.Code = "commit_failed"

// signingPatience bounds the wait for a key, which may be asking for its passphrase.
const signingPatience = 30 * time.Second

// CheckSigning refuses a repository whose commits are to be signed, and cannot be with no one there.
func CheckSigning(ctx context.Context, repo *gitdb.Repo) error {
	if !repo.Enabled("commit.gpgsign", false) {
		return nil
	}
	g := git{repo, "loopx"}
	empty, err := g.run(ctx, "mktree")
	if err == nil {
		_, err = g.commit(ctx, draft{tree: empty, message: "A trial of signing\n", forBranch: true})
	}
	if no, ok := errors.AsType[*kernel.Refusal](err); ok {
		no.Code = CodeCommitFailed
	}
	return err
}

// signingError explains why a commit was not signed. It ends the run, since every todo would meet it.
func signingError(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	cause := err.Error()
	if ctx.Err() != nil {
		cause = "the key gave no signature in " + signingPatience.String()
	}
	return kernel.Refuse(engine.CodeFailed, "git config commit.gpgsign false",
		"commit.gpgsign is on, and git cannot sign with no one there (%s). Unlock the key, name it in user.signingkey, or turn signing off in this repository.", cause)
}

// CheckBranchName refuses a repository in which no goal can have a branch.
func CheckBranchName(repo *gitdb.Repo) error {
	if (git{repo: repo}).ref("refs/heads/loopx") == "" {
		return nil
	}
	return kernel.Refuse(kernel.CodeInvalid, "git branch -m loopx loopx-old",
		"There is a branch named loopx, so git can make none named loopx/GOAL, on which `loopx run --parallel` puts its work. Rename it.")
}

// operation is one of git's that can stop half-way, and the file by which git knows of it.
type operation struct {
	file, name string
	// abort is the command that gives it up, for one that has moved HEAD off the work.
	abort []string
}

var operations = []operation{
	{"rebase-merge", "a rebase", []string{"rebase", "--abort"}},
	{"rebase-apply/applying", "git am", []string{"am", "--abort"}},
	{"rebase-apply", "a rebase", []string{"rebase", "--abort"}},
	{"BISECT_LOG", "a bisection", []string{"bisect", "reset"}},
	{"MERGE_HEAD", "a merge", nil},
	{"CHERRY_PICK_HEAD", "a cherry-pick", nil},
	{"REVERT_HEAD", "a revert", nil},
}

func stoppedOperation(repo *gitdb.Repo) operation {
	for _, op := range operations {
		if exists(filepath.Join(repo.GitDir, op.file)) {
			return op
		}
	}
	return operation{}
}

// UnderWay names the operation of git's that has stopped half-way in a working tree, or returns "".
func UnderWay(repo *gitdb.Repo) string { return stoppedOperation(repo).name }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
