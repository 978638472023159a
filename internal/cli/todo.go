package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func (a *app) todoCommand() *cobra.Command {
	return parent("todo", "Add, claim, update and complete todos",
		a.todoAddCommand(),
		a.claimCommand(),
		a.updateCommand(),
		a.completeCommand(),
		a.todoListCommand(),
		a.todoShowCommand(),
		a.renewCommand(),
		a.releaseCommand(),
		a.handoffCommand(),
		a.todoReviewCommand(),
		a.todoEditCommand(),
		a.todoMoveCommand(),
		a.deferCommand(),
		a.supersedeCommand(),
		a.reopenCommand(),
	)
}

// onTodo gives a command its todo: an argument, --todo-id, the one that a runner
// named, or "" for the todo in hand.
func (a *app) onTodo(cmd *cobra.Command, body func(ctx context.Context, todo string) error) *cobra.Command {
	id := operandFlag(cmd, "todo-id", "the todo's `ID`, or a unique prefix")
	cmd.Args, cmd.ValidArgsFunction = atMost(1), a.todoIDs()
	completeFlag(cmd, "todo-id", cmd.ValidArgsFunction)
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		todo, err := id.from(args)
		if err != nil {
			return err
		}
		return body(ctx, conversation.Env(a.env).Todo(todo))
	})
	return cmd
}

func (a *app) todoListCommand() *cobra.Command {
	var f view.TodoFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List todos, unfinished ones first", Args: cobra.NoArgs,
		Example: "  loopx todo list\n  loopx todo list --status done --search parser --limit 0",
		RunE: reads(a, func(_ context.Context, g *engine.Goal) (view.TodoList, error) { return view.ListTodos(g, f) }, func(p *page, list view.TodoList) {
			p.todos(list)
			p.next(a.chosen.Command(nextDecide))
		}),
	}
	statuses := []kernel.Status{kernel.Open, kernel.Claimed, kernel.Blocked, kernel.Deferred, kernel.Done, kernel.Superseded}
	cmd.Flags().Var(choice(&f.Status, statuses...), "status", "only those with status `S`: open, claimed, blocked, deferred, done, superseded")
	cmd.Flags().Var(into(&f.Role, asRole), "role", "only those for an `agent|user`")
	cmd.Flags().StringVar(&f.Search, "search", "", "only those whose text or id holds `TEXT`")
	limitFlag(cmd, &f.Limit, 20)
	return cmd
}

func holder(t view.Todo) string {
	if t.LeaseExpired {
		return t.ClaimedBy + ", lease expired"
	}
	return t.ClaimedBy + " until " + t.LeaseExpiresAt.Format("15:04 UTC")
}

// standing is a todo's status, with the one fact that matters most beside it.
func standing(t view.Todo) cell {
	switch {
	case t.GateID != "":
		return paint(yellow, string(t.Status)+", gated")
	case t.Status == kernel.Open && t.ReviewOf != "":
		return paint(yellow, "open, awaits review")
	case t.Status == kernel.Deferred && t.Monitor != "":
		return paint(dim, "deferred, a monitor")
	case t.Status == kernel.Claimed:
		return paint(cyan, "claimed: "+holder(t))
	case t.Status == kernel.Done:
		return paint(green, "done, "+t.Level)
	case t.Status == kernel.Blocked:
		return paint(red, t.Status)
	case t.Status == kernel.Open && t.Role == kernel.RoleUser:
		return paint(yellow, "open, for the owner")
	case t.Status == kernel.Open:
		return plain(t.Status)
	}
	return paint(dim, t.Status)
}

func (p *page) todos(list view.TodoList) {
	var rows [][]cell
	for _, t := range list.Todos {
		rows = append(rows, []cell{paint(bold, t.TodoID), plain(t.Priority), standing(t), plain(oneLine(t.Text))})
	}
	p.tableOr(rows, "No todo matches.")
	p.more(list.Omitted, "todo")
	p.cells(paint(dim, view.Tally(list.Counts)))
}

type todoJSON struct {
	GoalID  string                `json:"goal_id"`
	Todo    view.TodoDetail       `json:"todo"`
	Private []engine.PrivateEntry `json:"private,omitzero"`
	// PrivateOmitted counts the private entries that are not shown.
	PrivateOmitted int `json:"private_omitted,omitempty"`
}

func (a *app) todoShowCommand() *cobra.Command {
	var limit int
	var private bool
	cmd := &cobra.Command{
		Use: "show [ID]", Short: "Show a todo, its evidence, and why it is not ready",
		Example: "  loopx todo show fix-parser\n  loopx todo show --private",
	}
	limitFlag(cmd, &limit, 30)
	cmd.Flags().BoolVar(&private, "private", false, "also show private notes, command output and late write-backs")
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		g, err := a.goal(engine.Selector{Todo: todo})
		if err != nil {
			return err
		}
		v := todoJSON{GoalID: g.ID()}
		if v.Todo, err = view.ReadTodo(ctx, g, todo, limit); err == nil && private {
			v.Private, v.PrivateOmitted, err = g.PrivateEntries(v.Todo.TodoID, limit)
			v.PrivateOmitted -= len(v.Private)
		}
		if err != nil {
			return err
		}
		return a.show(v, func(p *page) {
			p.todo(v.Todo)
			p.kept(v.Private, v.PrivateOmitted)
			p.next(g.Command(nextDecide))
		})
	})
}

func (p *page) todo(t view.TodoDetail) {
	p.cells(paint(bold, t.TodoID), plain(t.Priority), standing(t.Todo))
	var f fields
	f.add("Text", t.Text)
	if t.EndedAt.IsZero() {
		f.add("Not ready", t.NotReady)
	} else {
		f.add("Ended", when(t.EndedAt)+" by "+t.EndedBy)
		f.add("Reason", t.Reason)
	}
	f.add("Replaced by", t.SupersededBy)
	f.add("After", strings.Join(t.After, ", "))
	f.add("Parent", t.Parent)
	f.add("Needs", t.Capability)
	f.add("Handed to", t.HandedTo)
	f.add("Handed over", t.Handover.String())
	f.add("Monitor", t.Monitor)
	f.add("Check", t.Check)
	if t.Review {
		f.add("Review", reviewTerms(t))
	}
	f.add("Hand off when", t.HandoffWhen)
	if t.Verify != "" {
		f.add("Verify", t.Verify+"  (by "+t.VerifyAuthor+")")
	}
	if n := t.Attempts; t.Fence > 0 {
		f.add("Attempts", fmt.Sprintf("%s ended, %d idle in a row, %d of %d failed; fence %d", words.Count(n.Turns, "turn"), n.Idle, n.Failed, n.Max, t.Fence))
	}
	f.add("Added", when(t.CreatedAt)+" by "+t.CreatedBy)
	f.add("Evidence", words.Each(t.Evidence, view.Evidence.String)...)
	p.table(f)
	p.more(t.EvidenceOmitted, "earlier line")
}

func (p *page) kept(entries []engine.PrivateEntry, omitted int) {
	for _, entry := range entries {
		p.blank()
		p.cells(paint(bold, "Private "+entry.Kind), paint(dim, "by "+entry.By+", "+when(entry.At)), plain(entry.Title))
		p.line("    %s", strings.TrimRight(entry.Text, "\n"))
	}
	p.more(omitted, "private item")
}
