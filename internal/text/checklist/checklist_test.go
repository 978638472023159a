package checklist

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// items returns those of the highest shape that the text has.
func items(d *Document) []Item {
	shape := Plain
	for _, l := range d.Lines {
		shape = max(shape, l.Shape)
	}
	all, _ := d.Items(shape, nil, 100)
	return all
}

// brief gives the title, and each item as its parent's place, its box and its text.
func brief(d *Document) string {
	parts := []string{d.Title}
	for _, item := range items(d) {
		parts = append(parts, fmt.Sprintf("%d%c%s", item.Parent, " x-"[item.State], d.Whole(item)))
	}
	return strings.Join(parts, "|")
}

var cases = map[string]string{
	"-\u00a0[\u00a0]\u00a0a\u00a0b":              "|0 a b",
	"- [ ] a\n  \x1b[1;32m- [ ] b\x1b[0m\x1b[2J": "|0 a|1 b\x1b[2J",
	"a\n\nb\n":               "|0 a|0 b",
	"Plan\n====\n1. a\n2) b": "Plan|0 a|0 b",
	"Plan:\n---\n- a":        "Plan:|0 a",
	"# Plan\nwords\n- [x] a\n* [ ] b\n+ [X] c":    "Plan|0xa|0 b|0xc",
	"- [ ] a\n\t- [ ] b\n\t\t- [ ] c\n- [ ] d":    "|0 a|1 b|2 c|0 d",
	"- [ ] a\n  goes on\n  - a point\n- stray":    "|0 a goes on\n- a point",
	"---\nk: v\n---\n- a\n<!--\n- b\n-->\n- c":    "|0 a|0 c",
	"- a\n```\n- b\n```\n```x``` is code\n- c":    "|0 a|0 c",
	"- [x](link) a\n- b":                          "|0 [x](link) a|0 b",
	"-[ ] a\n☑ b\n- [] c\n- [✓] d\n- [\u3000] 整理": "|0 a|0xb|0 c|0xd|0 整理",
	"- [ ] a <!-- b\n- [ ] c":                     "|0 a <!-- b|0 c",
	"- [ ] a\n```\n- [ ] b":                       "|0 a",
	"- [ ] a\n> - [ ] b":                          "|0 a",
	"- [-] a\n- [ ]* b\n- [ ] *c* d":              "|0-a|0 b|0 *c* d",

	"```\ngrep '```' x\n- a\n```\n- b":          "|0 b",
	"````\n```\n- a\n```\n````\n- b":            "|0 b",
	"~~~\n```\n- a\n~~~~\n- b":                  "|0 b",
	"```\n```sh\n    ```\n- a\n```\n- b":        "|0 b",
	"```markdown\n```sh\nx\n```\n- a\n```\n- b": "|0 b",
	"- a\n  ```\n- b\n  ```\n  - c":             "|0 a|1 c",
}

func TestItems(t *testing.T) {
	for text, want := range cases {
		if d, err := Scan(text); err != nil || brief(d) != want {
			t.Errorf("%q gives %q, want %q", text, brief(d), want)
		}
	}
}

func TestSections(t *testing.T) {
	d, _ := Scan("# T\n## A\n**Label:**\n- a\n### B\n- b\n## C\n```\n# no")
	want := []Section{{"", 0, 0, -1, 9}, {"T", 1, 0, 0, 9}, {"A", 2, 1, 1, 6}, {"Label", LabelLevel, 2, 2, 4}, {"B", 3, 2, 4, 6}, {"C", 2, 1, 6, 9}}
	if !slices.Equal(d.Sections, want) || d.HeadingOver(3) != "A" || d.Unclosed != 8 {
		t.Errorf("got %v, with line %d left open", d.Sections, d.Unclosed)
	}
	for _, long := range []string{strings.Repeat("\n", maxLines), strings.Repeat("#\n", maxSections)} {
		if _, err := Scan(long); !errors.Is(err, ErrTooLong) {
			t.Errorf("%d bytes give %v", len(long), err)
		}
	}
}

func FuzzScan(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Scan(text)
		if err != nil {
			return
		}
		for i, item := range items(d) {
			if d.Quote(item.More); strings.TrimSpace(item.Text) == "" || item.Parent > i {
				t.Errorf("item %d is %+v", i+1, item)
			}
		}
		for at, l := range d.Lines {
			if s := d.Sections[l.Section]; at < s.Start || at >= s.End {
				t.Errorf("line %d is not in its section, %+v", at+1, s)
			}
		}
	})
}
