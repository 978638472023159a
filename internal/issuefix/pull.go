package issuefix

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/findings"
	"loopx/internal/github"
	"loopx/internal/kernel"
	"loopx/internal/yamldoc"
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
	// changes_requested, held, pending, draft, unknown and passing. It is also
	// unknown while this clone's last attempt to read it has failed.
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
	// Error says why the last attempt to read it failed.
	Error string `json:"error,omitempty"`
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
}

// Pulls lists the pull requests that a goal watches, the open ones first. It asks GitHub nothing.
func Pulls(g *engine.Goal) ([]Pull, error) {
	s, err := readState(g)
	if err != nil || len(s.pulls) == 0 {
		return []Pull{}, err
	}
	site := github.Open(g.Project())
	defer site.Close()
	return s.show(recallFailures(site, s)), nil
}

const kindPull = "pulls"

// watched is the document of a watched pull request.
type watched struct {
	ID   string   `yaml:"id"`
	Seen snapshot `yaml:"seen"`
	// SeenAt is when the read began that last showed a change.
	SeenAt time.Time `yaml:"seen_at"`
	Todo   string    `yaml:"todo"`
	// Gate asks what follows its being closed unmerged; Settled says that it is given up.
	Gate    string          `yaml:"gate,omitempty"`
	Settled bool            `yaml:"settled,omitempty"`
	Causes  findings.List   `yaml:"causes,omitempty"`
	Rest    yamldoc.Unknown `yaml:",inline"`
}

// snapshot is one whole read of a pull request.
type snapshot struct {
	Ref         github.Ref      `yaml:",inline"`
	GitHubID    int64           `yaml:"github_id"`
	URL         string          `yaml:"url"`
	Title       string          `yaml:"title"`
	State       string          `yaml:"state"`
	Draft       bool            `yaml:"draft,omitempty"`
	Branch      string          `yaml:"branch"`
	Head        string          `yaml:"head"`
	Merge       string          `yaml:"merge"`
	MergeCommit string          `yaml:"merge_commit,omitempty"`
	CI          github.State    `yaml:"ci"`
	Checks      []check         `yaml:"checks,omitempty"`
	Reviews     []review        `yaml:"reviews,omitempty"`
	Rest        yamldoc.Unknown `yaml:",inline"`
}

type check struct {
	Name  string          `yaml:"name"`
	State github.State    `yaml:"state"`
	URL   string          `yaml:"url,omitempty"`
	Rest  yamldoc.Unknown `yaml:",inline"`
}

func (c check) same(o check) bool { return c.Name == o.Name && c.State == o.State && c.URL == o.URL }

type review struct {
	By          string          `yaml:"by"`
	State       string          `yaml:"state"`
	Commit      string          `yaml:"commit,omitempty"`
	Association string          `yaml:"association,omitempty"`
	Rest        yamldoc.Unknown `yaml:",inline"`
}

func (r review) same(o review) bool {
	return r.By == o.By && r.State == o.State && r.Commit == o.Commit
}

func (w *watched) Key() kernel.Key { return kernel.Key{Kind: kindPull, ID: w.ID} }

func (w *watched) Validate() error {
	if !w.Seen.Ref.Valid() || w.Seen.Ref.Number <= 0 || w.Todo == "" {
		return errors.New("the pull request lacks its repository, number or todo")
	}
	return nil
}

// live reports whether GitHub may yet have news of it.
func (w *watched) live() bool { return w.Seen.State != github.PullMerged && !w.Settled }

// is reports whether two reads are of one pull request, even across a rename.
func (s snapshot) is(o snapshot) bool {
	return s.Ref.Is(o.Ref) || s.GitHubID == o.GitHubID && s.Ref.Number == o.Ref.Number && s.Ref.Host == o.Ref.Host
}

func (s snapshot) same(o snapshot) bool {
	return s.Ref == o.Ref && s.URL == o.URL && s.Title == o.Title && s.State == o.State && s.Draft == o.Draft && s.Branch == o.Branch &&
		s.Head == o.Head && s.Merge == o.Merge && s.MergeCommit == o.MergeCommit && s.CI == o.CI &&
		slices.EqualFunc(s.Checks, o.Checks, check.same) && slices.EqualFunc(s.Reviews, o.Reviews, review.same)
}

func (s snapshot) verdict() string {
	changes := slices.ContainsFunc(s.Reviews, func(r review) bool { return r.State == github.ChangesRequested })
	return github.Verdict(s.State, s.Merge, s.Draft, s.CI, changes)
}

func (w *watched) show(failure string) Pull {
	s := w.Seen
	p := Pull{
		Repository: s.Ref.Repo.String(), Number: s.Ref.Number, URL: s.URL, Title: s.Title, State: s.State, HeadSHA: s.Head, Verdict: s.verdict(),
		CI: string(s.CI), Checks: []Check{}, Reviews: []Review{}, MergeCommit: s.MergeCommit, TodoID: w.Todo, ChangedAt: w.SeenAt.Truncate(time.Second),
	}
	for _, c := range s.Checks {
		p.Checks = append(p.Checks, Check{c.Name, string(c.State), c.URL})
	}
	for _, r := range s.Reviews {
		p.Reviews = append(p.Reviews, Review{r.By, r.State, r.Commit, r.Commit != s.Head})
	}
	if failure != "" && w.live() {
		p.Verdict, p.CI, p.Error = github.MergeUnknown, github.MergeUnknown, failure
	}
	return p
}

// state is all that a goal holds of GitHub.
type state struct {
	goal     *kernel.Goal
	issue    *issue
	proposal *proposal
	pulls    []*watched
}

func readState(g *engine.Goal) (state, error) {
	return engine.Read(g, func(tx *kernel.Tx) (state, error) { return stateIn(tx), nil })
}

func stateIn(tx *kernel.Tx) state {
	s := state{goal: tx.Goal(), issue: kernel.Get[issue](tx, kernel.Key{Kind: kindIssue}), proposal: kernel.Get[proposal](tx, kernel.Key{Kind: kindProposal})}
	tx.IDs(kindPull, "", func(id string) bool {
		s.pulls = append(s.pulls, kernel.Get[watched](tx, kernel.Key{Kind: kindPull, ID: id}))
		return true
	})
	return s
}

func (s state) find(wanted func(w *watched) bool) *watched {
	if i := slices.IndexFunc(s.pulls, wanted); i >= 0 {
		return s.pulls[i]
	}
	return nil
}

// fix gives the pull request that stands for the fix of the goal's issue, or nil.
func (s state) fix() *watched {
	return s.find(func(w *watched) bool { return s.issue != nil && w.Todo == stepReview && !w.Settled })
}

// closed reports whether the goal takes no more work.
func (s state) closed() bool {
	return s.goal.State == kernel.GoalComplete || s.goal.State == kernel.GoalArchived
}

func (s state) show(unread failures) []Pull {
	pulls := []Pull{}
	for _, w := range s.pulls {
		pulls = append(pulls, w.show(unread[w.ID]))
	}
	slices.SortFunc(pulls, func(a, b Pull) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(a.Repository, b.Repository), a.Number-b.Number)
	})
	return pulls
}
