package overview

import (
	"context"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/projects"
)

// Project is one repository's goals at a glance.
type Project struct {
	ID    string    `json:"-"`
	Name  string    `json:"name"`
	Dir   string    `json:"path"`
	Goals []Summary `json:"goals"`
	// Faults says what could not be read. One bad goal hides no other.
	Faults []string `json:"errors,omitempty"`
}

// Survey reads every goal of every project, with at most limit needs of each kind.
// A project with nothing to show is left out.
func Survey(ctx context.Context, entries []projects.Entry, options engine.Options, limit int) []Project {
	all := []Project{}
	for _, e := range entries {
		if p := survey(ctx, e, options, limit); len(p.Goals)+len(p.Faults) > 0 {
			all = append(all, p)
		}
	}
	return all
}

func survey(ctx context.Context, e projects.Entry, options engine.Options, limit int) Project {
	v := Project{ID: e.ID, Name: e.Name(), Dir: e.Dir, Goals: []Summary{}}
	failed := func(err error) bool {
		if err != nil {
			v.Faults = append(v.Faults, view.RefusedBy(err).Error)
		}
		return err != nil
	}
	p, err := e.Open(options)
	if failed(err) {
		return v
	}
	defer p.Close()
	goals, err := p.Goals()
	failed(err)
	told := map[string]bool{}
	for _, g := range goals {
		if s, err := Read(ctx, g, limit); !failed(err) {
			s.dropToldRuns(told)
			v.Goals = append(v.Goals, s)
		}
	}
	return v
}
