package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"loopx/internal/engine/change"
	"loopx/internal/git/checkpoint"
	"loopx/internal/git/gitdb"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// nearbyChecks is how many unfinished todos, and how many done ones, have their checks
// held against a change.
const nearbyChecks = 20

// tracking is what a call knows of todos' changes.
type tracking struct {
	// now is the checkpoint that the call took, if it took one.
	now *mark
	// todos are those whose edits were brought up to that checkpoint.
	todos []*tracked
	// proving is the one of them that is being completed.
	proving *tracked
}

// tracked is one todo whose change a move brings up to date.
type tracked struct {
	todo        *kernel.Todo // without its evidence
	rules       change.Rules
	keepPassing *kernel.Command
	// open is its stretch, or nil where its edits are counted from the worktree's last checkpoint.
	open *stretch
	by   string
	// goesOn says that the stretch is of the actor's own turn, and drift that the todo is in
	// review, so that only edits to its own files count.
	goesOn, drift bool
	// graded is what its checks are graded against. For a todo that changed nothing, whence says
	// where those edits come from, and borrowed that they are other todos'.
	graded   change.Change
	whence   string
	borrowed bool
}

// track brings up to date the changes of the todo that is reported on, and of those whose
// turn the move may end or that ended unseen, and puts them in the move's input.
func (c *call) track(ctx context.Context, rule kernel.GatherRule) error {
	if c.request.DryRun || c.project.repo.WorkTree == "" {
		return nil
	}
	var err error
	// A move that reports on no todo has only what is open here to bring up to date.
	stretches, reviews := c.openHere()
	if len(stretches)+len(reviews) > 0 || c.apart != nil || rule == kernel.GatherWork || rule == kernel.GatherProof {
		err = c.skim(func(tx *kernel.Tx) error {
			c.chooseTracked(tx, rule, maps.Clone(stretches), reviews)
			return nil
		})
	}
	if err != nil || len(c.tracking.todos) == 0 && rule != kernel.GatherBaseline {
		return err
	}
	if c.work.now == nil {
		if err := c.snapshot(ctx); err != nil {
			return err
		}
	}
	// A tree that cannot be kept stops no move. Its stretches stay open, and a completion is flagged.
	if err := c.trackAll(ctx); err != nil {
		c.change.Input.Work = nil
		if proving := c.tracking.proving; proving != nil {
			c.change.Input.Work = []kernel.Work{{Todo: proving.todo.ID, Unseen: c.publicReason(err.Error())}}
		}
		c.tracking = tracking{}
	}
	if l := c.request.Landing; l.hasWork() && len(c.change.Input.Work) > 0 {
		c.change.Input.Work[0].Lands, c.change.Input.Work[0].Branch = &l.Span, l.Branch
	}
	return ctx.Err()
}

// skim is [Goal.Look] for a reader of no todo's evidence, which is most of a todo.
func (g *Goal) skim(read func(tx *kernel.Tx) error) error {
	return g.stored.Skim(func(state kernel.State) error {
		return g.Input().Look(state, read)
	})
}

func (c *call) publicReason(text string) string {
	return words.Line(redact.Mask(c.project.Paths().Text(text)), 300)
}

func (c *call) addTracked(tx *kernel.Tx, t *tracked) *tracked {
	t.rules = change.Rules{Protect: tx.Goal().Protect, Exempt: t.todo.MayChange.For(kernel.Owner)}
	t.keepPassing = tx.Goal().KeepPassing
	c.tracking.todos = append(c.tracking.todos, t)
	return t
}

func (c *call) chooseTracked(tx *kernel.Tx, rule kernel.GatherRule, stretches map[string]*stretch, reviews []string) {
	c.tracking = tracking{}
	if c.apart != nil {
		c.chooseApart(tx, rule)
		return
	}
	add := func(t *tracked) { c.addTracked(tx, t) }
	actor, reporting := tx.Actor(), rule == kernel.GatherWork || rule == kernel.GatherProof
	var subject *kernel.Todo
	if rule == kernel.GatherProof && c.work.todo != "" || reporting && c.work.own {
		subject = tx.Todo(c.work.todo)
	}
	if reporting && (subject == nil || subject.Finished() || subject.Role == kernel.RoleUser) {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(stretches)) {
		s, t := stretches[id], tx.Todo(id)
		live := slices.ContainsFunc(tx.Ledger().Open, func(turn *kernel.Turn) bool { return turn.Todo == id && turn.By == s.By })
		switch {
		case t == nil || t.Status == kernel.Done:
			c.removeLocal(id + stretchSuffix)
			delete(stretches, id)
		case t == subject, !reporting && (tx.Holds(t) || !live || t.Claim == nil):
			add(&tracked{todo: t, open: s, by: s.By, goesOn: tx.Holds(t) && (live || t == subject)})
		}
	}
	// With no stretch open, what has changed here since the last checkpoint is in no turn.
	loose := len(stretches) == 0
	if subject != nil && stretches[subject.ID] == nil {
		t := &tracked{todo: subject, goesOn: true}
		if c.work.own || !actor.IsOwner() && (!subject.InReview() || loose && subject.Review.Of == actor.ID) {
			t.by, loose = actor.ID, false
		}
		add(t)
	}
	for _, id := range reviews {
		if t := tx.Todo(id); t == nil || !t.InReview() {
			c.removeLocal(id + reviewSuffix)
		} else if loose && t != subject {
			add(&tracked{todo: t, drift: true})
		}
	}
	for _, t := range c.tracking.todos {
		if rule == kernel.GatherProof && t.todo == subject {
			c.tracking.proving = t
		}
	}
}

