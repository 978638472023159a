package environ

import (
	"slices"
	"testing"
)

func TestWithoutDropsEveryValueFromACopy(t *testing.T) {
	env := []string{"A=1", "AB=2", "A=3=4"}
	if got := Without(env, "A"); !slices.Equal(got, []string{"AB=2"}) || env[0] != "A=1" {
		t.Errorf("without A: %q, leaving %q", got, env)
	}
	if Without(nil, "A") == nil {
		t.Error("an empty environment became the inherited one")
	}
}
