package forge

import (
	"slices"
	"strings"
	"time"
)

// The states of a pull request.
const (
	PullOpen   = "open"
	PullClosed = "closed" // without merging
	PullMerged = "merged"
)

// Whether an open pull request can be merged. A forge works it out in the background.
const (
	MergeUnknown  = "unknown"
	MergeClean    = "clean"
	MergeConflict = "conflict"
	MergeBehind   = "behind"   // no conflict, but the base takes only branches that are up to date
	MergeDequeued = "dequeued" // no conflict, but this head was taken out of the merge queue
)

// Pull is a pull request. One from a list lacks Merge and what follows it.
type Pull struct {
	Ref
	// ID stays when the repository is renamed.
	ID                              int64
	URL, Title, Body, Author, State string
	Draft, Private                  bool
	// HeadRepo is zero once the fork is deleted.
	HeadRepo           Repo
	Branch, Head, Base string
	// MergeCommit is set once it is merged.
	MergeCommit     string
	Labels          []string
	Merged, Updated time.Time

	Merge string
	// Said is the forge's own word for how it stands, if it has one.
	Said string
	// Comments counts those of its conversation, and LineComments those on its code.
	Comments, LineComments int
}

// NewPull is a pull request to open, from a branch of the owner's repository or fork.
type NewPull struct {
	Owner, Branch, Base, Title, Body string
	// Fork is the fork's name, without its owner, if the branch is in one.
	Fork  string
	Draft bool
}

// OpenAs reports whether p is open from the very branch and fork.
func (n NewPull) OpenAs(p Pull) bool {
	return p.State == PullOpen && p.Branch == n.Branch && (n.Fork == "" || strings.EqualFold(p.HeadRepo.Name, n.Fork))
}

// Closes reports whether the pull request says that it fixes the issue, and does not merely mention it.
func (p Pull) Closes(issue Ref) bool {
	fields := strings.Fields(strings.ToLower(p.Title + " . " + p.Body))
	for i := 1; i < len(fields); i++ {
		switch strings.Trim(fields[i-1], "(:*") {
		case "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved":
			named := strings.TrimRight(fields[i], ".,;:!)*")
			ref, err := ParseRef(named)
			if ref.Name == "" {
				ref.Repo = p.Repo
			}
			ref.Host = issue.Host
			bare := strings.Trim(named, "0123456789") == "" // "fixes 12" links nothing
			if err == nil && !bare && ref.Is(issue) {
				return true
			}
		}
	}
	return false
}

// What a review can say.
const (
	Approved         = "approved"
	ChangesRequested = "changes_requested"
	Dismissed        = "dismissed"
)

// Review is one reviewer's verdict, and the commit that it was given on.
type Review struct {
	ID                                        int64
	By, State, Commit, Association, Body, URL string
}

// Standing keeps each reviewer's last verdict, of reviews that come oldest first. A
// comment changes none, and a dismissal leaves none and revives no older one.
func Standing(all []Review) (standing []Review) {
	for _, r := range all {
		if r.State != Approved && r.State != ChangesRequested && r.State != Dismissed {
			continue
		}
		standing = slices.DeleteFunc(standing, func(old Review) bool { return old.By == r.By })
		if r.State != Dismissed {
			standing = append(standing, r)
		}
	}
	return standing
}

// Remark is a comment in a pull request's conversation, on a line of its code, or as the body of a review.
type Remark struct {
	// ID is unique within the pull request, and stays through edits.
	ID            string
	By, Body, URL string
	// Place is path:line, for one on the code.
	Place string
	// Review is the id of the review that it is part of, or 0.
	Review int64
	// Resolved says that its thread is known to be.
	Resolved bool
}

// Text returns the remark with its place.
func (r Remark) Text() string {
	if r.Place == "" {
		return r.Body
	}
	return r.Place + ": " + r.Body
}

// Verdict sums up a pull request in one word: the first that holds.
func Verdict(state, merge string, draft bool, ci State, changesRequested bool) string {
	switch {
	case state != PullOpen:
		return state
	case merge == MergeConflict:
		return MergeConflict
	case ci == Failed:
		return "failing"
	case changesRequested:
		return ChangesRequested
	case ci == Held:
		return string(Held)
	case ci != Passed:
		return string(Pending)
	case draft:
		return "draft"
	case merge == MergeBehind, merge == MergeDequeued:
		return merge
	case merge != MergeClean:
		return MergeUnknown
	}
	return "passing"
}
