package overview

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Level names a level of evidence for people.
func Level(l kernel.Level) string {
	return map[kernel.Level]string{kernel.Verified: "Verified", kernel.Observed: "Seen by loopx", kernel.Asserted: "Only claimed"}[l]
}

// Standing returns the word that stands before an entry of evidence: its level, if it is proof.
func Standing(e view.Evidence) string {
	switch {
	case e.Type == kernel.TypeNote:
		return "Note"
	case e.Earlier:
		return "Earlier"
	}
	return Level(e.Level)
}

// FlagWords names a flag for people.
func FlagWords(name kernel.FlagName) string {
	return cmp.Or(map[kernel.FlagName]string{
		kernel.FlagCheckWeakened: "Weakened check", kernel.FlagRegressed: "Broken check", kernel.FlagOwnTests: "Its own tests",
		kernel.FlagDropped: "Dropped by an agent", kernel.FlagUncommitted: "Not committed", kernel.FlagNoChange: "No file changed",
	}[name], Capital(strings.ReplaceAll(string(name), "_", " ")))
}

// Fact is an entry of evidence in plain words.
type Fact struct {
	// What says which sort of thing Value is, and is empty where that is words.
	What, Value, Detail string
	// Code marks a value that is a command, a path, a commit or an id.
	Code bool
	// Link is where the value leads, if it is a web address.
	Link string
}

// Describe puts evidence in plain words.
func Describe(e view.Evidence) Fact {
	f := Fact{Value: words.Inert(e.Value), Detail: words.Inert(e.Detail), Link: WebLink(e.Value)}
	outcome := "passed"
	if e.Failed {
		outcome = "failed"
	}
	switch e.Type {
	case kernel.TypeCheck, kernel.TypeCommand:
		f.What = Capital(e.Type) + " " + outcome
		f.Code = true
		if e.Detail == "exit 0" {
			f.Detail = ""
		}
	case kernel.TypeFile:
		f.What, f.Code = "File", true
	case kernel.TypeCommit:
		f.What = "Commit"
		f.Code = true
		f.Value = fmt.Sprintf("%.10s", f.Value)
	case kernel.TypeTodos:
		f.What, f.Code = "Added to the plan:", true
	case kernel.TypeText, kernel.TypeNote, kernel.TypeURL:
	default:
		f.What = Capital(words.Inert(e.Type))
	}
	return f
}

// WebLink gives text if all of it is an http or https address, and otherwise "".
func WebLink(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return ""
	}
	return text
}

// Capital starts a word with a capital.
func Capital(word string) string {
	if word == "" || word[0] > unicode.MaxASCII {
		return word
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// Number writes 12345 as "12,345".
func Number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count gives "1 turn" or "1,200 turns".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Turns returns loopx's own words with a slot called a turn, as these reports call it.
func Turns(text string) string {
	return strings.NewReplacer(" slots", " turns", "1 slot spent", "counted", "no slot spent", "not counted").Replace(text)
}

// Dollars writes an amount to the cent, and never shows a cost as nothing.
func Dollars(amount float64) string {
	if amount > 0 && amount < 0.005 {
		return "<$0.01"
	}
	cents := int64(amount*100 + 0.5)
	return fmt.Sprintf("$%s.%02d", Number(cents/100), cents%100)
}

// Span writes a length of time roughly: "3 min", "2 h 10 min", "4 days".
func Span(d time.Duration) string {
	switch minutes := int(d / time.Minute); {
	case minutes < 1:
		return "under a minute"
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	case minutes < 6*60 && minutes%60 > 0:
		return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
	case minutes < 48*60:
		return fmt.Sprintf("%d h", minutes/60)
	}
	return Count(int(d/(24*time.Hour)), "day")
}

// Spend sums up what a goal spent: "$4.20, 12 productive turns, 310,000 tokens, 2 h 10 min of work".
// Its idle turns spent no slot, and are only in the other amounts.
func Spend(t view.Total) string { return spend(t, "productive turn") }

// SpentOn sums up what a todo cost, with all its turns.
func SpentOn(s view.Spent) string {
	return spend(view.Total{Slots: s.Turns, Tokens: s.Tokens, Cost: s.Cost, Seconds: s.Seconds}, "turn")
}

func spend(t view.Total, slot string) string {
	parts := []string{Count(t.Slots, slot)}
	if t.Cost > 0 {
		parts = []string{Dollars(t.Cost), parts[0]}
	}
	if t.Tokens > 0 {
		parts = append(parts, Count(t.Tokens, "token"))
	}
	if t.Seconds >= 60 {
		parts = append(parts, Span(time.Duration(t.Seconds)*time.Second)+" of work")
	}
	if t.Estimated {
		parts[0] = "about " + parts[0]
	}
	return strings.Join(parts, ", ")
}

// Allowance says how the quota stands: "12 of 100 turns, $4.20 of $10.00 per 24h".
func Allowance(q view.Quota) string {
	parts := []string{Number(q.SpentSlots) + " of " + Count(q.AllowedSlots, "turn")}
	if q.AllowedCost > 0 {
		parts = append(parts, Dollars(q.SpentCost)+" of "+Dollars(q.AllowedCost))
	}
	if q.AllowedTokens > 0 {
		parts = append(parts, Number(q.SpentTokens)+" of "+Count(q.AllowedTokens, "token"))
	}
	if q.AllowedSeconds > 0 {
		parts = append(parts, Span(time.Duration(q.SpentSeconds)*time.Second)+" of "+Span(time.Duration(q.AllowedSeconds)*time.Second))
	}
	return strings.Join(parts, ", ") + " " + kernel.Quota{Window: q.Window}.Per()
}
