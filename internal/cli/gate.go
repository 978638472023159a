package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) gateCommand() *cobra.Command {
	return parent("gate", "Ask a person, and answer",
		a.gateAddCommand(), a.gateAnswerCommand(), a.gateListCommand(), a.gateShowCommand(), a.gateWithdrawCommand(), a.gateCheckCommand())
}

// onGate gives a command its gate: an argument, --gate-id, or "" for the only pending one.
func (a *app) onGate(cmd *cobra.Command, body func(ctx context.Context, gate string) error) *cobra.Command {
	id := operandFlag(cmd, "gate-id", "the gate's `ID`, or a unique prefix")
	cmd.Args, cmd.ValidArgsFunction = atMost(1), a.gateIDs()
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		gate, err := id.from(args)
		if err != nil {
			return err
		}
		return body(ctx, gate)
	})
	return cmd
}

func (a *app) gateAddCommand() *cobra.Command {
	var m kernel.AddGate
	cmd := &cobra.Command{
		Use: "add QUESTION", Short: "Ask a concrete question, or for an approval", Args: atMost(1),
		Long: `Ask a question. With neither --blocks nor --non-blocking it blocks the whole goal.
An agent may relay the answer to a question; an approval is the owner's alone to give.`,
		Example: `  loopx gate add "Keep the old flag as an alias?" --option keep --option drop --blocks rename-flag
  loopx gate add "Publish 2.0?" --approval --blocks publish --fallback docs --file CHANGELOG.md`,
	}
	text := operandFlag(cmd, "text", "the question, as `TEXT`")
	e := withEvidence(cmd)
	flags := cmd.Flags()
	flags.StringVar(&m.ID, "gate-id", "", "choose its `ID`, in place of a random one")
	flags.StringArrayVar(&m.Options, "option", nil, "offer `TEXT` as an answer")
	flags.BoolVar(&m.Approval, "approval", false, "only the owner answers, with approve or reject")
	flags.StringSliceVar(&m.Blocks, "blocks", nil, "block only this `TODO` and its children")
	flags.BoolVar(&m.NonBlocking, "non-blocking", false, "block nothing")
	flags.StringVar(&m.Fallback, "fallback", "", "a `TODO` that may be worked meanwhile")
	flags.StringVar(&m.ClearsWhen, "clears-when", "", "the gate clears itself once `CMD` passes")
	cmd.MarkFlagsMutuallyExclusive("blocks", "non-blocking")
	completeFlag(cmd, "blocks", a.todoIDs())
	completeFlag(cmd, "fallback", a.todoIDs())
	cmd.RunE = runs(func(ctx context.Context, args []string) (err error) {
		if m.Question, err = text.need(args, "the question"); err != nil {
			return err
		}
		m.Report = e.report
		return a.move(ctx, engine.Selector{Todo: cmp.Or(append(m.Blocks, m.Fallback)...)}, e.with(m), nextDecide)
	})
	return cmd
}

func (a *app) gateAnswerCommand() *cobra.Command {
	var m kernel.AnswerGate
	cmd := &cobra.Command{
		Use: "answer ID ANSWER", Short: "Answer a gate, or lift a brake", Args: atMost(2), ValidArgsFunction: a.gateIDs(),
		Example: "  loopx gate answer publish approve\n  loopx gate answer stalled-fix-parser \"Try the streaming lexer\"",
	}
	id := operandFlag(cmd, "gate-id", "the gate's `ID`, or a unique prefix")
	answer := operandFlag(cmd, "text", "the answer, as `TEXT`")
	cmd.Flags().StringVar(&m.Note, "note", "", "give a reason or a condition, as `TEXT`")
	cmd.RunE = runs(func(ctx context.Context, args []string) (err error) {
		// The first argument is the id, unless it is the only one and --gate-id gives that.
		ids := min(len(args), 1)
		if id.value != "" && len(args) == 1 {
			ids = 0
		}
		if m.Gate, err = id.need(args[:ids], "the gate's id"); err != nil {
			return err
		}
		if m.Answer, err = answer.need(args[ids:], "the answer"); err != nil {
			return err
		}
		return a.move(ctx, engine.Selector{Gate: m.Gate}, engine.Request{Move: m}, nextStatus)
	})
	return cmd
}

