package kernel

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
)

// rankStep leaves room to move a todo between two others.
const rankStep = 1000

// maxNesting is how many levels of parents and children there may be.
const maxNesting = 32

// NewTodo describes a todo to add. Only Text is needed.
type NewTodo struct {
	ID       string   `yaml:"id,omitempty"`
	Text     string   `yaml:"text"`
	Role     Role     `yaml:"role,omitempty"`
	Priority Priority `yaml:"priority,omitempty"`
	After    []string `yaml:"after,omitempty"`
	Parent   string   `yaml:"parent,omitempty"`
	// Under names the parent by its place in the same move, counted from 1.
	Under       int      `yaml:"under,omitempty"`
	Capability  string   `yaml:"capability,omitempty"`
	Verify      string   `yaml:"verify,omitempty" scrub:"command"`
	MayChange   []string `yaml:"may_change,omitempty" scrub:"pattern"`
	HandoffWhen string   `yaml:"handoff_when,omitempty"`
	MaxAttempts int      `yaml:"max_attempts,omitempty"`
	// Review makes it done only once another actor accepts it. Reviewer, which
	// implies that, is the capability that such an agent needs.
	Review   bool   `yaml:"review,omitempty"`
	Reviewer string `yaml:"reviewer,omitempty"`
	// Monitor makes it come due on a schedule.
	Monitor *NewMonitor `yaml:"monitor,omitempty"`
	// Details and Imported are what a plan says of it, as in [Todo]. Planning makes it a todo that asks for a plan.
	Details  string            `yaml:"details,omitempty"`
	Imported map[string]string `yaml:"imported,omitempty"`
	Planning bool              `yaml:"planning,omitempty"`
}

// AddTodos adds todos, all or none. One that repeats an unfinished todo exactly is
// not added again.
type AddTodos struct {
	Todos []NewTodo `yaml:"todos"`
}

// Name implements [Move].
func (AddTodos) Name() string { return "todo.add" }

// Traits implements [Move].
func (AddTodos) Traits() Traits {
	return Traits{Remote: MayQueue, Gather: GatherNothing, Replay: ReplayPinned, Relay: ByRunner, Sets: NoFields()}
}

// Pinned implements [Pinnable].
func (m AddTodos) Pinned(added []*Todo, _ string) Move {
	m.Todos = slices.Clone(m.Todos)
	for i, spec := range m.Todos {
		if len(added) > 0 && added[0].Text == strings.TrimSpace(spec.Text) && cmp.Or(spec.ID, added[0].ID) == added[0].ID {
			m.Todos[i].ID, m.Todos[i].After = added[0].ID, added[0].After
			added = added[1:]
		}
	}
	return m
}

// Apply implements [Move].
func (m AddTodos) Apply(tx *Tx) error {
	if err := tx.needOpenGoal(); err != nil {
		return err
	}
	if len(m.Todos) == 0 {
		return Invalid("There is no todo to add.")
	}
	todos, known := make([]*Todo, len(m.Todos)), twins{}
	tx.expect(len(todos))
	for i, spec := range m.Todos {
		if spec.Under < 0 || spec.Under > i {
			return Invalid("Todo %d cannot be under todo %d, which does not come before it.", i+1, spec.Under)
		}
		if spec.Under > 0 {
			spec.Parent = todos[spec.Under-1].ID
		}
		var err error
		todos[i], err = tx.addAmong(known, spec)
		if err != nil {
			return err
		}
	}
	added := tx.Result.Added
	// A new todo can close a circle only by waiting for one todo and holding up another.
	var linking []string
	for _, t := range todos {
		if t.Parent != "" && len(t.After) > 0 {
			linking = append(linking, t.ID)
		}
	}
	if err := tx.refuseCycle(linking...); err != nil {
		return err
	}
	tx.creditPlan(added)
	tx.setResultTodo(todos[0])
	switch {
	case len(todos) > 1:
		tx.Say("add %s: %s", words.Count(len(added), "todo"), words.List(added, 3))
		if skipped := len(todos) - len(added); skipped > 0 {
			tx.Say("add %s, and skip %d already there", words.Count(len(added), "todo"), skipped)
		}
	case len(added) == 0:
		tx.Say("%s is already there: %s", todos[0].ID, todos[0].Text)
	default:
		tx.Say("add %s: %s", todos[0].ID, todos[0].Text)
	}
	return nil
}

