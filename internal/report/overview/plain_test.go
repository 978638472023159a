package overview

import (
	"testing"
	"time"
)

func TestAmountsInPlainWords(t *testing.T) {
	for want, got := range map[string]string{
		"-123,456": Number(-123456), "1 turn": Count(1, "turn"), "1,200 turns": Count(1200, "turn"),
		"$0.00": Dollars(0), "<$0.01": Dollars(0.001), "$1,000.00": Dollars(999.999),
		"under a minute": Span(59 * time.Second), "2 h 10 min": Span(130 * time.Minute), "47 h": Span(47*time.Hour + time.Minute), "2 days": Span(48 * time.Hour),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAPlainWebAddressIsALink(t *testing.T) {
	const address = "https://example.com/a?b=c#d"
	if got := WebLink(address); got != address {
		t.Errorf("%s leads to %q", address, got)
	}
	for _, text := range []string{"javascript:alert(1)", "file:///etc/passwd", "https://me:secret@example.com", "https://", address + " e", address + "\u202e"} {
		if got := WebLink(text); got != "" {
			t.Errorf("%q leads to %q", text, got)
		}
	}
}
