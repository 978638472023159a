package setup

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"loopx/internal/harness"
)

func named(name string) Harness {
	for _, h := range Harnesses() {
		if h.Name == name {
			return h
		}
	}
	panic(name)
}

func scratch(t *testing.T) Scope {
	return Scope{Root: t.TempDir(), Receipts: filepath.Join(t.TempDir(), "receipts"), Getenv: func(string) string { return "" }}
}

func put(t *testing.T, s Scope, name, text string) {
	t.Helper()
	if err := replace(filepath.Join(s.Root, name), text, 0o640); err != nil {
		t.Fatal(err)
	}
}

const absent = "(absent)"

func get(s Scope, name string) string {
	data, err := os.ReadFile(filepath.Join(s.Root, name))
	if err != nil {
		return absent
	}
	return string(data)
}

func actionOn(changes []Change, name string) Action {
	for _, c := range changes {
		if c.Path == name {
			return c.Action
		}
	}
	return ""
}

const (
	claudeSettings = ".claude/settings.json"
	codexConfig    = ".codex/config.toml"
	cursorHooks    = ".cursor/hooks.json"
	agentsSkill    = ".agents/skills/loopx/SKILL.md"
)

func TestRemovalGivesBackEveryByte(t *testing.T) {
	cases := []struct{ harness, name, text string }{
		{"claude", claudeSettings, ""},
		{"claude", claudeSettings, "\n\n"},
		{"claude", claudeSettings, "{}"},
		{"claude", claudeSettings, "{ }\n"},
		{"claude", claudeSettings, "// only a comment inside\n{\n  // none yet\n}\n// and after"},
		{"claude", claudeSettings, `{"hooks":{"Stop":[]},"model":"模型"}`},
		{"claude", claudeSettings, bom + "{\r\n\t\"z\": 1e3,\r\n\t\"a\": \"\\u00e9\", // why\r\n}\r\n"},
		{"claude", claudeSettings, "{\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]} // mine\n    ]\n  }\n}"},
		{"claude", ".mcp.json", "{\n  \"mcpServers\": {}\n}\n"},
		{"claude", "CLAUDE.md", "# Notes\nNo last newline"},
		{"cursor", cursorHooks, `{"version": 1}`},
		{"cursor", cursorHooks, `{"version": 1, "hooks": {}}`},
		{"cursor", cursorHooks, `{"hooks": {"stop": [{"command": "./mine.sh"}]}}`},
		{"codex", codexConfig, ""},
		{"codex", codexConfig, "# mine\nmodel = 'o3'"},
		{"codex", codexConfig, bom + "[mcp_servers.other]\r\ncommand = \"x\" # why\r\n\r\n\r\n"},
		{"codex", "AGENTS.md", bom + "# Title\r\n\r\ntext\r\n"},
		{"codex", "AGENTS.md", "\n"},
	}
	for i, c := range cases {
		t.Run(fmt.Sprint(i, c.name), func(t *testing.T) {
			s, h := scratch(t), named(c.harness)
			put(t, s, c.name, c.text)
			if action := actionOn(s.Run(h, false, false), c.name); action != Update {
				t.Fatalf("setup: %s", action)
			}
			with := get(s, c.name)
			if crlf := strings.Contains(c.text, "\r\n"); crlf && strings.Count(with, "\n") != strings.Count(with, "\r\n") {
				t.Errorf("mixed line ends: %q", with)
			}
			if action := actionOn(s.Run(h, false, false), c.name); action != Unchanged || !s.Has(h) {
				t.Errorf("second setup: %s", action)
			}
			s.Run(h, true, false)
			if got := get(s, c.name); got != c.text || s.Has(h) {
				t.Errorf("got %q, want %q, by way of %q", got, c.text, with)
			}
			if info, err := os.Stat(filepath.Join(s.Root, c.name)); err != nil || info.Mode() != 0o640 {
				t.Errorf("the mode is lost: %v", err)
			}
			if _, err := os.Stat(s.Receipts); err == nil {
				t.Error("a receipt is left")
			}
		})
	}
}

func TestWhatCannotBeMergedIsLeftAlone(t *testing.T) {
	cases := []struct {
		harness, name, text string
		want                Action
	}{
		{"claude", claudeSettings, `{"hooks": `, Fail},
		{"claude", claudeSettings, `[]`, Fail},
		{"claude", claudeSettings, `{"hooks": []}`, Fail},
		{"claude", claudeSettings, `{"hooks": {"Stop": "x"}}`, Fail},
		{"claude", claudeSettings, "\xff\xfe{\x00}\x00", Fail},
		{"claude", claudeSettings, `{"a": [` + strings.Repeat("1,", 60_000) + "1]}", Fail},
		{"claude", claudeSettings, `{"a": ` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}", Fail},
		{"codex", codexConfig, strings.Repeat("\n", maxTOML+1), Fail},
		{"claude", ".mcp.json", `{"mcpServers": {"loopx": {"command": "/opt/loopx"}}}`, Unchanged},
		{"claude", ".claude/loop.md", "Watch the deploy.\n", Keep},
		{"codex", codexConfig, "model = \n", Fail},
		{"codex", codexConfig, "mcp_servers = {other = {command = 'x'}}\n", Fail},
		{"codex", codexConfig, "[mcp_servers.loopx]\ncommand = '/opt/loopx'\n", Keep},
		{"codex", "AGENTS.md", blockBegin + "\nThe end line is lost, and this is mine.\n", Fail},
		{"codex", agentsSkill, "My own skill.\n", Keep},
	}
	for _, c := range cases {
		s, h := scratch(t), named(c.harness)
		put(t, s, c.name, c.text)
		if got := actionOn(s.Run(h, false, false), c.name); got != c.want || get(s, c.name) != c.text {
			t.Errorf("%.80q: %s, want %s; it is now %.80q", c.text, got, c.want, get(s, c.name))
		}
		if s.Run(h, true, false); get(s, c.name) != c.text {
			t.Errorf("removal made %q of %q", get(s, c.name), c.text)
		}
	}
}

