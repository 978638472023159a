package runcmd

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/turn"
	"loopx/internal/engine/view"
	"loopx/internal/runner"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// progress prints a line for each thing that a run does. On a terminal it also keeps
// a live line below those for each turn under way.
type progress struct {
	app *app.State
	// doubted reports whether a todo has a flag that the owner has yet to see.
	doubted func(goal, todo string) bool
	// named says that there are several actors, so each line says whose it is, and allGoals likewise of goals.
	named, allGoals, live bool
	// hangUp is called when no one can read any more.
	hangUp func()

	mu    sync.Mutex
	turns map[string]*liveTurn
	// drawn is how many live lines are on the screen; redraw is set while there are any.
	drawn  int
	redraw *time.Timer
}

type liveTurn struct {
	todo, said string
	began      time.Time
}

// startProgress returns a run's listener, and what to call once the run has ended.
func startProgress(a *app.State, o runner.Options, hangUp func()) (tell func(runner.Event), stop func()) {
	p := &progress{
		app: a, named: o.Parallel > 0 || len(o.Agents) > 1, allGoals: o.GoalID == "", live: a.Screen && a.Getenv("TERM") != "dumb",
		hangUp: hangUp, turns: map[string]*liveTurn{},
	}
	p.doubted = func(goal, todo string) bool {
		g, err := a.Project.Goal(engine.Selector{ID: goal})
		if err != nil {
			return false
		}
		doubted, _ := engine.Read(g, func(tx *kernel.Tx) (bool, error) { // it only chooses a mark
			t, err := tx.FindTodo(todo)
			return err == nil && view.TipsOf(g, tx).Flagged(t).Doubted(), err
		})
		return doubted
	}
	return p.tell, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		clear(p.turns)
		p.draw("")
	}
}

func (p *progress) tell(e runner.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	out := p.app.NewPage()
	line := func(mark page.Cell, text string) {
		if p.named && e.Agent != "" {
			text = e.Agent + ": " + text
		}
		if p.allGoals && e.Goal != "" {
			text = "[" + e.Goal + "] " + text
		}
		out.Cells(page.Paint(page.Dim, time.Now().Format(time.TimeOnly)), mark, page.Plain(text))
	}
	switch e.Kind {
	case runner.Working:
		if t := p.turns[e.Agent]; t != nil && e.Text != "" {
			t.said = string(e.Action) + " " + e.Text
		}
		return
	case runner.Began:
		p.turns[e.Agent] = &liveTurn{todo: e.Todo, began: time.Now()}
		line(page.Paint(page.Cyan, "▸"), e.Todo+": "+page.OneLine(e.Text))
	case runner.Ended:
		delete(p.turns, e.Agent)
		mark := outcomeMark(e.Turn.Outcome)
		if e.Turn.Outcome == turn.Done && p.doubted(e.Goal, e.Turn.TodoID) {
			mark = page.Paint(page.Yellow, "!")
		}
		line(mark, e.Turn.Summary+amounts(e.Turn.Tokens, e.Turn.Cost))
		for _, note := range e.Turn.Notes {
			line(page.Paint(page.Yellow, "!"), note)
		}
	case runner.Sleeps:
		until := "something changes"
		if !e.Until.IsZero() {
			until = e.Until.Local().Format("Jan 2 15:04:05")
		}
		line(page.Paint(page.Dim, "…"), "waiting until "+until+". "+e.Text)
	case runner.Did:
		line(page.Paint(page.Green, "✓"), e.Text)
	case runner.Problem:
		line(page.Paint(page.Yellow, "!"), e.Text)
	}
	p.draw(out.String())
}

func outcomeMark(o turn.Outcome) page.Cell {
	switch o {
	case turn.Done, turn.Progress:
		return page.Paint(page.Green, "✓")
	case turn.Failed, turn.TimedOut:
		return page.Paint(page.Red, "✗")
	}
	return page.Paint(page.Yellow, "·")
}

// draw prints lasting lines, and under them the live ones in place of the last.
func (p *progress) draw(lasting string) {
	if p.drawn > 0 {
		lasting = fmt.Sprintf("\x1b[%dA\r\x1b[J", p.drawn) + lasting
	}
	out := p.app.NewPage()
	if p.redraw != nil {
		p.redraw.Stop()
	}
	if p.live && len(p.turns) > 0 {
		width, height, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil || width == 0 {
			width, height = 80, 24
		}
		agents := slices.Sorted(maps.Keys(p.turns))
		p.drawn = min(len(agents), max(height-1, 1))
		for _, agent := range agents[:p.drawn] {
			t := p.turns[agent]
			// No character is wider than its bytes, so the line cannot wrap.
			out.Cells(page.Paint(page.Dim, words.Line(fmt.Sprintf("%s on %s, %s: %s", agent, t.todo, time.Since(t.began).Round(time.Second), t.said), width-1)))
		}
		p.redraw = time.AfterFunc(time.Second, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.draw("")
		})
	} else {
		p.drawn = 0
	}
	// A run goes on though a disk has no room for its lines.
	if _, err := io.WriteString(p.app.Out, lasting+out.String()); errors.Is(err, syscall.EPIPE) {
		p.hangUp()
	}
}
