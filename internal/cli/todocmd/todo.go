// Package todocmd has the commands that add, claim, change and finish todos, and those for
// monitors, which are todos that recur.
package todocmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Todo returns the command "loopx todo".
func Todo(a *app.State) *cobra.Command {
	return app.Parent("todo", "Add, claim, update and complete todos",
		addCommand(a),
		claimCommand(a),
		updateCommand(a),
		completeCommand(a),
		listCommand(a),
		showCommand(a),
		diffCommand(a),
		renewCommand(a),
		releaseCommand(a),
		handoffCommand(a),
		reviewCommand(a),
		editCommand(a),
		moveCommand(a),
		deferCommand(a),
		supersedeCommand(a),
		reopenCommand(a),
		revertCommand(a),
	)
}

// onTodo gives a command its todo: an argument, --todo-id, the one that a runner
// named, or "" for the todo in hand.
func onTodo(a *app.State, cmd *cobra.Command, body func(ctx context.Context, todo string) error) *cobra.Command {
	id := arg.NewOperand(cmd, "todo-id", "the todo's `ID`, or a unique prefix")
	cmd.Args, cmd.ValidArgsFunction = arg.AtMost(1), a.TodoIDs()
	arg.Complete(cmd, "todo-id", cmd.ValidArgsFunction)
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) error {
		todo, err := id.From(args)
		if err != nil {
			return err
		}
		return body(ctx, conversation.Env(a.Env).Todo(todo))
	})
	return cmd
}

func listCommand(a *app.State) *cobra.Command {
	var f view.TodoFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List todos, unfinished ones first", Args: cobra.NoArgs,
		Example: "  loopx todo list\n  loopx todo list --status done --search parser --limit 0",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (view.TodoList, error) { return view.ListTodos(g, f) }, func(p *page.Page, list view.TodoList) {
			renderTodos(p, list)
			p.Next(app.Onward(a.Chosen))
		}),
	}
	statuses := []kernel.Status{kernel.Open, kernel.Claimed, kernel.Blocked, kernel.Deferred, kernel.Done, kernel.Superseded}
	cmd.Flags().Var(arg.Choice(&f.Status, statuses...), "status", "only those with status `S`: open, claimed, blocked, deferred, done, superseded")
	cmd.Flags().Var(arg.Into(&f.Role, arg.Role), "role", "only those for an `agent|user`")
	cmd.Flags().StringVar(&f.Search, "search", "", "only those whose text or id holds each word of `TEXT`")
	arg.Limit(cmd, &f.Limit, 20)
	return cmd
}

// standing returns a todo's status, with the one fact that matters most and its flags beside it.
func standing(t view.Todo) page.Cell {
	cell := statusCell(t)
	if len(t.Flags) > 0 {
		cell.Text += " [" + t.FlagList() + "]"
	}
	if t.Doubted() {
		cell.Tone = page.Red
	}
	return cell
}

func statusCell(t view.Todo) page.Cell {
	switch {
	case t.GateID != "":
		return page.Paint(page.Yellow, string(t.Status)+", gated")
	case t.Status == kernel.Open && t.ReviewOf != "":
		return page.Paint(page.Yellow, "open, awaits review")
	case t.Status == kernel.Deferred && t.Monitor != "":
		return page.Paint(page.Dim, "deferred, a monitor")
	case t.Status == kernel.Claimed:
		return page.Paint(page.Cyan, "claimed: "+page.Holder(t))
	case t.Status == kernel.Done:
		return page.Paint(page.Green, "done, "+t.Level)
	case t.Status == kernel.Blocked:
		return page.Paint(page.Red, t.Status)
	case t.Status == kernel.Open && t.Role == kernel.RoleUser:
		return page.Paint(page.Yellow, "open, for the owner")
	case t.Status == kernel.Open:
		return page.Plain(t.Status)
	}
	return page.Paint(page.Dim, t.Status)
}

func renderTodos(p *page.Page, list view.TodoList) {
	rows := make([][]page.Cell, 0, len(list.Todos))
	for _, t := range list.Todos {
		rows = append(rows, []page.Cell{page.Paint(page.Bold, t.TodoID), page.Plain(t.Priority), standing(t), page.Plain(page.OneLine(t.Text))})
	}
	p.TableOr(rows, "No todo matches.")
	p.More(list.Omitted, "todo")
	p.Cells(page.Paint(page.Dim, view.Tally(list.Counts)))
}

