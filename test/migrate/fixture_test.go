package migrate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// TestEveryFixtureOpensWhole holds this version to each format that has been written.
func TestEveryFixtureOpensWhole(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.Abs("../../testdata/repos")
	bundles, _ := filepath.Glob(dir + "/*.bundle")
	if _, err := os.Stat(filepath.Join(dir, e2e.New(t).OK("version").Get("schema")+".bundle")); err != nil {
		t.Fatalf("this schema has no fixture; write it with write.sh: %v", err)
	}
	for _, bundle := range bundles {
		s, export := e2e.New(t), strings.TrimSuffix(bundle, "bundle")+"json"
		s.Git("fetch", "-q", bundle, "refs/loopx/goals/*:refs/loopx/goals/*")
		var then, now any
		data, err := os.ReadFile(export)
		if err != nil || json.Unmarshal(data, &then) != nil || json.Unmarshal([]byte(s.OK("export", "--all").Stdout), &now) != nil || !reflect.DeepEqual(then, now) {
			t.Errorf("%s no longer exports as it did (%v)", bundle, err)
		}
		e2e.New(t).OK("import", export)
		for _, upgrade := range []string{"--dry-run", "--dry-run=false"} {
			s.OK("migrate", upgrade)
			s.OK("doctor")
			s.OK("audit")
			g := s.With("LOOPX_GOAL_ID=release")
			has(t, g.OK("todo", "show", "write", "--limit", "0"), "todo.level", "verified", "todo.evidence.0.value", "Fact 1")
			has(t, g.OK("todo", "show", "held"), "todo.claimed_by", "bob", "todo.fence", "1")
			has(t, g.OK("gate", "show", "stalled-stalls"), "gate.status", "pending")
			has(t, g.OK("quota", "show"), "total.tokens", "5200")
			has(t, g.OK("effect", "list"), "effects.*.status", "done")
			has(t, g.OK("monitor", "list"), "monitors.*.todo_id", "watch")
			has(t, g.OK("message", "list"), "messages.*.text", "Mind the licence")
			has(t, s.OK("research", "graph", "--goal-id", "study"), "nodes.*.id", "baseline,twenty")
			g.As("cy").Refused("gate_pending", "todo", "claim", "publish")
			if filepath.Base(bundle) != "1.0.0.bundle" {
				g = s.With("LOOPX_GOAL_ID=proof")
				has(t, g.OK("goal", "show"), "goal.protect.*", "tests,eval.sh", "goal.keep_passing", "sh eval.sh")
				has(t, g.OK("todo", "show", "raise"), "todo.flags.0", "regressed", "todo.changes.*.path", "model.txt", "todo.spent.tokens", "300")
				has(t, g.OK("todo", "diff", "lower", "--reverted"), "files.*.path", "model.txt")
				has(t, g.OK("gate", "list", "--pending"), "gates.*.kind", "approval")
			}
		}
		has(t, s.As("cy").OK("todo", "claim", "old"), "fence", "1")
	}
}
