package presets

import (
	"maps"
	"slices"
	"strings"

	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// fill puts values in place of the {{names}} of a template, and checks the result. A
// parameter that has no value yet keeps its name, and nothing is checked.
func (d *definition) fill(key string, t template, values map[string]string, check func(string) error) (string, error) {
	var filled strings.Builder
	for rest := t.text; rest != ""; {
		before, after, opens := strings.Cut(rest, "{{")
		name, tail, closes := strings.Cut(after, "}}")
		filled.WriteString(before)
		if !opens {
			break
		}
		if !closes || !d.has(typed.Key(name)) {
			return "", typed.Wrong(t.line, "{{%s}} is not one of the preset's parameters", words.Line(name, 60))
		}
		value, known := values[typed.Key(name)]
		if !known {
			value, check = "<"+typed.Key(name)+">", anything
		}
		filled.WriteString(value)
		rest = tail
	}
	if err := check(filled.String()); err != nil {
		return "", typed.Wrong(t.line, "%s: %s", key, err)
	}
	return filled.String(), nil
}

func (d *definition) has(parameter string) bool {
	return slices.ContainsFunc(d.Parameters, func(p Parameter) bool { return p.Name == parameter })
}

// resolve gives the plan for these values of the parameters, and the defaults of the others.
func (d *definition) resolve(set map[string]string) (p plan, objective string, err error) {
	values := map[string]string{}
	for _, parameter := range d.Parameters {
		if value, given := set[parameter.Name]; given {
			values[parameter.Name] = value
		} else if !parameter.Required {
			values[parameter.Name] = parameter.Default
		}
	}
	p = plan{Preset: d.Name, Set: set}
	if objective, err = d.fill("objective", d.objective, values, notBlank); err != nil {
		return p, "", err
	}
	every, err := d.fill("every", d.every, values, interval)
	if err != nil {
		return p, "", err
	}
	p.Every = kernel.Duration(span(every))
	for _, s := range d.steps {
		step := step{Uses: s.kind.name, With: options{}}
		for _, o := range s.kind.options {
			if step.With[o.name], err = d.fill(o.name, s.with[o.name], values, o.check); err != nil {
				return p, "", err
			}
		}
		p.Steps = append(p.Steps, step)
	}
	return p, objective, nil
}

// describe tries the preset with its defaults, and says what it would read, write and cost.
func (d *definition) describe() error {
	p, _, err := d.resolve(nil)
	if err != nil {
		return err
	}
	d.Every = d.every.text
	if p.Every > 0 {
		d.Every = p.Every.String()
	}
	add := func(list *[]string, text string, with options) {
		if text = strings.ReplaceAll(text, "FILE", with["file"]); !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	for i, s := range d.steps {
		add(&d.Reads, s.kind.reads, p.Steps[i].With)
		add(&d.Writes, s.kind.writes, p.Steps[i].With)
		add(&d.Costs, s.kind.costs, p.Steps[i].With)
	}
	return nil
}

// settle resolves the preset with the values given now, over those given before.
func (d *definition) settle(before, now map[string]string) (plan, string, error) {
	set, show := map[string]string{}, "loopx preset show "+d.Name
	maps.Copy(set, before)
	for name, value := range now {
		set[typed.Key(name)] = strings.TrimSpace(value)
		if !d.has(typed.Key(name)) {
			return plan{}, "", kernel.Refuse(kernel.CodeInvalid, show, "The preset %s has no parameter %q.", d.Name, words.Line(name, 60))
		}
	}
	for _, p := range d.Parameters {
		if _, given := set[p.Name]; p.Required && !given {
			return plan{}, "", kernel.Refuse(kernel.CodeInvalid, show, "The preset %s needs --set %s=VALUE.", d.Name, p.Name)
		}
	}
	p, objective, err := d.resolve(set)
	if err != nil {
		err = kernel.Refuse(kernel.CodeInvalid, show, "The preset %s cannot run with that value for %s.", d.Name, words.Line(err.Error(), 300))
	}
	return p, objective, err
}
