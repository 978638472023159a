package headless

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"loopx/internal/harness"
)

// maxLine bounds one event. Those that carry usage are far smaller.
const maxLine = 16 << 20

// Trouble is a failure that is the provider's or the account's, and not the work's.
type Trouble int

// The kinds of trouble.
const (
	None    Trouble = iota
	Limit           // time lifts it
	Account         // a person must log in or pay
	Outage          // it should pass soon
)

// Reading is what a harness told of one turn. Write its standard output to it.
type Reading struct {
	harness.Report
	Trouble Trouble

	adapter *Adapter
	line    []byte
}

// Read starts the reading of a turn.
func (a *Adapter) Read() *Reading { return &Reading{adapter: a} }

// Write takes output. What is not an event that it knows is passed over.
func (r *Reading) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(r.line) <= maxLine {
			r.line = append(r.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			r.flush()
		}
	}
	return len(data), nil
}

func (r *Reading) flush() {
	line := bytes.TrimSpace(r.line)
	var events []json.RawMessage
	if bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &events) != nil {
		events = []json.RawMessage{line}
	}
	for _, event := range events {
		r.adapter.mode.ReadEvent(&r.Report, event)
	}
	r.line = r.line[:0]
}

// End completes the reading, once the harness has exited. Its standard error counts
// only if it reported no end, since it also tells of retries that then went well.
func (r *Reading) End(exit int, stderr string, now time.Time) {
	r.flush()
	stderr = strings.TrimSpace(stderr)
	switch {
	case exit != 0 && !r.Ended && stderr != "":
		r.Failure = strings.ToValidUTF8(stderr[max(len(stderr)-1000, 0):], "")
	case exit != 0 && r.Failure == "":
		r.Failure = fmt.Sprintf("exit %d", exit)
	}
	r.Trouble = classify(strings.ToLower(r.Failure), r.Status)
	if r.Trouble == Limit {
		r.ResetsAt = cmp.Or(r.ResetsAt, parseResetTime(r.Failure, now))
	}
}

func classify(failure string, status int) Trouble {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(failure, phrase) })
	}
	// The status may stand in the text only: "429: ...", "last status: 401", "API Error: 529".
	for _, lead := range []string{"", "status: ", "status ", "error: "} {
		if _, rest, found := strings.Cut(failure, lead); found && status == 0 {
			_, _ = fmt.Sscanf(rest, "%4d", &status) // most texts have none
		}
	}
	switch {
	case failure == "":
		return None
	case status == http.StatusPaymentRequired, says("insufficient credit", "credit balance", "insufficient_quota"):
		return Account
	case status == http.StatusTooManyRequests, says("usage limit", "rate limit", "rate_limit", "session limit", "quota exceeded", "exhausted your", "resource_exhausted"):
		return Limit
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		says("unauthorized", "authenticat", "not logged in", "/login", "api key", "auth method"):
		return Account
	case status >= 500 && status < 600, says("overloaded", "stream disconnected", "connection error", "econnreset", "fetch failed"):
		return Outage
	}
	return None
}

// parseResetTime reads "try again at 3:04 PM" or "at Jan 2nd, 2026 3:04 PM", which
// is local time, cut to the minute.
func parseResetTime(failure string, now time.Time) time.Time {
	_, text, _ := strings.Cut(failure, "again at ")
	text = strings.NewReplacer("st,", ",", "nd,", ",", "rd,", ",", "th,", ",").Replace(strings.TrimRight(text, ". "))
	if at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", text, now.Location()); err == nil {
		return at.Add(time.Minute)
	}
	clock, err := time.Parse("3:04 PM", text)
	if err != nil {
		return time.Time{}
	}
	at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute()+1, 0, 0, now.Location())
	if at.Before(now) {
		at = at.AddDate(0, 0, 1)
	}
	return at
}
