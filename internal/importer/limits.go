package importer

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/checklist"
	"loopx/internal/text/textfile"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// The limits on a source, beside its size. Two bytes of it can become two hundred in memory, so they are
// what keeps that in proportion. docs/import.md states them all.
const (
	// maxNesting is how deep the kernel lets todos lie.
	maxNesting = 32
	// maxLinks bounds the prerequisites of one source, whose order may imply many more than it names.
	maxLinks = 200_000
	maxKeys  = 10_000
	maxItems = 100_000
	maxGoals = 10_000
)

// limitError says which limit a source is past.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooManyTodos limitError = "it has more than the 100000 todos that a goal holds; split it over several goals"
	errTooDeep      limitError = "its items nest more than 32 levels deep"
	errTooManyLinks limitError = "its todos wait for each other in more than 200,000 ways"
	errTooManyGoals limitError = "it has more than 10,000 goals; import it in parts"
	errTooManyKeys  limitError = "has more than 10,000 keys; take out those that are not needed"
	errTooManyItems limitError = "has more than 100,000 items; shorten it, or split the file"
	errTooManyParts limitError = "it has too many comments, links, gates and unknown fields for its size " +
		"(the limit is 200,000 parts, 20 more for each todo and one for each 32 bytes); take out what is not needed, or split it"
	errTooManyValues limitError = "it has too many lines, keys and items to be read as YAML " +
		"(the limit is 100,000, 40 more for each todo and one for each 40 bytes); take out what is not needed, or split it"
)

func tooLarge(err error) bool {
	_, past := errors.AsType[limitError](err)
	return past || errors.Is(err, textfile.ErrTooLarge) || errors.Is(err, yamldoc.ErrTooLarge) || errors.Is(err, checklist.ErrTooLong)
}

// How many parts each thing counts as, by the memory that it takes. A field that is kept is one.
const (
	eventParts    = 4
	linkParts     = 4
	evidenceParts = 4
	documentParts = 8
)

// count adds what hangs on a todo to the goal's parts.
func (g *Goal) count(t *kernel.Todo) {
	g.parts += len(t.Imported) + linkParts*len(t.After) + evidenceParts*len(t.Evidence)
}

// load returns the parts that the source has brought so far, less those that its todos allow.
func (g *Goal) load() int {
	return g.parts + documentParts*(len(g.others)+len(g.gates)+len(g.Notes)+len(g.Unmapped)) - partsPerTodo*len(g.Todos)
}

const partsPerTodo = 20

func maxParts(size int) int { return 200_000 + size/32 }

// follows counts a source's earlier goals against this one.
func (g *Goal) follows(earlier []*Goal) error {
	if len(earlier) == maxGoals {
		return errTooManyGoals
	}
	if len(earlier) > 0 {
		g.parts = earlier[len(earlier)-1].load()
	}
	return nil
}

// checkRoom refuses a source of this many bytes that has brought too much. A reader calls it as it goes.
func (g *Goal) checkRoom(size int) error {
	switch {
	case len(g.Todos) > kernel.MaxTodos:
		return errTooManyTodos
	case g.load() > maxParts(size):
		return errTooManyParts
	}
	return nil
}

// How many values a text may have whatever its size: any text, and one document of an export, which may be a full one.
const (
	freeValues     = 100_000
	documentValues = 300_000
)

// isTooMany reports whether a text has too many values to be read as one tree. Todos, evidence and moves each
// have one of a few keys, by which they can be counted beforehand.
func isTooMany(values int, text string, free int) bool {
	if values -= free + len(text)/40; values <= 0 {
		return false
	}
	records := 0
	for _, key := range []string{"action", "text", "title", "summary", "value"} {
		for _, spelling := range []string{key, strings.ToUpper(key), strings.ToUpper(key[:1]) + key[1:]} {
			records += strings.Count(text, spelling+":") + strings.Count(text, spelling+`":`)
		}
	}
	return values > 40*min(records, kernel.MaxTodos)
}

// checkValues refuses a text of YAML or JSON by the marks that can start a value. The parser has no limit of its own.
func checkValues(text string, free int) error {
	if len(text) < free {
		return nil
	}
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", ":", "- ", "-\t", "? ", "?\t", "\u0085", "\u2028", "\u2029"} {
		marks += strings.Count(text, mark)
	}
	if isTooMany(marks, text, free) {
		return errTooManyValues
	}
	return nil
}

// checkAliases refuses a parsed text whose aliases stand for more values than it could have had itself.
func checkAliases(text string, root *yaml.Node, free int) error {
	if isTooMany(countValues(root)/2, text, free) { // a mark can start a key and its value
		return fmt.Errorf("with its aliases expanded, %w", errTooManyValues)
	}
	return nil
}

func countValues(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countValues(child)
	}
	return count
}