func (c *call) trackAll(ctx context.Context) error {
	now, err := c.takeMark(ctx, c.work.now)
	if err != nil {
		return err
	}
	c.tracking.now = &now
	for _, t := range c.tracking.todos {
		if err := c.trackTodo(ctx, t, now); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) trackTodo(ctx context.Context, t *tracked, now mark) error {
	store, proving := c.Checkpoints(), t == c.tracking.proving
	recorded, whole := change.Load(store, t.todo.SettledChange())
	more, lost, err := c.newEdits(ctx, t, recorded, now)
	whole = whole && !lost
	if err != nil || len(more) == 0 && !proving && c.apart == nil {
		return err
	}
	if t.graded, err = change.New(ctx, store, now.Point, change.Add(recorded, more)); err != nil {
		return err
	}
	work := kernel.Work{Todo: t.todo.ID, By: t.by}
	if c.apart != nil && len(more) > 0 {
		work.Apart = c.apart.Name
	}
	if len(t.graded.Net) > 0 {
		if t.rules.Own, t.rules.Others, err = c.checksAround(t.todo); err != nil {
			return err
		}
		if work.Change, err = t.graded.Describe(t.rules); err != nil {
			return err
		}
		work.Change.Partial = !whole
	}
	if proving && !whole {
		work = kernel.Work{Todo: t.todo.ID, Unseen: "a part of its change is not known in this clone"}
	} else if proving {
		work.At = &kernel.Checkpoint{Commit: now.Point.Commit, Overlay: now.Point.Overlay, Place: c.project.Place(), At: c.project.Now()}
		work.Uncommitted = t.graded.Uncommitted()
	}
	c.change.Input.Work = append(c.change.Input.Work, work)
	if proving && len(t.graded.Net) == 0 {
		c.gradeOnEarlierEdits(ctx, t, now)
	}
	return nil
}

// maxBorrowed is how many doubtful todos' edits are held against a check that passes with no work.
const maxBorrowed = 5

// gradeOnEarlierEdits chooses what to grade the checks of a todo that changed nothing against.
// They may owe their pass to what the agent did before it claimed, or to tests that other todos
// have altered and the owner has not accepted. Without those edits it is flagged all the same.
func (c *call) gradeOnEarlierEdits(ctx context.Context, t *tracked, now mark) {
	store := c.Checkpoints()
	var edits []checkpoint.Edit
	if t.open != nil && t.open.Earlier != nil {
		edits, _ = store.Between(ctx, t.open.Earlier.Point, now.Point, t.open.Earlier.Taken)
		t.whence = "changed before it was claimed"
	}
	if len(edits) == 0 {
		doubtful, _ := Read(c.Goal, func(tx *kernel.Tx) (todos []*kernel.Todo, _ error) {
			tx.Doubtful(func(other *kernel.Todo) bool {
				gravest := other.Doubts()[0].Name
				if other.ID != t.todo.ID && other.Change != nil && (gravest == kernel.FlagCheckWeakened || gravest == kernel.FlagTestsChanged) {
					todos = append(todos, other)
				}
				return len(todos) < maxBorrowed && gravest.Rank() <= kernel.FlagTestsChanged.Rank()
			})
			return todos, nil
		})
		slices.SortStableFunc(doubtful, func(a, b *kernel.Todo) int { return a.StartedAt.Compare(b.StartedAt) })
		for _, other := range doubtful {
			theirs, _ := change.Load(store, other.Change)
			edits = append(edits, theirs...)
		}
		t.whence, t.borrowed = "changed by "+words.And(words.Each(doubtful, func(t *kernel.Todo) string { return t.ID })), len(edits) > 0
	}
	if earlier, err := change.New(ctx, store, now.Point, edits); err == nil && len(edits) > 0 {
		t.graded = earlier
	} else {
		t.whence = ""
	}
}

// newEdits returns what has been done for a todo since its change was last recorded. lost says
// that git has pruned the commit on which its turn began, so that they are only what is uncommitted.
func (c *call) newEdits(ctx context.Context, t *tracked, recorded []checkpoint.Edit, now mark) (more []checkpoint.Edit, lost bool, err error) {
	var start mark
	switch {
	case c.apart != nil:
		more, err = c.Checkpoints().Changes(ctx, checkpoint.Point{Commit: c.apart.Base}, now.Point)
		return more, false, err
	case t.open != nil:
		start = t.open.mark
	case t.by != "" || t.drift:
		start = c.unclaimedStart(t.todo, now)
	default: // the owner ends a todo without a turn, so nothing here is its work
		return nil, false, nil
	}
	more, err = c.Checkpoints().Between(ctx, start.Point, now.Point, start.Taken)
	if errors.Is(err, checkpoint.ErrMissing) {
		lost = t.open != nil
		more, err = c.Checkpoints().Between(ctx, checkpoint.Point{Commit: now.Point.Commit}, now.Point, now.Taken)
	}
	return slices.DeleteFunc(more, func(e checkpoint.Edit) bool {
		ours := func(old checkpoint.Edit) bool { return old.Path == e.Path }
		// A reviewer's commands may leave new files behind, but a reviewer changes none.
		reviewing := t.open != nil && t.todo.InReview()
		return (t.drift || reviewing && e.Before == checkpoint.Version{}) && !slices.ContainsFunc(recorded, ours)
	}), lost, err
}

// checksAround returns the commands that judge a todo, and those of the todos around it, each on a line.
func (c *call) checksAround(t *kernel.Todo) (own, others string, err error) {
	run := func(c *kernel.Command) string { return cmp.Or(c, &kernel.Command{}).Run }
	lines := func(runs ...string) string { return strings.TrimSpace(strings.Join(slices.Compact(runs), "\n")) }
	err = c.skim(func(tx *kernel.Tx) error {
		around := []string{run(tx.Goal().DoneWhen)}
		for _, status := range []kernel.Status{kernel.Claimed, kernel.Open, kernel.Done} {
			seen := 0
			tx.Checks(status, func(other, check string) bool {
				if other != t.ID {
					around = append(around, check)
				}
				seen++
				return seen < nearbyChecks
			})
		}
		own, others = lines(run(t.Verify), run(tx.Goal().KeepPassing)), lines(around...)
		return nil
	})
	return own, others, err
}

// openStretchAtClaim opens the stretch of a todo that is being claimed. One that is open
// already stays until the move that holds its edits is made.
func (c *call) openStretchAtClaim(todo string) error {
	now := c.tracking.now
	if !c.work.claiming || now == nil || c.trackedTodo(todo) != nil && c.trackedTodo(todo).open != nil {
		return nil
	}
	// It is another worker's, in this same worktree, whose turn the claim takes over.
	if gitdb.ReadJSON[*stretch](c.worktreeFile(todo+stretchSuffix)) != nil {
		return nil
	}
	s := stretch{mark: *now, By: c.project.who.id}
	if seen := c.lastSeen(); seen != nil && seen.Point != now.Point && !c.request.Unattended && !c.change.Input.Actor.IsOwner() && len(c.tracking.todos) == 0 {
		s.Earlier = seen
	}
	return writeLocal(c.Goal, todo+stretchSuffix, s)
}

func (c *call) trackedTodo(id string) *tracked {
	if i := slices.IndexFunc(c.tracking.todos, func(t *tracked) bool { return t.todo.ID == id }); i >= 0 {
		return c.tracking.todos[i]
	}
	return nil
}

// advanceStretches closes the stretches whose edits a move has recorded, and opens the next
// for a turn that goes on. If that fails, the next move sees the same edits again.
func (c *call) advanceStretches(ctx context.Context, result Result) {
	if c.tracking.now == nil || result.Commit == "" {
		return
	}
	now := *c.tracking.now
	if c.work.checked { // what a check leaves behind is no one's work
		if after, err := c.takeMark(ctx, c.work.now); err == nil {
			now = after
		}
	}
	counted := c.work.claiming
	for _, t := range c.tracking.todos {
		id := t.todo.ID
		goesOn := t.goesOn && !result.TurnEnded && !c.work.claiming && result.TodoID != id || result.TodoID == id && result.Status == kernel.Claimed && !result.TurnEnded
		counted = counted || t.by != "" || t.drift
		switch {
		case t.drift:
		case goesOn:
			next := stretch{mark: now, By: cmp.Or(result.ClaimedBy, t.by)}
			if result.TodoID != id {
				next.By = t.by
			}
			if t.open != nil {
				next.Earlier = t.open.Earlier
			}
			if t.open == nil || next.Point != t.open.Point || next.By != t.open.By {
				_ = writeLocal(c.Goal, id+stretchSuffix, next)
			}
		default:
			c.removeLocal(id + stretchSuffix)
		}
	}
	if t := c.tracking.proving; t != nil && t.todo.Review != nil && result.Refusal == nil {
		_ = writeLocal(c.Goal, t.todo.ID+reviewSuffix, true)
	}
	if counted {
		c.setLastSeen(now)
	}
}
