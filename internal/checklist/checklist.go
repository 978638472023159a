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
}

// List is what a text holds.
type List struct {
	Items []Item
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
	text                  string
	done                  bool
}

// Parse reads text with LF line ends. Headings, rules, comments, front matter and
// code blocks are no items, and a line indented under an item continues it.
func Parse(text string) List {
	lines := content(text)
	shape := plain
	for _, l := range lines {
		shape = max(shape, l.shape)
	}
	var list List
	type open struct{ indent, place int }
	var nest []open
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
			list.Items = append(list.Items, Item{Text: l.text, Done: l.done, Parent: parent, Line: l.number})
			nest = append(nest, open{l.indent, len(list.Items)})
		case parent > 0 && l.shape == bullet:
			list.Items[parent-1].Text += "\n- " + l.text
		case parent > 0:
			list.Items[parent-1].Text += " " + l.text
		default:
			list.Skipped = append(list.Skipped, l.number)
		}
	}
	return list
}

// content gives the lines that may be items.
func content(text string) (lines []line) {
	all := strings.Split(text, "\n")
	var closer string // what ends the block that is being passed over
	for i, raw := range all {
		trimmed := strings.TrimFunc(raw, blank)
		switch {
		case closer != "":
			if strings.Contains(trimmed, closer) {
				closer = ""
			}
		case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
			closer = trimmed[:3]
		case i == 0 && trimmed == "---" && len(all) > 2 && strings.Contains(all[1], ":") && slices.Contains(all[2:], "---"):
			closer = "---"
		case strings.HasPrefix(trimmed, "<!--"):
			if !strings.Contains(trimmed, "-->") {
				closer = "-->"
			}
		case trimmed == "" || heading(trimmed):
		case len(trimmed) >= 3 && strings.Trim(trimmed, "-=*_ ") == "":
			// Under a line of prose, a rule makes that a heading.
			if n := len(lines); n > 0 && lines[n-1].number == i && lines[n-1].shape == plain && (n == 1 || lines[n-2].number < i-1) {
				lines = lines[:n-1]
			}
		default:
			lines = append(lines, parseLine(i+1, raw, trimmed))
		}
	}
	return lines
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func heading(text string) bool {
	rest := strings.TrimLeft(text, "#")
	return rest != text && (rest == "" || strings.TrimLeftFunc(rest, blank) != rest)
}

func parseLine(number int, raw, text string) line {
	l := line{number: number, text: text}
	for _, r := range raw[:strings.Index(raw, text)] {
		if l.indent++; r == '\t' || r == '\u3000' {
			l.indent += 3
		}
	}
	marker, rest := text, ""
	if i := strings.IndexFunc(text, blank); i >= 0 {
		marker, rest = text[:i], strings.TrimLeftFunc(text[i:], blank)
	}
	digits := strings.TrimRight(marker, ".)")
	numbered := len(digits) == len(marker)-1 && digits != "" && strings.Trim(digits, "0123456789") == ""
	if numbered || slices.Contains([]string{"-", "*", "+", "•", "–"}, marker) {
		l.shape, l.text = bullet, rest
	} else if strings.HasPrefix(text, "-[") || strings.HasPrefix(text, "*[") {
		rest = text[1:]
	} else {
		rest = text
	}
	for mark, done := range map[string]bool{"[ ]": false, "[\u00a0]": false, "[]": false, "[x]": true, "[X]": true, "☐": false, "☑": true, "☒": true} {
		if after, boxed := strings.CutPrefix(rest, mark); boxed && !strings.HasPrefix(after, "(") {
			l.shape, l.text, l.done = box, strings.TrimLeftFunc(after, blank), done
		}
	}
	return l
}
