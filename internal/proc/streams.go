package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// linger is how long output is awaited after the command has exited,
	// while something that it started keeps the pipe open.
	linger = 100 * time.Millisecond

	// pipeCapacity is the most that a pipe can hold.
	pipeCapacity = 1 << 20
)

// streams carries a command's input and output. os/exec would do the copying,
// but its Wait also waits for a Stdin that blocks, and its WaitDelay drops
// output that a slow writer has not yet taken.
type streams struct {
	theirs  []*os.File // the command's ends of the pipes
	outputs []output
	input   *os.File // nil unless stdin has to be copied
	stdin   io.Reader

	readers sync.WaitGroup
	mu      sync.Mutex // guards kept and the outputs' copies
	kept    *clip
}

type output struct {
	pipe *os.File
	also io.Writer // may be nil
}

// connect gives cmd its standard streams. Call start or close next.
func connect(cmd *exec.Cmd, spec Spec, kept *clip) (*streams, error) {
	s := &streams{kept: kept, stdin: spec.Stdin}
	copies := []io.Writer{spec.Stdout, spec.Stderr}
	if spec.Stdout == nil && spec.Stderr == nil {
		copies = copies[:1] // one pipe for both keeps their exact order
	}
	for _, also := range copies {
		r, w, err := os.Pipe()
		if err != nil {
			s.close()
			return nil, err
		}
		s.outputs = append(s.outputs, output{r, also})
		s.theirs = append(s.theirs, w)
	}
	cmd.Stdout = s.theirs[0]
	cmd.Stderr = s.theirs[len(s.theirs)-1]

	if file, ok := spec.Stdin.(*os.File); ok {
		cmd.Stdin = file
	} else if spec.Stdin != nil {
		r, w, err := os.Pipe()
		if err != nil {
			s.close()
			return nil, err
		}
		cmd.Stdin = r
		s.input = w
		s.theirs = append(s.theirs, r)
	}
	return s, nil
}

// start begins copying, once the command holds its ends of the pipes.
func (s *streams) start() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
	s.theirs = nil
	for _, out := range s.outputs {
		s.readers.Go(func() { s.read(out) })
	}
	if s.input != nil {
		go func() {
			_, _ = io.Copy(s.input, s.stdin) // a command need not read its input
			_ = s.input.Close()
		}()
	}
}

// finish collects the last output of a command that has exited.
func (s *streams) finish() {
	for _, out := range s.outputs {
		_ = out.pipe.SetReadDeadline(time.Now().Add(linger))
	}
	s.readers.Wait()
	s.close()
}

func (s *streams) close() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
	for _, out := range s.outputs {
		_ = out.pipe.Close()
	}
	if s.input != nil {
		_ = s.input.Close()
	}
}

func (s *streams) read(out output) {
	buf := make([]byte, 32<<10)
	for {
		n, err := out.pipe.Read(buf)
		s.deliver(out, buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.drain(out, buf)
		}
		if err != nil {
			return
		}
	}
}

// drain takes what already lies in a pipe, without waiting for more.
func (s *streams) drain(out output, buf []byte) {
	raw, err := out.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for taken := 0; taken < pipeCapacity; {
			n, _ := syscall.Read(int(fd), buf) // os.Pipe made it non-blocking
			if n <= 0 {
				return
			}
			s.deliver(out, buf[:n])
			taken += n
		}
	})
}

func (s *streams) deliver(out output, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept.add(data)
	if out.also != nil && len(data) > 0 {
		_, _ = out.also.Write(data)
	}
}