// creditPlan records added todos as evidence for the planning todo in hand.
func (tx *Tx) creditPlan(added []string) {
	if plan := tx.InHand(); len(added) > 0 && plan != nil && plan.Planning != "" {
		tx.record(plan, Evidence{Type: TypeTodos, Value: words.List(added, 10), Level: Observed})
	}
}

// addTodo adds one todo, or gives its twin.
func (tx *Tx) addTodo(spec NewTodo) (*Todo, error) { return tx.addAmong(twins{}, spec) }

// addAmong is addTodo for one of several.
func (tx *Tx) addAmong(known twins, spec NewTodo) (*Todo, error) {
	t, err := spec.build(tx)
	if err != nil {
		return nil, err
	}
	if spec.ID == "" {
		if twin := known.find(tx, t); twin != "" {
			return tx.mustTodo(twin, "The index"), nil
		}
		t.ID = tx.NewID(KindTodo, "todo")
	} else if twin := tx.Todo(t.ID); twin != nil {
		if t.specDigest() != twin.specDigest() {
			return nil, Refuse(CodeAlreadyExists, "loopx todo show "+t.ID, "The todo %s exists, and differs. Choose another id, or use `loopx todo edit`.", t.ID)
		}
		return twin, nil
	}
	if err := cmp.Or(tx.needWithinBrakes(0, t.MaxAttempts), tx.needOpenParent(t), tx.needShallow(t)); err != nil {
		return nil, err
	}
	tx.insert(t)
	known.add(t)
	if t.Parent != "" {
		tx.noteOwnText(t)
	}
	tx.markProgress()
	return t, nil
}

func (spec NewTodo) build(tx *Tx) (*Todo, error) {
	t := &Todo{
		ID: spec.ID, Text: strings.TrimSpace(spec.Text), Role: cmp.Or(spec.Role, RoleAgent),
		Priority: cmp.Or(spec.Priority, priorityIn(spec.Text), defaultPriority), Capability: spec.Capability,
		Verify: tx.NewCommand(spec.Verify), HandoffWhen: spec.HandoffWhen, MaxAttempts: spec.MaxAttempts, Monitor: spec.Monitor.build(tx),
		Details: strings.TrimSpace(spec.Details), Imported: maps.Clone(spec.Imported),
	}
	if spec.Planning {
		t.Planning = firstPlan
	}
	if spec.Review || spec.Reviewer != "" {
		t.Review = &Review{Capability: spec.Reviewer, Author: tx.in.Actor.ID}
	}
	if t.Text == "" {
		return nil, Invalid("A todo needs a text: say what is to be done.")
	}
	if err := cmp.Or(checkIDs("todo", optional(t.ID)...), checkIDs("capability", optional(t.Capability, spec.Reviewer)...)); err != nil {
		return nil, err
	}
	parent, err := tx.todoIDs(optional(spec.Parent))
	if err != nil {
		return nil, err
	}
	t.Parent = strings.Join(parent, "")
	if t.MayChange, err = tx.newExemption(spec.MayChange, t.Verify); err != nil {
		return nil, err
	}
	t.After, err = tx.todoIDs(spec.After)
	return t, err
}

// priorityIn reads a leading tag such as [P1] or [p1-later], or gives "".
func priorityIn(text string) Priority {
	text = strings.ToUpper(words.Cut(strings.TrimSpace(text), 16))
	if len(text) > 3 && strings.HasPrefix(text, "[P") && text[2] >= '0' && text[2] <= '4' && (text[3] == ']' || text[3] == '-') {
		return Priority(text[1:3])
	}
	return ""
}

