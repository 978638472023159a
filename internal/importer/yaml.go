package importer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// loadYAML parses a text, which may have so many values whatever its size.
func loadYAML(text string, free int) (*yaml.Node, error) {
	if err := checkValues(text, free); err != nil {
		return nil, err
	}
	root, err := yamldoc.Parse([]byte(text), max(len(text), kernel.MaxDocument))
	if err != nil {
		return nil, explainYAML(text, err)
	}
	if root.Kind == yaml.DocumentNode && len(root.Content) == 1 {
		root = root.Content[0]
	}
	return root, checkAliases(text, root, free)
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
	if len(n.Content) > 2*maxKeys {
		return nil, fmt.Errorf("%s %w", f.where, errTooManyKeys)
	}
	var merged []value
	for pair := range slices.Chunk(n.Content, 2) {
		key := normal(pair[0].Value)
		if strings.ContainsRune(pair[0].Value, '\u00a0') {
			return nil, fmt.Errorf("line %d has a no-break space where YAML needs a plain one", pair[0].Line)
		}
		if _, twice := f.values[key]; twice {
			return nil, fmt.Errorf("line %d gives %q a second time; write several as a list under one key", pair[0].Line, words.Line(key, 40))
		}
		if key == "<<" {
			merged = slices.AppendSeq(merged, value{node: pair[1]}.all())
		} else {
			f.values[key] = value{node: pair[1]}
		}
	}
	for _, base := range slices.DeleteFunc(merged, value.empty) {
		more, err := yamlFields(base.node, what)
		if err != nil {
			return nil, err
		}
		if maps.Copy(more.values, f.values); len(more.values) > maxKeys {
			return nil, fmt.Errorf("%s %w", f.where, errTooManyKeys)
		}
		f.values = more.values
	}
	return f, nil
}
