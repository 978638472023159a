package statuscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/report/packet"
)

type packetOptions struct {
	as    string
	since packet.Since
	// last says to begin where the actor's last packet ended.
	last  bool
	limit int
}

// Packet returns the command "loopx review-packet".
func Packet(a *app.State) *cobra.Command {
	var o packetOptions
	cmd := &cobra.Command{
		Use: "review-packet", Short: "Sum up a goal for someone to review", Args: cobra.NoArgs,
		Long: `Print the risks, the decisions wanted, what got done and how sure that is, what is left,
the spend and what changed. The HTML is one file that loads nothing. No form of it holds
private notes, command output, an uncommitted file's content or a home directory's path.`,
		Example: `  loopx review-packet --since 12h
  loopx review-packet --since last --as markdown
  loopx review-packet --as html > review.html`,
		RunE: app.Runs(func(ctx context.Context, _ []string) error { return makePacket(ctx, a, o) }),
	}
	cmd.Flags().Var(arg.Choice(&o.as, "text", "markdown", "html", "json"), "as", "print `text|markdown|html|json`")
	cmd.Flags().Var(arg.Value{Kind: "value", Parse: o.setSince}, "since",
		"begin at `WHEN`: 12h ago, a date, an RFC 3339 time, or \"last\" for your last packet (default the goal's start)")
	arg.Limit(cmd, &o.limit, 20)
	return cmd
}

func (o *packetOptions) setSince(text string) error {
	o.last = strings.EqualFold(text, "last")
	if o.last {
		return nil
	}
	var err error
	o.since.Time, err = arg.Past(text)
	if errors.Is(err, arg.ErrNoTime) {
		return errors.New(`give a span such as 12h, a date such as 2026-03-01, an RFC 3339 time, or "last"`)
	}
	return err
}

func makePacket(ctx context.Context, a *app.State, o packetOptions) error {
	if a.WantsJSON() && o.as != "" && o.as != "json" {
		return app.Usage("choose JSON or --as %s, not both", o.as)
	}
	a.JSON = a.JSON || o.as == "json"
	g, err := a.Goal(engine.Selector{})
	if err != nil {
		return err
	}
	mark := packet.MarkOf(g)
	if o.last {
		o.since = mark.Since()
	}
	p, err := packet.Make(ctx, g, o.since, o.limit)
	if err != nil {
		return err
	}
	if err := printPacket(a, p, o.as); err != nil {
		return err
	}
	for _, n := range p.Decisions {
		g.NoteShown(n.Glance)
	}
	if err := mark.Set(p); err != nil && o.last {
		fmt.Fprintf(a.Err, "loopx: the next packet will repeat this one, since its end could not be noted: %s\n", err)
	}
	return nil
}

func printPacket(a *app.State, p *packet.Packet, as string) (err error) {
	var text string
	switch {
	case a.WantsJSON():
		return a.WriteJSON(true, p)
	case as == "markdown":
		text = p.Markdown()
	case as == "html":
		text, err = p.HTML()
	default:
		text = p.Text()
	}
	if err == nil {
		_, err = io.WriteString(a.Out, text)
	}
	return err
}
