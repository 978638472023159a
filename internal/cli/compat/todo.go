package compat

import (
	"cmp"
	"slices"
	"strings"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/kernel"
)

func todoCommand(name string) *command {
	const gateScope = "a gate blocks todos or the whole goal. Use --unblocks-todo-id or --global-gate"
	switch name {
	case "todo add":
		return &command{
			flags: "task-class= action-kind= status= claimed-by= resume-when= validation-command= global-gate goal-bound bound-agent= " +
				"unblocks-todo-id= target-key= cadence= next-due-at= watch-only dry-run",
			refused: map[string]string{
				"required-write-scope=": "loopx does not police paths. Say them in the todo's text, or in the goal's scope",
				"excluded-agent=":       "use --capability, or --review for a second pair of eyes",
				"blocks-agent=":         gateScope, "decision-scope=": gateScope,
				"expires-at=": "a monitor goes on until it is superseded. Use --watch-only",
			},
			run: (*call).add,
		}
	case "todo claim":
		return &command{flags: "claimed-by= dry-run", run: (*call).claim}
	case "todo update":
		return &command{flags: "status= text= reason= claimed-by= clear-claim resume-when= successor-todo-id= dry-run", run: (*call).update}
	case "todo complete":
		return &command{
			flags:   "next-agent-todo= next-claimed-by= next-user-todo= next-user-task-class= successor-todo-id= decision-outcome= task-lease-expected-version= dry-run",
			refused: map[string]string{"task-lease-idempotency-key=": "a claim is known by its fence. Use --fence"},
			run:     (*call).complete,
		}
	case "todo supersede":
		return &command{flags: "next-agent-todo= next-claimed-by= dry-run", run: (*call).supersede}
	case "todo list":
		return &command{flags: "todo-id=", run: (*call).list}
	}
	return nil
}

// need refuses a value of a flag that is none of those allowed.
func (c *call) need(flag string, allowed ...string) error {
	if c.has(flag) && !slices.Contains(allowed, c.get(flag)) {
		return unhonoured(flag, "here it is one of "+strings.Join(allowed, ", "))
	}
	return nil
}

// only refuses the flags unless they apply.
func (c *call) only(applies bool, when string, flags ...string) error {
	if i := slices.IndexFunc(flags, c.has); i >= 0 && !applies {
		return unhonoured(flags[i], "it applies only "+when)
	}
	return nil
}

// resumeAfter returns the todo that --resume-when waits for.
func (c *call) resumeAfter() ([]string, error) {
	if id, found := strings.CutPrefix(c.get("resume-when"), "todo_done:"); found {
		return []string{id}, nil
	}
	return nil, c.only(false, "as todo_done:ID. For a pull request, use loopx pr watch", "resume-when")
}

func (c *call) add() error {
	class := c.get("task-class")
	after, err := c.resumeAfter()
	err = cmp.Or(err, c.need("task-class", "advancement_task", "blocker", "continuous_monitor", "user_action", "user_gate"),
		c.need("status", "open", "blocked", "deferred"),
		c.only(class == "user_gate", "to a user_gate", "global-gate", "unblocks-todo-id"),
		c.only(class != "user_gate", "to a todo, not to a user_gate", "status", "claimed-by", "resume-when", "validation-command", "action-kind", "bound-agent"),
		c.only(class == "continuous_monitor", "to a continuous_monitor", "cadence", "next-due-at", "watch-only"))
	m := importer.AddTodo{For: c.get("claimed-by"), Hints: map[string]string{}}
	var monitor *kernel.NewMonitor
	if class == "continuous_monitor" && err == nil {
		monitor = &kernel.NewMonitor{}
		if monitor.Every, err = arg.Span(c.get("cadence")); err == nil && c.has("next-due-at") {
			m.Then, m.Reason = kernel.Deferred, "not due"
			m.Until, err = arg.Time(c.get("next-due-at"))
		}
		if err != nil {
			err = app.Usage("a monitor needs a --cadence, and may have a --next-due-at: %s", err)
		}
	}
	if err != nil {
		return err
	}
	for _, flag := range []string{"action-kind", "bound-agent", "goal-bound", "target-key"} {
		if c.has(flag) {
			m.Hints[strings.ReplaceAll(flag, "-", "_")] = c.get(flag)
		}
	}
	if c.get("status") == "blocked" || class == "blocker" {
		m.Then, m.Reason = kernel.Blocked, "added as blocked"
	} else if c.get("status") == "deferred" && after == nil { // with one, it goes on by itself
		m.Then = kernel.Deferred
	}
	c.change(func(r *engine.Request) {
		added, ok := r.Move.(kernel.AddTodos)
		if !ok || len(added.Todos) > 1 {
			return
		}
		t := &m.Todo
		*t = added.Todos[0]
		t.After = append(t.After, after...)
		t.Verify = cmp.Or(c.get("validation-command"), t.Verify)
		t.Monitor = cmp.Or(monitor, t.Monitor)
		if class == "user_action" {
			t.Role = kernel.RoleUser
		}
		r.Move = m
		if class == "user_gate" {
			r.Move = c.gate(t.ID, t.Text)
		}
	})
	if c.cmd.Flags().Changed("from") && len(c.given) > 0 {
		return app.Usage("--from takes none of the original's flags")
	}
	err = c.ours()
	changed := c.text("changed") == "true"
	c.setAll(object{
		"todo_id": cmp.Or(c.text("todo_id"), c.text("gate_id")), "status": cmp.Or(c.text("status"), "open"),
		"added": changed, "already_exists": !changed, "todo": m.Todo.Text,
	})
	return err
}

