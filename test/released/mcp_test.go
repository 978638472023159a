package released

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/testenv/e2e"
)

// toolCalls is a session that calls every tool. A call with a code must be refused with it.
var toolCalls = []struct{ tool, arguments, code string }{
	{"should_run", `{"goal_id": "none"}`, "not_found"},
	{"todo_review", `{"goal_id": "review", "todo_id": "theirs", "accept": true, "reason": "It reads well"}`, ""},
	{"start_goal", `{"goal_text": "Ship it", "goal_id": "ship", "authority": "Edit only"}`, ""},
	{"todo_add", `{"goal_id": "ship", "text": "Write it", "todo_id": "write", "priority": "P0"}`, ""},
	{"todo_add", `{"goal_id": "ship", "text": "Send it", "todo_id": "send", "after": ["write"]}`, ""},
	{"todo_add", `{"goal_id": "ship"}`, "usage"},
	{"should_run", `{"goal_id": "ship"}`, ""},
	{"todo_claim", `{"goal_id": "ship", "todo_id": "write"}`, ""},
	{"todo_complete", `{}`, "evidence_required"},
	{"todo_update", `{"evidence": "Half of it works", "note": "Slowly"}`, ""},
	{"remember", `{"text": "Keep it short"}`, ""},
	{"message_send", `{"text": "Understood"}`, ""},
	{"gate_add", `{"question": "Which colour?", "options": ["red", "blue"], "blocks": ["send"]}`, ""},
	{"gate_answer", `{"gate_id": "gate_", "answer": "red"}`, ""},
	{"refresh_state", `{}`, ""},
	{"todo_complete", `{"evidence": "All of it works"}`, ""},
	{"spend_slot", `{"goal_id": "ship"}`, ""},
	{"todo_claim", `{"goal_id": "ship", "todo_id": "send"}`, ""},
	{"todo_release", `{"failed": "It bounced"}`, ""},
	{"todo_list", `{"goal_id": "ship", "search": "it"}`, ""},
}

// surveyMCP returns the server's resources, and its tools with their parameters and the keys of their results.
func surveyMCP(t *testing.T) surface {
	s, found := e2e.New(t), surface{}
	s.OK("start-goal", "Review it", "--goal-id", "review")
	s.OK("todo", "add", "Their work", "--todo-id", "theirs", "--review")
	s.As("ann").OK("todo", "complete", "theirs", "--evidence", "Done")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: s.Command("mcp")}, nil)
	must(t, err)
	defer session.Close()

	for resource, err := range session.Resources(t.Context(), nil) {
		must(t, err)
		_, err = session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: resource.URI})
		must(t, err)
		found.add(resource.URI, resource.MIMEType)
	}
	for tool, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		found.add(tool.Name, parameters(t, tool)...)
	}
	for _, call := range toolCalls {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: call.tool, Arguments: json.RawMessage(call.arguments)})
		must(t, err)
		reply := e2e.Result{Stdout: result.Content[0].(*sdk.TextContent).Text}
		if reply.Get("error_code") != call.code || result.IsError != (call.code != "") {
			t.Fatalf("%s %s: want the code %q, got %s", call.tool, call.arguments, call.code, reply.Stdout)
		}
		if json.Valid([]byte(reply.Stdout)) { // a brief is text
			found.addKeys(call.tool, "", decode(t, reply.Stdout))
		}
	}
	return found
}

// parameters returns the facts about a tool's input.
func parameters(t *testing.T, tool *sdk.Tool) (facts []string) {
	var schema jsonschema.Schema
	data, err := json.Marshal(tool.InputSchema)
	must(t, err)
	must(t, json.Unmarshal(data, &schema))
	for name, parameter := range schema.Properties {
		kind := parameter.Type
		if parameter.Items != nil {
			kind += " of " + parameter.Items.Type
		}
		facts = append(facts, "takes "+name+" "+kind)
	}
	for _, name := range schema.Required {
		facts = append(facts, "requires "+name)
	}
	return facts
}

func TestMCPToolsKeepTheirParametersAndKeys(t *testing.T) {
	t.Parallel()
	today := surveyMCP(t)
	eachRelease(t, func(t *testing.T, r release) {
		promised := r.surface(t, "mcp.txt")
		// Requirements go the other way: one may be dropped, and none added.
		for _, tool := range promised.subjects() {
			for _, fact := range today.facts(tool) {
				if strings.HasPrefix(fact, "requires ") && !promised[tool][fact] {
					t.Errorf("%s now %s", tool, fact)
				}
			}
			for _, fact := range promised.facts(tool) {
				if strings.HasPrefix(fact, "requires ") {
					delete(promised[tool], fact)
				}
			}
		}
		wantKept(t, promised, today)
	})
}
