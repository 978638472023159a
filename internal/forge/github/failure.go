package github

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loopx/internal/forge"
	"loopx/internal/forge/rest"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// How much of a failure is told.
const (
	toldAnnotations = 10
	toldLogLines    = 25
	maxLog          = 64 << 20
)

// Details returns a failed check's annotations, and the end of a job's log.
func (c *Client) Details(ctx context.Context, repo forge.Repo, check forge.Check) ([]string, error) {
	lines, err := c.annotations(ctx, repo, check)
	if err == nil && check.Job {
		lines = append(lines, c.logTail(ctx, repo, check.Run)...)
	}
	return lines, err
}

func (c *Client) annotations(ctx context.Context, repo forge.Repo, check forge.Check) (lines []string, err error) {
	if check.Run == 0 {
		return nil, nil
	}
	notes, err := rest.List[gh.CheckRunAnnotation](ctx, c.api, "the annotations of a check", rest.Path(repo, "/check-runs/%d/annotations", check.Run))
	if err != nil && !rest.Withheld(err) {
		return nil, err
	}
	rank := func(n gh.CheckRunAnnotation) int {
		return slices.Index([]string{"warning", "failure"}, n.GetAnnotationLevel())
	}
	slices.SortStableFunc(notes, func(a, b gh.CheckRunAnnotation) int { return rank(b) - rank(a) })
	for _, n := range notes[:min(len(notes), toldAnnotations)] {
		lines = append(lines, fmt.Sprintf("  %s:%d: %s", n.GetPath(), n.GetStartLine(), words.Line(redact.Mask(n.GetMessage()), 400)))
	}
	return lines, nil
}

// logAddress gives the signed address of a job's log, or "". It is never stored.
func (c *Client) logAddress(ctx context.Context, repo forge.Repo, job int64) string {
	address, _, err := c.api.Client.Actions.GetWorkflowJobLogs(ctx, repo.Owner, repo.Name, job, 1)
	if err != nil || address.Scheme != "https" && address.Scheme != c.api.Base.Scheme {
		return ""
	}
	return address.String()
}

// logTail gives the lines that lead up to a job's first error. The log lies on another
// host, which gets no token. It is an extra, so one that cannot be had is left out.
func (c *Client) logTail(ctx context.Context, repo forge.Repo, job int64) (lines []string) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.logAddress(ctx, repo, job), nil)
	if err != nil {
		return nil
	}
	resp, err := c.api.Bare.Do(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	log := bufio.NewScanner(io.LimitReader(resp.Body, maxLog))
	log.Buffer(nil, 1<<20)
	for resp.StatusCode == http.StatusOK && log.Scan() {
		line := strings.TrimPrefix(log.Text(), "\uFEFF")
		if stamp, rest, _ := strings.Cut(line, " "); len(stamp) > 19 && stamp[10] == 'T' && strings.HasSuffix(stamp, "Z") {
			line = rest
		}
		lines = append(lines[max(len(lines)+1-toldLogLines, 0):], line)
		if strings.HasPrefix(line, "##[error]") {
			break
		}
	}
	for i, line := range lines {
		lines[i] = "  log: " + words.Line(redact.Mask(line), 200)
	}
	return lines
}
