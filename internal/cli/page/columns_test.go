package page

import "testing"

func TestColumns(t *testing.T) {
	for text, want := range map[string]int{"café": 4, "cafe\u0301": 4, "寫": 2, "か\u3099": 2, "\u1112\u1161\u11ab": 2, "น้ำ": 2, "a\u200db": 2} {
		if got := columns(text); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
}
