package connector

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
)

// tree is a JSON reply, as encoding/json gives it.
type tree struct{ root any }

func readJSON(text string) (t tree, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&t.root); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), err)
		}
		if strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
			return t, fmt.Errorf("it is not JSON (%w)", err)
		}
		return t, fmt.Errorf("it is not JSON (%w); for a table, add --as csv", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return t, errors.New("more follows its first JSON value")
	}
	return t, nil
}

// place is a value, and the path to it.
type place struct {
	path  string
	value any
}

func (p place) name() string {
	if p.path == "" {
		return "the reply"
	}
	return words.Line(p.path[1:], 120)
}

// steps splits a path at its dots; "\." is a dot in a key.
func steps(path string) []string {
	all := strings.FieldsFunc(strings.ReplaceAll(path, `\.`, "\x00"), func(r rune) bool { return r == '.' })
	for i, step := range all {
		all[i] = strings.ReplaceAll(step, "\x00", ".")
	}
	return all
}

// step goes down to a key, a place in a list or, for "*", every member.
func (p place) step(step string) (below []place, err error) {
	switch v := p.value.(type) {
	case map[string]any:
		if value, found := v[step]; found {
			return []place{{p.path + "." + step, value}}, nil
		}
		keys := slices.Sorted(maps.Keys(v))
		if step != "*" {
			return nil, fmt.Errorf("%s has no key %q, only: %s", p.name(), step, words.Line(words.List(keys, 12), 300))
		}
		for _, key := range keys {
			below = append(below, place{p.path + "." + key, v[key]})
		}
	case []any:
		n, err := strconv.Atoi(step)
		if step != "*" && (err != nil || n < 0 || n >= len(v)) {
			return nil, fmt.Errorf("%s is a list of %d, with no item %q; count from 0, or take all with *", p.name(), len(v), step)
		}
		for i, value := range v {
			if step == "*" || i == n {
				below = append(below, place{p.path + "." + strconv.Itoa(i), value})
			}
		}
	default:
		return nil, fmt.Errorf("%s is neither an object nor a list, so it has no %q", p.name(), step)
	}
	return below, nil
}

func walk(places []place, path []string) ([]place, error) {
	for _, step := range path {
		var next []place
		for _, p := range places {
			below, err := p.step(step)
			if err != nil {
				return nil, err
			}
			next = append(next, below...)
		}
		places = next
	}
	return places, nil
}

// items gives what a path leads to. A function of a list is one of its members, and
// a filter tests the members of the path's last list.
func (t tree) items(s selector) ([]item, error) {
	path := steps(s.field)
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
	places, err := walk([]place{{"", t.root}}, path[:rows])
	if err == nil && s.where != "" {
		places, err = choose(places, s)
	}
	if err == nil {
		places, err = walk(places, path[rows:])
	}
	if err != nil {
		return nil, err
	}
	items := make([]item, 0, len(places))
	for _, p := range places {
		it, err := p.item()
		switch {
		case s.function == "count" && p.value == nil:
		case err != nil && s.function != "count":
			return nil, err
		default:
			if it.number == nil && slices.Contains([]string{"sum", "mean", "min", "max"}, s.function) {
				it.number = decimal(it.text) // money often comes as "12.50"
			}
			items = append(items, it)
		}
	}
	return items, nil
}

func choose(rows []place, s selector) (chosen []place, err error) {
	for _, row := range rows {
		found, err := walk([]place{row}, steps(s.where))
		if err != nil {
			return nil, err
		}
		if len(found) != 1 {
			return nil, fmt.Errorf("%s has %d values for %s, and a filter tests one", row.name(), len(found), s.where)
		}
		it, err := found[0].item()
		if found[0].value == nil {
			it.text = "null"
		} else if err != nil {
			return nil, err
		}
		if s.chooses(it) {
			chosen = append(chosen, row)
		}
	}
	return chosen, nil
}

func (p place) item() (item, error) {
	it := item{place: p.name()}
	switch v := p.value.(type) {
	case json.Number:
		it.text, it.number = v.String(), decimal(v.String())
		if it.number == nil {
			return it, fmt.Errorf("%s is too large or too small a number", it.place)
		}
	case string:
		it.text = v
	case bool:
		it.text = strconv.FormatBool(v)
	case nil:
		return it, fmt.Errorf("%s is null", it.place)
	default:
		return it, fmt.Errorf("%s is a list or an object; go on down the path, or use count()", it.place)
	}
	return it, nil
}
