package cli

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/width"

	"loopx/internal/text/words"
)

// page builds text for people. All that goes in is made inert, so that users' text
// stays text; only a cell's tone brings a terminal's codes.
type page struct {
	strings.Builder
	colour bool
}

func (a *app) page() *page {
	return &page{colour: a.screen && a.getenv("NO_COLOR") == "" && a.getenv("TERM") != "dumb"}
}

// tone is a terminal's code for a colour or a weight.
type tone string

const (
	bold   tone = "1"
	dim    tone = "2"
	red    tone = "31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

// cell is a piece of text, and how to show it.
type cell struct {
	text string
	tone tone
}

func paint[T ~string](t tone, text T) cell { return cell{string(text), t} }

func plain[T ~string](text T) cell { return cell{text: string(text)} }

func (p *page) render(c cell) string {
	text := words.Inert(c.text)
	if !p.colour || c.tone == "" || text == "" {
		return text
	}
	return "\x1b[" + string(c.tone) + "m" + text + "\x1b[0m"
}

// line writes one line. Any further lines within it are indented.
func (p *page) line(format string, args ...any) {
	p.cells(plain(fmt.Sprintf(format, args...)))
}

// cells writes one line of cells, with a space between them.
func (p *page) cells(cells ...cell) {
	parts := make([]string, len(cells))
	for i, c := range cells {
		parts[i] = p.render(c)
	}
	p.WriteString(strings.ReplaceAll(strings.Join(parts, " "), "\n", "\n    ") + "\n")
}

func (p *page) blank() { p.WriteString("\n") }

// table writes rows with their columns aligned.
func (p *page) table(rows [][]cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(c.text))
		}
	}
	for _, row := range rows {
		line, indent := "", 0
		for i, c := range row[:len(row)-1] {
			if widths[i] > 0 {
				line += p.render(c) + strings.Repeat(" ", widths[i]-columns(c.text)+2)
				indent += widths[i] + 2
			}
		}
		line += strings.ReplaceAll(p.render(row[len(row)-1]), "\n", "\n"+strings.Repeat(" ", indent))
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// tableOr writes the rows, or says that there are none.
func (p *page) tableOr(rows [][]cell, none string) {
	if len(rows) == 0 {
		p.line("%s", none)
	}
	p.table(rows)
}

// warn writes a line that the reader should not pass over.
func (p *page) warn(text string) { p.cells(paint(yellow, "!"), plain(text)) }

// done writes a line about something that went well.
func (p *page) done(text string) { p.cells(paint(green, "✓"), plain(text)) }

// columns is how wide text is on a terminal.
func columns(text string) (n int) {
	for _, r := range words.Inert(text) {
		n++
		if r > 0x10ff {
			if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				n++
			}
		}
	}
	return n
}

// fields is a table of names and values.
type fields [][]cell

// add adds a field unless it is empty. Further values stand under the first.
func (f *fields) add(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			*f = append(*f, []cell{paint(dim, name), plain(value)})
			name = ""
		}
	}
}

// more says what a list left out.
func (p *page) more(omitted int, noun string) {
	if omitted > 0 {
		p.cells(paint(dim, fmt.Sprintf("… and %s; --limit 0 shows all", words.Count(omitted, "more "+noun))))
	}
}

// next ends a page with the command to run next.
func (p *page) next(command string) { p.cells(paint(dim, "Next:"), paint(cyan, command)) }

// when writes a time for people, or nothing for none.
func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

// oneLine shortens a text for a list.
func oneLine(text string) string { return words.Line(text, 100) }
