package kernel

import (
	"cmp"
	"slices"

	"loopx/internal/text/words"
)

// Import adds the documents that the goal lacks, and gives their keys. What it has
// already stays as it is, and a goal that does not exist is made from the [Goal]
// among them. Fields left at zero get their usual values. All evidence becomes
// asserted, and no command counts as written here. Nothing that an agent imports is told as
// the owner's doing. The documents are not changed, but the slice is emptied on the
// way, so that a large import is not in memory twice.
func (tx *Tx) Import(docs []Document) (added []Key, err error) {
	fresh := tx.goal == nil
	if fresh {
		i := slices.IndexFunc(docs, func(doc Document) bool { return doc.Key().Kind == KindGoal })
		if i < 0 {
			return nil, Invalid("The import has no goal.")
		}
		if err := tx.importGoal(docs[i]); err != nil {
			return nil, err
		}
		added = append(added, docs[i].Key())
	}
	total, last := tx.Counts().Total(), int64(0)
	if place := tx.first(rankList, ""); place != "" {
		last = tx.mustTodo(idIn(place), "The index").Rank
	}
	last = max(last, int64(total)*rankStep)
	tx.expect(len(docs))
	for i, doc := range docs {
		docs[i] = nil
		if key := doc.Key(); key.Kind == KindGoal || tx.has(key) || (key.Kind == KindLedger || key.Kind == KindSpending) && !fresh {
			continue
		}
		switch d := doc.(type) {
		case *Todo:
			total++
			if total > MaxTodos {
				return nil, Refuse(CodeTooLarge, "", "A goal holds at most %d todos.", MaxTodos)
			}
			last += rankStep
			doc = tx.importTodo(*d, last)
			if d.Role == RoleUser && d.Finished() {
				err = tx.needOwner("import a todo of the owner's that is finished (" + d.ID + "), by running this import")
			} else if !fresh {
				err = tx.needWithinBrakes(0, d.MaxAttempts)
			}
		case *Gate:
			doc, err = tx.importGate(*d)
		case *Agent:
			doc, err = tx.importAgent(*d, fresh)
		case *Ledger:
			doc = tx.importLedger(d)
		}
		if err = cmp.Or(err, validateNamed(doc)); err != nil {
			return nil, err
		}
		tx.put(doc)
		added = append(added, doc.Key())
	}
	if !fresh && slices.ContainsFunc(added, func(key Key) bool { return key.Kind == KindTodo && !tx.Todo(key.ID).Finished() }) {
		if err := tx.needOpenGoal(); err != nil {
			return nil, err
		}
		tx.clearGoalEnd()
	}
	return added, tx.needLinks(added)
}

// has reports whether the goal has a document, of whatever kind.
func (tx *Tx) has(key Key) bool {
	if key.Kind == KindLedger {
		return tx.dirty[key]
	}
	if doc, known := tx.docs[key]; known {
		return doc != nil
	}
	if key.ID != "" && key.Kind != KindReceipt {
		return tx.row(listOf(key.Kind)+key.ID) != ""
	}
	found, err := tx.state.Load(key, &foreign{key: key})
	must(err)
	return found
}

// validateNamed validates a document, and says which one is at fault.
func validateNamed(doc Document) error {
	if err := doc.Validate(); err != nil {
		return Invalid("In %s %q: %s", doc.Key().Kind, doc.Key().ID, err)
	}
	return nil
}

func (tx *Tx) importGoal(doc Document) error {
	given, ok := doc.(*Goal)
	if !ok {
		return Invalid("The import's goal is not one.")
	}
	var usual *Goal
	err := transact(singleDocState{}, tx.in, func(scratch *Tx) error {
		err := StartGoal{ID: given.ID, Objective: given.Objective}.Apply(scratch)
		usual = scratch.goal
		return err
	})
	if err != nil {
		return err
	}
	g := *given
	if g.UID == "" { // it was never a goal of ours
		g.Schema, g.UID, g.CreatedBy, g.CreatedAt = usual.Schema, usual.UID, usual.CreatedBy, usual.CreatedAt
		g.State, g.Settings, g.Lessons = cmp.Or(g.State, usual.State), usual.Settings, slices.Clone(g.Lessons)
		g.Settings.MaxAttempts = cmp.Or(given.Settings.MaxAttempts, usual.Settings.MaxAttempts)
		if g.Quota.Window == 0 {
			g.Quota = usual.Quota
		}
		for i := range g.Lessons {
			g.Lessons[i].At = cmp.Or(g.Lessons[i].At, tx.Stamp())
		}
	}
	if g.Schema == firstSchema && g.hasLaterRules() {
		g.Schema = Schema
	}
	g.CreatedBy, g.DoneWhen, g.KeepPassing = tx.notOwner(g.CreatedBy), tx.importCommand(g.DoneWhen), tx.importCommand(g.KeepPassing)
	tx.goal = &g
	tx.noteHeldGoal()
	tx.put(&g)
	return cmp.Or(CheckSchema(g.Schema, true), validateNamed(&g))
}

