// Package forge is what issue-fix and the presets know of the place where a project keeps
// its issues and pull requests. [Client] is the seam; GitHub and Gitea lie behind it, and
// package hosts chooses between them. The one thing written there is a new pull request.
package forge

import (
	"context"
	"errors"
	"time"

	"loopx/kernel"
)

// Client is one host's API. It keeps what it learns of members and of a branch's rules,
// so each round of reads has a new one. A list is read whole, or the call fails.
type Client interface {
	// About reads a repository, under any name that it has had.
	About(ctx context.Context, repo Repo) (About, error)
	// Head returns the commit that a branch is at.
	Head(ctx context.Context, repo Repo, branch string) (string, error)
	// Viewer returns the login that the token belongs to, or "" if it is no person's.
	Viewer(ctx context.Context) (string, error)
	// Member reports whether a login is known to be the owner's, a member's or a collaborator's.
	Member(ctx context.Context, repo Repo, login string) (bool, error)

	Issue(ctx context.Context, ref Ref) (Issue, error)
	// OpenIssues lists the open issues and pull requests with a label, or for "" all, the newest first.
	OpenIssues(ctx context.Context, repo Repo, label string) ([]Issue, error)
	// Labelled tells how an issue, as it was just read, came by a label.
	Labelled(ctx context.Context, issue Issue, label string) (Labelling, error)
	// Comments reads an issue's conversation, the oldest first.
	Comments(ctx context.Context, ref Ref) ([]Comment, error)
	// Mentions lists the pull requests of the issue's own repository that mention it.
	Mentions(ctx context.Context, ref Ref) ([]Ref, error)

	Pull(ctx context.Context, ref Ref) (Pull, error)
	OpenPulls(ctx context.Context, repo Repo) ([]Pull, error)
	// PullsFrom lists the pull requests, open or not, from a branch of the owner's repository or fork.
	PullsFrom(ctx context.Context, repo Repo, owner, branch string) ([]Pull, error)
	// PullsWith lists the pull requests that hold a commit. One that was never pushed is in none.
	PullsWith(ctx context.Context, repo Repo, sha string) ([]Pull, error)
	// MergedSince lists the merged among the pull requests that were last updated after a time.
	MergedSince(ctx context.Context, repo Repo, since time.Time) ([]Pull, error)
	// Create opens a pull request, or returns the open one that the branch already has.
	Create(ctx context.Context, repo Repo, pull NewPull) (Pull, error)
	// Reviews returns the standing verdict of each reviewer who has one.
	Reviews(ctx context.Context, ref Ref) ([]Review, error)
	// Remarks lists what anyone wrote on a pull request, but for the bodies of verdicts.
	Remarks(ctx context.Context, pull Pull) ([]Remark, error)

	// Checks reads the checks of a pull request's head, the worst first. Those that
	// its base requires and that have not reported count as pending.
	Checks(ctx context.Context, pull Pull) ([]Check, error)
	// BranchChecks reads the CI of a branch's latest commit, without the chores that run there.
	BranchChecks(ctx context.Context, repo Repo, sha string) ([]Check, error)
	// Details returns what more a failed check says, in lines.
	Details(ctx context.Context, repo Repo, check Check) ([]string, error)

	// Close drops the connections.
	Close()
}

// About is what loopx needs to know of a repository.
type About struct {
	// Repo is its present name, and URL its page.
	Repo               Repo
	URL, DefaultBranch string
	Private            bool
}

// The codes of refusals that come from a forge, of whichever kind.
const (
	CodeUnreachable kernel.Code = "remote_unreachable"
	CodeDenied      kernel.Code = "github_denied"
	CodeLimited     kernel.Code = "rate_limited"
)

// RequestError is a request that gave no answer. It unwraps to its refusal.
type RequestError struct {
	// Status is the reply's, or 0 if none came.
	Status int
	// Until is when a rate limit ends.
	Until   time.Time
	Refusal *kernel.Refusal
}

func (e *RequestError) Error() string { return e.Refusal.Message }
func (e *RequestError) Unwrap() error { return e.Refusal }

// LimitedUntil returns the end of the rate limit that caused err, or the zero time.
func LimitedUntil(err error) time.Time {
	if e, ok := errors.AsType[*RequestError](err); ok {
		return e.Until
	}
	return time.Time{}
}
