package todocmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// anyReviewer is the value of a bare --review.
const anyReviewer = "anyone"

// withReview gives a command --review [CAPABILITY]. The parser takes a word after a
// bare --review for an argument, so the function that is returned takes it back.
func withReview(cmd *cobra.Command, spec *kernel.NewTodo) func(args []string, hasText bool) []string {
	following := -1
	flag := arg.Value{Parse: func(capability string) error {
		spec.Review = true
		if capability == anyReviewer {
			following = cmd.Flags().NArg()
		} else {
			spec.Reviewer = capability
		}
		return nil
	}}
	cmd.Flags().VarPF(flag, "review", "", "it is done only once another actor accepts it; --review CAPABILITY asks for one who has that").NoOptDefVal = anyReviewer
	return func(args []string, hasText bool) []string {
		if following < 0 || following >= len(args) || len(args) == 1 && !hasText {
			return args
		}
		spec.Reviewer = args[following]
		return slices.Delete(args, following, following+1)
	}
}

func reviewTerms(t view.TodoDetail) string {
	terms := "by another actor"
	if t.Reviewer != "" {
		terms = "by the owner, or another agent with the capability " + t.Reviewer
	}
	if t.ReviewOf != "" {
		terms += "; " + t.ReviewOf + "'s work awaits it"
	}
	return terms
}

func reviewCommand(a *app.State) *cobra.Command {
	var m kernel.ReviewTodo
	cmd := &cobra.Command{
		Use: "review [ID] (--accept | --reject WHY)", Short: "Accept another's work, or send it back",
		Long: `Give the verdict on a todo that was added with --review and has been completed.
Accepting makes it done, with verified evidence. Rejecting returns it to whoever did
the work, with the reason. No one reviews their own work.

A review is about the change that "loopx todo diff ID" shows. If that changes after it
was handed in, the review lapses. A peer's acceptance does not verify a weakened check.

The owner may also accept any flagged todo, which lets its flags stand as seen.`,
		Example: "  loopx todo review fix-parser --accept\n  loopx todo review fix-parser --reject \"Empty input still panics\"",
	}
	cmd.Flags().BoolVar(&m.Accept, "accept", false, "the work is good")
	cmd.Flags().StringVar(&m.Reason, "reject", "", "send it back, and say `WHY`")
	cmd.MarkFlagsMutuallyExclusive("accept", "reject")
	cmd.MarkFlagsOneRequired("accept", "reject")
	fenceFlag(cmd, &m.Fence)
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		m.Todo, m.Fence = todo, fenceOf(a, m.Fence, todo)
		return a.Move(ctx, engine.Selector{Todo: todo}, engine.Request{Move: m}, app.NextDecide)
	})
}
