package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/gitstate"
	"loopx/internal/text/jsonscan"
	"loopx/internal/text/words"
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

// export is an export while it is read. It takes one document at a time: the tree of a whole
// large one would take over a gigabyte.
type export struct {
	size int
	// apart has the text of each list that stands in the tree as its place here.
	apart []string
}

// parseInParts reads a YAML export that is laid out as it was written. It gives neither goals
// nor an error for any other text, which is then read whole.
func parseInParts(text string) ([]*Goal, error) {
	if !strings.HasPrefix(text, ExportKey+": ") {
		return nil, nil
	}
	e := export{size: len(text)}
	var frame strings.Builder
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		frame.WriteString(line)
		if key, starts := strings.CutPrefix(line, "  "); starts && slices.Contains(exportLists, key) && strings.HasPrefix(rest, itemMark) {
			end := endOfLines(rest, itemMark, itemIndent)
			fmt.Fprintf(&frame, " %s %d", apartTag, len(e.apart))
			e.apart, rest = append(e.apart, rest[:end]), rest[end:]
		}
		frame.WriteByte('\n')
		text = rest
	}
	root, err := loadYAML(frame.String(), documentValues)
	if err != nil {
		return nil, nil
	}
	goals, err := e.read(value{node: root})
	if errors.Is(err, errLaidOutOtherwise) {
		return nil, nil
	}
	return goals, err
}

// How a YAML export lays out a goal's lists.
const (
	itemMark   = "  - "
	itemIndent = "    "
	apartTag   = "!apart"
)

var (
	exportLists = []string{"todos:", "gates:", "agents:", "documents:", "history:", "private_entries:"}

	errLaidOutOtherwise = errors.New("an item cannot be read by itself")
)

// endOfLines returns where a text's first line ends, with those after it that are empty or have one of the starts.
func endOfLines(text string, starts ...string) (end int) {
	for line := range strings.Lines(text) {
		if end > 0 && line != "\n" && !slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) }) {
			break
		}
		end += len(line)
	}
	return end
}

// each reads the items of a list, until one fails.
func (e export) each(list value, read func(item value) error) error {
	if list.node == nil || list.node.Tag != apartTag {
		for item := range list.all() {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
	i, err := strconv.Atoi(list.node.Value)
	if err != nil || i < 0 || i >= len(e.apart) {
		return errLaidOutOtherwise
	}
	for text := e.apart[i]; text != ""; {
		end := endOfLines(text, itemIndent)
		n, err := loadYAML(strings.ReplaceAll(text[len(itemMark):end], "\n"+itemIndent, "\n"), documentValues)
		if err != nil && !tooLarge(err) {
			return errLaidOutOtherwise // reading it whole gives any fault with its true line
		}
		if err == nil {
			err = read(value{node: n})
		}
		if err != nil {
			return err
		}
		text = text[end:]
	}
	return nil
}

func parseJSONExport(text string) ([]*Goal, error) {
	if err := checkJSON(text); err != nil {
		return nil, fmt.Errorf("it is not a whole export: %w", err)
	}
	return export{size: len(text)}.read(value{raw: jsonscan.Trim(text)})
}

// exportFields reads a mapping of an export's own, around its documents.
func exportFields(v value, what string) (*fields, error) {
	if v.node != nil {
		return yamlFields(v.node, what)
	}
	object, err := members(v.raw, what)
	f := &fields{values: map[string]value{}, where: what}
	for key, raw := range object {
		f.values[key] = value{raw: raw}
	}
	return f, err
}

func (e export) read(root value) (goals []*Goal, err error) {
	top, err := exportFields(root, "the export")
	if err != nil {
		return nil, err
	}
	if version := top.count(ExportKey); top.err != nil || version != ExportVersion {
		return nil, cmp.Or(top.err, fmt.Errorf("it is an export of version %d, and this loopx reads version %d; upgrade loopx", version, ExportVersion))
	}
	for from := range top.take("goals").all() {
		g := newGoal(Export, "", "")
		if err := cmp.Or(g.follows(goals), e.goal(g, from)); err != nil {
			return nil, err
		}
		goals = append(goals, g)
	}
	if len(goals) == 0 {
		return nil, errors.New("the export holds no goal")
	}
	return goals, nil
}

func (e export) goal(g *Goal, from value) error {
	f, err := exportFields(from, "a goal")
	if err != nil {
		return err
	}
	g.Private = f.flag("private")
	seen := map[kernel.Key]bool{}
	named := func(kind string) func(value) error {
		return func(v value) error { return g.add(kernel.Key{Kind: kind}, true, v, seen) }
	}
	other := func(v value) error {
		doc, err := exportFields(v, "a document")
		if err != nil {
			return err
		}
		return g.add(kernel.Key{Kind: strings.Clone(doc.text("kind")), ID: strings.Clone(doc.text("id"))}, false, doc.values["data"], seen)
	}
	event := func(v value) error {
		var e Event
		err := v.decodeSmall(&e)
		g.event(e)
		g.parts += len(e.Notes) / 2
		return err
	}
	private := func(v value) error {
		var entry gitstate.PrivateEntry
		err := v.decodeSmall(&entry)
		if err == nil && (!plainName(entry.About) || !plainName(string(entry.Kind)) || entry.By == "") {
			err = fmt.Errorf("a private entry about %q is not as an export writes one", words.Line(entry.About, 100))
		}
		g.Kept, g.parts = append(g.Kept, entry), g.parts+eventParts
		return err
	}
	if err := cmp.Or(f.err, g.add(g.Goal.Key(), false, f.values["goal"], seen)); err != nil {
		return err
	}
	for _, list := range []struct {
		name string
		read func(value) error
	}{
		{"todos", named(kernel.KindTodo)}, {"gates", named(kernel.KindGate)}, {"agents", named(kernel.KindAgent)},
		{"documents", other}, {"history", event}, {"private_entries", private},
	} {
		// What loopx wrote must come back however it is made up, so an export has twice the room.
		if err := e.each(f.take(list.name), func(v value) error { return cmp.Or(list.read(v), g.checkRoom(2*e.size)) }); err != nil {
			return err
		}
	}
	return nil
}

// add adds a document. A named one holds its own id.
func (g *Goal) add(key kernel.Key, named bool, v value, seen map[kernel.Key]bool) error {
	n, err := v.tree()
	if err != nil {
		return err
	}
	g.parts += countValues(n) / 2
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
