package issuefix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// The types of evidence that GitHub stands behind.
const (
	typePull   = "pull_request"
	typeCI     = "ci"
	typeReview = "review"
	typeMerge  = "merge"
	typeIssue  = "issue"
)

// attestedChecks bounds the entries of one move. The document has every check.
const attestedChecks = 100

// observePull records one whole read of a pull request, and watches it if it is new.
type observePull struct {
	Seen   snapshot           `yaml:"seen" scrub:"mask"`
	ReadAt time.Time          `yaml:"read_at"`
	Causes []findings.Finding `yaml:"causes,omitempty" scrub:"mask"`
	Said   said               `yaml:"said,omitempty" scrub:"mask"`
	// Fixes says that it is the fix of the goal's issue.
	Fixes   bool `yaml:"fixes,omitempty"`
	Private bool `yaml:"private,omitempty"`
	// Named says that it was asked for, so that one which was given up is watched again.
	Named bool `yaml:"named,omitempty"`
}

func (observePull) Name() string { return "pr.observe" }

func (observePull) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m observePull) Apply(tx *kernel.Tx) (err error) {
	s := stateIn(tx)
	w := s.find(func(w *watched) bool { return w.Seen.is(m.Seen) })
	if w == nil {
		if w, err = m.watch(tx, s); err != nil {
			return err
		}
	}
	t := tx.Todo(w.Todo)
	if t == nil {
		return kernel.Refuse(kernel.CodeDamaged, "loopx doctor", "The pull request %s names the todo %s, which does not exist.", w.ID, w.Todo)
	}
	if m.Private {
		findings.NotePrivate(tx, m.Seen.Ref.Repo)
	}
	if m.Named && w.Settled && m.Seen.State == forge.PullOpen && t.Status == kernel.Superseded {
		if err := (kernel.Reopen{Todo: t.ID}).Apply(tx); err != nil {
			return err
		}
		tx.Park(t.ID, awaiting(m.Seen.Ref))
		w.Settled = false
		tx.Put(w)
	}
	old, comments, judged := w.Seen, len(w.Comments), slices.Clone(w.Judged)
	// A slower reader's older view must not replace a newer one.
	if old.State != forge.PullMerged && !m.ReadAt.Before(w.SeenAt) {
		if now := m.Seen.after(old); !now.same(old) {
			w.Seen, w.SeenAt = now, m.ReadAt
			tx.Put(w)
			attest(tx, t, old, now)
		}
		err = w.follow(tx, t, m.Causes, m.Said)
	}
	if w.Seen.State == forge.PullMerged && t.ID != stepReview && !t.Finished() {
		noteIf(tx, tx.Confirm(t, findings.System, true))
	}
	tx.Result.ID = w.ID
	var also []string
	if len(w.Comments) > comments {
		also = append(also, "new comments")
	}
	for _, j := range w.Judged {
		if !slices.ContainsFunc(judged, func(known judgment) bool { return known.Gate == j.Gate }) {
			also = append(also, "ask "+j.Gate)
		}
	}
	extend.Conclude(tx, t.ID, "PR %s: %s", w.Seen.Ref, w.news(old, also))
	return err
}

func (m observePull) watch(tx *kernel.Tx, s state) (w *watched, err error) {
	w = &watched{ID: extend.Unused(fmt.Sprint("pr-", m.Seen.Ref.Number), func(id string) bool {
		return s.find(func(w *watched) bool { return w.ID == id }) != nil
	})}
	if m.Fixes && s.issue != nil && s.fix() == nil && extend.Unfinished(tx, stepReview) != nil {
		w.Todo = stepReview
	} else if w.Todo, err = extend.AddTodo(tx, kernel.NewTodo{ID: w.ID, Text: "See " + m.Seen.URL + " through CI and review to its merge."}); err != nil {
		return nil, err
	}
	tx.Park(w.Todo, awaiting(m.Seen.Ref))
	return w, nil
}

func awaiting(ref forge.Ref) string {
	return "a person merges " + ref.String() + "; `loopx pr sync` or `loopx run --wait` follows it"
}