type todoJSON struct {
	GoalID  string                `json:"goal_id"`
	Todo    view.TodoDetail       `json:"todo"`
	Private []engine.PrivateEntry `json:"private,omitzero"`
	// PrivateOmitted counts the private entries that are not shown.
	PrivateOmitted int `json:"private_omitted,omitempty"`
}

func showCommand(a *app.State) *cobra.Command {
	var limit int
	var private bool
	cmd := &cobra.Command{
		Use: "show [ID]", Short: "Show a todo, its evidence, and why it is not ready",
		Example: "  loopx todo show fix-parser\n  loopx todo show --private",
	}
	arg.Limit(cmd, &limit, 30)
	cmd.Flags().BoolVar(&private, "private", false, "also show private notes, command output and late write-backs")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		g, err := a.Goal(engine.Selector{Todo: todo})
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
		return a.Show(v, func(p *page.Page) {
			renderTodo(p, v.Todo)
			renderPrivate(p, v.Private, v.PrivateOmitted)
			p.Next(cmp.Or(v.Todo.Step, app.Onward(g)))
		})
	})
}

// shownFiles is how many changed files the text of a todo names.
const shownFiles = 20

func renderTodo(p *page.Page, t view.TodoDetail) {
	p.Cells(page.Paint(page.Bold, t.TodoID), page.Plain(t.Priority), standing(t.Todo))
	var f page.Fields
	f.Add("Text", t.Text)
	f.Add("Owner wrote", t.OwnersText)
	f.Add("Heading", t.Heading)
	f.Add("Details", t.Details)
	f.Add("Owner's advice", words.Each(t.Advice, view.Advice.String)...)
	f.AddIn(page.Red, "Flags", words.Each(t.FlagDetails, view.Flag.String)...)
	f.AddIn(page.Red, "Held", t.WaysOut())
	if t.EndedAt.IsZero() {
		f.Add("Not ready", t.NotReady)
	} else {
		f.Add("Ended", page.When(t.EndedAt)+" by "+t.EndedBy)
		f.Add("Reason", t.Reason)
	}
	f.Add("Worked by", strings.Join(t.WorkedBy, ", "))
	f.Add("Mends", t.Mends)
	f.Add("Replaced by", t.SupersededBy)
	f.Add("After", strings.Join(t.After, ", "))
	f.Add("Parent", t.Parent)
	f.AddIn(page.Yellow, "In its source", words.Each(t.Unlinked, view.Unlinked.String)...)
	f.Add("Needs", t.Capability)
	f.Add("Handed to", t.HandedTo)
	f.Add("Handed over", t.Handover.String())
	f.Add("Monitor", t.Monitor)
	f.Add("Check", t.Check)
	if t.Review {
		f.Add("Review", reviewTerms(t))
	}
	f.Add("Hand off when", t.HandoffWhen)
	if t.Verify != "" {
		f.Add("Verify", t.Verify+"  (by "+t.VerifyAuthor+")")
	}
	if t.CheckRetired {
		f.Add("Retired", "its check is not run again")
	}
	f.Add("May change", strings.Join(t.MayChange, ", "))
	f.Add("Changed", t.FirstFiles(shownFiles).FileList())
	if s := t.Spent; s != (view.Spent{}) {
		f.Add("Spent", overview.SpentOn(s))
	}
	if t.Fence > 0 {
		n := t.Attempts
		f.Add("Attempts", fmt.Sprintf("%s ended, %d idle in a row, %d of %d failed; fence %d", words.Count(n.Turns, "turn"), n.Idle, n.Failed, n.Max, t.Fence))
	}
	f.Add("Added", page.When(t.CreatedAt)+" by "+t.CreatedBy)
	f.Add("Began", t.Began())
	f.Add("Evidence", words.Each(t.Evidence, view.Evidence.String)...)
	p.Table(f)
	p.More(t.EvidenceOmitted, "earlier line")
}

func renderPrivate(p *page.Page, entries []engine.PrivateEntry, omitted int) {
	for _, entry := range entries {
		p.Blank()
		p.Cells(page.Paint(page.Bold, "Private "+entry.Kind), page.Paint(page.Dim, "by "+entry.By+", "+page.When(entry.At)), page.Plain(entry.Title))
		p.Line("    %s", strings.TrimRight(entry.Text, "\n"))
	}
	p.More(omitted, "private item")
}
