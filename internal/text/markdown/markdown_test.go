package markdown

import "testing"

func check(t *testing.T, write func(string) string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := write(text); got != want {
			t.Errorf("%q is written as %q, want %q", text, got, want)
		}
	}
}

func TestUsersWordsStayWords(t *testing.T) {
	check(t, Escape, map[string]string{
		"[a](http://b) <i>":    `\[a\](http://b) \<i\>`,
		"1. first\n# second":   `1\. first \# second`,
		"12)":                  `12\)`,
		"- a - b":              `\- a - b`,
		"===":                  `\===`,
		"_a_ a__b *c* ~d~ $e$": `\_a\_ a\_\_b \*c\* \~d\~ \$e\$`,
		"“_a_”":                `“\_a\_”`,
		"&amp; &#35; a|b \\":   `\&amp; \&#35; a\|b \\`,
		"`a` \x1b[2J\xff":      "\\`a\\` " + `\\u001b\[2J` + "\uFFFD",
	})
}

func TestWhatCannotActIsLeftAlone(t *testing.T) {
	for _, text := range []string{"", "v1.2", "125.5", "-5", "+0.3", "snake_case", "目_标", "fixes #12 & more", "https://example.com/a?b=c"} {
		check(t, Escape, map[string]string{text: text})
	}
}

func TestOnlyPairedBackticksKeepCode(t *testing.T) {
	check(t, EscapeOutsideCode, map[string]string{
		"use `<b>` for <b>": "use `<b>` for \\<b\\>",
		"a ` <b>":           "a \\` \\<b\\>",
		"`` <b> `a`":        "\\`\\` \\<b\\> \\`a\\`",
		"\\`<b>`":           "\\\\`<b>`",
	})
}

func TestCodeCannotEndItsFence(t *testing.T) {
	check(t, Code, map[string]string{"go\ntest": "`go test`", "`a`": "`` `a` ``", "a `` b": "``` a `` b ```"})
	check(t, Block, map[string]string{"a\n b\n\n": "```\na\n b\n```", "```\n<b>": "````\n```\n<b>\n````"})
}
