package packet

import "testing"

func TestUsersWordsStayWordsInMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"[a](http://b) <i>":  `\[a\](http://b) \<i\>`,
		"1. first\n# second": `1\. first \# second`,
		"- a - b":            `\- a - b`,
		"v1.2":               "v1.2",
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("%q is written as %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"go\ntest": "`go test`", "`a`": "`` `a` ``", "a `` b": "``` a `` b ```"} {
		if got := codeSpan(text); got != want {
			t.Errorf("the code %q is written as %q, want %q", text, got, want)
		}
	}
}
