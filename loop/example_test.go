package loop_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"loopx/loop"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// scratch makes a repository that no setting of the user's reaches.
func scratch() loop.Options {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	git := exec.Command("git", "init", "--quiet", dir)
	git.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	check(git.Run())
	return loop.Options{Dir: dir, Env: git.Env, AgentID: "builder"}
}

// One turn: ask, claim, work, complete.
func Example() {
	ctx, options := context.Background(), scratch()
	defer os.RemoveAll(options.Dir)
	project, err := loop.Open(options)
	check(err)
	defer project.Close()
	goal, err := project.StartGoal(ctx, loop.NewGoal{
		Objective: "Measure the parser",
		Todos:     []loop.AddTodo{{ID: "measure", Text: "Write the timings to a file"}},
	})
	check(err)

	decision, err := goal.Decide(ctx)
	check(err)
	fmt.Println(decision.Action, decision.TodoID)

	_, err = goal.Do(ctx, loop.Claim{})
	check(err)
	_, err = goal.Do(ctx, loop.Complete{})
	if no, ok := errors.AsType[*loop.Refusal](err); ok && no.Code == loop.CodeEvidenceRequired {
		fmt.Println(no.Code)
	}

	check(os.WriteFile(filepath.Join(options.Dir, "timings.csv"), []byte("parse,12\n"), 0o644))
	result, err := goal.Do(ctx, loop.Complete{NoFollowUp: true})
	check(err)
	fmt.Println(result.Summary)
	// Output:
	// deliver measure
	// evidence_required
	// complete measure: builder, observed
}

// A custom runner takes turns for as long as the decision allows.
func ExampleRunTurn() {
	ctx, options := context.Background(), scratch()
	defer os.RemoveAll(options.Dir)
	project, err := loop.Open(options)
	check(err)
	defer project.Close()
	greet := loop.AddTodo{ID: "greet", Text: "Write a greeting", Verify: `test -f greeting || { echo "no such" file; exit 1; }`}
	goal, err := project.StartGoal(ctx, loop.NewGoal{Objective: "Be polite", Todos: []loop.AddTodo{greet}})
	check(err)

	// This agent learns from the failed check, whose output is in its next prompt.
	agent := func(_ context.Context, turn loop.Turn) (loop.TurnReport, error) {
		name := "draft"
		if strings.Contains(turn.Prompt, "no such file") {
			name = "greeting"
		}
		return loop.TurnReport{Tokens: 100}, os.WriteFile(filepath.Join(turn.Dir, name), []byte("hello"), 0o644)
	}
	for {
		turn, err := loop.RunTurn(ctx, goal, loop.TurnOptions{Work: agent})
		if check(err); !turn.Ran {
			fmt.Println(turn.Decision.Action)
			return
		}
		fmt.Println(turn.Outcome, "-", turn.Summary)
	}
	// Output:
	// failed - check greet: failed for builder (exit 1)
	// done - complete greet: builder, observed
	// quiet
}

// A loop sleeps until its owner has answered, and ends when nothing is left.
func ExampleGoal_Wait() {
	ctx, options := context.Background(), scratch()
	defer os.RemoveAll(options.Dir)
	project, err := loop.Open(options)
	check(err)
	defer project.Close()
	goal, err := project.StartGoal(ctx, loop.NewGoal{Objective: "Be polite", Todos: []loop.AddTodo{{ID: "greet", Text: "Write a greeting"}}})
	check(err)
	asked, err := goal.Do(ctx, loop.AddGate{Question: "In which language?"})
	check(err)

	var owner sync.WaitGroup
	defer owner.Wait()
	owner.Go(func() { // as a rule, this is done in another process
		_, err := goal.Do(ctx, loop.AnswerGate{GateID: asked.GateID, Answer: "French"})
		check(err)
	})
	for {
		decision, err := goal.Wait(ctx)
		check(err)
		fmt.Println(decision.Action)
		if !decision.ShouldRun {
			return
		}
		_, err = goal.Do(ctx, loop.Claim{})
		check(err)
		_, err = goal.Do(ctx, loop.Complete{Evidence: loop.Evidence{Commands: []string{"echo bonjour >greeting"}}, NoFollowUp: true})
		check(err)
	}
	// Output:
	// deliver
	// quiet
}

// What a todo changed, and what bears that out.
func ExampleGoal_Diff() {
	ctx, options := context.Background(), scratch()
	defer os.RemoveAll(options.Dir)
	project, err := loop.Open(options)
	check(err)
	defer project.Close()
	goal, err := project.StartGoal(ctx, loop.NewGoal{Objective: "Be polite", Todos: []loop.AddTodo{{ID: "greet", Text: "Write a greeting", Verify: "test -s greeting"}}})
	check(err)
	_, err = loop.RunTurn(ctx, goal, loop.TurnOptions{Work: func(_ context.Context, turn loop.Turn) (loop.TurnReport, error) {
		return loop.TurnReport{}, os.WriteFile(filepath.Join(turn.Dir, "greeting"), []byte("hello\n"), 0o644)
	}})
	check(err)

	diff, err := goal.Diff(ctx, "greet")
	check(err)
	for _, file := range diff.Files {
		fmt.Printf("%s %s +%d -%d\n", file.Status, file.Path, file.Added, file.Removed)
	}
	entries, err := goal.Evidence(ctx, "greet", 0)
	check(err)
	for _, e := range entries {
		if e.Proves {
			fmt.Println(e.Level, e.Type, e.Value)
		}
	}
	// Output:
	// added greeting +1 -0
	// observed file greeting
	// observed check test -s greeting
}