// todoIDs resolves ids and prefixes, and drops repeats.
func (tx *Tx) todoIDs(given []string) (ids []string, err error) {
	seen := map[string]bool{}
	for _, name := range optional(slices.Clone(given)...) {
		t, err := tx.FindTodo(name)
		if err != nil {
			return nil, err
		}
		if !seen[t.ID] {
			seen[t.ID] = true
			ids = append(ids, t.ID)
		}
	}
	return ids, nil
}

// specDigest is the same for two todos that were asked for in the same way.
func (t *Todo) specDigest() string {
	return digest(20, t.Text, string(t.Role), string(t.Priority), t.Parent, strings.Join(t.After, sep),
		t.Capability, t.Verify.line(), t.HandoffWhen, strconv.Itoa(t.MaxAttempts)+t.Review.specKey()+t.Monitor.specKey()+strings.Join(t.MayChange.patterns(), "\n"))
}

// needWithinBrakes refuses an agent more attempts than the todo or the goal allows.
func (tx *Tx) needWithinBrakes(old, wanted int) error {
	limit := tx.Goal().Settings.MaxAttempts
	if cmp.Or(wanted, limit) <= cmp.Or(old, limit) {
		return nil
	}
	return tx.needOwner("allow more than " + words.Count(cmp.Or(old, limit), "failed attempt"))
}

func (tx *Tx) needOpenParent(t *Todo) error {
	if t.Parent == "" || !tx.mustTodo(t.Parent, "Todo "+t.ID).Finished() {
		return nil
	}
	return Refuse(CodeNotReady, "loopx todo reopen "+t.Parent, "The parent %s is finished, so it can have no unfinished child.", t.Parent)
}

// needShallow refuses a todo that lies under too many parents.
func (tx *Tx) needShallow(t *Todo) error {
	for level := 1; t.Parent != ""; level++ {
		if level == maxNesting {
			return Refuse(CodeTooLarge, "loopx todo show "+t.Parent, "Todos nest at most %d levels deep.", maxNesting)
		}
		t = tx.mustTodo(t.Parent, "Todo "+t.ID)
	}
	return nil
}

// insert stores a new todo at the end of the order, or ends the move if the goal is full.
func (tx *Tx) insert(t *Todo) {
	total := tx.Counts().Total()
	if total >= MaxTodos {
		must(Refuse(CodeTooLarge, `loopx start-goal --goal-text "<the next objective>"`, "A goal holds at most %d todos.", MaxTodos))
	}
	if tx.lastRank == 0 {
		tx.lastRank = int64(total) * rankStep
		if place := tx.first(rankList, ""); place != "" {
			tx.lastRank = max(tx.lastRank, tx.mustTodo(idIn(place), "The index").Rank)
		}
	}
	tx.lastRank += rankStep
	t.Status, t.Rank, t.CreatedBy, t.CreatedAt = Open, tx.lastRank, tx.in.Actor.ID, tx.Stamp()
	if err := t.Validate(); err != nil { // before the index is built from it
		must(Invalid("%s", err))
	}
	tx.put(t)
	if t.Monitor != nil {
		tx.restMonitor(t)
	}
	tx.Result.Added = append(tx.Result.Added, t.ID)
	tx.clearGoalEnd()
}

// clearGoalEnd takes back what was said when the last todo ended.
func (tx *Tx) clearGoalEnd() {
	if g := tx.Goal(); g.NoFollowUp || g.Unmet != "" {
		g.NoFollowUp, g.Unmet = false, ""
		tx.put(g)
	}
}

// addPlanningTodo is loopx's own addition, and so no delta.
func (tx *Tx) addPlanningTodo(planning, text string) *Todo {
	t := &Todo{ID: tx.NewID(KindTodo, "todo"), Text: text, Role: RoleAgent, Priority: defaultPriority, Planning: planning}
	tx.insert(t)
	return t
}
