package released

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// surface is what a caller can rely on: for each command, tool or route, a set of facts.
// A later loopx may add subjects and facts, and may lose none.
type surface map[string]map[string]bool

// add notes a subject, and facts about it.
func (s surface) add(subject string, facts ...string) {
	if s[subject] == nil {
		s[subject] = map[string]bool{}
	}
	for _, fact := range facts {
		s[subject][fact] = true
	}
}

// addKeys notes the path and the type of each value in decoded JSON, as in ".todos[].text string".
func (s surface) addKeys(subject, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if key != "spent_seconds" { // absent when the turns took under a second; the fixture's reads have it
				s.addKeys(subject, path+"."+key, member)
			}
		}
		if path != "" {
			s.add(subject, path+" object")
		}
	case []any:
		for _, item := range value {
			s.addKeys(subject, path+"[]", item)
		}
		s.add(subject, path+" array")
	case string:
		s.add(subject, path+" string")
	case json.Number:
		s.add(subject, path+" number")
	case bool:
		s.add(subject, path+" boolean")
	default:
		s.add(subject, path+" null")
	}
}

func (s surface) subjects() []string { return slices.Sorted(maps.Keys(s)) }

func (s surface) facts(subject string) []string { return slices.Sorted(maps.Keys(s[subject])) }

// String returns each subject on a line, with its facts indented below it.
func (s surface) String() string {
	var text strings.Builder
	for _, subject := range s.subjects() {
		text.WriteString(strings.Join(append([]string{subject}, s.facts(subject)...), "\n\t") + "\n")
	}
	return text.String()
}

// surface reads a file that [surface.String] wrote.
func (r release) surface(t *testing.T, name string) surface {
	t.Helper()
	s, subject := surface{}, ""
	for _, line := range lines(r.read(t, name)) {
		if fact, indented := strings.CutPrefix(line, "\t"); indented {
			s.add(subject, fact)
		} else {
			subject = line
			s.add(subject)
		}
	}
	if len(s) == 0 {
		t.Fatalf("%s promises nothing", r.path(name))
	}
	return s
}

// wantKept fails the test for each subject and fact that was promised, and that today lacks.
func wantKept(t *testing.T, promised, today surface) {
	t.Helper()
	for _, subject := range promised.subjects() {
		if today[subject] == nil {
			t.Errorf("%s is gone", subject)
			continue
		}
		for _, fact := range promised.facts(subject) {
			if !today[subject][fact] {
				t.Errorf("%s has lost: %s", subject, fact)
			}
		}
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// matches returns the first group of each match of the pattern, sorted and each once.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// decode returns the JSON in text, with its numbers as they were written.
func decode(t testing.TB, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v, in the JSON %q", err, text)
	}
	return value
}

func TestRepliesKeepTheirKeysAndCodes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeState()
	w.tryTheRest()
	eachRelease(t, func(t *testing.T, r release) { wantKept(t, r.surface(t, "replies.txt"), w.replies) })
}

// listedCodes returns the error codes in the table of docs/scripting.md.
func listedCodes(t *testing.T, source string) surface {
	_, table, _ := strings.Cut(readFile(t, source+"/docs/scripting.md"), "| `error_code` |")
	table, _, _ = strings.Cut(table, "\n\n")
	s := surface{}
	for _, code := range matches("`([a-z_]+)`", strings.Join(matches(`(?m)^\|([^|]*)\|`, table), "")) {
		s.add(code)
	}
	return s
}

func TestErrorCodesAreStillListed(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) { wantKept(t, r.surface(t, "codes.txt"), listedCodes(t, "../..")) })
}

// apiList is the list of the Go API, to which test/structure holds the source.
const apiList = "test/structure/testdata/api.txt"

func TestTheListOfTheGoAPIOnlyGrows(t *testing.T) {
	t.Parallel()
	today := surface{}
	for _, line := range lines(readFile(t, "../../"+apiList)) {
		today.add(line)
	}
	eachRelease(t, func(t *testing.T, r release) { wantKept(t, r.surface(t, "api.txt"), today) })
}
