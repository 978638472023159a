package issuefix

import (
	"cmp"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/forge"
)

// Pull is a watched pull request, as GitHub last showed it. Its title and the names of
// its checks are strangers' words.
type Pull struct {
	// Repository is owner/name.
	Repository string `json:"repository"`
	Number     int    `json:"number"`
	URL        string `json:"url"`
	Title      string `json:"title"`
	// State is open, merged, or closed without merging.
	State string `json:"state"`
	// HeadSHA is the commit that the verdict and the checks are of.
	HeadSHA string `json:"head_sha"`
	// Verdict is the first that holds of: merged, closed, conflict, failing,
	// changes_requested, held, pending, draft, behind, dequeued, unknown and passing.
	// It is also unknown while the pull request is Stale.
	Verdict string `json:"verdict"`
	// CI is failed, pending, held, passed or none, or unknown as Verdict is.
	CI string `json:"ci"`
	// Checks has the worst first.
	Checks      []Check  `json:"checks"`
	Reviews     []Review `json:"reviews"`
	MergeCommit string   `json:"merge_commit,omitempty"`
	// TodoID is the todo that has its evidence, and that its merge completes.
	TodoID string `json:"todo_id"`
	// ChangedAt is when the last change was seen.
	ChangedAt time.Time `json:"changed_at"`
	// ReadAt is when it was last read whole, as far as this clone knows. All here is as of then.
	ReadAt time.Time `json:"read_at"`
	// Stale says that every attempt to read it has failed since StaleSince, and Error why
	// the last did. Checks and Reviews are then the old ones, and LastVerdict is theirs.
	Stale       bool      `json:"stale,omitempty"`
	StaleSince  time.Time `json:"stale_since,omitzero"`
	LastVerdict string    `json:"last_verdict,omitempty"`
	Error       string    `json:"error,omitempty"`
}

// Check is the latest attempt of one check.
type Check struct {
	Name string `json:"name"`
	// State is failed, pending, held (it will not finish by itself), passed or skipped.
	State string `json:"state"`
	URL   string `json:"url,omitempty"`
}

// Review is one reviewer's standing verdict.
type Review struct {
	By string `json:"by"`
	// State is approved or changes_requested.
	State  string `json:"state"`
	Commit string `json:"commit"`
	// Stale says that it was given on older code than the head.
	Stale bool `json:"stale,omitempty"`
	// Outsider says that the reviewer is no member, and so has no say in the verdict.
	Outsider bool `json:"outsider,omitempty"`
}

// Pulls lists the pull requests that a goal watches, the open ones first. It asks GitHub nothing.
func Pulls(g *engine.Goal) ([]Pull, error) {
	s, err := readState(g)
	if err != nil || len(s.pulls) == 0 {
		return []Pull{}, err
	}
	return s.show(recallAttempts(forge.NotesOf(g.Project()), s)), nil
}

func (w *watched) show(last attempt) Pull {
	s := w.Seen
	p := Pull{
		Repository: s.Ref.Repo.String(), Number: s.Ref.Number, URL: s.URL, Title: s.Title, State: s.State, HeadSHA: s.Head, Verdict: s.verdict(),
		CI: string(s.CI), Checks: []Check{}, Reviews: []Review{}, MergeCommit: s.MergeCommit, TodoID: w.Todo, ChangedAt: w.SeenAt.Truncate(time.Second),
	}
	for _, c := range s.Checks {
		p.Checks = append(p.Checks, Check{c.Name, string(c.State), c.URL})
	}
	for _, r := range s.Reviews {
		p.Reviews = append(p.Reviews, Review{r.By, r.State, r.Commit, r.Commit != s.Head, r.Outsider})
	}
	p.ReadAt = p.ChangedAt
	if last.Read.After(w.SeenAt) {
		p.ReadAt = last.Read.UTC().Truncate(time.Second)
	}
	if last.Error != "" && w.live() && !w.SeenAt.After(last.Failed) { // another clone may have read it since
		p.Stale, p.StaleSince, p.LastVerdict, p.Error = true, last.Since.UTC().Truncate(time.Second), p.Verdict, last.Error
		p.Verdict, p.CI = forge.MergeUnknown, forge.MergeUnknown
	}
	return p
}

func (s state) show(reads attempts) []Pull {
	pulls := []Pull{}
	for _, w := range s.pulls {
		pulls = append(pulls, w.show(reads[w.ID]))
	}
	slices.SortFunc(pulls, func(a, b Pull) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(a.Repository, b.Repository), a.Number-b.Number)
	})
	return pulls
}

// Issue is the issue that a goal was made from, as GitHub last showed it.
type Issue struct {
	// Repository is owner/name.
	Repository string `json:"repository"`
	Number     int    `json:"number"`
	URL        string `json:"url"`
	// State is open, or why it was closed: completed, not_planned or duplicate.
	State string `json:"state"`
	// Text is its title, body and latest comments, marked as strangers' words.
	Text string `json:"text"`
}

// IssueOf gives the goal's issue, or refuses a goal that has none. It asks GitHub nothing.
func IssueOf(g *engine.Goal) (Issue, error) {
	s, err := readState(g)
	if err != nil {
		return Issue{}, err
	}
	if s.issue == nil {
		return Issue{}, errNoIssue(s.goal)
	}
	seen := s.issue.Seen
	return Issue{seen.Ref.Repo.String(), seen.Ref.Number, seen.URL, seen.State, seen.Text}, nil
}
