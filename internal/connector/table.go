package connector

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"loopx/internal/text/words"
)

// table is a CSV reply, without what a spreadsheet or a person puts around the data.
type table struct {
	header  []string
	rows    []row
	decimal string
}

type row struct {
	line  int
	cells []string
	// apart says that a blank line comes before it.
	apart bool
}

// titleLines is how far down a header is looked for.
const titleLines = 50

// readTable finds the header by the columns that are wanted, and by that the delimiter.
func readTable(text string, selectors []selector, source Source) (*table, error) {
	var wanted []string
	for _, s := range selectors {
		for _, name := range []string{s.field, s.where} {
			if name != "" && !slices.Contains(wanted, name) {
				wanted = append(wanted, name)
			}
		}
	}
	lines := strings.SplitAfterN(text, "\n", titleLines+1)
	t, at, delimiter, nearest := &table{decimal: source.Decimal}, 0, ',', 0
	var closest []string
	for offset, n := 0, 0; t.header == nil && n < min(len(lines), titleLines); offset, n = offset+len(lines[n]), n+1 {
		for _, d := range ",;\t|" {
			cells, _ := newReader(text[offset:], d).Read() // a line that cannot be read is no header
			cells = tidy(cells)
			found := len(slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return columnOf(cells, name) < 0 }))
			switch {
			case strings.TrimSpace(lines[n]) == "":
			case found == len(wanted) && len(cells) > len(t.header):
				t.header, at, delimiter = cells, n, d
			case found > nearest || found == nearest && len(cells) > len(closest):
				closest, nearest = cells, found
			}
		}
		// A title may be the very name of the one column that is wanted.
		if rest := text[offset+len(lines[n]):]; filled(t.header) == 1 && headerBelow(rest, t.header) {
			t.header = nil
		}
	}
	if t.header == nil {
		missing := slices.DeleteFunc(wanted, func(name string) bool { return columnOf(closest, name) >= 0 })
		return nil, fmt.Errorf("it has no column %s; the likeliest header is: %s", words.List(missing, 5), words.Line(words.List(closest, 12), 300))
	}
	for _, name := range wanted {
		if columnOf(t.header[columnOf(t.header, name)+1:], name) >= 0 {
			return nil, fmt.Errorf("line %d has two columns named %s; rename one", at+1, name)
		}
	}
	rows, err := readRows(strings.Repeat("\n", at)+strings.Join(lines[at:], ""), delimiter)
	if err != nil {
		return nil, err
	}
	if last := rows[len(rows)-1]; len(last.cells) < len(t.header) && !last.apart && !strings.HasSuffix(text, "\n") {
		return nil, fmt.Errorf("line %d stops short, as if the table were cut off", last.line)
	}
	if err := t.keepData(rows[1:]); err != nil {
		return nil, err
	}
	if len(t.rows) == 0 && !source.AllowEmpty {
		return nil, errors.New("the table has a header and no rows; if that can be true, add the connector again with --replace and --allow-empty")
	}
	return t, nil
}

// headerBelow reports a wider line soon after, with the one name of header among its cells.
func headerBelow(text string, header []string) bool {
	name := strings.Join(header, "")
	for _, line := range strings.SplitN(text, "\n", 6)[:min(5, strings.Count(text, "\n"))] {
		for _, d := range ",;\t|" {
			if cells, _ := newReader(line, d).Read(); filled(cells) > 1 && columnOf(tidy(cells), name) >= 0 {
				return true
			}
		}
	}
	return false
}

func newReader(text string, delimiter rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return r
}

// checkQuotes refuses a quoted cell that does not end, and would swallow the rows after
// it. A quote within a cell, as in 5" disk, does no harm.
func checkQuotes(r *csv.Reader) error {
	for {
		_, err := r.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok && !errors.Is(err, csv.ErrBareQuote) {
			return fmt.Errorf("line %d has a quote out of place or left open; put the cell in quotes, and double each quote in it", bad.StartLine)
		} else if !ok && err != nil {
			return nil
		}
	}
}

