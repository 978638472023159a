package harness

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

func readOpenCodeEvent(r *Report, line []byte) {
	e := decode[struct {
		Type string
		Part struct {
			Text, Tool, Reason string
			State              struct{ Input json.RawMessage }
			Cost               float64
			Tokens             struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name, Message string
			Status        int
			Data          struct {
				Message    string
				StatusCode int
			}
		}
	}](line)
	switch e.Type {
	case "step_start":
		r.goOn()
	case "text":
		r.Note(Says, e.Part.Text)
	case "tool_use": // it tells of a call only once that has ended
		r.call("", e.Part.Tool, e.Part.State.Input)
	case "step_finish":
		t := e.Part.Tokens
		r.Tokens += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
		r.Cost += e.Part.Cost
		if e.Part.Reason == "stop" && r.Failure == "" { // it has no event for the end of a turn
			r.setEnd("", 0)
		}
	case "error":
		r.setEnd(cmp.Or(e.Error.Message, e.Error.Data.Message, e.Error.Name, "failed"), cmp.Or(e.Error.Status, e.Error.Data.StatusCode))
	}
}

// readOpenCodeLog notices that a request has failed. Unless an event then ends the turn, OpenCode
// is waiting to try again, for as long as the provider has asked. A small request is for a title.
func readOpenCodeLog(r *Report, line string) {
	if r.Ended || !strings.Contains(line, `message="stream error"`) || strings.Contains(line, "small=true") {
		return
	}
	cause := "a request failed"
	if _, rest, found := strings.Cut(line, " error.error="); found {
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			cause, _ = strconv.Unquote(quoted) // it was just read as that
		}
	}
	r.fail(strings.TrimPrefix(cause, "AI_APICallError: "), 0)
	r.Waits = true
}
