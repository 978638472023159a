package cli

import (
	"fmt"
	"io"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

func refusalOf(no *engine.Refusal) *view.Refused {
	if no == nil {
		return nil
	}
	return new(view.RefusedBy(no))
}

// showFindings prints an answer that may also be a no. The value embeds the refusal.
// Without one, the page ends with next.
func (a *app) showFindings(value any, no *view.Refused, next string, render func(p *page)) error {
	if no == nil {
		return a.show(value, func(p *page) {
			render(p)
			p.next(next)
		})
	}
	if a.wantsJSON() {
		_ = a.writeJSON(false, value) // the exit code tells of the failure either way
		return exitCode(exitRefused)
	}
	p := a.page()
	render(p)
	_, _ = io.WriteString(a.out, p.String())
	fmt.Fprintf(a.err, "loopx: %s\nNext: %s\n", words.Inert(no.Error), words.Inert(no.Hint))
	return exitCode(exitRefused)
}
