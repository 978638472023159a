package runcmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
)

// heartbeat holds no state, so a scheduler can keep it for ever. FLAGS name the goal.
const heartbeat = `Take one turn of the loopx goal GOAL.
1. Run ` + "`loopx run FLAGS`" + `, which does the checks that are due and starts no agent.
2. Run ` + "`loopx quota should-run FLAGS`" + `. If it says No, reply with its reason in one line and stop.
3. Run ` + "`loopx todo claim FLAGS`, then `loopx refresh-state FLAGS`" + `, and do one bounded step of that todo, within the brief's authority.
4. Write back with ` + "`loopx todo complete` or `loopx todo update`. If only a person can decide, ask with `loopx gate add`" + `.
5. Run ` + "`loopx quota spend-slot FLAGS`" + ` and stop.
`

type heartbeatJSON struct {
	GoalID string `json:"goal_id"`
	Prompt string `json:"prompt"`
}

// Heartbeat returns the command "loopx heartbeat-prompt".
func Heartbeat(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "heartbeat-prompt", Short: "Print the prompt for a harness's own scheduler", Args: cobra.NoArgs,
		Long: `Print a short prompt that takes one turn of the goal, for a harness's own scheduler.
It stays the same as the goal goes on, since the agent asks loopx for all that changes.`,
		Example: "  loopx heartbeat-prompt",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (heartbeatJSON, error) {
			return heartbeatJSON{g.ID(), strings.NewReplacer("GOAL", g.ID(), "FLAGS", a.LastingFlags(g)).Replace(heartbeat)}, nil
		}, func(p *page.Page, v heartbeatJSON) { p.WriteString(v.Prompt) }),
	}
}
