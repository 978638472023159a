package yamldoc

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

type counts struct {
	Turns int      `yaml:"turns,omitempty"`
	Names []string `yaml:"names,omitempty"`
}

type written struct {
	Text     word              `yaml:"text"`
	After    []string          `yaml:"after,omitempty,flow"`
	Lines    []string          `yaml:"lines,omitempty"`
	Imported map[string]string `yaml:"imported,omitempty"`
	Counts   counts            `yaml:"counts,omitempty"`
	At       time.Time         `yaml:"at,omitempty"`
	Failed   bool              `yaml:"failed,omitempty"`
	Inner    *written          `yaml:"inner,omitempty"`
	Items    []written         `yaml:"items,omitempty"`
	Rest     Unknown           `yaml:",inline"`
}

// writesAsTheLibrary puts two texts in each place that a document has for one, and returns how many documents were written quickly.
func writesAsTheLibrary(t *testing.T, a, b string) (quick int) {
	t.Helper()
	for _, doc := range []written{
		{Text: word(a), Failed: true, At: time.Unix(int64(len(a))<<30, int64(len(b))).UTC()},
		{After: []string{a, b}, Counts: counts{Turns: -len(a)}},
		{Text: "x", Lines: []string{a, b}, At: time.Time{}.In(time.FixedZone("", 0))},
		{Imported: map[string]string{a: "one", b: a}},
		{Counts: counts{Names: []string{}}, After: []string{}},
		{Inner: &written{Text: word(b), Lines: []string{a}}, Items: []written{{Text: word(a), Items: []written{{Text: word(b)}}}, {Lines: []string{b}}}},
	} {
		if ours := quickWrite(reflect.ValueOf(&doc)); ours != nil {
			quick++
			if theirs, err := encodeByLibrary(&doc); err != nil || !bytes.Equal(ours, theirs) {
				t.Fatalf("wrote\n%s\nand the library\n%s%v", ours, theirs, err)
			}
		}
	}
	return quick
}

func TestQuickWriteAgreesWithTheLibrary(t *testing.T) {
	pieces := strings.Split("||a|a|b_c|Z|Fix the bug|y|No|on|true|NULL|inf|1|1e3|2026-03-01|: |:| |\n|-|_|.|,|(|'|\"|#|[|{|~|<<|&|\t|\u00a0|\u0085|\uFEFF|\uE000|é|修|🚀|\xff|---", "|")
	random, quick := rand.New(rand.NewPCG(5, 6)), 0
	text := func() (text string) {
		for range 1 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 600 {
		quick += writesAsTheLibrary(t, text(), text())
	}
	if quick < 600 {
		t.Errorf("only %d documents were compared", quick)
	}
}

func FuzzQuickWrite(f *testing.F) {
	f.Add("Fix the parser", "it: is")
	f.Fuzz(func(t *testing.T, a, b string) { writesAsTheLibrary(t, a, b) })
}
