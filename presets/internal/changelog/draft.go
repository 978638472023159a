package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/markdown"
	"loopx/internal/text/words"
)

// Pull is what a forge adds to the commit that merged a pull request.
type Pull struct {
	Number int
	Title  string
	Labels []string
}

// Draft is the notes of the next release.
type Draft struct {
	// Version is the one proposed, or "" if nothing has changed.
	Version  string
	Changes  int
	Markdown string
}

// entry is one line of the draft.
type entry struct {
	// declared is the group that its conventional prefix names, if it has one.
	group, declared   group
	scope, text, note string
	refs              []string
}

// Draft groups the history. pulls, which may be nil, is by the commit that merged each.
func (h *History) Draft(pulls map[string]Pull) Draft {
	var sections [internal + 1][]*entry
	same, changes := map[string]*entry{}, 0
	for _, e := range h.entries(pulls) {
		key := e.group.String() + e.scope + " " + e.text
		if first := same[key]; first != nil {
			first.refs = append(first.refs, e.refs...)
			continue
		}
		same[key] = e
		sections[e.group] = append(sections[e.group], e)
		changes++
	}
	since := "since " + h.last.tag
	if h.last.tag == "" {
		since = "and no release tag before them"
	}
	if changes == 0 {
		return Draft{Markdown: "# Changelog\n\nNothing has changed" + strings.TrimSuffix(" since "+h.last.tag, " since ") + ".\n"}
	}
	version, why := h.next(len(sections[breaking]) > 0, len(sections[added])+len(sections[deprecated])+len(sections[removed]) > 0)
	var b strings.Builder
	fmt.Fprintf(&b, "# Changelog\n\n## %s (proposed)\n\n%s %s. %s\n", version, words.Count(changes, "change"), since, why)
	if len(h.others) > 0 {
		fmt.Fprintf(&b, "\nThat is the nearest release. Tags of other names were passed over: %s.\n", Prose(words.List(h.others, 5)))
	}
	if h.Shallow {
		b.WriteString("\nThis clone is shallow, so commits and tags may be missing: `git fetch --unshallow --tags` brings them.\n")
	}
	for g, entries := range sections {
		switch {
		case len(entries) == 0:
			continue
		case group(g) == internal:
			fmt.Fprintf(&b, "\n<details>\n<summary>%s</summary>\n\n", words.Count(len(entries), "internal change"))
		default:
			fmt.Fprintf(&b, "\n### %s\n\n", group(g))
		}
		for _, e := range entries {
			e.write(&b)
		}
	}
	if len(sections[internal]) > 0 {
		b.WriteString("\n</details>\n")
	}
	return Draft{version, changes, b.String()}
}

func (h *History) next(breaks, adds bool) (version, why string) {
	if h.last.tag == "" {
		return "v0.1.0", "This would be the first release."
	}
	major, minor, patch := h.last.numbers()
	switch {
	case h.last.isPrerelease():
		return h.last.name(major, minor, patch), "There are only prereleases so far, so this would be the release that they lead to."
	case breaks && major > 0:
		return h.last.name(major+1, 0, 0), "Some break compatibility, so the major version rises."
	case breaks:
		return h.last.name(major, minor+1, 0), "Some break compatibility, which before 1.0.0 raises the minor version."
	case adds:
		return h.last.name(major, minor+1, 0), "Features change, and none is declared as breaking, so the minor version rises."
	}
	return h.last.name(major, minor, patch+1), "Nothing is added, so the patch version rises."
}

// entries goes along the first parents, the oldest first. A pull request's merge stands
// for the commits that it brought in; any other merge gives way to them.
func (h *History) entries(pulls map[string]Pull) (entries []*entry) {
	if len(h.commits) == 0 {
		return nil
	}
	var line []*commit
	for c := h.commits[0]; c != nil; c = h.byID[cmp.Or(c.parents...)] { // the first parent, or none
		line = append(line, c)
	}
	void := h.reverted()
	seen := make(map[*commit]bool, len(h.commits))
	var tell func(c *commit)
	tell = func(c *commit) {
		if c == nil || seen[c] {
			return
		}
		e := describe(c, pulls[c.id])
		seen[c] = true
		if len(c.parents) > 0 {
			tell(h.byID[c.parents[0]])
		}
		from := len(entries)
		for _, parent := range c.parents[min(1, len(c.parents)):] {
			tell(h.byID[parent])
		}
		if e == nil {
			return
		}
		for _, inner := range entries[from:] {
			e.absorb(inner)
		}
		entries = entries[:from]
		if !void[c] {
			entries = append(entries, e)
		}
	}
	for _, c := range slices.Backward(line) {
		tell(c)
	}
	return entries
}

