package migrate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/redact"
	"loopx/kernel"
)

// cleaner makes documents fit for public history. A move that holds a credential
// is refused, but an import's source cannot be retyped, so here it is masked. It
// looks at every string, so that no field can be forgotten.
type cleaner struct {
	// text and command rewrite local paths, if they are set.
	text, command func(string) string

	found    []finding
	commands map[kernel.Key]int

	key kernel.Key
	err error
}

// finding is a text that held a credential.
type finding struct {
	key        kernel.Key
	rule, text string
}

func (f finding) String() string { return strings.TrimSpace(f.key.Kind+" "+f.key.ID) + ": " + f.rule }

func (f finding) kept() gitstate.PrivateEntry {
	entry := gitstate.PrivateEntry{Kind: gitstate.NoteEntry, Title: "imported with a credential, in " + f.String(), Text: f.text}
	if f.key.Kind == kernel.KindTodo || f.key.Kind == kernel.KindGate {
		entry.About = f.key.ID
	}
	return entry
}

func (c *cleaner) clean(doc kernel.Document) error {
	if c.key = doc.Key(); len(redact.Secrets(c.key.ID)) > 0 {
		return kernel.Refuse(engine.CodeSecret, "", "An id among the %s holds a credential, so nothing was imported. Change it in the source.", c.key.Kind)
	}
	c.visit(reflect.ValueOf(doc))
	return c.err
}

func (c *cleaner) visit(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(c.string("", v.String(), c.text))
	case reflect.Pointer:
		if command, ok := reflect.TypeAssert[*kernel.Command](v); ok && command != nil {
			command.Run = c.string("", command.Run, c.command)
			if c.commands == nil {
				c.commands = map[kernel.Key]int{}
			}
			c.commands[c.key]++
			c.visit(reflect.ValueOf(&command.Author))
			c.visit(reflect.ValueOf(command.Rest))
		} else if !v.IsNil() {
			c.visit(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() && !field.IsZero() {
				c.visit(field)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			c.visit(v.Index(i))
		}
	case reflect.Map:
		c.visitMap(v)
	}
}

// visitMap cleans the two kinds of map that documents have.
func (c *cleaner) visitMap(v reflect.Value) {
	if texts, ok := reflect.TypeAssert[map[string]string](v); ok {
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			text := texts[name]
			delete(texts, name)
			texts[c.string("", name, nil)] = c.string(name, text, c.text)
		}
	}
	if nodes, ok := reflect.TypeAssert[map[string]yaml.Node](v); ok {
		for _, name := range slices.Sorted(maps.Keys(nodes)) {
			node := nodes[name]
			delete(nodes, name)
			c.visit(reflect.ValueOf(&node))
			nodes[c.string("", name, nil)] = node
		}
	}
}

// string cleans one text. The name of its field, if given, may be what shows a credential.
func (c *cleaner) string(name, text string, portable func(string) string) string {
	if len(text) > kernel.MaxText {
		c.err = cmp.Or[error](c.err, kernel.Refuse(kernel.CodeTooLarge, "", "A text in %s has %d bytes, and one holds at most 64 KiB. Shorten it in the source.",
			strings.TrimSpace(c.key.Kind+" "+c.key.ID), len(text)))
		return ""
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if name != "" {
		name += ": "
	}
	if secrets := redact.Secrets(name + text); len(secrets) > 0 {
		c.found = append(c.found, finding{c.key, secrets[0].Rule, name + text})
		text = strings.TrimPrefix(redact.Mask(name+text), name)
	}
	if portable != nil {
		text = portable(text)
	}
	return text
}
