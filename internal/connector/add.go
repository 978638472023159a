package connector

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"loopx/kernel"
	"loopx/kernel/extend"
)

// Add defines a connector. Adding the same again changes nothing.
type Add struct {
	ID     string          `yaml:"id"`
	Source Source          `yaml:"source"`
	Outlet bool            `yaml:"outlet,omitempty"`
	Values []Pick          `yaml:"values,omitempty"`
	Every  kernel.Duration `yaml:"every,omitempty"`
	// Replace redefines one that exists. A value keeps its readings only if it is still
	// taken in the same way from the same place, and its rules if it is still taken.
	Replace bool `yaml:"replace,omitempty"`
}

// Name implements [kernel.Move].
func (Add) Name() string { return "connector.add" }

// Traits implements [kernel.Move].
func (Add) Traits() kernel.Traits {
	return kernel.Traits{
		Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner,
		Sets: []string{"source", "outlet", "values", "every", "removed"},
	}
}

// Apply implements [kernel.Move].
func (m Add) Apply(tx *kernel.Tx) error {
	if err := extend.NeedActive(tx); err != nil {
		return err
	}
	c := &connector{ID: m.ID, Author: tx.Actor().ID, Source: m.Source, Outlet: m.Outlet, Values: m.Values, Every: m.Every}
	if err := c.Validate(); err != nil {
		return kernel.Invalid("%s", err)
	}
	tx.Result.ID = c.ID
	switch old := get(tx, c.ID); {
	case old == nil || old.Removed:
	case old.definition() == c.definition() && old.Every == c.Every && old.Source.Timeout == c.Source.Timeout:
		tx.Say("the connector %s is already there", c.ID)
		return nil
	case !m.Replace:
		return kernel.Refuse(kernel.CodeAlreadyExists, "loopx connector list", "The connector %s exists, and differs. Add --replace to redefine it.", c.ID)
	default:
		if err := needAuthor(tx, old.Author, "redefine the connector "+c.ID); err != nil {
			return err
		}
		c.inherit(old)
	}
	tx.NewCommand(c.stored().Run)
	tx.Put(c)
	tx.Say("connect %s: %s", c.ID, c.Source)
	return nil
}

func (c *connector) inherit(old *connector) {
	c.Rest = old.Rest
	for _, r := range old.Rules {
		if when, _ := parseCondition(r.When); c.has(when.value) { // it was parsed as the document was read
			c.Rules = append(c.Rules, r)
		}
	}
	if a, b := c.Source, old.Source; a.Command != b.Command || a.URL != b.URL || a.File != b.File || a.Decimal != cmp.Or(b.Decimal, a.Decimal) {
		return
	}
	selects := func(c *connector, name string) string {
		if i := slices.IndexFunc(c.Values, func(p Pick) bool { return p.Name == name }); i >= 0 {
			return c.Values[i].Select
		}
		return ""
	}
	for _, r := range old.Readings {
		maps.DeleteFunc(r.Values, func(name string, _ Value) bool { return selects(c, name) != selects(old, name) })
		if len(r.Values) > 0 {
			c.Readings = append(c.Readings, r)
		}
	}
}

func needAuthor(tx *kernel.Tx, author, what string) error {
	if actor := tx.Actor(); !actor.IsOwner() && actor.ID != author {
		return kernel.Refuse(kernel.CodeOwnerOnly, `loopx gate add "<what you need from the owner>" --non-blocking`,
			"Only its author or the owner may %s, and this is the agent %s.", strings.TrimSpace(what), actor.ID)
	}
	return nil
}

// Remove ends a connector. Its readings stay in history.
type Remove struct {
	Connector string `yaml:"connector"`
}

// Name implements [kernel.Move].
func (Remove) Name() string { return "connector.remove" }

// Traits implements [kernel.Move].
func (Remove) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

// Apply implements [kernel.Move].
func (m Remove) Apply(tx *kernel.Tx) error {
	c, err := find(tx, m.Connector)
	if err != nil {
		return err
	}
	if err := needAuthor(tx, c.Author, "remove the connector "+c.ID); err != nil {
		return err
	}
	c.Removed, c.Readings, c.Rules, c.Failure = true, nil, nil, nil
	tx.Put(c)
	tx.Result.ID = c.ID
	tx.Say("remove the connector %s", c.ID)
	return nil
}
