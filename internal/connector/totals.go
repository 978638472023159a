package connector

import (
	"math/big"
	"slices"
)

// totals tells whether a row sums the data above it. Few rows can, so it adds
// up only when it is asked, and then goes on from where it stopped.
type totals struct {
	table *table
	// whole lists the columns in which no row of data has had an empty cell.
	whole []int

	columns []columnSum
	// read gives the rows that are not added yet, of which the first has the place at.
	read func() (row, bool)
	at   int
}

// columnSum has a column's sum by either decimal mark, as a later cell may be the one to show which.
type columnSum struct {
	notation
	point, comma big.Rat
}

func newTotals(t *table, width int) *totals {
	whole := make([]int, width)
	for column := range whole {
		whole[column] = column
	}
	return &totals{table: t, whole: whole, read: t.cursor()}
}

func (s *totals) noteGaps(r row) {
	s.whole = slices.DeleteFunc(s.whole, func(column int) bool { return r.cell(column).text == "" })
}

// isBareTotal reports a row of nothing but numbers that lacks a cell which every row above has, and that sums a column.
func (s *totals) isBareTotal(place int, r row, equal func(a, b *big.Rat) bool) bool {
	return s.table.count > 0 && slices.ContainsFunc(s.whole, func(column int) bool { return r.cell(column).text == "" }) &&
		!slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && !figureOf(cell).isNumber() }) &&
		slices.ContainsFunc(s.summed(place, r, equal), func(sum *big.Rat) bool { return sum.Sign() != 0 })
}

func exactly(a, b *big.Rat) bool { return a.Cmp(b) == 0 }

// nearly reports whether b is within a hundredth of a, as the total of cells that were saved rounded is.
func nearly(a, b *big.Rat) bool {
	gap := new(big.Rat).Sub(a, b)
	return gap.Abs(gap.Mul(gap, big.NewRat(100, 1))).Cmp(new(big.Rat).Abs(a)) <= 0
}

// summed returns the cells of the row at a place that are the sums of their columns so far.
func (s *totals) summed(place int, total row, equal func(a, b *big.Rat) bool) (sums []*big.Rat) {
	s.addUpTo(place)
	for i := range min(len(total.cells), len(s.columns)) {
		column := &s.columns[i]
		n := column.notation
		last, byComma := n.see(total.cell(i))
		mark, err := n.mark(s.table.decimal)
		sum := &column.point
		if mark == ',' {
			sum, last = &column.comma, byComma
		}
		if err == nil && last != nil && equal(sum, last) {
			sums = append(sums, sum)
		}
	}
	return sums
}

func (s *totals) addUpTo(place int) {
	if s.columns == nil {
		s.columns = make([]columnSum, len(s.table.header))
	}
	for ; s.at < place; s.at++ {
		r, _ := s.read()
		for i := 0; s.table.isData[s.at] && i < min(len(r.cells), len(s.columns)); i++ {
			column := &s.columns[i]
			point, comma := column.see(r.cell(i))
			if point != nil {
				column.point.Add(&column.point, point)
			}
			if comma != nil {
				column.comma.Add(&column.comma, comma)
			}
		}
	}
}
