package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/jsonscan"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
)

var errTooNested = fmt.Errorf("%w: more than %d levels of nesting", yamldoc.ErrTooLarge, yamldoc.MaxDepth)

// fromJSON gives a valid JSON value as YAML, with its keys in their order.
func fromJSON(raw string) (*yaml.Node, error) {
	if raw == "" {
		return &yaml.Node{}, nil
	}
	if values, depth := jsonscan.Measure(raw); depth > yamldoc.MaxDepth {
		return nil, errTooNested
	} else if isTooMany(values, raw, documentValues) {
		return nil, errTooManyValues
	}
	return jsonNode(raw), nil
}

func jsonNode(raw string) *yaml.Node {
	switch raw[0] {
	case '[', '{':
		n := &yaml.Node{Kind: yaml.MappingNode}
		if raw[0] == '[' {
			n.Kind = yaml.SequenceNode
		}
		for item := range jsonscan.Items(raw) {
			n.Content = append(n.Content, jsonNode(item))
		}
		return n
	case '"':
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.Clone(jsonscan.Unquote(raw))}
		// JSON has no times. One that stands bare reads both as a time and as a text.
		if strings.HasSuffix(n.Value, "Z") {
			if _, err := time.Parse(time.RFC3339, n.Value); err == nil {
				n.Tag = ""
			}
		}
		return n
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strings.Clone(raw)}
}

// AppendJSON appends a YAML value as JSON, with its keys in their order.
func AppendJSON(out []byte, n *yaml.Node) []byte {
	switch n.Kind {
	case yaml.DocumentNode:
		return AppendJSON(out, n.Content[0])
	case yaml.MappingNode, yaml.SequenceNode:
		marks := "[,,]"
		if n.Kind == yaml.MappingNode {
			marks = "{,:}"
		}
		out = append(out, marks[0])
		for i, child := range n.Content {
			if i > 0 {
				out = append(out, marks[1+i%2])
			}
			if n.Kind == yaml.MappingNode && i%2 == 0 {
				out = appendString(out, child.Value)
			} else {
				out = AppendJSON(out, child)
			}
		}
		return append(out, marks[3])
	}
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return append(out, "null"...)
	case (tag == "!!int" || tag == "!!float" || tag == "!!bool") && json.Valid([]byte(n.Value)):
		return append(out, n.Value...)
	}
	return appendString(out, n.Value)
}

func appendString(out []byte, text string) []byte {
	b := bytes.NewBuffer(out)
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// checkJSON returns the fault of a text that is not JSON.
func checkJSON(text string) error {
	data := []byte(text)
	if json.Valid(data) {
		return nil
	}
	return json.Unmarshal(data, &struct{}{})
}

// loadJSON reads a text that is to be an object.
func loadJSON(text, where string) (*fields, error) {
	if err := checkJSON(text); err != nil {
		return nil, fmt.Errorf("%s is not a JSON object: %w", where, err)
	}
	return jsonFields(jsonscan.Trim(text), where)
}

// members returns the values of a valid object by their keys as they are written. Any other value has none.
func members(raw, where string) (map[string]string, error) {
	object := map[string]string{}
	if raw[0] != '{' {
		return object, nil
	}
	for key, member := range jsonscan.Members(raw) {
		if object[key] = member; len(object) > maxKeys {
			return nil, fmt.Errorf("%s %w", where, errTooManyKeys)
		}
	}
	return object, nil
}

func jsonFields(raw, where string) (*fields, error) {
	if raw[0] != '{' && raw != "null" {
		return nil, fmt.Errorf("%s is not a JSON object: it is a list or a single value", where)
	}
	object, err := members(raw, where)
	if err != nil {
		return nil, err
	}
	if _, depth := jsonscan.Measure(raw); depth > yamldoc.MaxDepth+1 {
		return nil, fmt.Errorf("%s is %w", where, errTooNested)
	}
	f := &fields{values: make(map[string]value, len(object)), where: where}
	for key, member := range object {
		key = normal(key)
		if _, twice := f.values[key]; twice {
			return nil, fmt.Errorf("%s gives %q a second time", where, words.Line(key, 40))
		}
		f.values[key] = value{raw: member}
	}
	return f, nil
}
