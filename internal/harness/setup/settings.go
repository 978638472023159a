package setup

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"loopx/internal/harness"
)

// settings is our entries in a JSON file.
type settings []edit

func newSettings(content harness.Settings) (s settings) {
	if content.Versioned {
		s = append(s, version{})
	}
	for _, entry := range content.Hooks {
		s = append(s, hook(entry))
	}
	if content.Server != "" {
		s = append(s, server(content.Server))
	}
	return s
}

func (s settings) add(text string) (_ string, err error) {
	if strings.Trim(text, space) == "" {
		text = "{}\n"
	}
	for _, e := range s {
		if text, err = e.add(text); err != nil {
			return "", err
		}
	}
	return text, nil
}

func (s settings) remove(text string) (_ string, err error) {
	whole := text
	for _, e := range slices.Backward(s) {
		// A version is not ours in a file that had nothing else of ours.
		if strings.Trim(text, space) == "" || e == (version{}) && text == whole {
			break
		}
		if text, err = e.remove(text); err != nil {
			return "", err
		}
	}
	return text, nil
}

// server is the value of mcpServers.loopx. One that the user wrote or changed is theirs.
type server string

func (s server) add(text string) (string, error) {
	keys := []string{"mcpServers", "loopx"}
	chain, err := descend(text, keys...)
	if err != nil || len(chain) > len(keys) {
		return text, err
	}
	return create(text, chain, keys, string(s)), nil
}

func (s server) remove(text string) (string, error) {
	chain, err := descend(text, "mcpServers", "loopx")
	if err != nil || len(chain) < 3 || !sameJSON(chain[2], string(s)) {
		return text, err
	}
	return cut(text, chain), nil
}

// hook is one element of the list hooks.EVENT.
type hook harness.HookEntry

// handlers returns the chain to each handler of the event, in a group or not.
func handlers(chain []*hujson.Value) (found [][]*hujson.Value) {
	for _, element := range entriesOf(chain[len(chain)-1]) {
		path := append(slices.Clone(chain), element.value)
		if list := member(element.value, "hooks"); list != nil {
			found = append(found, handlers(append(path, list))...)
		} else {
			found = append(found, path)
		}
	}
	return found
}

func commandOf(handler []*hujson.Value) string {
	return textOf(member(handler[len(handler)-1], "command"))
}

func (h hook) add(text string) (string, error) {
	keys := []string{"hooks", h.Event}
	chain, err := descend(text, keys...)
	switch {
	case err != nil:
		return "", err
	case len(chain) <= len(keys):
		return create(text, chain, keys, "["+h.Element+"]"), nil
	case chain[2].Value.Kind() != '[':
		return "", fmt.Errorf("hooks.%s is not a list", h.Event)
	}
	for _, handler := range handlers(chain) {
		if h.Earlier != "" && commandOf(handler) == h.Earlier {
			command := member(handler[len(handler)-1], "command")
			return text[:command.StartOffset] + strconv.Quote(h.Command) + text[command.EndOffset:], nil
		}
	}
	// The user may have given our command a path, or a wrapper.
	if slices.ContainsFunc(handlers(chain), func(c []*hujson.Value) bool { return strings.Contains(commandOf(c), "loopx hook ") }) {
		return text, nil
	}
	return insert(text, chain, "", h.Element), nil
}

func (h hook) remove(text string) (string, error) {
	chain, err := descend(text, "hooks", h.Event)
	if err != nil || len(chain) < 3 {
		return text, err
	}
	for _, handler := range handlers(chain) {
		if command := commandOf(handler); command == "" || command != h.Command && command != h.Earlier {
			continue
		}
		if n := len(handler); n > len(chain)+1 && len(entriesOf(handler[n-2])) == 1 {
			handler = handler[:n-2] // its group's matcher is of no use without it
		}
		text = cut(text, handler)
		if text == "" {
			return "", nil
		}
		return h.remove(text)
	}
	return text, nil
}

// version is the key that some harnesses want beside "hooks". It goes once it is all that is left.
type version struct{}

func (version) add(text string) (string, error) {
	chain, err := descend(text, "version")
	if err != nil || len(chain) > 1 {
		return text, err
	}
	return create(text, chain, []string{"version"}, "1"), nil
}

func (version) remove(text string) (string, error) {
	chain, err := descend(text, "version")
	if err != nil || len(chain) < 2 || len(entriesOf(chain[0])) > 1 {
		return text, err
	}
	return cut(text, chain), nil
}
