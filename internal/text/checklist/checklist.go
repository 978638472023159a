// Package checklist reads a list of things to do: one a line, or a Markdown list
// with or without check boxes.
package checklist

import (
	"slices"
	"strings"
	"unicode"
)

// Item is one thing to do.
type Item struct {
	Text string
	// Done says that its box is ticked.
	Done bool
	// Parent is the place, counted from 1, of the item that it is nested in, or 0.
	Parent int
	Line   int
	// Heading is the last heading above it.
	Heading string
}

// List is what a text holds.
type List struct {
	Items []Item
	// Title is a heading above all else.
	Title string
	// Marked says that the items have bullets, numbers or boxes.
	Marked bool
	// Skipped has the numbers of the lines of prose around a Markdown list.
	Skipped []int
}

// The shapes of a line. A text's items are its lines of the highest shape it has.
const (
	plain = iota
	bullet
	box
)

type line struct {
	number, indent, shape int
	text, heading         string
	done                  bool
}

// Parse reads text with LF line ends. Headings, rules, comments, front matter and
// code blocks are no items, and a line indented under an item continues it.
func Parse(text string) List {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as a web page gives its spaces
	lines, top, unclosed := content(withoutColours(text))
	shape := plain
	for _, l := range lines {
		shape = max(shape, l.shape)
	}
	list := List{Title: top, Marked: shape > plain}
	type open struct{ indent, place int }
	var nest []open
	more := map[int][]string{} // what continues each item
	for i, l := range lines {
		for len(nest) > 0 && (shape == plain || nest[len(nest)-1].indent+1 >= l.indent) {
			nest = nest[:len(nest)-1]
		}
		parent := 0
		if len(nest) > 0 {
			parent = nest[len(nest)-1].place
		}
		title := shape == plain && i == 0 && len(lines) > 1 && (strings.HasSuffix(l.text, ":") || strings.HasSuffix(l.text, "："))
		switch {
		case l.text == "" || title:
		case l.shape == shape:
			list.Items = append(list.Items, Item{Text: l.text, Done: l.done, Parent: parent, Line: l.number, Heading: l.heading})
			nest = append(nest, open{l.indent, len(list.Items)})
		case parent > 0 && l.shape == bullet:
			more[parent-1] = append(more[parent-1], "\n- ", l.text)
		case parent > 0:
			more[parent-1] = append(more[parent-1], " ", l.text)
		default:
			list.Skipped = append(list.Skipped, l.number)
		}
	}
	list.Skipped = append(list.Skipped, unclosed...)
	for i, parts := range more {
		list.Items[i].Text += strings.Join(parts, "")
	}
	return list
}

// withoutColours drops the colour codes of a list that was saved from a terminal.
func withoutColours(text string) string {
	const start = "\x1b["
	parts := strings.Split(text, start)
	for i := 1; i < len(parts); i++ {
		if rest, isColour := strings.CutPrefix(strings.TrimLeft(parts[i], "0123456789;"), "m"); isColour {
			parts[i] = rest
		} else {
			parts[i] = start + parts[i]
		}
	}
	return strings.Join(parts, "")
}

// content gives the lines that may be items, and a heading above them all.
// Unclosed has the lines in a block that never ends, which is likely a slip.
func content(text string) (lines []line, title string, unclosed []int) {
	var last string
	head := func(text string) {
		last = text
		if title == "" && len(lines) == 0 {
			title = text
		}
	}
	all := strings.Split(text, "\n")
	var closer string // what ends the block that is being passed over
	for i, raw := range all {
		trimmed := strings.TrimFunc(raw, blank)
		switch {
		case closer != "":
			if strings.Contains(trimmed, closer) {
				closer, unclosed = "", nil
			} else if trimmed != "" {
				unclosed = append(unclosed, i+1)
			}
		case strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"), strings.HasPrefix(trimmed, "~~~"):
			closer = trimmed[:3]
		case i == 0 && trimmed == "---" && len(all) > 2 && strings.Contains(all[1], ":") && slices.Contains(all[2:], "---"):
			closer = "---"
		case strings.HasPrefix(trimmed, "<!--"):
			if !strings.Contains(trimmed, "-->") {
				closer = "-->"
			}
		case trimmed == "":
		case heading(trimmed):
			head(strings.TrimFunc(strings.TrimLeft(trimmed, "#"), blank))
		case len(trimmed) >= 3 && strings.Trim(trimmed, "-=*_ ") == "":
			// Under a line of prose, a rule makes that a heading.
			if n := len(lines); n > 0 && lines[n-1].number == i && lines[n-1].shape == plain && (n == 1 || lines[n-2].number < i-1) {
				text := lines[n-1].text
				lines = lines[:n-1]
				head(text)
			}
		default:
			l := parseLine(i+1, raw, trimmed)
			l.heading = last
			lines = append(lines, l)
		}
	}
	return lines, title, unclosed
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func heading(text string) bool {
	rest := strings.TrimLeft(text, "#")
	return rest != text && (rest == "" || strings.TrimLeftFunc(rest, blank) != rest)
}

func parseLine(number int, raw, text string) line {
	l := line{number: number, text: text}
	for _, r := range strings.TrimSuffix(raw, strings.TrimLeftFunc(raw, blank)) {
		l.indent++
		if r == '\t' || r == '\u3000' {
			l.indent += 3
		}
	}
	marker, rest := text, ""
	if i := strings.IndexFunc(text, blank); i >= 0 {
		marker, rest = text[:i], strings.TrimLeftFunc(text[i:], blank)
	}
	digits := strings.TrimRight(marker, ".)")
	numbered := len(digits) == len(marker)-1 && digits != "" && strings.Trim(digits, "0123456789") == ""
	switch {
	case numbered || slices.Contains([]string{"-", "*", "+", "•", "–"}, marker):
		l.shape, l.text = bullet, rest
	case strings.HasPrefix(text, "-[") || strings.HasPrefix(text, "*["):
		rest = text[1:]
	default:
		rest = text
	}
	const unticked = 4
	for i, mark := range [...]string{"[ ]", "[\u3000]", "[]", "☐", "[x]", "[X]", "[ x]", "[x ]", "[✓]", "[✔]", "☑", "☒"} {
		if after, boxed := strings.CutPrefix(rest, mark); boxed && !strings.HasPrefix(after, "(") {
			l.shape, l.text, l.done = box, strings.TrimLeftFunc(after, blank), i >= unticked
		}
	}
	return l
}
