package migrate

import (
	"strings"

	"loopx/gitstate"
	"loopx/internal/engine"
	"loopx/internal/text/redact"
	"loopx/kernel"
)

// cleaner makes documents fit for public history. A move that holds a credential
// is refused, but an import's source cannot be retyped, so here it is masked.
type cleaner struct {
	// text and command rewrite local paths.
	text, command func(string) string

	found    []finding
	commands map[kernel.Key]int
}

// newCleaner returns a cleaner that leaves paths as they are.
func newCleaner() *cleaner {
	same := func(text string) string { return text }
	return &cleaner{text: same, command: same, commands: map[kernel.Key]int{}}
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
	key := doc.Key()
	if len(redact.Secrets(key.ID)) > 0 {
		return kernel.Refuse(engine.CodeSecret, "", "An id among the %s holds a credential, so nothing was imported. Change it in the source.", key.Kind)
	}
	if t, isTodo := doc.(*kernel.Todo); isTodo {
		for _, f := range t.Flags {
			if f.Run != "" { // which names a command, and is never run
				c.commands[key]--
			}
		}
	}
	return redact.Scrub(doc, func(text string, at redact.Place) (string, error) {
		if len(text) > kernel.MaxText {
			return "", kernel.Refuse(kernel.CodeTooLarge, "", "A text in %s has %d bytes, and one holds at most 64 KiB. Shorten it in the source.",
				strings.TrimSpace(key.Kind+" "+key.ID), len(text))
		}
		text = c.mask(key, at.Key, text)
		switch {
		case at.IsKey:
			return text, nil
		case at.Tag == redact.TagCommand:
			c.commands[key]++
			return c.command(text), nil
		}
		return c.text(text), nil
	})
}

// mask returns a text without its credentials, and notes that it had some. Its name,
// if it has one, may be what shows a credential.
func (c *cleaner) mask(key kernel.Key, name, text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if name != "" {
		name += ": "
	}
	secrets := redact.Secrets(name + text)
	if len(secrets) == 0 {
		return text
	}
	c.found = append(c.found, finding{key, secrets[0].Rule, name + text})
	return strings.TrimPrefix(redact.Mask(name+text), name)
}
