package checklist

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// The most lines and headings that a text may have, which bound the memory that it takes.
const (
	maxLines    = 1_000_000
	maxSections = 200_000
)

// ErrTooLong reports a text past those limits.
var ErrTooLong = errors.New("it has more than 1,000,000 lines or 200,000 headings; split it")

// CheckLines refuses a text that has too many lines for each to be held.
func CheckLines(text string) error {
	if strings.Count(text, "\n") >= maxLines {
		return ErrTooLong
	}
	return nil
}

// Shape is what a line is.
type Shape uint8

// The shapes of a line. Items have one of the last three.
const (
	Blank   Shape = iota // also a rule
	Comment              // also front matter
	Code
	Heading
	Plain
	Bullet
	Box
)

// State is what an item's box says.
type State uint8

// The states of a box. Marked is any other sign in it, such as [-], which Kiro writes for work under way.
const (
	Empty State = iota
	Ticked
	Marked
)

// Line is one line of a text.
type Line struct {
	// Raw is the line as it was written, and Text what it says after its indent, bullet and box.
	Raw, Text string
	// Indent is that of the line, or of the block of code that it is in.
	Indent int32
	// Section is the place of the innermost section that it lies in, or that it begins.
	Section int32
	Shape   Shape
	State   State
	// Numbered says that its bullet is a number, and Optional that a star follows its box.
	Numbered, Optional bool
}

// LabelLevel is the level of a section that a line such as "Steps:" or "**Steps**" begins.
const LabelLevel = 7

// Section is a heading, and the lines up to the next one that is not below it.
type Section struct {
	Title string
	// Level is 0 for the first section, which is the whole text.
	Level, Parent int
	// Start is the place of its heading, and End that of the first line after it.
	Start, End int
}

// Document is a text, told into lines and sections. All places count from 0.
type Document struct {
	Lines    []Line
	Sections []Section
	// Title is a heading above all else.
	Title string
	// Unclosed is the number of the line that opens a block which never ends, or 0. That is likely a slip.
	Unclosed int

	contents int // how many lines have been seen that may be items
}

// Scan reads text with LF line ends.
func Scan(text string) (*Document, error) {
	if err := CheckLines(text); err != nil {
		return nil, err
	}
	count := strings.Count(text, "\n") + 1
	text = withoutColours(strings.ReplaceAll(text, "\u00a0", " ")) // as a web page gives its spaces
	d := &Document{Lines: make([]Line, 0, count), Sections: []Section{{Start: -1, End: count}}}
	var open *block
	for raw := range strings.SplitSeq(text, "\n") {
		trimmed := strings.TrimFunc(raw, blank)
		d.Lines = append(d.Lines, Line{Raw: raw, Text: trimmed, Indent: indentOf(raw), Section: int32(len(d.Sections) - 1)})
		l := &d.Lines[len(d.Lines)-1]
		if open != nil {
			if open.takes(l) {
				open, d.Unclosed = nil, 0
			}
			continue
		}
		if open = opensBlock(l, len(d.Lines) == 1 && hasFrontMatter(text)); open != nil {
			d.Unclosed = len(d.Lines)
		} else if l.Shape != Comment {
			d.read(l)
		}
		if len(d.Sections) > maxSections {
			return nil, ErrTooLong
		}
	}
	return d, nil
}

// read tells the shape of the last line, which is in no block.
func (d *Document) read(l *Line) {
	at := len(d.Lines) - 1
	switch rest := strings.TrimLeft(l.Text, "#"); {
	case l.Text == "":
	case rest != l.Text && (rest == "" || strings.TrimLeftFunc(rest, blank) != rest):
		d.begin(at, min(len(l.Text)-len(rest), LabelLevel-1), strings.TrimFunc(rest, blank))
	case len(l.Text) >= 3 && strings.Trim(l.Text, "-=*_ ") == "":
		// Under a line of prose that stands alone, a rule makes that a heading.
		if at > 0 && d.Lines[at-1].Shape == Plain && (at == 1 || d.Lines[at-2].Shape < Plain) {
			d.underline(at-1, l.Text[0] == '=')
		}
		l.Text = ""
	default:
		l.readItem(true)
		if title, isLabel := l.label(); isLabel {
			d.begin(at, LabelLevel, title)
		}
		d.contents++
	}
}

func (d *Document) underline(at int, doubly bool) {
	level := 2
	if doubly {
		level = 1
	}
	if last := len(d.Sections) - 1; d.Sections[last].Start == at { // it was taken for a label
		d.Sections = d.Sections[:last]
	}
	d.contents--
	d.begin(at, level, d.Lines[at].Text)
	d.Lines[at+1].Section = d.Lines[at].Section
}

// begin makes a line the start of a section, and ends those that are not above it.
func (d *Document) begin(at, level int, title string) {
	parent := len(d.Sections) - 1
	for ; d.Sections[parent].Level >= level; parent = d.Sections[parent].Parent {
		d.Sections[parent].End = at
	}
	l := &d.Lines[at]
	l.Section = int32(len(d.Sections))
	d.Sections = append(d.Sections, Section{Title: title, Level: level, Parent: parent, Start: at, End: d.Sections[0].End})
	if level < LabelLevel {
		l.Shape, l.Text = Heading, title
		if d.Title == "" && d.contents == 0 {
			d.Title = title
		}
	}
}

// block is code, a comment or front matter, while it is open.
type block struct {
	shape  Shape
	closer string
	indent int32
	// inner counts the fences that are open in a block of Markdown, and is -1 in any other.
	// People nest them with no regard for their lengths.
	inner int
}

