// Package setup connects agent harnesses to loopx. It merges a skill, an MCP entry
// and hooks into the files that each harness reads, and takes them out again.
package setup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Scope is where a harness is set up: in one project, or for all of a user's.
type Scope struct {
	// Root is the top of the project's working tree, or the user's home.
	Root string
	User bool
	// Receipts is a private directory for what a removal could not otherwise know.
	Receipts string
	Getenv   func(name string) string
}

// edit is one thing of ours in a file. An absent file is empty text, and add and
// remove both leave text alone where they have nothing to do.
type edit interface {
	add(text string) (string, error)
	remove(text string) (string, error)
}

// errTheirs says that the user has their own version of what an edit would write.
var errTheirs = errors.New("it has your own version, or your edits")

// Action is what happens to a file.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	// Keep leaves what the user wrote, or what another harness needs.
	Keep Action = "keep"
	// Fail leaves a file that cannot be read, parsed or written.
	Fail Action = "fail"
)

// Change is what setting up, or removal, does to one file.
type Change struct {
	// Path is relative to the project, or starts with "~/".
	Path   string `json:"path"`
	Gives  string `json:"gives"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
	Diff   string `json:"diff,omitempty"`
}

// Changed reports whether the file is written or deleted.
func (c Change) Changed() bool { return c.Action == Create || c.Action == Update || c.Action == Delete }

// Run sets a harness up or removes it. A file that fails does not stop the others.
// A dry run writes nothing, and gives each change its diff.
func (s Scope) Run(h Harness, remove, dryRun bool) []Change {
	changes := []Change{}
	for _, p := range h.parts(s) {
		c := Change{Path: s.displayPath(p.Path), Gives: p.Gives}
		f, err := s.open(p.Path)
		switch {
		case err != nil:
		case (p.Optional || p.Retired) && !f.exists:
			continue
		case remove || p.Retired:
			err = s.uninstall(h, p, f, &c, dryRun)
		default:
			err = s.install(p, f, &c, dryRun)
		}
		if errors.Is(err, errTheirs) || errors.Is(err, errOutside) {
			c.Action, c.Reason = Keep, err.Error()
		} else if err != nil {
			c.Action, c.Reason = Fail, err.Error()
		}
		changes = append(changes, c)
	}
	return changes
}

func (s Scope) install(p part, f *file, c *Change, dryRun bool) error {
	text, err := p.edit.add(f.text)
	c.Action = Unchanged
	if err != nil || text == f.text {
		return err
	}
	c.Action = Update
	if !f.exists {
		c.Action = Create
	}
	if dryRun {
		c.Diff = f.diff(c.Path, text)
		return nil
	}
	if err := s.writeReceipt(p, f, text); err != nil {
		return err
	}
	return f.write(text)
}

func (s Scope) uninstall(h Harness, p part, f *file, c *Change, dryRun bool) error {
	text, err := p.edit.remove(f.text)
	if !p.Shared && (strings.Contains(text, `"loopx":`) || strings.Contains(text, "loopx hook ")) {
		c.Reason = "an entry for loopx that you wrote or changed stays"
	}
	c.Action = Unchanged
	if err != nil || text == f.text {
		return err
	}
	if other := s.otherReader(h, p, f); other != "" {
		c.Action = Keep
		c.Reason = other + " uses it too"
		return nil
	}
	text, restored := s.restore(f, text)
	c.Action = Update
	if text == "" && !restored && !f.linked {
		c.Action = Delete
	}
	switch {
	case dryRun:
		c.Diff = f.diff(c.Path, text)
		return nil
	case c.Action == Delete:
		err = s.delete(f)
	default:
		err = f.write(text)
	}
	if err == nil {
		s.dropReceipt(f)
	}
	return err
}

// otherReader returns another harness that is set up and reads the same file, if there is one.
func (s Scope) otherReader(h Harness, p part, f *file) string {
	if !p.Shared {
		return ""
	}
	for _, other := range Harnesses() {
		reads := func(q part) bool { return resolve(q.Path) == f.path }
		if other.Name != h.Name && slices.ContainsFunc(other.parts(s), reads) && s.Has(other) {
			return other.Name
		}
	}
	return ""
}

// Has reports whether any file that is the harness's alone holds something of ours.
func (s Scope) Has(h Harness) bool {
	return slices.ContainsFunc(h.parts(s), func(p part) bool {
		if p.Shared {
			return false
		}
		f, err := s.open(p.Path)
		if err != nil || !strings.Contains(f.text, "loopx") {
			return false
		}
		text, err := p.edit.remove(f.text)
		_, whole := p.edit.(wholeFile)
		return err == nil && text != f.text || err != nil && !whole
	})
}

// displayPath returns a path as people would type it.
func (s Scope) displayPath(path string) string {
	below, err := filepath.Rel(s.Root, path)
	switch {
	case err != nil || !filepath.IsLocal(below):
		return path
	case s.User:
		return "~/" + below
	}
	return below
}

// unparsable says where and why a file cannot be understood.
func unparsable(format string, err error) error {
	return fmt.Errorf("it is not valid %s (%w)", format, err)
}
