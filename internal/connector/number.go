package connector

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

var decimalMarks = map[string]rune{"point": '.', "comma": ','}

// decimal reads a number as a program writes it, or gives nil.
func decimal(text string) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if text == "" || len(text) > 60 || len(strings.TrimLeft(exponent, "+-0")) > 2 || strings.Trim(text, "0123456789.eE+-") != "" {
		return nil
	}
	r, _ := new(big.Rat).SetString(text)
	return r
}

// figure is a cell without what a spreadsheet puts around a number.
type figure struct {
	digits, unit string
	negative     bool
}

// plainMark returns the ASCII mark that a typographer's stands for.
func plainMark(r rune) rune {
	switch r {
	case '−':
		return '-'
	case '\u00a0', '\u202f', '\u2009':
		return ' '
	case '’':
		return '\''
	}
	return r
}

func figureOf(text string) (f figure) {
	if len(text) > longestWord { // it is no number
		return figure{}
	}
	if strings.Trim(text, "0123456789.,") == "" {
		return figure{digits: text}
	}
	text = strings.Map(plainMark, width.Fold.String(text))
	take := func(prefix, suffix string) bool {
		inner, starts := strings.CutPrefix(text, prefix)
		inner, ends := strings.CutSuffix(inner, suffix)
		if starts && ends {
			text = strings.TrimSpace(inner)
		}
		return starts && ends
	}
	takeUnit := func() {
		symbol := func(r rune) bool { return unicode.Is(unicode.Sc, r) || r == '%' }
		code := func(r rune) bool { return r >= 'A' && r <= 'Z' }
		for _, trim := range []func(string, func(rune) bool) string{strings.TrimLeftFunc, strings.TrimRightFunc} {
			if rest := trim(text, symbol); f.unit == "" && rest != text {
				f.unit, text = strings.Replace(text, rest, "", 1), strings.TrimSpace(rest)
			} else if rest := trim(text, code); f.unit == "" && len(text)-len(rest) == 3 && rest != strings.TrimSpace(rest) {
				f.unit, text = strings.Replace(text, rest, "", 1), strings.TrimSpace(rest) // "EUR 12"
			}
		}
	}
	takeUnit()
	if f.negative = take("(", ")") || take("-", "") || take("", "-"); !f.negative {
		take("+", "")
	}
	takeUnit()
	f.digits = text
	return f
}

// read gives the number that the figure is with this decimal mark, or nil.
func (f figure) read(mark rune) *big.Rat {
	whole, fraction, _ := strings.Cut(f.digits, string(mark))
	if i := strings.IndexAny(whole, "., '"); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		if i == 0 || i > 3 || whole[0] == '0' || len(groups[len(groups)-1]) != 3 {
			return nil
		}
		for _, group := range groups[1:] {
			if len(group) != 3 && (len(group) != 2 || whole[i] != ',') { // 12,34,567 is how India groups
				return nil
			}
		}
		whole = strings.Join(groups, "")
	}
	if strings.ContainsAny(whole[:min(len(whole), 1)], "+-") {
		return nil
	}
	r := decimal(strings.TrimSuffix(whole+"."+fraction, "."))
	if r != nil && f.negative {
		r.Neg(r)
	}
	if r != nil && f.unit == "%" {
		r.Quo(r, big.NewRat(100, 1))
	}
	return r
}

func (f figure) isNumber() bool { return f.read('.') != nil || f.read(',') != nil }

// notation is how the numbers of one column are written, as far as its cells have shown that.
type notation struct {
	// point and comma are cells that can be read with that mark alone, and doubtful one whose value depends on it.
	point, comma, doubtful item
	// inUnit is a cell that has a unit, and inOther one that has another.
	inUnit, inOther item
	unit            string
}

// see learns from a cell, and returns its number by either decimal mark.
func (n *notation) see(it item) (point, comma *big.Rat) {
	f := figureOf(it.text)
	point = f.read('.')
	if comma = point; strings.ContainsAny(f.digits, "., '") {
		comma = f.read(',')
	}
	switch {
	case point == nil && comma == nil:
		return nil, nil
	case comma == nil:
		n.point = it
	case point == nil:
		n.comma = it
	case point != comma && n.doubtful.text == "" && point.Cmp(comma) != 0:
		n.doubtful = it
	}
	switch {
	case f.unit == "", n.inOther.text != "":
	case n.unit == "" || n.unit == f.unit:
		n.inUnit, n.unit = it, f.unit
	default:
		n.inOther = it
	}
	return point, comma
}

// mark returns the column's decimal mark. Unless it is told one it takes the one that
// the cells show, and refuses to guess where that would matter.
func (n *notation) mark(told string) (rune, error) {
	mark, shown, by := decimalMarks[told], '.', n.point
	if n.comma.text != "" {
		shown, by = ',', n.comma
	}
	switch {
	case n.inOther.text != "":
		return 0, fmt.Errorf("%s holds %q and %s holds %q, which are in different units", n.inUnit.place(), n.inUnit.brief(), n.inOther.place(), n.inOther.brief())
	case n.point.text != "" && n.comma.text != "":
		return 0, fmt.Errorf("%s has a decimal point (%q) and %s a decimal comma (%q); write the column one way", n.point.place(), n.point.brief(), n.comma.place(), n.comma.brief())
	case by.text != "" && mark != 0 && mark != shown:
		return 0, fmt.Errorf("%s holds %q, which does not fit --decimal %s", by.place(), by.brief(), told)
	case by.text == "" && mark == 0 && n.doubtful.text != "":
		return 0, fmt.Errorf("%s holds %q, whose mark may be for decimals or for thousands; add the connector again with --replace and --decimal point or --decimal comma", n.doubtful.place(), n.doubtful.brief())
	}
	return cmp.Or(mark, shown), nil
}
