package yamldoc

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// quickWrite writes a struct of the kinds that todos are made of, byte for byte as the library
// would, and gives nil for any other. The library leaves twenty kilobytes of garbage for each small
// document, which was most of the cost of a bulk move. A fuzz test holds this to its answers.
func quickWrite(v reflect.Value) []byte {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return nil
	}
	w := writer{data: make([]byte, 0, 256)}
	if !w.mapping(formOf(v.Type()), v, "") {
		return nil
	}
	return w.data
}

// writer's methods report whether they could write what they were given.
type writer struct {
	data []byte
	// dashed says that the line has its indentation, up to the first key of an item.
	dashed bool
}

func (w *writer) key(key, indent string) {
	if !w.dashed {
		w.data = append(w.data, indent...)
	}
	w.data, w.dashed = append(append(w.data, key...), ':'), false
}

// mapping writes a struct, or a map of texts, that has at least one key.
func (w *writer) mapping(f *form, v reflect.Value, indent string) bool {
	start := len(w.data)
	if texts, ok := reflect.TypeAssert[map[string]string](v); ok {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			if w.key(key, indent); !isPlain(key) || len(key) > 64 || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") != "" || !w.text(texts[key]) {
				return false
			}
		}
	}
	if f.unknown != nil && v.Field(f.unknown.index).Len() > 0 {
		return false
	}
	for _, s := range f.fields {
		value := v.Field(s.index)
		if s.omitEmpty && (value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0) {
			continue
		}
		if w.key(s.key, indent); !isPlain(s.key) || s.omitEmpty && mayCountAsEmpty(s.form(), value) || !w.value(s.form(), value, indent, s.flow) {
			return false
		}
	}
	return len(w.data) > start
}

// mayCountAsEmpty reports a struct that is not zero, and that the library might leave out all the same.
func mayCountAsEmpty(f *form, v reflect.Value) bool {
	if f.isTime {
		return v.Interface().(time.Time).IsZero()
	}
	return f.kind == reflect.Struct && !slices.ContainsFunc(f.fields, func(s *field) bool {
		return s.form().kind != reflect.Struct && s.form().kind != reflect.Slice && s.form().kind != reflect.Map && !s.form().isTime && !v.Field(s.index).IsZero()
	})
}

// value writes what follows a key or a dash, to the end of its last line.
func (w *writer) value(f *form, v reflect.Value, indent string, flow bool) bool {
	switch {
	case f.kind == reflect.Pointer && !v.IsNil():
		return w.value(f.elem(), v.Elem(), indent, flow)
	case flow:
		list, ok := reflect.TypeAssert[[]string](v)
		w.line("[" + strings.Join(list, ", ") + "]")
		return ok && !slices.ContainsFunc(list, func(word string) bool { return !isPlain(word) || strings.ContainsAny(word, ",:?[]{}") })
	case f.kind == reflect.String:
		return w.text(v.String())
	case f.kind == reflect.Int, f.kind == reflect.Int64:
		w.line(strconv.FormatInt(v.Int(), 10))
	case f.kind == reflect.Bool:
		w.line(strconv.FormatBool(v.Bool()))
	case f.isTime:
		t, _ := reflect.TypeAssert[time.Time](v)
		w.line(t.Format(time.RFC3339Nano))
		return t.Year() >= 0 && t.Year() <= 9999
	case f.kind == reflect.Struct, f.kind == reflect.Map:
		w.data = append(w.data, '\n')
		return w.mapping(f, v, indent+"  ")
	case f.kind == reflect.Slice && v.Len() > 0:
		w.data = append(w.data, '\n')
		for i := range v.Len() {
			if !w.item(f.elem(), v.Index(i), indent+"  ") {
				return false
			}
		}
	default:
		return false
	}
	return true
}

func (w *writer) item(f *form, v reflect.Value, indent string) bool {
	w.data = append(append(w.data, indent...), '-')
	if f.kind == reflect.String {
		return w.text(v.String())
	}
	w.data, w.dashed = append(w.data, ' '), true
	return w.mapping(f, v, indent+"  ")
}

func (w *writer) line(text string) { w.data = append(append(append(w.data, ' '), text...), '\n') }

// text writes a text of one line. The library says how to quote all but the commonest.
func (w *writer) text(text string) bool {
	if isPlain(text) {
		w.line(text)
		return true
	}
	if strings.Contains(text, ": ") && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		w.line("'" + strings.ReplaceAll(text, "'", "''") + "'")
		return true
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\n' || unusual(r) }) {
		return false
	}
	quoted, err := Encode(text)
	w.data = append(append(w.data, ' '), quoted...)
	return err == nil && bytes.Count(quoted, []byte("\n")) == 1
}

var keywords = [...]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// isPlain reports whether a text is ASCII that starts with a letter, and that YAML takes for nothing but a text.
func isPlain(text string) bool {
	if text == "" || text[0]|0x20 < 'a' || text[0]|0x20 > 'z' || text[len(text)-1] == ' ' || text[len(text)-1] == ':' {
		return false
	}
	for i := 1; i < len(text); i++ {
		if c := text[i]; c < ' ' || c > '~' || c == ' ' && text[i-1] == ':' || c == '#' && text[i-1] == ' ' {
			return false
		}
	}
	return len(text) > len("false") || !slices.Contains(keywords[:], strings.ToLower(text))
}
