package packet

import (
	"fmt"
	"strings"

	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/text/markdown"
	"loopx/kernel"
)

// dialect is how a plain format marks things up.
type dialect struct {
	title, heading, subheading string
	// text and code keep users' words from being read as markup.
	text, code func(string) string
	link       func(url string) string
}

// Text gives the packet for a terminal or a mail.
func (p *Packet) Text() string {
	return p.write(dialect{title: "%s\n", heading: "\n== %s ==\n", subheading: "\n%s\n", text: oneLine, code: oneLine, link: oneLine})
}

// Markdown gives the packet for a pull request, a wiki or a chat.
func (p *Packet) Markdown() string {
	return p.write(dialect{
		title: "# %s\n\n", heading: "\n## %s\n\n", subheading: "\n**%s**\n\n", text: markdown.Escape, code: markdown.Code,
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

	w.section("Decisions wanted", len(p.Decisions), "None.")
	for _, n := range p.Decisions {
		w.decision(n)
	}
	w.more(p.DecisionsOmitted)

	w.section("What got done, and how sure that is", 0, overview.Count(p.Finished.Total(), "todo")+" finished in this period.")
	for _, g := range p.groups() {
		fmt.Fprintf(w, d.subheading, g.Title+". "+g.Meaning)
		for _, t := range g.Todos {
			w.item(0, "%s (%s)", d.text(t.Text), d.text(t.By))
			for _, e := range t.Evidence {
				w.item(1, "%s", w.fact(e))
			}
		}
		w.more(g.Omitted)
	}

	w.section("Risks", len(p.Risks), "None that loopx can see.")
	for _, r := range p.Risks {
		w.item(0, "%s", d.text(r.Text))
	}
	w.more(p.RisksOmitted)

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

func (w *writer) decision(n overview.Need) {
	w.item(0, "%s: %s", n.Label(), w.text(n.Text))
	if about := strings.TrimSpace(n.Detail + " " + n.Effect()); about != "" {
		w.item(1, "%s", w.text(about))
	}
	if len(n.Options) > 0 {
		w.item(1, "Options: %s", w.text(strings.Join(n.Options, " / ")))
	}
	for _, e := range n.Evidence {
		level := overview.Level(e.Level)
		if e.Type == kernel.TypeNote {
			level = "Note"
		}
		w.item(1, "%s: %s", level, w.fact(e))
	}
	w.item(1, "To settle it: %s", w.code(n.Command))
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
	if e.Stale {
		text += " (out of date)"
	}
	return text
}
