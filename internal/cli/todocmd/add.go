package todocmd

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/text/redact"
	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func addCommand(a *app.State) *cobra.Command {
	var spec kernel.NewTodo
	var from string
	cmd := &cobra.Command{
		Use: "add TEXT", Short: "Add a todo, or a file of them",
		Long: `Add a todo. One that repeats an unfinished todo exactly is not added again.

--from takes one todo a line, a Markdown list or a plan, reads it as "loopx import"
does, and adds its todos in one commit with the other flags applied to each. Nested
items become children, ticked ones are left out, a plan's steps follow each other,
and a leading [P0] to [P4] sets the priority.`,
		Example: `  loopx todo add "Fix the parser" --todo-id fix-parser --verify "go test ./parser"
  loopx todo add "Update the changelog" --after fix-parser --priority P3
  loopx todo add "Reword the errors" --verify "make test" --may-change "*.golden"
  loopx todo add --from plan.md`,
	}
	text := arg.NewOperand(cmd, "text", "what is to be done, as `TEXT`")
	flags := cmd.Flags()
	flags.StringVar(&spec.ID, "todo-id", "", "choose its `ID`, in place of a random one")
	flags.Var(arg.Into(&spec.Role, arg.Role), "role", "who does it: `agent|user` (default agent)")
	flags.Var(arg.Into(&spec.Priority, arg.Priority), "priority", "`P0..P4`, the first being P0 (default P2)")
	flags.StringSliceVar(&spec.After, "after", nil, "wait for the todo `ID`")
	flags.StringVar(&spec.Parent, "parent", "", "make it a child of the todo `ID`, which then waits for it")
	flags.StringVar(&spec.Capability, "capability", "", "only an agent with the capability `NAME` may claim it")
	flags.StringVar(&spec.Verify, "verify", "", "it is done only when `CMD` passes")
	flags.StringArrayVar(&spec.MayChange, "may-change", nil, "its work may change the tests or protected files of this `PATTERN`; only the owner or the check's author may say so")
	flags.StringVar(&spec.HandoffWhen, "handoff-when", "", "when its holder should pass it on, as `TEXT`")
	flags.Var(arg.Into(&spec.MaxAttempts, arg.Count[int]), "max-attempts", "it stalls after `N` failed attempts")
	review := withReview(cmd, &spec)
	flags.StringVar(&from, "from", "", "add every todo in `FILE`; - is standard input")
	arg.Complete(cmd, "after", a.TodoIDs())
	arg.Complete(cmd, "parent", a.TodoIDs())
	cmd.RunE = app.Runs(func(ctx context.Context, args []string) (err error) {
		args = review(args, from != "" || text.Value != "")
		if err := arg.AtMost(1)(cmd, args); err != nil {
			return err
		}
		s := engine.Selector{Todo: spec.Parent}
		if len(spec.After) > 0 {
			s.Todo = spec.After[0]
		}
		if from != "" {
			if len(args) > 0 || text.Value != "" || spec.ID != "" {
				return app.Usage("--from takes neither a text nor --todo-id")
			}
			return addFrom(ctx, a, s, from, spec)
		}
		if spec.Text, err = text.Need(args, "the todo's text"); err != nil {
			return err
		}
		return a.Move(ctx, s, engine.Request{Move: kernel.AddTodos{Todos: []kernel.NewTodo{spec}}}, app.NextDecide)
	})
	return cmd
}

// readText reads a user's file, or standard input for "-".
func readText(a *app.State, name string) (string, error) {
	cannot := func(code kernel.Code, err error) error {
		if named, ok := errors.AsType[*fs.PathError](err); ok {
			err = named.Err
		}
		return kernel.Refuse(code, "", "Cannot read %s: %s.", name, err)
	}
	in := a.In
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return "", cannot(kernel.CodeNotFound, err)
		}
		defer file.Close()
		in = file
	}
	text, err := textfile.Read(in)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", cannot(kernel.CodeTooLarge, err)
	case err != nil:
		return "", cannot(kernel.CodeInvalid, err)
	}
	return text, nil
}

func addFrom(ctx context.Context, a *app.State, s engine.Selector, name string, spec kernel.NewTodo) error {
	text, err := readText(a, name)
	if err != nil {
		return err
	}
	g, err := a.Goal(s)
	if err != nil {
		return err
	}
	path := ""
	if name != "-" {
		path = importer.PathFrom(g.Project().Root(), name)
	}
	list, err := importer.ReadList(path, text)
	if err != nil {
		return err
	}
	paths := g.Project().Paths()
	for _, t := range list.Todos { // as the move will store them, so that they are known again
		if len(t.Text) <= kernel.MaxText { // it refuses a longer one
			t.Text = paths.Text(t.Text)
		}
	}
	more, err := engine.Read(g, func(tx *kernel.Tx) (importer.Additions, error) { return list.Additions(tx, spec), nil })
	if err != nil {
		return err
	}
	notes := more.Notes
	for _, t := range list.Todos { // before the move, which needs the memory that the list takes
		for _, link := range view.UnlinkedOf(t) {
			notes = append(notes, redact.Mask("not linked: "+link.String()))
		}
	}
	result := engine.Result{Result: kernel.Result{Summary: "the goal has all " + words.Count(more.Present, "open item") + " already"}}
	if len(more.Todos) > 0 {
		g, result, err = a.Do(ctx, s, engine.Request{Move: kernel.AddTodos{Todos: more.Todos}})
	} else if more.Present == 0 {
		err = kernel.Invalid("%s holds no open todo. Write one a line, or a Markdown checklist.", name)
	}
	if err != nil {
		return err
	}
	v := view.ShowMove(g, result)
	v.Notes = append(v.Notes, notes...)
	return a.ShowMove(g, v, app.NextList)
}
