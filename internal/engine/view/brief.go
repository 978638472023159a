package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/git/worktree"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Brief is what a fresh agent needs to take up a goal, in at most 4 KB of JSON.
// [Brief.String] gives it as the text for the agent.
type Brief struct {
	Decision
	Doubted
	AgentID   string `json:"agent_id"`
	Objective string `json:"objective"`
	Scope     string `json:"scope,omitempty"`
	Authority string `json:"authority,omitempty"`
	DoneWhen  string `json:"done_when,omitempty"`
	// KeepPassing must pass for any todo to complete, and Protect has what no todo may change unasked.
	KeepPassing string           `json:"keep_passing,omitempty"`
	Protect     []string         `json:"protect,omitempty"`
	GoalState   kernel.GoalState `json:"goal_state"`
	Counts      kernel.Counts    `json:"counts"`
	// Todo is the todo in hand, else the one that the decision picks, with its recent evidence.
	Todo   *TodoDetail `json:"todo"`
	InHand bool        `json:"in_hand"`
	// AdviceCut says that the todo has more of the owner's advice than is here.
	AdviceCut bool `json:"advice_cut,omitempty"`
	Surroundings
	// LastFailure is the end of what the todo's last failed command printed here.
	LastFailure string `json:"last_failure,omitempty"`
	// LastCheck is the end of what a monitor's check last printed here.
	LastCheck string `json:"last_check,omitempty"`
	// Elsewhere names a todo that the same agent id holds in another conversation or clone.
	Elsewhere string `json:"held_elsewhere,omitempty"`
	// Gates has the pending gates, then the latest answers.
	Gates        []Gate `json:"gates"`
	GatesOmitted int    `json:"gates_omitted,omitempty"`
	// Lessons has the owner's first, then the latest.
	Lessons        []Lesson `json:"lessons"`
	LessonsOmitted int      `json:"lessons_omitted,omitempty"`
	// Messages has the owner's latest, and the last reply.
	Messages        []Message `json:"messages,omitempty"`
	MessagesOmitted int       `json:"messages_omitted,omitempty"`
	// Finished is the last todos done, each with its last evidence.
	Finished []Finished `json:"finished"`
	// MissingCommits are named in that evidence, and are not in this clone.
	MissingCommits []MissingCommit `json:"missing_commits,omitempty"`
}

// Finished is a todo that is done, and need not be done again.
type Finished struct {
	TodoID   string       `json:"todo_id"`
	Text     string       `json:"text"`
	Level    kernel.Level `json:"level"`
	Evidence string       `json:"evidence"`
	// Flags are those that the owner has not accepted, and Undone says how a commit of its was taken out.
	Flags  []kernel.FlagName `json:"flags,omitempty"`
	Undone Undoing           `json:"undone,omitempty"`
}

// How many items the brief's lists hold at most.
const (
	briefGates    = 6
	briefDoubts   = 3
	briefEvidence = 8
	briefFiles    = 5
	briefFinished = 3
)

// briefing is all that a brief is cut from.
type briefing struct {
	Brief
	decision kernel.Decision
	tips     *Tips
	gates    []*kernel.Gate
	lessons  []kernel.Lesson
	steering steering
	finished []*kernel.Todo
}

// ReadBrief returns the actor's brief. It only reads.
func ReadBrief(ctx context.Context, g *engine.Goal) (Brief, error) {
	tree, _ := g.Project().Snapshot(ctx) // a brief can do without the uncommitted files
	return ReadBriefOn(ctx, g, tree)
}

// ReadBriefOn is [ReadBrief] for a caller who has just seen the working tree, as a claim does, or wants none.
func ReadBriefOn(ctx context.Context, g *engine.Goal, tree *worktree.Snapshot) (Brief, error) {
	g.KeepFresh(ctx)
	var b briefing
	err := g.Stored().Read(func(state kernel.State) error {
		in := g.Input()
		d, err := in.Decide(state)
		if err != nil {
			return err
		}
		b = briefing{decision: d}
		return in.Look(state, func(tx *kernel.Tx) error {
			b.tips = TipsOf(g, tx)
			b.Doubted = b.tips.Doubted(ctx, tx)
			return b.read(tx, tree)
		})
	})
	if err != nil {
		return Brief{}, err
	}
	if b.Todo != nil {
		b.tips.markUndone(ctx, b.Todo.Evidence)
		b.Todo.markStale(ctx, g)
		b.LastFailure, b.LastCheck = lastFailure(g, b.Todo), lastCheck(g, b.Todo)
	}
	for _, t := range b.finished {
		b.Finished = append(b.Finished, b.tips.showFinished(ctx, t))
	}
	b.MissingCommits = missingCommits(g.Project(), b.Todo, b.finished)
	return b.fit(g), nil
}

