package connector

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/jsonscan"
	"loopx/internal/text/words"
)

// maxKeys bounds an object whose keys are all wanted, as they are held to be sorted.
const maxKeys = 1_000_000

// tree is a valid JSON reply. It stays a text, which is walked for each selector.
type tree string

// ignored takes any JSON value, and builds nothing.
type ignored struct{}

func (ignored) UnmarshalJSON([]byte) error { return nil }

func readJSON(text string) (tree, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&ignored{}); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), err)
		}
		if strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
			return "", fmt.Errorf("it is not JSON (%w)", err)
		}
		return "", fmt.Errorf("it is not JSON (%w); for a table, add --as csv", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return "", errors.New("more follows its first JSON value")
	}
	return tree(jsonscan.Trim(text)), nil
}

// path is the way to a value. That to the whole reply is nil.
type path struct {
	above *path
	step  string
}

func (p *path) String() string {
	var all []string
	for ; p != nil; p = p.above {
		all = append(all, p.step)
	}
	if all == nil {
		return "the reply"
	}
	slices.Reverse(all)
	return words.Line(strings.Join(all, "."), 120)
}

// place is a value as it is written, and the path to it.
type place struct {
	path  *path
	value string
}

// steps splits a path at its dots; "\." is a dot in a key.
func steps(path string) []string {
	all := strings.FieldsFunc(strings.ReplaceAll(path, `\.`, "\x00"), func(r rune) bool { return r == '.' })
	for i, step := range all {
		all[i] = strings.ReplaceAll(step, "\x00", ".")
	}
	return all
}

// walk visits what lies at the end of some steps. Each goes down to a key, a place in a list or, for "*", every member.
func (p place) walk(steps []string, visit func(place) error) error {
	if len(steps) == 0 {
		return visit(p)
	}
	down := func(step, value string) error { return place{&path{p.path, step}, value}.walk(steps[1:], visit) }
	switch p.value[0] {
	case '{':
		return p.inObject(steps[0], down)
	case '[':
		return p.inList(steps[0], down)
	}
	return fmt.Errorf("%s is neither an object nor a list, so it has no %q", p.path, steps[0])
}

// member is one of an object.
type member struct{ key, value string }

func (p place) inObject(step string, down func(step, value string) error) error {
	found, count := "", 0
	for key, value := range jsonscan.Members(p.value) {
		if count++; key == step {
			found = value // of two with one key, the last counts
		}
	}
	switch {
	case found != "":
		return down(step, found)
	case count > maxKeys && step == "*":
		return fmt.Errorf("%s has more than the 1,000,000 keys that * takes; ask for a list, or for a total", p.path)
	case count > maxKeys:
		return fmt.Errorf("%s has no key %q", p.path, step)
	}
	all := make([]member, count)
	for key, value := range jsonscan.Members(p.value) {
		count--
		all[count] = member{key, value}
	}
	slices.SortStableFunc(all, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	all = slices.CompactFunc(all, func(a, b member) bool { return a.key == b.key })
	if step != "*" {
		keys := words.Each(all, func(m member) string { return m.key })
		return fmt.Errorf("%s has no key %q, only: %s", p.path, step, words.Line(words.List(keys, 12), 300))
	}
	for _, m := range all {
		if err := down(m.key, m.value); err != nil {
			return err
		}
	}
	return nil
}

func (p place) inList(step string, down func(step, value string) error) error {
	wanted, notNumber := strconv.Atoi(step)
	count := 0
	for value := range jsonscan.Items(p.value) {
		if step == "*" || notNumber == nil && count == wanted {
			if err := down(strconv.Itoa(count), value); err != nil || step != "*" {
				return err
			}
		}
		count++
	}
	if step != "*" {
		return fmt.Errorf("%s is a list of %d, with no item %q; count from 0, or take all with *", p.path, count, step)
	}
	return nil
}

// each visits what a path leads to. A function of a list is one of its members, and
// a filter tests the members of the path's last list.
func (t tree) each(s selector, visit func(item)) error {
	path, filter := steps(s.field), steps(s.where)
	rows := len(path)
	for rows > 0 && path[rows-1] != "*" {
		rows--
	}
	if rows == 0 {
		rows = len(path)
		if s.function != "" || s.where != "" {
			path = append(path, "*")
			rows++
		}
	}
	found := func(p place) error {
		it, err := p.item()
		switch {
		case s.function == "count" && p.value == "null":
		case err != nil && s.function != "count":
			return err
		default:
			if it.number == nil && slices.Contains([]string{"sum", "mean", "min", "max"}, s.function) {
				it.number = decimal(it.text) // money often comes as "12.50"
			}
			visit(it)
		}
		return nil
	}
	return place{nil, string(t)}.walk(path[:rows], func(row place) error {
		if s.where != "" {
			if chosen, err := row.isChosen(s, filter); !chosen {
				return err
			}
		}
		return row.walk(path[rows:], found)
	})
}

func (p place) isChosen(s selector, filter []string) (bool, error) {
	var tested place
	count := 0
	if err := p.walk(filter, func(found place) error { tested, count = found, count+1; return nil }); err != nil {
		return false, err
	}
	if count != 1 {
		return false, fmt.Errorf("%s has %d values for %s, and a filter tests one", p.path, count, s.where)
	}
	it, err := tested.item()
	if tested.value == "null" {
		it.text, err = "null", nil
	}
	return err == nil && s.chooses(it), err
}

func (p place) item() (item, error) {
	it := item{path: p.path}
	switch p.value[0] {
	case '"':
		it.text = jsonscan.Unquote(p.value)
	case 't', 'f':
		it.text = p.value
	case 'n':
		return it, fmt.Errorf("%s is null", p.path)
	case '[', '{':
		return it, fmt.Errorf("%s is a list or an object; go on down the path, or use count()", p.path)
	default:
		if it.text, it.number = p.value, decimal(p.value); it.number == nil {
			return it, fmt.Errorf("%s is too large or too small a number", p.path)
		}
	}
	return it, nil
}
