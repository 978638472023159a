package runcmd

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine/notify"
	"loopx/internal/text/redact"
)

// Notify returns the command "loopx notify".
func Notify(a *app.State) *cobra.Command {
	var remove, test bool
	cmd := &cobra.Command{
		Use: "notify [CMD]", Short: "Have a command run when you are needed (owner)", Args: arg.AtMost(1),
		Long: `Set the shell command that is run once when a gate opens, a quota runs out or a goal
completes. It gets the event as JSON on standard input, its name in LOOPX_EVENT and
one line about it in LOOPX_TEXT. It is kept in this clone only, so it may hold a
webhook's address. With no argument, show the command.`,
		Example: `  loopx notify 'notify-send loopx "$LOOPX_TEXT"' --test
  loopx notify 'curl -sf --json @- "$WEBHOOK_URL"'
  loopx notify --remove`,
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if remove && len(args) > 0 {
				return app.Usage("--remove takes no command")
			}
			p, err := a.Open()
			if err == nil && (remove || len(args) > 0) {
				err = notify.Set(ctx, p, cmp.Or(args...))
			}
			if err == nil && test {
				err = notify.Test(ctx, p)
			}
			if err != nil {
				return err
			}
			n := notify.Read(p)
			n.Command = redact.Mask(n.Command)
			if !p.Actor().IsOwner() && n.Command != "" {
				n = notify.Notifier{Command: "(set by the owner)"}
			}
			return a.Show(n, func(p *page.Page) { renderNotifier(p, n, test) })
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "run no command any more")
	cmd.Flags().BoolVar(&test, "test", false, "run it now, with an event named test")
	cmd.MarkFlagsMutuallyExclusive("remove", "test")
	return cmd
}

func renderNotifier(p *page.Page, n notify.Notifier, tested bool) {
	if n.Command == "" {
		p.Line("No command is set.")
		p.Next(`loopx notify "<command>"`)
		return
	}
	var f page.Fields
	f.Add("Command", n.Command)
	f.Add("Last failure", n.LastFailure)
	p.Table(f)
	if tested {
		p.Done("it ran")
	} else {
		p.Next("loopx notify --test")
	}
}
