package dashboard

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestAButtonAnswersWhatItsPageShowed(t *testing.T) {
	t.Parallel()
	s := project(t)
	long := strings.Repeat("Take payments. ", 20) + "Then refund <all>"
	s.OK("todo", "edit", "pay", "--text", long)
	s.OK("gate", "add", "Go live?", "--approval", "--gate-id", "live", "--blocks", "pay")
	d := serve(t, s)
	read := func(parts ...string) (seen string) {
		page := d.get(d.goal())
		shows(t, page, parts...)
		return regexp.MustCompile(`name="seen" value="(\w*)"`).FindStringSubmatch(page)[1]
	}
	first := read("Then refund &lt;all&gt;")
	s.As("bot").Refused("gate_pending", "effect", "run", "--key", "k", "--gate", "live", "--", "echo", "wiped")
	second := read("echo wiped")

	// An open page draws itself again whether or not anyone reads it, so that widens no other answer.
	shows(t, d.post(http.StatusConflict, "answer", "gate", "live", "option", "approve", "seen", first), "the command was added")
	d.post(http.StatusConflict, "answer", "gate", "live", "option", "approve")
	s.Refused("gate_changed", "gate", "answer", "live", "approve")
	shows(t, d.post(http.StatusOK, "answer", "gate", "live", "option", "approve", "seen", second), "You approved", "echo wiped")
}
