package connector

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"loopx/internal/text/markdown"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Report drafts a report in Markdown: each value now, beside what it was as the period began.
func Report(tx *kernel.Tx, period time.Duration) string {
	var b strings.Builder
	from := tx.Now().Add(-period)
	fmt.Fprintf(&b, "# %s\n\nDraft for %s to %s.\n", shown(tx.Goal().Objective), from.Format(time.DateOnly), tx.Now().Format(time.DateOnly))
	for _, v := range List(tx) {
		if v.Outlet {
			continue
		}
		fmt.Fprintf(&b, "\n## %s\n\n", shown(v.Name))
		if v.Failure != nil {
			fmt.Fprintf(&b, "**These values may be out of date.** Syncs have failed since %s: %s.\n\n", words.Moment(v.Failure.Since), shown(v.Failure.Why))
		}
		b.WriteString("| Value | Now | Before | Change | Read |\n|---|--:|--:|--:|---|\n")
		for _, s := range v.Values {
			before, read := s.before(from), "never"
			if s.Value != "" {
				read = words.Moment(s.At)
			}
			if s.Value != "" && s.At.Before(from) {
				read += ", **before this period**"
			}
			if before.Value != "" {
				read += "; before: " + words.Moment(before.At)
			}
			fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", shown(s.Name), shown(string(s.Value)), shown(string(before.Value)), change(before.Value, s.Value), read)
		}
	}
	return b.String()
}

// before gives the reading nearest to a time, other than the latest.
func (s Series) before(t time.Time) (nearest Point) {
	for i, p := range s.Points[:max(len(s.Points)-1, 0)] {
		if s.At.After(t) && (i == 0 || p.At.Sub(t).Abs() <= nearest.At.Sub(t).Abs()) {
			nearest = p
		}
	}
	return nearest
}

func change(before, now Value) string {
	a, b := decimal(string(before)), decimal(string(now))
	switch {
	case before == "":
		return ""
	case before == now:
		return "none"
	case a == nil || b == nil:
		return "changed"
	}
	difference := new(big.Rat).Sub(b, a)
	text := string(exact(difference))
	if difference.Sign() > 0 {
		text = "+" + text
	}
	if a.Sign() > 0 { // a share of nothing, or of a debt, means nothing
		share, _ := difference.Quo(difference, a).Float64()
		text += fmt.Sprintf(" (%+.1f%%)", 100*share)
	}
	return text
}

// shown returns the start of a text, as Markdown.
func shown(text string) string { return markdown.Escape(words.Line(text, 300)) }
