package words

import (
	"strings"
	"testing"
)

// Line stops early in a long text, and must not show it.
func FuzzLineIsTheStartOfTheWholeLine(f *testing.F) {
	for _, text := range []string{"", " a \n b ", "a b c d e f g h i j", strings.Repeat("很", 20), strings.Repeat("\xff", 40) + "a", strings.Repeat("\x1b", 30), "abcdefg hi"} {
		for _, limit := range []uint8{0, 5, 7, 10} {
			f.Add(text, limit)
		}
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		if got, want := Line(text, int(limit)), Cut(Inert(strings.Join(strings.Fields(text), " ")), int(limit)); got != want {
			t.Errorf("Line(%q, %d) is %q, want %q", text, limit, got, want)
		}
	})
}
