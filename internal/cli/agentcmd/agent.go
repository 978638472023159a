// Package agentcmd has the commands that register a goal's agents and exchange messages with them.
package agentcmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Agent returns the command "loopx agent".
func Agent(a *app.State) *cobra.Command {
	return app.Parent("agent", "Register peers and their capabilities", agentRegisterCommand(a), agentListCommand(a))
}

func agentRegisterCommand(a *app.State) *cobra.Command {
	var m kernel.Register
	cmd := &cobra.Command{
		Use: "register ID", Short: "Make an agent known, and say what it can do", Args: arg.AtMost(1),
		Long:    "Make an agent known. An agent that needs no capability is registered by its first claim.",
		Example: "  loopx agent register alice --capability gpu --capability review",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			m.ID = a.AgentID
			if len(args) > 0 {
				m.ID = args[0]
			}
			if m.ID == "" {
				return app.Usage("the agent's id is missing")
			}
			return a.Move(ctx, engine.Selector{}, engine.Request{Move: m}, "loopx agent list")
		}),
	}
	cmd.Flags().StringSliceVar(&m.Capabilities, "capability", nil, "add the capability `NAME`")
	cmd.Flags().StringSliceVar(&m.Drop, "drop", nil, "take away the capability `NAME`")
	return cmd
}

type agentList struct {
	GoalID  string       `json:"goal_id"`
	Agents  []view.Agent `json:"agents"`
	Total   int          `json:"total"`
	Omitted int          `json:"omitted"`
}

func agentListCommand(a *app.State) *cobra.Command {
	var limit int
	list := func(_ context.Context, g *engine.Goal) (agentList, error) {
		agents, err := view.ListAgents(g)
		v := agentList{GoalID: g.ID(), Total: len(agents)}
		v.Agents, v.Omitted = page.FirstOf(agents, limit)
		return v, err
	}
	cmd := &cobra.Command{
		Use: "list", Short: "List the peers and what they hold", Args: cobra.NoArgs, Example: "  loopx agent list",
		RunE: app.Reads(a, list, func(p *page.Page, v agentList) {
			var rows [][]page.Cell
			for _, agent := range v.Agents {
				var doing page.Cell
				if agent.Stopped {
					doing = page.Paint(page.Red, "stopped")
				} else if len(agent.Holds) > 0 {
					doing = page.Plain("holds " + strings.Join(agent.Holds, ", "))
				}
				rows = append(rows, []page.Cell{page.Paint(page.Bold, agent.AgentID), page.Plain(strings.Join(agent.Capabilities, ", ")), doing})
			}
			p.TableOr(rows, "No agent is known yet.")
			p.More(v.Omitted, "agent")
			p.Next(a.Chosen.Command(app.NextStatus))
		}),
	}
	arg.Limit(cmd, &limit, 50)
	return cmd
}
