package guard

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const bom = "\ufeff"

// A node is a stretch of a file: its head, then its children with sep between them, then its tail.
type node struct {
	key             string // finds the same node in another version of the file; "" if nothing does
	head, sep, tail string
	children        []node
	guarded         bool
}

// Mix returns the file with its guarded parts as in guarded, and everything else as in rest. Nil is an absent file.
// If the guarded parts of the two are equal it returns rest, and if the other parts are, guarded.
// A file that does not parse is guarded whole.
func (s *Set) Mix(file string, guarded, rest []byte) []byte {
	if s.Whole(file) {
		return guarded
	}
	parse := s.parser(file)
	if parse == nil {
		return rest
	}
	from, fromOK := parse(string(bytes.TrimPrefix(guarded, []byte(bom))))
	into, intoOK := parse(string(bytes.TrimPrefix(rest, []byte(bom))))
	switch {
	case !fromOK || !intoOK:
		return guarded
	case slices.Equal(from.guardedParts(""), into.guardedParts("")):
		return rest
	case strings.TrimSpace(from.otherParts()) == strings.TrimSpace(into.otherParts()):
		return guarded
	}
	return []byte(graft(from, into).String())
}

func (n node) String() string {
	texts := make([]string, len(n.children))
	for i, child := range n.children {
		texts[i] = child.String()
	}
	return n.head + strings.Join(texts, n.sep) + n.tail
}

// guardedParts returns the guarded texts, each after the keys of what encloses it.
func (n node) guardedParts(place string) (parts []string) {
	if n.guarded {
		return []string{place + strings.TrimSpace(n.String())}
	}
	for _, child := range n.children {
		parts = append(parts, child.guardedParts(place+n.key+"\x00")...)
	}
	return parts
}

func (n node) otherParts() string {
	if n.guarded {
		return ""
	}
	var text strings.Builder
	for _, child := range n.children {
		text.WriteString(child.otherParts())
	}
	return n.head + text.String() + n.tail
}

// graft returns into with the guarded nodes of from in place of its own. Each goes before the next sibling that both have.
func graft(from, into node) node {
	intoKeys := into.childKeys()
	twins, before := map[string]node{}, map[string][]node{}
	var waiting []node
	for i, key := range from.childKeys() {
		child := from.children[i]
		if key != "" && slices.Contains(intoKeys, key) {
			twins[key], before[key], waiting = child, waiting, nil
		} else if child.guardedParts("") != nil {
			if !child.guarded {
				child = graft(child, node{head: child.head, sep: child.sep, tail: child.tail})
			}
			waiting = append(waiting, node{head: "\n" + strings.Trim(child.String(), "\r\n") + "\n"})
		}
	}
	var children []node
	for i, child := range into.children {
		if !child.guarded {
			children = append(append(children, before[intoKeys[i]]...), graft(twins[intoKeys[i]], child))
		}
	}
	into.children = slices.Concat(children, waiting)
	return into
}

// childKeys returns the keys of the children, numbered where they repeat, and "" for those that are guarded.
func (n node) childKeys() []string {
	keys, seen := make([]string, len(n.children)), map[string]int{}
	for i, child := range n.children {
		if !child.guarded && child.key != "" {
			seen[child.key]++
			keys[i] = fmt.Sprint(child.key, " ", seen[child.key])
		}
	}
	return keys
}
