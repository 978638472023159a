package connector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

const (
	maxReply       = 16 << 20
	defaultTimeout = 30 * time.Second
)

// miss is an exchange that gave nothing to trust. Its why is public, and its detail,
// which may quote the reply, is not.
type miss struct{ why, detail string }

func (m *miss) Error() string {
	if m.detail == "" {
		return m.why
	}
	return m.why + ": " + m.detail
}

var errOversized = &miss{why: "the reply is larger than 16 MiB"}

// line is an open way to a source: one that the trust rules have let through.
type line struct {
	Source
	project *engine.Project
	// command says how to run a source that is one.
	command proc.Spec
	// paged says that the last reply named a next page.
	paged bool
}

// headers gives the credentials to send.
func (l *line) headers() (http.Header, error) {
	headers := http.Header{}
	for header, name := range l.variables() {
		value := l.project.Getenv(name)
		if value == "" {
			return nil, &miss{why: "the variable " + name + " is not set"}
		}
		if name == l.TokenEnv && header == "Authorization" {
			value = "Bearer " + value
		}
		headers.Set(header, value)
	}
	return headers, nil
}

// conceal takes the credentials out of a text, should the other side repeat them.
func (l *line) conceal(text string) string {
	for _, name := range l.variables() {
		if value := l.project.Getenv(name); value != "" {
			text = strings.ReplaceAll(text, value, "[redacted: "+name+"]")
		}
	}
	return text
}

// exchange reads the source or, given a body, writes to it. It gives what came
// back even with an error, for the private store.
func (l *line) exchange(ctx context.Context, body []byte) (reply []byte, err error) {
	limit := cmp.Or(time.Duration(l.Timeout), defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch {
	case l.Command != "":
		reply, err = l.run(bounded, body)
	case l.URL != "":
		reply, err = l.request(bounded, body)
	default:
		reply, err = l.readFile()
	}
	switch {
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case err != nil && bounded.Err() != nil:
		return reply, &miss{why: "no whole reply came within " + limit.String()}
	}
	return reply, err
}

// capped holds a command's output, and stops the command that gives too much.
type capped struct {
	data []byte
	stop context.CancelFunc
}

func (c *capped) Write(p []byte) (int, error) {
	if len(c.data) <= maxReply {
		c.data = append(c.data, p...)
	}
	if len(c.data) > maxReply {
		c.stop()
	}
	return len(p), nil
}

func (l *line) run(ctx context.Context, body []byte) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout := &capped{stop: stop}
	spec := l.command
	spec.Stdin, spec.Stdout = bytes.NewReader(body), stdout
	ran, err := proc.Run(ctx, spec)
	switch {
	case len(stdout.data) > maxReply:
		return stdout.data, errOversized
	case err == nil && ran.Exit != 0:
		last := strings.TrimSpace(ran.Output)
		return []byte(ran.Output), &miss{fmt.Sprintf("the command exited with %d", ran.Exit), words.Line(last[strings.LastIndex(last, "\n")+1:], 200)}
	}
	return stdout.data, cmp.Or(err, ctx.Err())
}

func (l *line) request(ctx context.Context, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, l.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if req.Header, err = l.headers(); err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "loopx")
	if body != nil {
		req.Header.Set("Content-Type", contentType(body))
	} else if req.Header.Get("Accept") == "" {
		req.Header.Set("Accept", "application/json, text/csv, */*;q=0.1")
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// A credential goes to the origin that was trusted, and a write to the URL that was approved.
		elsewhere := next.URL.Scheme != req.URL.Scheme || next.URL.Host != req.URL.Host
		if body != nil || len(via) > 5 || elsewhere && len(l.variables()) > 0 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	resp, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, &miss{"the server could not be reached", failed.Err.Error()}
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := readAll(resp.Body)
	l.paged = slices.ContainsFunc(resp.Header.Values("Link"), func(link string) bool {
		return strings.Contains(strings.ReplaceAll(link, `"`, ""), "rel=next")
	})
	if resp.StatusCode != http.StatusOK && (body == nil || resp.StatusCode/100 != 2) {
		return reply, &miss{why: strings.TrimSpace(fmt.Sprintf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))}
	}
	if body != nil { // it was taken, whatever becomes of the answer
		return reply, nil
	}
	return reply, err
}

func contentType(body []byte) string {
	if _, err := readJSON(string(body)); err == nil {
		return "application/json"
	}
	return http.DetectContentType(body)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxReply+1))
	switch {
	case err != nil:
		return data, &miss{"the reply was cut off", err.Error()}
	case len(data) > maxReply:
		return data, errOversized
	}
	return data, nil
}

func (l *line) readFile() ([]byte, error) {
	path := l.File
	if below, found := strings.CutPrefix(path, "~/"); found {
		path = filepath.Join(l.project.Getenv("HOME"), below)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.project.Root(), path)
	}
	return readFile(path)
}

// readFile reads a plain file that no one wrote to meanwhile.
func readFile(path string) ([]byte, error) {
	before, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &miss{why: "the file does not exist"}
	case err != nil:
		return nil, &miss{"the file cannot be read", err.Error()}
	case !before.Mode().IsRegular(): // a pipe could block for ever
		return nil, &miss{why: "it is not a plain file"}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, &miss{"the file cannot be read", err.Error()}
	}
	defer file.Close()
	data, err := readAll(file)
	if after, _ := file.Stat(); err == nil && (after == nil || after.Size() != int64(len(data)) || !after.ModTime().Equal(before.ModTime())) {
		err = &miss{why: "the file was being written"}
	}
	return data, err
}
