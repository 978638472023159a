package connector

import (
	"fmt"
	"slices"
	"strings"

	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

const (
	changes  = "changes"
	maxRules = 50
	// typeReading is the type of the evidence that a rule leaves.
	typeReading = "reading"
)

// condition is "open > 10", "status = green" or "policy changes".
type condition struct {
	value, test string
	bound       Value
}

func parseCondition(text string) (condition, error) {
	text = strings.TrimSpace(text)
	if i := strings.IndexAny(text, "<>=!"); i > 0 {
		for _, test := range []string{"<=", ">=", "!=", "==", "<", ">", "="} {
			if bound, found := strings.CutPrefix(text[i:], test); found {
				c := condition{strings.TrimSpace(text[:i]), strings.Replace(test, "==", "=", 1), Value(unquote(bound))}
				if _, number := c.bound.Number(); c.bound != "" && (number || c.test == "=" || c.test == "!=") {
					return c, nil
				}
				break
			}
		}
	} else if parts := strings.Fields(text); len(parts) == 2 && strings.EqualFold(parts[1], changes) {
		return condition{value: parts[0], test: changes}, nil
	}
	return condition{}, kernel.Invalid(`%q is no condition. Write one such as "open > 1000.5", "status = green" or "policy changes".`, words.Line(text, 80))
}

func (c condition) String() string {
	return strings.TrimSpace(c.value + " " + c.test + " " + string(c.bound))
}

// holds tests a value, given the one before it. It cannot tell whether a text is above a number.
func (c condition) holds(now, before Value) (holds, known bool) {
	if c.test == changes {
		return before != "" && now != before, true
	}
	x, number := now.Number()
	bound, numericBound := c.bound.Number()
	if !numericBound {
		return strings.EqualFold(string(now), string(c.bound)) == (c.test == "="), true
	}
	return map[string]bool{"<": x < bound, "<=": x <= bound, "=": x == bound, "!=": x != bound, ">=": x >= bound, ">": x > bound}[c.test], number
}

// rule makes a todo, or clears a gate, when a condition holds.
type rule struct {
	When   string `yaml:"when"`
	Todo   string `yaml:"todo,omitempty"`
	Clears string `yaml:"clears,omitempty"`
	Author string `yaml:"author"`
	// Holds says that the condition held at the last sync. Made is the last todo that it made.
	Holds bool            `yaml:"holds,omitempty"`
	Made  string          `yaml:"made,omitempty"`
	Rest  yamldoc.Unknown `yaml:",inline"`
}

func (r rule) String() string {
	if r.Clears != "" {
		return "when " + r.When + ", clear " + r.Clears
	}
	return "when " + r.When + ", add a todo: " + words.Line(r.Todo, 200)
}

// When gives a connector a rule, which the next sync applies, or takes away those
// with that condition.
type When struct {
	Connector string `yaml:"connector"`
	Condition string `yaml:"condition"`
	Todo      string `yaml:"todo,omitempty"`
	Clears    string `yaml:"clears,omitempty"`
	Remove    bool   `yaml:"remove,omitempty"`
}

// Name implements [kernel.Move].
func (When) Name() string { return "connector.when" }

// Traits implements [kernel.Move].
func (When) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m When) Apply(tx *kernel.Tx) error {
	c, err := find(tx, m.Connector)
	if err != nil {
		return err
	}
	when, err := parseCondition(m.Condition)
	if err != nil {
		return kernel.Invalid("%s", err)
	}
	if !c.has(when.value) {
		return kernel.Refuse(kernel.CodeNotFound, "loopx connector list", "The connector %s has no value %q.", c.ID, words.Line(when.value, 80))
	}
	r := rule{When: when.String(), Todo: strings.TrimSpace(m.Todo), Author: tx.Actor().ID}
	tx.Result.ID = c.ID
	if m.Remove {
		return c.forget(tx, r.When)
	}
	if (r.Todo == "") == (m.Clears == "") {
		return kernel.Invalid("A rule does one thing: give --todo or --clears.")
	}
	if m.Clears != "" {
		g, err := tx.FindGate(m.Clears)
		if err != nil {
			return err
		}
		r.Clears = g.ID
		if !g.Clearable() {
			return kernel.Refuse(kernel.CodeOwnerOnly, "loopx gate show "+g.ID, "%s is the owner's to answer, so no value clears it. A rule can clear a question.", g.ID)
		}
	}
	tx.Say("%s: %s", c.ID, r)
	if slices.ContainsFunc(c.Rules, func(old rule) bool { return old.When == r.When && old.Todo == r.Todo && old.Clears == r.Clears }) {
		return nil
	}
	if len(c.Rules) >= maxRules {
		return kernel.Refuse(kernel.CodeTooLarge, "loopx connector list", "A connector has at most %d rules.", maxRules)
	}
	c.Rules = append(c.Rules, r)
	tx.Put(c)
	return nil
}

func (c *connector) forget(tx *kernel.Tx, when string) error {
	var kept []rule
	for _, r := range c.Rules {
		if r.When != when {
			kept = append(kept, r)
		} else if err := needAuthor(tx, r.Author, "remove the rule on "+when); err != nil {
			return err
		}
	}
	if len(kept) == len(c.Rules) {
		return kernel.Refuse(kernel.CodeNotFound, "loopx connector list", "The connector %s has no rule on %s.", c.ID, when)
	}
	c.Rules = kept
	tx.Put(c)
	tx.Say("%s: no more rule on %s", c.ID, when)
	return nil
}

// apply acts on a new reading. A threshold makes its todo as it is crossed, and not
// again while it stays crossed; no rule makes a todo while its last is unfinished.
func (r *rule) apply(tx *kernel.Tx, c *connector, now, before reading) error {
	when, _ := parseCondition(r.When) // it was parsed as the document was read
	value := now.Values[when.value]
	holds, known := when.holds(value, before.Values[when.value])
	if !known {
		tx.Note("%s is %q, which is no number, so the rule on %s was not applied", when.value, value, r.When)
		return nil
	}
	crossed := holds && (!r.Holds || when.test == changes)
	r.Holds = holds
	e := kernel.Evidence{
		Type: typeReading, Value: fmt.Sprintf("%s.%s = %s", c.ID, when.value, value), Detail: "from " + words.Line(c.Source.String(), 200),
		Level: kernel.Observed, By: now.By, At: now.At, Hash: now.Hash,
	}
	switch {
	case r.Clears != "" && holds:
		if tx.ClearGate(tx.Gate(r.Clears), r.When, e) {
			tx.Note("%s cleared the gate %s", r.When, r.Clears)
		}
	case r.Todo != "" && crossed:
		return r.makeTodo(tx, c, e)
	}
	return nil
}

func (r *rule) makeTodo(tx *kernel.Tx, c *connector, e kernel.Evidence) error {
	if extend.Unfinished(tx, r.Made) != nil {
		return nil
	}
	// What the outside said is evidence, and never part of what an agent is told to do.
	text := fmt.Sprintf("%s (%s: %s)", r.Todo, c.ID, r.When)
	if err := (kernel.AddTodos{Todos: []kernel.NewTodo{{Text: text}}}).Apply(tx); err != nil {
		return err
	}
	t := tx.Todo(tx.Result.TodoID)
	r.Made = t.ID
	tx.Cite(t, e)
	tx.Note("%s made the todo %s: %s", r.When, t.ID, words.Line(r.Todo, 100))
	return nil
}
