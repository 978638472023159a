package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// What every answer of the model costs. The cached tokens are among those of the input.
const (
	inputTokens, cachedTokens, outputTokens = 1000, 200, 50
	answerTokens                            = inputTokens + outputTokens
)

// step is one answer of the model: words, a call of a tool, or an HTTP error.
type step struct {
	text string
	// call returns the tool's name and arguments, which depend on the tools that a client offers.
	call func(r request) (name string, args object)

	status int
	body   string
	// headers go with an error or with an answer.
	headers map[string]string
}

// object is a JSON object.
type object = map[string]any

// say ends the model's turn with words.
func say(text string) step { return step{text: text} }

// tool calls a tool by the client's own name for it. In a namespace, that is "namespace/name".
func tool(name string, args object) step {
	return step{call: func(request) (string, object) { return name, args }}
}

// shell runs a command with whichever tool the client has for that.
func shell(command string) step {
	return step{call: func(r request) (string, object) {
		switch name := r.tool("Bash", "exec_command", "bash", "run_shell_command"); name {
		case "exec_command":
			return name, object{"cmd": command, "yield_time_ms": 30000}
		default:
			return name, object{"command": command, "description": "A step"}
		}
	}}
}

// write writes a file with the client's own tool. Codex takes a patch through its shell.
func write(path, content string) step {
	return step{call: func(r request) (string, object) {
		switch name := r.tool("Write", "write_file", "write", "exec_command"); name {
		case "exec_command":
			lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
			return shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + path + "\n+" + lines + "\n*** End Patch\nEOF").call(r)
		case "write":
			return name, object{"path": path, "filePath": path, "content": content} // Pi's key and OpenCode's
		default:
			return name, object{"file_path": path, "content": content}
		}
	}}
}

// mcp calls one of loopx's MCP tools. Claude Code and Codex take the call without having listed the tool.
func mcp(name string, args object) step {
	return step{call: func(r request) (string, object) {
		for _, offered := range r.tools {
			if strings.Contains(offered, "loopx") && strings.HasSuffix(offered, name) {
				return offered, args
			}
		}
		if slices.Contains(r.tools, "exec_command") {
			return "mcp__loopx/" + name, args
		}
		return "mcp__loopx__" + name, args
	}}
}

// fail answers with an HTTP error.
func fail(status int, body string) step { return step{status: status, body: body} }

// withHeaders returns the step with HTTP headers, given as names and values.
func (s step) withHeaders(namesAndValues ...string) step {
	s.headers = map[string]string{}
	for pair := range slices.Chunk(namesAndValues, 2) {
		s.headers[pair[0]] = pair[1]
	}
	return s
}

// request is what a client sent, in the same terms for every wire format.
type request struct {
	// tools are the names of those on offer.
	tools []string
	// talk is every text of the conversation in order, without the system prompt where a format keeps that apart.
	talk string
	// results has what each call of a tool returned.
	results []string
	// body is the request as it came.
	body []byte
}

// tool returns the first of the names that is on offer, or else the last.
func (r request) tool(names ...string) string {
	for _, name := range names {
		if slices.Contains(r.tools, name) {
			return name
		}
	}
	return names[len(names)-1]
}

// find returns the first group of a pattern's first match in the conversation, or "".
func (r request) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(r.talk); match != nil {
		return match[1]
	}
	return ""
}

// next returns the step that follows those whose results the conversation holds. After the last, it says "Done.".
func (r request) next(steps ...step) step {
	if len(r.results) < len(steps) {
		return steps[len(r.results)]
	}
	return say("Done.")
}

// model is a scripted model on loopback, which speaks the wire formats of Anthropic's
// Messages, OpenAI's Responses and Chat Completions, and Gemini.
type model struct {
	t      testing.TB
	server *httptest.Server

	mu     sync.Mutex
	script func(request) step
	asked  []request
	// answers counts those of the script that were no error.
	answers int
}

func newModel(t testing.TB) *model {
	m := &model{t: t}
	m.play()
	m.server = httptest.NewServer(m)
	t.Cleanup(m.server.Close)
	return m
}

// respond has a function choose each answer from now on. Clients that run side by side call it at once.
func (m *model) respond(script func(request) step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

// play gives the steps one after another, whatever the conversation. An error repeats.
func (m *model) play(steps ...step) {
	var mu sync.Mutex
	m.respond(func(request) step {
		mu.Lock()
		defer mu.Unlock()
		if len(steps) == 0 {
			return say("The script is over.")
		}
		next := steps[0]
		if next.status == 0 {
			steps = steps[1:]
		}
		return next
	})
}

// requests returns those that the script has been given.
func (m *model) requests() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.asked)
}

// tokens returns what the script's answers have cost.
func (m *model) tokens() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.answers * answerTokens
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	format := formatOf(r.URL.Path)
	switch {
	case err != nil:
		return // the client was ended
	case strings.HasSuffix(r.URL.Path, "count_tokens"), strings.HasSuffix(r.URL.Path, "countTokens"):
		_, _ = w.Write(encode(object{"input_tokens": inputTokens, "totalTokens": inputTokens}))
		return
	case r.Method != http.MethodPost || format == nil:
		http.NotFound(w, r)
		return
	}
	asked, err := readRequest(body)
	if err != nil {
		m.t.Errorf("%s: %v", r.URL.Path, err)
	}
	next := m.choose(asked)
	for name, value := range next.headers {
		w.Header().Set(name, value)
	}
	if next.status != 0 {
		w.WriteHeader(next.status)
		_, _ = io.WriteString(w, next.body)
		return
	}
	reply := answer{id: fmt.Sprintf("%012d", answerIDs.Add(1)), text: next.text}
	if next.call != nil {
		reply.tool, reply.args = next.call(asked)
	}
	events := format(reply)
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		_, _ = w.Write(encode(events[0]))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	writeEvents(w, events)
}

// choose picks the answer. A side call, such as for a title, offers next to no tools and is kept from the script.
func (m *model) choose(r request) step {
	if len(r.tools) < 2 {
		return say("A title")
	}
	m.mu.Lock()
	m.asked = append(m.asked, r)
	script := m.script
	m.mu.Unlock()
	next := script(r)
	m.mu.Lock()
	defer m.mu.Unlock()
	if next.status == 0 {
		m.answers++
	}
	return next
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
