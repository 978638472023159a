package presets

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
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

// mistake is a fault in a preset's file.
type mistake struct {
	line int
	what string
}

func (m *mistake) Error() string { return m.what }

func wrong(line int, format string, args ...any) error {
	return &mistake{line, fmt.Sprintf(format, args...)}
}

func load(files fs.FS, file, name string) definition {
	d := definition{Preset: Preset{Name: name, Source: file, Parameters: []Parameter{}, Reads: []string{}, Writes: []string{}, Costs: []string{}}}
	err := cmp.Or(extend.CheckName("preset", name), d.read(files))
	if err == nil {
		err = d.describe()
	}
	if err != nil {
		d.Problem = d.locate(err)
	}
	return d
}

// locate puts the file and line before what is wrong.
func (d *definition) locate(err error) string {
	line, what := 1, err.Error()
	if m, ok := errors.AsType[*mistake](err); ok {
		line = max(m.line, 1)
	} else if bad, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, what = max(bad.Mark.Line, 1), "this is not YAML: "+bad.Message
	} else if _, rest, found := strings.Cut(what, "line "); found {
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		line, _ = strconv.Atoi(cmp.Or(digits, "1")) // they are digits
	}
	return fmt.Sprintf("%s:%d: %s.", d.Source, line, strings.TrimSuffix(words.Line(what, 400), "."))
}

func (d *definition) read(files fs.FS) error {
	if info, err := fs.Stat(files, d.Source); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errors.New("it is not a plain file"))
	}
	file, err := files.Open(d.Source)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := textfile.Read(file)
	if err != nil {
		return err
	}
	if text, err = asTyped(text); err != nil {
		return err
	}
	var root yaml.Node
	if strings.TrimSpace(text) != "" {
		if err := yamldoc.Decode([]byte(text), maxPreset, &root); err != nil {
			return err
		}
	}
	top := &root
	if root.Kind == yaml.DocumentNode && len(root.Content) > 0 {
		top = root.Content[0]
	}
	var summary template
	err = fields(top, "a preset", []string{"summary", "objective", "every", "parameters", "steps"}, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "summary":
			summary, err = scalar(key, value)
		case "objective":
			d.objective, err = scalar(key, value)
		case "every":
			d.every, err = scalar(key, value)
		case "parameters":
			err = fields(value, key, nil, d.readParameter)
		case "steps":
			err = d.readSteps(value)
		}
		return err
	})
	d.Summary = words.Line(cmp.Or(summary.text, d.objective.text), 200)
	d.objective = cmp.Or(d.objective, summary)
	if err == nil && (d.objective.text == "" || len(d.steps) == 0) {
		err = wrong(top.Line, "a preset needs a summary or an objective, and at least one step")
	}
	return err
}

// asTyped undoes what copying from a page or a chat does to YAML. Lines keep their numbers.
func asTyped(text string) (string, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\u00a0", " "), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			lines[i] = ""
		} else if strings.HasPrefix(line, "\t") && strings.TrimSpace(line) != "" {
			return "", wrong(i+1, "the line starts with a tab, and YAML is indented with spaces")
		}
	}
	return strings.Join(lines, "\n"), nil
}

// fields visits a mapping. Keys are read in any letter case, and with - for _.
func fields(n *yaml.Node, what string, allowed []string, visit func(key string, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && n.Kind != 0 && n.ShortTag() != "!!null" {
		return wrong(n.Line, "%s must be lines of the form key: value", what)
	}
	var seen []string
	for pair := range slices.Chunk(n.Content, 2) {
		key := normal(pair[0].Value)
		if allowed != nil && !slices.Contains(allowed, key) {
			return wrong(pair[0].Line, "%s has no key %q; it takes %s", what, pair[0].Value, strings.Join(allowed, ", "))
		}
		if slices.Contains(seen, key) {
			return wrong(pair[0].Line, "%s is given twice", key)
		}
		seen = append(seen, key)
		if pair[1].ShortTag() == "!!null" {
			pair[1].Line = pair[0].Line
		}
		if err := visit(key, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func normal(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

func scalar(key string, n *yaml.Node) (template, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return template{}, wrong(n.Line, "%s must be one value; put quotes around one that starts with {{ or [", key)
	case n.ShortTag() == "!!null":
		return template{line: n.Line}, nil
	}
	return template{strings.TrimSpace(n.Value), n.Line}, nil
}

// readParameter takes a default alone, or a default and what it is about. With no default, it is required.
func (d *definition) readParameter(name string, n *yaml.Node) (err error) {
	if err := extend.CheckName("parameter", name); err != nil {
		return wrong(n.Line, "%s", err)
	}
	p := Parameter{Name: name, Required: true}
	if n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" {
		p.Default, p.Required = strings.TrimSpace(n.Value), false
	} else {
		err = fields(n, "the parameter "+name, []string{"default", "about"}, func(key string, value *yaml.Node) error {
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
		return wrong(list.Line, `steps must be a list, each starting with "- uses:"`)
	}
	for _, n := range list.Content {
		uses, with := template{line: n.Line}, &yaml.Node{}
		err := fields(n, "a step", []string{"uses", "with"}, func(key string, value *yaml.Node) (err error) {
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
			return wrong(uses.line, "%s", err)
		}
		var names []string
		for _, o := range step.kind.options {
			names = append(names, o.name)
			step.with[o.name] = template{o.usual, uses.line}
		}
		err = fields(with, "the step "+step.kind.name, names, func(key string, value *yaml.Node) (err error) {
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
