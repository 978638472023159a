package mcp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// maxLine bounds one message, far above the largest text that a move takes.
	maxLine = 8 << 20
	// lastAnswers is how long a server whose input has ended waits for calls under way.
	lastAnswers = 10 * time.Second
)

// stdio stands between the client and the SDK, which would end the session at the
// first line that is no message, and drop the calls under way when the input ends.
type stdio struct {
	*io.PipeReader

	mu  sync.Mutex
	out io.Writer
	// waiting has the calls that are not answered yet, each closed with its answer.
	waiting map[jsonrpc.ID]chan struct{}
}

func newStdio(in io.Reader, out io.Writer) *stdio {
	r, w := io.Pipe()
	s := &stdio{PipeReader: r, out: out, waiting: map[jsonrpc.ID]chan struct{}{}}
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
		message, err := jsonrpc.DecodeMessage(line)
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			s.mu.Lock()
			s.waiting[request.ID] = make(chan struct{})
			s.mu.Unlock()
		}
		if err == nil {
			_, err = fmt.Fprintf(to, "%s\n", line)
		} else {
			_, err = fmt.Fprintf(s, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"Each line must be one JSON-RPC message."}}`+"\n", jsonrpc.CodeParseError)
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

// Write sends one whole message.
func (s *stdio) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.out.Write(data)
	message, _ := jsonrpc.DecodeMessage(data) // what cannot be read answers no call
	if response, ok := message.(*jsonrpc.Response); ok && s.waiting[response.ID] != nil {
		close(s.waiting[response.ID])
		delete(s.waiting, response.ID)
	}
	return n, err
}

func (s *stdio) drain() {
	s.mu.Lock()
	calls := slices.Collect(maps.Values(s.waiting))
	s.mu.Unlock()
	deadline := time.After(lastAnswers)
	for _, answered := range calls {
		select {
		case <-answered:
		case <-deadline:
			return
		}
	}
}