func (a *app) gateListCommand() *cobra.Command {
	var limit int
	var pending bool
	cmd := &cobra.Command{
		Use: "list", Short: "List gates, pending ones first", Args: cobra.NoArgs, Example: "  loopx gate list --pending",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (view.GateList, error) {
			return view.ListGates(g, pending, limit)
		}, func(p *page, list view.GateList) {
			var rows [][]cell
			for _, g := range list.Gates {
				status := paint(yellow, g.Status)
				if g.Status != kernel.Pending {
					status = paint(dim, cmp.Or(oneLine(g.Answer), string(g.Status)))
				}
				rows = append(rows, []cell{paint(bold, g.GateID), plain(g.Kind), status, plain(g.Question)})
			}
			p.tableOr(rows, "There is no gate to show.")
			p.more(list.Omitted, "gate")
			if list.Pending > 0 {
				p.next(a.chosen.Command("loopx gate show " + list.Gates[0].GateID))
			} else {
				p.next(a.chosen.Command(nextStatus))
			}
		}),
	}
	cmd.Flags().BoolVar(&pending, "pending", false, "only those that wait for an answer")
	limitFlag(cmd, &limit, 20)
	return cmd
}

func (a *app) gateShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a gate, what it blocks and the evidence to judge by", Example: "  loopx gate show publish"}
	return a.onGate(cmd, func(ctx context.Context, id string) error {
		g, err := a.goal(engine.Selector{Gate: id})
		if err != nil {
			return err
		}
		gate, err := view.ReadGate(ctx, g, id)
		if err != nil {
			return err
		}
		return a.show(struct {
			GoalID string    `json:"goal_id"`
			Gate   view.Gate `json:"gate"`
		}{g.ID(), gate}, func(p *page) {
			p.gate(gate)
			answer := `"<the answer>"`
			if len(gate.Options) > 0 {
				answer = "<" + strings.Join(words.Each(gate.Options, proc.Quote), " or ") + ">"
			}
			switch {
			case gate.Status != kernel.Pending:
				p.next(g.Command(nextStatus))
			case a.project.Actor().IsOwner():
				p.next(g.Command("loopx gate answer " + gate.GateID + " " + answer))
			case gate.Kind == kernel.Question:
				p.line("Put this to the person. Once they answer, relay it: %s", g.Command("loopx gate answer "+gate.GateID+" "+answer))
			default:
				p.line("Only the owner can answer it: loopx gate answer %s %s --goal-id %s", gate.GateID, answer, g.ID())
			}
		})
	})
}

func (p *page) gate(g view.Gate) {
	p.cells(paint(bold, g.GateID), plain(g.Kind), paint(yellow, g.Status))
	var f fields
	f.add("Question", g.Question)
	f.add("Options", g.Options...)
	f.add("Effect", g.Effect())
	f.add("Fallback", g.Fallback)
	f.add("Clears when", g.ClearsWhen)
	f.add("Asked", when(g.AskedAt)+" by "+g.AskedBy)
	f.add("Evidence", words.Each(g.Evidence, view.Evidence.String)...)
	f.add("Answer", g.Answer)
	f.add("Note", g.Note)
	if g.Status != kernel.Pending {
		f.add("Settled", when(g.AnsweredAt)+" ("+g.Source()+")")
	}
	p.table(f)
}

func (a *app) gateWithdrawCommand() *cobra.Command {
	var m kernel.WithdrawGate
	cmd := &cobra.Command{Use: "withdraw ID", Short: "Take a gate back", Example: "  loopx gate withdraw publish --reason \"Not this week\""}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return a.onGate(cmd, func(ctx context.Context, id string) error {
		m.Gate = id
		return a.move(ctx, engine.Selector{Gate: id}, engine.Request{Move: m}, nextStatus)
	})
}

func (a *app) gateCheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check ID", Short: "Run a gate's --clears-when command now", Example: "  loopx gate check data-ready"}
	return a.onGate(cmd, func(ctx context.Context, id string) error {
		return a.move(ctx, engine.Selector{Gate: id}, engine.Request{Move: kernel.CheckGate{Gate: id}}, nextDecide)
	})
}
