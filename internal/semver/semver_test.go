package semver

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]Version{"1.20.3": {1, 20, 3, false}, "0.1.0-rc.1+b-2": {0, 1, 0, true}, "2.0.0+a-b": {2, 0, 0, false}} {
		if got, ok := Parse(text); !ok || got != want {
			t.Errorf("%q is %+v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "1", "1.2", "1.2.3.4", "v1.2.3", "01.2.3", "1.-2.3", "1.2.x", " 1.2.3", "1.2.99999999999999999999"} {
		if got, ok := Parse(text); ok {
			t.Errorf("%q passes as %v", text, got)
		}
	}
}

func TestCompareGoesByNumber(t *testing.T) {
	ordered := []string{"none", "0.9.9", "1.0.0", "1.0.2", "1.0.10", "1.9.0", "1.10.0", "2.0.0"}
	for i := range ordered[1:] {
		if a, b := ordered[i], ordered[i+1]; Compare(a, b) >= 0 || Compare(b, a) <= 0 || Compare(b, b) != 0 {
			t.Errorf("%s does not come before %s", a, b)
		}
	}
}
