package yamldoc

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Fill is the second half of [Decode]: it sets v, a pointer, from a parsed document.
//
// It sets the commonest fields itself and leaves every other to the library, which works out
// a scalar's type several times over and took most of the time of reading a goal. A fuzz
// test holds it to the library's answers.
func Fill(root *Node, v any) error {
	if root.Kind == yaml.DocumentNode && len(root.Content) == 1 {
		if out := reflect.ValueOf(v).Elem(); formOf(out.Type()).kind == reflect.Struct && formOf(out.Type()).fill(root.Content[0], out) {
			return nil
		}
	}
	return root.Decode(v) // which also words any error
}

// fill sets out from n, and reports whether it could.
func (f *form) fill(n *Node, out reflect.Value) bool {
	switch {
	case isTagged(n):
	case n.Kind == yaml.ScalarNode && f.setScalar(n, out):
		return true
	case n.Kind == yaml.MappingNode && f.kind == reflect.Pointer && out.IsNil():
		out.Set(reflect.New(out.Type().Elem()))
		return f.elem().fill(n, out.Elem())
	case n.Kind == yaml.MappingNode && f.hasPlainKeys(n):
		for i := 0; i < len(n.Content); i += 2 {
			if s := f.byKey[n.Content[i].Value]; s != nil && !s.form().fill(n.Content[i+1], out.Field(s.index)) {
				return false
			}
		}
		return true
	case n.Kind == yaml.SequenceNode && f.kind == reflect.Slice && hasNoNull(n.Content):
		out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			if !f.elem().fill(item, out.Index(i)) {
				return false
			}
		}
		return true
	}
	return n.Decode(out.Addr().Interface()) == nil
}

// setScalar reports false for all but a text, a decimal number and a time in UTC.
func (f *form) setScalar(n *Node, out reflect.Value) bool {
	switch {
	case f.kind == reflect.String && !isNull(n) && n.Value != "<<":
		out.SetString(n.Value)
	case n.Style != 0:
		return false
	case f.isTime && len(n.Value) == len("2006-01-02T15:04:05Z"):
		t, err := time.Parse(time.RFC3339, n.Value)
		*out.Addr().Interface().(*time.Time) = t
		return err == nil
	case (f.kind == reflect.Int || f.kind == reflect.Int64) && n.Value >= "1":
		number, err := strconv.Atoi(n.Value)
		out.SetInt(int64(number))
		return err == nil
	default:
		return false
	}
	return true
}

// hasPlainKeys reports whether a mapping is for a struct, repeats no key, merges no other mapping, and has no key to keep.
func (f *form) hasPlainKeys(mapping *Node) bool {
	const mostKeys = 64
	if f.kind != reflect.Struct || len(mapping.Content) > 2*mostKeys {
		return false
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		known := f.byKey[key.Value] != nil
		if key.Kind != yaml.ScalarNode || key.Style != 0 || isTagged(key) || !known && (f.unknown != nil || key.Value < "a" || isNull(key)) {
			return false
		}
		for j := 0; j < i; j += 2 {
			if mapping.Content[j].Value == key.Value {
				return false
			}
		}
	}
	return true
}

func isTagged(n *Node) bool { return n.Style&yaml.TaggedStyle != 0 || n.Tag == "!" }

func isNull(n *Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style == 0 && (n.Value == "" || n.Value == "~" || strings.EqualFold(n.Value, "null"))
}

// hasNoNull reports whether the library would keep every item of a list.
func hasNoNull(items []*Node) bool {
	for _, item := range items {
		if isNull(item) || isTagged(item) || item.Value == "<<" {
			return false
		}
	}
	return true
}
