package cli

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

func (a *app) messageCommand() *cobra.Command {
	return parent("message", "Steer the agents in words, and read their replies", a.messageSendCommand(), a.messageListCommand())
}

func (a *app) messageSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send TEXT", Short: "Add a message to the goal's thread", Args: atMost(1),
		Long: `Every brief carries the owner's latest messages, and an agent replies with the same
command. A message approves nothing and spends no quota.`,
		Example: `  loopx message send "Keep the old endpoint working until March"
  loopx message send "Understood: I will add a shim" --agent-id alice`,
	}
	operand := operandFlag(cmd, "text", "the message, as `TEXT`")
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		text, err := operand.need(args, "the message")
		if err != nil {
			return err
		}
		return a.move(ctx, engine.Selector{}, engine.Request{Move: kernel.SendMessage{Text: text}}, "loopx message list")
	})
	return cmd
}

func (a *app) messageListCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "Show the end of the goal's thread", Args: cobra.NoArgs,
		Example: "  loopx message list --limit 5",
	}
	limitFlag(cmd, &limit, 10)
	cmd.RunE = reads(a, func(_ context.Context, g *engine.Goal) (view.MessageList, error) { return view.ListMessages(g, limit) },
		func(p *page, list view.MessageList) {
			if list.Total == 0 {
				p.line("There is no message yet.")
			}
			p.more(list.Omitted, "message")
			for _, m := range list.Messages {
				p.cells(paint(dim, when(m.At)), plain(m.String()))
			}
			p.next(a.chosen.Command(`loopx message send "<your words>"`))
		})
	return cmd
}
