package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/mod/semver"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

const migrateName = "migrate"

// step raises a goal to one schema from the one before.
type step struct {
	to, what string
	// begin learns what the step must know of the whole goal, which has documents of these kinds.
	// The schema is set for it.
	begin func(g *engine.Goal, kinds map[string]bool) (amend, error)
}

// amend changes one document in place. Documents come one at a time, so that a large goal is never in memory as nodes.
type amend func(key kernel.Key, doc *yaml.Node)

// released has a step for each schema after the first. A released step never changes.
var released = []step{
	{"1.1.0", "allow --protect and --keep-passing, and give finished todos the flags, workers, turns and costs that their record shows", beginSchema11},
}

// Upgraded is what a migration did.
type Upgraded struct {
	GoalID  string `json:"goal_id"`
	From    string `json:"from"`
	To      string `json:"to"`
	Changed bool   `json:"changed"`
	Commit  string `json:"commit,omitempty"`
	// Steps says what each step does, and Documents counts those that change.
	Steps     []string `json:"steps"`
	Documents int      `json:"documents"`
}

// Upgrade raises a goal to the schema of this loopx, in one commit whose parent is
// the old state. Only the owner may. A dry run takes every step and stores nothing.
func Upgrade(ctx context.Context, g *engine.Goal, dryRun bool) (Upgraded, error) {
	return upgrade(ctx, g, released, dryRun)
}

func upgrade(ctx context.Context, g *engine.Goal, steps []step, dryRun bool) (u Upgraded, err error) {
	about, err := view.ReadAbout(g)
	if err == nil {
		err = kernel.CheckSchema(about.Schema, true)
	}
	u = Upgraded{GoalID: g.ID(), From: about.Schema, To: about.Schema, Steps: []string{}}
	if err != nil || len(after(about.Schema, steps)) == 0 {
		return u, err
	}
	result, err := planned(ctx, g, engine.Request{DryRun: dryRun}, migrateName, func(head string) (rewrite, error) { return u.plan(g, head, steps) })
	u.Changed, u.Commit = result.Changed, result.Commit
	return u, err
}

// after returns the steps that lie beyond a schema, in order.
func after(schema string, steps []step) []step {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return semver.Compare(numbers(s.to), numbers(schema)) <= 0 })
	slices.SortFunc(steps, func(a, b step) int { return semver.Compare(numbers(a.to), numbers(b.to)) })
	return steps
}

// numbers returns a schema without its prerelease and build, which have no bearing on
// the steps that a goal needs. What is no version comes before all others.
func numbers(schema string) string {
	schema, _, _ = strings.Cut(strings.ReplaceAll(schema, "+", "-"), "-")
	return "v" + schema
}

func (u *Upgraded) plan(g *engine.Goal, head string, steps []step) (m rewrite, err error) {
	stored, kinds := map[kernel.Key][]byte{}, map[string]bool{}
	err = g.Stored().Documents("", head, func(key kernel.Key, _, data []byte) error {
		stored[key], kinds[key.Kind] = data, true
		return nil
	})
	if err != nil {
		return m, err
	}
	goalKey := kernel.Key{Kind: kernel.KindGoal}
	goal, err := parse(goalKey, stored[goalKey])
	if err != nil {
		return m, err
	}
	u.From, u.Steps = text(goal, "schema"), []string{}
	u.To = u.From
	var amends []amend
	for _, s := range after(u.From, steps) {
		change, err := s.begin(g, kinds)
		if err != nil {
			return m, fmt.Errorf("the step to schema %s failed, and the goal stays at %s: %w", s.to, u.From, err)
		}
		amends = append(amends, change, func(key kernel.Key, doc *yaml.Node) {
			if key == goalKey {
				setField(doc, "schema", scalar(s.to))
			}
		})
		u.To = s.to
		u.Steps = append(u.Steps, s.to+": "+s.what)
	}
	m = rewrite{From: u.From, To: u.To, summary: fmt.Sprintf("migrate %s: schema %s to %s", g.ID(), u.From, u.To)}
	for key, data := range stored {
		if err := m.putAmended(key, data, amends); err != nil {
			return m, err
		}
	}
	u.Documents = len(m.docs)
	return m, nil
}

// putAmended sets a stored document's new content, if the amends change it.
func (m *rewrite) putAmended(key kernel.Key, data []byte, amends []amend) error {
	was, err := parse(key, data)
	if err != nil {
		return err
	}
	doc, _ := parse(key, data) // as above
	for _, change := range amends {
		change(key, doc)
	}
	if equal(doc, was) {
		return nil
	}
	return m.put(key, doc)
}
