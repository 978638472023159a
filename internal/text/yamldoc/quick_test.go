package yamldoc

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
)

const usual = `id: fix-parser
text: 修好 the parser's bug 🚀
after: [a, b/c]
at: 2026-03-01T14:00:00Z
claim:
  by: alice
  since: 2026-03-01T14:00:00.5Z
used:
  - 2026-03-01T14:00:00Z slots=1
evidence:
  - seq: 1
    value: 'it said: ''no'''
    failed: true
    inner:
      - deep: 0x1F
  - seq: 2
    hash: sha256:e3b0
`

// agrees holds quickParse to the library, in what it reads and in what is written again.
func agrees(t *testing.T, doc string) (quick bool) {
	t.Helper()
	fillsAsTheLibrary(t, doc)
	ours := new(Parser).quickParse([]byte(doc))
	if ours == nil {
		return false
	}
	var theirs Node
	if err := yaml.Load([]byte(doc), &theirs); err != nil {
		t.Fatalf("the library refuses %q: %v", doc, err)
	}
	read := func(n *Node) string {
		var value, again any
		var fields Unknown
		failed := n.Decode(&value) != nil || n.Decode(&fields) != nil
		data, err := Encode(fields)
		return fmt.Sprintf("%#v %v %v %#v", value, failed, err != nil || yaml.Load(data, &again) != nil, again)
	}
	if got, want := read(ours), read(&theirs); got != want {
		t.Fatalf("%q reads as\n%s\nand to the library as\n%s", doc, got, want)
	}
	return true
}

func TestAParserKeepsNothingOfEarlierDocuments(t *testing.T) {
	var used Parser
	for _, doc := range []string{usual, "id: a\n", "id: {not: plain}\n", usual + strings.Repeat("  - seq: 3\n", 900), "after: [b]\n", usual} {
		got, err := used.Parse([]byte(doc), 1<<20)
		want, _ := Parse([]byte(doc), 1<<20)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads otherwise after other documents: %v", doc, err)
		}
	}
}

type word string

// shouted is read by a method of its own.
type shouted string

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(strings.ToUpper(string(text)))
	return nil
}

// filled has a field of each kind that documents use, under the keys of the usual one.
type filled struct {
	ID    word     `yaml:"id"`
	Text  string   `yaml:"text,omitempty"`
	After []string `yaml:"after,flow"`
	Claim *struct {
		By    string    `yaml:"by"`
		Since time.Time `yaml:"since"`
	} `yaml:"claim"`
	Used     []shouted `yaml:"used"`
	Evidence []struct {
		Seq    int    `yaml:"seq"`
		Value  string `yaml:"value"`
		Failed bool   `yaml:"failed"`
		Inner  []*struct {
			Deep int64 `yaml:"deep"`
		} `yaml:"inner"`
		Rest Unknown `yaml:",inline"`
	} `yaml:"evidence"`
	At     time.Time     `yaml:"at"`
	Span   time.Duration `yaml:"span"`
	Hidden string        `yaml:"-"`
	Rest   Unknown       `yaml:",inline"`
}

// fillsAsTheLibrary holds Fill to the library, in values and in errors.
func fillsAsTheLibrary(t *testing.T, doc string) {
	t.Helper()
	root, err := Parse([]byte(doc), 1<<20)
	if err != nil {
		return
	}
	var ours, theirs filled
	got, want := Fill(root, &ours), root.Decode(&theirs)
	if fmt.Sprint(got) != fmt.Sprint(want) || want == nil && !reflect.DeepEqual(ours, theirs) {
		t.Fatalf("%q fills\n%+v, %v\nand by the library\n%+v, %v", doc, ours, got, theirs, want)
	}
}

func TestEveryKindOfScalarFillsAsByTheLibrary(t *testing.T) {
	values := strings.Split("|~|null|NULL|nULL|'null'|''|true|No|0|7|-7|+7|017|0o17|0x1F|1_000|1e3|1.0|9223372036854775808|.inf|<<|'<<'|=|"+
		"2026-03-01|2026-03-01T14:00:00Z|2026-3-1T14:00:00.5Z|2026-02-30T14:00:00Z|2026-03-01T4:00:00.1Z|'2026-03-01T14:00:00Z'|'7'|\"a\\tb\"|"+
		"!!binary YQ==|!!str 7|!!int '7'|!!null ''|! 7|[]|[~, a]|{}|{by: a, by: b}|{x: 1, x: 2}|{<<: {by: a}}|{~: a}|{'by': a}|&a b|>\n      folded", "|")
	for _, place := range []string{
		"%s", "id: %s", "text: %s", "after: %s", "after:\n  - %s", "claim: %s", "claim:\n  since: %s", "claim:\n  other: %s", "used:\n  - %s", "at: %s", "span: %s",
		"'-': %s", "evidence:\n  - %s", "evidence:\n  - seq: %s", "evidence:\n  - inner:\n    - %s", "evidence:\n  - inner:\n    - deep: %s", "id: a\nid: %s",
	} {
		for _, value := range values {
			fillsAsTheLibrary(t, fmt.Sprintf(place, value)+"\n")
		}
	}
}

func TestQuickParseAgreesWithTheLibrary(t *testing.T) {
	if !agrees(t, usual) {
		t.Fatal("a usual document takes the slow road")
	}
	pieces := strings.Split("|a|: |:| |  |\n|\n  |- |-|'|''|\"|#| #|[|]|, |{|~|null|1|1e3|.inf|<<|&|*|!|>|?|\t|\r|\u00a0|\u0085|---|...|=", "|")
	random, quick := rand.New(rand.NewPCG(3, 4)), 0
	for range 5000 {
		doc := usual
		for range 1 + random.IntN(2) {
			at := random.IntN(len(doc))
			doc = doc[:at] + pieces[random.IntN(len(pieces))] + doc[min(at+random.IntN(2)*random.IntN(9), len(doc)):]
		}
		if agrees(t, doc) {
			quick++
		}
	}
	if quick < 500 {
		t.Errorf("only %d documents were compared", quick)
	}
}

func FuzzQuickParse(f *testing.F) {
	f.Add(usual)
	f.Add("a: 1\n")
	f.Fuzz(func(t *testing.T, doc string) { agrees(t, doc) })
}

func TestParseWithoutLosesOnlyThatList(t *testing.T) {
	for doc, skipped := range map[string]bool{
		usual:                  true,
		usual + "later: key\n": true,
		"id: a\nevidence:\n  - value: |\n      one\n\n      two\nlater: key\n": true,
		"id: a\nevidence:\n  - &x seq\nlater: *x\n":                            false,
		"id: a\nevidence:\n  - seq\n# a comment\n  - more\n":                   false,
		"id: a\nevidence:\n- seq\n":                                            false,
		"id: 'a\nevidence:\n  - b'\n":                                          false,
	} {
		var whole, rest map[string]any
		root, err := new(Parser).ParseWithout("evidence", []byte(doc), 1000)
		if err != nil || root.Decode(&rest) != nil || Decode([]byte(doc), 1000, &whole) != nil {
			t.Fatalf("%q cannot be read: %v", doc, err)
		}
		if skipped {
			delete(whole, "evidence")
		}
		if fmt.Sprint(rest) != fmt.Sprint(whole) {
			t.Errorf("%q reads as %v, want %v", doc, rest, whole)
		}
	}
}