// fit gives the owner's words room first. They are cut only where all else is down to its gist.
func (b *briefing) fit(g *engine.Goal) Brief {
	if len(b.steering.messages) > 0 || b.Todo != nil && len(b.Todo.Advice) > 0 {
		for _, owners := range []budget{{20, 2400}, {3, 2400}, {3, 800}, {3, 300}} {
			if v, fits := fitWithin(maxBrief, readable, func(r budget) Brief { return b.cut(g, r, owners) }); fits {
				return v
			}
		}
	}
	return fit(maxBrief, func(r budget) Brief { return b.cut(g, r, budget{min(r.items, 2), 3 * r.text}) })
}

func (b *briefing) read(tx *kernel.Tx, tree *worktree.Snapshot) error {
	goal := tx.Goal()
	b.AgentID, b.Objective, b.Scope, b.Authority, b.GoalState = tx.Actor().ID, goal.Objective, goal.Scope, goal.Authority, goal.State
	if goal.DoneWhen != nil {
		b.DoneWhen = goal.DoneWhen.Run
	}
	if goal.KeepPassing != nil {
		b.KeepPassing = goal.KeepPassing.Run
	}
	b.Protect = goal.Protect
	t := tx.InHand()
	if picked := b.decision.Todo; picked != nil {
		t = tx.Todo(picked.ID)
	}
	held := slices.DeleteFunc(tx.HeldByName(), tx.Holds)
	if len(held) > 0 && (t == nil || !tx.Holds(t)) {
		t = cmp.Or(t, held[0])
		if held[0].Claim.ExpiresAt.After(tx.Now()) {
			b.Elsewhere = held[0].ID
		}
	}
	if t != nil {
		detail := showDetail(tx, b.tips, t)
		detail.keepLast(briefEvidence)
		b.Todo, b.InHand = &detail, tx.Holds(t)
	}
	b.Surroundings = readSurroundings(tx, t, tree)
	var answered []*kernel.Gate
	b.GatesOmitted = tx.PendingGates(upTo(&b.gates, briefGates)) + tx.SettledGates(upTo(&answered, briefGates))
	b.gates = append(b.gates, answered...)
	b.steering = readSteering(tx)
	b.lessons = slices.Clone(goal.Lessons)
	slices.Reverse(b.lessons)
	byOwner := func(l kernel.Lesson) bool { return l.By == kernel.Owner }
	b.lessons = append(slices.DeleteFunc(slices.Clone(b.lessons), func(l kernel.Lesson) bool { return !byOwner(l) }), slices.DeleteFunc(b.lessons, byOwner)...)
	tx.Todos(kernel.Done, upTo(&b.finished, briefFinished))
	b.Counts = tx.Counts()
	return nil
}

// lastFailure returns the output of the todo's last command or attempt, if that failed.
func lastFailure(g *engine.Goal, t *TodoDetail) string {
	if !lastFailed(t.Evidence) {
		return ""
	}
	return failedOutput(g, t.TodoID).Text
}

// lastCheck returns what a monitor's check printed last.
func lastCheck(g *engine.Goal, t *TodoDetail) string {
	if t.Check == "" {
		return ""
	}
	return g.LastOutput(t.TodoID, func(entry engine.PrivateEntry) bool {
		return strings.HasPrefix(entry.Title, engine.OutputTitle(t.Check))
	}).Text
}

