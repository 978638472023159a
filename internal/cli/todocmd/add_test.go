package todocmd

import (
	"fmt"
	"slices"
	"testing"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func TestATickedItemsChildrenGoUnderItsOpenAncestor(t *testing.T) {
	list := checklist.Parse("- [x] a\n  - [ ] b\n- [ ] c\n  - [x] d\n    - [ ] e\n")
	got := words.Each(openItems(list, kernel.NewTodo{Priority: "P1"}), func(t kernel.NewTodo) string {
		return fmt.Sprintf("%s %s under %d", t.Priority, t.Text, t.Under)
	})
	if want := []string{"P1 b under 0", "P1 c under 0", "P1 e under 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
