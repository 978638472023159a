// Package hook answers the events that a harness reports: it gives the brief when a
// conversation starts, and at a stop continues the one that is working a goal.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/git/gitdb"
	"loopx/internal/harness"
	"loopx/internal/harness/conversation"
)

// Call is one firing of a hook.
type Call struct {
	// Event is start, prompt, stop or tool, or the harness's own name for one of them.
	Event string
	// Harness is the one whose settings hold the hook. If empty, it is told from the input.
	Harness string
	// Dir, AgentID and GoalID stand in for what the input and the environment say.
	Dir, AgentID, GoalID string
	Env                  conversation.Env
	In                   io.Reader
}

// call is a Call whose input has been read.
type call struct {
	Call
	input input
	// from is the harness that fired it.
	from   *harness.Harness
	caller conversation.Caller
	repo   *gitdb.Repo
}

// Answer returns what to print, which is nothing where the hook has nothing to say.
// It moves the process into the goal's worktree, so that the commands in its answer
// are the same wherever it was started.
func (c Call) Answer(ctx context.Context) ([]byte, error) {
	handle, err := handlerOf(c.Event)
	named := harness.Find(c.Harness)
	if c.Harness != "" && named == nil {
		err = fmt.Errorf("there is no harness %q", c.Harness)
	}
	if err != nil || c.Env.UnderRunner() {
		return nil, err
	}
	in, err := readInput(ctx, c.In)
	if err != nil {
		return nil, err
	}
	from := harness.HookCaller(harness.HookInput(in), named, c.Env.Get)
	firing := call{Call: c, input: in, from: from, caller: conversation.Caller{
		Harness: from.Name, ID: cmp.Or(in.ConversationID, in.SessionID), Name: c.Env.Get("LOOPX_AGENT_ID"),
	}}
	if from.Conversation.Switches && in.isSwitch() {
		_ = c.Env.NoteSwitch(firing.caller.ID) // the brief matters more
	}
	firing.repo, err = gitdb.Discover(cmp.Or(c.Dir, in.dir()), c.Env)
	if errors.Is(err, gitdb.ErrNotRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer firing.repo.Close()
	r, err := handle(&firing, ctx)
	if err != nil || r == (reply{}) {
		return nil, err
	}
	data, err := cmp.Or(named, from).Hooks.Encode(r, harness.HookInput(in), c.Env.Get)
	return append(data, '\n'), err
}

func handlerOf(event string) (func(*call, context.Context) (reply, error), error) {
	switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(event)) {
	case "start", "sessionstart":
		return (*call).start, nil
	case "prompt", "beforeagent":
		return (*call).prompt, nil
	case "stop", "afteragent":
		return (*call).stop, nil
	case "tool", "aftertool":
		return (*call).tool, nil
	}
	return nil, fmt.Errorf("there is no event %q: the events are start, prompt, stop and tool", event)
}

// loadWork finds what this conversation is at, or returns nil. A claim made with no
// conversation id belongs to the session that the tool hook saw making it.
func (c *call) loadWork() (conversation.Record, *conversation.Work) {
	if c.caller.ID == "" {
		return conversation.Record{}, nil
	}
	own, nameless := c.caller.RecordIn(c.repo), c.namelessRecord()
	w, other := own.Load(), nameless.Load()
	if other != nil && cmp.Or(other.Session, c.caller.ID) == c.caller.ID && (w == nil || other.ClaimedAt.After(w.ClaimedAt)) {
		return nameless, other
	}
	return own, w
}

func (c *call) namelessRecord() conversation.Record {
	caller := c.caller
	caller.ID = ""
	return caller.RecordIn(c.repo)
}

// tool follows a tool call in a harness that does not tell its tools which
// conversation they serve. If that call was a claim, it is this conversation's.
func (c *call) tool(context.Context) (reply, error) {
	r := c.namelessRecord()
	w := r.Load()
	if w == nil || w.Session != "" || !c.input.isClaim() {
		return reply{}, nil
	}
	w.Session = c.caller.ID
	return reply{}, r.Save(w)
}

func (c *call) open(dir, agent, id string) (*engine.Project, error) {
	if err := os.Chdir(dir); err != nil {
		return nil, err
	}
	options := c.Env.Options("", agent, id)
	if agent != cmp.Or(c.caller.Name, c.caller.Harness) {
		options.AgentID = agent // the agent has to type it, so commands show it
	}
	return wiring.Open(options)
}

// openGoal opens the goal as the worker that made the claim.
func (c *call) openGoal(w *conversation.Work) (*engine.Goal, error) {
	p, err := c.open(w.Dir, w.AgentID, w.Conversation)
	if err != nil {
		return nil, err
	}
	g, err := p.Goal(engine.Selector{ID: w.GoalID})
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return g, nil
}
