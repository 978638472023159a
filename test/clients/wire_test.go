package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// offeredTool is a tool, or a group of them, in any of the formats.
type offeredTool struct {
	Type, Name           string
	Function             struct{ Name string }
	Tools                []offeredTool
	FunctionDeclarations []offeredTool
}

func (o offeredTool) names() (names []string) {
	for _, inner := range o.Tools {
		names = append(names, o.Name+"/"+inner.Name)
	}
	for _, inner := range o.FunctionDeclarations {
		names = append(names, inner.Name)
	}
	if names == nil {
		return []string{cmp.Or(o.Name, o.Function.Name, o.Type)}
	}
	return names
}

func readRequest(body []byte) (request, error) {
	var sent struct {
		Tools                     []offeredTool
		Messages, Input, Contents []any
	}
	err := json.Unmarshal(body, &sent)
	r := request{body: body}
	for _, offered := range sent.Tools {
		r.tools = append(r.tools, offered.names()...)
	}
	r.talk = r.readTalk(slices.Concat(sent.Messages, sent.Input, sent.Contents))
	return r, err
}

// readTalk returns the texts in a part of a conversation, a line or more each, and notes the results of tools.
func (r *request) readTalk(part any) string {
	var text strings.Builder
	switch part := part.(type) {
	case string:
		return part + "\n"
	case []any:
		for _, item := range part {
			text.WriteString(r.readTalk(item))
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(part)) {
			if !slices.Contains([]string{"type", "role", "id", "call_id", "tool_use_id", "tool_call_id", "cache_control"}, key) {
				text.WriteString(r.readTalk(part[key]))
			}
		}
		kind, _ := part["type"].(string)
		if kind == "tool_result" || strings.HasSuffix(kind, "_call_output") || part["role"] == "tool" || part["functionResponse"] != nil {
			r.results = append(r.results, text.String())
		}
	}
	return text.String()
}

// answer is words, or a call if it names a tool.
type answer struct {
	id, text, tool string
	args           object
}

// answerIDs numbers the answers of all models, since clients merge those that share an id.
var answerIDs atomic.Int64

// formatOf returns what makes the events of an answer in the format of a path, or nil.
func formatOf(path string) func(answer) []object {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return messagesEvents
	case strings.HasSuffix(path, "/responses"):
		return responsesEvents
	case strings.HasSuffix(path, "/chat/completions"):
		return chatEvents
	case strings.HasSuffix(path, "enerateContent"):
		return geminiEvents
	}
	return nil
}

// writeEvents writes server-sent events. A nil one is the end mark of Chat Completions.
func writeEvents(w io.Writer, events []object) {
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		if event == nil {
			fmt.Fprint(w, "data: [DONE]\n\n")
		} else {
			fmt.Fprintf(w, "data: %s\n\n", encode(event))
		}
	}
}

func messagesEvents(a answer) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": a.text}, "end_turn"
	if a.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": string(encode(a.args))}
		stop = "tool_use"
	}
	usage := object{"input_tokens": inputTokens - cachedTokens, "cache_read_input_tokens": cachedTokens, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": claudeModel, "content": []object{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": outputTokens}},
		{"type": "message_stop"},
	}
}

func responsesEvents(a answer) []object {
	item := object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": []object{{"type": "output_text", "text": a.text}}}
	if a.tool != "" {
		item = object{"type": "function_call", "call_id": "call_" + a.id, "name": a.tool, "arguments": string(encode(a.args))}
		if space, name, found := strings.Cut(a.tool, "/"); found {
			item["namespace"], item["name"] = space, name
		}
	}
	usage := object{
		"input_tokens": inputTokens, "input_tokens_details": object{"cached_tokens": cachedTokens},
		"output_tokens": outputTokens, "total_tokens": answerTokens,
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + a.id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": "resp_" + a.id, "usage": usage}},
	}
}

func chatEvents(a answer) []object {
	delta, finish := object{"role": "assistant", "content": a.text}, "stop"
	if a.tool != "" {
		function := object{"name": a.tool, "arguments": string(encode(a.args))}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": "call_" + a.id, "type": "function", "function": function}}}
		finish = "tool_calls"
	}
	usage := object{
		"prompt_tokens": inputTokens, "prompt_tokens_details": object{"cached_tokens": cachedTokens},
		"completion_tokens": outputTokens, "total_tokens": answerTokens,
	}
	return []object{
		{"id": a.id, "choices": []object{{"index": 0, "delta": delta}}},
		{"id": a.id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}, "usage": usage},
		nil,
	}
}

func geminiEvents(a answer) []object {
	part := object{"text": a.text}
	if a.tool != "" {
		part = object{"functionCall": object{"name": a.tool, "args": a.args}}
	}
	return []object{{
		"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": inputTokens, "cachedContentTokenCount": cachedTokens,
			"candidatesTokenCount": outputTokens, "totalTokenCount": answerTokens,
		},
	}}
}
