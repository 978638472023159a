package hook

import (
	"context"
	"fmt"
	"strings"
	"time"

	"loopx/internal/conversation"
	"loopx/internal/words"
	"loopx/kernel"
	"loopx/loop"
)

// stop ends the turn of a conversation that is working a goal, and opens the next if
// the decision allows. Every continuation is thus a turn: one that achieves something
// spends quota and one that does not nears a brake, so none goes on for ever.
func (c *call) stop(ctx context.Context) (reply, error) {
	record, w := c.work()
	// The person has interrupted, the model has failed, or the agent may only plan.
	if w == nil || c.input.Status != "" && c.input.Status != "completed" || c.input.Mode == "plan" {
		return reply{}, nil
	}
	unlock, err := record.Lock(ctx)
	if err != nil {
		return reply{}, err
	}
	defer unlock()
	if record, w = c.work(); w == nil {
		return reply{}, nil
	}
	g, err := c.goalOf(w)
	if err != nil {
		return reply{}, err
	}
	defer g.Project().Close()
	was := *w
	if w.Conversation == "" {
		w.Session = c.caller.ID
	}
	r, done, err := c.turnOver(ctx, g, w)
	switch {
	case err != nil:
	case done:
		err = record.Drop()
	case *w != was:
		err = record.Save(w)
	}
	return r, err
}

// copies is how many hooks of ours one stop can fire: the project's and the user's,
// and in Cursor those of Claude Code as well.
func (c *call) copies() int {
	if c.caller.Harness == "cursor" {
		return 4
	}
	return 2
}

// turnOver gives the reply to a stop, and says whether the goal is done with the conversation.
func (c *call) turnOver(ctx context.Context, g *loop.Goal, w *conversation.Work) (r reply, done bool, err error) {
	var open, unreported bool
	err = g.Look(func(tx *kernel.Tx) error {
		turn := tx.Turn()
		open = turn != nil
		unreported = open && !turn.WroteBack && tx.InHand() != nil
		return nil
	})
	stop := c.input.digest()
	again := unreported && stop == w.Stop && w.Repeats+1 < c.copies()
	switch {
	case err != nil:
		return r, false, err
	case again:
		w.Repeats++
	case unreported && len(c.input.Background) > 0:
		return r, false, nil // the harness wakes the agent when its task ends
	case unreported: // whatever it changed is evidence, said or not
		if _, err := g.Apply(ctx, kernel.Update{}); err != nil {
			return r, false, err
		}
	}
	d, err := g.Decide()
	if err != nil {
		return r, false, err
	}
	if !d.ShouldRun {
		if open {
			_, err = g.Apply(ctx, kernel.EndTurn{})
		}
		if d.Reason != w.Told {
			w.Told, r.notice = d.Reason, words.Inert(fmt.Sprintf("loopx: %s Next: %s", d.Reason, d.NextCommand))
		}
		return r, d.Action == kernel.Quiet, err
	}
	if !again {
		if _, err := g.Apply(ctx, kernel.Claim{}); err != nil {
			return r, false, err
		}
		w.Stop, w.Repeats, w.Told, w.ClaimedAt = stop, 0, "", time.Now()
	}
	r.prompt, err = prompt(ctx, g)
	return r, false, err
}

// prompt tells the agent of the turn that was opened for it. It is shorter than the
// brief, since the conversation has the rest.
func prompt(ctx context.Context, g *loop.Goal) (string, error) {
	t, err := g.Todo(ctx, "", 1)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.ReplaceAll(words.Inert(fmt.Sprintf(format, args...)), "\n", "\n    ") + "\n")
	}
	line("loopx: the goal goes on, and %s is claimed for you: %s", t.TodoID, words.Cut(t.Text, 1000))
	if t.Verify != "" {
		line("Verify: %s", words.Cut(t.Verify, 300))
	}
	if t.Attempts.Idle > 0 {
		line("%s on it achieved nothing. Change the approach, split it, or ask.", words.Count(t.Attempts.Idle, "turn"))
	}
	line("Do the work, then `%s`, or `todo update` if it is unfinished. For answers and lessons: `%s`.",
		g.Command("loopx todo complete"), g.Command("loopx refresh-state"))
	line("If only a person can decide: `loopx gate add QUESTION`. If the person told you to stop, or turned to something else: `%s`.",
		g.Command("loopx todo release"))
	return out.String(), nil
}
