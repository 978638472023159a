package migrate

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/text/markdown"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// page writes Markdown in which users' text stays text.
type page struct{ out *bufio.Writer }

func writeMarkdown(out *bufio.Writer, goals []*whole) error {
	fmt.Fprintf(out, "%s, for reading. To move a goal, export it with --as yaml. -->\n", importer.MarkdownMark)
	for _, w := range goals {
		if err := (page{out}).goal(w); err != nil {
			return err
		}
	}
	return nil
}

// line writes a line of our own markup, with each argument escaped.
func (p page) line(format string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = markdown.Escape(text)
	}
	fmt.Fprintf(p.out, format+"\n", args...)
}

// fact writes an item of a list, unless it has no value.
func (p page) fact(indent, name, value string) {
	if value != "" {
		p.line(indent+"- %s: %s", name, value)
	}
}

// block writes text as it is.
func (p page) block(text string) { fmt.Fprintf(p.out, "\n%s\n", markdown.Block(text)) }

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return words.Moment(t)
}

func run(c *kernel.Command) string {
	if c == nil {
		return ""
	}
	return c.Run
}

func (p page) goal(w *whole) error {
	goals, err1 := decodeAll[kernel.Goal]([]document{w.goal})
	todos, err2 := decodeAll[kernel.Todo](w.todos)
	gates, err3 := decodeAll[kernel.Gate](w.gates)
	agents, err4 := decodeAll[kernel.Agent](w.agents)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return err
	}
	g := goals[0]
	p.line("\n# %s\n\n%s\n", g.ID, g.Objective)
	p.fact("", "State", strings.TrimSuffix(string(g.State)+", "+g.Reason, ", "))
	p.fact("", "Scope", g.Scope)
	p.fact("", "Authority", g.Authority)
	p.fact("", "Done when", run(g.DoneWhen))
	p.fact("", "Keep passing", run(g.KeepPassing))
	p.fact("", "Protected", view.RulesOf(g).Protected())
	p.fact("", "Quota", words.Count(g.Quota.Slots, "slot")+" "+g.Quota.Per())
	p.fact("", "Started", stamp(g.CreatedAt)+" by "+g.CreatedBy)
	for _, a := range agents {
		p.fact("", "Agent", strings.Join(append([]string{a.ID}, a.Capabilities...), ", can "))
	}
	for _, lesson := range g.Lessons {
		p.fact("", "Lesson", lesson.Text)
	}
	pending := func(gate *kernel.Gate) bool { return gate.Status == kernel.Pending }
	slices.SortStableFunc(todos, func(a, b *kernel.Todo) int { return cmp.Compare(a.Priority, b.Priority) })
	section(p, "Waiting for a person", gates, pending, p.gate)
	todo := func(t *kernel.Todo) { p.todo(t, w.tips.Flags(t)) }
	section(p, "To do", todos, func(t *kernel.Todo) bool { return !t.Finished() }, todo)
	section(p, "Finished", todos, (*kernel.Todo).Finished, todo)
	section(p, "Decided", gates, func(gate *kernel.Gate) bool { return !pending(gate) }, p.gate)
	section(p, "History", w.history, nil, func(e importer.Event) {
		p.line("- %s, %s: %s", stamp(e.Time), cmp.Or(e.Actor, "unnamed"), e.Summary)
		for _, note := range e.Notes {
			p.line("  - %s", note)
		}
	})
	return p.rest(w)
}

// section writes a heading and the items that belong under it, if there are any.
func section[T any](p page, heading string, items []T, belongs func(T) bool, write func(T)) {
	for _, item := range items {
		if belongs != nil && !belongs(item) {
			continue
		}
		if heading != "" {
			p.line("\n## " + heading + "\n")
		}
		heading = ""
		write(item)
	}
}

func (p page) todo(t *kernel.Todo, flags []kernel.Flag) {
	box := "[ ]"
	if t.Finished() {
		box = "[x]"
	}
	standing := string(t.Status)
	if len(t.Doubts()) > 0 {
		standing += ", flagged"
	}
	p.line("- "+box+" %s (%s, %s, %s)", t.Text, t.ID, string(t.Priority), standing)
	for _, f := range flags {
		name := "Flag " + string(f.Name)
		if f.Accepted {
			name += ", which the owner accepted"
		}
		p.fact("  ", name, f.Reason())
	}
	if t.Role == kernel.RoleUser {
		p.fact("  ", "For", "the owner")
	}
	if c := t.Claim; c != nil {
		p.fact("  ", "Held by", c.By+" until "+stamp(c.ExpiresAt))
	}
	if t.Finished() {
		p.fact("  ", "Ended", stamp(t.EndedAt)+" by "+t.EndedBy)
	}
	for _, f := range [][2]string{
		{"Details", t.Details}, {"Reason", t.Reason}, {"Replaced by", t.SupersededBy}, {"After", strings.Join(t.After, ", ")}, {"Part of", t.Parent},
		{"Not before", stamp(t.Until)}, {"Needs", t.Capability}, {"Handed to", t.For}, {"Hand off when", t.HandoffWhen}, {"Verify", run(t.Verify)},
		{"May change", strings.Join(cmp.Or(t.MayChange, &kernel.Exemption{}).Patterns, ", ")}, {"Mends", t.Mends}, {"Its change waits on", t.Hold},
		{"Worked by", strings.Join(t.WorkedBy, ", ")}, {"Spent", spent(t.Spent)}, {"Changed", changedFiles(t.Change)}, {"Reverted", changedFiles(t.Reverted)},
	} {
		p.fact("  ", f[0], f[1])
	}
	if t.Retired {
		p.fact("  ", "Its check", "retired by the owner")
	}
	for _, e := range t.Evidence {
		p.evidence(e, caveat(t, e))
	}
	p.imported(t.Imported)
}

