package connector

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
)

// maxCells bounds one row, far above what a spreadsheet holds. A cell takes forty bytes while its row is read.
const maxCells = 100_000

var errTooWide = errors.New("a row has more than 100,000 cells, or a quote that is left open; give each record a line of its own")

// reader reads CSV, and gives up on a row that is too wide before it holds that.
type reader struct {
	*csv.Reader
	rest string
	// delimiters counts those that the CSV reader has taken for the present row.
	delimiters int
}

func newReader(text string, delimiter rune) *reader {
	r := &reader{rest: text}
	r.Reader = csv.NewReader(feed{r})
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return r
}

func (r *reader) next() ([]string, error) {
	const readAhead = 4096
	r.delimiters = -readAhead
	cells, err := r.Read()
	if r.delimiters > maxCells || len(cells) > maxCells {
		return nil, errTooWide
	}
	return cells, err
}

// feed is a reader's text.
type feed struct{ to *reader }

func (f feed) Read(data []byte) (int, error) {
	r := f.to
	if r.rest == "" || r.delimiters > maxCells {
		return 0, io.EOF
	}
	n := copy(data, r.rest)
	r.delimiters += strings.Count(r.rest[:n], string(r.Comma))
	r.rest = r.rest[n:]
	return n, nil
}

// row is a line of a table that is not blank.
type row struct {
	line  int
	cells []string
	// apart says that a blank line comes before it.
	apart bool
}

// sheet is a table's text from its header on. It is read again for each question, as its
// rows would take thirty times its size.
type sheet struct {
	text      string
	delimiter rune
	// above counts the lines before the header.
	above int
}

// check refuses a quoted cell that does not end, and would swallow the rows after
// it. A quote within a cell, as in 5" disk, does no harm.
func (s sheet) check() error {
	for _, lazily := range []bool{false, true} {
		r := newReader(s.text, s.delimiter)
		r.ReuseRecord, r.LazyQuotes = true, lazily
		var err error
		for err == nil || errors.Is(err, csv.ErrBareQuote) {
			_, err = r.next()
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d has a quote out of place or left open; put the cell in quotes, and double each quote in it", s.above+bad.StartLine)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// cursor returns a function that gives each row of a checked sheet in turn, and then false.
func (s sheet) cursor() func() (row, bool) {
	r, end := newReader(s.text, s.delimiter), -s.above
	r.LazyQuotes = true
	return func() (row, bool) {
		for {
			cells, err := r.next()
			if err != nil {
				return row{}, false
			}
			line, _ := r.FieldPos(0)
			spans := 0
			for _, cell := range cells {
				spans += strings.Count(cell, "\n")
			}
			if cells = tidy(cells); filled(cells) > 0 {
				apart := line > end+1
				end = line + spans
				return row{s.above + line, cells, apart}, true
			}
		}
	}
}

// rows yields the rows with their places, of which the header's is 0.
func (s sheet) rows() iter.Seq2[int, row] {
	return func(yield func(int, row) bool) {
		next := s.cursor()
		for i := 0; ; i++ {
			if r, more := next(); !more || !yield(i, r) {
				return
			}
		}
	}
}

// cell returns what a row has in a column.
func (r row) cell(column int) item {
	if column >= len(r.cells) {
		return item{line: r.line}
	}
	return item{line: r.line, text: r.cells[column]}
}

// tidy takes from each cell its padding, and the marks that keep a spreadsheet from reading it.
func tidy(cells []string) []string {
	for i, cell := range cells {
		cell = strings.TrimFunc(cell, unseen)
		if strings.HasPrefix(cell, `="`) {
			cell = unquote(cell[1:])
		} else if rest, marked := strings.CutPrefix(cell, "'"); marked && !strings.ContainsFunc(rest, unicode.IsLetter) {
			cell = rest
		}
		cells[i] = cell
	}
	return cells
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func isSet(cell string) bool { return cell != "" }

func (r row) first() string { return r.cells[slices.IndexFunc(r.cells, isSet)] }

func (r row) has(kind func(rune) bool) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return strings.ContainsFunc(cell, kind) })
}

// overNumbers reports a row without a digit that has a word above a number.
func (r row) overNumbers(next row) bool {
	for i := range min(len(r.cells), len(next.cells)) {
		if r.cells[i] != "" && figureOf(next.cells[i]).isNumber() {
			return !r.has(unicode.IsNumber)
		}
	}
	return false
}

var totalLabels = []string{"total", "totals", "grand total", "subtotal", "sum", "average", "summe", "gesamt", "totale", "totaal", "合计", "总计", "合計"}

// isTotal reports a row with a total's label and nothing else but numbers.
func (r row) isTotal() bool {
	label := r.first()
	return slices.Contains(totalLabels, fold(label)) && !slices.ContainsFunc(r.cells, func(cell string) bool {
		return cell != "" && cell != label && !figureOf(cell).isNumber()
	})
}
