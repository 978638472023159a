package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/yamldoc"
)

// fromJSON gives a JSON value as YAML, with its keys in their order.
func fromJSON(data []byte) (*yaml.Node, error) {
	if len(data) == 0 {
		return &yaml.Node{}, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return jsonNode(decoder, 0)
}

func jsonNode(decoder *json.Decoder, depth int) (*yaml.Node, error) {
	if depth > yamldoc.MaxDepth {
		return nil, fmt.Errorf("%w: more than %d levels of nesting", yamldoc.ErrTooLarge, yamldoc.MaxDepth)
	}
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		n := &yaml.Node{Kind: yaml.MappingNode}
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for decoder.More() {
			child, err := jsonNode(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err := decoder.Token()
		return n, err
	case string:
		// JSON has no times. One that stands bare reads both as a time and as a text.
		if _, err := time.Parse(time.RFC3339, token); err == nil && strings.HasSuffix(token, "Z") {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: token}, nil
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}, nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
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
