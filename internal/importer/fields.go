package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// value is one value of a mapping, in YAML or in JSON.
type value struct {
	node *yaml.Node
	raw  json.RawMessage
}

// fields is a mapping whose keys match in any letter case. Reading a field takes
// it, so that what is left is what could not be mapped. The first fault is kept in err.
type fields struct {
	values map[string]value
	where  string
	err    error
}

// normal spells a key or a word in one way.
func normal(word string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' {
			return '_'
		}
		return r
	}, strings.ToLower(strings.TrimSpace(word)))
}

func loadYAML(text string) (*yaml.Node, error) {
	root, err := yamldoc.Parse([]byte(text), max(len(text), kernel.MaxDocument))
	if err != nil {
		return nil, explainYAML(text, err)
	}
	if root.Kind == yaml.DocumentNode && len(root.Content) == 1 {
		return root.Content[0], nil
	}
	return root, nil
}

// explainYAML names the slips that no one can see in an editor, which the parser does not.
func explainYAML(text string, err error) error {
	if bad, ok := errors.AsType[*yaml.LoadError](err); ok {
		err = fmt.Errorf("line %d: %s", max(bad.Mark.Line, 1), bad.Message)
	}
	if tooLarge(err) {
		return err
	}
	number := 0
	for line := range strings.Lines(text) {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
		number++
		switch {
		case strings.Contains(indent, "\t"):
			return fmt.Errorf("line %d is indented with a tab, and YAML needs spaces (%w)", number, err)
		case strings.Contains(indent, "\u00a0"), strings.Contains(line, ":\u00a0"):
			return fmt.Errorf("line %d has a no-break space where YAML needs a plain one (%w)", number, err)
		}
	}
	return fmt.Errorf("it is not valid YAML: %w", err)
}

func yamlFields(n *yaml.Node, what string) (*fields, error) {
	f := &fields{values: map[string]value{}, where: fmt.Sprintf("%s at line %d", what, n.Line)}
	if n.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not a mapping; write it as lines of `key: value`", f.where)
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := normal(pair[0].Value)
		if strings.ContainsRune(pair[0].Value, '\u00a0') {
			return nil, fmt.Errorf("line %d has a no-break space where YAML needs a plain one", pair[0].Line)
		}
		if _, twice := f.values[key]; twice {
			return nil, fmt.Errorf("line %d gives %q a second time; write several as a list under one key", pair[0].Line, words.Line(key, 40))
		}
		if key == "<<" {
			merged = append(merged, items(pair[1])...)
		} else {
			f.values[key] = value{node: pair[1]}
		}
	}
	for _, base := range merged {
		more, err := yamlFields(base, what)
		if err != nil {
			return nil, err
		}
		maps.Copy(more.values, f.values)
		f.values = more.values
	}
	return f, nil
}

// items gives a list's items, and anything else as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return slices.DeleteFunc(slices.Clone(n.Content), func(item *yaml.Node) bool { return value{node: item}.empty() })
	}
	return []*yaml.Node{n}
}

func jsonFields(data []byte, where string) (*fields, error) {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			err = errors.New("it is a list or a single value")
		}
		return nil, fmt.Errorf("%s is not a JSON object: %w", where, err)
	}
	f := &fields{values: make(map[string]value, len(object)), where: where}
	for key, raw := range object {
		if bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) >= yamldoc.MaxDepth {
			if _, err := fromJSON(raw); err != nil {
				return nil, fmt.Errorf("%s is %w", where, err)
			}
		}
		if _, twice := f.values[normal(key)]; twice {
			return nil, fmt.Errorf("%s gives %q a second time", where, words.Line(normal(key), 40))
		}
		f.values[normal(key)] = value{raw: raw}
	}
	return f, nil
}

func (v value) empty() bool {
	if v.node != nil {
		return v.node.ShortTag() == "!!null" || v.node.Value == "" && len(v.node.Content) == 0
	}
	return len(v.raw) <= len("null") && slices.Contains([]string{"", "null", `""`, "[]", "{}"}, string(v.raw))
}

func (v value) scalar() bool {
	return v.node != nil && v.node.Kind == yaml.ScalarNode || len(v.raw) > 0 && v.raw[0] != '[' && v.raw[0] != '{'
}

// String gives a scalar as it was typed, and anything else as its source's text.
func (v value) String() string {
	var text string
	switch {
	case v.empty():
	case v.node != nil && v.scalar():
		text = v.node.Value
	case v.node != nil:
		data, _ := yamldoc.Encode(v.node) // what was parsed can be written
		text = string(data)
	case json.Unmarshal(v.raw, &text) != nil:
		var b bytes.Buffer
		_ = json.Compact(&b, v.raw) // it was parsed once
		text = b.String()
	}
	return strings.TrimSpace(text)
}

func (v value) items() (all []value) {
	var raws []json.RawMessage
	switch {
	case v.empty():
	case v.node != nil:
		for _, n := range items(v.node) {
			all = append(all, value{node: n})
		}
	case json.Unmarshal(v.raw, &raws) != nil:
		all = []value{v}
	}
	for _, raw := range raws {
		if item := (value{raw: raw}); !item.empty() {
			all = append(all, item)
		}
	}
	return all
}

func (f *fields) fail(name, got, want string) {
	f.err = cmp.Or(f.err, fmt.Errorf("%s has %s %q; give %s", f.where, name, words.Line(got, 60), want))
}

// take gives the first of the named fields that has a value.
func (f *fields) take(names ...string) value {
	for _, name := range names {
		if v := f.values[name]; !v.empty() {
			delete(f.values, name)
			return v
		}
	}
	return value{}
}

func (f *fields) text(names ...string) string { return f.take(names...).String() }

