package mcp

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// codeUsage refuses arguments that do not fit a tool, as the command line refuses bad flags.
const codeUsage kernel.Code = "usage"

// tool is one command of the command line, as a tool.
type tool struct {
	about *sdk.Tool
	run   func(ctx context.Context, c *call, arguments json.RawMessage) (any, error)
}

// readTool makes a tool that changes nothing.
func readTool[In, Out any](command, description string, run func(context.Context, *call, In) (Out, error)) tool {
	t := writeTool(command, description, run)
	t.about.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	return t
}

// commandTool makes a tool whose move may run a command, which can do anything.
func commandTool[In, Out any](command, description string, run func(context.Context, *call, In) (Out, error)) tool {
	t := writeTool(command, description, run)
	t.about.Annotations = moveHints(true)
	return t
}

func moveHints(runsCommands bool) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{DestructiveHint: &runsCommands, OpenWorldHint: &runsCommands}
}

// writeTool makes a tool whose move only adds to the goal's history. Its input is checked
// here rather than by the SDK, so that a slip is a refusal like any other.
func writeTool[In, Out any](command, description string, run func(context.Context, *call, In) (Out, error)) tool {
	schema, resolved := schemaOf[In]()
	name := strings.NewReplacer("quota ", "", " ", "_", "-", "_").Replace(command)
	about := &sdk.Tool{Name: name, Description: description, InputSchema: schema, Annotations: moveHints(false)}
	return tool{about, func(ctx context.Context, c *call, arguments json.RawMessage) (any, error) {
		c.command = "loopx " + command
		var in In
		if err := decode(arguments, resolved, &in); err != nil {
			return nil, kernel.Refuse(codeUsage, "", "The arguments do not fit %s: %s.", name, words.Line(err.Error(), 300))
		}
		return run(ctx, c, in)
	}}
}

// schemaOf describes a struct in the plain subset that every model's API takes.
func schemaOf[In any]() (*jsonschema.Schema, *jsonschema.Resolved) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err) // the types are this package's own
	}
	for _, property := range schema.Properties {
		if property.Items != nil {
			property.Type, property.Types = "array", nil
		}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	return schema, resolved
}

// decode checks the arguments and stores them. A null is an argument left out.
func decode[In any](arguments json.RawMessage, schema *jsonschema.Resolved, in *In) error {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	var given map[string]any
	if err := json.Unmarshal(arguments, &given); err != nil {
		return err
	}
	present := map[string]any{}
	for name, value := range given {
		if value != nil {
			present[name] = value
		}
	}
	if err := schema.Validate(present); err != nil {
		return err
	}
	return json.Unmarshal(arguments, in)
}
