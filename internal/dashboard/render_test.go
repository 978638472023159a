package dashboard

import (
	"strings"
	"testing"
	"time"

	"loopx/internal/text/words"
)

// marked writes a text with its links in brackets.
func marked(text string) (out string) {
	for _, p := range linked(text) {
		if p.IsLink {
			p.Text = "[" + p.Text + "]"
		}
		out += p.Text
	}
	return out
}

func TestOnlyWebAddressesAreLinks(t *testing.T) {
	for text, want := range map[string]string{
		"see https://a.example/x?y=1.":           "see [https://a.example/x?y=1].",
		"(http://a.example) 和https://b.example。": "([http://a.example]) 和[https://b.example]。",
		`"https://a.example"><b>`:                `"[https://a.example]"><b>`,
		"http httpx://a http:// https:a":         "http httpx://a http:// https:a",
		"javascript:alert(1) file:///etc":        "javascript:alert(1) file:///etc",
		"https://bank.example@other.example/":    "https://bank.example@other.example/",
	} {
		if got := marked(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func FuzzLinkingLosesNoText(f *testing.F) {
	f.Add("a https://a.example, http\x1b http://[")
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for _, p := range linked(text) {
			if joined.WriteString(p.Text); p.IsLink && !strings.HasPrefix(p.Text, "http://") && !strings.HasPrefix(p.Text, "https://") {
				t.Errorf("%q is a link", p.Text)
			}
		}
		if joined.String() != words.Inert(text) {
			t.Errorf("%q became %q", text, joined.String())
		}
	})
}

func TestAnOldTicketIsRefused(t *testing.T) {
	g := &guard{token: "token"}
	if g.admits(ticket("token", time.Now().Add(-ticketLife-time.Second))) || g.admits(ticket("other", time.Now())) || !g.admits(ticket("token", time.Now())) {
		t.Error("only a fresh ticket of this token may be admitted")
	}
}
