package redact

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

type promoted struct {
	Note string `yaml:"note,omitempty"`
}

type sample struct {
	promoted
	Run    *string           `yaml:"run" scrub:"command"`
	Seen   []promoted        `yaml:"seen" scrub:"mask"`
	Labels map[string]string `yaml:"labels"`
	Pair   [2]string         `yaml:"pair"`
	Any    any               `yaml:"any"`
	None   []string
	At     time.Time
	hidden string
}

func newSample(text func(string) string) sample {
	return sample{
		promoted: promoted{text("a")}, Run: new(text("b")), Seen: []promoted{{text("c")}, {text("d")}},
		Labels: map[string]string{text("g"): text("h"), text("e"): text("f")}, Pair: [2]string{1: text("i")}, Any: &promoted{text("j")},
		None: []string{}, At: time.Unix(1, 0), hidden: "k",
	}
}

func TestScrubReachesEveryStringAndSaysWhere(t *testing.T) {
	shared := newSample(strings.ToLower)
	value, order, places := shared, "", []Place{}
	err := Scrub(&value, func(text string, at Place) (string, error) {
		order, places = order+text, append(places, at)
		return strings.ToUpper(text), nil
	})
	if err != nil || !reflect.DeepEqual(value, newSample(strings.ToUpper)) {
		t.Errorf("the value is %+v, with the error %v", value, err)
	}
	if !reflect.DeepEqual(shared, newSample(strings.ToLower)) {
		t.Errorf("what it shared became %+v", shared)
	}
	want := []Place{
		{Field: "note"}, {Field: "run", Tag: TagCommand}, {Field: "note", Tag: TagMask, Item: 1}, {Field: "note", Tag: TagMask, Item: 2},
		{Field: "labels", IsKey: true}, {Field: "labels", Key: "e"}, {Field: "labels", IsKey: true}, {Field: "labels", Key: "g"},
		{Field: "pair", Item: 2}, {Field: "note"},
	}
	if order != "abcdefghij" || !reflect.DeepEqual(places, want) {
		t.Errorf("it saw %q at\n%+v, want\n%+v", order, places, want)
	}
}

func TestScrubStopsAtTheFirstError(t *testing.T) {
	refused := errors.New("refused")
	for _, bad := range strings.Split("abcdefghij", "") {
		value, last := newSample(strings.ToLower), ""
		err := Scrub(&value, func(text string, _ Place) (string, error) {
			last = text
			if text == bad {
				return "", refused
			}
			return text, nil
		})
		if !errors.Is(err, refused) || last != bad {
			t.Errorf("refusing %q, it went on to %q and returned %v", bad, last, err)
		}
	}
}