func TestLaterEditsSurviveRemoval(t *testing.T) {
	s := scratch(t)
	for _, name := range []string{"claude", "codex"} {
		s.Run(named(name), false, false)
	}
	edit := func(name, from, to string) { put(t, s, name, strings.Replace(get(s, name), from, to, 1)) }
	edit(claudeSettings, `"timeout": 60`, `"timeout": 5}, {"command": "mine"`)
	edit(agentsSkill, "## Ask", "## Ask me")
	put(t, s, codexConfig, get(s, codexConfig)+"\n[projects.x]\ntrust_level = 'trusted'\n")
	put(t, s, "AGENTS.md", "Above.\n\n"+get(s, "AGENTS.md")+"\nBelow.\n")
	for _, name := range []string{"claude", "codex"} {
		s.Run(named(name), true, false)
	}
	for name, want := range map[string]string{
		claudeSettings: `{"hooks":{"SessionStart":[{"hooks":[{"command":"mine"}]}]}}`,
		codexConfig:    "[projects.x]trust_level='trusted'",
		"AGENTS.md":    "Above.Below.",
	} {
		if got := get(s, name); strings.Join(strings.Fields(got), "") != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	if !strings.Contains(get(s, agentsSkill), "## Ask me") {
		t.Error("the edited skill is gone")
	}
}

func TestAnOlderSkillIsReplaced(t *testing.T) {
	s := scratch(t)
	put(t, s, agentsSkill, strings.ReplaceAll(wholeFile{comment: harness.MarkdownComment}.seal("An older text.\n"), "\n", "\r\n"))
	if s.Run(named("pi"), false, false); !strings.HasPrefix(toLF(get(s, agentsSkill)), skill) {
		t.Errorf("the skill is %q", get(s, agentsSkill))
	}
}

func TestLinks(t *testing.T) {
	s, outside := scratch(t), scratch(t)
	put(t, s, "AGENTS.md", "Ours.\n")
	put(t, outside, "profile", "Not the project's.\n")
	for name, target := range map[string]string{"CLAUDE.md": "AGENTS.md", "GEMINI.md": filepath.Join(outside.Root, "profile")} {
		if err := os.Symlink(target, filepath.Join(s.Root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"claude", "codex", "gemini"} {
		s.Run(named(name), false, false)
	}
	s.Run(named("codex"), true, false)
	if target, _ := os.Readlink(filepath.Join(s.Root, "CLAUDE.md")); target != "AGENTS.md" || strings.Count(get(s, "AGENTS.md"), blockBegin) != 1 {
		t.Errorf("CLAUDE.md leads to %q, and AGENTS.md is %q", target, get(s, "AGENTS.md"))
	}
	if s.Run(named("claude"), true, false); get(s, "AGENTS.md") != "Ours.\n" || get(outside, "profile") != "Not the project's.\n" {
		t.Errorf("AGENTS.md is %q, and the file outside %q", get(s, "AGENTS.md"), get(outside, "profile"))
	}
}

func TestNoNewFileHidesTheProjectsInstructions(t *testing.T) {
	s := scratch(t)
	put(t, s, "CLAUDE.md", "Ours.\n")
	if s.Run(named("opencode"), false, false); get(s, "AGENTS.md") != absent || !strings.Contains(get(s, "CLAUDE.md"), blockBegin) {
		t.Error("AGENTS.md now hides CLAUDE.md")
	}
	s = scratch(t)
	if s.Run(named("claude"), false, false); get(s, "CLAUDE.md") != absent {
		t.Error("CLAUDE.md would hide an AGENTS.md")
	}
}

// Whatever the layout, the user's settings and comments mean the same after setup,
// and removal needs no receipt.
func TestAnyLayout(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	parts := named("claude").parts(scratch(t))
	hooks := parts[slices.IndexFunc(parts, func(p part) bool { return p.Gives == "hooks" })]
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			return rapid.SampledFrom([]string{"", " ", "\n", "\n\t", "\r\n    ", " /* c, } */ ", " // c ]\n"}).Draw(t, "gap")
		}
		list := func(opening, closing string, items ...string) string {
			for i := range items {
				items[i] = gap() + items[i] + gap()
			}
			return opening + strings.Join(items, ",") + rapid.SampledFrom([]string{"", "," + gap()}).Draw(t, "end") + closing
		}
		event := rapid.SampledFrom([]string{`"Stop":`, `"SessionStart":`, `"Other":`}).Draw(t, "event")
		members := []string{`"a": "{"`, `"hooks":` + gap() + list("{", "}", event+list("[", "]", `{"hooks":[{"command":"mine"}]}`))}
		text := gap() + list("{", "}", rapid.Permutation(members).Draw(t, "members")[:rapid.IntRange(1, 2).Draw(t, "n")]...) + gap()

		ours := hooks.edit
		with, err := ours.add(text)
		if err != nil {
			t.Fatal(err)
		}
		plain, err := hujson.Standardize([]byte(with))
		if err != nil || !json.Valid(plain) || strings.Count(string(plain), "loopx hook") != 2 {
			t.Fatalf("%v in %q", err, with)
		}
		if back, err := ours.remove(with); err != nil || back != text {
			t.Fatalf("%v: %q came back as %q, by way of %q", err, text, back, with)
		}
	})
}
