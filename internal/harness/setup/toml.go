package setup

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"loopx/internal/harness"
)

// tomlServer is the table [mcp_servers.loopx], as lines to append. It has no
// markers: Codex rewrites this file, and could put its own tables between them.
type tomlServer harness.TOMLServer

// maxTOML bounds a file of settings, whose values take a hundred times their size while it is parsed.
const maxTOML = 512 << 10

// serverIn returns our table as it is parsed, or nil.
func serverIn(text string) (map[string]any, error) {
	if len(text) > maxTOML {
		return nil, errors.New("it is larger than 512 KiB, which is the most that is read as TOML")
	}
	var config struct {
		Servers map[string]map[string]any `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(text), &config)
	var where *toml.DecodeError
	if errors.As(err, &where) {
		line, _ := where.Position()
		err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if err != nil {
		return nil, unparsable("TOML", err)
	}
	return config.Servers["loopx"], nil
}

// findTable returns the span of lines that are all of the text's table, which is empty if they are not.
func findTable(text, lines string) (from, to int) {
	lines = withLineEndsOf(text, lines)
	found, _ := serverIn(text) // what cannot be parsed has none
	ours, _ := serverIn(lines)
	from = strings.Index(text, lines)
	if from < 0 || !reflect.DeepEqual(found, ours) {
		return 0, 0
	}
	return from, from + len(lines)
}

// HasEarlierServer reports whether the harness has the table that an earlier loopx wrote.
func (s Scope) HasEarlierServer(h Harness) bool {
	return slices.ContainsFunc(h.parts(s), func(p part) bool {
		server, ok := p.edit.(tomlServer)
		if !ok {
			return false
		}
		f, err := s.open(p.Path)
		if err != nil {
			return false
		}
		from, to := findTable(f.text, server.Earlier)
		return from < to
	})
}

func (c tomlServer) add(text string) (string, error) {
	if from, to := findTable(text, c.Earlier); from < to {
		return text[:from] + withLineEndsOf(text, c.Table) + text[to:], nil
	}
	if found, err := serverIn(text); err != nil || found != nil {
		_, err = c.remove(text)
		return text, err
	}
	text = appendLines(text, c.Table)
	if _, err := serverIn(text); err != nil {
		return "", errors.New("its mcp_servers is an inline table, to which no table can be added")
	}
	return text, nil
}

func (c tomlServer) remove(text string) (string, error) {
	found, err := serverIn(text)
	if found == nil {
		return text, err
	}
	for _, lines := range []string{c.Table, c.Earlier} {
		if from, to := findTable(text, lines); from < to {
			return cutLines(text, from, to), nil
		}
	}
	return "", errTheirs
}
