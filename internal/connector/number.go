package connector

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"loopx/internal/text/words"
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

func figureOf(text string) (f figure) {
	text = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'").Replace(width.Fold.String(text))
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

// readNumbers fills in the numbers of one column. Unless it is told the decimal mark it
// takes the one that the cells show, and refuses to guess where that would matter.
func readNumbers(column []item, told string) error {
	figures := make([]figure, len(column))
	shown := map[rune]item{}
	var unit, doubtful *item
	for i, it := range column {
		figures[i] = figureOf(it.text)
		point, comma := figures[i].read('.'), figures[i].read(',')
		switch {
		case point == nil && comma == nil:
			continue
		case comma == nil:
			shown['.'] = it
		case point == nil:
			shown[','] = it
		case point.Cmp(comma) != 0 && doubtful == nil:
			doubtful = &column[i]
		}
		if figures[i].unit == "" {
			continue
		}
		if unit != nil && figureOf(unit.text).unit != figures[i].unit {
			return fmt.Errorf("%s holds %q and %s holds %q, which are in different units", unit.place, unit.brief(), it.place, it.brief())
		}
		unit = &column[i]
	}
	mark := decimalMarks[told]
	for seen, it := range shown {
		switch {
		case len(shown) > 1:
			return fmt.Errorf("%s has a decimal point (%q) and %s a decimal comma (%q); write the column one way", shown['.'].place, shown['.'].brief(), shown[','].place, shown[','].brief())
		case mark != 0 && mark != seen:
			return fmt.Errorf("%s holds %q, which does not fit --decimal %s", it.place, it.brief(), told)
		}
		mark = seen
	}
	if mark == 0 && doubtful != nil {
		return fmt.Errorf("%s holds %q, whose mark may be for decimals or for thousands; add the connector again with --replace and --decimal point or --decimal comma", doubtful.place, doubtful.brief())
	}
	for i := range column {
		column[i].number = figures[i].read(cmp.Or(mark, '.'))
	}
	return nil
}

func (it item) brief() string { return words.Line(it.text, 40) }
