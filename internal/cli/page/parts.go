package page

import (
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Moved writes what a move did, with its evidence and notes.
func (p *Page) Moved(v view.Moved) {
	if v.Output != "" {
		p.Cells(Paint(Dim, "    "+v.Output))
	}
	switch {
	case !v.Changed:
		p.Cells(Paint(Dim, "No change:"), Plain(v.Summary))
	case v.Status == kernel.Done && v.Doubted():
		p.Warn(v.Summary)
	default:
		p.Done(v.Summary)
	}
	if len(v.Flags) > 0 {
		p.Line("  flags: %s", v.FlagList())
	}
	for _, part := range v.Covers {
		p.Cells(Paint(Dim, "  covers"), Plain(part))
	}
	for _, e := range v.Evidence {
		p.Line("  %s", e)
	}
	for _, note := range v.Notes {
		p.Warn(note)
	}
	if v.Repeated {
		p.Warn("that --op-id was used before, so this is its first result, and no move was made now")
	}
}

// Term writes, under a move, one thing that holds from now on. It leaves out an empty one.
func (p *Page) Term(name, value string) {
	if value != "" {
		p.Cells(Paint(Dim, "  "+name+":"), Plain(value))
	}
}

// Changes writes a line for each change, and a warning for each note.
func (p *Page) Changes(changes, notes []string) {
	for _, change := range changes {
		p.Moved(view.Moved{Changed: true, Summary: change})
	}
	for _, note := range notes {
		p.Cells(Paint(Yellow, "!"), Plain(note))
	}
}

// Verdict returns "Yes" if a turn should run, and otherwise "No".
func Verdict(d view.Decision) Cell {
	if d.ShouldRun {
		return Paint(Green, "Yes")
	}
	return Paint(Yellow, "No")
}

// Stale warns of an answer that was given on an old view of a shared goal.
func (p *Page) Stale(v *view.SyncState) {
	if warning := v.Warning(); warning != "" {
		p.Warn(warning)
	}
}

// Outputs writes what commands printed, each under its time and title.
func (p *Page) Outputs(entries []engine.PrivateEntry) {
	for _, entry := range entries {
		p.Cells(Paint(Dim, When(entry.At)), Plain(entry.Title+"\n"+strings.TrimRight(entry.Text, "\n")))
	}
}

// Holder returns who has claimed a todo, and until when.
func Holder(t view.Todo) string {
	if t.LeaseExpired {
		return t.ClaimedBy + ", lease expired"
	}
	return t.ClaimedBy + " until " + t.LeaseExpiresAt.Format("15:04 UTC")
}
