package checklist

import (
	"fmt"
	"strings"
	"testing"
)

// brief gives each item as its parent's place, its box and its text.
func brief(list List) string {
	var parts []string
	for _, item := range list.Items {
		parts = append(parts, fmt.Sprintf("%d%s%s", item.Parent, map[bool]string{true: "x", false: " "}[item.Done], item.Text))
	}
	return fmt.Sprint(list.Title, "|", strings.Join(parts, "|"), list.Skipped)
}

var cases = map[string]string{
	"-\u00a0[\u00a0]\u00a0a\u00a0b":              "|0 a b[]",
	"- [ ] a\n  \x1b[1;32m- [ ] b\x1b[0m\x1b[2J": "|0 a|1 b\x1b[2J[]",
	"a\n\nb\n":               "|0 a|0 b[]",
	"Plan:\na\nb":            "|0 a|0 b[]",
	"Plan\n====\n1. a\n2) b": "Plan|0 a|0 b[]",
	"# Plan\nwords\n- [x] a\n* [ ] b\n+ [X] c":    "Plan|0xa|0 b|0xc[2]",
	"- [ ] a\n\t- [ ] b\n\t\t- [ ] c\n- [ ] d":    "|0 a|1 b|2 c|0 d[]",
	"- [ ] a\n  goes on\n  - a point\n- stray":    "|0 a goes on\n- a point[4]",
	"---\nk: v\n---\n- a\n<!--\n- b\n-->\n- c":    "|0 a|0 c[]",
	"- a\n```\n- b\n```\n```x``` is code\n- c":    "|0 a|0 c[5]",
	"- [x](link) a\n- b":                          "|0 [x](link) a|0 b[]",
	"-[ ] a\n☑ b\n- [] c\n- [✓] d\n- [\u3000] 整理": "|0 a|0xb|0 c|0xd|0 整理[]",
	"- [ ] a <!-- b\n- [ ] c":                     "|0 a <!-- b|0 c[]",
	"- [ ] a\n```\n- [ ] b":                       "|0 a[3]",
	"- [ ] a\n> - [ ] b":                          "|0 a[2]",
}

func TestParse(t *testing.T) {
	for text, want := range cases {
		if got := brief(Parse(text)); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, lines := Parse(text), strings.Count(text, "\n")+1
		for i, item := range list.Items {
			if strings.TrimSpace(item.Text) == "" || item.Parent > i || item.Line < 1 || item.Line > lines {
				t.Errorf("item %d is %+v", i+1, item)
			}
		}
		for _, number := range list.Skipped {
			if number < 1 || number > lines {
				t.Errorf("line %d is not in the text", number)
			}
		}
	})
}
