package importer

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/jsonscan"
	"loopx/internal/text/yamldoc"
)

// value is one value of a source: a node of YAML, or a part of a valid JSON text.
type value struct {
	node *yaml.Node
	raw  string
}

func (v value) empty() bool {
	if v.node != nil {
		return v.node.ShortTag() == "!!null" || v.node.Value == "" && len(v.node.Content) == 0
	}
	return len(v.raw) <= len("null") && slices.Contains([]string{"", "null", `""`, "[]", "{}"}, v.raw)
}

func (v value) scalar() bool {
	return v.node != nil && v.node.Kind == yaml.ScalarNode || len(v.raw) > 0 && v.raw[0] != '[' && v.raw[0] != '{'
}

func (v value) isList() bool {
	return v.node != nil && v.node.Kind == yaml.SequenceNode || strings.HasPrefix(v.raw, "[")
}

// String gives a scalar as it was typed, and anything else as its source's text.
func (v value) String() string {
	text := v.raw
	switch {
	case v.empty():
		return ""
	case v.node != nil && v.scalar():
		text = v.node.Value
	case v.node != nil && countValues(v.node) > maxKeys: // the emitter takes a kilobyte for each, and JSON is YAML too
		text = string(AppendJSON(nil, v.node))
	case v.node != nil:
		data, _ := yamldoc.Encode(v.node) // what was parsed can be written
		text = string(data)
	case v.raw[0] == '"':
		text = jsonscan.Unquote(v.raw)
	case !v.scalar():
		var b bytes.Buffer
		_ = json.Compact(&b, []byte(v.raw)) // it is valid
		text = b.String()
	}
	return strings.TrimSpace(text)
}

// all yields every item of a list, and anything else that is not empty as a list of one.
func (v value) all() iter.Seq[value] {
	return func(yield func(value) bool) {
		switch {
		case v.empty():
		case !v.isList():
			yield(v)
		case v.node != nil:
			for _, n := range v.node.Content {
				if !yield(value{node: n}) {
					return
				}
			}
		default:
			for raw := range jsonscan.Items(v.raw) {
				if !yield(value{raw: raw}) {
					return
				}
			}
		}
	}
}

// tree returns the value as YAML.
func (v value) tree() (*yaml.Node, error) {
	if v.node != nil {
		return v.node, nil
	}
	return fromJSON(v.raw)
}

// decodeSmall fills a struct that has tags for both formats, and no long list.
func (v value) decodeSmall(into any) error {
	if v.raw == "{}" {
		return nil
	}
	if v.node != nil {
		return v.node.Decode(into)
	}
	if values, _ := jsonscan.Measure(v.raw); values > freeValues {
		return errTooManyValues
	}
	return json.Unmarshal([]byte(v.raw), into)
}