// gate is the approval that stands for a user_gate.
func (c *call) gate(id, text string) importer.AddGate {
	m := kernel.AddGate{ID: id, Question: text, Approval: true}
	if !c.has("global-gate") {
		m.Blocks = c.given["unblocks-todo-id"]
	}
	return importer.AddGate{Gate: m}
}

func (c *call) claim() error {
	if by := c.get("claimed-by"); by != "" {
		if cmp.Or(c.AgentID, c.Getenv("LOOPX_AGENT_ID"), by) != by {
			return unhonoured("claimed-by", "an agent claims only for itself. Use loopx todo handoff --to")
		}
		c.AgentID = by
	}
	return c.ours()
}

// successors is what --successor-todo-id adds to a report.
func (c *call) successors(report *kernel.Report) {
	if c.has("successor-todo-id") {
		report.Note = strings.TrimSpace(report.Note + "\nFollowed by " + strings.Join(c.given["successor-todo-id"], ", "))
	}
}

func (c *call) update() error {
	status := c.get("status")
	after, err := c.resumeAfter()
	if err = cmp.Or(err, c.need("status", "open", "blocked", "deferred", "done")); err != nil {
		return err
	}
	var was kernel.Todo
	c.change(func(r *engine.Request) {
		m, _ := r.Move.(kernel.Update)
		_ = c.Chosen.Look(func(tx *kernel.Tx) error { // the move reports what is wrong
			if t, err := tx.FindTodo(m.Todo); err == nil {
				was = *t
			}
			return nil
		})
		c.successors(&m.Report)
		if status == "blocked" {
			m.Blocked = cmp.Or(c.get("reason"), m.Report.Note, "no reason given")
		} else if status != "deferred" && status != "open" {
			m.Report.Note = strings.TrimSpace(m.Report.Note + "\n" + c.get("reason"))
		}
		r.Move = m
		if status == "done" {
			r.Move = kernel.Complete{Todo: m.Todo, Fence: m.Fence, Report: m.Report}
		}
	})
	if err := c.ours(); err != nil {
		return err
	}
	edit := kernel.EditTodo{Todo: was.ID, After: after}
	now := cmp.Or(kernel.Status(c.text("status")), was.Status)
	if c.has("text") {
		edit.Text = new(c.get("text"))
	}
	for _, step := range []struct {
		wanted bool
		move   kernel.Move
	}{
		{c.has("text") || after != nil, edit},
		{c.has("clear-claim") && was.Claim != nil, kernel.Release{Todo: was.ID}},
		{status == "open" || c.has("clear-claim") && was.For != "" && was.Status == kernel.Open, kernel.Reopen{Todo: was.ID, Reason: c.get("reason")}},
		{status == "deferred" && after == nil, kernel.Defer{Todo: was.ID, Reason: c.get("reason")}},
		{c.has("claimed-by") && (was.Claim == nil || was.Claim.By != c.get("claimed-by")), kernel.Handoff{Todo: was.ID, To: c.get("claimed-by")}},
	} {
		if !step.wanted {
			continue
		}
		result, err := c.then(step.move)
		if err != nil {
			return err
		}
		now = result.Status
	}
	c.setAll(object{"status": now, "status_changed": now != was.Status, "text_changed": c.has("text") && c.get("text") != was.Text})
	return nil
}

