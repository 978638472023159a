package released

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
)

// changing matches the paths whose values tell of the call and not of the stored state: its time, the
// age of an open turn or of the last fetch, and git's own words. Such a key must stay, with its type.
var changing = regexp.MustCompile(`^\.(made_at|quota\.spent_seconds|sync\.stale|sync\.problem)$`)

// dateInProse matches the date that a sentence puts before a time, except on the day itself.
var dateInProse = regexp.MustCompile(`\d{4}-\d\d-\d\d (\d\d:\d\d UTC)`)

// wantHeld fails the test unless today's JSON holds every key and value of the release's.
func wantHeld(t *testing.T, what, released, today string) {
	t.Helper()
	for _, loss := range losses("", decode(t, released), decode(t, today)) {
		t.Errorf("%s: %s", what, loss)
	}
}

// losses returns what was in old and is not in now. An object may gain keys, and a list may
// gain items anywhere, as long as the old ones keep their order.
func losses(path string, old, now any) (lost []string) {
	if fmt.Sprintf("%T", old) != fmt.Sprintf("%T", now) {
		return []string{fmt.Sprintf("%s was %v, and is of another type: %v", path, old, now)}
	}
	if changing.MatchString(path) {
		return nil
	}
	switch old := old.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(old)) {
			if value, found := now.(map[string]any)[key]; found {
				lost = append(lost, losses(path+"."+key, old[key], value)...)
			} else {
				lost = append(lost, path+"."+key+" is gone")
			}
		}
	case []any:
		rest := now.([]any)
		for i, item := range old {
			at := slices.IndexFunc(rest, func(other any) bool { return losses(path+"[]", item, other) == nil })
			switch {
			case at >= 0:
				rest = rest[at+1:]
			case len(rest) >= len(old)-i: // it changed in its place
				lost = append(lost, losses(path+"[]", item, rest[0])...)
				rest = rest[1:]
			default:
				lost = append(lost, fmt.Sprintf("%s has lost the item %v", path, item))
			}
		}
	default:
		was, is := fmt.Sprint(old), fmt.Sprint(now)
		if dateInProse.ReplaceAllString(was, "$1") != dateInProse.ReplaceAllString(is, "$1") {
			lost = append(lost, fmt.Sprintf("%s was %q, and is %q", path, was, is))
		}
	}
	return lost
}

func TestOnlyAdditionsAreNoLoss(t *testing.T) {
	const old = `{"n": 1, "none": null, "list": [{"id": "a"}, {"id": "b"}]}`
	for now, count := range map[string]int{
		old: 0,
		`{"n": 1, "none": null, "list": [{"id": "a", "x": 1}, {"id": "c"}, {"id": "b"}], "more": 2}`: 0,
		`{"n": 2, "none": null, "list": [{"id": "a"}, {"id": "b"}]}`:                                 1,
		`{"n": "1", "none": null, "list": [{"id": "a"}, {"id": "b"}]}`:                               1,
		`{"n": 1, "list": [{"id": "a"}, {"id": "b"}]}`:                                               1,
		`{"n": 1, "none": null, "list": [{"id": "b"}, {"id": "a"}]}`:                                 1,
		`{"n": 1, "none": null, "list": [{"id": "b"}]}`:                                              1,
		`{"n": 1, "none": null, "list": [{}, {"id": "b"}]}`:                                          1,
		`{}`: 3,
	} {
		if lost := losses("", decode(t, old), decode(t, now)); len(lost) != count {
			t.Errorf("%s: want %d losses, got %q", now, count, lost)
		}
	}
}
