// Package standin is a small GitHub on loopback, for tests. Where GitHub's OpenAPI
// description lies beside the checkout, it holds every request and reply to that.
package standin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Token is the only one that the stand-in takes.
const Token = "stand-in-token"

const repoByID = "/repositories/1"

// Server serves one repository, acme/widgets until it is renamed.
type Server struct {
	URL string

	t        *testing.T
	spec     *description
	mu       sync.Mutex
	world    World
	requests []Request
}

// Request is one that was answered.
type Request struct {
	Method, Path string
	Status       int
}

// Reply is an answer. Body is written as JSON.
type Reply struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
}

// Start starts a stand-in that ends with the test.
func Start(t *testing.T) *Server {
	s := &Server{t: t, spec: describe(t), world: World{
		Name: "acme/widgets", Issues: map[int]*Issue{}, Pulls: map[int]*Pull{}, Branches: map[string]string{}, CI: map[string]CI{},
		Associations: map[string]string{"reporter": "NONE", "commenter": "NONE", "stranger": "NONE"}, Roles: map[string]string{},
	}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/api/v3"
	return s
}

// Env points loopx at the stand-in.
func (s *Server) Env() []string { return []string{"GITHUB_API_URL=" + s.URL, "GH_TOKEN=" + Token} }

// Change lets edit read and change what the stand-in holds.
func (s *Server) Change(edit func(w *World)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.world)
}

// Requests gives those answered since the last call.
func (s *Server) Requests() (requests []Request) {
	s.Change(func(*World) { requests, s.requests = s.requests, nil })
	return requests
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sent, err := io.ReadAll(r.Body)
	if err != nil {
		return // the caller was killed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	path := strings.TrimPrefix(r.URL.EscapedPath(), "/api/v3")
	if rest, found := strings.CutPrefix(path, repoByID); found {
		path = "/repos/" + s.world.Name + rest
	}
	reply := s.answer(r, path, sent)
	body := s.spec.hold(s.t, r, path, sent, reply)
	if s.world.After != nil {
		s.world.After(r)
	}
	for name, value := range reply.Headers {
		w.Header().Set(name, value)
	}
	if etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body)); r.Method == http.MethodGet && reply.Status == http.StatusOK {
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.Header().Del("Link")
			reply.Status, body = http.StatusNotModified, nil
		}
	}
	s.requests = append(s.requests, Request{r.Method, path, reply.Status})
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = w.Write(body) // the caller may have been killed
}

// Failure is an error as GitHub words it.
func Failure(status int, message string) Reply {
	return Reply{Status: status, Body: object{"message": message, "documentation_url": "https://docs.github.com/rest"}}
}

func (s *Server) answer(r *http.Request, path string, sent []byte) Reply {
	w := &s.world
	if w.Instead != nil {
		if reply := w.Instead(r); reply.Status != 0 {
			return reply
		}
	}
	if given := r.Header.Get("Authorization"); given != "Bearer "+Token && (given != "" || r.Method != http.MethodGet) {
		return Failure(http.StatusUnauthorized, "Bad credentials")
	}
	if rest, old := strings.CutPrefix(path+"/", "/repos/"+w.OldName+"/"); old {
		moved := Failure(http.StatusMovedPermanently, "Moved Permanently")
		moved.Headers = map[string]string{"Location": s.URL + strings.TrimSuffix(repoByID+"/"+rest, "/") + "?" + r.URL.RawQuery}
		return moved
	}
	if path == "/user" {
		return Reply{Status: http.StatusOK, Body: object{"login": "me", "user_view_type": "private"}}
	}
	if path == "/api/graphql" && r.Method == http.MethodPost {
		var asked struct {
			Query     string
			Variables struct{ Number int }
		}
		if err := json.Unmarshal(sent, &asked); err != nil || !strings.HasPrefix(asked.Query, "query(") {
			s.t.Errorf("loopx must not send GraphQL %s", sent)
		}
		return Reply{Status: http.StatusOK, Body: w.graph(asked.Query, asked.Variables.Number)}
	}
	rest, ours := strings.CutPrefix(path, "/repos/"+w.Name)
	if !ours || w.Private && r.Header.Get("Authorization") == "" {
		return Failure(http.StatusNotFound, "Not Found")
	}
	if r.Method == http.MethodPost && rest == "/pulls" {
		var p newPull
		if err := json.NewDecoder(bytes.NewReader(sent)).Decode(&p); err != nil {
			return Failure(http.StatusBadRequest, "Problems parsing JSON")
		}
		return w.create(p)
	}
	if r.Method != http.MethodGet {
		s.t.Errorf("loopx must not %s %s", r.Method, path)
	}
	switch found := w.find(rest, r.URL.Query()).(type) {
	case object:
		return Reply{Status: http.StatusOK, Body: found}
	case listing:
		return s.page(r, rest, found)
	}
	return Failure(http.StatusNotFound, "Not Found")
}

// listing is a list to be paged: bare, or under a key of an object.
type listing struct {
	items  []object
	key    string
	around object
}

// page gives one page. The issue list links to the next by a cursor alone.
func (s *Server) page(r *http.Request, rest string, l listing) Reply {
	query := r.URL.Query()
	number := func(name string, usual int) int {
		if n, err := strconv.Atoi(query.Get(name)); err == nil {
			return n
		}
		return usual
	}
	size, page := min(number("per_page", 30), 100), number("page", 1)
	from := min(number("after", (page-1)*size), len(l.items))
	to := min(from+size, len(l.items))
	items := append([]object{}, l.items[from:to]...)
	reply := Reply{Status: http.StatusOK, Body: items}
	if l.key != "" {
		l.around[l.key], l.around["total_count"] = items, cmp.Or[any](l.around["total_count"], len(l.items))
		reply.Body = l.around
	}
	if to < len(l.items) {
		if query.Set("page", strconv.Itoa(page+1)); rest == "/issues" {
			query.Del("page")
			query.Set("after", strconv.Itoa(to))
		}
		reply.Headers = map[string]string{"Link": fmt.Sprintf(`<%s%s%s?%s>; rel="next"`, s.URL, repoByID, rest, query.Encode())}
	}
	return reply
}
