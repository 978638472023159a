package loop_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"loopx/kernel"
	"loopx/loop"
)

// A custom runner takes turns for as long as the decision allows.
func ExampleRunTurn() {
	ctx := context.Background()
	home, err := os.MkdirTemp("", "runner")
	check(err)
	defer os.RemoveAll(home)
	open := func(agent string) *loop.Project {
		options := loop.Options{Dir: home, AgentID: agent, Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
		check(loop.Init(ctx, options))
		project, err := loop.Open(options)
		check(err)
		return project
	}
	owner, builder := open(""), open("builder")
	defer owner.Close()
	defer builder.Close()
	greet := kernel.NewTodo{ID: "greet", Text: "Write a greeting", Verify: "grep -q hello greeting || { echo want hello; exit 1; }"}
	_, _, err = owner.StartGoal(ctx, loop.Start{Goal: kernel.StartGoal{Objective: "Be polite", Todos: []kernel.NewTodo{greet}}})
	check(err)

	// A real agent would be given turn.Prompt(). This one learns from the failed check.
	agent := func(_ context.Context, turn loop.Turn) (loop.TurnReport, error) {
		greeting := "hi"
		if turn.Brief.LastFailure == "want hello" {
			greeting = "hello"
		}
		return loop.TurnReport{Tokens: 100}, os.WriteFile(filepath.Join(turn.Dir, "greeting"), []byte(greeting), 0o644)
	}
	goal, err := builder.Goal(loop.Selector{})
	check(err)
	for {
		turn, err := loop.RunTurn(ctx, goal, loop.TurnOptions{Work: agent})
		if check(err); !turn.Ran {
			fmt.Println(turn.Decision.Action, "after", turn.Decision.Quota.SpentTokens, "tokens")
			return
		}
		fmt.Println(turn.Outcome, "-", turn.Summary)
	}
	// Output:
	// failed - check greet: failed for builder (exit 1)
	// done - complete greet: builder, verified
	// quiet after 200 tokens
}
