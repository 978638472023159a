// Package connector follows numbers and documents in outside systems. A connector is
// a named source and the values to take from it; a sync records them, all or none;
// a rule turns a threshold or a change into a todo or an answered gate. An outlet is
// a connector that is written to, by an effect that the owner approves.
//
// The moves hold the rules, and do no I/O. [SyncAll] and [Send] reach the outside.
package connector

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{Add{}, Remove{}, When{}, record{}, fail{}}
}

// Commands visits the stored commands that may yet run, each with the name of what holds it.
func Commands(tx *kernel.Tx, visit func(about string, c *kernel.Command)) {
	for _, c := range connectors(tx) {
		visit("connector "+c.ID, new(c.stored()))
	}
}

const (
	kind      = "connectors"
	maxValues = 50
)

// Pick names a value, and says how to take it from a reply.
type Pick struct {
	Name   string          `yaml:"name"`
	Select string          `yaml:"select"`
	Rest   yamldoc.Unknown `yaml:",inline"`
}

// connector is a source, and what has been read from it.
type connector struct {
	ID     string `yaml:"id"`
	Author string `yaml:"author"`
	Source Source `yaml:"source"`
	// Outlet says that it is written to, and never read.
	Outlet  bool            `yaml:"outlet,omitempty"`
	Values  []Pick          `yaml:"values,omitempty"`
	Every   kernel.Duration `yaml:"every,omitempty"`
	Rules   []rule          `yaml:"rules,omitempty"`
	Removed bool            `yaml:"removed,omitempty"`
	// Failure is set from a sync that failed until one succeeds.
	Failure *Failure `yaml:"failure,omitempty"`
	// Readings are the recent ones, and before those the last of each day; the oldest first.
	Readings []reading       `yaml:"readings,omitempty"`
	Rest     yamldoc.Unknown `yaml:",inline"`
}

// Failure says why syncs record nothing. It holds no part of a reply.
type Failure struct {
	Why   string          `yaml:"why" json:"why"`
	Since time.Time       `yaml:"since" json:"since"`
	Rest  yamldoc.Unknown `yaml:",inline" json:"-"`
}

// reading is what one sync observed.
type reading struct {
	At time.Time `yaml:"at"`
	By string    `yaml:"by"`
	// Hash is that of the reply, which is private.
	Hash   string           `yaml:"hash"`
	Values map[string]Value `yaml:"values"`
	Rest   yamldoc.Unknown  `yaml:",inline"`
}

func (c *connector) Key() kernel.Key { return kernel.Key{Kind: kind, ID: c.ID} }

func (c *connector) Validate() error {
	if err := cmp.Or(extend.CheckName("connector", c.ID), c.Source.validate()); err != nil {
		return err
	}
	switch {
	case c.Outlet && (len(c.Values) > 0 || c.Every > 0 || c.Source.File != ""):
		return kernel.Invalid("An outlet is a command or a URL that is only written to, so it takes no --file, --value or --every.")
	case !c.Outlet && (len(c.Values) == 0 || len(c.Values) > maxValues):
		return kernel.Invalid("Name from 1 to %d values to take, such as --value \"revenue=sum(Amount)\".", maxValues)
	case c.Every != 0 && c.Every < kernel.Duration(time.Second):
		return kernel.Invalid("A connector syncs at most once a second.")
	}
	for i, p := range c.Values {
		_, err := parseSelector(p.Select, c.Source.format())
		if err := cmp.Or(extend.CheckName("value", p.Name), err); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Values[:i], func(q Pick) bool { return q.Name == p.Name }) {
			return kernel.Invalid("Two values are named %s.", p.Name)
		}
	}
	for _, r := range c.Rules {
		if _, err := parseCondition(r.When); err != nil {
			return err
		}
	}
	return nil
}

// stored is the connector as the trust rules see it. A URL can be sent a credential
// and a file can be anywhere, so these need trust as a command does. They stand as
// a shell's comment, so that trusting one lets no command of the same text do anything.
func (c *connector) stored() kernel.Command {
	run := c.Source.Command
	switch {
	case c.Source.File != "":
		run = "# read " + c.Source.String()
	case c.Source.URL != "" && c.Outlet:
		run = "# POST " + c.Source.String()
	case c.Source.URL != "":
		run = "# GET " + c.Source.String()
	}
	return kernel.Command{Run: run, Author: c.Author}
}

// definition stands for all that decides what a sync reads.
func (c *connector) definition() string {
	text := fmt.Sprintln(c.stored().Run, c.Source.format(), c.Source.Decimal, c.Source.AllowEmpty)
	for _, p := range c.Values {
		text += fmt.Sprintln(p.Name, p.Select)
	}
	return hash([]byte(text))
}

func hash(data []byte) string { return extend.Mark(string(data)) }

func (c *connector) has(value string) bool {
	return slices.ContainsFunc(c.Values, func(p Pick) bool { return p.Name == value })
}

// latest gives the last reading, which is zero where there is none.
func (c *connector) latest() reading {
	if len(c.Readings) == 0 {
		return reading{}
	}
	return c.Readings[len(c.Readings)-1]
}

func get(tx *kernel.Tx, id string) *connector {
	return kernel.Get[connector](tx, kernel.Key{Kind: kind, ID: id})
}

// connectors lists those that were not removed, by name.
func connectors(tx *kernel.Tx) (all []*connector) {
	tx.IDs(kind, "", func(id string) bool {
		if c := get(tx, id); c != nil && !c.Removed {
			all = append(all, c)
		}
		return true
	})
	return all
}

// find gives the connector that the user means by a name or a unique prefix.
func find(tx *kernel.Tx, given string) (*connector, error) {
	id, err := tx.Resolve(kind, "connector", given)
	if err != nil {
		return nil, err
	}
	if c := get(tx, id); !c.Removed {
		return c, nil
	}
	return nil, kernel.Refuse(kernel.CodeNotFound, "loopx connector list", "The connector %s was removed.", id)
}