// after carries over from the last read what this one does not say.
func (s snapshot) after(old snapshot) snapshot {
	s.Rest = old.Rest
	if s.CI == "" && s.Head == old.Head { // it has ended, and no more could be read
		s.CI, s.Checks, s.Reviews = old.CI, old.Checks, old.Reviews
	}
	if s.CI = cmp.Or(s.CI, forge.NoCI); s.Head != old.Head {
		return s
	}
	if s.Merge == forge.MergeUnknown && s.State == forge.PullOpen { // it is worked out afresh whenever the base moves
		s.Merge = old.Merge
	}
	return s
}

func (s snapshot) evidence(kind, value, detail string, failed bool) kernel.Evidence {
	return kernel.Evidence{Type: kind, Value: value, Detail: detail, Failed: failed, Commit: s.Head}
}

// standing is the evidence of the pull request itself.
func (s snapshot) standing() kernel.Evidence {
	if s.State == forge.PullMerged {
		return s.evidence(typeMerge, s.URL, "merged as "+s.MergeCommit, false)
	}
	verdict := s.verdict()
	bad := slices.Contains([]string{forge.PullClosed, forge.MergeConflict, "failing", forge.ChangesRequested, forge.MergeDequeued}, verdict)
	return s.evidence(typePull, s.URL, verdict+" at "+forge.Short(s.Head), bad)
}

// attest records what is new, the weightiest last.
func attest(tx *kernel.Tx, t *kernel.Todo, old, now snapshot) {
	known := map[[3]string]bool{}
	for _, c := range old.Checks {
		known[[3]string{c.Name, string(c.State), c.URL}] = old.Head == now.Head
	}
	results := slices.DeleteFunc(slices.Clone(now.Checks), func(c check) bool {
		return c.State != forge.Passed && c.State != forge.Failed || known[[3]string{c.Name, string(c.State), c.URL}]
	})
	for _, c := range slices.Backward(results[:min(len(results), attestedChecks)]) {
		tx.Attest(t, findings.System, now.evidence(typeCI, c.Name, fmt.Sprintf("%s on %s", c.State, forge.Short(now.Head)), c.State == forge.Failed))
	}
	reviews := slices.DeleteFunc(slices.Clone(now.Reviews), func(r review) bool { return r.Outsider || slices.ContainsFunc(old.Reviews, r.same) })
	for _, r := range reviews[max(len(reviews)-attestedChecks, 0):] {
		detail := r.State + " on " + forge.Short(r.Commit)
		if r.Commit != now.Head {
			detail += ", which is older code"
		}
		tx.Attest(t, findings.System, now.evidence(typeReview, r.By, detail, r.State == forge.ChangesRequested))
	}
	tx.Attest(t, findings.System, now.standing())
}

// news tells what changed, for the subject of the commit.
func (w *watched) news(old snapshot, also []string) string {
	now := w.Seen
	switch {
	case now.State == forge.PullMerged:
		return "merged as " + forge.Short(now.MergeCommit)
	case w.Settled:
		return "no longer watched"
	case now.State == forge.PullClosed:
		return "closed without merging"
	}
	var parts []string
	switch {
	case old.Head == "":
		parts = append(parts, "watching")
	case old.State != now.State:
		parts = append(parts, "reopened")
	case old.Head != now.Head:
		parts = append(parts, "new head")
	}
	if now.CI != old.CI || now.Head != old.Head {
		parts = append(parts, strings.Replace("CI "+string(now.CI), "CI none", "no CI yet", 1))
	}
	for _, r := range now.Reviews {
		if !r.Outsider && !slices.ContainsFunc(old.Reviews, r.same) {
			parts = append(parts, strings.ReplaceAll(r.State, "_", " ")+" by "+r.By)
		}
	}
	if parts = append(parts, also...); now.verdict() == now.Merge && now.Merge != forge.MergeUnknown || len(parts) == 0 {
		parts = append(parts, strings.ReplaceAll(now.verdict(), "_", " "))
	}
	return words.List(parts, 4) + " (" + forge.Short(now.Head) + ")"
}
