package engine

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"loopx/internal/text/redact"
	"loopx/kernel"
)

// checkText refuses text that must not enter history, without repeating it.
func checkText(text, what string) error {
	switch {
	case len(text) > kernel.MaxText:
		return kernel.Refuse(kernel.CodeTooLarge, "", "%s has %d bytes, and one text holds at most 64 KiB. Put it in a file and give that with --file.", what, len(text))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return kernel.Refuse(kernel.CodeInvalid, "", "%s is not UTF-8 text. Convert it, or put it in a file and give that with --file.", what)
	}
	if found := redact.Secrets(text); len(found) > 0 {
		return kernel.Refuse(CodeSecret, "", "%s holds a credential (%s), so nothing was written: history cannot be cleaned later. "+
			"Name the environment variable that holds it instead, or use --private-note.", what, found[0].Rule)
	}
	return nil
}

// scrub gives a copy of a move that is fit for public history: its local paths are
// relative, and it holds no credential. It looks at every string, so that no field
// of any move can be forgotten. A field's scrub tag says that it is a "command", or
// is loopx's own observation, in which a credential gets a "mask" and no refusal.
func scrub(move kernel.Move, paths redact.Paths) (kernel.Move, error) {
	value := reflect.ValueOf(move)
	if value.Kind() == reflect.Pointer && value.Elem().Type().Implements(reflect.TypeFor[kernel.Move]()) {
		value = value.Elem()
	}
	clean := reflect.New(value.Type()).Elem()
	clean.Set(value)
	if err := (scrubber{paths: paths}).visit(clean); err != nil {
		return nil, err
	}
	move, _ = reflect.TypeAssert[kernel.Move](clean)
	return move, nil
}

type scrubber struct {
	paths redact.Paths
	mode  string
	// field and item say where the value is, for a refusal.
	field string
	item  int
}

// visit cleans a value in place. Whatever it points to is copied first.
func (s scrubber) visit(v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		text, err := s.clean(v.String())
		v.SetString(text)
		return err
	case reflect.Struct:
		return s.visitFields(v)
	case reflect.Slice:
		if v.IsNil() {
			return nil
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			if v.Len() > 1 {
				s.item = i + 1
			}
			if err := s.visit(v.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Map:
		return s.visitMap(v)
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return nil
		}
		target, err := s.copyOf(v.Elem())
		if v.Kind() == reflect.Pointer {
			target = target.Addr()
		}
		v.Set(target)
		return err
	}
	return nil
}

func (s scrubber) copyOf(v reflect.Value) (reflect.Value, error) {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c, s.visit(c)
}

func (s scrubber) visitFields(v reflect.Value) error {
	for i := range v.NumField() {
		if !v.Field(i).CanSet() || v.Field(i).IsZero() {
			continue
		}
		field, inner := v.Type().Field(i), s
		inner.field, _, _ = strings.Cut(field.Tag.Get("yaml"), ",")
		if mode := field.Tag.Get("scrub"); mode != "" {
			inner.mode = mode
		}
		if err := inner.visit(v.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (s scrubber) visitMap(v reflect.Value) error {
	if v.IsNil() {
		return nil
	}
	clean := reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, value := range v.Seq2() {
		key, err := s.copyOf(key)
		if err == nil {
			value, err = s.copyOf(value)
		}
		if err != nil {
			return err
		}
		clean.SetMapIndex(key, value)
	}
	v.Set(clean)
	return nil
}

func (s scrubber) clean(text string) (string, error) {
	if s.mode == "mask" {
		text = redact.Mask(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"))
	}
	what := "The " + strings.ReplaceAll(strings.Replace(s.field, "texts", "evidence", 1), "_", " ")
	if s.item > 0 {
		what = fmt.Sprintf("%s of item %d", what, s.item)
	}
	if err := checkText(text, what); err != nil {
		return "", err
	}
	if s.mode == "command" {
		return s.paths.Command(text), nil
	}
	return s.paths.Text(text), nil
}
