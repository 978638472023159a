package harness

import (
	"cmp"
	"encoding/json"
)

// Hooks says how a harness talks to "loopx hook".
type Hooks struct {
	// Recognize tells how surely an input is this harness's. It is nil if nothing gives that away.
	Recognize func(in HookInput, getenv func(string) string) Match
	// Copies is how many hooks of ours one stop can fire: the project's, the user's, and
	// any that it takes from another harness's settings.
	Copies int
	// DeafAtClear says that it drops what the start hook answers to a /clear, so that the
	// brief must go with the next prompt.
	DeafAtClear bool
	// Encode returns the reply to an input in the form that the harness reads.
	Encode func(r HookReply, in HookInput, getenv func(string) string) ([]byte, error)
}

// Match is how surely a hook's input comes from a harness.
type Match int

// The degrees of a match.
const (
	NoMatch  Match = iota
	Fallback       // if nothing else tells
	Likely         // unless the hook's command names another
	Certain        // even if it does
)

// HookCaller returns the harness that fired a hook. Named is the one whose settings
// hold the hook, or nil.
func HookCaller(in HookInput, named *Harness, getenv func(string) string) *Harness {
	matching := func(m Match) *Harness {
		return first(func(h *Harness) bool { return h.Hooks.Recognize != nil && h.Hooks.Recognize(in, getenv) == m })
	}
	return cmp.Or(matching(Certain), named, matching(Likely), FromEnv(getenv, false), matching(Fallback))
}

// HookInput is the fields of a hook's input that loopx reads, of all harnesses together.
type HookInput struct {
	SessionID  string `json:"session_id"`
	Cwd        string `json:"cwd"`
	Event      string `json:"hook_event_name"`
	Source     string `json:"source"`
	Mode       string `json:"permission_mode"`
	Transcript string `json:"transcript_path"`
	Continued  bool   `json:"stop_hook_active"`
	Message    string `json:"last_assistant_message"`
	ToolName   string `json:"tool_name"`
	// ToolInput is an object, or in Cursor a string that holds one.
	ToolInput json.RawMessage `json:"tool_input"`

	// Claude Code's.
	// Of this list and of Roots, only the first item is needed.
	Background [1]json.RawMessage `json:"background_tasks"`
	// Codex's.
	TurnID string `json:"turn_id"`
	// Gemini CLI's.
	Response  string `json:"prompt_response"`
	Timestamp string `json:"timestamp"`
	// Cursor's.
	ConversationID string    `json:"conversation_id"`
	GenerationID   string    `json:"generation_id"`
	CursorVersion  string    `json:"cursor_version"`
	Roots          [1]string `json:"workspace_roots"`
	Status         string    `json:"status"`
	LoopCount      int       `json:"loop_count"`
	Command        string    `json:"command"`
}

// HookReply is what a hook has to say. At most one field is set.
type HookReply struct {
	// Context is for the agent at its start, Prompt for its next turn, and Notice for the person.
	Context, Prompt, Notice string
}

// decision is a reply in the form that most harnesses read.
type decision struct {
	Decision string       `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Notice   string       `json:"systemMessage,omitempty"`
	Specific *eventOutput `json:"hookSpecificOutput,omitempty"`
}

type eventOutput struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

func encodeDecision(r HookReply, in HookInput, _ func(string) string) ([]byte, error) {
	reply := decision{Reason: r.Prompt, Notice: r.Notice}
	if r.Prompt != "" {
		reply.Decision = "block"
	}
	if r.Context != "" {
		reply.Specific = &eventOutput{"SessionStart", r.Context}
		if in.Event == "BeforeAgent" {
			reply.Specific.Event = in.Event
		}
	}
	return json.Marshal(reply)
}
