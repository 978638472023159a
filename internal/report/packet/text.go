package packet

import (
	"fmt"
	"strings"

	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/text/markdown"
	"loopx/internal/text/words"
)

// dialect is how a plain format marks things up.
type dialect struct {
	title, heading, subheading string
	// text and code keep users' words from being read as markup.
	text, code func(string) string
	link       func(url string) string
	// block sets off several lines.
	block func(string) string
}

// Text gives the packet for a terminal or a mail.
func (p *Packet) Text() string {
	return p.write(dialect{title: "%s\n", heading: "\n== %s ==\n", subheading: "\n%s\n", text: oneLine, code: oneLine, link: oneLine, block: strings.TrimSpace})
}

// Markdown gives the packet for a pull request, a wiki or a chat.
func (p *Packet) Markdown() string {
	return p.write(dialect{
		title: "# %s\n\n", heading: "\n## %s\n\n", subheading: "\n**%s**\n\n", text: markdown.Escape, code: markdown.Code, block: markdown.Block,
		link: func(url string) string { return "<" + strings.NewReplacer("<", "%3C", ">", "%3E").Replace(url) + ">" },
	})
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// writer builds a packet's text in one dialect.
type writer struct {
	strings.Builder
	dialect
}

func (w *writer) item(depth int, format string, args ...any) {
	fmt.Fprintf(w, strings.Repeat("  ", depth)+"- "+format+"\n", args...)
}

// section starts a list, and says so if it is empty.
func (w *writer) section(title string, items int, none string) {
	fmt.Fprintf(w, w.heading, title)
	if items == 0 {
		w.WriteString(none + "\n")
	}
}

func (w *writer) more(omitted int) {
	if omitted > 0 {
		w.item(0, "… and %s more", overview.Number(omitted))
	}
}

func (p *Packet) write(d dialect) string {
	w := &writer{dialect: d}
	fmt.Fprintf(w, d.title, "Review packet: "+d.text(p.Objective))
	w.item(0, "Goal %s: %s", d.code(p.GoalID), p.Progress())
	w.item(0, "May it go on? %s", d.text(p.Outlook.Text))
	w.item(0, "%s", p.Period())

	w.section("Risks", len(p.Risks), "None that loopx can see.")
	for _, r := range p.Risks {
		w.risk(r)
	}
	w.more(p.RisksOmitted)

	w.section("Decisions wanted", len(p.Decisions), "None.")
	for _, n := range p.Decisions {
		w.decision(n)
	}
	w.more(p.DecisionsOmitted)

	w.section("What got done, and how sure that is", 0, overview.Count(p.Finished.Total(), "todo")+" finished in this period.")
	for _, g := range p.groups() {
		fmt.Fprintf(w, d.subheading, g.Title+". "+g.Meaning)
		for _, t := range g.Todos {
			w.finished(t)
		}
		w.more(g.Omitted)
	}

	w.section("What is left to do", len(p.Left), "Nothing.")
	for _, t := range p.Left {
		w.item(0, "%s (%s)", d.text(t.Text), d.text(t.Standing()))
		w.cost(t.Cost)
	}
	w.more(p.LeftOmitted)

	if p.Study != nil {
		w.section("The study", 1, "")
		for _, line := range p.Study.Lines() {
			w.item(0, "%s", d.text(line))
		}
		w.more(p.Study.InvalidOmitted)
	}

	w.section("Spend", 1, "")
	for _, line := range p.Spend.lines() {
		w.item(0, "%s: %s", line[0], d.text(line[1]))
	}

	w.section("What changed", len(p.Changes), "Nothing.")
	for _, c := range p.Changes {
		w.item(0, "%s: %s", stamp(c.Time), d.text(c.Text))
		for _, note := range c.Notes {
			w.item(1, "%s", d.text(note))
		}
	}
	w.more(p.ChangesOmitted)
	return w.String()
}

func (w *writer) risk(r Risk) {
	w.item(0, "%s", w.text(r.Title()+r.Told()))
	if r.Diff != "" {
		for line := range strings.Lines(w.block(r.Diff)) {
			w.WriteString("    " + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	if r.DiffNote != "" {
		w.item(1, "%s", w.text(r.DiffNote))
	}
	if r.See != "" {
		w.item(1, "To see it: %s", w.code(r.See))
	}
	w.ways(r.Ways...)
}

func (w *writer) ways(commands ...string) {
	if len(commands) > 0 {
		w.item(1, "To settle it: %s", strings.Join(words.Each(commands, w.code), " or "))
	}
}

func (w *writer) finished(t Finished) {
	w.item(0, "%s (%s)", w.text(t.Text), w.text(t.Credit()))
	if len(t.Flags) > 0 {
		w.item(1, "Flagged: %s", w.text(t.FlagList()))
	}
	for _, e := range t.Evidence {
		w.item(1, "%s", w.fact(e))
	}
	if files := t.FileList(); files != "" {
		w.item(1, "Changed: %s", w.text(files))
	}
	w.cost(t.Cost)
}

func (w *writer) cost(c Cost) {
	if amount := c.Amount(); amount != "" {
		w.item(1, "Spent: %s", w.text(amount))
	}
}

func (w *writer) decision(n overview.Need) {
	w.item(0, "%s: %s", n.Label(), w.text(n.Text))
	if about := strings.TrimSpace(n.Detail + " " + n.Effect()); about != "" {
		w.item(1, "%s", w.text(about))
	}
	if len(n.Options) > 0 {
		w.item(1, "Options: %s", w.text(strings.Join(n.Options, " / ")))
	}
	for _, e := range n.Evidence {
		w.item(1, "%s: %s", overview.Standing(e), w.fact(e))
	}
	if len(n.Ways) == 0 {
		w.ways(n.Command)
	}
	w.ways(n.Ways...)
}

func (w *writer) fact(e view.Evidence) string {
	f := overview.Describe(e)
	value := w.text(f.Value)
	if f.Link != "" {
		value = w.link(f.Link)
	} else if f.Code {
		value = w.code(f.Value)
	}
	text := strings.TrimSpace(w.text(f.What) + " " + value)
	if f.Detail != "" {
		text += " (" + w.text(f.Detail) + ")"
	}
	if e.Undone != "" {
		text += " (" + e.Undone.Words() + ")"
	} else if e.Stale {
		text += " (out of date)"
	}
	return text
}
