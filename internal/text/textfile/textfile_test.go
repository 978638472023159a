package textfile

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

var savedForms = []string{
	"a\né\n", "a\r\né\r\n", "a\ré\r", "\uFEFFa\né\n", "\uFEFF\uFEFFa\né\n", "a\né\n\x1a",
	"\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\n\x00\xe9\x00\n",
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	for _, saved := range savedForms {
		if got, err := Read(strings.NewReader(saved)); got != "a\né\n" || err != nil {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
}

func TestAGuessIsRefused(t *testing.T) {
	for saved, want := range map[string]string{"a\n\xe9\n": "line 2", "a\x00\n\x00": "line 1", "\xff\xfea\x00b": "half a character"} {
		if _, err := Read(strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", saved, err)
		}
	}
	if _, err := Read(bytes.NewReader(make([]byte, MaxSize+1))); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, saved := range savedForms {
		f.Add([]byte(saved))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Read(bytes.NewReader(data)); err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("%q gives %q", data, text)
		}
	})
}
