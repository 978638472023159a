package research

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Lab makes the moves that need a look at git or a run of the evaluator.
type Lab struct {
	Project *engine.Project
	// OpID makes the move safe to repeat.
	OpID string
	// Progress, if set, is told each result as it is recorded.
	Progress func(fact string)
}

func (l Lab) repository() repository { return repository{l.Project.Repo(), l.Project.Root()} }

// Design is a study as it is asked for.
type Design struct {
	Settings
	// Baseline is a revision. Empty is HEAD.
	Baseline string
	// Protect lists files and directories, from the top of the repository.
	Protect []string
}

// fix gives the move that ties a design to what the repository holds.
func (l Lab) fix(ctx context.Context, d Design) (m start, err error) {
	repo := l.repository()
	var paths []string
	for _, path := range d.Protect {
		if inside, err := filepath.Rel(repo.root, path); err == nil {
			path = inside
		}
		if path = filepath.Clean(path); !protectable(path) {
			return m, kernel.Invalid("%s cannot be protected: name a file or a directory below the top of the repository.", words.Line(path, 200))
		}
		paths = append(paths, path)
	}
	m.Settings = d.Settings
	if m.Commit, err = repo.commit(ctx, d.Baseline); err == nil {
		m.Protected, err = repo.protect(ctx, m.Commit, paths)
	}
	return m, err
}

// design checks a new study's settings, and gives the move that starts it.
func (l Lab) design(ctx context.Context, d Design) (start, error) {
	if err := d.fill(newStudy(), func(run string) *kernel.Command { return &kernel.Command{Run: run} }); err != nil {
		return start{}, err
	}
	return l.fix(ctx, d)
}

// apply makes a move that names a commit, and keeps that commit.
func (l Lab) apply(ctx context.Context, g *engine.Goal, m kernel.Move, commit string) (engine.Result, error) {
	result, err := g.Do(ctx, engine.Request{Move: m, OpID: l.OpID})
	if err != nil && !result.Changed {
		return result, err
	}
	if err := l.repository().keep(ctx, g, commit); err != nil { // the move stands, and measuring tries again
		result.Notes = append(result.Notes, "keep commit "+short(commit)+" on a branch, as loopx could not give it a ref: "+words.Line(err.Error(), 200))
	}
	return result, err
}

// Start gives a goal its study.
func (l Lab) Start(ctx context.Context, g *engine.Goal, d Design) (engine.Result, error) {
	m, err := l.design(ctx, d)
	if err != nil {
		return engine.Result{}, err
	}
	return l.apply(ctx, g, m, m.Commit)
}

// StartGoal starts a goal with a study. A design that is refused leaves no goal.
func (l Lab) StartGoal(ctx context.Context, s engine.Start, d Design) (*engine.Goal, engine.Result, error) {
	m, err := l.design(ctx, d)
	if err != nil {
		return nil, engine.Result{}, err
	}
	s.Goal.Todos = []kernel.NewTodo{askTodo(firstAsk)}
	g, _, err := l.Project.StartGoal(ctx, s)
	if err != nil {
		return nil, engine.Result{}, err
	}
	result, err := l.apply(ctx, g, m, m.Commit)
	return g, result, err
}

// Restart starts a study again, from a new baseline. Unless others are named, the
// protected paths are the same, with the hashes that they have now.
func (l Lab) Restart(ctx context.Context, g *engine.Goal, d Design, reason string) (engine.Result, error) {
	if strings.TrimSpace(reason) == "" {
		return engine.Result{}, kernel.Invalid("Say why the study starts again, with --reason.")
	}
	g.CatchUp(ctx)
	s, err := engine.Read(g, studyOf)
	if err != nil {
		return engine.Result{}, err
	}
	if len(d.Protect) == 0 {
		d.Protect = slices.Sorted(maps.Keys(s.Protected))
	}
	m, err := l.fix(ctx, d)
	if err != nil {
		return engine.Result{}, err
	}
	m.Reason = reason
	return l.apply(ctx, g, m, m.Commit)
}

// Submit ties a hypothesis to a revision. Empty is HEAD.
func (l Lab) Submit(ctx context.Context, g *engine.Goal, given, revision string) (engine.Result, error) {
	g.CatchUp(ctx)
	s, err := engine.Read(g, studyOf)
	if err != nil {
		return engine.Result{}, err
	}
	var m submit
	if m.Hypothesis, err = choose(g, given, "submit"); err != nil {
		return engine.Result{}, err
	}
	repo := l.repository()
	if m.Commit, err = repo.commit(ctx, revision); err != nil {
		return engine.Result{}, err
	}
	if m.Protected, err = repo.protectedAt(ctx, m.Commit, s.Protected); err != nil {
		return engine.Result{}, err
	}
	return l.apply(ctx, g, m, m.Commit)
}

// choose gives the hypothesis that is named; else that of the todo in hand; else the
// oldest that waits for the command, and is not the actor's own to evaluate.
func choose(g *engine.Goal, given, verb string) (string, error) {
	if given != "" {
		return given, nil
	}
	return engine.Read(g, func(tx *kernel.Tx) (string, error) {
		graph, err := Read(tx, 0)
		if err != nil {
			return "", err
		}
		var held, oldest, baseline string
		for _, n := range graph.Nodes {
			switch t := tx.InHand(); {
			case t != nil && hypothesisOf(tx, n.ID).Todo == t.ID:
				held = n.ID
			case n.Next != "loopx research "+verb+" "+n.ID || n.Executor == tx.Actor().ID:
			case len(n.Parents) == 0:
				baseline = n.ID
			default:
				oldest = cmp.Or(oldest, n.ID)
			}
		}
		if id := cmp.Or(held, oldest, baseline); id != "" {
			return id, nil
		}
		return "", kernel.Refuse(kernel.CodeNotFound, "loopx research graph", "No hypothesis waits for %s to %s it.", tx.Actor().ID, verb)
	})
}
