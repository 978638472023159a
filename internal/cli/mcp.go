package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"loopx/internal/harness"
	"loopx/internal/harness/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve an agent's moves over MCP, on standard input and output", Args: cobra.NoArgs,
		Long: `Serve an agent's moves as MCP tools, and the brief as the resource loopx://brief.
The server is never the owner. It runs outside the agent's sandbox, so it neither takes
nor runs an agent's commands until the owner says: loopx setup --allow-commands.`,
		Example: "  loopx mcp --harness codex\n  loopx mcp --agent-id alice --project ~/src/parser",
		RunE: runs(func(ctx context.Context, _ []string) error {
			if name != "" && !harness.Known(name) {
				return usage("there is no harness %q: name any other client with --agent-id", name)
			}
			// Inside the project, hints need not say where that is. Each call reports a bad directory.
			if a.dir != "" && os.Chdir(a.dir) == nil {
				a.dir = ""
			}
			return mcp.Server{Harness: name, Dir: a.dir, AgentID: a.agentID, GoalID: a.goalID, Env: a.env, Version: release()}.Serve(ctx, a.in, a.out)
		}),
	}
	cmd.Flags().StringVar(&name, "harness", "", "the `HARNESS` that starts the server")
	return cmd
}
