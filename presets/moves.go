package presets

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{configure{}, record{}}
}

const (
	kindPlan  = "preset"
	kindFound = "findings"
	// standing is the id of the todo that stands for the preset's own work.
	standing = "preset"
)

// plan is the document of a preset with its parameters filled in. A goal goes on by
// its plan even if the preset's file changes or goes.
type plan struct {
	Preset string            `yaml:"preset"`
	Set    map[string]string `yaml:"set,omitempty"`
	Every  kernel.Duration   `yaml:"every,omitempty"`
	Steps  []step            `yaml:"steps"`
	Rest   yamldoc.Unknown   `yaml:",inline"`
}

type step struct {
	Uses string          `yaml:"uses"`
	With options         `yaml:"with,omitempty"`
	Rest yamldoc.Unknown `yaml:",inline"`
}

func (*plan) Key() kernel.Key { return kernel.Key{Kind: kindPlan} }

func (p *plan) Validate() error {
	if p.Preset == "" || len(p.Steps) == 0 {
		return errors.New("the preset lacks its name or its steps")
	}
	return nil
}

func planIn(tx *kernel.Tx) *plan { return kernel.Get[plan](tx, kernel.Key{Kind: kindPlan}) }

// configure gives a goal its plan.
type configure struct {
	Plan plan `yaml:"plan"`
}

func (configure) Name() string { return "preset.configure" }

func (configure) Traits() kernel.Traits {
	return kernel.Traits{
		Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner,
		Sets: []string{"preset", "set", "every", "steps"},
	}
}

func (m configure) Apply(tx *kernel.Tx) error {
	p, old := m.Plan, planIn(tx)
	same := func(a, b step) bool { return a.Uses == b.Uses && maps.Equal(a.With, b.With) }
	if old == nil || old.Every != p.Every || !maps.Equal(old.Set, p.Set) || !slices.EqualFunc(old.Steps, p.Steps, same) {
		if old != nil && slices.ContainsFunc(old.Steps, func(s step) bool { return s.Uses == queueKind }) {
			if err := tx.Actor().NeedOwner("change the terms of a queue"); err != nil {
				return err
			}
		}
		if old != nil {
			p.Rest = old.Rest
		}
		tx.Put(&p)
	}
	when := "once"
	if p.Every > 0 {
		when = "every " + p.Every.String()
		if t := tx.Todo(standing); t != nil && t.Status == kernel.Done {
			if err := (kernel.Reopen{Todo: standing}).Apply(tx); err != nil {
				return err
			}
		}
	}
	tx.Park(standing, "loopx does this itself, in `loopx run`")
	extend.Conclude(tx, "", "set up the preset %s, to run %s", p.Preset, when)
	return nil
}

// found is the document of what one step has todos for.
type found struct {
	ID   string          `yaml:"id"`
	List findings.List   `yaml:"findings,omitempty"`
	Rest yamldoc.Unknown `yaml:",inline"`
}

func (f *found) Key() kernel.Key { return kernel.Key{Kind: kindFound, ID: f.ID} }
func (f *found) Validate() error { return nil }

func foundIn(tx *kernel.Tx, step string) *found {
	f := &found{ID: step}
	if stored := kernel.Get[found](tx, f.Key()); stored != nil {
		return stored
	}
	return f
}

// record turns what a step saw into todos.
type record struct {
	Step  string             `yaml:"step"`
	Found []findings.Finding `yaml:"found,omitempty" scrub:"mask"`
	// Gone has the findings whose cause has ended, and Unsure those of which that is not known.
	Gone   []ending `yaml:"gone,omitempty" scrub:"mask"`
	Unsure []ending `yaml:"unsure,omitempty" scrub:"mask"`
	// Fresh says that news of a finished finding is a new todo, with attempts of its own.
	Fresh bool `yaml:"fresh,omitempty"`
	// Private is the repository whose text the findings hold, if that is private.
	Private *forge.Repo `yaml:"private,omitempty,flow"`
	// Last says that a preset which runs once is through.
	Last bool `yaml:"last,omitempty"`
}

type ending struct {
	Key string `yaml:"key"`
	URL string `yaml:"url,omitempty"`
	Why string `yaml:"why"`
}

func (record) Name() string { return "preset.record" }

func (record) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m record) Apply(tx *kernel.Tx) error {
	doc := foundIn(tx, m.Step)
	var raised, ended, parked []string
	for _, f := range m.Found {
		if m.Fresh && !doc.List.Knows(f) {
			doc.List = slices.DeleteFunc(doc.List, func(t findings.Tracked) bool { return t.Key == f.Key && extend.Unfinished(tx, t.Todo) == nil })
		}
		if news, err := doc.List.Raise(tx, f); err != nil {
			return err
		} else if news {
			raised = append(raised, f.Key)
		}
	}
	for _, e := range m.Gone {
		if doc.List.Clear(tx, e.Key, kernel.Evidence{Type: kernel.TypeURL, Value: e.URL, Detail: e.Why}) {
			ended = append(ended, e.Key)
		}
	}
	for _, e := range m.Unsure {
		if doc.List.Await(tx, e.Key, e.Why) {
			parked = append(parked, e.Key)
		}
	}
	var told []string
	tell := func(verb string, keys []string) {
		if len(keys) > 0 {
			told = append(told, verb+" "+words.List(keys, 3))
			tx.Put(doc)
		}
	}
	tell("found", raised)
	tell("cleared", ended)
	tell("set aside", parked)
	if m.Private != nil && len(raised) > 0 {
		findings.NotePrivate(tx, *m.Private)
	}
	if t := extend.Unfinished(tx, standing); m.Last && t != nil {
		tx.Attest(t, "loopx", kernel.Evidence{Type: kindPlan, Value: m.Step, Detail: "every step ran"})
		if tx.Confirm(t, "loopx", true) == nil {
			told = append(told, "every step ran")
		}
	}
	extend.Conclude(tx, "", "%s: %s", m.Step, strings.Join(told, "; "))
	return nil
}
