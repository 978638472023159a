package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"loopx/internal/text/checklist"
	"loopx/kernel"
)

// numbered repeats a piece, with its number for each #.
func numbered(count int, piece string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(strings.ReplaceAll(piece, "#", strconv.Itoa(i+1)))
	}
	return b.String()
}

const (
	contractHead = "goal: {objective: x}\n"
	jsonExport   = `{"loopx_export":1,"goals":[{"goal":{"schema":"1.0.0","id":"g","objective":"x"}`
	yamlExport   = "loopx_export: 1\ngoals:\n- private: false\n  goal:\n    schema: 1.0.0\n    id: g\n    objective: x\n"
)

func TestEachLimitIsNamed(t *testing.T) {
	t.Parallel()
	ones := strings.Repeat("1,", 400_000) + "1"
	for _, c := range []struct {
		name, text string
		want       error
	}{
		{"lines.md", strings.Repeat("a\n", 1_000_000), checklist.ErrTooLong},
		{"todos.md", strings.Repeat("- a\n", kernel.MaxTodos+1), errTooManyTodos},
		{"clauses.md", "- [ ] T001 a\n  - " + strings.Repeat("(after b)", maxLinks+1), errTooManyLinks},
		{"flat.yaml", contractHead + "notes: [" + ones + "]", errTooManyValues},
		{"blank.yaml", contractHead + strings.Repeat("\n", 200_000), errTooManyValues},
		{"aliases.yaml", contractHead + "a: &a [" + strings.Repeat("1,", 600) + "]\nb: [" + strings.Repeat("*a,", 600) + "]", errTooManyValues},
		{"keys.yaml", contractHead + numbered(maxKeys, "k#: a\n"), errTooManyKeys},
		{"gates.yaml", contractHead + "gates:\n" + numbered(26_000, "- q#\n"), errTooManyParts},
		{"keys.json", "{" + numbered(maxKeys, `"k#":1,`) + `"tasks":[]}`, errTooManyKeys},
		{"deep.json", `{"stories":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}", errTooNested},
		{"links.json", `{"tasks":[` + numbered(60, `{"id":#,"title":"a","dependencies":[`+numbered(1000, "#,")+`0]},`) + "{}]}", errTooManyParts},
		{"fields.json", `{"stories":[` + numbered(300, `{"title":"a"`+numbered(1000, `,"k#":1`)+"},") + "{}]}", errTooManyParts},
		{"comments.jsonl", `{"id":"a","title":"a","comments":[` + ones + "]}", errTooManyItems},
		{"other.jsonl", numbered(30_000, `{"_type":"a","n":#}`+"\n"), errTooManyParts},
		{"moves.json", jsonExport + `,"history":[` + strings.Repeat("{},", 60_000) + "{}]}]}", errTooManyParts},
		{"document.json", jsonExport + `,"todos":[{"a":[` + ones + "]}]}]}", errTooManyValues},
		{"document.yaml", yamlExport + "  todos:\n  - a: [" + ones + "]\n", errTooManyValues},
		{"goals.json", jsonExport + strings.Repeat(`},{"goal":{"schema":"1.0.0","id":"g","objective":"x"}`, maxGoals) + "}]}", errTooManyGoals},
	} {
		if _, err := parse(c.name, c.text); !errors.Is(err, c.want) || !kernel.IsRefusal(refusal(c.name, err), kernel.CodeTooLarge) {
			t.Errorf("%s gives %v, want %v", c.name, err, c.want)
		}
	}
}

func TestTheOriginalsFilesHaveLimitsToo(t *testing.T) {
	t.Parallel()
	const objective = "## Objective\nGo on\n"
	for _, c := range []struct {
		state, runs string
		want        error
	}{
		{objective + strings.Repeat("\n", 1_000_000), "", checklist.ErrTooLong},
		{objective + "## Agent Todo\n- [ ] a\n  <!-- loopx:todo " + strings.Repeat("a=1 ", 300_000) + "-->", "", errTooManyParts},
		{objective, strings.Repeat("torn\n", 20_000), errTooManyParts},
	} {
		dir := t.TempDir()
		registry := `{"common_runtime_root":".","goals":[{"id":"g","state_file":"state.md"}]}`
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, "goals/g/runs"), 0o755), os.WriteFile(filepath.Join(dir, "state.md"), []byte(c.state), 0o644),
			os.WriteFile(filepath.Join(dir, "goals/g/runs/index.jsonl"), []byte(c.runs), 0o644)); err != nil {
			t.Fatal(err)
		}
		if _, err := readOriginal(filepath.Join(dir, "registry.json"), registry, Options{}); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

// The limits grow with the todos, so it takes only enough of those to be past what any source may have.
func TestManyFullTodosAreInsideTheLimits(t *testing.T) {
	t.Parallel()
	const count = 15_000
	for name, text := range map[string]string{
		"c.yaml":  contractHead + "todos:\n" + numbered(count, "- id: t#\n  action: a\n  priority: 1\n  status: open\n  after: [t1]\n  size: 3\n"),
		"i.jsonl": numbered(count, `{"id":"t#","title":"a","description":"b","comments":["c"],"dependencies":["t1"],"issue_type":"task","size":3}`+"\n"),
		"t.json":  `{"tasks":[` + strings.TrimSuffix(numbered(count, `{"id":#,"title":"a","dependencies":[1,2,3,4],"size":3},`), ",") + "]}",
	} {
		if goals, err := parse(name, text); err != nil || len(goals[0].Todos) != count {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAnExportReadsAlikeInPartsAndWhole(t *testing.T) {
	t.Parallel()
	text := yamlExport + "  todos:\n" + numbered(2, "  - id: t#\n    text: |+\n      a\n\n      - b\n\n") + "  gates: []\n  history:\n" +
		numbered(eventsPerRecord+1, "  - time: 2030-01-01T00:00:00Z\n    move: m\n    summary: s#\n")
	read := func(text string) string {
		goals, err := parse("e.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		g := goals[0]
		return fmt.Sprintf("%d todos, %q, %d records, %v", len(g.Todos), g.Todos[1].Text, len(g.history), g.history[1].Events[0].Summary)
	}
	const want = `2 todos, "a\n\n- b\n\n", 2 records, s201`
	withAlias := strings.Replace(strings.Replace(text, "move: m", "move: &m m", 1), "move: m", "move: *m", 1)
	for _, text := range []string{text, "# by hand\n" + text, withAlias} {
		if got := read(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
