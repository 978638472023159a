// Package importer reads what people bring to loopx, as documents of the kernel: the
// original LoopX's state, a contract, beads issues, a checklist, or an export.
// It writes nothing; package migrate makes the commit. It also has the moves behind
// those of the original's commands that have no twin among ours.
package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// The kinds of source.
const (
	Original = "original"
	Export   = "export"

	contractKind  = "contract"
	beadsKind     = "beads"
	checklistKind = "checklist"
)

// Options say where the original keeps what is not in the project.
type Options struct{ RuntimeRoot, Home string }

// Read reads a file or a directory, and tells its kind by itself.
func Read(path string, o Options) ([]*Goal, error) {
	goals, err := read(path, o)
	var no *kernel.Refusal
	if err == nil || errors.As(err, &no) {
		return goals, err
	}
	code := kernel.CodeInvalid
	if tooLarge(err) {
		code = kernel.CodeTooLarge
	} else if errors.Is(err, os.ErrNotExist) {
		code = kernel.CodeNotFound
	}
	return nil, kernel.Refuse(code, "", "Cannot import %s: %s.", path, strings.TrimSuffix(words.Line(err.Error(), 600), "."))
}

func read(path string, o Options) ([]*Goal, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		file := firstThatExists(path, ".loopx/registry.json", "registry.json", ".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl")
		if file == "" {
			return nil, errors.New("it has neither .loopx/registry.json nor .beads/issues.jsonl; name the file to import")
		}
		path = file
	}
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if isRegistry(text) {
		return readOriginal(path, text, o)
	}
	if o.RuntimeRoot != "" {
		return nil, errors.New("--runtime-root is for a project of the original LoopX, and this is none")
	}
	return parse(filepath.Base(path), text)
}

func firstThatExists(dir string, names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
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
	prose := ext == ".md" || ext == ".markdown"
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
	case start[0] == '{', ext == ".yaml", ext == ".yml", ext == ".json", !prose && hasSection(text):
		return parseYAML(text)
	default:
		g, err = parseChecklist(name, text)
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
	if inside, closed := strings.CutSuffix(strings.TrimSpace("."+rest), "\n```"); closed && strings.HasPrefix(first, "```") && !strings.Contains(inside, "\n```") {
		return "\n" + inside[1:]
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

func parseYAML(text string) ([]*Goal, error) {
	if goals := parseInParts(text); goals != nil {
		return goals, nil
	}
	root, err := loadYAML(text)
	if err != nil {
		return nil, err
	}
	top, err := yamlFields(root, "the file")
	if err != nil {
		return nil, err
	}
	if _, ours := top.values[ExportKey]; ours {
		return parseYAMLExport(root, nil)
	}
	g, err := parseContract(top)
	return []*Goal{g}, err
}
