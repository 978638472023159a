package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/text/words"
)

// Runs makes a command's body. Cobra's own errors are all about usage; whatever
// the body returns is a failure, unless it says otherwise.
func Runs(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := body(cmd.Context(), args)
		var mistake UsageError
		var code ExitCode
		var failed *Failure
		if err == nil || errors.As(err, &mistake) || errors.As(err, &code) || errors.As(err, &failed) {
			return err
		}
		return &Failure{Err: err}
	}
}

// Reads makes the body of a command that asks one thing of a goal, and shows it.
func Reads[V any](a *State, ask func(ctx context.Context, g *engine.Goal) (V, error), render func(p *page.Page, v V)) func(*cobra.Command, []string) error {
	return Runs(func(ctx context.Context, _ []string) error {
		g, err := a.Goal(engine.Selector{})
		if err != nil {
			return err
		}
		v, err := ask(ctx, g)
		if err != nil {
			return err
		}
		return a.Show(v, func(p *page.Page) { render(p, v) })
	})
}

// Parent makes a command that only holds others. A slip in naming one is wrong usage.
func Parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := suggestions(cmd, args[0]); len(near) > 0 {
				return Usage("there is no command %q. Did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return Usage("there is no command %q under %s", args[0], cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	for _, sub := range commands {
		if strings.Count(cmd.Example, "\n") < 3 {
			first, _, _ := strings.Cut(sub.Example, "\n")
			cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+first, "\n")
		}
	}
	return cmd
}

// meanings has, for a command's name, the words that people try in its place.
var meanings = map[string]string{
	"add":       "new create ask",
	"answer":    "accept approve reject resolve close reply",
	"archive":   "rm remove delete drop cancel",
	"claim":     "start take next",
	"complete":  "done finish close resolve",
	"list":      "ls",
	"pause":     "stop",
	"reopen":    "open unblock retry",
	"resume":    "continue unpause",
	"review":    "accept approve reject",
	"show":      "view get info",
	"supersede": "rm remove delete drop cancel skip",
	"update":    "note block",
	"withdraw":  "rm remove delete drop cancel",
}

// suggestions returns the commands that a word may mean. Its sense counts before its spelling,
// or "done" would be taken for "move". Last come the commands whose group was left out.
func suggestions(parent *cobra.Command, word string) []string {
	near := meantAmong(parent, word)
	if len(near) == 0 {
		near = words.Each(parent.SuggestionsFor(word), func(name string) string { return parent.CommandPath() + " " + name })
	}
	if len(near) == 0 {
		for _, group := range parent.Commands() {
			near = append(near, meantAmong(group, word)...)
		}
	}
	return near[:min(len(near), 4)]
}

func meantAmong(parent *cobra.Command, word string) (paths []string) {
	for _, sub := range parent.Commands() {
		if sub.IsAvailableCommand() && slices.Contains(strings.Fields(sub.Name()+" "+meanings[sub.Name()]), strings.ToLower(word)) {
			paths = append(paths, sub.CommandPath())
		}
	}
	return paths
}
