package runner

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

// The agent appends a line through an effect of a new key, again and again, and
// takes up the key that it was at. It does so under an id of its own: the question about
// an effect left unknown would hold back the runner's todo, and the drill be over.
const appender = `
export LOOPX_AGENT_ID=sender
while n=$(cat .git/at) && [ "$n" -le "$LAST" ]; do
  echo agent >>.git/phases
  loopx effect run --key "line-$n" ${READBACK:+--readback "grep -qx $n .git/lines"} -- \
    sh -c "echo command >>.git/phases; sleep 0.02; echo $n >>.git/lines; echo line >>.git/phases" ||
    [ -z "$READBACK" ] || exit 1
  echo $((n + 1)) >.git/next && mv .git/next .git/at
done
touch a.txt`

func TestKillsAroundAnEffectNeverRepeatIt(t *testing.T) {
	for _, readback := range []string{"", "yes"} {
		t.Run("readback="+readback, func(t *testing.T) {
			s := project(t).With("READBACK=" + readback)
			s.Write(".git/at", "1")
			s.Write(".git/lines", "")
			dice := rand.New(rand.NewPCG(1, 2))
			for range 100 {
				killOnce(t, s, dice)
			}
			last := read(s.Dir, ".git/at")
			expect(t, "done", s.With("LAST="+last).OK("run", "--", "sh", "-c", appender).Get("outcomes.done"), "1")

			lines := strings.Fields(read(s.Dir, ".git/lines"))
			unknown := strings.Count(s.OK("effect", "list", "--limit", "0").Get("effects.*.status"), "unknown")
			t.Logf("%s keys, %d lines, %d unknown", last, len(lines), unknown)
			expect(t, "distinct lines", len(slices.Compact(slices.Sorted(slices.Values(lines)))), len(lines))
			if readback != "" {
				expect(t, "lines", strconv.Itoa(len(lines)), last)
			}
			expect(t, "some effect was left unknown", unknown > 0, readback == "")
			expect(t, "the kills fell among many effects", len(lines) >= 10, true)
		})
	}
}

// killOnce starts a run and kills it at a random moment, counted from the runner's start,
// the agent's, the command's, or the line's. Mostly the agent's group is killed too, so
// that the loopx in it has no say; otherwise that is left to the runner's guard.
func killOnce(t *testing.T, s e2e.Shell, dice *rand.Rand) {
	s.Write(".git/group", "")
	s.Write(".git/phases", "")
	run := start(s.With("LAST=1000000"), "run", "--", "sh", "-c", "echo $$ >.git/group; "+appender)
	phase := []string{"", "agent", "agent", "command", "command", "line", "line"}[dice.IntN(7)]
	await(t, "the run comes to its "+phase, func() bool { return strings.Contains(read(s.Dir, ".git/phases"), phase) })
	time.Sleep(time.Duration(dice.IntN(30_000)) * time.Microsecond)
	group, _ := strconv.Atoi(read(s.Dir, ".git/group"))
	expect(t, "error", run.Process.Kill(), nil)
	if dice.IntN(8) > 0 && group > 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	run.result()
}
