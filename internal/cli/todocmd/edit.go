package todocmd

import (
	"context"
	"reflect"
	"strconv"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/kernel"
)

func editCommand(a *app.State) *cobra.Command {
	var m kernel.EditTodo
	cmd := &cobra.Command{
		Use: "edit [ID]", Short: "Change a todo; an empty value clears a field",
		Example: "  loopx todo edit fix-parser --priority P0 --verify \"make test\"\n  loopx todo edit release --after docs --not-after benchmarks",
	}
	flags := cmd.Flags()
	flags.Var(arg.Given(&m.Text, arg.Text), "text", "what is to be done, as `TEXT`")
	flags.Var(arg.Given(&m.Role, arg.Role), "role", "who does it: `agent|user`")
	flags.Var(arg.Given(&m.Priority, arg.Priority), "priority", "`P0..P4`, the first being P0")
	flags.StringSliceVar(&m.After, "after", nil, "also wait for the todo `ID`")
	flags.StringSliceVar(&m.NotAfter, "not-after", nil, "wait no longer for the todo `ID`")
	flags.Var(arg.Given(&m.Capability, arg.Text), "capability", "the capability `NAME` that it needs")
	flags.Var(arg.Given(&m.Verify, arg.Text), "verify", "the `CMD` that must pass; only its author or the owner may change it")
	flags.Var(arg.GivenList(&m.MayChange), "may-change", "its work may change the tests or protected files of this `PATTERN`, in place of those it had")
	flags.Var(arg.Given(&m.HandoffWhen, arg.Text), "handoff-when", "when its holder should pass it on, as `TEXT`")
	flags.Var(arg.Given(&m.MaxAttempts, arg.Count[int]), "max-attempts", "it stalls after `N` failed attempts")
	review := arg.Given(&m.Review, strconv.ParseBool)
	review.Kind = "bool"
	flags.VarPF(review, "review", "", "another actor must accept it; --review=false waives that").NoOptDefVal = "true"
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		if reflect.ValueOf(m).IsZero() {
			return app.Usage("say what to change")
		}
		m.Todo = todo
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextList)
	})
}

func moveCommand(a *app.State) *cobra.Command {
	var m kernel.MoveTodo
	cmd := &cobra.Command{
		Use: "move ID --before ID", Short: "Put a todo just before another, at that one's priority",
		Example: "  loopx todo move docs --before fix-parser",
	}
	cmd.Flags().StringVar(&m.Before, "before", "", "the todo `ID` that is to follow it")
	arg.Complete(cmd, "before", a.TodoIDs())
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		if m.Before == "" {
			return app.Usage("say where it goes, with --before")
		}
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextList)
	})
}

func deferCommand(a *app.State) *cobra.Command {
	var m kernel.Defer
	cmd := &cobra.Command{
		Use: "defer [ID]", Short: "Set a todo aside for a while, or until it is reopened",
		Example: "  loopx todo defer docs --for 2d --reason \"After the release\"",
	}
	cmd.Flags().Var(arg.Into(&m.For, arg.Span), "for", "bring it back after `D`")
	cmd.Flags().Var(arg.Into(&m.Until, arg.Time), "until", "bring it back at `TIME`")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextDecide)
	})
}

func supersedeCommand(a *app.State) *cobra.Command {
	var m kernel.Supersede
	cmd := &cobra.Command{
		Use: "supersede [ID]", Short: "End a todo that is no longer wanted, or replace it",
		Example: "  loopx todo supersede docs --reason \"The API is gone\"\n  loopx todo supersede fix-parser --next \"Replace the parser\"",
	}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	cmd.Flags().StringVar(&m.By, "by", "", "the todo `ID` that replaces it")
	cmd.Flags().StringVar(&m.Next, "next", "", "replace it with a new todo of this `TEXT`, which keeps its check")
	cmd.MarkFlagsMutuallyExclusive("by", "next")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextDecide)
	})
}

func reopenCommand(a *app.State) *cobra.Command {
	var m kernel.Reopen
	cmd := &cobra.Command{
		Use: "reopen ID", Short: "Open a blocked, deferred, handed-over or finished todo again",
		Example: "  loopx todo reopen fix-parser --reason \"It fails on empty input\"",
	}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextDecide)
	})
}
