package agentcmd

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Message returns the command "loopx message".
func Message(a *app.State) *cobra.Command {
	return app.Parent("message", "Steer the agents in words, and read their replies", messageSendCommand(a), messageListCommand(a))
}

func messageSendCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "send TEXT", Short: "Add a message to the goal's thread", Args: arg.AtMost(1),
		Long: `Every brief carries the owner's latest messages, and an agent replies with the same
command. A message approves nothing and spends no quota.

With --wake, your words get a turn of their own and a reply, even if no todo is ready.
That turn comes first, and is like any other: it spends a slot, and waits for a pause,
the quota, or a gate on the whole goal.`,
		Example: `  loopx message send "Keep the old endpoint working until March"
  loopx message send "Why is the migration blocked?" --wake
  loopx message send "Understood: I will add a shim" --agent-id alice`,
	}
	operand := arg.NewOperand(cmd, "text", "the message, as `TEXT`")
	wake := cmd.Flags().Bool("wake", false, "have one agent take a turn to reply (owner)")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		text, err := operand.Need(args, "the message")
		if err != nil {
			return err
		}
		return a.Move(ctx, engine.Selector{}, engine.Request{Move: kernel.SendMessage{Text: text, Wake: *wake}}, app.NextDecide)
	})
	return cmd
}

func messageListCommand(a *app.State) *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "Show the end of the goal's thread", Args: cobra.NoArgs,
		Example: "  loopx message list --limit 5",
	}
	arg.Limit(cmd, &limit, 10)
	cmd.RunE = app.Reads(a, func(_ context.Context, g *engine.Goal) (view.MessageList, error) { return view.ListMessages(g, limit) },
		func(p *page.Page, list view.MessageList) {
			if list.Total == 0 {
				p.Line("There is no message yet.")
			}
			p.More(list.Omitted, "message")
			for _, m := range list.Messages {
				p.Cells(page.Paint(page.Dim, page.When(m.At)), page.Plain(m.String()))
			}
			p.Next(a.Chosen.Command(`loopx message send "<your words>"`))
		})
	return cmd
}
