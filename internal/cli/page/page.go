// Package page builds the text that commands print for people: lines, tables and colours.
package page

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"loopx/internal/text/words"
)

// Page builds text for people. All that goes in is made inert, so that users' text
// stays text; only a cell's tone brings a terminal's codes.
type Page struct {
	strings.Builder
	Colour bool
}

// Tone is a terminal's code for a colour or a weight.
type Tone string

// The tones that pages use.
const (
	Bold   Tone = "1"
	Dim    Tone = "2"
	Red    Tone = "31"
	Green  Tone = "32"
	Yellow Tone = "33"
	Cyan   Tone = "36"
)

// Cell is a piece of text, and how to show it.
type Cell struct {
	Text string
	Tone Tone
}

// Paint returns a cell in a tone.
func Paint[T ~string](t Tone, text T) Cell { return Cell{string(text), t} }

// Plain returns a cell with no tone.
func Plain[T ~string](text T) Cell { return Cell{Text: string(text)} }

func (p *Page) render(c Cell) string {
	text := words.Inert(c.Text)
	if !p.Colour || c.Tone == "" || text == "" {
		return text
	}
	return "\x1b[" + string(c.Tone) + "m" + text + "\x1b[0m"
}

// Line writes one line. Any further lines within it are indented.
func (p *Page) Line(format string, args ...any) {
	p.Cells(Plain(fmt.Sprintf(format, args...)))
}

// Cells writes one line of cells, with a space between them.
func (p *Page) Cells(cells ...Cell) {
	parts := make([]string, len(cells))
	for i, c := range cells {
		parts[i] = p.render(c)
	}
	p.WriteString(strings.ReplaceAll(strings.Join(parts, " "), "\n", "\n    ") + "\n")
}

// Indented writes the lines of a text, all indented alike.
func (p *Page) Indented(text string) {
	for line := range strings.Lines(text) {
		p.Line("  %s", strings.TrimSuffix(line, "\n"))
	}
}

// Blank writes an empty line.
func (p *Page) Blank() { p.WriteString("\n") }

// Table writes rows with their columns aligned.
func (p *Page) Table(rows [][]Cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(c.Text))
		}
	}
	for _, row := range rows {
		line, indent := "", 0
		for i, c := range row[:len(row)-1] {
			if widths[i] > 0 {
				line += p.render(c) + strings.Repeat(" ", widths[i]-columns(c.Text)+2)
				indent += widths[i] + 2
			}
		}
		line += strings.ReplaceAll(p.render(row[len(row)-1]), "\n", "\n"+strings.Repeat(" ", indent))
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// TableOr writes the rows, or says that there are none.
func (p *Page) TableOr(rows [][]Cell, none string) {
	if len(rows) == 0 {
		p.Line("%s", none)
	}
	p.Table(rows)
}

// Warn writes a line that the reader should not pass over.
func (p *Page) Warn(text string) { p.Cells(Paint(Yellow, "!"), Plain(text)) }

// Done writes a line about something that went well.
func (p *Page) Done(text string) { p.Cells(Paint(Green, "✓"), Plain(text)) }

// columns returns how wide text is on a terminal.
func columns(text string) (n int) {
	for _, r := range words.Inert(text) {
		// Marks, joiners and the later letters of a Korean syllable take no place of their own.
		if r >= 0x300 && (unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) || r >= 0x1160 && r <= 0x11ff) {
			continue
		}
		n++
		if r > 0x10ff {
			if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				n++
			}
		}
	}
	return n
}

// Fields is a table of names and values.
type Fields [][]Cell

// Add adds a field unless it is empty. Further values stand under the first.
func (f *Fields) Add(name string, values ...string) { f.AddIn(Dim, name, values...) }

// AddIn is [Fields.Add] with the name in a tone.
func (f *Fields) AddIn(tone Tone, name string, values ...string) {
	for _, value := range values {
		if value != "" {
			*f = append(*f, []Cell{Paint(tone, name), Plain(value)})
			name = ""
		}
	}
}

// More says what a list left out.
func (p *Page) More(omitted int, noun string) {
	if omitted > 0 {
		p.Cells(Paint(Dim, fmt.Sprintf("… and %s; --limit 0 shows all", words.Count(omitted, "more "+noun))))
	}
}

// Next ends a page with the command to run next.
func (p *Page) Next(command string) { p.Cells(Paint(Dim, "Next:"), Paint(Cyan, command)) }

// When returns a time as people read it, or "" for none.
func When(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return words.Moment(t)
}

// OneLine shortens a text for a list.
func OneLine(text string) string { return words.Line(text, 100) }

// FirstOf keeps the first limit items, or all for 0, and counts the others.
func FirstOf[T any](items []T, limit int) (kept []T, omitted int) {
	if limit == 0 || len(items) <= limit {
		return items, 0
	}
	return items[:limit], len(items) - limit
}
