package harness

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

type codexItem struct {
	ID, Type, Text, Command, Server, Tool, Query string
	Arguments                                    json.RawMessage
	Changes                                      []struct{ Path string }
}

func readCodexEvent(r *Report, line []byte) {
	e := decode[struct {
		Type, Message string
		Item          codexItem
		Error         struct{ Message string }
		Usage         struct {
			Input  int64 `json:"input_tokens"` // with those that were cached
			Output int64 `json:"output_tokens"`
		}
	}](line)
	switch e.Type {
	case "item.started", "item.completed":
		if _, started := r.calls[e.Item.ID]; !started {
			r.readCodexItem(e.Item)
		}
		if e.Type == "item.started" && e.Item.Type != "agent_message" {
			r.begin(e.Item.ID, Call{Tool: e.Item.Type})
		}
	case "error": // it may be about a retry
		r.fail(e.Message, codexStatus(e.Message))
		r.Waits = strings.Contains(e.Message, "waiting for network")
	case "turn.completed":
		r.Tokens += e.Usage.Input + e.Usage.Output
		r.setEnd("", 0)
	case "turn.failed":
		r.setEnd(cmp.Or(e.Error.Message, "failed"), codexStatus(e.Error.Message))
	}
}

func (r *Report) readCodexItem(item codexItem) {
	if item.Type == "error" { // a warning
		return
	}
	r.goOn()
	switch item.Type {
	case "agent_message":
		r.say(item.Text)
	case "command_execution":
		r.Note(Runs, withoutShell(item.Command))
	case "file_change":
		for _, change := range item.Changes {
			r.Note(Edits, change.Path)
		}
	case "mcp_tool_call":
		r.call("", item.Server+" "+item.Tool, item.Arguments)
	case "web_search":
		r.Note(Calls, "web_search "+item.Query)
	}
}

// withoutShell returns the line of "bash -lc LINE".
func withoutShell(command string) string {
	if words, err := shell.Fields(command, func(name string) string { return "$" + name }); err == nil && len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return command
}

// codexStatus returns the status behind one of the sentences that Codex prints in its place, or 0.
func codexStatus(message string) int {
	has := func(phrase string) bool { return strings.Contains(message, phrase) }
	switch {
	case has("Quota exceeded. Check your plan"):
		return http.StatusPaymentRequired
	case has("is at capacity"), has("waiting for network"):
		return http.StatusServiceUnavailable
	}
	return 0
}
