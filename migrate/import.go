package migrate

import (
	"context"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/importer"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// ImportOptions say how to import. The zero value is usual.
type ImportOptions struct {
	// GoalID names the goal to make or add to, or chooses one of a source's several.
	GoalID string
	// RuntimeRoot is where the original LoopX keeps its runs, in place of what its
	// registry says. Home stands for ~ in that registry.
	RuntimeRoot, Home string
	// Private makes a new goal where no push, clone or bundle reaches.
	Private bool
	// DryRun reports what would come, and writes nothing.
	DryRun bool
	// Progress, if set, is told each stage of a large import.
	Progress func(stage string)
}

// Import brings in a project of the original LoopX, a contract, a tracker's tasks, a
// Markdown plan or an export. It makes one commit for each goal, and none for any if
// one is refused. What a goal has already is left as it is.
func Import(ctx context.Context, p *engine.Project, path string, o ImportOptions) ([]Imported, error) {
	sources, err := readSources(p, path, o)
	if err != nil {
		return nil, err
	}
	jobs, ids := make([]*job, len(sources)), map[string]bool{}
	for i, source := range sources {
		if jobs[i], err = newJob(p, path, source, o); err != nil {
			return nil, err
		}
		id := strings.ToLower(jobs[i].goal.ID())
		if ids[id] {
			return nil, kernel.Invalid("%s has two goals named %s. Rename one there.", path, id)
		}
		ids[id] = true
	}
	if len(jobs) > 1 && !o.DryRun { // a rehearsal, so that one goal's refusal comes before another's commit
		if _, err := runAll(ctx, jobs, true); err != nil {
			return nil, err
		}
	}
	return runAll(ctx, jobs, o.DryRun)
}

func readSources(p *engine.Project, path string, o ImportOptions) ([]*importer.Goal, error) {
	sources, err := importer.Read(path, importer.Options{Root: p.Root(), RuntimeRoot: o.RuntimeRoot, Home: o.Home})
	if err != nil || o.GoalID == "" || len(sources) == 1 {
		return sources, err
	}
	names := words.Each(sources, func(s *importer.Goal) string { return s.Goal.ID })
	if sources = slices.DeleteFunc(sources, func(s *importer.Goal) bool { return s.Goal.ID != o.GoalID }); len(sources) == 0 {
		return nil, kernel.Refuse(kernel.CodeNotFound, "", "%s has several goals (%s), and none of them is %s. Leave out --goal-id to import them all.",
			path, words.List(names, 10), o.GoalID)
	}
	return sources, nil
}

func runAll(ctx context.Context, jobs []*job, dryRun bool) (reports []Imported, err error) {
	for _, j := range jobs {
		report, err := j.run(ctx, dryRun)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}