// reverted finds the commits that undo each other within the release.
func (h *History) reverted() map[*commit]bool {
	void := map[*commit]bool{}
	for _, c := range h.commits { // the newest first, so that a revert which was reverted undoes nothing
		if _, rest, found := strings.Cut(c.body, "This reverts commit "); found && !void[c] {
			if undone := h.byID[rest[:min(len(c.id), len(rest))]]; undone != nil {
				void[c], void[undone] = true, true
			}
		}
	}
	return void
}

// describe gives a commit's entry, or nil for one that tells nothing itself.
func describe(c *commit, pull Pull) *entry {
	subject, number := strings.TrimSpace(c.subject), 0
	if rest, merge := strings.CutPrefix(subject, "Merge pull request #"); merge {
		digits, _, _ := strings.Cut(rest, " ")
		number, _ = strconv.Atoi(digits) // zero is none
		title, _, _ := strings.Cut(strings.TrimSpace(c.body), "\n")
		subject = cmp.Or(title, subject)
	} else if at := strings.LastIndex(subject, " (#"); at > 0 && strings.HasSuffix(subject, ")") {
		number, _ = strconv.Atoi(subject[at+3 : len(subject)-1])
		if number > 0 {
			subject = subject[:at]
		}
	}
	if number > 0 || len(c.parents) > 1 { // after a rebase, each commit keeps its own words
		subject = cmp.Or(pull.Title, subject)
	}
	number = cmp.Or(pull.Number, number)
	if len(c.parents) > 1 && number == 0 || subject == "" || strings.HasPrefix(subject, "fixup! ") || strings.HasPrefix(subject, "squash! ") {
		return nil
	}
	e := &entry{note: breakingNote(c.body), refs: []string{c.id[:7]}}
	e.group, e.scope, e.text = classify(subject, c.body, pull.Labels, c.byFiles)
	if number > 0 {
		e.refs[0] = "#" + strconv.Itoa(number)
	}
	e.declared = declaredGroup(subject)
	for line := range strings.Lines(c.body) { // a squash lists the subjects of its commits
		if inner := strings.TrimSpace(strings.TrimLeft(line, "*- \t")); declaredGroup(inner) == breaking || declaredGroup(inner) != 0 && line[0] == '*' {
			e.absorb(&entry{group: declaredGroup(inner), declared: declaredGroup(inner), text: inner})
		}
	}
	return e
}

// absorb lets a commit that a merge or a squash stands for decide its group. A break always
// does, a declared feature where the title is a chore's, and any other where the title says nothing.
func (e *entry) absorb(inner *entry) {
	switch {
	case inner.group == breaking:
		if e.group != breaking && inner.text != e.text {
			e.note = cmp.Or(e.note, inner.note, inner.text)
		}
		e.group, e.note = breaking, cmp.Or(e.note, inner.note)
	case e.group == changed && inner.group < documentation, e.group == internal && inner.declared == added:
		e.group = inner.group
	}
}

func (e *entry) write(b *strings.Builder) {
	b.WriteString("- ")
	if e.scope != "" {
		b.WriteString("**" + Prose(e.scope) + ":** ")
	}
	text := strings.TrimSuffix(e.text, ".")
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	b.WriteString(Prose(text) + " (" + words.List(e.refs, 5) + ")\n")
	if note := Prose(e.note); note != "" {
		b.WriteString("  " + note + "\n")
	}
}

// Prose returns the start of a subject or a title, as Markdown.
func Prose(text string) string { return markdown.EscapeOutsideCode(words.Line(text, 500)) }
