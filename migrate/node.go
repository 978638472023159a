package migrate

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// parse gives a stored document's mapping, or nil for one that is absent.
func parse(key kernel.Key, data []byte) (*yaml.Node, error) {
	if data == nil {
		return nil, nil
	}
	var n yaml.Node
	if err := yamldoc.Decode(data, kernel.MaxDocument, &n); err != nil {
		return nil, fmt.Errorf("%s %s: %w", key.Kind, key.ID, err)
	}
	if n.Kind == yaml.DocumentNode {
		return n.Content[0], nil
	}
	return &n, nil
}

// field gives the value of a mapping's key, or nil.
func field(n *yaml.Node, name string) *yaml.Node {
	for i := 0; n != nil && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return n.Content[i+1]
		}
	}
	return nil
}

// setField gives a mapping's key a value, or removes it for nil.
func setField(n *yaml.Node, name string, value *yaml.Node) {
	for i := 0; i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value != name {
			continue
		}
		n.Content[i+1] = value
		if value == nil {
			n.Content = append(n.Content[:i], n.Content[i+2:]...)
		}
		return
	}
	if value != nil {
		n.Content = append(n.Content, scalar(name), value)
	}
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// text gives the value of a mapping's key, or "".
func text(n *yaml.Node, name string) string {
	if value := field(n, name); value != nil {
		return value.Value
	}
	return ""
}

// items returns the list that is the value of a mapping's key, or nil.
func items(n *yaml.Node, name string) []*yaml.Node {
	if value := field(n, name); value != nil {
		return value.Content
	}
	return nil
}

// differences names the fields that differ between two mappings, either of which may be nil.
func differences(a, b *yaml.Node) (names []string) {
	for _, n := range []*yaml.Node{a, b} {
		for i := 0; n != nil && i < len(n.Content); i += 2 {
			if name := n.Content[i].Value; !equal(field(a, name), field(b, name)) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func equal(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, equal)
}
