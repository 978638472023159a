package issuefix

import (
	"errors"
	"slices"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

const kindPull = "pulls"

// watched is the document of a watched pull request.
type watched struct {
	ID   string   `yaml:"id"`
	Seen snapshot `yaml:"seen"`
	// SeenAt is when the read began that last showed a change.
	SeenAt time.Time `yaml:"seen_at"`
	Todo   string    `yaml:"todo"`
	// Gate asks what follows its being closed unmerged; Settled says that it is given up.
	Gate    string        `yaml:"gate,omitempty"`
	Settled bool          `yaml:"settled,omitempty"`
	Causes  findings.List `yaml:"causes,omitempty"`
	// Heard names the trusted verdicts and comments that are taken in, and Comments has the todos made of the latter.
	Heard    []string        `yaml:"heard,omitempty,flow"`
	Comments findings.List   `yaml:"comments,omitempty"`
	Judged   []judgment      `yaml:"judged,omitempty"`
	Rest     yamldoc.Unknown `yaml:",inline"`
}

// snapshot is one whole read of a pull request.
type snapshot struct {
	Ref         forge.Ref       `yaml:",inline"`
	GitHubID    int64           `yaml:"github_id"`
	URL         string          `yaml:"url"`
	Title       string          `yaml:"title"`
	State       string          `yaml:"state"`
	Draft       bool            `yaml:"draft,omitempty"`
	Branch      string          `yaml:"branch"`
	Head        string          `yaml:"head"`
	Merge       string          `yaml:"merge"`
	MergeCommit string          `yaml:"merge_commit,omitempty"`
	CI          forge.State     `yaml:"ci"`
	Checks      []check         `yaml:"checks,omitempty"`
	Reviews     []review        `yaml:"reviews,omitempty"`
	Rest        yamldoc.Unknown `yaml:",inline"`
}

type check struct {
	Name  string          `yaml:"name"`
	State forge.State     `yaml:"state"`
	URL   string          `yaml:"url,omitempty"`
	Rest  yamldoc.Unknown `yaml:",inline"`
}

func (c check) same(o check) bool { return c.Name == o.Name && c.State == o.State && c.URL == o.URL }

type review struct {
	By          string          `yaml:"by"`
	State       string          `yaml:"state"`
	Commit      string          `yaml:"commit,omitempty"`
	Association string          `yaml:"association,omitempty"`
	Outsider    bool            `yaml:"outsider,omitempty"`
	Rest        yamldoc.Unknown `yaml:",inline"`
}

func (r review) same(o review) bool {
	return r.By == o.By && r.State == o.State && r.Commit == o.Commit && r.Outsider == o.Outsider
}

func (w *watched) Key() kernel.Key { return kernel.Key{Kind: kindPull, ID: w.ID} }

func (w *watched) Validate() error {
	if !w.Seen.Ref.Valid() || w.Seen.Ref.Number <= 0 || w.Todo == "" {
		return errors.New("the pull request lacks its repository, number or todo")
	}
	return nil
}

// live reports whether GitHub may yet have news of it.
func (w *watched) live() bool { return w.Seen.State != forge.PullMerged && !w.Settled }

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
	changes := slices.ContainsFunc(s.Reviews, func(r review) bool { return r.State == forge.ChangesRequested && !r.Outsider })
	return forge.Verdict(s.State, s.Merge, s.Draft, s.CI, changes)
}
