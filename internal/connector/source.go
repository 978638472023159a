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
	"unicode"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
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

func (s Source) validate() error {
	given := slices.DeleteFunc([]string{s.Command, s.URL, s.File}, func(text string) bool { return strings.TrimSpace(text) == "" })
	switch {
	case len(given) != 1 || given[0] != s.Command+s.URL+s.File:
		return kernel.Invalid("A connector has one source: --command, --url or --file.")
	case strings.ContainsFunc(s.URL+s.File, unicode.IsControl):
		return kernel.Invalid("A URL or a file's name cannot hold a control character.")
	case s.Format != "" && s.Format != CSV && s.Format != JSON, s.Decimal != "" && decimalMarks[s.Decimal] == 0, s.Timeout < 0:
		return kernel.Invalid("The format is csv or json, the decimal mark is point or comma, and the timeout is above zero.")
	case s.URL == "" && len(s.variables()) > 0:
		return kernel.Invalid("--token-env and --header-env are for a URL. A command reads its own environment.")
	case s.URL == "":
		return nil
	}
	for header, name := range s.variables() {
		if name == "" || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" || name[0] <= '9' {
			// What was typed may be the credential itself, so it is not repeated.
			return kernel.Invalid("Give the name of the environment variable that holds the credential, in capitals, such as CRM_TOKEN: not its value.")
		}
		if header == "" || strings.Trim(strings.ToLower(header), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return kernel.Invalid("A header's name has only letters, digits, '-' and '_'.")
		}
	}
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return kernel.Invalid("The URL must start with https:// or http://, and name a host.")
	case u.User != nil:
		return kernel.Invalid("A URL is stored, so it cannot hold a user or a password. Name a variable with --token-env or --header-env.")
	case u.Scheme == "http" && len(s.variables()) > 0 && !loopback(u.Hostname()):
		return kernel.Invalid("A credential would cross the network unencrypted. Use https://.")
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
