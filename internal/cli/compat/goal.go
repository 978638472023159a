package compat

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	noScan   = "loopx checks text as it is written, and scans nothing here. Run loopx check"
	noMirror = "there is no global registry"
)

func goalCommand(name string) *command {
	switch name {
	case "bootstrap", "connect":
		return &command{
			flags: "objective= domain= goal-doc= write-scope= codex-app-heartbeat= dry-run", run: (*call).bootstrap,
			moot: map[string]string{"no-onboarding-scan": "nothing is scanned", "no-global-sync": noMirror, "preserve-todos": "todos are always kept"},
			refused: map[string]string{
				"state-file=": "state is kept in git. To bring such a file in, run loopx import",
				"force":       "a goal is never overwritten. Use loopx goal edit, or another --goal-id",
			},
		}
	case "register-agent":
		return &command{flags: "agent-id= require-new execute", run: (*call).registerAgent}
	case "status":
		return &command{flags: "limit=", refused: map[string]string{"scan-root=": noScan, "scan-path=": noScan}, run: (*call).status}
	case "history":
		return &command{run: (*call).history}
	case "refresh-state":
		return &command{
			flags: strings.Join(runFlags, "= ") + "= next-action= turn-instance-id= dry-run", run: (*call).refresh,
			moot: map[string]string{"no-global-sync": noMirror},
		}
	case "heartbeat-prompt":
		return &command{
			run: (*call).heartbeat,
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

// runFlags are those of refresh-state that become the fields of a run.
var runFlags = []string{"classification", "recommended-action", "progress-scope", "delivery-outcome", "delivery-batch-scale", "delivery-workspace-path", "todo-id"}

func (c *call) bootstrap() error {
	if c.body != nil && !slices.ContainsFunc([]string{"objective", "domain", "goal-doc", "write-scope", "codex-app-heartbeat"}, c.has) { // connect, as we know it
		return c.ours()
	}
	if c.get("codex-app-heartbeat") == "yes" {
		return unhonoured("codex-app-heartbeat", "loopx installs no timer. Give yours the text of loopx heartbeat-prompt")
	}
	p, err := c.Open()
	if err != nil {
		return err
	}
	m := importer.Bootstrap{Domain: c.get("domain"), Goal: kernel.StartGoal{
		ID: cmp.Or(c.GoalID, importer.GoalID(filepath.Base(p.Root())+"-goal")), Objective: c.get("objective"),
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
	c.Chosen = g
	action := "created"
	if about, err := view.ReadAbout(c.Chosen); err == nil {
		action, m.Goal.Objective = "kept-existing", about.Objective
		c.say("goal %s is already started, and stays as it is", m.Goal.ID)
	} else if m.Goal.Objective == "" {
		return app.Usage("the objective is missing: give it with --objective")
	}
	c.setAll(object{
		"goal_id": m.Goal.ID, "changed": false, "registry_goal_action": action, "state_action": action,
		"registry": nil, "state_file": nil, "runtime_root": nil, "ref": c.Chosen.Stored().Ref(),
		"next_commands": []string{c.Chosen.Command(app.NextStatus), c.Chosen.Command(app.NextDecide)},
	})
	_, err = c.then(m)
	return err
}

func (c *call) registerAgent() error {
	if !c.has("agent-id") {
		return app.Usage("the agent's id is missing: give it with --agent-id")
	}
	g, err := c.Goal(engine.Selector{})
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
			return kernel.Refuse(kernel.CodeAlreadyExists, "loopx agent list", "The agent %s is registered already.", id)
		}
	}
	fresh := all[len(existing):]
	c.setAll(object{"goal_id": g.ID(), "registered_agents": all, "existing_agents": existing, "changed": len(fresh) > 0, "written": len(fresh) > 0 && c.has("execute")})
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
func (c *call) overview(view func(goals []*engine.Goal, limit int) (object, error), limit int) error {
	if flags := c.cmd.Flags(); flags.Changed("all") || flags.Changed("todo-id") { // which only ours has
		return c.ours()
	}
	goals, err := c.ChosenOrAll(true)
	if err != nil {
		return err
	}
	switch {
	case c.Chosen != nil:
		err = c.ours()
	case !c.WantsJSON(): // no one goal is meant, so each is printed
		for _, g := range goals {
			c.GoalID = g.ID()
			err = cmp.Or(err, c.ours())
		}
	}
	if err != nil || !c.WantsJSON() {
		return err
	}
	keys, err := view(goals, limit)
	c.setAll(keys)
	return err
}

func (c *call) history() error { return c.overview(historyJSON, c.limit) }

func (c *call) status() error {
	limit, err := arg.Count[int](cmp.Or(c.get("limit"), "3"))
	if err != nil {
		return app.Usage("--limit: %s", err)
	}
	return c.overview(func(goals []*engine.Goal, limit int) (object, error) {
		return statusJSON(c.ctx, goals, limit)
	}, limit)
}

func (c *call) refresh() error {
	m := importer.Refresh{Run: map[string]string{}, NextAction: c.get("next-action")}
	for _, flag := range runFlags {
		if c.has(flag) {
			m.Run[strings.ReplaceAll(flag, "-", "_")] = c.get(flag)
		}
	}
	g, err := c.Goal(engine.Selector{})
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
	c.setAll(object{
		"appended": result.Commit != "", "classification": m.Run["classification"], "generated_at": time.Now().UTC().Format(time.RFC3339), "json_path": nil,
		"recommended_action": cmp.Or(m.Run["recommended_action"], strings.Join(next, "; "), c.text("reason")),
		"state":              object{"frontmatter": object{"status": about.State, "objective": page.OneLine(about.Objective)}, "next_action": next},
	})
	return nil
}

// turnKey makes a move count once for a --turn-instance-id.
func (c *call) turnKey() string {
	if c.OpID != "" || !c.has("turn-instance-id") {
		return c.OpID
	}
	return c.cmd.Name() + ":" + c.get("turn-instance-id")
}

func (c *call) heartbeat() error {
	wantedJSON := c.WantsJSON()
	c.JSON = true // so that the prompt comes back here
	err := c.ours()
	c.JSON, c.Format = wantedJSON, ""
	if err != nil {
		return err
	}
	program := proc.Quote(cmp.Or(c.get("cli-bin"), "loopx"))
	body := strings.ReplaceAll(c.text("prompt"), "`loopx ", "`"+program+" ")
	if c.has("agent-scope") {
		body += "Keep to this scope: " + strings.Join(c.given["agent-scope"], "; ") + "\n"
	}
	command := func(name string) string {
		return program + " --format json " + name + " " + c.LastingFlags(c.Chosen)
	}
	c.setAll(object{
		"prompt": body, "task_body": body, "quota_guard_command": command("quota should-run"),
		"quota_spend_command": command("quota spend-slot --execute"), "refresh_state_command": command("refresh-state"),
	})
	for line := range strings.Lines(body) {
		c.say("%s", strings.TrimSuffix(line, "\n"))
	}
	return nil
}
