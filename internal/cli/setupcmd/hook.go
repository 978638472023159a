package setupcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/engine/view"
	"loopx/internal/harness/hook"
	"loopx/internal/text/words"
)

// Hook returns the command "loopx hook".
func Hook(a *app.State) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "hook EVENT", Short: "Answer a harness's hook; setup installs it", ValidArgs: []string{"start", "prompt", "stop", "tool"},
		Long: `Answer a harness's hook, whose JSON comes on standard input. It always exits 0, and on
any error lets the agent stop.

start gives the brief, and prompt does where the harness dropped it after a /clear.
stop ends the turn of a conversation that is working a goal, and opens the next if the
decision allows. tool tells which conversation made a claim, in a harness that does not
tell its tools.`,
		Example: `  echo '{"session_id": "s1"}' | loopx hook start --harness claude`,
		Args:    cobra.ArbitraryArgs,
		Run: func(cmd *cobra.Command, args []string) {
			if err := answerHook(cmd.Context(), a, name, args); err != nil {
				HookFailed(a, err)
			}
		},
	}
	cmd.Flags().StringVar(&name, "harness", "", "the `HARNESS` whose settings hold the hook")
	return cmd
}

// MeantHook reports whether a line that could not be parsed was a hook's, which must
// exit 0 even so. An unknown flag before its name hides the command from the parser.
func MeantHook(cmd *cobra.Command, args []string) bool {
	// An unknown flag takes the next word as its value, so "--x hook stop" is read as the command stop.
	at := slices.Index(args, "hook")
	return cmd.Name() == "hook" || at >= 0 && (!cmd.HasParent() || cmd.Parent() == cmd.Root() && at < slices.Index(args, cmd.Name()))
}

func answerHook(ctx context.Context, a *app.State, name string, args []string) (err error) {
	defer func() {
		if r := recover(); r != nil { // a panic exits 2, which harnesses take for "go on"
			err = fmt.Errorf("%v", r)
		}
	}()
	if len(args) != 1 || a.Terminal {
		return errors.New("it takes one event, and a harness's JSON on standard input: loopx hook --help")
	}
	answer, err := hook.Call{Event: args[0], Harness: name, Dir: a.Dir, AgentID: a.AgentID, GoalID: a.GoalID, Env: a.Env, In: a.In}.Answer(ctx)
	if err == nil {
		_, err = a.Out.Write(answer)
	}
	return err
}

// HookFailed prints the error of a hook, which still exits 0.
func HookFailed(a *app.State, err error) {
	fmt.Fprintf(a.Err, "loopx hook: %s\n", words.Inert(view.RefusedBy(err).Error))
}
