package cli

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/kernel"
)

func (a *app) rememberCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remember TEXT", Short: "Keep a lesson or decision that every brief carries", Args: atMost(1),
		Example: `  loopx remember "The integration tests need PORT=0"`,
	}
	text := operandFlag(cmd, "text", "the lesson, as `TEXT`")
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		lesson, err := text.need(args, "the text to remember")
		if err != nil {
			return err
		}
		return a.move(ctx, engine.Selector{}, engine.Request{Move: kernel.Remember{Text: lesson}}, nextDecide)
	})
	return cmd
}

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "forget ID", Short: "Drop a lesson", Args: cobra.ExactArgs(1), Example: "  loopx forget lesson_3k9f2a7c",
		RunE: runs(func(ctx context.Context, args []string) error {
			return a.move(ctx, engine.Selector{}, engine.Request{Move: kernel.Forget{ID: args[0]}}, "loopx goal show")
		}),
	}
}
