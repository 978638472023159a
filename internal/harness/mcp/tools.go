package mcp

import (
	"cmp"
	"context"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/report/projects"
	"loopx/kernel"
)

// tools is all that an agent needs for the loop, and no move that is the owner's.
// The list sits in the agent's context throughout, so every word in it must earn its place.
func tools() []tool {
	return []tool{
		readTool("refresh-state", "The brief: objective, answers, todo in hand, evidence, what to do next.", brief),
		readTool("quota should-run", "May the loop continue, and with which todo?", shouldRun),
		readTool("todo list", "List todos, unfinished first.", listTodos),
		readTool("todo diff", "A todo's change, as a patch.", diff),
		writeTool("start-goal", "Start a goal. Its first todo is to plan it.", startGoal),
		writeTool("todo add", "Add a step that fits one turn.", addTodo),
		writeTool("todo claim", "Take a todo, by default the next, and open a turn.", claim),
		commandTool("todo update", "Write back progress. Changed files and commits are recorded by themselves.", update),
		commandTool("todo complete", "Finish the todo in hand. Needs evidence or changed files; its verify command must pass.", complete),
		writeTool("todo release", "Give the todo back. Without failed, you leave the goal.", release),
		commandTool("todo review", "Accept another's work, or send it back with a reason.", review),
		writeTool("gate add", "Ask a person a concrete question. Without blocks it blocks the whole goal.", addGate),
		writeTool("gate answer", "Relay the person's own answer to a question.", answerGate),
		writeTool("quota spend-slot", "End your turn.", spendSlot),
		writeTool("remember", "Keep a lesson in every later brief.", remember),
		writeTool("message send", "Reply to the owner's message.", sendMessage),
	}
}

type onGoal struct {
	GoalID string `json:"goal_id,omitempty"`
}

func (g onGoal) selector() engine.Selector { return engine.Selector{ID: g.GoalID} }

type onTodo struct {
	onGoal
	TodoID string `json:"todo_id,omitempty"`
}

// todo returns the todo that a move is about, and the fence that a runner gave for it.
func (c *call) todo(in onTodo) (s engine.Selector, fence int) {
	s = engine.Selector{ID: in.GoalID, Todo: c.Env.Todo(in.TodoID)}
	return s, c.Env.Fence(s.Todo)
}

// writeBack is the evidence that a tool takes.
type writeBack struct {
	onTodo
	Evidence string   `json:"evidence,omitempty" jsonschema:"What you saw"`
	Files    []string `json:"files,omitempty"`
	Run      string   `json:"run,omitempty" jsonschema:"Command to run, if the owner allows"`
	Note     string   `json:"note,omitempty"`
}

