package loop_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"loopx/kernel"
	"loopx/loop"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// One turn: ask, claim, work, complete.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	options := loop.Options{Dir: dir, AgentID: "builder", Env: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	check(loop.Init(ctx, options))
	project, err := loop.Open(options)
	check(err)
	defer project.Close()
	goal, _, err := project.StartGoal(ctx, loop.Start{Goal: kernel.StartGoal{
		Objective: "Measure the parser",
		Todos:     []kernel.NewTodo{{ID: "measure", Text: "Write the timings to a file"}},
	}})
	check(err)

	decision, err := goal.Decide()
	check(err)
	fmt.Println(decision.Action, decision.SelectedTodo.TodoID)

	_, err = goal.Apply(ctx, kernel.Claim{})
	check(err)
	_, err = goal.Apply(ctx, kernel.Complete{})
	fmt.Println(loop.Explain(err).Code)

	check(os.WriteFile(filepath.Join(dir, "timings.csv"), []byte("parse,12\n"), 0o644))
	result, err := goal.Apply(ctx, kernel.Complete{NoFollowUp: true})
	check(err)
	fmt.Println(result.Status, result.Recorded())
	// Output:
	// deliver measure
	// evidence_required
	// done [observed file timings.csv (builder)]
}
