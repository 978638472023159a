package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/cli/compat"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/migrate/importer"
)

const (
	noScan   = "loopx checks text as it is written, and scans nothing here. Run loopx check"
	noMirror = "there is no global registry"
)

func oldGoalCommand(name string) *oldCommand {
	switch name {
	case "bootstrap", "connect":
		return &oldCommand{
			flags: "objective= domain= goal-doc= write-scope= codex-app-heartbeat= dry-run", run: (*oldCall).bootstrap,
			moot: map[string]string{"no-onboarding-scan": "nothing is scanned", "no-global-sync": noMirror, "preserve-todos": "todos are always kept"},
			refused: map[string]string{
				"state-file=": "state is kept in git. To bring such a file in, run loopx import",
				"force":       "a goal is never overwritten. Use loopx goal edit, or another --goal-id",
			},
		}
	case "register-agent":
		return &oldCommand{flags: "agent-id= require-new execute", run: (*oldCall).registerAgent}
	case "status":
		return &oldCommand{flags: "limit=", refused: map[string]string{"scan-root=": noScan, "scan-path=": noScan}, run: (*oldCall).status}
	case "history":
		return &oldCommand{run: (*oldCall).history}
	case "refresh-state":
		return &oldCommand{
			flags: strings.Join(oldRunFlags, "= ") + "= next-action= turn-instance-id= dry-run", run: (*oldCall).refresh,
			moot: map[string]string{"no-global-sync": noMirror},
		}
	case "heartbeat-prompt":
		return &oldCommand{
			run: (*oldCall).heartbeat,
			moot: map[string]string{
				"thin": onePrompt, "brief": onePrompt, "compact": onePrompt, "full": onePrompt, "runtime-profile=": oneProfile,
			},
			flags: "agent-scope= cli-bin=",
		}
	}
	return nil
}

const (
	onePrompt  = "there is one prompt, and refresh-state gives the rest"
	oneProfile = "every harness gets the same answer"
)

// oldRunFlags are those of refresh-state that become the fields of a run.
var oldRunFlags = []string{"classification", "recommended-action", "progress-scope", "delivery-outcome", "delivery-batch-scale", "delivery-workspace-path", "todo-id"}

func (c *oldCall) bootstrap() error {
	if c.body != nil && !slices.ContainsFunc([]string{"objective", "domain", "goal-doc", "write-scope", "codex-app-heartbeat"}, c.has) { // connect, as we know it
		return c.ours()
	}
	if c.get("codex-app-heartbeat") == "yes" {
		return unhonoured("codex-app-heartbeat", "loopx installs no timer. Give yours the text of loopx heartbeat-prompt")
	}
	p, err := c.open()
	if err != nil {
		return err
	}
	m := importer.Bootstrap{Domain: c.get("domain"), Goal: kernel.StartGoal{
		ID: cmp.Or(c.goalID, importer.GoalID(filepath.Base(p.Root())+"-goal")), Objective: c.get("objective"),
	}}
	if c.has("write-scope") {
		m.Goal.Scope = "Write only to " + strings.Join(c.given["write-scope"], ", ")
	}
	if c.has("goal-doc") {
		m.Goal.Authority = "Primary goal document: " + c.get("goal-doc")
	}
	g, err := p.GoalAt(m.Goal.ID, false)
	if err != nil {
		return err
	}
	c.chosen = g
	action := "created"
	if about, err := view.ReadAbout(c.chosen); err == nil {
		action, m.Goal.Objective = "kept-existing", about.Objective
		c.say("goal %s is already started, and stays as it is", m.Goal.ID)
	} else if m.Goal.Objective == "" {
		return usage("the objective is missing: give it with --objective")
	}
	c.setAll(compat.JSON{
		"goal_id": m.Goal.ID, "changed": false, "registry_goal_action": action, "state_action": action,
		"registry": nil, "state_file": nil, "runtime_root": nil, "ref": c.chosen.Stored().Ref(),
		"next_commands": []string{c.chosen.Command(nextStatus), c.chosen.Command(nextDecide)},
	})
	_, err = c.then(m)
	return err
}

func (c *oldCall) registerAgent() error {
	if !c.has("agent-id") {
		return usage("the agent's id is missing: give it with --agent-id")
	}
	g, err := c.goal(engine.Selector{})
	if err != nil {
		return err
	}
	agents, err := view.ListAgents(g)
	if err != nil {
		return err
	}
	existing := words.Each(agents, func(a view.Agent) string { return a.AgentID })
	all := slices.Clone(existing)
	for _, id := range c.given["agent-id"] {
		if _, err := g.Do(c.ctx, engine.Request{Move: kernel.Register{ID: id}, DryRun: true}); err != nil {
			return err
		}
		if !slices.Contains(all, id) {
			all = append(all, id)
		} else if c.has("require-new") {
			return &engine.Refusal{Code: kernel.CodeAlreadyExists, Hint: "loopx agent list", Message: "The agent " + id + " is registered already."}
		}
	}
	fresh := all[len(existing):]
	c.setAll(compat.JSON{"goal_id": g.ID(), "registered_agents": all, "existing_agents": existing, "changed": len(fresh) > 0, "written": len(fresh) > 0 && c.has("execute")})
	for _, id := range fresh {
		if !c.has("execute") {
			c.say("would register %s; add --execute", id)
		} else if _, err := c.then(kernel.Register{ID: id}); err != nil {
			return err
		}
	}
	return nil
}