func (c *call) complete() error {
	err := cmp.Or(c.need("decision-outcome", kernel.Approve, kernel.Reject, "cancel"), c.need("next-user-task-class", "user_action", "user_gate"),
		c.only(c.has("next-agent-todo"), "with --next-agent-todo", "next-claimed-by"),
		c.only(c.has("next-user-todo"), "with --next-user-todo", "next-user-task-class"),
		c.only(!c.has("decision-outcome"), "to a todo, not to a gate", "next-agent-todo", "successor-todo-id", "task-lease-expected-version"))
	if err == nil && c.has("task-lease-expected-version") && c.cmd.Flags().Set("fence", c.get("task-lease-expected-version")) != nil {
		err = app.Usage("--task-lease-expected-version is a whole number")
	}
	if err != nil {
		return err
	}
	c.change(func(r *engine.Request) {
		m, _ := r.Move.(kernel.Complete)
		m.Next = cmp.Or(c.get("next-agent-todo"), m.Next)
		c.successors(&m.Report)
		note := strings.TrimSpace(strings.Join(append(m.Report.Texts, m.Report.Note), "\n"))
		switch outcome := c.get("decision-outcome"); outcome {
		case "":
			r.Move = m
		case "cancel":
			r.Move = kernel.WithdrawGate{Gate: m.Todo, Reason: note}
		default:
			r.Move = kernel.AnswerGate{Gate: m.Todo, Answer: outcome, Note: note}
		}
	})
	next, err := c.ended()
	if err == nil && c.has("next-user-todo") && c.result.Changed {
		var move kernel.Move = kernel.AddTodos{Todos: []kernel.NewTodo{{Text: c.get("next-user-todo"), Role: kernel.RoleUser}}}
		if c.get("next-user-task-class") == "user_gate" {
			move = c.gate("", c.get("next-user-todo"))
		}
		var result engine.Result
		result, err = c.then(move)
		next = append(next, object{"todo_id": cmp.Or(result.TodoID, result.GateID)})
	}
	c.setAll(object{"completed": true, "next_todos": next, "todo_id": cmp.Or(c.result.TodoID, c.result.GateID), "status": cmp.Or(c.result.Status, kernel.Done)})
	return err
}

// ended runs our own command, and hands on the todo that follows.
func (c *call) ended() (next []object, err error) {
	next, err = []object{}, c.ours()
	for _, id := range c.result.Added {
		next = append(next, object{"todo_id": id})
		if err == nil && c.has("next-claimed-by") && !c.has("dry-run") {
			_, err = c.then(kernel.Handoff{Todo: id, To: c.get("next-claimed-by")})
		}
	}
	return next, err
}

func (c *call) supersede() error {
	if err := c.only(c.has("next-agent-todo"), "with --next-agent-todo", "next-claimed-by"); err != nil {
		return err
	}
	var by string
	c.change(func(r *engine.Request) {
		m, _ := r.Move.(kernel.Supersede)
		m.Next, by = cmp.Or(c.get("next-agent-todo"), m.Next), m.By
		r.Move = m
	})
	next, err := c.ended()
	c.setAll(object{"superseded": true, "superseded_by": cmp.Or(strings.Join(c.result.Added, ""), by), "next_todos": next})
	return err
}

func (c *call) list() error {
	id := c.get("todo-id")
	if id != "" {
		if err := cmp.Or(c.cmd.Flags().Set("search", id), c.cmd.Flags().Set("limit", "0")); err != nil {
			return err
		}
	}
	var list view.TodoList
	if err := c.ours(); err != nil || !c.into(&list) {
		return err
	}
	keys, err := todoListJSON(c.Chosen, list, id, c.limit)
	c.setAll(keys)
	return err
}
