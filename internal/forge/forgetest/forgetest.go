// Package forgetest lets a test play the people on a forge, in the same words for the
// stand-in for GitHub and for a real Gitea.
package forgetest

import (
	"testing"

	"loopx/internal/forge/github/standin"
	"loopx/internal/testenv/e2e"
)

// Person is a login.
type Person string

// The people. The owner's is the token that loopx gets, and a member may write.
const (
	Owner    Person = "acme"
	Member   Person = "mate"
	Stranger Person = "stranger"
)

// Kind is what a review says.
type Kind int

// The kinds of review. The author of a pull request can give only the last.
const (
	RequestChanges Kind = iota
	Approve
	Remark
)

// Pull is a pull request. State is open, closed or merged.
type Pull struct {
	Number                           int
	Title, Body, Branch, Head, State string
	Draft                            bool
}

// Forge is the public repository acme/widgets. What names no person, the owner does.
// A failure ends the test.
type Forge interface {
	// Clone returns a shell in a new clone, whose environment leads loopx to the forge.
	Clone() e2e.Shell
	// Hub returns the stand-in, or nil on a real forge.
	Hub() *standin.Server

	OpenIssue(by Person, title, body string) int
	Label(issue int, label string)
	Unlabel(issue int, label string)
	EditIssue(by Person, issue int, body string)
	// Close closes an issue, or a pull request without merging it.
	Close(number int)
	Comment(by Person, number int, body string)

	// Commit writes a file on a branch, which starts from main if it is new, and returns the commit.
	Commit(branch, file, text string) string
	// OpenPull opens a pull request into main.
	OpenPull(branch, title, body string) int
	// Status reports success, failure or pending for a commit.
	Status(sha, context, state string)
	// Review has a comment on a line of README.md, or main.go, unless onLine is empty.
	Review(by Person, pull int, kind Kind, body, onLine string)
	// Merge marks a pull request ready and merges it, which closes the issue that it fixes.
	Merge(pull int)
	// Pulls lists all the pull requests, the oldest first.
	Pulls() []Pull
}

// Each runs a test on a new repository of each forge.
func Each(t *testing.T, test func(t *testing.T, f Forge)) {
	for name, start := range map[string]func(*testing.T) Forge{"github": GitHub, "gitea": Gitea} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// remote is a forge's git repository, and the owner's own clone of it.
type remote struct {
	// url is what a clone calls it, and settings are those with which git gets there.
	url      string
	settings [][2]string
	env      []string
	t        *testing.T
	desk     e2e.Shell
}

func (r *remote) attach() e2e.Shell {
	sh := e2e.New(r.t).With(r.env...)
	for _, setting := range r.settings {
		sh.Git("config", "--global", setting[0], setting[1])
	}
	sh.Git("remote", "add", "origin", r.url)
	return sh
}

func (r *remote) start() {
	r.desk = r.attach()
	r.desk.Write("README.md", "# Widgets\n\nThey turn.\n")
	r.desk.Sh("git add -A && git commit -qm Start && git push -q origin main")
}

func (r *remote) Clone() e2e.Shell {
	sh := r.attach()
	sh.Sh("git fetch -q origin && git checkout -q main && git remote set-head origin main")
	return sh
}

func (r *remote) Commit(branch, file, text string) string {
	desk := r.desk.With("BRANCH=" + branch)
	desk.Sh(`git fetch -q origin && git checkout -q --detach "$(git rev-parse -q --verify "origin/$BRANCH" || echo origin/main)"`)
	desk.Write(file, text)
	desk.Sh(`git add -A && git commit -qm "Change a file on $BRANCH" && git push -q origin "HEAD:refs/heads/$BRANCH"`)
	return desk.Git("rev-parse", "HEAD")
}
