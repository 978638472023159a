package research

import (
	"fmt"
	"strings"
	"unicode"

	"loopx/internal/text/words"
)

// Mermaid draws the graph as a flowchart: hypotheses as boxes, their evidence rounded,
// and decisions as hexagons.
func (g Graph) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	names := map[string]string{} // an id such as "end" would be a keyword
	for i, n := range g.Nodes {
		name := fmt.Sprintf("h%d", i)
		names[n.ID] = name
		fmt.Fprintf(&b, "  %s[%s]:::%s\n", name, label(n.ID+" ("+string(n.Status)+")", n.Text), n.Status)
		for _, parent := range n.Parents {
			fmt.Fprintf(&b, "  %s --> %s\n", names[parent], name)
		}
		last := name
		chain := func(suffix, shape, text string) {
			fmt.Fprintf(&b, "  %s -.- %s%s"+shape+"\n", last, name, suffix, label(text))
			last = name + suffix
		}
		if n.Mean != nil {
			chain("e", "([%s])", fmt.Sprintf("%s %s, %s", g.Metric, n.Estimate(), words.Count(n.Runs, "run")))
		}
		for j, d := range n.Decisions {
			chain(fmt.Sprintf("d%d", j), "{{%s}}", d.String())
		}
		if n.Status == Invalid {
			chain("x", "{{%s}}", "invalid: "+n.Reason)
		}
	}
	b.WriteString(`  classDef promoted fill:#d3f2dc,stroke:#1a7f37,color:#000
  classDef refuted fill:#eee,stroke:#777,color:#555
  classDef invalid fill:#fde2e1,stroke:#cf222e,color:#000,stroke-dasharray:4
  classDef running fill:#fff3c4,stroke:#9a6700,color:#000
`)
	return b.String()
}

// label quotes lines of text. What Mermaid, Markdown or HTML could act on becomes an entity.
func label(lines ...string) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteString("<br>")
		}
		for _, r := range words.Line(line, 120) {
			if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-()", r) {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
	}
	return `"` + b.String() + `"`
}
