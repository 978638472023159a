package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"loopx/internal/testenv/e2e"
)

const contract = `goal:
  id: report
  objective: Write the report
todo:
  - {id: gather, action: Gather the figures, status: done}
  - {id: draft, action: Draft it, status: ready, after: gather}
  - {id: chart, action: Draw the charts}
  - {id: index, action: Make the index, verify: "touch ran"}
evidence:
  - {todo_id: gather, type: file, value: figures.csv, level: verified, verified_by: ci}
claim:
  - {todo_id: draft, claimed_by: ann, lease_expires_at: "2001-01-01T00:00:00Z"}
  - {todo_id: index, claimed_by: ida, lease_expires_at: "2999-01-01T00:00:00Z"}
`

func imported(t *testing.T) e2e.Shell {
	t.Parallel()
	s := e2e.New(t)
	s.Write("contract.yaml", contract)
	s.OK("import", "contract.yaml")
	return s
}

func TestOldTodosAndEvidenceAreImported(t *testing.T) {
	s := imported(t)
	has(t, s.OK("todo", "list"), "todos.*.todo_id", "draft,index,chart,gather", "todos.*.status", "claimed,claimed,open,done")
	has(t, s.OK("todo", "show", "gather"), "todo.level", "asserted", "todo.evidence.*.level", "asserted", "todo.evidence.0.value", "figures.csv",
		"todo.evidence.0.detail", "the contract says level: verified, verified_by: ci")
	if data, _ := os.ReadFile(filepath.Join(s.Dir, "contract.yaml")); string(data) != contract {
		t.Error("the source was written")
	}
}

func TestAnImportedCommandWaitsForTrust(t *testing.T) {
	s := imported(t)
	s.As("ida").Refused("untrusted_command", "todo", "complete")
	if _, err := os.Stat(filepath.Join(s.Dir, "ran")); err == nil {
		t.Error("the command ran")
	}
	s.OK("trust")
	has(t, s.As("ida").OK("todo", "complete"), "status", "done")
}

func TestClaimsOnImportedTodosAreExclusive(t *testing.T) {
	s := imported(t)
	s.As("bob").Refused("already_claimed", "todo", "claim", "index")
	codes := make([]string, 6)
	var wg sync.WaitGroup
	for i := range codes {
		wg.Go(func() {
			codes[i] = s.As(fmt.Sprint("racer", i)).Run("todo", "claim", "chart", "--json").Get("error_code")
		})
	}
	wg.Wait()
	if all := strings.Join(codes, " "); strings.Count(all, "already_claimed") != len(codes)-1 || len(strings.Fields(all)) != len(codes)-1 {
		t.Errorf("exactly one claim should succeed: %q", codes)
	}
}

func TestALateWriteBackOnAnImportedLeaseIsRefused(t *testing.T) {
	s := imported(t)
	has(t, s.As("bob").OK("todo", "claim", "draft"), "fence", "2")
	s.As("ann").Refused("lease_lost", "todo", "complete", "draft", "--evidence", "too late")
	has(t, s.OK("todo", "show", "draft", "--private"), "todo.claimed_by", "bob", "todo.evidence.#", "0", "private.*.kind", "late")
}

// stateOf gives an export without its history, and the levels of its evidence.
func stateOf(export string) string {
	state, _, _ := strings.Cut(export, `"history":[`)
	return regexp.MustCompile(`,"(level|said|backed)":"\w+"`).ReplaceAllString(state, "")
}

func TestExportReadsWellAndImportsToTheSameState(t *testing.T) {
	s := imported(t)
	bob := s.As("bob")
	odd := "<img src=x> [a](b) 😀 整理\n\n  2030-01-01T00:00:00Z\n# no\n\n"
	s.OK("gate", "add", odd, "--option", "true", "--option", "1e3", "--option", "2030-01-01T00:00:00Z", "--non-blocking", "--op-id", "ask")
	s.OK("message", "send", "a document of another kind")
	s.OK("remember", odd)
	bob.OK("todo", "claim", "chart")
	for round := range 2 {
		args := []string{"todo", "update", "--run", "true", "--private-note", "for my eyes"}
		for i := range 20 {
			args = append(args, "--evidence", fmt.Sprintf("fact %d.%d", round, i))
		}
		bob.OK(args...)
	}
	markdown := s.Run("export").Stdout
	for _, want := range []string{"# report\n\nWrite the report", "## Waiting for a person", "- [x] Gather the figures (gather, P2, done)", "asserted text: fact 0.0", `\<img src=x\> \[a\](b)`, "bob: claim chart"} {
		if !strings.Contains(markdown, want) {
			t.Errorf("the Markdown lacks %q:\n%s", want, markdown)
		}
	}
	first := s.Run("export", "--json").Stdout
	if strings.Contains(markdown+first, "for my eyes") {
		t.Error("private state was exported unasked")
	}
	for _, format := range []string{"yaml", "json"} {
		other := e2e.New(t)
		other.Write("goal", s.Run("export", "--as", format, "--private").Stdout)
		other.OK("import", "goal")
		has(t, other.OK("import", "goal"), "changed", "false")
		second := other.Run("export", "--json").Stdout
		if changes := diff.Diff("first", []byte(stateOf(first)), "second", []byte(stateOf(second))); changes != nil {
			t.Errorf("by %s, the state changed:\n%s", format, changes)
		}
		if _, history, _ := strings.Cut(first, `"history":[`); !strings.Contains(second, strings.TrimSuffix(history, "]}]}\n")) {
			t.Errorf("by %s, history was lost", format)
		}
		shown := other.OK("todo", "show", "chart", "--limit", "0", "--private")
		has(t, shown, "todo.evidence.#", "41", "todo.level", "asserted", "todo.evidence.0.level", "asserted", "private.*.by", "bob,bob")
		other.OK("doctor")
	}
	s.Write("own.json", first)
	has(t, s.OK("import", "own.json"), "changed", "false")
}

func TestACredentialIsRedactedAndKeptPrivately(t *testing.T) {
	t.Parallel()
	s, token := e2e.New(t), "ghp_"+strings.Repeat("aB3x9Qz7K", 4)
	s.Write("issues.jsonl", fmt.Sprintf(`{"id":"a","title":"Rotate %s","description":"it is %[1]s","odd":{"x":"%[1]s"}}`, token))
	r := s.OK("import", "issues.jsonl")
	has(t, r, "goals.0.redacted.#", "3")
	if strings.Contains(r.Stdout+s.Git("log", "-p", "refs/loopx/goals/beads")+s.Run("export").Stdout, token) {
		t.Error("the credential is public")
	}
	s.OK("import", "issues.jsonl")
	has(t, s.OK("todo", "show", "a", "--private"), "private.#", "3", "private.0.text", "Rotate "+token)
}

func TestWhatIsPastTheLimitsIsRefused(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	bomb := "goal: {objective: x}\na0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for name, text := range map[string]string{
		"bomb.yaml":  bomb,
		"deep.yaml":  "goal: {objective: x}\na: " + strings.Repeat("[", 40) + strings.Repeat("]", 40),
		"deep.jsonl": `{"id":"a","title":"b","c":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}",
		"long.md":    "- [ ] " + strings.Repeat("word ", 14_000),
		"many.md":    strings.Repeat("- [ ] a\n", 100_001),
		"huge.md":    "",
	} {
		if s.Write(name, text); text == "" {
			if err := os.Truncate(filepath.Join(s.Dir, name), 65<<20); err != nil {
				t.Fatal(err)
			}
		}
		s.Refused("too_large", "import", name)
	}
	s.Refused("state_missing", "status")
}