// notOwner returns a name from an import, with the importing agent's in place of the owner's.
func (tx *Tx) notOwner(name string) string {
	if name == Owner {
		return tx.in.Actor.ID
	}
	return name
}

// importer stands for the agent that imports, whatever names its documents bear. It is "" for the owner.
func (tx *Tx) importer() string {
	if tx.in.Actor.IsOwner() {
		return ""
	}
	return cmp.Or(tx.in.Actor.Session, tx.in.Actor.ID)
}

// importCommand returns a command whose pass does not vouch for the agent that brought it.
func (tx *Tx) importCommand(c *Command) *Command {
	if c == nil || tx.in.Actor.IsOwner() {
		return c
	}
	return &Command{Run: c.Run, Author: c.Author, Session: tx.importer(), Rest: c.Rest}
}

// importAgent holds the capabilities that an agent brings to the rule of [Register].
func (tx *Tx) importAgent(a Agent, fresh bool) (*Agent, error) {
	a.RegisteredAt = cmp.Or(a.RegisteredAt, tx.Stamp())
	if tx.in.Actor.IsOwner() || fresh {
		return &a, nil
	}
	if err := validateNamed(&a); err != nil {
		return nil, err
	}
	capabilities := a.Capabilities
	a.Capabilities, a.GivenBy = nil, nil
	err := tx.give(&a, capabilities)
	a.Capabilities = capabilities
	return &a, err
}

func (tx *Tx) importTodo(t Todo, rank int64) *Todo {
	if !tx.in.Actor.IsOwner() && tx.Goal().Upstream != nil { // its commits would be published on this word alone
		t.Commits, t.Landing = nil, nil
	}
	t.Status, t.Role = cmp.Or(t.Status, Open), cmp.Or(t.Role, RoleAgent)
	t.Priority = cmp.Or(t.Priority, priorityIn(t.Text), defaultPriority)
	if t.CreatedBy == "" {
		t.CreatedBy, t.Rank = tx.in.Actor.ID, rank
		if t.Status == Deferred {
			t.noteSetter(termDeferral, t.CreatedBy)
		}
	}
	t.CreatedAt = cmp.Or(t.CreatedAt, tx.Stamp())
	if t.Finished() {
		t.EndedBy, t.EndedAt = cmp.Or(t.EndedBy, tx.in.Actor.ID), cmp.Or(t.EndedAt, tx.Stamp())
	}
	t.Verify = tx.importCommand(t.Verify)
	if t.Claim != nil {
		c := *t.Claim
		c.Worker, c.Since = cmp.Or(c.Worker, tx.in.Actor.Worker), cmp.Or(c.Since, tx.Stamp())
		c.Length = cmp.Or(c.Length, tx.Goal().Settings.Lease)
		c.ExpiresAt = cmp.Or(c.ExpiresAt, tx.after(Duration(day)))
		t.Claim, t.Fence = &c, max(t.Fence, 1)
	}
	t.Flags = slices.Clone(t.Flags)
	for i := range t.Flags {
		t.Flags[i].Was = ""
		t.Flags[i].Accepted = t.Flags[i].Accepted && tx.in.Actor.IsOwner()
	}
	// Only the owner can say that it may change what is protected, or that its check is retired.
	if !tx.in.Actor.IsOwner() {
		t.Retired = false
		t.EndedBy, t.WorkedBy = tx.notOwner(t.EndedBy), words.Each(t.WorkedBy, tx.notOwner)
		if t.Finished() { // an unfinished one keeps the owner's terms, which can only bind agents
			t.CreatedBy = tx.notOwner(t.CreatedBy)
		}
		if t.InReview() {
			t.Review = new(*t.Review)
			t.Review.Of, t.Review.Session = tx.notOwner(t.Review.Of), tx.importer()
		}
		if t.MayChange != nil {
			t.MayChange = &Exemption{Patterns: t.MayChange.Patterns, Author: tx.in.Actor.ID}
		}
	}
	ours := len(t.Evidence) > 0 && t.Evidence[0].N > 0
	t.Evidence = tx.asAsserted(t.Evidence)
	if t.Backed != "" || !ours && slices.ContainsFunc(t.Evidence, Evidence.proves) {
		t.Backed = Asserted
	}
	return &t
}

