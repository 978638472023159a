package mcp

import (
	"cmp"
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/harness/conversation"
)

// refusal returns an error as the command line would, with a hint that fits this call.
func (c *call) refusal(err error) view.Refused {
	r := view.RefusedBy(err)
	r.Output = c.output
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

// result returns a tool's answer, or its refusal as a tool error that the model can read.
func (c *call) result(value any, failure error) (*sdk.CallToolResult, error) {
	if failure != nil {
		value = c.refusal(failure)
	}
	data, err := view.AnswerJSON(failure == nil, value)
	if err != nil {
		return nil, err
	}
	return &sdk.CallToolResult{
		IsError: failure != nil, Content: []sdk.Content{&sdk.TextContent{Text: string(data)}}, StructuredContent: json.RawMessage(data),
	}, nil
}

// move makes a move on the goal that the selector chooses.
func (c *call) move(ctx context.Context, s engine.Selector, r engine.Request) (view.Moved, error) {
	g, err := c.goal(s)
	if err != nil {
		return view.Moved{}, err
	}
	caller := c.caller
	if c.Env.UnderRunner() { // the runner takes its child's turns, and no stop hook does
		caller = conversation.Caller{}
	}
	result, err := caller.Do(ctx, g, r)
	c.output = result.Output
	return view.ShowMove(g, result), err
}
