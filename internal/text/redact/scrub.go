package redact

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Tag is the value of a field's scrub tag. It holds for every string below the field.
type Tag string

// The tags. A field with none holds a user's prose.
const (
	// TagCommand marks a shell command, whose paths must still work once rewritten.
	TagCommand Tag = "command"
	// TagMask marks what loopx observed and no one can retype.
	TagMask Tag = "mask"
	// TagPattern marks a pattern of paths, in gitignore's syntax.
	TagPattern Tag = "pattern"
)

// Place says where in a value a string is.
type Place struct {
	Tag Tag
	// Field is the YAML name of the nearest field.
	Field string
	// Item counts from 1 in the nearest list of more than one, and is 0 outside any.
	Item int
	// Key is the key under which a map holds the string. IsKey says that it is a key itself.
	Key   string
	IsKey bool
}

// Scrub replaces every string in the value that target points to with what clean
// returns for it, so that no field can be forgotten. It skips only empty strings and
// unexported fields. Whatever the value points to is copied first, so others that
// share it see no change. Scrub takes maps in the order of their keys, and stops at
// the first error.
func Scrub(target any, clean func(text string, at Place) (string, error)) error {
	return scrubber(clean).visit(reflect.ValueOf(target).Elem(), Place{})
}

type scrubber func(text string, at Place) (string, error)

func (s scrubber) visit(v reflect.Value, at Place) error {
	if v.IsZero() {
		return nil
	}
	switch v.Kind() {
	case reflect.String:
		text, err := s(v.String(), at)
		v.SetString(text)
		return err
	case reflect.Struct:
		return s.visitFields(v, at)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		return s.visitItems(v, at)
	case reflect.Array:
		return s.visitItems(v, at)
	case reflect.Map:
		return s.visitMap(v, at)
	case reflect.Pointer, reflect.Interface:
		target, err := s.visitCopy(v.Elem(), at)
		if v.Kind() == reflect.Pointer {
			target = target.Addr()
		}
		v.Set(target)
		return err
	}
	return nil
}

func (s scrubber) visitCopy(v reflect.Value, at Place) (reflect.Value, error) {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c, s.visit(c, at)
}

func (s scrubber) visitFields(v reflect.Value, at Place) error {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		field := v.Type().Field(i)
		promotesFields := field.Anonymous && field.Type.Kind() == reflect.Struct
		if !field.IsExported() && !promotesFields {
			continue
		}
		inner := Place{Tag: cmp.Or(Tag(field.Tag.Get("scrub")), at.Tag), Item: at.Item}
		inner.Field, _, _ = strings.Cut(field.Tag.Get("yaml"), ",")
		if err := s.visit(v.Field(i), inner); err != nil {
			return err
		}
	}
	return nil
}

func (s scrubber) visitItems(v reflect.Value, at Place) error {
	for i := range v.Len() {
		if v.Len() > 1 {
			at.Item = i + 1
		}
		if err := s.visit(v.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

func (s scrubber) visitMap(v reflect.Value, at Place) error {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	clean := reflect.MakeMapWithSize(v.Type(), v.Len())
	for _, key := range keys {
		cleanKey, err := s.visitCopy(key, Place{Tag: at.Tag, Field: at.Field, Item: at.Item, IsKey: true})
		if err != nil {
			return err
		}
		if key.Kind() == reflect.String {
			at.Key = key.String()
		}
		value, err := s.visitCopy(v.MapIndex(key), at)
		if err != nil {
			return err
		}
		clean.SetMapIndex(cleanKey, value)
	}
	v.Set(clean)
	return nil
}
