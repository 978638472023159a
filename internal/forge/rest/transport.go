package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/text/jsonscan"
)

const maxReply = 32 << 20

// transport talks to one API and to nothing else. It adds the token, makes each read
// conditional, and keeps quiet while a rate limit lasts, even across processes.
type transport struct {
	Access
	next *http.Transport
}

// saved is a reply that a 304 stands for.
type saved struct {
	ETag string          `json:"etag"`
	Link string          `json:"link,omitempty"`
	Body json.RawMessage `json:"body"`
}

// pause is a rate limit that was met, and how many were met in a row.
type pause struct {
	Until time.Time `json:"until"`
	Count int       `json:"count"`
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != t.Base.Scheme || !strings.EqualFold(req.URL.Host, t.Base.Host) {
		return nil, Unreachable("%s's reply leads to another host, %s, which loopx does not follow.", t.Name, req.URL.Host)
	}
	account := t.Account()
	paused := forge.Recall[pause](t.Notes, "limits", account)
	if paused.Until.After(t.Notes.Now()) {
		return nil, t.limited(paused.Until)
	}
	req = req.Clone(req.Context())
	if t.Token != "" {
		req.Header.Set("Authorization", "Bearer "+t.Token)
	}
	var old saved
	key := req.URL.String()
	if req.Method == http.MethodGet {
		if old = forge.Recall[saved](t.Notes, forge.SavedReplies, key); old.ETag != "" {
			req.Header.Set("If-None-Match", old.ETag)
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := readWhole(resp)
	if err != nil {
		return nil, err
	}
	if until := limitEnd(resp, body, t.Notes.Now(), paused.Count); !until.IsZero() {
		forge.Note(t.Notes, "limits", account, pause{until, paused.Count + 1})
		return nil, t.limited(until)
	}
	if paused.Count > 0 {
		forge.Note(t.Notes, "limits", account, pause{})
	}
	switch etag := resp.Header.Get("ETag"); {
	case resp.StatusCode == http.StatusNotModified && old.ETag != "":
		resp.StatusCode, body = http.StatusOK, old.Body
		resp.Header.Set("Link", cmp.Or(resp.Header.Get("Link"), old.Link))
		t.Notes.Keep(key)
	case resp.StatusCode/100 == 2 && (!json.Valid(body) || !t.NullLists && string(bytes.TrimSpace(body)) == "null"):
		return nil, errors.New("the reply is empty or is not JSON")
	case resp.StatusCode == http.StatusOK && req.Method == http.MethodGet && etag != "":
		forge.Note(t.Notes, forge.SavedReplies, key, saved{etag, resp.Header.Get("Link"), withoutCloneTokens(body)})
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func readWhole(resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err == nil && len(body) > maxReply {
		err = errors.New("the reply is larger than 32 MiB")
	}
	if err == nil && jsonscan.CheckDensity(body) != nil {
		err = fmt.Errorf("the reply is refused, as %w", jsonscan.ErrTooDense)
	}
	return body, err
}

// withoutCloneTokens blanks the short-lived credential that comes with a private repository.
func withoutCloneTokens(body []byte) []byte {
	key := []byte(`"temp_clone_token"`)
	parts := bytes.Split(body, key)
	for i := 1; i < len(parts); i++ {
		if value, isText := bytes.CutPrefix(bytes.TrimLeft(parts[i], ": \n"), []byte(`"`)); isText {
			_, rest, _ := bytes.Cut(value, []byte(`"`))
			parts[i] = append([]byte(`:""`), rest...)
		}
	}
	return bytes.Join(parts, key)
}

// limitEnd says until when a reply asks for quiet, or gives the zero time. Either kind
// of limit may come as 403 or 429, and a secondary one may not say how long it lasts.
func limitEnd(resp *http.Response, body []byte, now time.Time, earlier int) time.Time {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return time.Time{}
	}
	within := func(wait time.Duration) time.Time { return now.Add(min(max(wait, time.Second), time.Hour)) }
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		return within(time.Duration(seconds) * time.Second)
	}
	spent := resp.Header.Get("X-RateLimit-Remaining") == "0"
	if reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64); spent && err == nil && time.Unix(reset, 0).After(now) {
		return within(time.Unix(reset, 0).Sub(now))
	}
	if spent || resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(bytes.ToLower(body), []byte("rate limit")) {
		return within(time.Minute << min(earlier, 6))
	}
	return time.Time{}
}
