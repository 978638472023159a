package runner

import (
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// diesOnce is an agent whose first turn leaves half.txt and kills the run, and whose next finishes from that.
const diesOnce = `if [ -e "$TURNS.died" ]; then cp half.txt a.txt; else echo half >half.txt; touch "$TURNS.died"; kill -s KILL $PPID; fi`

// restartIn returns the command that a page ends with, less its alternative.
func restartIn(page e2e.Result) string {
	_, next, _ := strings.Cut(page.Stdout, "\nNext: ")
	next, _, _ = strings.Cut(strings.TrimSpace(next), " or loopx stop ")
	return next
}

func TestADeadRunNeedsTheOwnerUntilItsTurnsAreTakenUp(t *testing.T) {
	for name, c := range map[string]struct{ claude, flags, other, tree string }{
		"peers":        {diesOnce, "--agent claude --parallel 1", "--agent claude", "loopx/g"},
		"no peers":     {diesOnce, "--agent claude", "--agent claude --parallel 1", "HEAD"},
		"second agent": {limit, "--agent claude,codex", "--agent claude", "HEAD"},
	} {
		t.Run(name, func(t *testing.T) {
			s := both(project(t), c.claude, diesOnce)
			s.Git("commit", "-q", "--allow-empty", "-m", "first")
			start(s, strings.Fields("run "+c.flags)...).result()
			contains(t, s.Run(strings.Fields("run "+c.other)...).Stdout+s.Run("logs").Stdout, "does not resume the turn")
			expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), ",true")

			restart := "loopx run " + c.flags + " --goal-id g"
			expect(t, "the hint of status", restartIn(s.Run("status")), restart)
			expect(t, "the hint of runs", restartIn(s.Run("runs")), restart)
			contains(t, s.OK("status", "--all").Get("projects.0.goals.0.needs.0.detail"), restart)
			s.Sh(restart)
			expect(t, "the work", s.Git("show", c.tree+":a.txt"), "half")
			expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), ",,")
		})
	}
}

func TestALaterRunsWorkIsNotADeadOnes(t *testing.T) {
	s := both(project(t), diesOnce, "false")
	start(s, "run", "--agent", "claude", "--all-goals").result()
	died := latest(s, "last_activity_at")
	s.OK("run", "--agent", "claude")
	expect(t, "its last activity", s.OK("runs").Get("runs.1.last_activity_at"), died)
	status := s.OK("status")
	contains(t, status.Get("runs.0.text"), "The run of claude died. ")
	expect(t, "its last action", status.Get("runs.0.last_actions.0.text"), "")
	expect(t, "the hint", restartIn(s.Run("status")), "loopx run --agent claude --all-goals")
}

func TestATurnThatIsSettledKeepsNoDeadRun(t *testing.T) {
	s := both(project(t), diesOnce, "cp half.txt a.txt")
	start(s, "run", "--agent", "claude").result()
	s.OK("todo", "release", "a")
	s.OK("run", "--agent", "codex")
	expect(t, "the runs that need the owner", s.OK("runs").Get("runs.*.needs_you"), ",")
}

func TestARecordedCommandLineIsTextAndKeepsNoSecret(t *testing.T) {
	const dies = "kill -s KILL $PPID"
	token := "ghp_" + "a1B2c3D4e5F6g7H8i9" + "J0k1L2m3N4o5P6q7R8"
	for name, c := range map[string]struct{ goal, word, want string }{
		"quotes":     {"g", "it's; $(x)", `sh -c '` + dies + `' 'it'\''s; $(x)'`},
		"lines":      {"g", "one\ntwo", `sh -c '` + dies + `' <as before>`},
		"credential": {"g", token, "<as before>"},
		"private":    {"p", "Initech", "<as before>"},
	} {
		t.Run(name, func(t *testing.T) {
			s := project(t)
			s.OK("start-goal", "Merge", "--goal-id", "p", "--private", "--todo", "Call")
			start(s, "run", "--goal-id", c.goal, "--", "sh", "-c", dies, c.word).result()
			expect(t, "the hint", restartIn(s.Run("runs")), "loopx run --goal-id "+c.goal+" -- "+c.want)
			record := read(s.Dir, ".git/loopx/runners", latest(s, "run_id")+".json")
			expect(t, "a secret is in the record", strings.Contains(record, token) || strings.Contains(record, "Initech"), false)

			s.Write("sub/keep", "")
			s.Dir = filepath.Join(s.Dir, "sub")
			contains(t, restartIn(s.Run("runs")), "loopx run --project ")
		})
	}
}
