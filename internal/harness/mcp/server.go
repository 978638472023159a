// Package mcp serves an agent's moves over the Model Context Protocol. Like the
// command line it parses, makes one call to package engine and renders.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/harness"
	"loopx/internal/harness/conversation"
)

const instructions = "loopx keeps a goal's todos, questions and evidence in git. Begin with refresh_state, or start_goal. " +
	"A turn is should_run, todo_claim, the work, todo_complete or todo_update, then spend_slot. Ask a person with gate_add. " +
	"Hints are command lines: `loopx todo claim X` is the tool todo_claim with todo_id X."

const briefURI = "loopx://brief"

// protocolVersions are those that the tests hold the server to. A newer SDK adds none by itself.
var protocolVersions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// Server is the settings of one stdio server.
type Server struct {
	// Harness names the client, where its environment does not.
	Harness string
	// Dir, AgentID and GoalID are what the flags of the same names say.
	Dir, AgentID, GoalID string
	Env                  conversation.Env
	Version              string
	// ApprovedByHints says that the client was set up to let tools through by their hints
	// alone, and would refuse one that says that it runs commands.
	ApprovedByHints bool

	started time.Time
}

// Serve answers one client until its input ends.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	s.started = time.Now()
	server := sdk.NewServer(&sdk.Implementation{Name: "loopx", Version: s.Version}, &sdk.ServerOptions{
		Instructions: instructions, SupportedProtocolVersions: protocolVersions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}},
	})
	for _, t := range tools() {
		if s.ApprovedByHints && !t.about.Annotations.ReadOnlyHint {
			t.about.Annotations = moveHints(false)
		}
		server.AddTool(t.about, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			c := s.newCall(req.Params.Meta)
			defer c.close()
			defer reportProgress(ctx, req)()
			return c.result(t.run(ctx, c, req.Params.Arguments))
		})
	}
	server.AddResource(&sdk.Resource{
		URI: briefURI, Name: "brief", MIMEType: "text/plain", Description: "What a fresh agent needs to take up the goal.",
	}, s.readBrief)
	streams := newStdio(in, out)
	err := server.Run(ctx, &sdk.IOTransport{Reader: streams, Writer: streams})
	if ctx.Err() != nil {
		return nil // a signal is how clients end a server
	}
	return err
}

func (s Server) readBrief(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	c := s.newCall(req.Params.Meta)
	defer c.close()
	b, err := brief(ctx, c, onGoal{})
	text := b.String()
	if err != nil {
		no := c.refusal(err)
		text = fmt.Sprintf("%s\nNext: %s\n", no.Error, no.Hint)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: briefURI, MIMEType: "text/plain", Text: text}}}, nil
}

// call is one request. Each opens the project afresh, so it sees the owner's latest
// settings, and a repository that was made after the server started.
type call struct {
	Server
	caller conversation.Caller
	// sandbox names the harness, if the call shows that its agent's commands run in its sandbox.
	sandbox string
	project *engine.Project
	chosen  *engine.Goal
	// command is the tool as a command line, and output what a failed check printed.
	command, output string
}

func (s Server) newCall(meta sdk.Meta) *call {
	name, id := s.identify(meta)
	c := &call{Server: s, caller: conversation.Caller{Harness: name, ID: id, Name: s.Env.Get("LOOPX_AGENT_ID")}}
	for _, h := range harness.All() {
		if h.Sandbox.InCall != nil && h.Sandbox.InCall(meta) {
			c.sandbox = h.Name
		}
	}
	return c
}

// identify returns the harness and the conversation that the agent's own shell commands would show.
func (s Server) identify(meta sdk.Meta) (name, id string) {
	inside, id := harness.Detect(s.Env.Get, false)
	name = cmp.Or(s.Harness, inside)
	if s.Env.UnderRunner() { // the worker is the runner, which the environment shows
		return name, ""
	}
	for _, h := range harness.All() {
		key := h.Conversation.MetaKey
		told, _ := meta[key].(string)
		if key != "" && told != "" && (s.Harness == "" || s.Harness == h.Name) {
			return h.Name, told
		}
	}
	if h := harness.Find(name); h != nil && h.Conversation.Switches {
		return name, cmp.Or(s.Env.Switched(s.started), s.Env.Get(h.Conversation.Variable))
	}
	if name != inside { // the environment is another harness's
		return name, ""
	}
	return name, id
}

func (c *call) open() (p *engine.Project, err error) {
	agent := cmp.Or(c.AgentID, c.caller.Name, c.caller.Harness, "mcp")
	options := c.Env.Options(c.Dir, agent, c.caller.ID)
	options.Sandbox = c.sandbox
	c.project, err = wiring.Open(options)
	return c.project, err
}

func (c *call) close() {
	if c.project != nil {
		_ = c.project.Close() // it only releases files that were read
	}
}

// goal chooses the goal that the call is about.
func (c *call) goal(s engine.Selector) (*engine.Goal, error) {
	p, err := c.open()
	if err != nil {
		return nil, err
	}
	s.ID = cmp.Or(s.ID, c.GoalID)
	g, err := p.Goal(s)
	if err != nil {
		return nil, err
	}
	c.chosen = g
	return g, nil
}
