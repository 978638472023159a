package runcmd

import (
	"cmp"
	"context"
	"fmt"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/runner"
	"loopx/internal/text/words"
)

// closing is a run's summary, and what is doubtful as it ends: in its goal, or in each that it worked on.
type closing struct {
	runner.Summary
	view.Doubted
	Goals []closedGoal `json:"goals,omitempty"`
}

type closedGoal struct {
	runner.Worked
	view.Doubted
}

func showEnd(ctx context.Context, a *app.State, s runner.Summary) error {
	end, next := closing{Summary: s}, "loopx goal list"
	if g := a.Chosen; s.GoalID != "" {
		end.Doubted = view.Closing(ctx, g)
		switch {
		case s.Decision.GateID != "":
			next = g.Command("loopx gate show " + s.Decision.GateID)
		case s.Branch != "":
			next = "git log --stat HEAD.." + s.Branch
		default:
			next = g.Command(app.NextStatus)
		}
	}
	for _, worked := range s.Goals {
		g, err := a.Project.Goal(engine.Selector{ID: worked.GoalID})
		if err != nil {
			return err
		}
		doubted := view.Closing(ctx, g)
		end.DoubtfulTodos += doubted.DoubtfulTodos
		end.Goals = append(end.Goals, closedGoal{worked, doubted})
	}
	return a.Show(end, func(p *page.Page) {
		if s.GoalID != "" {
			renderDoubts(p, "", end.Doubted)
		}
		for _, g := range end.Goals {
			renderDoubts(p, "["+g.GoalID+"] ", g.Doubted)
		}
		renderSummary(p, s)
		p.Next(next)
	})
}

func renderDoubts(p *page.Page, lead string, v view.Doubted) {
	if v.DoubtfulTodos > 0 {
		p.Warn(lead + v.Caveat())
	}
	for _, line := range v.Lines() {
		p.Warn(lead + line)
	}
}

// amounts tells tokens and cost, where there are any.
func amounts(tokens int64, cost float64) (text string) {
	if tokens > 0 {
		text += fmt.Sprintf(", %d tokens", tokens)
	}
	if cost > 0 {
		text += fmt.Sprintf(", $%.2f", cost)
	}
	return text
}

func renderSummary(p *page.Page, s runner.Summary) {
	var f page.Fields
	f.Add("Stopped", s.Reason)
	f.Add("Turns", fmt.Sprintf("%d, with %s done and %s spent%s", s.Turns, words.Count(s.Outcomes[turn.Done], "todo"), words.Count(s.Spent, "slot"), amounts(s.Tokens, s.Cost)))
	f.Add("Goals", words.Each(s.Goals, func(g runner.Worked) string {
		return fmt.Sprintf("%s: %s done in %s. %s", cmp.Or(g.Branch, g.GoalID), words.Count(g.Done, "todo"), words.Count(g.Turns, "turn"), g.Decision.Reason)
	})...)
	if t := s.LastFailure; t != nil {
		show := "loopx todo show " + t.TodoID + " --private"
		if s.GoalID == "" {
			show += " --goal-id " + t.GoalID
		}
		f.Add("Last failure", t.Summary, show)
	}
	f.Add("Run again", page.When(s.WakeAt))
	f.Add("Branch", s.Branch)
	p.Table(f)
}
