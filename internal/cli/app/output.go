package app

import (
	"fmt"
	"io"

	"loopx/internal/cli/page"
	"loopx/internal/engine/view"
	"loopx/internal/text/words"
)

// ShowFindings prints an answer that may also be a no. The value embeds the refusal.
// Without one, the page ends with next.
func (a *State) ShowFindings(value any, no *view.Refused, next string, render func(p *page.Page)) error {
	if no == nil {
		return a.Show(value, func(p *page.Page) {
			render(p)
			p.Next(next)
		})
	}
	if a.WantsJSON() {
		_ = a.WriteJSON(false, value) // the exit code tells of the failure either way
		return ExitCode(ExitRefused)
	}
	p := a.NewPage()
	render(p)
	_, _ = io.WriteString(a.Out, p.String())
	fmt.Fprintf(a.Err, "loopx: %s\nNext: %s\n", words.Inert(no.Error), words.Inert(no.Hint))
	return ExitCode(ExitRefused)
}

// WantsJSON reports whether the answer is to be JSON.
func (a *State) WantsJSON() bool { return a.JSON || a.Format == "json" }

// Show prints an answer: value, a struct, for programs, or what render writes for people.
func (a *State) Show(value any, render func(p *page.Page)) error {
	if a.WantsJSON() {
		return a.WriteJSON(true, value)
	}
	p := a.NewPage()
	render(p)
	_, err := io.WriteString(a.Out, p.String())
	return err
}

// WriteJSON prints a struct as one object on one line, with ok as its first key.
func (a *State) WriteJSON(ok bool, value any) error {
	answer, err := view.AnswerJSON(ok, value)
	if err != nil {
		return err
	}
	_, err = a.Out.Write(append(answer, '\n'))
	return err
}

// NewPage returns an empty page, in colour if the output can show that.
func (a *State) NewPage() *page.Page {
	return &page.Page{Colour: a.Screen && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"}
}