// caveat returns why an entry proves less of its todo than its level says, or "".
func caveat(t *kernel.Todo, e kernel.Evidence) string {
	switch {
	case e.Type == kernel.TypeNote:
	case e.N <= t.ProofAfter:
		return "no longer counts"
	case e.Level == kernel.Verified && len(t.Doubts()) > 0:
		return "but the todo is flagged"
	case e.Level == kernel.Verified && t.Finished() && t.Backed != kernel.Verified:
		return "but the todo is not verified"
	}
	return ""
}

func spent(s kernel.Spent) string {
	var parts []string
	if s.Turns > 0 {
		parts = append(parts, words.Count(s.Turns, "turn"))
	}
	if s.Tokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", s.Tokens))
	}
	if s.Cost > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", s.Cost))
	}
	if s.Time > 0 {
		parts = append(parts, s.Time.String())
	}
	return strings.Join(parts, ", ")
}

// changedFiles lists the files that a change names, and counts those that it does not.
func changedFiles(c *kernel.Change) string {
	if c == nil {
		return ""
	}
	paths := slices.Compact(slices.Sorted(slices.Values(words.Each(c.Edits, func(e kernel.Edit) string { return e.Path }))))
	return (&kernel.FileSet{Paths: paths, Count: c.Files}).String()
}

func (p page) gate(g *kernel.Gate) {
	p.line("- %s (%s, %s, %s)", g.Question, g.ID, string(g.Kind), string(g.Status))
	if g.Answer != "" {
		p.fact("  ", "Answer", g.Answer+", "+stamp(g.AnsweredAt)+" by "+cmp.Or(g.Person, g.AnsweredBy))
	} else {
		p.fact("  ", "Options", strings.Join(g.Options, ", "))
	}
	p.fact("  ", "Blocks", strings.Join(g.Blocks, ", "))
	if g.WholeGoal {
		p.fact("  ", "Blocks", "the whole goal")
	}
	p.fact("  ", "Note", g.Note)
	for _, e := range g.Evidence {
		p.evidence(e, "")
	}
	p.imported(g.Imported)
}

func (p page) evidence(e kernel.Evidence, caveat string) {
	name := "Evidence, " + string(e.Level) + " " + e.Type
	if e.Type == kernel.TypeNote {
		name = "Note"
	}
	if e.Failed {
		name += ", failed"
	}
	if caveat != "" {
		name += ", " + caveat
	}
	p.fact("  ", name, strings.TrimSuffix(e.Value+"; "+e.Detail, "; ")+" ("+e.By+", "+stamp(e.At)+")")
}

func (p page) imported(imported map[string]string) {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(imported)) {
		fields = append(fields, name+" "+imported[name])
	}
	p.fact("  ", "Imported with", strings.Join(fields, "; "))
}

// rest writes what came by import, the documents of other capabilities, and private entries.
func (p page) rest(w *whole) error {
	isRecord := func(d document) bool { return d.key.Kind == importer.RecordKind }
	records, err := decodeAll[importer.Record](slices.DeleteFunc(slices.Clone(w.others), func(d document) bool { return !isRecord(d) }))
	section(p, "Runs before the import", records, func(r *importer.Record) bool { return r.Run != nil }, func(r *importer.Record) {
		p.line("- %s, %s, %s: %s", r.Run["generated_at"], cmp.Or(r.Run["agent_id"], "unnamed"), r.Run["classification"], r.Run["recommended_action"])
	})
	slices.SortStableFunc(records, func(a, b *importer.Record) int { return cmp.Compare(a.What, b.What) })
	section(p, "Kept from imports", records, func(r *importer.Record) bool { return r.Text != "" && r.ID != importer.Source(r.Text).ID }, func(r *importer.Record) {
		p.line("### %s", r.What)
		p.block(r.Text)
		p.line("")
	})
	section(p, "Other documents", w.others, func(d document) bool { return !isRecord(d) && d.key.Kind != kernel.KindReceipt }, func(d document) {
		p.line("### %s", d.key.Kind+" "+d.key.ID)
		p.block(string(d.data))
		p.line("")
	})
	for i, entry := range w.kept {
		if i == 0 {
			p.line("\n## Private")
		}
		p.line("\n### %s by %s, %s\n\n%s", string(entry.Kind), entry.By, stamp(entry.At), entry.About+" "+entry.Title)
		p.block(entry.Text)
	}
	return err
}
