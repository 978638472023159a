package goalcmd

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/kernel"
)

// Remember returns the command "loopx remember".
func Remember(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "remember TEXT", Short: "Keep a lesson or decision that every brief carries", Args: arg.AtMost(1),
		Example: `  loopx remember "The integration tests need PORT=0"`,
	}
	text := arg.NewOperand(cmd, "text", "the lesson, as `TEXT`")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		lesson, err := text.Need(args, "the text to remember")
		if err != nil {
			return err
		}
		return a.Move(ctx, engine.Selector{}, engine.Request{Move: kernel.Remember{Text: lesson}}, app.NextDecide)
	})
	return cmd
}

// Forget returns the command "loopx forget".
func Forget(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "forget ID", Short: "Drop a lesson", Args: cobra.ExactArgs(1), Example: "  loopx forget lesson_3k9f2a7c",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			return a.Move(ctx, engine.Selector{}, engine.Request{Move: kernel.Forget{ID: args[0]}}, "loopx goal show")
		}),
	}
}