// cut cuts the brief to one room, and the owner's messages and advice to another.
func (b *briefing) cut(g *engine.Goal, r, owners budget) Brief {
	v := b.Brief
	v.Surroundings = r.surroundings(b.Surroundings)
	v.Decision = showDecision(g, budget{text: r.text / 2}, b.decision)
	v.Objective, v.Authority, v.Scope, v.DoneWhen = r.widened().cut(b.Objective), r.widened().cut(b.Authority), r.cut(b.Scope), r.cut(b.DoneWhen)
	v.Doubted = budget{r.items, min(r.text/2, listedText)}.doubted(b.Doubted, briefDoubts)
	v.KeepPassing, v.Protect = r.cut(b.KeepPassing), words.Each(shorten(b.Protect, r.items+1), r.cut)
	v.LastFailure = words.Tail(b.LastFailure, min(r.widened().text, engine.ShownOutput))
	v.LastCheck = words.Tail(b.LastCheck, min(r.widened().text, engine.ShownOutput))
	v.Gates = firstItems(r, 2*briefGates, b.gates, budget.briefGate)
	v.Lessons = firstItems(budget{2 * r.items, r.text}, len(b.lessons), b.lessons, budget.lesson)
	v.GatesOmitted, v.LessonsOmitted = b.GatesOmitted-len(v.Gates), len(b.lessons)-len(v.Lessons)
	v.Messages, v.MessagesOmitted = b.steering.cut(r, owners)
	v.Finished = firstItems(budget{r.items, min(r.text, listedText)}, r.items/2, b.Finished, budget.finished)
	v.MissingCommits = firstItems(r, briefFinished, b.MissingCommits, budget.missingCommit)
	if b.Todo != nil {
		v.Todo = r.briefTodo(*b.Todo)
		advice, whole := owners.lastAdvice(b.Todo.Advice)
		v.Todo.Advice, v.AdviceCut = advice, !whole
	}
	return v
}

func (r budget) briefTodo(t TodoDetail) *TodoDetail {
	t.Text, t.Verify, t.HandoffWhen, t.Reason, t.NotReady = r.widened().cut(t.Text), r.cut(t.Verify), r.cut(t.HandoffWhen), r.cut(t.Reason), r.cut(t.NotReady)
	t.OwnersText, t.StartedOn = r.widened().cut(t.OwnersText), t.StartedOn[:min(len(t.StartedOn), 10)]
	t.Heading, t.Details = r.cut(t.Heading), cutDetails(t.TodoID, t.Details, r.widened().text)
	t.Unlinked = firstItems(r, briefDoubts, t.Unlinked, func(r budget, u Unlinked) Unlinked { return Unlinked{u.TodoID, u.Link, r.cut(u.Target), u.Why} })
	if h := t.Handover; h != nil {
		t.Handover = &Handover{h.From, r.cut(h.Done), r.cut(h.Verified), r.cut(h.Open), h.Earlier}
	}
	t.After, t.Check = shorten(t.After, r.items), r.cut(t.Check)
	t.MayChange, t.WorkedBy = words.Each(shorten(t.MayChange, r.items), r.cut), shorten(t.WorkedBy, r.items)
	t.FlagDetails = firstItems(r, len(t.FlagDetails), t.FlagDetails, func(r budget, f Flag) Flag {
		return Flag{Name: f.Name, Reason: r.widened().cut(f.Reason), Accepted: f.Accepted}
	})
	if t.ReviewOf == "" {
		t.Changed = t.FirstFiles(briefFiles)
	}
	t.Changed = t.FirstFiles(r.items)
	t.Changes = firstItems(r, r.items, t.Changes, func(r budget, f ChangedFile) ChangedFile { return ChangedFile{r.cut(f.Path), f.Status} })
	t.keepLast(max(r.items, 1))
	t.Evidence = slices.Clone(t.Evidence)
	for i := range t.Evidence {
		e := &t.Evidence[i]
		e.Value, e.Detail, e.Commit, e.Hash, e.Branch, e.Tree = r.cut(e.Value), r.cut(e.Detail), "", "", "", ""
	}
	return &t
}

func (tips *Tips) showFinished(ctx context.Context, t *kernel.Todo) Finished {
	v := Finished{TodoID: t.ID, Text: t.Text, Level: t.Backed}
	for _, f := range t.Doubts() {
		v.Flags = append(v.Flags, f.Name)
	}
	evidence := showEvidence(t.Proof())
	tips.markUndone(ctx, evidence)
	for _, e := range evidence {
		v.Undone = cmp.Or(e.Undone, v.Undone)
		if e.Level == t.Backed && e.Proves() {
			v.Evidence = e.Type + " " + e.Value
		}
	}
	return v
}

func (r budget) finished(f Finished) Finished {
	f.Text, f.Evidence = r.cut(f.Text), r.cut(f.Evidence)
	return f
}
