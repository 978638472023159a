package jsonscan

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// build returns a value as encoding/json does, by way of this package.
func build(t *testing.T, value string) (built any) {
	switch value[0] {
	case '[':
		list := []any{}
		for item := range Items(value) {
			list = append(list, build(t, item))
		}
		return list
	case '{':
		object := map[string]any{}
		for key, member := range Members(value) {
			object[key] = build(t, member)
		}
		return object
	case '"':
		return Unquote(value)
	}
	if err := json.Unmarshal([]byte(value), &built); err != nil || Trim(value) != value {
		t.Errorf("%q is no bare value: %v", value, err)
	}
	return built
}

func FuzzItReadsAsTheStandardLibraryDoes(f *testing.F) {
	for _, text := range []string{
		`[]`, ` { } `, `1`, `[1,-2.5e3 ,true,null]`, "{\"\":\"\",\r\n\t\"a\" : [ {\"b\":\"]}\"} , [[]] ],\"a\":0}",
		`["\\","\"","\\\"",":,","\u00e9\ud83d"]`, "{\"\xff\":\"\xc3\"}", `{"a":"// b"} /* "`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Measure(text) // which takes any text
		var want any
		if json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if got := build(t, Trim(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, want %#v", text, got, want)
		}
	})
}

func TestDensity(t *testing.T) {
	ones := strings.Repeat("1,", 60_000)
	for _, c := range []struct {
		name, text string
		want       error
	}{
		{"a flat list", "[" + ones + "1]", ErrTooDense},
		{"the same in a larger text", `["` + strings.Repeat("x", 1<<20) + `",` + ones + "1]", nil},
		{"commas in a string", `["\"` + ones + `"]`, nil},
		{"a quote in a comment", "// 5\" disk\n/*/ \" */[" + ones + "1]", ErrTooDense},
		{"1,000 levels", strings.Repeat("[", 1000), nil},
		{"1,001 levels", strings.Repeat("[", 1001), ErrTooDense},
	} {
		if got := CheckDensity(c.text); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
