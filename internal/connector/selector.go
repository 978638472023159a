package connector

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// selector says how a value is taken: "status", "sum(Amount where Status = paid)", "hash()".
type selector struct {
	// function is empty where the field must give just one value.
	function string
	// field is a column's name, or a path in JSON.
	field string
	// where is the field that rows are chosen by, and is (or is not) what it must hold.
	where, is string
	not       bool
}

const hashFunction = "hash"

var functions = []string{"sum", "mean", "min", "max", "count", "first", "last", hashFunction}

func parseSelector(text string, format Format) (s selector, err error) {
	text = strings.TrimSpace(text)
	// A column may be named "Amount (EUR)".
	if name, inner, found := strings.Cut(text, "("); found && strings.HasSuffix(inner, ")") && slices.Contains(functions, strings.ToLower(name)) {
		s.function, text = strings.ToLower(name), strings.TrimSuffix(inner, ")")
	}
	field, filter, filtered := strings.Cut(strings.Replace(text, " WHERE ", " where ", 1), " where ")
	s.field = unquote(field)
	if filtered {
		where, is, found := strings.Cut(filter, "=")
		where, s.not = strings.CutSuffix(where, "!")
		s.where, s.is = unquote(where), unquote(strings.TrimPrefix(is, "="))
		if !found || s.where == "" || strings.ContainsAny(where, "<>") || strings.Contains(s.is, "=") && strings.TrimSpace(is) == s.is {
			return s, kernel.Invalid(`%q is no filter. Write one test, such as "where Status = open" or "where Status != closed".`, words.Line(filter, 80))
		}
	}
	switch {
	case s.function == hashFunction && text != "":
		return s, kernel.Invalid("hash() is of the whole reply, and takes nothing in its brackets.")
	case s.function != hashFunction && s.field == "" && format == CSV:
		return s, kernel.Invalid("Name a column, as in sum(Amount) or count(Ticket).")
	case s.function != hashFunction && s.field == "":
		return s, kernel.Invalid(`Name a path, as in data.total or sum(items.*.amount); "." is the whole reply.`)
	}
	return s, nil
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && (text[0] == '"' || text[0] == '\'') && text[n-1] == text[0] {
		return text[1 : n-1]
	}
	return text
}

// longestWord is the most bytes in a number or a label. A longer text is matched only as it is.
const longestWord = 64 << 10

// fold gives a name or a label as it is matched: without regard to letter case,
// spacing, a closing stop, or how its accents are encoded.
func fold(text string) string {
	if len(text) > longestWord {
		return text
	}
	text = strings.Join(strings.FieldsFunc(norm.NFKC.String(text), func(r rune) bool { return unseen(r) || r == '_' }), " ")
	return cmp.Or(strings.TrimRight(strings.ToLower(text), ".:。 "), text)
}

// unseen reports a space, or a character that only steers how text is laid out.
func unseen(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// chooses reports whether the filter takes a row whose filtered field is this.
func (s selector) chooses(it item) bool {
	if is := decimal(s.is); is != nil && it.number != nil {
		return (is.Cmp(it.number) == 0) != s.not
	}
	return (fold(it.text) == fold(s.is)) != s.not
}

// item is one thing that a selector found.
type item struct {
	// line is that of a table's cell. A value in JSON has a path instead.
	line   int
	path   *path
	text   string
	number *big.Rat
}

// place says where it is, for a message.
func (it item) place() string {
	if it.line > 0 {
		return fmt.Sprint("line ", it.line)
	}
	return it.path.String()
}

func (it item) brief() string { return words.Line(it.text, 40) }

// document is a reply that has been found sound.
type document interface {
	// each visits what a selector finds, which may be millions.
	each(s selector, visit func(item)) error
}

// take gives every value, or an error. Its notes tell of filters that chose nothing,
// as one does that is misspelt.
func (c *connector) take(reply []byte) (values map[string]Value, notes []string, err error) {
	text, unreadable := textfile.Decode(string(reply))
	var selectors []selector
	for _, p := range c.Values {
		s, _ := parseSelector(p.Select, c.Source.format()) // it was parsed as the document was read
		selectors = append(selectors, s)
	}
	parsed := sync.OnceValues(func() (document, error) { // a hash needs no parsing
		switch {
		case unreadable != nil:
			return nil, unreadable
		case c.Source.format() == CSV:
			return readTable(text, selectors, c.Source)
		}
		return readJSON(text)
	})
	values = map[string]Value{}
	for i, s := range selectors {
		name := c.Values[i].Name
		if s.function == hashFunction {
			hashed := reply
			if unreadable == nil { // other line ends are no change
				hashed = []byte(strings.TrimSpace(text))
			}
			values[name] = Value("sha256:" + hash(hashed))
			continue
		}
		doc, err := parsed()
		if err != nil {
			return nil, nil, err
		}
		found := reduction{selector: s}
		if err = doc.each(s, found.add); err == nil {
			values[name], err = found.value()
		}
		if err != nil {
			return nil, nil, fmt.Errorf("for %s, %w", name, err)
		}
		if s.where != "" && !s.not && found.count == 0 {
			notes = append(notes, fmt.Sprintf("%s is 0, as nothing has %s = %s", name, s.where, s.is))
		}
	}
	return values, notes, nil
}

// reduction makes one value of what a selector finds.
type reduction struct {
	selector
	count       int
	first, last item
	total       big.Rat // exact, so that 0.1 and 0.2 make 0.3
	// noNumber is the first item that is none.
	noNumber *item
}

func (r *reduction) add(it item) {
	if r.count++; r.count == 1 {
		r.first = it
	}
	r.last = it
	switch {
	case r.noNumber != nil:
	case it.number == nil:
		r.noNumber = new(it)
	case r.function == "sum", r.function == "mean":
		r.total.Add(&r.total, it.number)
	case r.count == 1, r.function == "min" && it.number.Cmp(&r.total) < 0, r.function == "max" && it.number.Cmp(&r.total) > 0:
		r.total.Set(it.number)
	}
}

func (r *reduction) value() (Value, error) {
	switch {
	case r.function == "count", r.function == "sum" && r.count == 0:
		return numeric(float64(r.count)), nil
	case r.count == 0:
		return "", fmt.Errorf("there is no %s to take", r.field)
	case r.function == "" && r.count > 1:
		return "", fmt.Errorf("%s has %d values; choose with sum(), mean(), min(), max(), count(), first() or last()", r.field, r.count)
	case r.function == "", r.function == "first":
		return r.first.value()
	case r.function == "last":
		return r.last.value()
	case r.noNumber != nil:
		return "", fmt.Errorf("%s holds %q, which is not a number", r.noNumber.place(), r.noNumber.brief())
	case r.function == "mean":
		return exact(new(big.Rat).Quo(&r.total, big.NewRat(int64(r.count), 1))), nil
	}
	return exact(&r.total), nil
}

func (it item) value() (Value, error) {
	switch {
	case it.number != nil:
		return exact(it.number), nil
	case strings.TrimSpace(it.text) == "":
		return "", fmt.Errorf("%s is empty", it.place())
	case len(it.text) > maxValue:
		return "", fmt.Errorf("%s holds more than %d bytes, which is too much to record; hash() follows a document", it.place(), maxValue)
	}
	return Value(it.text), nil
}

// exact writes a number with all its digits where they end, as in a sum of money.
func exact(r *big.Rat) Value {
	if digits, ends := r.FloatPrec(); ends && digits <= 20 {
		return Value(r.FloatString(digits))
	}
	x, _ := r.Float64()
	return numeric(x)
}
