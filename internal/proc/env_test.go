package proc

import (
	"slices"
	"testing"
)

func TestTheLastValueCounts(t *testing.T) {
	env := []string{"A=1", "AB=2", "A=x=y", "C"}
	for name, want := range map[string]string{"A": "x=y", "AB": "2", "B": "", "C": ""} {
		if got := Getenv(env, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestInCI(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "1": true, "woodpecker": true, "": false, "0": false, "False": false} {
		if got := InCI([]string{"CI=" + value}); got != want {
			t.Errorf("CI=%s gives %v", value, got)
		}
	}
}

func TestWithoutDropsEveryValueFromACopy(t *testing.T) {
	env := []string{"A=1", "AB=2", "A=3=4"}
	if got := EnvWithout(env, "A"); !slices.Equal(got, []string{"AB=2"}) || env[0] != "A=1" {
		t.Errorf("without A: %q, leaving %q", got, env)
	}
	if EnvWithout(nil, "A") == nil {
		t.Error("an empty environment became the inherited one")
	}
}
