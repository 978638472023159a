// Package harness tests setup, the hooks and the MCP server through the real binary,
// with stand-ins for the harnesses.
package harness

import (
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// withGoal gives the owner's shell in a repository whose goal has todos with these ids.
func withGoal(t *testing.T, todos ...string) e2e.Shell {
	owner := e2e.New(t)
	plan := owner.OK("start-goal", "--goal-id", "ship", "--goal-text", "Ship the parser").Get("todo_id")
	for _, id := range todos {
		owner.OK("todo", "add", "Write "+id, "--todo-id", id)
	}
	owner.OK("todo", "complete", plan, "--evidence", "planned")
	return owner
}

func want(t testing.TB, r e2e.Result, pathsAndValues ...string) {
	t.Helper()
	for i := 0; i < len(pathsAndValues); i += 2 {
		if got := r.Get(pathsAndValues[i]); got != pathsAndValues[i+1] {
			t.Fatalf("%s is %q, want %q in\n%s%s", pathsAndValues[i], got, pathsAndValues[i+1], r.Stdout, r.Stderr)
		}
	}
}

var wantIn = testenv.Mentions

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// validate holds JSON to one of the harnesses' published schemas.
func validate(t *testing.T, schema, text string) {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(e2e.Shared(t, "harnesses", "schemas", schema+".json"))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		t.Errorf("%s: %v\n%s", schema, err, text)
	}
}
