package setup

import (
	"cmp"
	_ "embed" // for the skill
	"fmt"
	"os"
	"path/filepath"
)

// skill is the one text that teaches every harness's agent the loop.
//
//go:embed SKILL.md
var skill string

const instructions = block("Long tasks here are tracked by loopx. When asked to start or continue a goal, or if you were working one and\n" +
	"have lost the thread, run `loopx refresh-state` and follow the loopx skill.\n")

const loopPrompt = "Continue this repository's loopx goal: use the loopx skill, with no new task.\n\n" +
	"Once the decision is no, read `scheduler_hint` in `loopx quota should-run --json`. For `wait_until`, wait until\n" +
	"`wake_at`. For `wait_for_change`, wait ten minutes. For `stop`, or if there is no goal, end this loop.\n"

const (
	commandAbout  = "Work a task as a loopx goal, or continue the goal"
	commandPrompt = "Load the loopx skill and follow it. The task follows; if there is none, continue the goal.\n\n"
)

// Harness is an agent program that can be set up.
type Harness struct {
	Name string
	// Left is what only the person can do, and Start what they then type.
	Left, Start string
	parts       func(s Scope) []part
}

// Harnesses lists all that can be set up.
func Harnesses() []Harness {
	return []Harness{
		{"claude", "Restart Claude Code, trust the folder and approve the loopx server.", "/loopx <task>", claude},
		{"codex", "Restart Codex, trust the project, and trust loopx's two hooks in /hooks.", "$loopx <task>", codex},
		{"cursor", "Trust the workspace in Cursor, and approve the loopx server.", "/loopx <task>", cursor},
		{"gemini", "Restart Gemini CLI and trust the folder.", "/loopx <task>", gemini},
		{"opencode", "Restart OpenCode. It has no stop hook, so work that no one watches needs loopx run.", "/loopx <task>", opencode},
		{"pi", "Restart Pi and trust the project. It has no stop hook, so work that no one watches needs loopx run.", "/loopx <task>", pi},
		{"shell", "A shell loop needs no files.", "while loopx quota should-run --exit-code; do ./one-turn.sh; done", func(Scope) []part { return nil }},
	}
}

// dir gives a harness's directory: the project's, or the user's unless a variable moves that.
func (s Scope) dir(inProject, inHome, variable string) string {
	if !s.User {
		return filepath.Join(s.Root, inProject)
	}
	return cmp.Or(s.Getenv(variable), filepath.Join(s.Root, inHome))
}

func skillIn(dir string) part {
	return part{gives: "skill", path: filepath.Join(dir, "skills", "loopx", "SKILL.md"), edit: wholeFile{skill, markdownComment}, shared: true}
}

// common is the skill that all but Claude Code read and, in a project, the instructions.
// They go in the first file named that exists, since a new one would hide the others.
func (s Scope) common(instructionFiles ...string) []part {
	parts := []part{skillIn(filepath.Join(s.Root, ".agents"))}
	if s.User {
		return parts
	}
	chosen := instructionFiles[0]
	for _, name := range instructionFiles {
		if _, err := os.Lstat(filepath.Join(s.Root, name)); err == nil {
			chosen = name
			break
		}
	}
	return append(parts, s.instructionsIn(chosen))
}

func (s Scope) instructionsIn(name string) part {
	return part{gives: "instructions", path: filepath.Join(s.Root, name), edit: instructions, shared: true}
}

func hookCommand(event, harness string) string {
	return "loopx hook " + event + " --harness " + harness
}

// grouped is a hook in the shape that Claude Code, Codex and Gemini CLI share.
func grouped(event, matcher, command string, timeout int) hook {
	if matcher != "" {
		matcher = fmt.Sprintf(`"matcher":%q,`, matcher)
	}
	return hook{event, command, fmt.Sprintf(`{%s"hooks":[{"type":"command","command":%q,"timeout":%d}]}`, matcher, command, timeout)}
}

const hookSeconds = 60

func startAndStop(harness string) settings {
	return settings{
		grouped("SessionStart", "", hookCommand("start", harness), hookSeconds),
		grouped("Stop", "", hookCommand("stop", harness), hookSeconds),
	}
}

