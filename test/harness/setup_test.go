package harness

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v4"

	"loopx/internal/testenv/e2e"
)

var harnesses = []string{"claude", "codex", "cursor", "gemini", "opencode", "pi"}

// tree gives every file and directory below dir, but for git's.
func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			files[path] = "(directory)"
		default:
			files[path] = read(t, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func writeUsersOwn(s e2e.Shell) {
	s.Write(".claude/settings.json", "{\n    \"unknown\": [1, 2],\n    \"hooks\": {\n        \"Stop\": [\n"+
		"            {\"hooks\": [{\"type\": \"command\", \"command\": \"echo mine\"}]}\n        ]\n    }\n}")
	s.Write(".codex/config.toml", "# mine\nmodel = \"o3\"\n\n[mcp_servers.other]\ncommand = \"other\"\n")
	s.Write(".gemini/settings.json", "{\r\n  // mine\r\n  \"ui\": {\"theme\": \"dark\"}\r\n}\r\n")
	s.Write("AGENTS.md", "# Mine\n")
	if err := os.Mkdir(filepath.Join(s.Dir, ".cursor"), 0o755); err != nil {
		s.T.Fatal(err)
	}
}

func TestSetupAddsOnceAndRemovalTakesOutOnlyThat(t *testing.T) {
	for _, scope := range []string{"--user=false", "--user"} {
		s := e2e.New(t)
		root := s
		if scope == "--user" {
			root = s.In(t.TempDir())
			s = s.With("HOME="+root.Dir, "XDG_STATE_HOME="+t.TempDir())
		}
		writeUsersOwn(root)
		before := tree(t, root.Dir)
		wantIn(t, s.Run("setup", "claude", scope, "--dry-run").Stdout, "+++ ", "@@ ", "loopx hook stop")
		if !maps.Equal(before, tree(t, root.Dir)) {
			t.Fatal("a dry run wrote")
		}
		for _, h := range harnesses {
			want(t, s.OK("setup", h, scope), "changed", "true")
		}
		once := tree(t, root.Dir)
		for _, h := range harnesses {
			want(t, s.OK("setup", h, scope), "changed", "false")
		}
		if !maps.Equal(once, tree(t, root.Dir)) {
			t.Fatal("a second run wrote")
		}
		settings := e2e.Result{Stdout: once[filepath.Join(root.Dir, ".claude/settings.json")]}
		want(t, settings, "unknown.1", "2", "hooks.Stop.*.hooks.0.command", "echo mine,loopx hook stop --harness claude")
		for i, h := range harnesses {
			wantIn(t, read(t, filepath.Join(root.Dir, ".agents/skills/loopx/SKILL.md")), "name: loopx")
			s.OK("setup", h, scope, "--remove")
			if checks := s.OK("doctor").Get("checks.*.id"); strings.Count(checks, "harness ") != len(harnesses)-i-1 {
				t.Fatalf("after removing %s: %s", h, checks)
			}
		}
		if after := tree(t, root.Dir); !maps.Equal(before, after) {
			t.Errorf("%s: was\n%q\nand is\n%q", scope, before, after)
		}
	}
}

func TestWhatSetupWritesIsValid(t *testing.T) {
	s := e2e.New(t)
	for _, h := range harnesses {
		s.OK("setup", h)
	}
	file := func(name string) string { return read(t, filepath.Join(s.Dir, name)) }
	var front struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(strings.Split(file(".agents/skills/loopx/SKILL.md"), "---")[1]), &front); err != nil ||
		front.Name != "loopx" || front.Description == "" || len(front.Description) > 1024 {
		t.Errorf("the skill's front matter is %+v: %v", front, err)
	}
	asJSON := func(name string) string {
		var value map[string]any
		if err := toml.Unmarshal([]byte(file(name)), &value); err != nil {
			t.Fatal(err)
		}
		data, _ := json.Marshal(value)
		return string(data)
	}
	validate(t, "claude-code-settings", file(".claude/settings.json"))
	validate(t, "codex-hooks", file(".codex/hooks.json"))
	validate(t, "codex-config", asJSON(".codex/config.toml"))
	validate(t, "gemini-settings", file(".gemini/settings.json"))
}

