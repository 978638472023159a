package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

func (a *app) agentCommand() *cobra.Command {
	return parent("agent", "Register peers and their capabilities", a.agentRegisterCommand(), a.agentListCommand())
}

func (a *app) agentRegisterCommand() *cobra.Command {
	var m kernel.Register
	cmd := &cobra.Command{
		Use: "register ID", Short: "Make an agent known, and say what it can do", Args: atMost(1),
		Long:    "Make an agent known. An agent that needs no capability is registered by its first claim.",
		Example: "  loopx agent register alice --capability gpu --capability review",
		RunE: runs(func(ctx context.Context, args []string) error {
			m.ID = a.agentID
			if len(args) > 0 {
				m.ID = args[0]
			}
			if m.ID == "" {
				return usage("the agent's id is missing")
			}
			return a.move(ctx, engine.Selector{}, engine.Request{Move: m}, "loopx agent list")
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

func (a *app) agentListCommand() *cobra.Command {
	var limit int
	list := func(_ context.Context, g *engine.Goal) (agentList, error) {
		agents, err := view.ListAgents(g)
		v := agentList{GoalID: g.ID(), Total: len(agents)}
		v.Agents, v.Omitted = firstOf(agents, limit)
		return v, err
	}
	cmd := &cobra.Command{
		Use: "list", Short: "List the peers and what they hold", Args: cobra.NoArgs, Example: "  loopx agent list",
		RunE: reads(a, list, func(p *page, v agentList) {
			var rows [][]cell
			for _, agent := range v.Agents {
				var doing cell
				if agent.Stopped {
					doing = paint(red, "stopped")
				} else if len(agent.Holds) > 0 {
					doing = plain("holds " + strings.Join(agent.Holds, ", "))
				}
				rows = append(rows, []cell{paint(bold, agent.AgentID), plain(strings.Join(agent.Capabilities, ", ")), doing})
			}
			p.tableOr(rows, "No agent is known yet.")
			p.more(v.Omitted, "agent")
			p.next(a.chosen.Command(nextStatus))
		}),
	}
	limitFlag(cmd, &limit, 50)
	return cmd
}
