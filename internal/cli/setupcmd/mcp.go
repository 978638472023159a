package setupcmd

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/harness"
	"loopx/internal/harness/mcp"
	"loopx/internal/harness/setup"
)

// MCP returns the command "loopx mcp". The server gives release as its version.
func MCP(a *app.State, release string) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve an agent's moves over MCP, on standard input and output", Args: cobra.NoArgs,
		Long: `Serve an agent's moves as MCP tools, and the brief as the resource loopx://brief.
The server is never the owner. It runs outside the agent's sandbox, so it takes an agent's
commands only where it can keep them in as tight a one, or once the owner has said:
loopx setup --allow-commands.`,
		Example: "  loopx mcp --harness codex\n  loopx mcp --agent-id alice --project ~/src/parser",
		RunE: app.Runs(func(ctx context.Context, _ []string) error {
			if name != "" && !harness.Known(name) {
				return app.Usage("there is no harness %q: name any other client with --agent-id", name)
			}
			// Inside the project, hints need not say where that is. Each call reports a bad directory.
			if a.Dir != "" && os.Chdir(a.Dir) == nil {
				a.Dir = ""
			}
			server := mcp.Server{Harness: name, Dir: a.Dir, AgentID: a.AgentID, GoalID: a.GoalID, Env: a.Env, Version: release}
			server.ApprovedByHints = hasEarlierServer(a, name)
			return server.Serve(ctx, a.In, a.Out)
		}),
	}
	cmd.Flags().StringVar(&name, "harness", "", "the `HARNESS` that starts the server")
	return cmd
}

// hasEarlierServer reports whether a harness starts the server by the entry that an earlier setup wrote.
func hasEarlierServer(a *app.State, name string) bool {
	for _, h := range setup.Harnesses() {
		if h.Name != name {
			continue
		}
		for _, user := range []bool{false, true} {
			if scope, err := scopeOf(a, user); err == nil && scope.HasEarlierServer(h) {
				return true
			}
		}
	}
	return false
}
