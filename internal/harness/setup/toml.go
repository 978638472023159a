package setup

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// tomlServer is the table [mcp_servers.loopx], as lines to append. It has no
// markers: Codex rewrites this file, and could put its own tables between them.
type tomlServer string

// serverIn returns our table as it is parsed, or nil.
func serverIn(text string) (map[string]any, error) {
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

func (c tomlServer) add(text string) (string, error) {
	if found, err := serverIn(text); err != nil || found != nil {
		_, err = c.remove(text)
		return text, err
	}
	text = appendLines(text, string(c))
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
	lines := withLineEndsOf(text, string(c))
	from := strings.Index(text, lines)
	ours, _ := serverIn(lines)
	if from < 0 || !reflect.DeepEqual(found, ours) {
		return "", errTheirs
	}
	return cutLines(text, from, from+len(lines)), nil
}
