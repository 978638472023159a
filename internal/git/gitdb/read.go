package gitdb

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Blob returns a blob's contents. Like every read of an object, it returns
// [ErrDamaged] if the object is missing or corrupt, and [ErrTooLarge], without
// inflating it, if it is over 128 MiB.
func (r *Repo) Blob(id ID) ([]byte, error) { return r.read(id, kindBlob) }

func (r *Repo) read(id ID, want kind) ([]byte, error) {
	if err := r.readable(); err != nil {
		return nil, err
	}
	if !r.format.algorithm.valid(id) {
		return nil, fmt.Errorf("%q is not a %s object name", id, r.format.algorithm)
	}
	s := search{repo: r, id: id}
	o, ok := r.batches.find(id)
	if !ok {
		o, ok = s.onDisk()
	}
	if !ok {
		// The first look, or git has repacked since the last.
		r.packs.scan()
		o, ok = s.onDisk()
	}
	if !ok && !errors.Is(s.problem, ErrTooLarge) {
		o, ok = s.throughGit()
	}
	switch {
	case ok && o.kind == want:
		return o.data, nil
	case ok:
		return nil, fmt.Errorf("%w: %s is a %s, not a %s", ErrDamaged, id, o.kind, want)
	case s.problem == nil:
		return nil, fmt.Errorf("%w: %s %s is missing", ErrDamaged, want, id)
	case errors.Is(s.problem, ErrTooLarge), errors.Is(s.problem, fs.ErrPermission), errors.Is(s.problem, syscall.EMFILE):
		return nil, fmt.Errorf("%s %s: %w", want, id, s.problem)
	}
	return nil, fmt.Errorf("%w: %s %s cannot be read: %w", ErrDamaged, want, id, s.problem)
}

// search looks for a sound copy of an object, going past copies that are not.
type search struct {
	repo    *Repo
	id      ID
	problem error // the first, other than absence
}

// accept judges the result of reading from one place.
func (s *search) accept(o object, err error, place ...string) bool {
	if err == nil && s.repo.format.algorithm.name(o) != s.id {
		err = errors.New("the contents do not match the name")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	if err != nil && !absent(err) && !errors.Is(err, fs.ErrClosed) {
		s.problem = cmp.Or(s.problem, fmt.Errorf("%s: %w", strings.Join(place, ""), err))
	}
	return err == nil
}

func (s *search) onDisk() (object, bool) {
	packs, alternates := s.repo.packs.known()
	name := s.id.raw()
	for _, p := range packs {
		if o, err := p.read(name); !absent(err) && s.accept(o, err, p.stem, ".pack or its .idx") {
			return o, true
		}
	}
	for _, dir := range append([]string{s.repo.objectDir()}, alternates...) {
		path := loosePath(dir, s.id)
		if o, err := readLoose(path); s.accept(o, err, path) {
			return o, true
		}
	}
	return object{}, false
}

func (s *search) throughGit() (object, bool) {
	o, err := s.repo.catFile(s.id)
	return o, s.accept(o, err, "not on disk")
}

// catFile asks git for an object, and returns fs.ErrNotExist if it has none.
func (r *Repo) catFile(id ID) (object, error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var stderr bytes.Buffer
	cmd := r.Git(ctx, "--no-replace-objects", "cat-file", "--batch")
	cmd.Stdin, cmd.Stderr = strings.NewReader(string(id)+"\n"), &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return object{}, err
	}
	if err := cmd.Start(); err != nil {
		return object{}, errors.New(err.Error()) // whatever is absent, it is not the object
	}
	o, err := readBatchReply(bufio.NewReader(stdout))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		failure := cmd.Wait()
		return object{}, cmp.Or(gitError(cmd, failure, stderr.String()), err)
	}
	stop()
	_ = cmd.Wait() // the reply is all that counts
	return o, err
}

// readBatchReply parses "<id> missing", or "<id> <type> <size>" and contents.
func readBatchReply(reply *bufio.Reader) (object, error) {
	line, err := reply.ReadString('\n')
	if err != nil {
		return object{}, err
	}
	_, header, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	if header == "missing" {
		return object{}, fs.ErrNotExist
	}
	k, size, err := parseHeader(header)
	if err != nil {
		return object{}, err
	}
	o := object{k, make([]byte, size)}
	_, err = io.ReadFull(reply, o.data)
	return o, err
}

// openFile is os.Open for a regular file. That would offer it to the poller, in five more system
// calls, and a read may open a file for every pack.
func openFile(path string) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
