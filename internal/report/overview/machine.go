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
	v := Project{Goals: []Summary{}}
	if p, err := e.Open(options); !v.failed(err) {
		defer p.Close()
		v = ReadProject(ctx, p, limit)
	}
	v.ID, v.Name, v.Dir = e.ID, e.Name(), e.Dir
	return v
}

// ReadProject reads every goal of one project, which it leaves unnamed.
func ReadProject(ctx context.Context, p *engine.Project, limit int) Project {
	v := Project{Goals: []Summary{}}
	goals, err := p.Goals()
	v.failed(err)
	told := map[string]bool{}
	for _, g := range goals {
		if s, err := Read(ctx, g, limit); !v.failed(err) {
			s.dropToldRuns(told)
			v.Goals = append(v.Goals, s)
		}
	}
	return v
}

// failed notes an error, and reports whether there was one.
func (p *Project) failed(err error) bool {
	if err != nil {
		p.Faults = append(p.Faults, view.RefusedBy(err).Error)
	}
	return err != nil
}
