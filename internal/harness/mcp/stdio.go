package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"loopx/internal/text/jsonscan"
)

const (
	// maxLine bounds one message, far above the largest text that a move takes.
	maxLine = 8 << 20
	// maxBatch bounds the messages in a line, and maxCalls those that are answered at once. Later lines wait.
	maxBatch = 1000
	maxCalls = 64
	// lastAnswers is how long a server whose input has ended waits for calls under way.
	lastAnswers = 10 * time.Second
)

// stdio stands between the client and the SDK, which would end the session at the
// first line that is no message, and drop the calls under way when the input ends.
// It takes batches apart too, which one version of the protocol requires a server to accept.
type stdio struct {
	*io.PipeReader

	mu  sync.Mutex
	out io.Writer
	// waiting has the line of each call that is not answered yet.
	waiting map[jsonrpc.ID]*exchange
	// room is signalled when a call is answered.
	room sync.Cond
}

// exchange is one line of the client's: a message, or a batch whose answers go back together.
type exchange struct {
	batch   bool
	open    int // how many of its calls wait
	answers [][]byte
	// answered is closed once they are sent.
	answered chan struct{}
}

func newStdio(in io.Reader, out io.Writer) *stdio {
	r, w := io.Pipe()
	s := &stdio{PipeReader: r, out: out, waiting: map[jsonrpc.ID]*exchange{}}
	s.room.L = &s.mu
	go func() {
		err := s.forward(in, w)
		s.drain()
		_ = w.CloseWithError(err) // it never fails
	}()
	return s
}

// forward passes on each message, and answers any other line with an error.
func (s *stdio) forward(in io.Reader, to io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		s.awaitRoom()
		messages, err := s.receive(line)
		if err == nil && len(messages) > 0 {
			_, err = fmt.Fprintf(to, "%s\n", bytes.Join(messages, []byte("\n")))
		}
		if err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading a message of at most %d MiB: %w", maxLine>>20, err)
	}
	return nil
}

func (s *stdio) awaitRoom() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) >= maxCalls {
		s.room.Wait()
	}
}

// receive returns the messages of a line, and notes which of them wait for an answer.
func (s *stdio) receive(line []byte) (messages [][]byte, err error) {
	var parts []json.RawMessage
	e := &exchange{answered: make(chan struct{})}
	dense := jsonscan.CheckDensity(line)
	e.batch = dense == nil && json.Unmarshal(line, &parts) == nil && len(parts) > 0
	switch {
	case dense != nil:
		e.refuse(jsonrpc.CodeInvalidRequest, "The message is refused, as "+dense.Error()+". Send less at once.")
	case len(parts) > maxBatch:
		e.batch, parts = false, nil
		e.refuse(jsonrpc.CodeInvalidRequest, "A batch holds at most 1,000 messages. Send several.")
	case !e.batch:
		parts = []json.RawMessage{line}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range parts {
		message, err := jsonrpc.DecodeMessage(part)
		request, _ := message.(*jsonrpc.Request)
		switch {
		case err != nil:
			e.refuse(jsonrpc.CodeParseError, "Each line must be one JSON-RPC message, or a batch of them.")
			continue
		case request == nil || !request.IsCall():
		case s.waiting[request.ID] != nil:
			e.refuse(jsonrpc.CodeInvalidRequest, "A call with this id is under way.")
			continue
		default:
			s.waiting[request.ID] = e
			e.open++
		}
		messages = append(messages, part)
	}
	return messages, s.sendIfAnswered(e)
}

func (e *exchange) refuse(code int, why string) {
	e.answers = append(e.answers, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, why))
}

func (s *stdio) sendIfAnswered(e *exchange) error {
	if e.open > 0 || len(e.answers) == 0 {
		return nil
	}
	defer close(e.answered)
	format := "%s\n"
	if e.batch {
		format = "[%s]\n"
	}
	_, err := fmt.Fprintf(s.out, format, bytes.Join(e.answers, []byte(",")))
	return err
}

// Write takes one whole message.
func (s *stdio) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	message, _ := jsonrpc.DecodeMessage(data) // what cannot be read answers no call
	response, ok := message.(*jsonrpc.Response)
	if !ok || s.waiting[response.ID] == nil {
		return s.out.Write(data)
	}
	e := s.waiting[response.ID]
	delete(s.waiting, response.ID)
	s.room.Signal()
	e.open--
	e.answers = append(e.answers, bytes.Clone(bytes.TrimSpace(data)))
	return len(data), s.sendIfAnswered(e)
}

func (s *stdio) drain() {
	s.mu.Lock()
	calls := slices.Collect(maps.Values(s.waiting))
	s.mu.Unlock()
	deadline := time.After(lastAnswers)
	for _, e := range calls {
		select {
		case <-e.answered:
		case <-deadline:
			return
		}
	}
}
