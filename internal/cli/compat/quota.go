package compat

import (
	"cmp"
	"slices"
	"time"

	"loopx/internal/cli/app"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

func quotaCommand(name string) *command {
	switch name {
	case "quota should-run":
		return &command{
			run:  (*call).shouldRun,
			moot: map[string]string{"runtime-profile=": oneProfile, "turn-instance-id=": "asking changes nothing"},
			refused: map[string]string{
				"available-capability=": "capabilities belong to an agent. Give them with loopx agent register --capability",
				"turn-envelope":         "there is one form of the answer. Run loopx refresh-state for more",
				"scan-root=":            noScan,
			},
		}
	case "quota spend-slot":
		return &command{
			flags: "slots= todo-id= turn-instance-id= execute", run: (*call).spend,
			moot: map[string]string{"source=": "every turn is counted alike"}, refused: map[string]string{"scan-root=": noScan},
		}
	}
	return nil
}

func (c *call) shouldRun() error {
	err := c.ours()
	var d view.Decision
	if c.into(&d) {
		c.setAll(decisionJSON(d))
	}
	return err
}

func (c *call) spend() error {
	if c.has("slots") && c.get("slots") != "1" {
		return unhonoured("slots", "a turn spends one slot, or none if it achieved nothing")
	}
	g, err := c.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	before, err := view.ReadSpending(g)
	if err != nil {
		return err
	}
	own := slices.IndexFunc(before.OpenTurns, func(t view.OpenTurn) bool { return t.AgentID == g.Project().Actor().ID })
	if c.has("todo-id") && own >= 0 && before.OpenTurns[own].TodoID != c.get("todo-id") {
		return kernel.Refuse(kernel.CodeNotClaimed, app.NextSpend, "The open turn is on %s, which is not the --todo-id.", before.OpenTurns[own].TodoID)
	}
	// A bare spend-slot is ours, and spends. With the original's flags it previews, as that did.
	c.OpID = c.turnKey()
	if !c.has("execute") && (c.has("slots") || c.has("source") || c.has("todo-id") || c.has("turn-instance-id")) {
		err = c.cmd.Flags().Set("dry-run", "true")
	}
	if err = cmp.Or(err, c.ours()); err != nil {
		return err
	}
	after, err := view.ReadSpending(g)
	slots := 0
	if c.text("spent") == "true" {
		slots = 1
	}
	c.setAll(object{
		"slots": slots, "generated_at": time.Now().UTC().Format(time.RFC3339), "would_throttle": after.Exhausted != "",
		"before": quotaJSON(before.Quota), "after": quotaJSON(after.Quota),
	})
	return err
}
