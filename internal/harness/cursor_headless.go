package harness

import (
	"cmp"
	"encoding/json"
	"strings"
)

func readCursorEvent(r *Report, line []byte) {
	e := decode[struct {
		Type, Subtype, Result string
		IsError               bool `json:"is_error"`
		Message               struct{ Content contentBlocks }
		Call                  map[string]struct{ Args json.RawMessage } `json:"tool_call"`
		Usage                 struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int64 }
	}](line)
	switch e.Type {
	case "assistant":
		r.readBlocks(e.Message.Content)
	case "tool_call":
		for key, call := range e.Call {
			if tool, isCall := strings.CutSuffix(key, "ToolCall"); isCall && e.Subtype == "started" {
				r.call("", tool, call.Args)
			}
		}
	case "result":
		u := e.Usage
		r.Tokens = u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
		if e.IsError {
			r.setEnd(cmp.Or(e.Result, e.Subtype, "failed"), 0)
		} else {
			r.setEnd("", 0)
		}
	}
}
