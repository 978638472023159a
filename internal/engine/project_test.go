package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestAProjectHoldsNoMoreFilesOpenForEachGoalThatItWorksOn(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would close what was forgotten
	env := testenv.Env(t)
	dir := testenv.Repo(t, env)
	testenv.Git(t, env, dir, "commit", "--allow-empty", "-qm", "Packed")
	testenv.Git(t, env, dir, "gc", "-q")
	p, err := Open(Parts{Moves: kernel.Moves()}, Options{Dir: dir, Env: env})
	testenv.Check(t, err)
	defer p.Close()
	var goals []*Goal
	for n := range 5 * openStores {
		g, _, err := p.StartGoal(t.Context(), Start{Goal: kernel.StartGoal{Objective: fmt.Sprint("Goal ", n)}})
		testenv.Check(t, err)
		goals = append(goals, g)
	}
	openAfterWorkOn := func(goals []*Goal) int {
		for _, g := range goals {
			for _, content := range []string{"makes the store", "reads it"} {
				testenv.Check(t, os.WriteFile(filepath.Join(dir, "work"), []byte(content), 0o644))
				_, _, err := g.TakeCheckpoint(t.Context())
				testenv.Check(t, err)
			}
		}
		open, err := os.ReadDir("/dev/fd")
		testenv.Check(t, err)
		return len(open)
	}
	if few, all := openAfterWorkOn(goals[:openStores]), openAfterWorkOn(goals[openStores:]); all > 2*few {
		t.Errorf("%d files are open after %d goals, and %d after %d", few, openStores, all, len(goals))
	}
}
