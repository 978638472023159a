package packet

import (
	"fmt"
	"time"

	"loopx/internal/report/overview"
	"loopx/kernel"
)

// Period says what the packet covers.
func (p *Packet) Period() string {
	if p.Since.IsZero() {
		return "From the start to " + stamp(p.MadeAt)
	}
	return "From " + stamp(p.Since) + " to " + stamp(p.MadeAt)
}

// Progress says how far the goal is: "3 of 8 todos done".
func (p *Packet) Progress() string {
	text := fmt.Sprintf("%s of %s done", overview.Number(p.Counts[kernel.Done]), overview.Count(p.Counts.Total()-p.Counts[kernel.Superseded], "todo"))
	if p.DoubtfulTodos > 0 {
		text += ", " + overview.Number(p.DoubtfulTodos) + " doubtful"
	}
	return text
}

func stamp(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// group is the finished todos of one level.
type group struct {
	Level          kernel.Level
	Title, Meaning string
	Todos          []Finished
	Omitted        int
}

// groups gives the finished todos by level, leaving out a level that has none.
func (p *Packet) groups() (groups []group) {
	add := func(level kernel.Level, meaning string, todos []Finished, total int) {
		if total > 0 {
			groups = append(groups, group{level, overview.Level(level), meaning, todos, total - len(todos)})
		}
	}
	add(kernel.Verified, "A check or a reviewer other than the one who did the work stands behind it.", p.Verified, p.Finished.Verified)
	add(kernel.Observed, "loopx saw the work happen, and no one else has checked it.", p.Observed, p.Finished.Observed)
	add(kernel.Asserted, "There is only the word of whoever did it.", p.Asserted, p.Finished.Asserted)
	return groups
}

// lines gives the spend as names and values.
func (s Spend) lines() [][2]string {
	return [][2]string{
		{"This period", overview.Spend(s.Period)},
		{"In all", overview.Spend(s.Total)},
		{"Quota", overview.Allowance(s.Quota)},
	}
}
