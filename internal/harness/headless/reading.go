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
	"loopx/internal/text/jsonscan"
	"loopx/internal/text/words"
)

const (
	// maxLine bounds one event. Those that carry usage are far smaller.
	maxLine    = 16 << 20
	keptStderr = 4 << 10
)

// Trouble is a failure that is the provider's or the account's, and not the work's.
type Trouble int

// The kinds of trouble.
const (
	None    Trouble = iota
	Limit           // time lifts it
	Account         // a person must log in or pay
	Outage          // it should pass soon
)

// Reading is what a harness told of one turn. Write its standard output to it, and pass its
// standard error to [Reading.Log].
type Reading struct {
	harness.Report
	Trouble Trouble

	// adapter is nil for a plain command, of which each line is an action.
	adapter   *Adapter
	line, log []byte
	// stderr has the end of that.
	stderr []byte
}

// Read starts the reading of a turn. The adapter may be nil.
func (a *Adapter) Read() *Reading { return &Reading{adapter: a} }

// Write takes output. An event that it does not know is passed over.
func (r *Reading) Write(data []byte) (int, error) {
	eachLine(&r.line, data, r.readLine)
	return len(data), nil
}

// Log takes what the harness writes to standard error.
func (r *Reading) Log(data []byte) {
	r.stderr = append(r.stderr, data...)
	r.stderr = bytes.Clone(r.stderr[max(len(r.stderr)-keptStderr, 0):])
	eachLine(&r.log, data, r.readLog)
}

// eachLine reads the lines that data completes, and keeps the rest for the next call.
func eachLine(rest *[]byte, data []byte, read func(line []byte)) {
	for len(data) > 0 {
		end := bytes.IndexAny(data, "\r\n") + 1
		piece := data[:cmp.Or(end, len(data))]
		if len(*rest) <= maxLine {
			*rest = append(*rest, piece...)
		}
		if data = data[len(piece):]; end > 0 {
			read(bytes.TrimSpace(*rest))
			*rest = (*rest)[:0]
		}
	}
}

func (r *Reading) readLine(line []byte) {
	switch {
	case r.adapter != nil && bytes.HasPrefix(line, []byte("{")):
		r.readEvent(line)
	case r.adapter != nil && bytes.HasPrefix(line, []byte("[")) && json.Valid(line):
		for event := range jsonscan.Items(string(line)) {
			if event[0] == '{' {
				r.readEvent([]byte(event))
			}
		}
	default:
		r.Note(harness.Prints, string(line))
	}
}

// readEvent passes over an event of very many small values, which is some tool's data and tells nothing of the turn.
func (r *Reading) readEvent(event []byte) {
	if jsonscan.CheckDensity(event) == nil {
		r.adapter.mode.ReadEvent(&r.Report, event)
	}
}

func (r *Reading) readLog(line []byte) {
	if r.adapter == nil {
		r.Note(harness.Prints, string(line))
	} else if read := r.adapter.mode.ReadLog; read != nil {
		read(&r.Report, string(line))
	}
}

// TakeActions returns the actions that were read since the last call.
func (r *Reading) TakeActions() []harness.Action {
	actions := r.Actions
	r.Actions = nil
	return actions
}

// End completes the reading, once the harness has exited. Its standard error counts
// only if it reported no end, since it also tells of retries that then went well.
func (r *Reading) End(exit int, now time.Time) {
	r.readLine(bytes.TrimSpace(r.line))
	r.readLog(bytes.TrimSpace(r.log))
	r.Flush()
	if r.adapter == nil {
		return
	}
	stderr := strings.TrimSpace(string(r.stderr))
	switch {
	case exit == 0 && r.Waits: // it got through after all
		r.Failure, r.Status, r.Waits = "", 0, false
	case exit == 0, r.Failure != "":
	case !r.Ended && stderr != "":
		r.Failure = words.Tail(stderr, keptStderr/4)
		r.Note(harness.Error, r.Failure)
	default:
		r.Failure = fmt.Sprintf("exit %d", exit)
	}
	r.Trouble = classify(strings.ToLower(r.Failure), r.Status)
	if r.Trouble == None && r.Waits { // it would not wait for what cannot pass
		r.Trouble = Outage
	}
	if r.Trouble != Limit {
		r.ResetsAt = time.Time{}
		return
	}
	r.ResetsAt = cmp.Or(r.ResetsAt, parseResetTime(r.Failure, now))
	if r.ResetsAt.IsZero() && r.Waits && r.Delay > 0 {
		r.ResetsAt = now.Add(r.Delay)
	}
}

// classify tells the kind of a failure by its status, and only without one that settles it by its words.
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
	case status == http.StatusPaymentRequired, // providers also tell of this with a 400 or a 429
		says("insufficient credit", "insufficient balance", "credit balance", "insufficient_quota"), says("current quota") && says("openai.com"):
		return Account
	case status == http.StatusTooManyRequests:
		return Limit
	case status >= 500 && status < 600, status == http.StatusRequestTimeout:
		return Outage
	case status != http.StatusUnauthorized && // a limit can come as a 400 or a 403
		says("usage limit", "rate limit", "rate_limit", "session limit", "your limit", "too many requests", "quota exceeded", "exhausted your", "resource_exhausted", "has been exhausted"):
		return Limit
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		says("unauthorized", "authenticat", "not logged in", "/login", "api key", "auth method"):
		return Account
	case says("overloaded", "high demand", "internal error has occurred", "stream disconnected", "connection error", "connection refused",
		"cannot connect", "econnre", "enotfound", "etimedout", "request timed out", "fetch failed"):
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