func claude(s Scope) []part {
	dir := s.dir(".claude", ".claude", "CLAUDE_CONFIG_DIR")
	servers := ".mcp.json"
	if s.User {
		servers = ".claude.json"
	}
	parts := []part{
		skillIn(dir),
		{gives: "hooks", path: filepath.Join(dir, "settings.json"), edit: startAndStop("claude")},
		{
			gives: "MCP server", path: filepath.Join(s.dir("", "", "CLAUDE_CONFIG_DIR"), servers),
			edit: settings{server(`{"command":"loopx","args":["mcp","--harness","claude"]}`)},
		},
	}
	if s.User {
		return parts
	}
	// A new CLAUDE.md would hide the project's AGENTS.md.
	memory := s.instructionsIn("CLAUDE.md")
	memory.optional = true
	return append(parts, part{gives: "/loop", path: filepath.Join(dir, "loop.md"), edit: wholeFile{loopPrompt, markdownComment}}, memory)
}

// codex opens nothing in the sandbox: hooks and the MCP server write from outside it.
func codex(s Scope) []part {
	dir := s.dir(".codex", ".codex", "CODEX_HOME")
	return append(s.common("AGENTS.md"),
		part{gives: "hooks", path: filepath.Join(dir, "hooks.json"), edit: startAndStop("codex")},
		part{gives: "MCP server", path: filepath.Join(dir, "config.toml"), edit: codexServer(`[mcp_servers.loopx]
command = "loopx"
args = ["mcp", "--harness", "codex"]
env_vars = ["LOOPX_AGENT_ID", "LOOPX_GOAL_ID", "LOOPX_TODO_ID", "LOOPX_FENCE", "LOOPX_RUN", "LOOPX_RUN_CONVERSATION", "SSH_AUTH_SOCK"]
tool_timeout_sec = 1800`)},
	)
}

func cursor(s Scope) []part {
	flat := func(event, ours, more string) hook {
		command := hookCommand(ours, "cursor")
		return hook{event, command, fmt.Sprintf(`{"command":%q%s}`, command, more)}
	}
	dir := filepath.Join(s.Root, ".cursor")
	return append(s.common("AGENTS.md"),
		part{gives: "hooks", path: filepath.Join(dir, "hooks.json"), edit: settings{
			version{},
			flat("sessionStart", "start", ""),
			flat("stop", "stop", `,"loop_limit":1000`), // the quota is the limit that is meant
			flat("afterShellExecution", "tool", `,"matcher":"loopx"`),
			flat("afterMCPExecution", "tool", ""),
		}},
		part{gives: "MCP server", path: filepath.Join(dir, "mcp.json"), edit: settings{
			server(`{"type":"stdio","command":"loopx","args":["mcp","--harness","cursor","--project","${workspaceFolder}"]}`),
		}},
	)
}

func gemini(s Scope) []part {
	// Gemini CLI reads a failed hook's output as "go on", so a missing loopx must not fail.
	quiet := func(event, matcher, ours string) hook {
		return grouped(event, matcher, hookCommand(ours, "gemini")+" || true", hookSeconds*1000)
	}
	dir := filepath.Join(s.dir("", "", "GEMINI_CLI_HOME"), ".gemini")
	return append(s.common("GEMINI.md"),
		part{gives: "/loopx", path: filepath.Join(dir, "commands", "loopx.toml"), edit: wholeFile{
			fmt.Sprintf("description = %q\nprompt = %q\n", commandAbout, commandPrompt+"{{args}}"), tomlComment,
		}},
		part{gives: "hooks, MCP server", path: filepath.Join(dir, "settings.json"), edit: settings{
			quiet("SessionStart", "", "start"),
			quiet("AfterAgent", "", "stop"),
			quiet("AfterTool", "run_shell_command|todo_claim", "tool"),
			server(`{"command":"loopx","args":["mcp","--harness","gemini"]}`),
		}},
	)
}

// slashCommand is /loopx for a harness that has no way to type a skill's name alone.
func slashCommand(dir string) part {
	body := "---\ndescription: " + commandAbout + "\n---\n\n" + commandPrompt + "$ARGUMENTS\n"
	return part{gives: "/loopx", path: filepath.Join(dir, "loopx.md"), edit: wholeFile{body, markdownComment}}
}

func opencode(s Scope) []part {
	dir := filepath.Join(s.Root, ".opencode")
	if s.User {
		dir = filepath.Join(s.dir("", ".config", "XDG_CONFIG_HOME"), "opencode")
	}
	return append(s.common("AGENTS.md", "CLAUDE.md"), slashCommand(filepath.Join(dir, "commands")))
}

func pi(s Scope) []part {
	return append(s.common("AGENTS.md", "CLAUDE.md"), slashCommand(filepath.Join(s.dir(".pi", ".pi/agent", "PI_CODING_AGENT_DIR"), "prompts")))
}
