package yamldoc

import (
	"encoding"
	"reflect"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"
)

// form is what the quick ways of reading and writing know of a type. The zero form leaves all to the library.
type form struct {
	kind   reflect.Kind
	isTime bool
	// fields are a struct's, and unknown is its [Unknown] if it has one.
	fields  []*field
	byKey   map[string]*field
	unknown *field
	// elem is what a pointer, a slice or a map holds.
	elem func() *form
}

type field struct {
	key             string
	index           int
	omitEmpty, flow bool
	form            func() *form
}

var forms sync.Map // by reflect.Type

func formOf(t reflect.Type) *form {
	f, known := forms.Load(t)
	if !known {
		f, _ = forms.LoadOrStore(t, newForm(t))
	}
	return f.(*form)
}

// lazyForm spares a command the types that its documents do not use.
func lazyForm(t reflect.Type) func() *form {
	return sync.OnceValue(func() *form { return formOf(t) })
}

func newForm(t reflect.Type) *form {
	switch reflect.New(t).Interface().(type) {
	case *time.Time:
		return &form{isTime: true}
	case *Node, *time.Duration, encoding.TextUnmarshaler, encoding.TextMarshaler, yaml.Unmarshaler, yaml.Marshaler, yaml.IsZeroer:
		return &form{}
	}
	f := &form{kind: t.Kind()}
	if f.kind == reflect.Pointer || f.kind == reflect.Slice || f.kind == reflect.Map {
		f.elem = lazyForm(t.Elem())
	}
	if f.kind != reflect.Struct {
		return f
	}
	f.byKey = make(map[string]*field, t.NumField())
	for s := range t.Fields() {
		key, options, _ := strings.Cut(s.Tag.Get("yaml"), ",")
		next := &field{key, s.Index[0], strings.Contains(options, "omitempty"), strings.Contains(options, "flow"), lazyForm(s.Type)}
		switch {
		case key == "-", !s.IsExported() && !s.Anonymous:
		case key != "":
			f.fields, f.byKey[key] = append(f.fields, next), next
		case s.Type == reflect.TypeFor[Unknown]() && options == "inline":
			f.unknown = next
		default:
			return &form{}
		}
	}
	return f
}