// withReleasedSetUp returns a project with the files that the first release wrote for Claude Code, Codex and Gemini CLI.
func withReleasedSetUp(t *testing.T) e2e.Shell {
	archive, err := txtar.ParseFile("testdata/released_setup.txtar")
	if err != nil {
		t.Fatal(err)
	}
	s := e2e.New(t)
	for _, file := range archive.Files {
		s.Write(file.Name, string(file.Data))
	}
	return s
}

func TestSetupUpgradesAndRemovesWhatTheReleaseWrote(t *testing.T) {
	t.Parallel()
	upgraded, removed, fresh := withReleasedSetUp(t), withReleasedSetUp(t), e2e.New(t)
	runsCommands := func() bool {
		list, err := serve(t, upgraded, "--harness", "codex").ListTools(t.Context(), nil)
		return err != nil || slices.ContainsFunc(list.Tools, func(tool *sdk.Tool) bool { return !tool.Annotations.ReadOnlyHint && *tool.Annotations.OpenWorldHint })
	}
	if runsCommands() {
		t.Error("Codex would refuse tools that it took before")
	}
	for _, h := range []string{"claude", "codex", "gemini"} {
		wantIn(t, upgraded.Run("doctor").Stdout, "Next: loopx setup "+h)
		upgraded.OK("setup", h)
		fresh.OK("setup", h)
		removed.OK("setup", h, "--remove")
	}
	if !runsCommands() || strings.Contains(upgraded.Run("doctor").Stdout, "out of date") {
		t.Error("the upgrade has not taken")
	}
	// Only the order of Gemini CLI's hooks may differ.
	upgraded.Sh("diff -r -x .git -x .gemini . " + fresh.Dir + "; test ! -e .gemini/commands; grep -q BeforeAgent .gemini/settings.json")
	if left := removed.Sh("ls -A"); left != ".git" {
		t.Errorf("removal left %s", left)
	}
}

func TestAnUnparsableFileIsLeftAndReported(t *testing.T) {
	s := e2e.New(t)
	const broken = "{\n  \"model\": \"opus\"\n  \"hooks\": {}\n}\n"
	s.Write(".claude/settings.json", broken)
	wantIn(t, s.Refused("invalid_input", "setup", "claude").Get("error"), ".claude/settings.json", "line 3")
	if got := read(t, filepath.Join(s.Dir, ".claude/settings.json")); got != broken {
		t.Errorf("it is now %q", got)
	}
	wantIn(t, s.Run("doctor").Stdout, "!  harness claude", "not valid JSON")
	if err := os.Remove(filepath.Join(s.Dir, ".claude/settings.json")); err != nil {
		t.Fatal(err)
	}
	wantIn(t, s.Run("doctor").Stdout, "hooks missing", "Next: loopx setup claude")
	s.OK("setup", "Claude-Code")
	wantIn(t, s.Run("doctor").Stdout, "✓  harness claude")
	if r := s.Run("setup", "emacs"); r.Exit != 2 || !strings.Contains(r.Stderr, "codex") {
		t.Errorf("%+v", r)
	}
}

func TestVariablesMoveAUsersFiles(t *testing.T) {
	dir := t.TempDir()
	s := e2e.New(t).In(dir).With("CLAUDE_CONFIG_DIR="+dir+"/c", "CODEX_HOME="+dir+"/x")
	wantIn(t, s.Refused("not_a_repository", "setup", "claude").Get("error"), "--user")
	s.OK("setup", "claude", "--user")
	s.OK("setup", "codex", "--user")
	for _, name := range []string{"c/.claude.json", "c/settings.json", "c/skills/loopx/SKILL.md", "x/hooks.json", "x/config.toml"} {
		wantIn(t, read(t, filepath.Join(dir, name)), "loopx")
	}
}
