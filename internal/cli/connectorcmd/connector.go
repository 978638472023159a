// Package connectorcmd has the commands that bring outside numbers into a goal and act on them.
package connectorcmd

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/engine/effect"
	"loopx/internal/engine/view"
)

const nextConnectors = "loopx connector list"

// Connector returns the command "loopx connector".
func Connector(a *app.State) *cobra.Command {
	return app.Parent("connector", "Follow values in outside systems",
		addCommand(a), syncCommand(a), listCommand(a), showCommand(a),
		whenCommand(a), reportCommand(a), sendCommand(a), removeCommand(a))
}

// pairs makes a flag that takes NAME=TEXT, any number of times.
func pairs(add func(name, text string)) arg.Value {
	return arg.Value{Kind: "pair", Parse: func(typed string) error {
		name, text, found := strings.Cut(typed, "=")
		if !found {
			return errors.New("give a name, then = and what it stands for")
		}
		add(strings.TrimSpace(name), strings.TrimSpace(text))
		return nil
	}}
}

// locate returns the path of a file that lies where the user stands, or else in the project.
func locate(a *app.State, name string) string {
	if _, err := os.Lstat(name); err == nil || a.Dir == "" {
		if path, err := filepath.Abs(name); err == nil {
			return path
		}
	}
	if path, err := filepath.Abs(filepath.Join(a.Dir, name)); err == nil && !filepath.IsAbs(name) {
		return path
	}
	return name
}

func addCommand(a *app.State) *cobra.Command {
	var m connector.Add
	cmd := &cobra.Command{
		Use: "add NAME (--file PATH | --url URL | --command CMD) --value NAME=SELECTOR...", Short: "Name a source, and the values to take from it", Args: cobra.ExactArgs(1),
		Long: `Name a source of CSV or JSON, and the values to take from it. A selector is a column,
a path such as data.total, or one of sum, mean, min, max, count, first and last around
one, with an optional filter: "sum(Amount where Status = paid)". hash() follows a document.`,
		Example: `  loopx connector add sales --file sales.csv --value "revenue=sum(Amount)" --value "open=count(Order where Status = open)"
  loopx connector add desk --url https://desk.example.com/stats --token-env DESK_TOKEN --value backlog=tickets.open --every 1h
  loopx connector add team --outlet --command "mail -s Report team@example.com"`,
	}
	flags, s := cmd.Flags(), &m.Source
	flags.StringVar(&s.File, "file", "", "read the file at `PATH`")
	flags.StringVar(&s.URL, "url", "", "read `URL` by GET")
	flags.StringVar(&s.Command, "command", "", "read what `CMD` prints")
	flags.Var(pairs(func(name, text string) { m.Values = append(m.Values, connector.Pick{Name: name, Select: text}) }), "value", "take a value, as `NAME=SELECTOR`")
	flags.Var(arg.Choice(&s.Format, connector.CSV, connector.JSON), "as", "read it as `csv|json` (default json, or csv by the file's name)")
	flags.Var(arg.Choice(&s.Decimal, "point", "comma"), "decimal", "a table's decimal mark, `point|comma`, where its numbers do not show it")
	flags.BoolVar(&s.AllowEmpty, "allow-empty", false, "a table with no rows counts as zero, and is no failure")
	flags.StringVar(&s.TokenEnv, "token-env", "", "send the variable `VAR` as a bearer token")
	flags.Var(pairs(func(header, name string) {
		if s.HeaderEnv == nil {
			s.HeaderEnv = map[string]string{}
		}
		s.HeaderEnv[header] = name
	}), "header-env", "send a header whose value is in a variable, as `HEADER=VAR`")
	flags.Var(arg.Into(&s.Timeout, arg.Span), "timeout", "give up on a reply after `D` (default 30s)")
	flags.Var(arg.Into(&m.Every, arg.Span), "every", "let a run sync it every `D`")
	flags.BoolVar(&m.Outlet, "outlet", false, "it is written to by connector send, and never read")
	flags.BoolVar(&m.Replace, "replace", false, "redefine a connector that exists")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		m.ID = args[0]
		if s.File != "" && !strings.HasPrefix(s.File, "~/") {
			s.File = locate(a, s.File)
		}
		next := "loopx connector sync " + m.ID
		if m.Outlet {
			next = "loopx connector send " + m.ID + " --file <path>"
		}
		return a.Move(ctx, engine.Selector{}, engine.Request{Move: m}, next)
	})
	return cmd
}

func removeCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "End a connector; its readings stay in history", Args: cobra.ExactArgs(1), Example: "  loopx connector remove sales",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			return a.Move(ctx, engine.Selector{}, engine.Request{Move: connector.Remove{Connector: args[0]}}, nextConnectors)
		}),
	}
}

func whenCommand(a *app.State) *cobra.Command {
	var m connector.When
	cmd := &cobra.Command{
		Use: "when NAME CONDITION (--todo TEXT | --clears GATE)", Short: "Make a todo or clear a gate at a threshold or a change", Args: cobra.ExactArgs(2),
		Long: `Give a connector a rule, which each sync applies. A condition is a value's name and then
<, <=, =, !=, >= or > with a bound, or the word "changes". A threshold makes its todo
as it is crossed, not while it stays so. Only a question can be cleared, never an approval.`,
		Example: `  loopx connector when desk "backlog > 50" --todo "Triage the backlog"
  loopx connector when sales "open = 0" --clears books-closed`,
	}
	cmd.Flags().StringVar(&m.Todo, "todo", "", "add a todo with this `TEXT`")
	cmd.Flags().StringVar(&m.Clears, "clears", "", "clear the pending question `GATE`")
	cmd.Flags().BoolVar(&m.Remove, "remove", false, "take away the rules with this condition")
	cmd.MarkFlagsMutuallyExclusive("todo", "clears", "remove")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		m.Connector, m.Condition = args[0], args[1]
		return a.Move(ctx, engine.Selector{Gate: m.Clears}, engine.Request{Move: m}, "loopx connector sync "+m.Connector)
	})
	return cmd
}

func syncCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "sync [NAME]...", Short: "Read the sources, record their values and apply the rules",
		Long:    "Read the connectors named, or all of them. One that fails records no value, and does not\nstop the others; the command then exits 1.",
		Example: "  loopx connector sync\n  loopx connector sync sales --json",
		RunE: app.Runs(func(ctx context.Context, names []string) error {
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			synced, err := connector.SyncAll(ctx, g, names, a.OpID)
			if err != nil && len(synced.Connectors) == 0 {
				return err
			}
			if err != nil { // those that were read are told above the refusal
				return &app.Failure{Err: err, Output: strings.Join(append(synced.Summaries, synced.Notes...), "\n")}
			}
			return a.Show(struct {
				GoalID string `json:"goal_id"`
				connector.Synced
			}{g.ID(), synced}, func(p *page.Page) {
				p.Changes(synced.Summaries, synced.Notes)
				p.Next(g.Command(app.NextStatus))
			})
		}),
	}
}

func sendCommand(a *app.State) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "send NAME --file PATH", Short: "Send a file through an outlet, once the owner approves it", Args: cobra.ExactArgs(1),
		Long: `Send a file: to a command on its standard input, or to a URL by POST. The first call asks
the owner to approve these very bytes, and is refused. Once they have, it is sent, at most once.`,
		Example: "  loopx connector send team --file report.md",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			if file == "" {
				return app.Usage("name what to send with --file")
			}
			g, err := a.Goal(engine.Selector{})
			if err != nil {
				return err
			}
			sent, err := connector.Send(ctx, g, args[0], locate(a, file))
			if err != nil {
				return err
			}
			return a.Show(struct {
				GoalID string `json:"goal_id"`
				effect.Result
			}{g.ID(), sent}, func(p *page.Page) {
				p.Moved(view.Moved{Changed: sent.Ran, Summary: file + " is sent (" + sent.Key + ")"})
				p.Next(g.Command(app.NextStatus))
			})
		}),
	}
	cmd.Flags().StringVar(&file, "file", "", "send the file at `PATH`")
	return cmd
}
