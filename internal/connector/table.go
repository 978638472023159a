package connector

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"loopx/internal/text/words"
)

// table is a CSV reply, without what a spreadsheet or a person puts around the data.
type table struct {
	sheet
	header  []string
	decimal string
	// isData says of each row of the sheet whether it is data, and count is how many are.
	isData []bool
	count  int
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
	tooWide := false
	for offset, n := 0, 0; t.header == nil && n < min(len(lines), titleLines); offset, n = offset+len(lines[n]), n+1 {
		for _, d := range ",;\t|" {
			cells, err := newReader(text[offset:], d).next() // a line that cannot be read is no header
			tooWide = tooWide || errors.Is(err, errTooWide)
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
	if t.header == nil && tooWide {
		return nil, errTooWide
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
	t.sheet = sheet{text: text[len(strings.Join(lines[:at], "")):], delimiter: delimiter, above: at}
	if err := t.check(); err != nil {
		return nil, err
	}
	end, err := t.endOfData()
	if err != nil {
		return nil, err
	}
	if err := t.findData(end); err != nil {
		return nil, err
	}
	if t.count == 0 && !source.AllowEmpty {
		return nil, errors.New("the table has a header and no rows; if that can be true, add the connector again with --replace and --allow-empty")
	}
	return t, nil
}

// headerBelow reports a wider line soon after, with the one name of header among its cells.
func headerBelow(text string, header []string) bool {
	name := strings.Join(header, "")
	for _, line := range strings.SplitN(text, "\n", 6)[:min(5, strings.Count(text, "\n"))] {
		for _, d := range ",;\t|" {
			if cells, _ := newReader(line, d).next(); filled(cells) > 1 && columnOf(tidy(cells), name) >= 0 {
				return true
			}
		}
	}
	return false
}

func columnOf(header []string, name string) int {
	name = fold(name)
	return slices.IndexFunc(header, func(cell string) bool { return fold(cell) == name })
}

// endOfData returns the place of the first row after the data: the end, or a note under the table.
func (t *table) endOfData() (int, error) {
	var last row
	lone, margin, rows, note := t.loneTest(), slices.IndexFunc(t.header, isSet), 0, 0
	for i, r := range t.rows() {
		if inMargin := filled(r.cells) == 1 && len(r.cells) <= margin; !lone(r) && !inMargin {
			note = 0
		} else if note == 0 && i > 1 && r.apart && strings.ContainsFunc(r.first(), unicode.IsLetter) {
			note = i
		}
		last, rows = r, i+1
	}
	if len(last.cells) < len(t.header) && !last.apart && !strings.HasSuffix(t.text, "\n") {
		return 0, fmt.Errorf("line %d stops short, as if the table were cut off", last.line)
	}
	return cmp.Or(note, rows), nil
}

// loneTest returns a test of whether a row of a table with several columns has only its first.
func (t *table) loneTest() func(r row) bool {
	several, first := filled(t.header) > 1, max(slices.IndexFunc(t.header, isSet), 0)
	return func(r row) bool { return several && filled(r.cells) == 1 && r.cell(first).text != "" }
}

// findData passes over repeated headers, ruled lines and totals among the rows before end, and
// refuses a row that may or may not be data.
func (t *table) findData(end int) error {
	width, named, lone := len(t.header), filled(t.header), t.loneTest()
	for width > 0 && t.header[width-1] == "" {
		width--
	}
	t.isData = make([]bool, end)
	above, read := newTotals(t, width), t.cursor()
	read() // the header
	next, _ := read()
	for i := 1; i < end; i++ {
		r, isLast := next, i == end-1
		next, _ = read()
		switch {
		case len(r.cells) > width && filled(r.cells[width:]) > 0:
			return fmt.Errorf("line %d has a cell past the header's last name; name that column, or put a cell that holds the delimiter in quotes", r.line)
		case len(r.cells) >= width && slices.EqualFunc(r.cells[:width], t.header[:width], strings.EqualFold), lone(r) && strings.HasPrefix(r.first(), "#"):
		case !r.has(unicode.IsLetter) && !r.has(unicode.IsNumber) && filled(r.cells) > 1: // a ruled line, or the signs of units
		case i == 1 && !isLast && r.overNumbers(next):
			return fmt.Errorf("line %d has words where the next has numbers, and may be units or a row; remove it or fill it in", r.line)
		case r.isTotal():
			if filled(r.cells) == named && above.summed(i, r, nearly) == nil {
				return fmt.Errorf("line %d is labelled %q but is not the sum of the rows above; remove or rename it", r.line, words.Line(r.first(), 40))
			}
		case above.isBareTotal(i, r, exactly):
			if !isLast && !next.isTotal() || t.count == 1 {
				return fmt.Errorf("line %d has no label and is the sum of the rows above, so it may be a total or a row; label it Total, or fill it in", r.line)
			}
		case isLast && t.count > 1 && above.isBareTotal(i, r, nearly):
			return fmt.Errorf("line %d has no label and is nearly the sum of the rows above, so it may be a rounded total or a row; label it Total, or fill it in", r.line)
		case lone(r) && named > 2:
			return fmt.Errorf("line %d has only %q, and may be a note or a row; remove it or fill it in", r.line, words.Line(r.first(), 40))
		default:
			t.isData[i] = true
			t.count++
			above.noteGaps(r)
		}
	}
	return nil
}

func (t *table) data() iter.Seq[row] {
	return func(yield func(row) bool) {
		for i, r := range t.rows() {
			if i == len(t.isData) || t.isData[i] && !yield(r) {
				return
			}
		}
	}
}

// reading returns a function that gives a row's cell in a column, with its number if those are asked for.
func (t *table) reading(name string, numbers bool) (func(r row) item, error) {
	column := columnOf(t.header, name)
	if !numbers {
		return func(r row) item { return r.cell(column) }, nil
	}
	var n notation
	for r := range t.data() {
		n.see(r.cell(column))
	}
	mark, err := n.mark(t.decimal)
	return func(r row) item {
		it := r.cell(column)
		it.number = figureOf(it.text).read(mark)
		return it
	}, err
}

// each visits a column's cells in the rows that the filter chooses. A function of them
// all passes over the empty ones, as in a spreadsheet.
func (t *table) each(s selector, visit func(item)) (err error) {
	var tested func(r row) item
	if s.where != "" {
		if tested, err = t.reading(s.where, decimal(s.is) != nil); err != nil {
			return err
		}
	}
	wanted, err := t.reading(s.field, s.function != "count")
	if err != nil {
		return err
	}
	one := s.function == "" || s.function == "first" || s.function == "last"
	chosen, visited := false, false
	for r := range t.data() {
		if tested != nil && !s.chooses(tested(r)) {
			continue
		}
		it := wanted(r)
		if one && len(it.text) > 1 && it.text[0] == '0' && unicode.IsDigit(rune(it.text[1])) {
			it.number = nil // a code, such as 007
		}
		if chosen = true; it.text != "" || one {
			visit(it)
			visited = true
		}
	}
	if chosen && !visited && s.function != "count" {
		return fmt.Errorf("every cell of %s is empty", s.field)
	}
	return nil
}
