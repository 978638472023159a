package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// What a brief is for depends on whether the conversation was at work on it.
const (
	atWork    = "You are working this loopx goal. Go on with it, as the loopx skill says.\n\n"
	bystander = "loopx tracks a goal in this repository. Work on it, with the loopx skill, only if the person asks you to.\n\n"
	several   = "loopx tracks several goals in this repository. Work on one only if the person asks you to:\n" +
		"use the loopx skill, and begin with `loopx refresh-state --goal-id ID`.\n\n"
)

// listedGoals is how many goals a start names.
const listedGoals = 8

// start gives the brief to a conversation that is new, resumed or compacted. It makes no move.
func (c *call) start(ctx context.Context) (reply, error) {
	r, err := c.introduce(ctx)
	if r.Context != "" && c.input.Source == "clear" && c.from.Hooks.DeafAtClear {
		err = c.caller.RecordIn(c.repo).OweBrief()
	}
	return r, err
}

// prompt gives the brief that a conversation did not hear at its start.
func (c *call) prompt(ctx context.Context) (reply, error) {
	if !c.caller.RecordIn(c.repo).TakeOwedBrief() {
		return reply{}, nil
	}
	return c.introduce(ctx)
}

func (c *call) introduce(ctx context.Context) (reply, error) {
	if _, w := c.loadWork(); w != nil && (w.Conversation != "" || w.Session != "") {
		if g, err := c.openGoal(w); err == nil {
			defer g.Project().Close()
			if r, err := brief(ctx, g, atWork); err != nil || r != (reply{}) {
				return r, err
			}
		}
	}
	id := c.caller.ID
	if c.from.Conversation.HooksOnly {
		id = ""
	}
	p, err := c.open(cmp.Or(c.repo.WorkTree, c.repo.GitDir), cmp.Or(c.AgentID, c.caller.Name, c.caller.Harness), id)
	if err != nil {
		return reply{}, err
	}
	defer p.Close()
	g, err := p.Goal(engine.Selector{ID: c.GoalID})
	if err == nil {
		return brief(ctx, g, bystander)
	}
	switch engine.Explain(err).Code {
	case kernel.CodeStateMissing:
		return reply{}, nil
	case engine.CodeGoalAmbiguous:
		return listGoals(p)
	}
	return reply{}, err
}

// brief says nothing of a goal that has ended.
func brief(ctx context.Context, g *engine.Goal, preface string) (reply, error) {
	b, err := view.ReadBrief(ctx, g)
	if err != nil || !b.GoalState.Ongoing() {
		return reply{}, err
	}
	return reply{Context: preface + b.String()}, nil
}

func listGoals(p *engine.Project) (reply, error) {
	goals, err := p.Goals()
	var lines []string
	for _, g := range goals {
		if len(lines) == listedGoals {
			lines = append(lines, "- … and maybe more: loopx goal list\n")
			break
		}
		if about, err := view.ReadAbout(g); err == nil && about.State.Ongoing() {
			lines = append(lines, fmt.Sprintf("- %s (%s): %s\n", g.ID(), about.State, words.Line(about.Objective, 200)))
		}
	}
	if len(lines) == 0 {
		return reply{}, err
	}
	return reply{Context: several + strings.Join(lines, "")}, err
}
