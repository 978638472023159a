// Package gatecmd has the commands that ask for a person's judgment and give it.
package gatecmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Gate returns the command "loopx gate".
func Gate(a *app.State) *cobra.Command {
	return app.Parent("gate", "Ask a person, and answer",
		addCommand(a), answerCommand(a), listCommand(a), showCommand(a), withdrawCommand(a), checkCommand(a))
}

// onGate gives a command its gate: an argument, --gate-id, or "" for the only pending one.
func onGate(a *app.State, cmd *cobra.Command, body func(ctx context.Context, gate string) error) *cobra.Command {
	id := arg.NewOperand(cmd, "gate-id", "the gate's `ID`, or a unique prefix")
	cmd.Args, cmd.ValidArgsFunction = arg.AtMost(1), a.GateIDs()
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		gate, err := id.From(args)
		if err != nil {
			return err
		}
		return body(ctx, gate)
	})
	return cmd
}

func addCommand(a *app.State) *cobra.Command {
	var m kernel.AddGate
	cmd := &cobra.Command{
		Use: "add QUESTION", Short: "Ask a concrete question, or for an approval", Args: arg.AtMost(1),
		Long: `Ask a question. With neither --blocks nor --non-blocking it blocks the whole goal.
An agent may relay the answer to a question; an approval is the owner's alone to give.`,
		Example: `  loopx gate add "Keep the old flag as an alias?" --option keep --option drop --blocks rename-flag
  loopx gate add "Publish 2.0?" --approval --blocks publish --fallback docs --file CHANGELOG.md`,
	}
	text := arg.NewOperand(cmd, "text", "the question, as `TEXT`")
	e := arg.NewEvidence(cmd)
	flags := cmd.Flags()
	flags.StringVar(&m.ID, "gate-id", "", "choose its `ID`, in place of a random one")
	flags.StringArrayVar(&m.Options, "option", nil, "offer `TEXT` as an answer")
	flags.BoolVar(&m.Approval, "approval", false, "only the owner answers, with approve or reject")
	flags.StringSliceVar(&m.Blocks, "blocks", nil, "block only this `TODO` and its children")
	flags.BoolVar(&m.NonBlocking, "non-blocking", false, "block nothing")
	flags.StringVar(&m.Fallback, "fallback", "", "a `TODO` that may be worked meanwhile")
	flags.StringVar(&m.ClearsWhen, "clears-when", "", "the gate clears itself once `CMD` passes")
	cmd.MarkFlagsMutuallyExclusive("blocks", "non-blocking")
	arg.Complete(cmd, "blocks", a.TodoIDs())
	arg.Complete(cmd, "fallback", a.TodoIDs())
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if m.Question, err = text.Need(args, "the question"); err != nil {
			return err
		}
		m.Report = e.Report
		return a.Move(ctx, engine.Selector{Todo: cmp.Or(append(m.Blocks, m.Fallback)...)}, e.Request(m), app.NextDecide)
	})
	return cmd
}

func answerCommand(a *app.State) *cobra.Command {
	var m kernel.AnswerGate
	cmd := &cobra.Command{
		Use: "answer ID ANSWER", Short: "Answer a gate, or lift a brake", Args: arg.AtMost(2), ValidArgsFunction: a.GateIDs(),
		Long: `An answer covers the gate as you saw it: as --seen names it, or else as this clone last showed
it to you. If it has changed since, the answer is refused with gate_changed and the difference.`,
		Example: "  loopx gate answer publish approve\n  loopx gate answer stalled-fix-parser \"Try the streaming lexer\"",
	}
	id := arg.NewOperand(cmd, "gate-id", "the gate's `ID`, or a unique prefix")
	answer := arg.NewOperand(cmd, "text", "the answer, as `TEXT`")
	cmd.Flags().StringVar(&m.Note, "note", "", "give a reason or a condition, as `TEXT`")
	cmd.Flags().StringVar(&m.Seen, "seen", "", "answer only if the gate still has this `DIGEST`, which gate show gives")
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		if m.Seen == "" && cmd.Flags().Changed("seen") {
			return app.Usage("--seen is empty. Give it the digest that loopx gate show prints")
		}
		// The first argument is the id, unless it is the only one and --gate-id gives that.
		ids := min(len(args), 1)
		if id.Value != "" && len(args) == 1 {
			ids = 0
		}
		if m.Gate, err = id.Need(args[:ids], "the gate's id"); err != nil {
			return err
		}
		if m.Answer, err = answer.Need(args[ids:], "the answer"); err != nil {
			return err
		}
		return a.Move(ctx, engine.Selector{Gate: m.Gate}, engine.Request{Move: m}, app.NextStatus)
	})
	return cmd
}

