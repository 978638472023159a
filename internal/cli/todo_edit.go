package cli

import (
	"context"
	"reflect"
	"strconv"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/kernel"
)

func (a *app) todoEditCommand() *cobra.Command {
	var m kernel.EditTodo
	cmd := &cobra.Command{
		Use: "edit [ID]", Short: "Change a todo; an empty value clears a field",
		Example: "  loopx todo edit fix-parser --priority P0 --verify \"make test\"\n  loopx todo edit release --after docs --not-after benchmarks",
	}
	flags := cmd.Flags()
	flags.Var(given(&m.Text, asText), "text", "what is to be done, as `TEXT`")
	flags.Var(given(&m.Role, asRole), "role", "who does it: `agent|user`")
	flags.Var(given(&m.Priority, asPriority), "priority", "`P0..P4`, the first being P0")
	flags.StringSliceVar(&m.After, "after", nil, "also wait for the todo `ID`")
	flags.StringSliceVar(&m.NotAfter, "not-after", nil, "wait no longer for the todo `ID`")
	flags.Var(given(&m.Capability, asText), "capability", "the capability `NAME` that it needs")
	flags.Var(given(&m.Verify, asText), "verify", "the `CMD` that must pass; only its author or the owner may change it")
	flags.Var(given(&m.HandoffWhen, asText), "handoff-when", "when its holder should pass it on, as `TEXT`")
	flags.Var(given(&m.MaxAttempts, asCount[int]), "max-attempts", "it stalls after `N` failed attempts")
	flags.VarPF(given(&m.Review, strconv.ParseBool), "review", "", "another actor must accept it; =false waives that").NoOptDefVal = "true"
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		if reflect.ValueOf(m).IsZero() {
			return usage("say what to change")
		}
		m.Todo = todo
		return a.move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, nextList)
	})
}

func (a *app) todoMoveCommand() *cobra.Command {
	var m kernel.MoveTodo
	cmd := &cobra.Command{
		Use: "move ID --before ID", Short: "Put a todo just before another, at that one's priority",
		Example: "  loopx todo move docs --before fix-parser",
	}
	cmd.Flags().StringVar(&m.Before, "before", "", "the todo `ID` that is to follow it")
	completeFlag(cmd, "before", a.todoIDs())
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		if m.Before == "" {
			return usage("say where it goes, with --before")
		}
		return a.move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, nextList)
	})
}

func (a *app) deferCommand() *cobra.Command {
	var m kernel.Defer
	cmd := &cobra.Command{
		Use: "defer [ID]", Short: "Set a todo aside for a while, or until it is reopened",
		Example: "  loopx todo defer docs --for 2d --reason \"After the release\"",
	}
	cmd.Flags().Var(into(&m.For, asSpan), "for", "bring it back after `D`")
	cmd.Flags().Var(into(&m.Until, asTime), "until", "bring it back at `TIME`")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, nextDecide)
	})
}

func (a *app) supersedeCommand() *cobra.Command {
	var m kernel.Supersede
	cmd := &cobra.Command{
		Use: "supersede [ID]", Short: "End a todo that is no longer wanted, or replace it",
		Example: "  loopx todo supersede docs --reason \"The API is gone\"\n  loopx todo supersede fix-parser --next \"Replace the parser\"",
	}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	cmd.Flags().StringVar(&m.By, "by", "", "the todo `ID` that replaces it")
	cmd.Flags().StringVar(&m.Next, "next", "", "replace it with a new todo of this `TEXT`, which keeps its check")
	cmd.MarkFlagsMutuallyExclusive("by", "next")
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, nextDecide)
	})
}

func (a *app) reopenCommand() *cobra.Command {
	var m kernel.Reopen
	cmd := &cobra.Command{
		Use: "reopen ID", Short: "Open a blocked, deferred, handed-over or finished todo again",
		Example: "  loopx todo reopen fix-parser --reason \"It fails on empty input\"",
	}
	cmd.Flags().StringVar(&m.Reason, "reason", "", "say `WHY`")
	return a.onTodo(cmd, func(ctx context.Context, todo string) error {
		m.Todo = todo
		return a.move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, nextDecide)
	})
}
