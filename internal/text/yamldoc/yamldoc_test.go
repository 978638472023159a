package yamldoc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type sample struct {
	Text  string   `yaml:"text"`
	Items []string `yaml:"items,omitempty"`
	Rest  Unknown  `yaml:",inline"`
}

func roundTrip(t *testing.T, text string) string {
	t.Helper()
	data, err := Encode(sample{Text: text, Items: []string{text}})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	var got sample
	if err := Decode(data, 1<<20, &got); err != nil || got.Text != text || got.Items[0] != text {
		t.Fatalf("%q came back as %+v (%v) from\n%s", text, got, err, data)
	}
	return string(data)
}

func TestTextIsWrittenAsTyped(t *testing.T) {
	for _, text := range []string{"整理第三季的客戶回饋", "ship it 🚀 𠮷", strings.Repeat("long line ", 30) + "end"} {
		if data := roundTrip(t, text); !strings.HasPrefix(data, "text: "+text+"\n") {
			t.Errorf("%q was written as\n%s", text, data)
		}
	}
}

func TestAnyTextComesBack(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\r", "\t", "#", ":", "- ", "'", `"`, `\`, `\U`, "😀", mark, "字", "\x00", "\x1b",
		"\u0085", "\u2028", "\ufeff", "\U0010FFFF", "null", "~", "1", "no", "---", "...", "|", "<<", "&a", "*a", "2026-01-01"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		var text string
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		roundTrip(t, text)
	}
}

func TestUnknownFieldsSurvive(t *testing.T) {
	var doc sample
	if err := Decode([]byte("text: &t old\nlater: {mode: 010, same: *t}\n"), 1<<20, &doc); err != nil {
		t.Fatal(err)
	}
	doc.Text = "new"
	data, err := Encode(doc)
	if want := "text: new\nlater: {mode: 010, same: old}\n"; err != nil || string(data) != want {
		t.Errorf("got %q, %v; want %q", data, err, want)
	}
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, doc := range map[string]string{
		"long":     "text: " + strings.Repeat("x", 1<<20),
		"deep":     "a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40),
		"aliases":  bomb,
		"circular": "a: &a [*a]",
	} {
		if err := Decode([]byte(doc), 1<<20, &sample{}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALongListIsWrittenAsAShortOneIs(t *testing.T) {
	type item struct {
		Text string `yaml:"text"`
	}
	type list struct {
		Items []item `yaml:"items"`
	}
	for _, text := range []string{"plain", "it: is 🚀", "two\nlines", "ends in blank lines\n\n\n", "...\n", "\n"} {
		long := list{slices.Repeat([]item{{text}}, 2*partLength+1)}
		data, err := Encode(long)
		var again list
		if err != nil || Decode(data, 1<<20, &again) != nil || !slices.Equal(again.Items, long.Items) {
			t.Errorf("a list of %q does not read back: %v", text, err)
		}
	}
}