// opensBlock returns the block that a line opens and leaves open, if it does.
func opensBlock(l *Line, frontMatter bool) *block {
	fence, info := cutFence(l.Text)
	switch {
	case frontMatter:
		l.Shape = Comment
		return &block{shape: Comment, closer: "---"}
	case fence != "":
		l.Shape = Code
		b := &block{shape: Code, closer: fence, indent: l.Indent, inner: -1}
		if strings.EqualFold(info, "markdown") || strings.EqualFold(info, "md") {
			b.inner = 0
		}
		return b
	case strings.HasPrefix(l.Text, "<!--"):
		l.Shape = Comment
		if !strings.Contains(l.Text, "-->") {
			return &block{shape: Comment, closer: "-->"}
		}
	}
	return nil
}

// takes makes a line part of the block, and reports whether it is the last.
func (b *block) takes(l *Line) bool {
	deeper := l.Indent - b.indent
	l.Shape, l.Indent = b.shape, b.indent
	if b.shape == Comment {
		return l.Text == b.closer || b.closer == "-->" && strings.Contains(l.Text, b.closer)
	}
	switch fence, info := cutFence(l.Text); {
	case !strings.HasPrefix(fence, b.closer) || deeper >= 4:
	case info != "" && b.inner >= 0:
		b.inner++
	case info == "" && b.inner > 0:
		b.inner--
	default:
		return info == ""
	}
	return false
}

// cutFence returns the fence that a line starts with, if any, and the words after it.
func cutFence(text string) (fence, info string) {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(text, text[:1])
	if text[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	return text[:len(text)-len(info)], strings.TrimSpace(info)
}

func hasFrontMatter(text string) bool {
	first, rest, _ := strings.Cut(text, "\n")
	second, rest, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(first) == "---" && strings.Contains(second, ":") &&
		(strings.HasPrefix(rest, "---\n") || strings.Contains(rest, "\n---\n") || strings.HasSuffix(rest, "\n---"))
}

// withoutColours drops the colour codes of a list that was saved from a terminal.
func withoutColours(text string) string {
	const start = "\x1b["
	if !strings.Contains(text, start) {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, start)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		var isColour bool
		if text, isColour = strings.CutPrefix(strings.TrimLeft(after, "0123456789;"), "m"); !isColour {
			b.WriteString(start)
			text = after
		}
	}
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func indentOf(raw string) (indent int32) {
	for _, r := range raw[:len(raw)-len(strings.TrimLeftFunc(raw, blank))] {
		indent++
		if r == '\t' || r == '\u3000' {
			indent += 3
		}
	}
	return indent
}

// boxes are the ways to write a box of each state.
var boxes = [...][]string{
	Empty:  {"[ ]", "[\u3000]", "[]", "☐"},
	Ticked: {"[x]", "[X]", "[ x]", "[x ]", "[✓]", "[✔]", "☑", "☒"},
	Marked: {"[-]", "[~]", "[/]", "[>]", "[!]", "[?]"},
}

// readItem takes the bullet and the box off a line's text. Without marks, a marked box and a star are words.
func (l *Line) readItem(marks bool) {
	text := l.Text
	marker, rest := text, ""
	if i := strings.IndexFunc(text, blank); i >= 0 {
		marker, rest = text[:i], strings.TrimLeftFunc(text[i:], blank)
	}
	digits := strings.TrimRight(marker, ".)")
	l.Shape, l.Numbered = Plain, len(digits) == len(marker)-1 && digits != "" && strings.Trim(digits, "0123456789") == ""
	switch {
	case l.Numbered || slices.Contains([]string{"-", "*", "+", "•", "–"}, marker):
		l.Shape, l.Text = Bullet, rest
	case strings.HasPrefix(text, "-[") || strings.HasPrefix(text, "*["):
		rest = text[1:]
	default:
		rest = text
	}
	for state, spellings := range boxes {
		for _, box := range spellings {
			after, boxed := strings.CutPrefix(rest, box)
			if !boxed || strings.HasPrefix(after, "(") || State(state) == Marked && !marks {
				continue
			}
			if starless, starred := strings.CutPrefix(strings.TrimPrefix(after, `\`), "* "); starred && marks {
				after, l.Optional = starless, true
			}
			l.Shape, l.Text, l.State = Box, strings.TrimLeftFunc(after, blank), State(state)
		}
	}
}

func (l Line) isMarked() bool { return l.State == Marked || l.Optional }

// HasMarks reports whether some box is marked, or has a star.
func (d *Document) HasMarks() bool { return slices.ContainsFunc(d.Lines, Line.isMarked) }

// DropMarks reads those marks and stars as words.
func (d *Document) DropMarks() {
	for at, l := range d.Lines {
		if l.isMarked() {
			d.Lines[at] = Line{Raw: l.Raw, Text: strings.TrimFunc(l.Raw, blank), Indent: l.Indent, Section: l.Section}
			d.Lines[at].readItem(false)
		}
	}
}

// label returns the words of a line that does a heading's work: one that is bold, or short and ends in a colon.
func (l *Line) label() (title string, isLabel bool) {
	const longest = 40
	if l.Shape != Plain || l.Indent > 0 {
		return "", false
	}
	title = strings.TrimRight(strings.Trim(l.Text, "*"), ":：* ")
	bold := strings.HasPrefix(l.Text, "**") && strings.HasSuffix(strings.TrimSuffix(l.Text, ":"), "**") && !strings.Contains(title, "**")
	return title, bold || len(title) <= longest && (strings.HasSuffix(l.Text, ":") || strings.HasSuffix(l.Text, "："))
}
