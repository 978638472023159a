package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/harness"
	"loopx/internal/hook"
	"loopx/internal/mcp"
	"loopx/internal/words"
)

func (a *app) hookCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "hook EVENT", Short: "Answer a harness's hook; setup installs it", ValidArgs: []string{"start", "stop", "tool"},
		Long: `Answer a harness's hook, whose JSON comes on standard input. It always exits 0, and on
any error lets the agent stop.

start gives the brief. stop ends the turn of a conversation that is working a goal,
and opens the next if the decision allows. tool tells which conversation made a claim,
in a harness that does not tell its tools.`,
		Example: `  echo '{"session_id": "s1"}' | loopx hook start --harness claude`,
		Args:    cobra.ArbitraryArgs,
		Run: func(cmd *cobra.Command, args []string) {
			if err := a.hook(cmd.Context(), name, args); err != nil {
				a.hookFailed(err)
			}
		},
	}
	cmd.Flags().StringVar(&name, "harness", "", "the `HARNESS` whose settings hold the hook")
	return cmd
}

// meantHook reports whether a line that could not be parsed was a hook's, which must
// exit 0 even so. An unknown flag before its name hides the command from the parser.
func meantHook(cmd *cobra.Command, args []string) bool {
	return cmd.Name() == "hook" || !cmd.HasParent() && slices.Contains(args, "hook")
}

func (a *app) hook(ctx context.Context, name string, args []string) (err error) {
	defer func() {
		if r := recover(); r != nil { // a panic exits 2, which harnesses take for "go on"
			err = fmt.Errorf("%v", r)
		}
	}()
	if len(args) != 1 || a.terminal {
		return errors.New("it takes one event, and a harness's JSON on standard input: loopx hook --help")
	}
	answer, err := hook.Call{Event: args[0], Harness: name, Dir: a.dir, AgentID: a.agentID, GoalID: a.goalID, Env: a.env, In: a.in}.Answer(ctx)
	if err == nil {
		_, err = a.out.Write(answer)
	}
	return err
}

func (a *app) hookFailed(err error) {
	fmt.Fprintf(a.err, "loopx hook: %s\n", words.Inert(engine.RefusedBy(err).Error))
}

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

// explain gives an error as a refusal. Inside a harness, a .git that cannot be
// written is as a rule its sandbox's doing.
func (a *app) explain(err error) *engine.Refusal {
	no := *engine.Explain(err)
	switch inside, _ := harness.Detect(a.getenv, a.terminal); {
	case no.Code != engine.CodeReadOnly:
	case inside == "codex":
		no.Message += " Codex's sandbox keeps .git read-only. Reads work here; make moves with loopx's MCP tools (todo_claim, todo_complete …)," +
			" which write from outside it. If you have none, ask the person to run this in their own terminal, and to restart Codex."
		no.Hint = "loopx setup codex"
	case inside != "":
		no.Message += " If a sandbox is the cause, make moves with loopx's MCP tools, which write from outside it."
	}
	return &no
}