// readRows gives the rows that are not blank.
func readRows(text string, delimiter rune) (rows []row, err error) {
	if err := checkQuotes(newReader(text, delimiter)); err != nil {
		return nil, err
	}
	r, end := newReader(text, delimiter), 0
	for r.LazyQuotes = true; ; {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		line, _ := r.FieldPos(0)
		spans := strings.Count(strings.Join(cells, ""), "\n")
		if cells = tidy(cells); filled(cells) > 0 {
			rows = append(rows, row{line, cells, line > end+1})
			end = line + spans
		}
	}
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

func columnOf(header []string, name string) int {
	return slices.IndexFunc(header, func(cell string) bool { return fold(cell) == fold(name) })
}

// keepData passes over repeated headers, ruled lines, totals and the notes under a table, and
// refuses a row that may or may not be data.
func (t *table) keepData(rows []row) error {
	width := len(t.header)
	for width > 0 && t.header[width-1] == "" {
		width--
	}
	lone := func(r row) bool {
		return filled(t.header) > 1 && filled(r.cells) == 1 && r.first() == r.cells[max(slices.IndexFunc(t.header, isSet), 0)%len(r.cells)]
	}
	for i := len(rows) - 1; i > 0 && lone(rows[i]); i-- {
		if rows[i].apart && strings.ContainsFunc(rows[i].first(), unicode.IsLetter) {
			rows = rows[:i]
		}
	}
	gaps := make([]bool, width) // the columns in which a row of data has had an empty cell
	for i, r := range rows {
		r.cells = append(r.cells, make([]string, max(width-len(r.cells), 0))...)
		switch {
		case filled(r.cells[width:]) > 0:
			return fmt.Errorf("line %d has a cell past the header's last name; name that column, or put a cell that holds the delimiter in quotes", r.line)
		case slices.EqualFunc(r.cells[:width], t.header[:width], strings.EqualFold), lone(r) && strings.HasPrefix(r.first(), "#"):
		case !r.has(unicode.IsLetter) && !r.has(unicode.IsNumber) && filled(r.cells) > 1: // a ruled line, or the signs of units
		case i == 0 && len(rows) > 1 && r.overNumbers(rows[1]):
			return fmt.Errorf("line %d has words where the next has numbers, and may be units or a row; remove it or fill it in", r.line)
		case r.isTotal():
			if filled(r.cells) == filled(t.header) && t.summed(r, nearly) == nil {
				return fmt.Errorf("line %d is labelled %q but is not the sum of the rows above; remove or rename it", r.line, r.first())
			}
		case t.isBareTotal(r, gaps, exactly):
			if i < len(rows)-1 && !rows[i+1].isTotal() || len(t.rows) == 1 {
				return fmt.Errorf("line %d has no label and is the sum of the rows above, so it may be a total or a row; label it Total, or fill it in", r.line)
			}
		case i == len(rows)-1 && len(t.rows) > 1 && t.isBareTotal(r, gaps, nearly):
			return fmt.Errorf("line %d has no label and is nearly the sum of the rows above, so it may be a rounded total or a row; label it Total, or fill it in", r.line)
		case lone(r) && filled(t.header) > 2:
			return fmt.Errorf("line %d has only %q, and may be a note or a row; remove it or fill it in", r.line, words.Line(r.first(), 40))
		default:
			t.rows = append(t.rows, r)
			for column := range gaps {
				gaps[column] = gaps[column] || r.cells[column] == ""
			}
		}
	}
	return nil
}

func isSet(cell string) bool { return cell != "" }

func (r row) first() string { return r.cells[slices.IndexFunc(r.cells, isSet)] }

func (r row) has(kind func(rune) bool) bool {
	return strings.ContainsFunc(strings.Join(r.cells, ""), kind)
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

// isBareTotal reports a row of nothing but numbers that lacks a cell which every row above has, and that sums a column.
func (t *table) isBareTotal(r row, gaps []bool, equal func(a, b *big.Rat) bool) bool {
	lacks := false
	for column, gap := range gaps {
		if cell := r.cells[column]; cell == "" {
			lacks = lacks || !gap
		} else if !figureOf(cell).isNumber() {
			return false
		}
	}
	return lacks && len(t.rows) > 0 && slices.ContainsFunc(t.summed(r, equal), func(sum *big.Rat) bool { return sum.Sign() != 0 })
}

func exactly(a, b *big.Rat) bool { return a.Cmp(b) == 0 }

// nearly reports whether b is within a hundredth of a, as the total of cells that were saved rounded is.
func nearly(a, b *big.Rat) bool {
	gap := new(big.Rat).Sub(a, b)
	return gap.Abs(gap.Mul(gap, big.NewRat(100, 1))).Cmp(new(big.Rat).Abs(a)) <= 0
}

// summed returns the cells of the row that are the sums of their columns so far.
func (t *table) summed(total row, equal func(a, b *big.Rat) bool) (sums []*big.Rat) {
	for i := range min(len(total.cells), len(t.header)) {
		column := cellsOf(append(slices.Clip(t.rows), total), i)
		last, sum := &column[len(column)-1], new(big.Rat)
		if readNumbers(column, t.decimal) != nil || last.number == nil {
			continue
		}
		for _, it := range column[:len(column)-1] {
			if it.number != nil {
				sum.Add(sum, it.number)
			}
		}
		if equal(sum, last.number) {
			sums = append(sums, sum)
		}
	}
	return sums
}

func cellsOf(rows []row, column int) []item {
	items := make([]item, len(rows))
	for i, r := range rows {
		items[i].place = fmt.Sprintf("line %d", r.line)
		if column < len(r.cells) {
			items[i].text = r.cells[column]
		}
	}
	return items
}

// items gives a column's cells in the rows that the filter chooses. A function of them
// all passes over the empty ones, as in a spreadsheet.
func (t *table) items(s selector) (items []item, err error) {
	column := cellsOf(t.rows, columnOf(t.header, s.field))
	tested := make([]item, len(column))
	if s.where != "" {
		tested = cellsOf(t.rows, columnOf(t.header, s.where))
		if decimal(s.is) != nil {
			err = readNumbers(tested, t.decimal)
		}
	}
	if err == nil && s.function != "count" {
		err = readNumbers(column, t.decimal)
	}
	if err != nil {
		return nil, err
	}
	one := s.function == "" || s.function == "first" || s.function == "last"
	chosen := 0
	for i, it := range column {
		if s.where != "" && !s.chooses(tested[i]) {
			continue
		}
		if one && len(it.text) > 1 && it.text[0] == '0' && unicode.IsDigit(rune(it.text[1])) {
			it.number = nil // a code, such as 007
		}
		chosen++
		if it.text != "" || one {
			items = append(items, it)
		}
	}
	if chosen > 0 && len(items) == 0 && s.function != "count" {
		return nil, fmt.Errorf("every cell of %s is empty", s.field)
	}
	return items, nil
}