func listCommand(a *app.State) *cobra.Command {
	var limit int
	var pending bool
	cmd := &cobra.Command{
		Use: "list", Short: "List gates, pending ones first", Args: cobra.NoArgs, Example: "  loopx gate list --pending",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (view.GateList, error) {
			list, err := view.ListGates(g, pending, limit)
			view.NoteShown(g, list.Gates...)
			return list, err
		}, func(p *page.Page, list view.GateList) {
			var rows [][]page.Cell
			for _, g := range list.Gates {
				status := page.Paint(page.Yellow, g.Status)
				if g.Status != kernel.Pending {
					status = page.Paint(page.Dim, cmp.Or(page.OneLine(g.Answer), string(g.Status)))
				}
				rows = append(rows, []page.Cell{page.Paint(page.Bold, g.GateID), page.Plain(g.Kind), status, page.Plain(strings.TrimSpace(g.Question + "\n" + g.Changed))})
			}
			p.TableOr(rows, "There is no gate to show.")
			p.More(list.Omitted, "gate")
			if list.Pending > 0 {
				p.Next(a.Chosen.Command("loopx gate show " + list.Gates[0].GateID))
			} else {
				p.Next(a.Chosen.Command(app.NextStatus))
			}
		}),
	}
	cmd.Flags().BoolVar(&pending, "pending", false, "only those that wait for an answer")
	arg.Limit(cmd, &limit, 20)
	return cmd
}

func showCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a gate, what it blocks and the evidence to judge by", Example: "  loopx gate show publish"}
	return onGate(a, cmd, func(ctx context.Context, id string) error {
		g, err := a.Goal(engine.Selector{Gate: id})
		if err != nil {
			return err
		}
		gate, err := view.ReadGate(ctx, g, id)
		if err != nil {
			return err
		}
		view.NoteShown(g, gate)
		return a.Show(struct {
			GoalID string    `json:"goal_id"`
			Gate   view.Gate `json:"gate"`
		}{g.ID(), gate}, func(p *page.Page) {
			renderGate(p, gate)
			answer := `"<the answer>"`
			if len(gate.Options) > 0 {
				answer = "<" + strings.Join(words.Each(gate.Options, proc.Quote), " or ") + ">"
			}
			switch {
			case gate.Kind == kernel.Approval && gate.Answer == kernel.Reject && a.Project.Actor().IsOwner():
				p.Next("if you have changed your mind, " + g.Command("loopx gate answer "+gate.GateID+" approve --seen "+gate.Digest))
			case gate.Kind == kernel.Approval && gate.Answer == kernel.Reject:
				p.Line("The owner said no. Leave what it blocks alone.")
			case gate.Status != kernel.Pending:
				p.Next(g.Command(app.NextStatus))
			case a.Project.Actor().IsOwner():
				p.Next(g.Command("loopx gate answer " + gate.GateID + " " + answer + " --seen " + gate.Digest))
			case gate.Kind == kernel.Question:
				p.Line("Put this to the person. Once they answer, relay it: %s", g.Command("loopx gate answer "+gate.GateID+" "+answer))
			default:
				p.Line("Only the owner can answer it: loopx gate answer %s %s --goal-id %s", gate.GateID, answer, g.ID())
			}
		})
	})
}

func renderGate(p *page.Page, g view.Gate) {
	p.Cells(page.Paint(page.Bold, g.GateID), page.Plain(g.Kind), page.Paint(page.Yellow, g.Status))
	var f page.Fields
	f.Add("Question", g.Question)
	f.Add("Its last words", g.LastWords)
	f.Add("Changed", g.Changed)
	f.Add("Options", g.Options...)
	f.Add("Effect", g.Effect())
	f.Add("Todos", words.Each(g.Todos, view.CoveredTodo.String)...)
	f.Add("Fallback", g.Fallback)
	f.Add("Clears when", g.ClearsWhen)
	f.Add("Asked", page.When(g.AskedAt)+" by "+g.AskedBy)
	f.Add("Evidence", words.Each(g.Evidence, view.Evidence.String)...)
	f.Add("Digest", g.Digest)
	f.Add("Answer", g.Answer)
	f.Add("Note", g.Note)
	if g.Status != kernel.Pending {
		f.Add("Settled", page.When(g.AnsweredAt)+" ("+g.Source()+")")
	}
	p.Table(f)
}

func withdrawCommand(a *app.State) *cobra.Command {
	var m kernel.WithdrawGate
	cmd := &cobra.Command{Use: "withdraw ID", Short: "Take a gate back", Example: "  loopx gate withdraw publish --reason \"Not this week\""}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return onGate(a, cmd, func(ctx context.Context, id string) error {
		m.Gate = id
		return a.Move(ctx, engine.Selector{Gate: id}, engine.Request{Move: m}, app.NextStatus)
	})
}

func checkCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{Use: "check ID", Short: "Run a gate's --clears-when command now", Example: "  loopx gate check data-ready"}
	return onGate(a, cmd, func(ctx context.Context, id string) error {
		return a.Move(ctx, engine.Selector{Gate: id}, engine.Request{Move: kernel.CheckGate{Gate: id}}, app.NextDecide)
	})
}
