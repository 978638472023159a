package importer

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// fields is a mapping whose keys match in any letter case. Reading a field takes
// it, so that what is left is what could not be mapped. The first fault is kept in err.
type fields struct {
	values map[string]value
	where  string
	err    error
}

// normal spells a key or a word in one way.
func normal(word string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' {
			return '_'
		}
		return r
	}, strings.ToLower(strings.TrimSpace(word)))
}

func (f *fields) fail(name, got, want string) {
	f.err = cmp.Or(f.err, fmt.Errorf("%s has %s %q; give %s", f.where, name, words.Line(got, 60), want))
}

// take gives the first of the named fields that has a value.
func (f *fields) take(names ...string) value {
	for _, name := range names {
		if v := f.values[name]; !v.empty() {
			delete(f.values, name)
			return v
		}
	}
	return value{}
}

func (f *fields) text(names ...string) string { return f.take(names...).String() }

// word is a field that holds one plain value.
func (f *fields) word(names ...string) string {
	v := f.take(names...)
	if !v.empty() && !v.scalar() {
		f.fail(names[0], v.String(), "one plain value")
	}
	return v.String()
}

// items takes a field, and yields those of its items that have a value.
func (f *fields) items(names ...string) iter.Seq[value] {
	return func(yield func(value) bool) {
		count := 0
		for item := range f.take(names...).all() {
			if count++; count > maxItems {
				f.err = cmp.Or(f.err, fmt.Errorf("%s in %s %w", names[0], f.where, errTooManyItems))
				return
			}
			if !item.empty() && !yield(item) {
				return
			}
		}
	}
}

func (f *fields) list(names ...string) (texts []string) {
	for item := range f.items(names...) {
		texts = append(texts, item.String())
	}
	return texts
}

// ids is a list of ids, which may also be written with commas.
func (f *fields) ids(names ...string) (ids []string) {
	if i := slices.IndexFunc(names, func(name string) bool { return len(f.values[name].raw) > kernel.MaxText }); i >= 0 {
		f.fail(names[i], f.take(names[i]).raw, "a list of at most 64 KiB")
	}
	seen := map[string]bool{"": true}
	for name := range strings.SplitSeq(strings.Join(f.list(names...), ","), ",") {
		if id := slug(name); !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids
}

// objects yields a field that is one mapping or a list of them. A bare text stands
// for a mapping that has only the key bare, if that is given.
func (f *fields) objects(bare string, names ...string) iter.Seq[*fields] {
	return func(yield func(*fields) bool) {
		for _, name := range names {
			for item := range f.items(name) {
				var inner *fields
				var err error
				switch {
				case item.scalar() && bare != "":
					inner = &fields{values: map[string]value{bare: item}, where: name + " in " + f.where}
				case item.node != nil:
					inner, err = yamlFields(item.node, "the "+names[0])
				default:
					inner, err = jsonFields(item.raw, name+" in "+f.where)
				}
				if f.err = cmp.Or(f.err, err); err != nil || !yield(inner) {
					return
				}
			}
		}
	}
}

// each yields the objects of a JSON list of tasks, which the reader counts itself.
func (f *fields) each(noun string, names ...string) iter.Seq[*fields] {
	return func(yield func(*fields) bool) {
		v := f.take(names...)
		if !v.empty() && !v.isList() {
			f.fail(names[0], v.String(), "a list")
			return
		}
		n := 0
		for task := range v.all() {
			n++
			item, err := jsonFields(task.raw, fmt.Sprintf("%s %d of %s", noun, n, f.where))
			if f.err = cmp.Or(f.err, err); err != nil || !yield(item) {
				return
			}
		}
	}
}

// points gives a field that is a text as it is, and one that is a list with a line for each item.
func (f *fields) points(names ...string) string {
	v := f.take(names...)
	if v.scalar() || v.empty() || len(v.raw) > kernel.MaxDocument {
		return v.String()
	}
	var lines []string
	for item := range v.all() {
		if !item.empty() {
			lines = append(lines, item.String())
		}
	}
	return "- " + strings.Join(lines, "\n- ")
}

// object gives a field that is one mapping, which is empty if the field is absent.
func (f *fields) object(bare string, names ...string) (first *fields) {
	for inner := range f.objects(bare, names...) {
		if first != nil {
			f.err = cmp.Or(f.err, fmt.Errorf("%s has more than one %s; give one", f.where, names[0]))
			break
		}
		first = inner
	}
	return cmp.Or(first, &fields{where: f.where})
}

func (f *fields) number(usual float64, names ...string) float64 {
	text := f.word(names...)
	if text == "" {
		return usual
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(n) <= 1e9) {
		f.fail(names[0], text, "a number such as 3")
		return usual
	}
	return n
}

func (f *fields) count(names ...string) int {
	n := f.number(0, names...)
	if n < 0 || n != math.Trunc(n) {
		f.fail(names[0], fmt.Sprint(n), "a whole number, 0 or more")
	}
	return int(n)
}

// choose gives the meaning of a field's word. Each choice is its meaning, and then other words for that.
func (f *fields) choose(name string, choices ...string) string {
	word := f.word(name)
	if word == "" {
		return ""
	}
	meanings := make([]string, len(choices))
	for i, choice := range choices {
		spellings := strings.Fields(choice)
		meanings[i] = spellings[0]
		if slices.Contains(spellings, normal(word)) {
			return meanings[i]
		}
	}
	f.fail(name, word, "one of "+strings.Join(meanings, ", "))
	return ""
}

func (f *fields) flag(name string) bool {
	return f.choose(name, "true yes y on 1", "false no n off 0") == "true"
}

func (f *fields) priority() kernel.Priority {
	return kernel.Priority(strings.ToUpper(f.choose("priority", "p0 0 0.0 critical", "p1 1 1.0 high", "p2 2 2.0 medium", "p3 3 3.0 low", "p4 4 4.0 backlog")))
}

// time reads ISO 8601. A time with no zone is UTC, as it is in YAML.
func (f *fields) time(names ...string) time.Time {
	text := f.word(names...)
	if text == "" {
		return time.Time{}
	}
	t, ok := parseTime(text)
	if !ok {
		f.fail(names[0], text, "a time such as 2030-01-31T09:00:00+08:00")
	}
	return t
}

func parseTime(text string) (time.Time, bool) {
	text = strings.ReplaceAll(strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1), " ", "")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.UTC().Year() >= 0 && t.UTC().Year() <= 9999 {
			return t.UTC().Truncate(time.Millisecond), true
		}
	}
	return time.Time{}, false
}

// rest gives the fields that were not taken, and have a value.
func (f *fields) rest() map[string]string {
	rest := map[string]string{}
	for name, v := range f.values {
		if !v.empty() {
			rest[name] = v.String()
		}
	}
	return rest
}

// keepRest keeps the fields of a section that were not taken.
func (g *Goal) keepRest(section string, f *fields) {
	rest := f.rest()
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		g.keep(strings.TrimPrefix(section+"."+name, "."), name+": "+rest[name])
	}
}
