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

// input is what a harness tells a hook, and reply what the hook answers.
type (
	input harness.HookInput
	reply = harness.HookReply
)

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
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](o.err); ok && mismatch.Field != "" {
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

// dir returns where the agent works. Cursor starts a user's hooks somewhere else.
func (in input) dir() string {
	return cmp.Or(in.Roots[0], in.Cwd, ".")
}

// isSwitch reports whether a running harness may have moved on to another conversation.
func (in input) isSwitch() bool {
	return in.SessionID != "" && (in.Source == "clear" || in.Source == "resume" || in.Source == "fork")
}

// isClaim reports whether the tool call was a claim, by the command line or by MCP.
func (in input) isClaim() bool {
	call := in.Command + string(in.ToolInput)
	return strings.HasSuffix(in.ToolName, "todo_claim") || strings.Contains(call, "loopx") && strings.Contains(call, "claim")
}

// digest returns a text that is the same for each copy of a hook that one stop fires.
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
