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
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"loopx/internal/extend"
	"loopx/internal/kernel"
	"loopx/internal/moves"
	"loopx/internal/yamldoc"
)

func init() {
	moves.Register[Add]()
	moves.Register[Remove]()
	moves.Register[When]()
	moves.Register[record]()
	moves.Register[fail]()
	extend.ListCommands(func(tx *kernel.Tx, visit func(string, *kernel.Command)) {
		for _, c := range connectors(tx) {
			visit("connector "+c.ID, new(c.stored()))
		}
	})
}

const (
	kind      = "connectors"
	maxValues = 50
)

// Format is how a reply is written.
type Format string

// The formats.
const (
	CSV  Format = "csv"
	JSON Format = "json"
)

// Source says where a connector reads or writes, and how. Exactly one of Command,
// URL and File is set.
type Source struct {
	Command string `yaml:"command,omitempty" scrub:"command"`
	URL     string `yaml:"url,omitempty"`
	// File is a path from the top of the working tree.
	File string `yaml:"file,omitempty"`
	// TokenEnv names the variable that holds a bearer token. HeaderEnv names, for each
	// header, the variable that holds its value.
	TokenEnv  string            `yaml:"token_env,omitempty"`
	HeaderEnv map[string]string `yaml:"header_env,omitempty"`
	Timeout   kernel.Duration   `yaml:"timeout,omitempty"`

	// Format is JSON unless it is set, or the name of the file or the URL says CSV.
	Format Format `yaml:"format,omitempty"`
	// Decimal is "point" or "comma", for a table whose numbers do not show which.
	Decimal string `yaml:"decimal,omitempty"`
	// AllowEmpty takes a table with no rows at its word.
	AllowEmpty bool            `yaml:"allow_empty,omitempty"`
	Rest       yamldoc.Unknown `yaml:",inline"`
}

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
		return extend.Invalid("An outlet is a command or a URL that is only written to, so it takes no --file, --value or --every.")
	case !c.Outlet && (len(c.Values) == 0 || len(c.Values) > maxValues):
		return extend.Invalid("Name from 1 to %d values to take, such as --value \"revenue=sum(Amount)\".", maxValues)
	case c.Every != 0 && c.Every < kernel.Duration(time.Second):
		return extend.Invalid("A connector syncs at most once a second.")
	}
	for i, p := range c.Values {
		_, err := parseSelector(p.Select, c.Source.format())
		if err := cmp.Or(extend.CheckName("value", p.Name), err); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Values[:i], func(q Pick) bool { return q.Name == p.Name }) {
			return extend.Invalid("Two values are named %s.", p.Name)
		}
	}
	for _, r := range c.Rules {
		if _, err := parseCondition(r.When); err != nil {
			return err
		}
	}
	return nil
}

func (s Source) validate() error {
	given := slices.DeleteFunc([]string{s.Command, s.URL, s.File}, func(text string) bool { return strings.TrimSpace(text) == "" })
	switch {
	case len(given) != 1 || given[0] != s.Command+s.URL+s.File:
		return extend.Invalid("A connector has one source: --command, --url or --file.")
	case strings.ContainsFunc(s.URL+s.File, unicode.IsControl):
		return extend.Invalid("A URL or a file's name cannot hold a control character.")
	case s.Format != "" && s.Format != CSV && s.Format != JSON, s.Decimal != "" && decimalMarks[s.Decimal] == 0, s.Timeout < 0:
		return extend.Invalid("The format is csv or json, the decimal mark is point or comma, and the timeout is above zero.")
	case s.URL == "" && len(s.variables()) > 0:
		return extend.Invalid("--token-env and --header-env are for a URL. A command reads its own environment.")
	case s.URL == "":
		return nil
	}
	for header, name := range s.variables() {
		if name == "" || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" || name[0] <= '9' {
			// What was typed may be the credential itself, so it is not repeated.
			return extend.Invalid("Give the name of the environment variable that holds the credential, in capitals, such as CRM_TOKEN: not its value.")
		}
		if header == "" || strings.Trim(strings.ToLower(header), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return extend.Invalid("A header's name has only letters, digits, '-' and '_'.")
		}
	}
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return extend.Invalid("The URL must start with https:// or http://, and name a host.")
	case u.User != nil:
		return extend.Invalid("A URL is stored, so it cannot hold a user or a password. Name a variable with --token-env or --header-env.")
	case u.Scheme == "http" && len(s.variables()) > 0 && !loopback(u.Hostname()):
		return extend.Invalid("A credential would cross the network unencrypted. Use https://.")
	}
	return nil
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// variables gives the name of the variable behind each header.
func (s Source) variables() map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.HeaderEnv)
	if s.TokenEnv != "" {
		all["Authorization"] = s.TokenEnv
	}
	return all
}

func (s Source) format() Format {
	name, _, _ := strings.Cut(s.URL, "?")
	if extension := strings.ToLower(filepath.Ext(name + s.File)); s.Format == "" && (extension == ".csv" || extension == ".tsv") {
		return CSV
	}
	return cmp.Or(s.Format, JSON)
}

// String names the source, and every variable that is sent to it.
func (s Source) String() string {
	text, variables := s.Command+s.URL+s.File, s.variables()
	for _, header := range slices.Sorted(maps.Keys(variables)) {
		text += fmt.Sprintf(" (%s from $%s)", header, variables[header])
	}
	return text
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
	return nil, extend.Refuse(kernel.CodeNotFound, "loopx connector list", "The connector %s was removed.", id)
}
