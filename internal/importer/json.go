package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/jsonscan"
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
