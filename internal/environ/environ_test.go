package environ

import "testing"

func TestTheLastValueCounts(t *testing.T) {
	env := []string{"A=1", "AB=2", "A=x=y", "C"}
	for name, want := range map[string]string{"A": "x=y", "AB": "2", "B": "", "C": ""} {
		if got := Get(env, name); got != want {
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
