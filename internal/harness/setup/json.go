package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"loopx/internal/text/jsonscan"
)

// A JSON file is edited by splicing its text at the offsets that the parser gives,
// so every byte of the user's stays where it was: order, comments and spacing.

// entry is a member of an object, or an element of an array.
type entry struct {
	key string
	// lead is the entry's first token: its name, or else its value.
	lead, value *hujson.Value
}

func entriesOf(v *hujson.Value) (entries []entry) {
	switch container := v.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			m := &container.Members[i]
			entries = append(entries, entry{textOf(&m.Name), &m.Name, &m.Value})
		}
	case *hujson.Array:
		for i := range container.Elements {
			entries = append(entries, entry{lead: &container.Elements[i], value: &container.Elements[i]})
		}
	}
	return entries
}

// textOf returns a string's value, and "" for anything else.
func textOf(v *hujson.Value) string {
	if v != nil {
		if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() == '"' {
			return literal.String()
		}
	}
	return ""
}

// member returns an object's member, or nil. Of two with one name, parsers take the last.
func member(v *hujson.Value, key string) *hujson.Value {
	for _, e := range slices.Backward(entriesOf(v)) {
		if e.key == key {
			return e.value
		}
	}
	return nil
}

// descend returns the root of the text, and then the value at each key for as long as there is one.
func descend(text string, keys ...string) (chain []*hujson.Value, err error) {
	if err := jsonscan.CheckDensity(text); err != nil {
		return nil, err
	}
	root, err := hujson.Parse([]byte(text + "\n")) // a last comment may lack its newline
	if err != nil {
		return nil, unparsable("JSON", errors.New(strings.TrimPrefix(err.Error(), "hujson: ")))
	}
	chain = []*hujson.Value{&root}
	for i, key := range keys {
		if chain[i].Value.Kind() != '{' {
			return nil, fmt.Errorf("%s is not a JSON object", cmp.Or(strings.Join(keys[:i], "."), "it"))
		}
		next := member(chain[i], key)
		if next == nil {
			break
		}
		chain = append(chain, next)
	}
	return chain, nil
}

// create adds a value, given as compact JSON, at keys that the chain stops short of.
func create(text string, chain []*hujson.Value, keys []string, value string) string {
	missing := keys[len(chain)-1:]
	for _, key := range slices.Backward(missing[1:]) {
		value = fmt.Sprintf("{%q:%s}", key, value)
	}
	return insert(text, chain, fmt.Sprintf("%q: ", missing[0]), value)
}

const space = " \t\r\n"

// indentAt returns the indentation of the line that holds the offset.
func indentAt(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// insert adds a last entry to the last container of the chain, laid out like its neighbours.
func insert(text string, chain []*hujson.Value, name, value string) string {
	into := chain[len(chain)-1]
	unit := "  "
	if top := entriesOf(chain[0]); len(top) > 0 {
		unit = cmp.Or(indentAt(text, top[0].lead.StartOffset), unit)
	}
	closing := into.EndOffset - 1
	at := len(strings.TrimRight(text[:closing], space))
	before := text[:at]
	after := text[at:]
	outer := indentAt(text, into.StartOffset)
	indent := outer + unit
	entries := entriesOf(into)
	if len(entries) == 0 && !strings.Contains(text[at:closing], "\n") {
		after = withLineEndsOf(text, "\n") + outer + text[closing:]
	}
	var comma string
	if len(entries) > 0 {
		last := entries[len(entries)-1]
		indent = indentAt(text, last.lead.StartOffset)
		if last.value.AfterExtra != nil {
			comma = "," // the user ends each entry with one
		} else {
			before = text[:last.value.EndOffset] + "," + text[last.value.EndOffset:at]
		}
		if !strings.Contains(text[into.StartOffset:closing], "\n") {
			return before + " " + name + value + comma + after
		}
	}
	var lines bytes.Buffer
	_ = json.Indent(&lines, []byte(value), indent, unit) // the value is ours, and valid
	return before + withLineEndsOf(text, "\n"+indent+name+lines.String()+comma) + after
}

// cut removes the last value of the chain, and each container that it alone filled.
// Where nothing at all is left, it gives "".
func cut(text string, chain []*hujson.Value) string {
	parent := chain[len(chain)-2]
	target := chain[len(chain)-1]
	entries := entriesOf(parent)
	i := slices.IndexFunc(entries, func(e entry) bool { return e.value == target })
	e := entries[i]
	from := len(strings.TrimRight(text[:e.lead.StartOffset], space))
	to := e.value.EndOffset
	before, after := text[:from], text[to:]
	if i < len(entries)-1 || e.value.AfterExtra != nil {
		extra := len(e.value.AfterExtra)
		after = after[:extra] + after[extra+1:]
	} else if i > 0 {
		comma := entries[i-1].value.EndOffset + len(entries[i-1].value.AfterExtra)
		before = before[:comma] + before[comma+1:]
	}
	if bytes.Contains(e.lead.BeforeExtra, []byte("//")) && strings.IndexAny(after, "\r\n") != 0 {
		before += withLineEndsOf(text, "\n") // or the comment would swallow what follows
	}
	rest := before + after
	inside := rest[parent.StartOffset+1 : parent.EndOffset-1-(len(text)-len(rest))]
	switch {
	case strings.Trim(inside, space) != "":
		return rest
	case len(chain) > 2:
		return cut(text, chain[:len(chain)-1])
	case strings.Trim(rest, space+"{}") == "":
		return ""
	}
	return rest
}

// sameJSON reports whether a value means the same as compact JSON of ours.
func sameJSON(v *hujson.Value, value string) bool {
	canonical := func(data []byte) string {
		var parsed any
		_ = json.Unmarshal(data, &parsed) // both have been parsed before
		data, _ = json.Marshal(parsed)
		return string(data)
	}
	plain := v.Clone()
	plain.Standardize()
	return canonical(plain.Pack()) == canonical([]byte(value))
}