func optional(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

func (w writeBack) report() kernel.Report {
	return kernel.Report{Note: w.Note, Texts: optional(w.Evidence)}
}

func (w writeBack) request(move kernel.Move) engine.Request {
	return engine.Request{Move: move, Files: w.Files, Runs: optional(w.Run)}
}

func brief(ctx context.Context, c *call, in onGoal) (view.Brief, error) {
	g, err := c.goal(in.selector())
	if err != nil {
		return view.Brief{}, err
	}
	return view.ReadBrief(ctx, g)
}

func shouldRun(ctx context.Context, c *call, in onGoal) (view.Decision, error) {
	g, err := c.goal(in.selector())
	if err != nil {
		return view.Decision{}, err
	}
	return view.Decide(ctx, g)
}

// listedTodos bounds a list; a search finds the rest.
const listedTodos = 20

func listTodos(_ context.Context, c *call, in struct {
	onGoal
	Search string `json:"search,omitempty"`
}) (view.TodoList, error) {
	g, err := c.goal(in.selector())
	if err != nil {
		return view.TodoList{}, err
	}
	return view.ListTodos(g, view.TodoFilter{Search: in.Search, Limit: listedTodos})
}

func startGoal(ctx context.Context, c *call, in struct {
	GoalText string `json:"goal_text"`
	onGoal
	Authority   string   `json:"authority,omitempty" jsonschema:"What the person allowed or forbade"`
	DoneWhen    string   `json:"done_when,omitempty" jsonschema:"Command, if the owner allows"`
	KeepPassing string   `json:"keep_passing,omitempty" jsonschema:"Command, if the owner allows"`
	Protect     []string `json:"protect,omitempty" jsonschema:"Give the word tests, and any file patterns"`
}) (view.Moved, error) {
	p, err := c.open()
	if err != nil {
		return view.Moved{}, err
	}
	g, result, err := p.StartGoal(ctx, engine.Start{Goal: kernel.StartGoal{
		ID: cmp.Or(in.GoalID, c.GoalID), Objective: in.GoalText, Authority: in.Authority, DoneWhen: in.DoneWhen,
		KeepPassing: in.KeepPassing, Protect: in.Protect,
	}})
	c.chosen = g
	if err != nil {
		return view.Moved{}, err
	}
	projects.Open(c.Env).Add(p.Root())
	return view.ShowMove(g, result), nil
}

func addTodo(ctx context.Context, c *call, in struct {
	Text string `json:"text"`
	onTodo
	Priority  string   `json:"priority,omitempty" jsonschema:"P0 (first) to P4"`
	After     []string `json:"after,omitempty" jsonschema:"Todo ids to wait for"`
	Verify    string   `json:"verify,omitempty" jsonschema:"Command, if the owner allows"`
	MayChange []string `json:"may_change,omitempty" jsonschema:"Test files it may alter"`
}) (view.Moved, error) {
	todo := kernel.NewTodo{ID: in.TodoID, Text: in.Text, Priority: kernel.Priority(strings.ToUpper(in.Priority)), After: in.After, Verify: in.Verify, MayChange: in.MayChange}
	return c.move(ctx, engine.Selector{ID: in.GoalID, Todo: cmp.Or(in.After...)}, engine.Request{Move: kernel.AddTodos{Todos: []kernel.NewTodo{todo}}})
}

func claim(ctx context.Context, c *call, in struct {
	onTodo
	Resume bool `json:"resume,omitempty" jsonschema:"Take over your earlier run's turn"`
}) (view.Claimed, error) {
	s, fence := c.todo(in.onTodo)
	moved, err := c.move(ctx, s, engine.Request{Move: kernel.Claim{Todo: s.Todo, Resume: in.Resume, Fence: fence}})
	if err != nil {
		return view.Claimed{}, err
	}
	return view.ShowClaim(c.chosen, moved), nil
}

func update(ctx context.Context, c *call, in struct {
	writeBack
	Blocked string `json:"blocked,omitempty" jsonschema:"Why it cannot go on"`
	Waiting string `json:"waiting,omitempty" jsonschema:"How long a job runs, as 2h"`
}) (view.Moved, error) {
	s, fence := c.todo(in.onTodo)
	m := kernel.Update{Todo: s.Todo, Fence: fence, Report: in.report(), Blocked: in.Blocked}
	if in.Waiting != "" {
		if err := m.Waiting.UnmarshalText([]byte(in.Waiting)); err != nil {
			return view.Moved{}, kernel.Refuse(codeUsage, "", "waiting: %v.", err)
		}
	}
	return c.move(ctx, s, in.request(m))
}

func complete(ctx context.Context, c *call, in struct {
	writeBack
	NoFollowUp bool `json:"no_follow_up,omitempty" jsonschema:"The goal needs no more todos"`
}) (view.Moved, error) {
	s, fence := c.todo(in.onTodo)
	return c.move(ctx, s, in.request(kernel.Complete{Todo: s.Todo, Fence: fence, Report: in.report(), NoFollowUp: in.NoFollowUp}))
}

func release(ctx context.Context, c *call, in struct {
	onTodo
	Failed string `json:"failed,omitempty" jsonschema:"Why the attempt failed"`
}) (view.Moved, error) {
	s, fence := c.todo(in.onTodo)
	return c.move(ctx, s, engine.Request{Move: kernel.Release{Todo: s.Todo, Fence: fence, Failed: in.Failed}})
}

func review(ctx context.Context, c *call, in struct {
	onTodo
	Accept bool   `json:"accept"`
	Reason string `json:"reason,omitempty"`
}) (view.Moved, error) {
	s, fence := c.todo(in.onTodo)
	m := kernel.ReviewTodo{Todo: s.Todo, Fence: fence, Accept: in.Accept, Reason: in.Reason}
	return c.move(ctx, s, engine.Request{Move: m})
}

func addGate(ctx context.Context, c *call, in struct {
	Question string `json:"question"`
	onGoal
	Options  []string `json:"options,omitempty"`
	Blocks   []string `json:"blocks,omitempty" jsonschema:"Todo ids"`
	Approval bool     `json:"approval,omitempty" jsonschema:"Only the owner can answer"`
}) (view.Moved, error) {
	m := kernel.AddGate{Question: in.Question, Options: in.Options, Blocks: in.Blocks, Approval: in.Approval}
	return c.move(ctx, engine.Selector{ID: in.GoalID, Todo: cmp.Or(in.Blocks...)}, engine.Request{Move: m})
}

func answerGate(ctx context.Context, c *call, in struct {
	GateID string `json:"gate_id"`
	Answer string `json:"answer"`
	Seen   string `json:"seen,omitempty"`
	onGoal
}) (view.Moved, error) {
	return c.move(ctx, engine.Selector{ID: in.GoalID, Gate: in.GateID}, engine.Request{Move: kernel.AnswerGate{Gate: in.GateID, Answer: in.Answer, Seen: in.Seen}})
}

func spendSlot(ctx context.Context, c *call, in onGoal) (view.Moved, error) {
	return c.move(ctx, in.selector(), engine.Request{Move: kernel.EndTurn{}})
}

type textInput struct {
	Text string `json:"text"`
	onGoal
}

func remember(ctx context.Context, c *call, in textInput) (view.Moved, error) {
	return c.move(ctx, in.selector(), engine.Request{Move: kernel.Remember{Text: in.Text}})
}

func sendMessage(ctx context.Context, c *call, in textInput) (view.Moved, error) {
	return c.move(ctx, in.selector(), engine.Request{Move: kernel.SendMessage{Text: in.Text}})
}
