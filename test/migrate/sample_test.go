package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

// expected is what the original reported of its sample.
type expected struct {
	RunCount int `json:"run_count"`
	Goals    []struct {
		ID, Objective string
		Agents        []string `json:"registered_agents"`
		Quota         struct {
			Allowed int `json:"allowed_slots"`
		}
		Spent         int `json:"spent_slots"`
		Todos         []expectedTodo
		Archived      []expectedTodo `json:"archived_todos"`
		OperatorGates []struct {
			Gate     string
			Question string `json:"operator_question"`
		} `json:"operator_gates"`
		Leases []struct {
			TodoID  string `json:"todo_id"`
			Expires string `json:"expires_at"`
		}
		Runs []struct {
			At             time.Time `json:"generated_at"`
			Classification string
			Agent          string `json:"agent_id"`
		}
	}
}

type expectedTodo struct {
	ID, Text, Role, Status, Priority, Evidence, Note string
	ClaimedBy                                        string `json:"claimed_by"`
	Class                                            string `json:"task_class"`
	Outcome                                          string `json:"decision_outcome"`
}

func importSample(t *testing.T) (e2e.Shell, []string) {
	s, sample := e2e.New(t), e2e.Shared(t, "original", "sample")
	args := []string{"import", sample + "/project", "--runtime-root", sample + "/home/.codex/loopx"}
	has(t, s.OK(append(args, "--dry-run")...), "changed", "false", "goals.*.added.runs", "6,6")
	s.Refused("state_missing", "status")
	s.OK(args...)
	return s, args
}

func TestTheSampleImportsWhole(t *testing.T) {
	t.Parallel()
	s, args := importSample(t)
	var want expected
	data, err := os.ReadFile(e2e.Shared(t, "original", "sample", "expected.json"))
	if err = cmp.Or(err, json.Unmarshal(data, &want)); err != nil {
		t.Fatal(err)
	}
	has(t, s.OK(args...), "changed", "false")
	has(t, s.Run("history", "--format", "json"), "run_count", fmt.Sprint(want.RunCount))
	has(t, s.Run("history", "--format", "json", "--todo-id", "todo_f106d844f0c9"), "goal_id", "docs-zh", "events.#", "1")
	has(t, s.OK("monitor", "list", "--goal-id", "csv-export"), "monitors.*.todo_id", "todo_c6f0c0a3e25f")
	for _, goal := range want.Goals {
		g := s.With("LOOPX_GOAL_ID=" + goal.ID)
		has(t, g.OK("goal", "show"), "goal.objective", goal.Objective, "goal.quota.allowed_slots", fmt.Sprint(goal.Quota.Allowed))
		has(t, g.OK("quota", "show"), "total.slots", fmt.Sprint(goal.Spent))
		has(t, g.OK("agent", "list"), "agents.*.agent_id", strings.Join(goal.Agents, ","))
		has(t, g.OK("history"), "events.*.move", "import.original")
		for _, todo := range slices.Concat(goal.Todos, goal.Archived) {
			checkTodo(t, g, todo)
		}
		for _, gate := range goal.OperatorGates {
			has(t, g.OK("gate", "show", gate.Gate), "gate.question", gate.Question, "gate.status", "pending")
		}
		for _, lease := range goal.Leases {
			has(t, g.OK("todo", "show", lease.TodoID), "todo.lease_expires_at", lease.Expires)
		}
		runs := s.Run("history", "--format", "json", "--goal-id", goal.ID)
		for i, run := range goal.Runs {
			at := fmt.Sprintf("runs.%d.", len(goal.Runs)-1-i)
			has(t, runs, at+"classification", run.Classification, at+"agent_id", run.Agent, at+"generated_at", run.At.Format("2006-01-02T15:04:05-07:00"))
		}
		if paths := s.Git("log", "-p", "refs/loopx/goals/"+goal.ID); strings.Contains(paths, "/home/user") {
			t.Errorf("%s holds a local path", goal.ID)
		}
	}
	s.OK("doctor")
	s.OK("audit", "--goal-id", "csv-export")
}

func checkTodo(t *testing.T, g e2e.Shell, want expectedTodo) {
	if want.Class == "user_gate" {
		has(t, g.OK("gate", "show", want.ID), "gate.question", want.Text, "gate.answer", want.Outcome, "gate.evidence.*.value", want.Evidence)
		return
	}
	got := g.OK("todo", "show", want.ID)
	has(t, got, "todo.text", want.Text, "todo.role", want.Role, "todo.priority", cmp.Or(want.Priority, "P4"))
	switch {
	case want.Note == "superseded":
		has(t, got, "todo.status", "superseded")
	case want.Class == "continuous_monitor":
		has(t, got, "todo.status", "deferred", "todo.handed_to", want.ClaimedBy)
	case want.Status == "open" && want.ClaimedBy != "":
		has(t, got, "todo.status", "claimed", "todo.claimed_by", want.ClaimedBy)
	default:
		has(t, got, "todo.status", want.Status)
	}
	if !strings.Contains(got.Get("todo.evidence.*.value"), want.Evidence) || strings.Trim(strings.ReplaceAll(got.Get("todo.evidence.*.level"), "asserted", ""), ",") != "" {
		t.Errorf("%s lacks the asserted evidence %q: %s", want.ID, want.Evidence, got.Stdout)
	}
}

func TestTheLoopGoesOnFromTheSample(t *testing.T) {
	t.Parallel()
	s, _ := importSample(t)
	owner := s.With("LOOPX_GOAL_ID=csv-export")
	builder := owner.As("builder")
	has(t, builder.OK("quota", "should-run"), "should_run", "true", "selected_todo.todo_id", "todo_91dfe5ef7a3d")
	has(t, builder.OK("todo", "complete", "--evidence", "the endpoint streams"), "todo_id", "todo_91dfe5ef7a3d", "status", "done")
	builder.Refused("gate_pending", "todo", "claim", "todo_fa71a4b5688b")
	builder.Refused("not_ready", "todo", "claim", "todo_e7ae4369e8a6")
	owner.OK("gate", "answer", "todo_fc46cda918dd", "approve")
	has(t, builder.OK("todo", "claim"), "todo_id", "todo_fa71a4b5688b")
	builder.OK("todo", "complete", "--evidence", "it holds")
	builder.OK("todo", "claim", "todo_e7ae4369e8a6")
}

func TestTheReferenceContract(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.OK("import", e2e.Shared(t, "contract.yaml"))
	has(t, s.OK("todo", "show", "group-feedback"), "todo.claimed_by", "analyst-01", "todo.lease_expires_at", "2026-10-02T01:30:00Z",
		"todo.capability", "classification", "todo.attempts.failed", "1", "todo.evidence.0.value", "feedback.csv", "todo.evidence.0.level", "asserted")
	has(t, s.As("analyst-01").OK("quota", "should-run"), "action", "ask")
}
