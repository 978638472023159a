// Package research tests research loops through the real binary.
package research

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }

func TestTheExample(t *testing.T) {
	t.Parallel()
	sh := e2e.Shell{T: t, Dir: filepath.Join(t.TempDir(), "with space"), Env: e2e.Env(t)}
	demo := exec.Command("sh", "../../examples/knn/demo.sh")
	demo.Env = sh.With("DIR="+sh.Dir, "WORLD=1").Env
	if output, err := demo.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for id, want := range map[string]string{"scale": "promoted", "widest": "refuted", "tidy-data": "invalid", "tidy-k1": "invalid"} {
		if got := sh.OK("research", "show", id).Get("node.status"); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
	evaluate := func() string {
		cmd := exec.Command("sh", "evaluate.sh")
		cmd.Dir, cmd.Env = sh.Dir, sh.With("LOOPX_SEED=1").Env
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(output)
	}
	recorded := "accuracy=" + sh.OK("research", "show", "baseline").Get("node.results.0.value")
	byHand := evaluate()
	if strings.TrimRight(byHand, "0\n") != recorded {
		t.Errorf("loopx recorded %s, and the evaluator prints %s", recorded, byHand)
	}
	if sh.Write("world", "2\n"); evaluate() == byHand {
		t.Error("other data gave the same number")
	}
}

func TestAnEvaluationThatIsCutShortGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		sh := e2e.New(t).With("TMPDIR=" + t.TempDir())
		// Seed 3 waits for as long as the file hold is there.
		sh.Write("eval.sh", `cd "$LOOPX_ROOT"; echo $LOOPX_SEED >>seeds
while [ $LOOPX_SEED = 3 ] && [ -e hold ]; do touch waiting; sleep 0.05; done; echo $LOOPX_SEED`)
		sh.Git("add", ".")
		sh.Git("commit", "-m", "first")
		sh.Write("hold", "")
		sh.OK("research", "start", "Score", "--maximize", "score", "--evaluator", "sh eval.sh")
		sh.OK("agent", "register", "eve", "--capability", "evaluator")
		cmd := sh.Command("research", "evaluate")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(sh.Dir, "waiting")); err == nil || time.Now().After(deadline) {
				break
			}
		}
		graph := sh.OK("research", "graph")
		if graph.Get("nodes.0.status") != "running" || graph.Get("nodes.0.mean") != "1.5" {
			t.Errorf("while it runs: %s", graph.Stdout)
		}
		sh.As("eve").Refused("already_claimed", "research", "evaluate", "baseline")
		_ = cmd.Process.Signal(signal)
		if cmd.Wait() == nil {
			t.Error("it exited 0")
		}
		_ = os.Remove(filepath.Join(sh.Dir, "hold"))
		if signal == syscall.SIGINT {
			sh = sh.As("eve")
		}
		mean := sh.OK("research", "evaluate", "baseline").Get("node.mean")
		seeds, _ := os.ReadFile(filepath.Join(sh.Dir, "seeds"))
		if got := strings.Join(strings.Fields(string(seeds)), " "); mean != "3" || got != "1 2 3 3 4 5" {
			t.Errorf("after %v the mean is %s, and the seeds run were %s", signal, mean, got)
		}
	}
}
