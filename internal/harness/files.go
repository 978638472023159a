package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Setup says what "loopx setup" does for a harness.
type Setup struct {
	// ManualSteps is what only the person can do, and Start what they then type.
	ManualSteps, Start string
	// Files returns the files that the harness reads, with what loopx puts in each.
	Files func(Scope) []File
}

// Scope is where a harness is set up: in one project, or for all of a user's.
type Scope struct {
	// Root is the top of the project's working tree, or the user's home.
	Root   string
	User   bool
	Getenv func(name string) string
}

// File is what one file gets.
type File struct {
	// Gives names it for people: "skill", "hooks".
	Gives   string
	Path    string
	Content Content
	// Shared says that other harnesses may read it too.
	Shared bool
	// Optional says that it goes only into a file that exists.
	Optional bool
	// Retired says that an earlier loopx wrote it, and that setup takes it out.
	Retired bool
}

// Content is what loopx puts in a file. Package setup merges each kind in, and takes it out again.
type Content interface{ isContent() }

// The kinds of content.
type (
	// Skill is the file that teaches every harness's agent the loop.
	Skill struct{}
	// OwnFile is a file that is loopx's alone. Comment is the format of a comment line in it.
	OwnFile struct{ Body, Comment string }
	// Block is a few lines in a Markdown file of the user's.
	Block string
	// Settings is entries in a JSON file.
	Settings struct {
		// Versioned says that the file needs "version": 1 beside them.
		Versioned bool
		Hooks     []HookEntry
		// Server is the value of mcpServers.loopx, if it goes in this file.
		Server string
	}
	// TOMLServer is the table [mcp_servers.loopx] of a TOML file. Earlier is the one
	// that it replaces, which approved no tool.
	TOMLServer struct{ Table, Earlier string }
)

func (Skill) isContent()      {}
func (OwnFile) isContent()    {}
func (Block) isContent()      {}
func (Settings) isContent()   {}
func (TOMLServer) isContent() {}

// HookEntry is one element of the list hooks.EVENT.
type HookEntry struct {
	Event, Command string
	// Earlier, if set, is the command that an earlier loopx wrote in its place.
	Earlier string
	// Element is the JSON that holds the command: a handler, or a group with a list of one.
	Element string
}

// The formats of a comment line.
const (
	MarkdownComment = "<!-- %s -->"
	tomlComment     = "# %s"
	scriptComment   = "// %s"
)

const (
	instructions = Block("Long tasks here are tracked by loopx. When asked to start or continue a goal, or if you were working one and\n" +
		"have lost the thread, run `loopx refresh-state` and follow the loopx skill.\n")
	commandAbout  = "Work a task as a loopx goal, or continue the goal"
	commandPrompt = "Load the loopx skill and follow it. The task follows; if there is none, continue the goal.\n\n"
	hookSeconds   = 60
)

// configDir returns a harness's directory: the project's, or the user's unless a variable moves that.
func (s Scope) configDir(inProject, inHome, variable string) string {
	if !s.User {
		return filepath.Join(s.Root, inProject)
	}
	return cmp.Or(s.Getenv(variable), filepath.Join(s.Root, inHome))
}

func skillFile(dir string) File {
	return File{Gives: "skill", Path: filepath.Join(dir, "skills", "loopx", "SKILL.md"), Content: Skill{}, Shared: true}
}

func (s Scope) instructionsFile(name string) File {
	return File{Gives: "instructions", Path: filepath.Join(s.Root, name), Content: instructions, Shared: true}
}

// commonFiles returns the skill in .agents and, in a project, the instructions. Those
// go in the first file named that exists, since a new one would hide the others.
func (s Scope) commonFiles(instructionFiles ...string) []File {
	files := []File{skillFile(filepath.Join(s.Root, ".agents"))}
	if s.User {
		return files
	}
	chosen := instructionFiles[0]
	for _, name := range instructionFiles {
		if _, err := os.Lstat(filepath.Join(s.Root, name)); err == nil {
			chosen = name
			break
		}
	}
	return append(files, s.instructionsFile(chosen))
}

// slashCommandFile returns /loopx for a harness that has no way to type a skill's name alone.
func slashCommandFile(dir string) File {
	body := "---\ndescription: " + commandAbout + "\n---\n\n" + commandPrompt + "$ARGUMENTS\n"
	return File{Gives: "/loopx", Path: filepath.Join(dir, "loopx.md"), Content: OwnFile{body, MarkdownComment}}
}

func hookCommand(event, harness string) string {
	return "loopx hook " + event + " --harness " + harness
}

// groupedHook returns a hook in the shape that most harnesses read.
func groupedHook(event, matcher, command string, timeout int) HookEntry {
	if matcher != "" {
		matcher = fmt.Sprintf(`"matcher":%q,`, matcher)
	}
	return HookEntry{Event: event, Command: command, Element: fmt.Sprintf(`{%s"hooks":[{"type":"command","command":%q,"timeout":%d}]}`, matcher, command, timeout)}
}

// plainHook returns a hook in that shape, for the event that loopx knows as ours.
func plainHook(event, ours, harness string) HookEntry {
	return groupedHook(event, "", hookCommand(ours, harness), hookSeconds)
}

// pluginFile returns the hooks of a harness that takes them as JavaScript.
func pluginFile(dir, script string) File {
	return File{Gives: "hooks", Path: filepath.Join(dir, "loopx.js"), Content: OwnFile{script, scriptComment}}
}
