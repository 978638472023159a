package hook

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"loopx/internal/harness"
	"loopx/internal/harness/conversation"
)

// The bounds on reading the input, which holds the agent's last message or a tool's output.
const (
	maxInput  = 64 << 20
	inputWait = 10 * time.Second
)

// input is the fields that loopx reads, of all harnesses together.
type input struct {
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
	Background []json.RawMessage `json:"background_tasks"`
	// Codex's.
	TurnID string `json:"turn_id"`
	// Gemini CLI's.
	Response  string `json:"prompt_response"`
	Timestamp string `json:"timestamp"`
	// Cursor's.
	ConversationID string   `json:"conversation_id"`
	GenerationID   string   `json:"generation_id"`
	CursorVersion  string   `json:"cursor_version"`
	Roots          []string `json:"workspace_roots"`
	Status         string   `json:"status"`
	LoopCount      int      `json:"loop_count"`
	Command        string   `json:"command"`
}

// readInput reads one object, and does not wait for the input to be closed.
func readInput(ctx context.Context, r io.Reader) (input, error) {
	type outcome struct {
		input
		err error
	}
	read := make(chan outcome, 1)
	go func() {
		var o outcome
		o.err = json.NewDecoder(withoutBOM(io.LimitReader(r, maxInput))).Decode(&o.input)
		// A field whose type a harness has changed is only skipped.
		if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(o.err, &mismatch) && mismatch.Field != "" {
			o.err = nil
		}
		read <- o
	}()
	ctx, cancel := context.WithTimeout(ctx, inputWait)
	defer cancel()
	var o outcome
	select {
	case o = <-read:
	case <-ctx.Done():
		o.err = ctx.Err()
	}
	if o.err != nil {
		return input{}, fmt.Errorf("standard input is not a harness's JSON object: %w", o.err)
	}
	return o.input, nil
}

func withoutBOM(r io.Reader) io.Reader {
	const bom = "\uFEFF"
	buffered := bufio.NewReader(r)
	if first, _ := buffered.Peek(len(bom)); string(first) == bom {
		_, _ = buffered.Discard(len(bom)) // it has been peeked
	}
	return buffered
}

// harness tells who is calling. Cursor also runs the hooks in Claude Code's settings.
func (in input) harness(c Call) string {
	inside, _ := harness.Detect(c.Env.Get, false)
	switch {
	case in.CursorVersion != "":
		return "cursor"
	case c.Harness != "":
		return c.Harness
	case in.ConversationID != "":
		return "cursor"
	case in.TurnID != "":
		return "codex"
	case in.Event == "AfterAgent" || c.Env.Get("GEMINI_SESSION_ID") != "":
		return "gemini"
	}
	return cmp.Or(inside, "claude")
}

// dir is where the agent works. Cursor starts a user's hooks somewhere else.
func (in input) dir() string {
	if len(in.Roots) > 0 {
		return in.Roots[0]
	}
	return cmp.Or(in.Cwd, ".")
}

// switched says that a running harness may have moved on to another conversation.
func (in input) switched() bool {
	return in.SessionID != "" && (in.Source == "clear" || in.Source == "resume" || in.Source == "fork")
}

// claims reports whether the tool call was a claim, by the command line or by MCP.
func (in input) claims() bool {
	call := in.Command + string(in.ToolInput)
	return strings.HasSuffix(in.ToolName, "todo_claim") || strings.Contains(call, "loopx") && strings.Contains(call, "claim")
}

// digest is the same for each copy of a hook that one stop fires.
func (in input) digest() string {
	if in.GenerationID != "" { // the rest differs between Cursor's hooks and Claude Code's
		return conversation.Digest(in.GenerationID, fmt.Sprint(in.LoopCount))
	}
	var written int64
	if info, err := os.Stat(in.Transcript); err == nil {
		written = info.Size()
	}
	return conversation.Digest(in.TurnID, in.Timestamp, in.Message, in.Response, fmt.Sprint(in.Continued, in.LoopCount, written))
}

// reply is what a hook has to say. At most one field is set.
type reply struct {
	// context is for the agent at its start, prompt for its next turn, and notice for the person.
	context, prompt, notice string
}

type (
	claudeReply struct {
		Decision string         `json:"decision,omitempty"`
		Reason   string         `json:"reason,omitempty"`
		Notice   string         `json:"systemMessage,omitempty"`
		Specific *claudeContext `json:"hookSpecificOutput,omitempty"`
	}
	claudeContext struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	cursorReply struct {
		Context  string `json:"additional_context,omitempty"`
		FollowUp string `json:"followup_message,omitempty"`
	}
)

// encode writes the reply for a harness. Codex and Gemini CLI read Claude Code's form.
func (r reply) encode(harness string) ([]byte, error) {
	if harness == "cursor" {
		return json.Marshal(cursorReply{r.context, r.prompt})
	}
	v := claudeReply{Reason: r.prompt, Notice: r.notice}
	if r.prompt != "" {
		v.Decision = "block"
	}
	if r.context != "" {
		v.Specific = &claudeContext{"SessionStart", r.context}
	}
	return json.Marshal(v)
}
