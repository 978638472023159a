// Package ntfy speaks to an ntfy server: it publishes to a topic, and reads one. It only
// ever dials out. No error of its has the topic's name or the token, since both are secrets.
package ntfy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"loopx/internal/text/words"
)

// MaxButtons is how many a message may have.
const MaxButtons = 3

const (
	requestTimeout = 5 * time.Second
	// maxSilence is how long a stream may be silent. A server sends a keepalive every 45 seconds by default.
	maxSilence = 2 * time.Minute
	maxLine    = 1 << 20

	maxName       = 64
	nameLetters   = "-_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	repliesSuffix = "-replies"
)

// Topic is a topic on a server, and the access token for it if that needs one.
type Topic struct {
	// Server is the address without the topic's name.
	Server, Name string
	Token        string
}

// Parse reads a topic's address, such as https://ntfy.example.com/alerts.
func Parse(address string) (Topic, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.Path == "" {
		return Topic{}, errors.New("it must be a topic's whole address, such as https://ntfy.sh/TOPIC")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return Topic{}, errors.New("it may have neither a password nor a query; name the variable that holds a token with --token-env")
	}
	cut := strings.LastIndex(u.Path, "/")
	t := Topic{Name: u.Path[cut+1:]}
	if longest := maxName - len(repliesSuffix); len(t.Name) > longest || strings.Trim(t.Name, nameLetters) != "" {
		return Topic{}, fmt.Errorf("a topic's name has at most %d letters, digits, dashes and underscores", longest)
	}
	t.Server = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path[:cut]}).String()
	return t, nil
}

// URL returns the topic's address.
func (t Topic) URL() string { return t.Server + "/" + t.Name }

// Replies returns the topic to which this one's buttons post.
func (t Topic) Replies() Topic {
	t.Name += repliesSuffix
	return t
}

// IsExposed reports whether what is sent there can be read on the way.
func (t Topic) IsExposed() bool {
	u, err := url.Parse(t.Server)
	return err != nil || u.Scheme != "https" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
}

// Message is a notification.
type Message struct {
	Title string `json:"title,omitempty"`
	Text  string `json:"message"`
	// Priority runs from 1 to 5. Zero is the usual one, which is 3.
	Priority int      `json:"priority,omitempty"`
	Buttons  []Button `json:"actions,omitempty"`
	// Sequence makes it replace the earlier message that has the same, even one that is still delayed.
	Sequence string `json:"sequence_id,omitempty"`
	// Delay, such as "1h", has the server hold it back for that long.
	Delay string `json:"delay,omitempty"`
}

// Button posts its body to an address when it is pressed.
type Button struct {
	Action string `json:"action"`
	Label  string `json:"label"`
	URL    string `json:"url"`
	Body   string `json:"body"`
	Clear  bool   `json:"clear"`
}

// Button returns a button that posts to the topic, with no token, and dismisses its notification.
func (t Topic) Button(label, body string) Button {
	return Button{Action: "http", Label: label, URL: t.URL(), Body: body, Clear: true}
}

// Refusal is a server's no.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return fmt.Sprintf("the server said %d (%s)", r.Status, r.Reason) }

// Publish sends a message.
func (t Topic) Publish(ctx context.Context, m Message) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // a server takes 8 KB of JSON
	err := encoder.Encode(struct {
		Topic string `json:"topic"`
		Message
	}{t.Name, m})
	if err != nil {
		return err
	}
	_, err = t.call(ctx, http.MethodPost, "/", &body)
	return err
}

// Withdraw takes a message off the phones, or cancels one that is delayed.
func (t Topic) Withdraw(ctx context.Context, sequence string) error {
	_, err := t.call(ctx, http.MethodDelete, "/"+t.Name+"/"+sequence, nil)
	return err
}

// Probe posts as a button does, and reports whether the server knows of sequences.
func (t Topic) Probe(ctx context.Context) (sequences bool, err error) {
	t.Token = ""
	answer, err := t.call(ctx, http.MethodPost, "/"+t.Name+"?cache=no&firebase=no&sequence-id=probe", strings.NewReader("probe"))
	var echo Message
	return json.Unmarshal(answer, &echo) == nil && echo.Sequence != "", err
}

// Poll visits the text of each message that the server still has. An error of visit's ends that.
func (t Topic) Poll(ctx context.Context, visit func(text string) error) error {
	return t.read(ctx, "poll=1", requestTimeout, func() error { return nil }, visit)
}

// Listen is Poll, and goes on with each new message until the connection or ctx ends.
// It calls alive when the stream opens and at each keepalive, and ends at an error of that too.
func (t Topic) Listen(ctx context.Context, alive func() error, visit func(text string) error) error {
	return cmp.Or(t.read(ctx, "since=all", maxSilence, alive, visit), errors.New("the server closed the connection"))
}

func (t Topic) read(ctx context.Context, query string, patience time.Duration, alive func() error, visit func(text string) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(requestTimeout, func() { cancel(errors.New("the server is silent")) })
	defer silence.Stop()
	body, err := t.open(ctx, http.MethodGet, "/"+t.Name+"/json?"+query, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxLine)
	for ; lines.Scan(); silence.Reset(patience) {
		silence.Stop()
		var e struct{ Event, Message string }
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			return errors.New("what answers there is no ntfy server")
		}
		if e.Event == "message" {
			err = visit(e.Message)
		} else {
			err = alive()
		}
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func (t Topic) call(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := t.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(io.LimitReader(answer, maxLine))
}

func (t Topic) open(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, t.Server+path, body)
	if err != nil {
		return nil, errors.New("the address is not valid")
	}
	if t.Token != "" {
		request.Header.Set("Authorization", "Bearer "+t.Token)
	}
	// The token and the codes go to the server that the owner named, and no further.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, is := errors.AsType[*url.Error](err); is {
		return nil, failed.Err // without the address
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var said struct{ Error string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxLine)).Decode(&said) // a proxy's page is no JSON
	if strings.Contains(said.Error, strings.TrimSuffix(t.Name, repliesSuffix)) || t.Token != "" && strings.Contains(said.Error, t.Token) {
		said.Error = ""
	}
	return nil, &Refusal{response.StatusCode, cmp.Or(words.Line(said.Error, 200), http.StatusText(response.StatusCode))}
}
