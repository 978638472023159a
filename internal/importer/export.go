package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/gitstate"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

const (
	// ExportKey is the first key of an export.
	ExportKey = "loopx_export"
	// ExportVersion is that key's value.
	ExportVersion = 1
	// MarkdownMark starts an export for people.
	MarkdownMark = "<!-- loopx export"
)

// exported is an export, whose documents are Ds.
type exported[D any] struct {
	Version int `yaml:"loopx_export" json:"loopx_export"`
	Goals   []struct {
		Private   bool `yaml:"private" json:"private"`
		Goal      D    `yaml:"goal" json:"goal"`
		Todos     []D  `yaml:"todos" json:"todos"`
		Gates     []D  `yaml:"gates" json:"gates"`
		Agents    []D  `yaml:"agents" json:"agents"`
		Documents []struct {
			Kind string `yaml:"kind" json:"kind"`
			ID   string `yaml:"id" json:"id"`
			Data D      `yaml:"data" json:"data"`
		} `yaml:"documents" json:"documents"`
		History []Event                 `yaml:"history" json:"history"`
		Kept    []gitstate.PrivateEntry `yaml:"private_entries" json:"private_entries"`
	} `yaml:"goals" json:"goals"`
}

// parseYAMLExport reads an export. Where apart is given, each todo is the place in it of its text.
func parseYAMLExport(root *yaml.Node, apart []string) ([]*Goal, error) {
	var e exported[yaml.Node]
	if err := root.Decode(&e); err != nil {
		return nil, err
	}
	return e.read(func(n yaml.Node) (*yaml.Node, error) {
		if i, err := strconv.Atoi(n.Value); err == nil && i >= 0 && i < len(apart) {
			return loadYAML(apart[i])
		}
		return &n, nil
	})
}

// parseInParts reads a YAML export that is laid out as it was written, one todo at
// a time: the tree of a whole large one would take over a gigabyte. It gives nil
// for any other text, which is then read whole.
func parseInParts(text string) []*Goal {
	if !strings.HasPrefix(text, ExportKey+": ") {
		return nil
	}
	var frame, todo strings.Builder
	var apart []string
	inTodos := false
	for line := range strings.Lines(strings.TrimSuffix(text, "\n") + "\n#") { // a last line, to end the last todo
		if todo.Len() > 0 && (line == "\n" || strings.HasPrefix(line, "    ")) {
			todo.WriteString(strings.TrimPrefix(line, "    "))
			continue
		}
		if todo.Len() > 0 {
			fmt.Fprintf(&frame, "  - %d\n", len(apart))
			apart = append(apart, todo.String())
			todo.Reset()
		}
		if start, isItem := strings.CutPrefix(line, "  - "); isItem && inTodos {
			todo.WriteString(start)
			continue
		}
		inTodos = line == "  todos:\n"
		frame.WriteString(line)
	}
	root, err := loadYAML(frame.String())
	if err != nil {
		return nil
	}
	goals, _ := parseYAMLExport(root, apart) // reading it whole gives the fault with its true line
	return goals
}

func parseJSONExport(text string) ([]*Goal, error) {
	var e exported[json.RawMessage]
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return nil, fmt.Errorf("it is not a whole export: %w", err)
	}
	return e.read(func(raw json.RawMessage) (*yaml.Node, error) { return fromJSON(raw) })
}

func (e exported[D]) read(open func(D) (*yaml.Node, error)) (goals []*Goal, err error) {
	if e.Version != ExportVersion {
		return nil, fmt.Errorf("it is an export of version %d, and this loopx reads version %d; upgrade loopx", e.Version, ExportVersion)
	}
	if len(e.Goals) == 0 {
		return nil, errors.New("the export holds no goal")
	}
	for _, from := range e.Goals {
		g := newGoal(Export, "", "")
		g.Private, g.Kept = from.Private, from.Kept
		seen := map[kernel.Key]bool{}
		add := func(key kernel.Key, named bool, all ...D) {
			for _, data := range all {
				var n *yaml.Node
				if err == nil {
					n, err = open(data)
				}
				if err == nil {
					err = g.add(key, named, n, seen)
				}
			}
		}
		add(g.Goal.Key(), false, from.Goal)
		add(kernel.Key{Kind: kernel.KindTodo}, true, from.Todos...)
		add(kernel.Key{Kind: kernel.KindGate}, true, from.Gates...)
		add(kernel.Key{Kind: kernel.KindAgent}, true, from.Agents...)
		for _, other := range from.Documents {
			add(kernel.Key{Kind: other.Kind, ID: other.ID}, false, other.Data)
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range g.Kept {
			if !plainName(entry.About) || !plainName(string(entry.Kind)) || entry.By == "" {
				return nil, fmt.Errorf("a private entry about %q is not as an export writes one", entry.About)
			}
		}
		g.history(from.History)
		goals = append(goals, g)
	}
	return goals, nil
}

// add adds a document. A named one holds its own id.
func (g *Goal) add(key kernel.Key, named bool, n *yaml.Node, seen map[kernel.Key]bool) error {
	if n.Kind != yaml.MappingNode {
		return fmt.Errorf("a document of the kind %s is missing, or is not a mapping", key.Kind)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if named && pair[0].Value == "id" {
			key.ID = pair[1].Value
		}
		if key.Kind == kernel.KindGoal && pair[0].Value == "schema" { // before a later version's fields can be misread
			if err := kernel.CheckSchema(pair[1].Value, true); err != nil {
				return err
			}
		}
	}
	if seen[key] {
		return fmt.Errorf("it has %s %q twice", key.Kind, key.ID)
	}
	seen[key] = true
	doc, err := kernel.ParseDocument(key, n.Decode)
	if err == nil && key.Kind == RecordKind {
		doc = &Record{}
		if err = n.Decode(doc); err == nil && doc.Key() != key {
			err = errors.New("its data has another id")
		}
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", key.Kind, key.ID, err)
	}
	switch doc := doc.(type) {
	case *kernel.Goal:
		g.Goal = doc
	case *kernel.Todo:
		g.spill(doc)
		g.Todos = append(g.Todos, doc)
	case *kernel.Gate:
		g.gates = append(g.gates, doc)
	default:
		g.others = append(g.others, doc)
	}
	return nil
}

// spill moves the oldest evidence of a todo into records, where it would not all fit in one document.
func (g *Goal) spill(t *kernel.Todo) {
	const overhead = 400 // of an entry's other fields
	room := kernel.MaxDocument / 2
	for i, e := range slices.Backward(t.Evidence) {
		room -= len(e.Value) + len(e.Detail) + overhead
		if room < 0 {
			text, _ := yamldoc.Encode(t.Evidence[:i+1]) // what was parsed can be written
			g.keep("earlier evidence of "+t.ID, string(text))
			t.Evidence = t.Evidence[i+1:]
			return
		}
	}
}

// plainName reports a name that is safe as part of a path.
func plainName(name string) bool {
	return !strings.ContainsAny(name, "/\\\n\x00") && !strings.HasPrefix(name, ".")
}
