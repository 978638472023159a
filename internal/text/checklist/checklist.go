// Package checklist finds the headings and the items of a list of things to do: one a line, or
// Markdown with or without check boxes. What they mean is for package importer to say.
//
// It is no library's parser, because people's lists are not CommonMark: they have "☐", "•" and
// "-[ ]", any indent, and items right under an HTML tag. A CommonMark parser finds none of those.
// The ids of stored todos also follow from the nesting that this one finds.
package checklist

import (
	"iter"
	"strings"
)

// Item is one thing to do.
type Item struct {
	Line
	// At is the place of its line, and More has those of the lines under it that are no items.
	At   int
	More []int32
	// Parent is the place, counted from 1, of the item that it is nested in, or 0.
	Parent int
}

// Items returns the lines of a shape that the filter, if any, lets through, up to a limit. A line
// that is indented under an item belongs to it.
func (d *Document) Items(shape Shape, filter func(at int) bool, limit int) (items []Item, complete bool) {
	var nest []int // places in items
	for at, l := range d.Lines {
		if l.Shape < Plain && l.Shape != Code {
			continue
		}
		depth := len(nest)
		for depth > 0 && (shape == Plain || items[nest[depth-1]].Indent+1 >= l.Indent) {
			depth--
		}
		parent := 0
		if depth > 0 {
			parent = nest[depth-1] + 1
		}
		if l.Shape != Code {
			nest = nest[:depth]
		}
		switch {
		case l.Shape != Code && l.Text == "", filter != nil && !filter(at):
		case l.Shape == shape && len(items) == limit:
			return items, false
		case l.Shape == shape:
			nest = append(nest, len(items))
			items = append(items, Item{Line: l, At: at, Parent: parent})
		case parent > 0:
			items[parent-1].More = append(items[parent-1].More, int32(at))
		}
	}
	return items, true
}

// Whole returns an item's text with all that continues it but code.
func (d *Document) Whole(item Item) string {
	var b strings.Builder
	b.WriteString(item.Text)
	for _, at := range item.More {
		switch l := d.Lines[at]; l.Shape {
		case Code:
		case Plain:
			b.WriteString(" " + l.Text)
		default:
			b.WriteString("\n- " + l.Text)
		}
	}
	return b.String()
}

// Quote returns some lines as they were written, less the indent that they share. An empty line stands for each gap.
func (d *Document) Quote(places []int32) string {
	margin := -1
	for _, at := range places {
		if l := d.Lines[at]; l.Text != "" {
			if spaces := len(l.Raw) - len(strings.TrimLeft(l.Raw, " \t")); margin < 0 || spaces < margin {
				margin = spaces
			}
		}
	}
	var b strings.Builder
	for i, at := range places {
		if i > 0 && places[i-1] < at-1 {
			b.WriteByte('\n')
		}
		if l := d.Lines[at]; l.Text != "" {
			b.WriteString(strings.TrimRightFunc(l.Raw[margin:], blank))
		}
		b.WriteByte('\n')
	}
	return strings.TrimSpace(b.String())
}

// Around yields the places of the sections that a line lies in, from the innermost, and without the whole text.
func (d *Document) Around(at int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for s := int(d.Lines[at].Section); s > 0 && yield(s); {
			s = d.Sections[s].Parent
		}
	}
}

// HeadingOver returns the last heading above a line, or "" if that is the title.
func (d *Document) HeadingOver(at int) string {
	for place := range d.Around(at) {
		if s := d.Sections[place]; s.Level < LabelLevel && s.Start != at {
			if s.Title == d.Title {
				break
			}
			return s.Title
		}
	}
	return ""
}