// overview runs our own command, and adds the original's view of the goal named, or else of all.
func (c *oldCall) overview(view func(goals []*engine.Goal, limit int) (compat.JSON, error), limit int) error {
	if flags := c.cmd.Flags(); flags.Changed("all") || flags.Changed("todo-id") { // which only ours has
		return c.ours()
	}
	goals, err := c.chosenOrAll(true)
	if err != nil {
		return err
	}
	switch {
	case c.chosen != nil:
		err = c.ours()
	case !c.wantsJSON(): // no one goal is meant, so each is printed
		for _, g := range goals {
			c.goalID = g.ID()
			err = cmp.Or(err, c.ours())
		}
	}
	if err != nil || !c.wantsJSON() {
		return err
	}
	keys, err := view(goals, limit)
	c.setAll(keys)
	return err
}

func (c *oldCall) history() error { return c.overview(compat.History, c.limit) }

func (c *oldCall) status() error {
	limit, err := asCount[int](cmp.Or(c.get("limit"), "3"))
	if err != nil {
		return usage("--limit: %s", err)
	}
	return c.overview(func(goals []*engine.Goal, limit int) (compat.JSON, error) {
		return compat.Status(c.ctx, goals, limit)
	}, limit)
}

func (c *oldCall) refresh() error {
	m := importer.Refresh{Run: map[string]string{}, NextAction: c.get("next-action")}
	for _, flag := range oldRunFlags {
		if c.has(flag) {
			m.Run[strings.ReplaceAll(flag, "-", "_")] = c.get(flag)
		}
	}
	g, err := c.goal(engine.Selector{})
	if err != nil {
		return err
	}
	records := len(m.Run) > 0 || m.NextAction != "" // otherwise it only reads, as ours does
	m.Run["classification"] = cmp.Or(m.Run["classification"], "state_refreshed")
	var result engine.Result
	if records {
		if result, err = g.Do(c.ctx, engine.Request{Move: m, OpID: c.turnKey(), DryRun: c.has("dry-run")}); err != nil {
			return err
		}
	}
	about, err := view.ReadAbout(g)
	if err = cmp.Or(err, c.ours()); err != nil {
		return err
	}
	next := []string{}
	for _, lesson := range about.Lessons {
		if action, found := strings.CutPrefix(lesson.Text, importer.NextAction); found {
			next = append(next, action)
		}
	}
	c.setAll(compat.JSON{
		"appended": result.Commit != "", "classification": m.Run["classification"], "generated_at": time.Now().UTC().Format(time.RFC3339), "json_path": nil,
		"recommended_action": cmp.Or(m.Run["recommended_action"], strings.Join(next, "; "), c.text("reason")),
		"state":              compat.JSON{"frontmatter": compat.JSON{"status": about.State, "objective": compat.Line(about.Objective)}, "next_action": next},
	})
	return nil
}

// turnKey makes a move count once for a --turn-instance-id.
func (c *oldCall) turnKey() string {
	if c.opID != "" || !c.has("turn-instance-id") {
		return c.opID
	}
	return c.cmd.Name() + ":" + c.get("turn-instance-id")
}

func (c *oldCall) heartbeat() error {
	wantedJSON := c.wantsJSON()
	c.json = true // so that the prompt comes back here
	err := c.ours()
	c.json, c.format = wantedJSON, ""
	if err != nil {
		return err
	}
	program := proc.Quote(cmp.Or(c.get("cli-bin"), "loopx"))
	body := strings.ReplaceAll(c.text("prompt"), "`loopx ", "`"+program+" ")
	if c.has("agent-scope") {
		body += "Keep to this scope: " + strings.Join(c.given["agent-scope"], "; ") + "\n"
	}
	command := func(name string) string {
		return program + " --format json " + name + " " + c.lastingFlags(c.chosen)
	}
	c.setAll(compat.JSON{
		"prompt": body, "task_body": body, "quota_guard_command": command("quota should-run"),
		"quota_spend_command": command("quota spend-slot --execute"), "refresh_state_command": command("refresh-state"),
	})
	for line := range strings.Lines(body) {
		c.say("%s", strings.TrimSuffix(line, "\n"))
	}
	return nil
}
