// Package relay carries questions from a child process to its parent through a
// temporary directory, which a sandbox leaves writable when it forbids sockets.
// A question is a file, and a named pipe is the bell, so a listener costs nothing
// while it waits.
package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	bellName     = "bell"
	answerSuffix = ".answer"
	slowestPoll  = 25 * time.Millisecond
)

// ErrAbsent says that no listener got the question.
var ErrAbsent = errors.New("no one listens")

// Listener answers questions, one at a time.
type Listener struct {
	// Dir is its address.
	Dir  string
	bell *os.File
	done chan struct{}
}

// Listen makes a directory under parent whose name starts with prefix, and answers
// what is asked there until Close.
func Listen(parent, prefix string, answer func(question []byte) []byte) (*Listener, error) {
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	l := &Listener{Dir: dir, done: make(chan struct{})}
	// TMPDIR may lie in a working tree, where these files must not pass for work.
	err = errors.Join(os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600), syscall.Mkfifo(filepath.Join(dir, bellName), 0o600))
	if err == nil {
		l.bell, err = os.OpenFile(filepath.Join(dir, bellName), os.O_RDWR, 0)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	go l.serve(answer)
	return l, nil
}

func (l *Listener) serve(answer func([]byte) []byte) {
	defer close(l.done)
	defer l.bell.Close()
	root, err := os.OpenRoot(l.Dir) // no link that a child makes leads out of it
	if err != nil {
		return
	}
	defer root.Close()
	for rings := bufio.NewScanner(l.bell); rings.Scan() && rings.Text() != ""; {
		name := rings.Text()
		question, err := root.ReadFile(name)
		if err != nil {
			continue
		}
		if root.WriteFile(name, answer(question), 0o600) != nil || root.Rename(name, name+answerSuffix) != nil {
			return // the closed bell tells the asker
		}
	}
}

// Close waits for the answer that is under way, and removes the directory.
func (l *Listener) Close() {
	_, _ = l.bell.WriteString("\n") // it fails only if serving has ended
	<-l.done
	_ = os.RemoveAll(l.Dir)
}

// ringBell writes to the bell, and fails if no one has it open.
func ringBell(dir, text string) error {
	bell, err := os.OpenFile(filepath.Join(dir, bellName), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer bell.Close()
	_, err = bell.WriteString(text)
	return err
}

// Listening reports whether a question to dir would be heard.
func Listening(dir string) bool { return ringBell(dir, "") == nil }

// Ask puts a question to the listener at dir, and waits for the answer.
func Ask(ctx context.Context, dir string, question []byte) ([]byte, error) {
	file, err := os.CreateTemp(dir, "question")
	if err == nil {
		_, err = file.Write(question)
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		err = ringBell(dir, filepath.Base(file.Name())+"\n")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAbsent, err)
	}
	defer os.Remove(file.Name() + answerSuffix)
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, slowestPoll) {
		time.Sleep(pause)
		alive := Listening(dir)
		if answer, err := os.ReadFile(file.Name() + answerSuffix); !errors.Is(err, fs.ErrNotExist) {
			return answer, err
		}
		if !alive {
			return nil, errors.New("the runner ended before it answered")
		}
	}
	return nil, ctx.Err()
}