func (tx *Tx) importGate(g Gate) (*Gate, error) {
	g.Kind, g.Status = cmp.Or(g.Kind, Question), cmp.Or(g.Status, Pending)
	g.AskedBy, g.AskedAt = cmp.Or(g.AskedBy, tx.in.Actor.ID), cmp.Or(g.AskedAt, tx.Stamp())
	if g.Status != Pending {
		g.AnsweredBy, g.AnsweredAt = cmp.Or(g.AnsweredBy, tx.in.Actor.ID), cmp.Or(g.AnsweredAt, tx.Stamp())
	}
	if g.AnsweredBy != tx.notOwner(g.AnsweredBy) {
		g.AnsweredBy, g.Person, g.Relayed = tx.in.Actor.ID, "", g.Status == Answered
	}
	g.Evidence = tx.asAsserted(g.Evidence)
	if g.Kind != Approval {
		return &g, nil
	}
	g.Options = []string{Approve, Reject}
	if !tx.in.Actor.IsOwner() { // the question need not show what those would have the owner approve
		g.Effect, g.Approves, g.Todo, g.Diff, g.Covers, g.Digest, g.Changed = "", "", "", "", nil, "", nil
	}
	if g.Status == Pending && g.ClearsWhen == nil {
		return &g, nil
	}
	return &g, tx.needOwner("import an approval that is settled or clears itself (" + g.ID + ")")
}

// asAsserted returns a copy of the entries that claims no more than that someone said so.
func (tx *Tx) asAsserted(entries []Evidence) []Evidence {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Level != Asserted {
			e.Said = cmp.Or(e.Level, e.Said)
		}
		e.N, e.Level, e.By, e.At = cmp.Or(e.N, i+1), Asserted, cmp.Or(tx.notOwner(e.By), tx.in.Actor.ID), cmp.Or(e.At, tx.Stamp())
		entries[i] = e
	}
	return entries
}

// importLedger takes a ledger of ours as it is, and enters a bare list of amounts.
func (tx *Tx) importLedger(l *Ledger) *Ledger {
	if !l.Total.At.IsZero() || len(l.Used) == 0 {
		return l
	}
	for _, amount := range l.Used {
		tx.charge(amount)
	}
	return tx.Ledger()
}

// needLinks refuses changed documents that name a todo which does not exist, nest
// too deeply or wait for each other.
func (tx *Tx) needLinks(changed []Key) error {
	var todos []string
	for _, key := range changed {
		var linked []string
		switch doc := tx.docs[key].(type) {
		case *Todo:
			linked = append(optional(doc.Parent), doc.After...)
			if len(linked) > 0 {
				todos = append(todos, doc.ID)
			}
		case *Gate:
			linked = append(optional(doc.Fallback), doc.Blocks...)
		case nil:
			if key.Kind != KindTodo {
				continue
			}
			if by := slices.Concat(tx.idsIn(afterList(key.ID)), tx.idsIn(childList(key.ID)), tx.idsIn(blocksList(key.ID))); len(by) > 0 {
				return Refuse(CodeNotReady, "loopx todo show "+key.ID, "%s cannot go, as %s names it.", key.ID, by[0])
			}
		}
		for _, id := range linked {
			if tx.Todo(id) == nil {
				return Invalid("%s names the todo %s, which does not exist.", key.ID, id)
			}
		}
	}
	for _, id := range todos { // first, as a circle of parents would hold up the index
		if err := tx.needShallow(tx.Todo(id)); err != nil {
			return err
		}
	}
	return tx.refuseCycle(todos...)
}
