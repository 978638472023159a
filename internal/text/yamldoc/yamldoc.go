// Package yamldoc reads and writes loopx's YAML: keys in a fixed order, text as
// it was typed, unknown fields kept, and limits checked before anything is built.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MaxDepth is how deeply a document may nest.
const MaxDepth = 32

// ErrTooLarge reports a document that is too long, too deep or expands too far.
var ErrTooLarge = errors.New("past the limits")

// Unknown holds the fields that this version does not know. Tagged
// `yaml:",inline"` in a struct, it carries them through a write unchanged.
type Unknown = map[string]yaml.Node

// Encode writes v as one YAML document.
func Encode(v any) ([]byte, error) {
	whole := reflect.ValueOf(v)
	if whole.Kind() == reflect.Struct && whole.NumField() == 1 && whole.Field(0).Kind() == reflect.Slice && whole.Field(0).Len() > partLength {
		return encodeInParts(whole)
	}
	if data := quickWrite(whole); data != nil {
		return data, nil
	}
	return encodeByLibrary(v)
}

func encodeByLibrary(v any) ([]byte, error) {
	data, err := dump(v)
	if err != nil || !bytes.Contains(data, []byte(`\U`)) {
		return data, err
	}
	// The emitter escapes all that lies beyond U+FFFF (emoji, rarer Chinese), which
	// would hide it from git grep. Such characters cross it in disguise.
	var root yaml.Node
	if err := yaml.Load(data, &root); err != nil {
		return nil, err
	}
	disguise(&root)
	if data, err = dump(&root); err != nil {
		return nil, err
	}
	return reveal(data), nil
}

// partLength is the most items of one list that the library is given at once. It holds a hundred times a document's size.
const partLength = 500

// encodeInParts encodes a struct whose one field is a long list.
func encodeInParts(whole reflect.Value) ([]byte, error) {
	var texts [][]byte
	list, part := whole.Field(0), reflect.New(whole.Type()).Elem()
	for from := 0; from < list.Len(); from += partLength {
		part.Field(0).Set(list.Slice(from, min(from+partLength, list.Len())))
		text, err := Encode(part.Interface())
		if err != nil {
			return nil, err
		}
		if from > 0 {
			_, text, _ = bytes.Cut(text, []byte("\n")) // the key
		}
		texts = append(texts, text)
	}
	return bytes.Join(texts, nil), nil
}

func dump(v any) ([]byte, error) {
	return yaml.Dump(v, yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
}

// mark, a private-use character, stands before the six hex digits of a disguised one.
const mark = "\uE000"

func disguise(n *yaml.Node) {
	var b strings.Builder
	for _, r := range n.Value {
		if r > 0xFFFF || string(r) == mark {
			fmt.Fprintf(&b, "%s%06x", mark, r)
		} else {
			b.WriteRune(r)
		}
	}
	// In a text that starts with a byte order mark, the emitter escapes everything.
	if b.String() != n.Value && !strings.HasPrefix(n.Value, "\uFEFF") {
		n.Value, n.Style = b.String(), 0
	}
	for _, child := range n.Content {
		disguise(child)
	}
}

func reveal(data []byte) []byte {
	parts := bytes.Split(data, []byte(mark))
	out := bytes.Clone(parts[0])
	for _, part := range parts[1:] {
		r, _ := strconv.ParseInt(string(part[:6]), 16, 32) // disguise wrote these digits
		out = append(append(out, string(rune(r))...), part[6:]...)
	}
	return out
}

// Decode reads one YAML document of at most limit bytes, aliases expanded, into v.
func Decode(data []byte, limit int, v any) error {
	root, err := Parse(data, limit)
	if err != nil {
		return err
	}
	return Fill(root, v)
}

// Node is a parsed document, which can be decoded any number of times.
type Node = yaml.Node

// Parse is the first half of [Decode].
func Parse(data []byte, limit int) (*Node, error) { return new(Parser).Parse(data, limit) }

// Parser reads many documents in the same memory, so each result lasts only until the next call.
type Parser struct {
	lines []string
	nodes []Node // empty, with room
}

// Parse is the function of that name.
func (p *Parser) Parse(data []byte, limit int) (*Node, error) {
	if len(data) > limit {
		return nil, fmt.Errorf("%w: %d bytes, and at most %d are read", ErrTooLarge, len(data), limit)
	}
	if root := p.quickParse(data); root != nil {
		return root, nil
	}
	root := &Node{}
	if err := yaml.Load(data, root); err != nil {
		return nil, err
	}
	budget := max(limit, 2*len(data))
	return root, expand(root, 0, &budget)
}

// ParseWithout is [Parse] for a caller that has no use for one top-level list. It passes
// over that list where the rest of the document is plain enough to be sure of its ends.
func (p *Parser) ParseWithout(list string, data []byte, limit int) (*Node, error) {
	before, block, found := bytes.Cut(data, []byte("\n"+list+":\n  - "))
	if !found || len(data) > limit {
		return p.Parse(data, limit)
	}
	_, after, _ := bytes.Cut(block, []byte("\n"))
	for len(after) > 0 && (after[0] == ' ' || after[0] == '\n') {
		_, after, _ = bytes.Cut(after, []byte("\n"))
	}
	if root := p.quickParse(slices.Concat(before, []byte("\n"), after)); root != nil {
		return root, nil
	}
	return p.Parse(data, limit)
}

// expand replaces each alias with what it names, so that an unknown field can be
// written again without its anchor, and charges every node to the budget.
func expand(n *yaml.Node, depth int, budget *int) error {
	if n.Kind == yaml.AliasNode {
		*n = *n.Alias
	}
	n.Anchor = ""
	if *budget -= len(n.Value) + 1; *budget < 0 {
		return fmt.Errorf("%w: its aliases expand too far (line %d)", ErrTooLarge, n.Line)
	}
	if depth > MaxDepth+1 { // the document node is no level
		return fmt.Errorf("%w: more than %d levels of nesting (line %d)", ErrTooLarge, MaxDepth, n.Line)
	}
	for _, child := range n.Content {
		if err := expand(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
