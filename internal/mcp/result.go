package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/engine"
	"loopx/internal/kernel"
	"loopx/internal/redact"
	"loopx/internal/words"
)

// refusal is a no, with the command line's keys.
type refusal struct {
	Code   kernel.Code `json:"error_code"`
	Error  string      `json:"error"`
	Hint   string      `json:"hint"`
	Output string      `json:"output,omitempty"`
}

func (c *call) refusal(err error) refusal {
	no := engine.Explain(err)
	r := refusal{Code: no.Code, Error: redact.Mask(no.Message), Hint: no.Hint, Output: c.output}
	switch {
	case r.Hint == "" && r.Code == engine.CodeUntrusted:
		r.Error += " Where that cannot write, do without the command, or ask the owner to allow it."
		r.Hint = `loopx gate add "Please run: loopx setup --allow-commands"`
	case r.Hint == "":
		r.Hint = cmp.Or(c.command, "loopx") + " --help"
		return r
	}
	if c.chosen != nil {
		r.Hint = c.chosen.Command(r.Hint)
	}
	return r
}

// result gives a tool's answer, or its refusal as a tool error that the model can read.
func (c *call) result(value any, failure error) (*sdk.CallToolResult, error) {
	if failure != nil {
		value = c.refusal(failure)
	}
	data, err := encode(failure == nil, value)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{
		IsError: failure != nil, Content: []sdk.Content{&sdk.TextContent{Text: string(data)}}, StructuredContent: json.RawMessage(data),
	}, nil
}

// moved is what a move did, with the command line's keys.
type moved struct {
	GoalID         string            `json:"goal_id"`
	Changed        bool              `json:"changed"`
	Summary        string            `json:"summary"`
	Notes          []string          `json:"notes,omitempty"`
	Queued         bool              `json:"queued,omitempty"`
	TodoID         string            `json:"todo_id,omitempty"`
	Text           string            `json:"text,omitempty"`
	Status         kernel.Status     `json:"status,omitempty"`
	ClaimedBy      string            `json:"claimed_by,omitempty"`
	Fence          int               `json:"fence,omitempty"`
	LeaseExpiresAt time.Time         `json:"lease_expires_at,omitzero"`
	GateID         string            `json:"gate_id,omitempty"`
	Evidence       []engine.Evidence `json:"evidence,omitempty"`
	Output         string            `json:"output,omitempty"`
}

// shownText is how much of an entry of evidence is echoed.
const shownText = 300

func movedBy(g *engine.Goal, r engine.Result) moved {
	evidence := r.Recorded()
	for i, e := range evidence {
		evidence[i].Value = words.Cut(e.Value, shownText)
	}
	return moved{
		GoalID: g.ID(), Changed: r.Changed, Summary: r.Summary, Notes: r.Notes, Queued: r.Queued, TodoID: r.TodoID, Text: r.Text, Status: r.Status,
		ClaimedBy: r.ClaimedBy, Fence: r.Fence, LeaseExpiresAt: r.LeaseExpiresAt, GateID: r.GateID, Evidence: evidence, Output: r.Output,
	}
}

// move makes a move on the goal that the selector chooses.
func (c *call) move(ctx context.Context, s engine.Selector, r engine.Request) (moved, error) {
	g, err := c.goal(s)
	if err != nil {
		return moved{}, err
	}
	result, err := g.Do(ctx, r)
	if c.output = result.Output; err == nil && !c.Env.UnderRunner() {
		_ = c.caller.Note(g, r.Move, c.Env) // the move stands; without the note a stop is only let go
	}
	return movedBy(g, result), err
}
