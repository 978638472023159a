// Package importer reads what people bring to loopx, as documents of the kernel: the
// original LoopX's state, a contract, a tracker's tasks, a Markdown plan, or an export.
// It writes nothing; package migrate makes the commit. It also has the moves behind
// those of the original's commands that have no twin among ours.
package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/jsonscan"
	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The kinds of source.
const (
	Original = "original"
	Export   = "export"

	contractKind   = "contract"
	beadsKind      = "beads"
	checklistKind  = "checklist"
	specKitKind    = "spec-kit"
	kiroKind       = "kiro"
	taskMasterKind = "task-master"
	ralphKind      = "ralph"
	backlogKind    = "backlog"
	proseKind      = "plan"
)

// kinds tells someone whose file is of none of them.
const kinds = "loopx imports a Markdown checklist or plan, a .txt with one todo a line, the tasks.md of spec-kit or Kiro, Task Master's tasks.json, " +
	"Ralph's prd.json or fix_plan.md, the directory of Backlog.md, beads issues, a YAML contract, an export, or a project of the original LoopX"

var (
	errUnknownKind = errors.New("it is of no kind that loopx knows. " + kinds)
	errNoTodo      = errors.New("it holds no todo")
)

// Options say where things are.
type Options struct {
	// Root is the project's.
	Root string
	// RuntimeRoot and Home are where the original keeps what is not in the project.
	RuntimeRoot, Home string
}

// Read reads a file or a directory, and tells its kind by itself.
func Read(path string, o Options) ([]*Goal, error) {
	goals, err := read(path, o)
	return goals, refusal(path, err)
}

// refusal returns a reader's error, if it has one, as the user is to see it.
func refusal(path string, err error) error {
	var no *kernel.Refusal
	if err == nil || errors.As(err, &no) {
		return err
	}
	code := kernel.CodeInvalid
	if tooLarge(err) {
		code = kernel.CodeTooLarge
	} else if errors.Is(err, os.ErrNotExist) {
		code = kernel.CodeNotFound
	}
	return kernel.Refuse(code, "", "Cannot import %s: %s.", path, strings.TrimSuffix(words.Line(err.Error(), 600), "."))
}

func read(path string, o Options) (goals []*Goal, err error) {
	if isDirectory(path) {
		if path, err = sourceIn(path); err != nil {
			return nil, err
		}
	}
	var text string
	if !isDirectory(path) {
		if text, err = readFile(path); err != nil {
			return nil, err
		}
	}
	switch {
	case isRegistry(text):
		return readOriginal(path, text, o)
	case o.RuntimeRoot != "":
		return nil, errors.New("--runtime-root is for a project of the original LoopX, and this is none")
	case isDirectory(path):
		g, err := readBacklog(path)
		return []*Goal{g}, err
	}
	return parse(PathFrom(o.Root, path), text)
}

// PathFrom returns a file's path as an agent at the project's root would name it.
func PathFrom(root, path string) string {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return path
	}
	path = filepath.Join(dir, filepath.Base(path))
	if below, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(below) {
		return below
	}
	return path
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", filepath.Base(path), errors.Unwrap(err))
	}
	defer file.Close()
	return textfile.Read(file)
}

// parse reads the text of one file. Its name counts only where the text leaves doubt.
func parse(name, text string) ([]*Goal, error) {
	text = unfenced(text)
	start, ext := strings.TrimSpace(text), strings.ToLower(filepath.Ext(name))
	var g *Goal
	var err error
	switch {
	case start == "":
		return nil, errors.New("it is empty")
	case strings.HasPrefix(start, MarkdownMark):
		return nil, errors.New("a Markdown export is for reading; import one made with --as yaml or --as json")
	case strings.Contains(text, "<!-- loopx:todo "):
		return nil, errors.New("it is one file of a project of the original LoopX; import the project's directory")
	case start[0] == '{' && strings.Contains(words.Cut(start, 100), `"`+ExportKey+`"`):
		return parseJSONExport(text)
	case isIssues(start), ext == ".jsonl", ext == ".ndjson":
		g, err = parseBeads(text)
	case start[0] == '{', ext == ".json":
		return parseJSON(text)
	case ext == ".yaml", ext == ".yml", !isMarkdown(name) && hasSection(text):
		return parseYAML(text)
	case isBacklogTask(text):
		g, err = parseBacklogTask(name, text)
	default:
		g, err = parseList(name, text, ext == ".txt")
	}
	if err != nil {
		return nil, err
	}
	return []*Goal{g}, nil
}

// unfenced gives what is inside a code fence around the whole text, as it is copied
// from a chat. Lines keep their numbers.
func unfenced(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	if inside, closed := strings.CutSuffix(strings.TrimRightFunc(rest, unicode.IsSpace), "\n```"); closed && strings.HasPrefix(first, "```") && !strings.Contains(inside, "\n```") {
		return text[len(first):][:1+len(inside)]
	}
	return text
}

// hasSection reports a line that starts a contract's goal or an export.
func hasSection(text string) bool {
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(line, ":"); found && (key == ExportKey || strings.EqualFold(key, "goal") && (strings.TrimSpace(value) == "" || strings.Contains(value, "{"))) {
			return true
		}
	}
	return false
}

// parseJSON reads an object as a tracker's file, or else as YAML, of which JSON is a part.
func parseJSON(text string) ([]*Goal, error) {
	if err := checkJSON(text); err != nil {
		if bad, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax && namesTasks(text) {
			return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(text[:bad.Offset], "\n"), err)
		}
		return parseYAML(text)
	}
	raw := jsonscan.Trim(text)
	top, err := members(raw, "the file")
	if err != nil {
		return nil, err
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(top)), func(key string) bool { return slices.Contains(names, normal(key)) })
	}
	if has(storyLists...) {
		g, err := parseRalph(raw)
		return []*Goal{g}, err
	}
	if !has("goal", "goals", ExportKey) {
		if tags := taskMasterTags(top, raw); len(tags) > 0 {
			return parseTaskMaster(top, tags, len(text))
		}
	}
	return parseYAML(text)
}

// namesTasks reports whether a text has a key of a tracker's, and not that of a contract.
func namesTasks(text string) bool {
	return !strings.Contains(text, `"goal"`) && slices.ContainsFunc([]string{`"tasks"`, `"userStories"`, `"stories"`}, func(key string) bool { return strings.Contains(text, key) })
}

func parseYAML(text string) ([]*Goal, error) {
	if goals, err := parseInParts(text); goals != nil || err != nil {
		return goals, err
	}
	root, err := loadYAML(text, freeValues)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("it is not a mapping, with lines of `key: value`, and %w", errUnknownKind)
	}
	top, err := yamlFields(root, "the file")
	if err != nil {
		return nil, err
	}
	if _, ours := top.values[ExportKey]; ours {
		return export{size: len(text)}.read(value{node: root})
	}
	if !slices.ContainsFunc(contractSections, func(name string) bool { _, has := top.values[name]; return has }) {
		return nil, errUnknownKind
	}
	g, err := parseContract(top, len(text))
	return []*Goal{g}, err
}