// word is a field that holds one plain value.
func (f *fields) word(names ...string) string {
	v := f.take(names...)
	if !v.empty() && !v.scalar() {
		f.fail(names[0], v.String(), "one plain value")
	}
	return v.String()
}

func (f *fields) list(names ...string) (texts []string) {
	for _, item := range f.take(names...).items() {
		texts = append(texts, item.String())
	}
	return texts
}

// ids is a list of ids, which may also be written with commas.
func (f *fields) ids(names ...string) (ids []string) {
	if i := slices.IndexFunc(names, func(name string) bool { return len(f.values[name].raw) > kernel.MaxText }); i >= 0 {
		f.fail(names[i], f.take(names[i]).String(), "a list of at most 64 KiB")
	}
	for name := range strings.SplitSeq(strings.Join(f.list(names...), ","), ",") {
		if id := slug(name); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// objects gives a field that is one mapping or a list of them. A bare text stands
// for a mapping that has only the key bare, if that is given.
func (f *fields) objects(bare string, names ...string) (all []*fields) {
	for _, name := range names {
		for _, item := range f.take(name).items() {
			var inner *fields
			var err error
			switch {
			case item.scalar() && bare != "":
				inner = &fields{values: map[string]value{bare: item}, where: name + " in " + f.where}
			case item.node != nil:
				inner, err = yamlFields(item.node, "the "+names[0])
			default:
				inner, err = jsonFields(item.raw, name+" in "+f.where)
			}
			f.err = cmp.Or(f.err, err)
			if err == nil {
				all = append(all, inner)
			}
		}
	}
	return all
}

// each yields the objects of a JSON list one by one, so that a reader can stop at its limit.
func (f *fields) each(noun string, names ...string) iter.Seq[*fields] {
	return func(yield func(*fields) bool) {
		v := f.take(names...)
		decoder := json.NewDecoder(bytes.NewReader(v.raw))
		if start, _ := decoder.Token(); start != json.Delim('[') { // it was parsed once
			if !v.empty() {
				f.fail(names[0], v.String(), "a list")
			}
			return
		}
		for n := 1; decoder.More(); n++ {
			var raw json.RawMessage
			_ = decoder.Decode(&raw)
			item, err := jsonFields(raw, fmt.Sprintf("%s %d of %s", noun, n, f.where))
			if f.err = cmp.Or(f.err, err); err != nil || !yield(item) {
				return
			}
		}
	}
}

// points gives a field that is a text as it is, and one that is a list with a line for each item.
func (f *fields) points(names ...string) string {
	v := f.take(names...)
	if v.scalar() || v.empty() || len(v.raw) > kernel.MaxDocument {
		return v.String()
	}
	return "- " + strings.Join(words.Each(v.items(), value.String), "\n- ")
}

// object gives a field that is one mapping, which is empty if the field is absent.
func (f *fields) object(bare string, names ...string) *fields {
	all := f.objects(bare, names...)
	if len(all) == 0 {
		return &fields{where: f.where}
	}
	if len(all) > 1 {
		f.err = cmp.Or(f.err, fmt.Errorf("%s has more than one %s; give one", f.where, names[0]))
	}
	return all[0]
}

func (f *fields) number(usual float64, names ...string) float64 {
	text := f.word(names...)
	if text == "" {
		return usual
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(n) <= 1e9) {
		f.fail(names[0], text, "a number such as 3")
		return usual
	}
	return n
}

func (f *fields) count(names ...string) int {
	n := f.number(0, names...)
	if n < 0 || n != math.Trunc(n) {
		f.fail(names[0], fmt.Sprint(n), "a whole number, 0 or more")
	}
	return int(n)
}

// choose gives the meaning of a field's word. Each choice is its meaning, and then other words for that.
func (f *fields) choose(name string, choices ...string) string {
	word := f.word(name)
	if word == "" {
		return ""
	}
	meanings := make([]string, len(choices))
	for i, choice := range choices {
		spellings := strings.Fields(choice)
		meanings[i] = spellings[0]
		if slices.Contains(spellings, normal(word)) {
			return meanings[i]
		}
	}
	f.fail(name, word, "one of "+strings.Join(meanings, ", "))
	return ""
}

func (f *fields) flag(name string) bool {
	return f.choose(name, "true yes y on 1", "false no n off 0") == "true"
}

func (f *fields) priority() kernel.Priority {
	return kernel.Priority(strings.ToUpper(f.choose("priority", "p0 0 0.0 critical", "p1 1 1.0 high", "p2 2 2.0 medium", "p3 3 3.0 low", "p4 4 4.0 backlog")))
}

// time reads ISO 8601. A time with no zone is UTC, as it is in YAML.
func (f *fields) time(names ...string) time.Time {
	text := f.word(names...)
	t, ok := parseTime(text)
	if !ok && text != "" {
		f.fail(names[0], text, "a time such as 2030-01-31T09:00:00+08:00")
	}
	return t
}

func parseTime(text string) (time.Time, bool) {
	text = strings.ReplaceAll(strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1), " ", "")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.UTC().Year() >= 0 && t.UTC().Year() <= 9999 {
			return t.UTC().Truncate(time.Millisecond), true
		}
	}
	return time.Time{}, false
}

// rest gives the fields that were not taken, and have a value.
func (f *fields) rest() map[string]string {
	rest := map[string]string{}
	for name, v := range f.values {
		if !v.empty() {
			rest[name] = v.String()
		}
	}
	return rest
}

// keepRest keeps the fields of a section that were not taken.
func (g *Goal) keepRest(section string, f *fields) {
	rest := f.rest()
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		g.keep(strings.TrimPrefix(section+"."+name, "."), name+": "+rest[name])
	}
}
