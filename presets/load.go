package presets

import (
	"cmp"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel/extend"
)

const maxPreset = 256 << 10

// definition is a preset as its file has it, with its parameters not yet filled in.
type definition struct {
	Preset
	objective, every template
	steps            []stepDefinition
}

type stepDefinition struct {
	kind *stepKind
	with map[string]template
}

// template is a text that may name parameters, and the line that it stands on.
type template struct {
	text string
	line int
}

func load(files fs.FS, file, name string) definition {
	d := definition{Preset: Preset{Name: name, Source: file, Parameters: []Parameter{}, Reads: []string{}, Writes: []string{}, Costs: []string{}}}
	err := cmp.Or(extend.CheckName("preset", name), d.read(files))
	if err == nil {
		err = d.describe()
	}
	if err != nil {
		d.Problem = typed.Locate(d.Source, err)
	}
	return d
}

func (d *definition) read(files fs.FS) error {
	top, err := typed.ReadYAML(files, d.Source, maxPreset)
	if err != nil {
		return err
	}
	var summary template
	err = typed.Fields(top, "a preset", []string{"summary", "objective", "every", "parameters", "steps"}, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "summary":
			summary, err = scalar(key, value)
		case "objective":
			d.objective, err = scalar(key, value)
		case "every":
			d.every, err = scalar(key, value)
		case "parameters":
			err = typed.Fields(value, key, nil, d.readParameter)
		case "steps":
			err = d.readSteps(value)
		}
		return err
	})
	d.Summary = words.Line(cmp.Or(summary.text, d.objective.text), 200)
	d.objective = cmp.Or(d.objective, summary)
	if err == nil && (d.objective.text == "" || len(d.steps) == 0) {
		err = typed.Wrong(top.Line, "a preset needs a summary or an objective, and at least one step")
	}
	return err
}

func scalar(key string, n *yaml.Node) (template, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return template{}, typed.Wrong(n.Line, "%s must be one value; put quotes around one that starts with {{ or [", key)
	case n.ShortTag() == "!!null":
		return template{line: n.Line}, nil
	}
	return template{strings.TrimSpace(n.Value), n.Line}, nil
}

// readParameter takes a default alone, or a default and what it is about. With no default, it is required.
func (d *definition) readParameter(name string, n *yaml.Node) (err error) {
	if err := extend.CheckName("parameter", name); err != nil {
		return typed.Wrong(n.Line, "%s", err)
	}
	p := Parameter{Name: name, Required: true}
	if n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" {
		p.Default, p.Required = strings.TrimSpace(n.Value), false
	} else {
		err = typed.Fields(n, "the parameter "+name, []string{"default", "about"}, func(key string, value *yaml.Node) error {
			t, err := scalar(key, value)
			if key == "default" {
				p.Default, p.Required = t.text, false
			} else {
				p.About = t.text
			}
			return err
		})
	}
	d.Parameters = append(d.Parameters, p)
	return err
}

func (d *definition) readSteps(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode {
		return typed.Wrong(list.Line, `steps must be a list, each starting with "- uses:"`)
	}
	for _, n := range list.Content {
		uses, with := template{line: n.Line}, &yaml.Node{}
		err := typed.Fields(n, "a step", []string{"uses", "with"}, func(key string, value *yaml.Node) (err error) {
			if key == "with" {
				with = value
			} else {
				uses, err = scalar(key, value)
			}
			return err
		})
		if err != nil {
			return err
		}
		step := stepDefinition{with: map[string]template{}}
		if step.kind, err = kindNamed(uses.text); err != nil {
			return typed.Wrong(uses.line, "%s", err)
		}
		var names []string
		for _, o := range step.kind.options {
			names = append(names, o.name)
			step.with[o.name] = template{o.usual, uses.line}
		}
		err = typed.Fields(with, "the step "+step.kind.name, names, func(key string, value *yaml.Node) (err error) {
			step.with[key], err = scalar(key, value)
			return err
		})
		d.steps = append(d.steps, step)
		if err != nil {
			return err
		}
	}
	return nil
}
