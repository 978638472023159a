package released

import (
	"bufio"
	"io"
	"mime"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// visits asks for every route, with a form after each POST. All must succeed.
var visits = []string{
	"GET /",
	"GET /events",
	"GET /manifest.json",
	"GET /icon.svg",
	"GET /worker.js",
	"GET /p/{project}/site",
	"GET /p/{project}/site/todos",
	"GET /p/{project}/site/todos/a",
	"GET /p/{project}/site/graph",
	"GET /p/{project}/site/research",
	"GET /p/{project}/site/values",
	"GET /p/{project}/site/timeline",
	"GET /p/{project}/site/messages",
	"GET /p/{project}/site/packet",
	"POST /p/{project}/site/do/answer gate=colour&option=red&text=Darker",
	"POST /p/{project}/site/do/message text=Hello",
	"POST /p/{project}/site/do/add text=More&priority=P1",
	"POST /p/{project}/site/do/move todo=b&before=a",
	"POST /p/{project}/site/do/defer todo=a&for=1d",
	"POST /p/{project}/site/do/reopen todo=a",
	"POST /p/{project}/site/do/drop todo=a",
	"POST /p/{project}/site/do/complete todo=b",
	"POST /p/{project}/site/do/accept todo=good",
	"POST /p/{project}/site/do/reject todo=bad&text=No",
	"POST /p/{project}/site/do/quota slots=5&window=1d&tokens=9&cost=2.5&time=1h",
	"POST /p/{project}/site/do/state state=paused",
}

// browser is a client that is signed in to a dashboard.
type browser struct {
	t      *testing.T
	client *http.Client
	origin string
}

// openDashboard starts a dashboard that ends with the test.
func openDashboard(t *testing.T, s e2e.Shell) browser {
	cmd := s.Command("dashboard", "--no-open", "--port", "0")
	printed, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended already
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	origin, token, _ := strings.Cut(strings.TrimSpace(address), "/?")
	jar, err := cookiejar.New(nil)
	must(t, err)
	b := browser{t, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, origin}
	b.ask(http.MethodGet, "/?"+token, "")
	return b
}

// ask makes a request as the dashboard's own script does, and returns the reply's media type and body.
func (b browser) ask(method, path, form string) (mediaType, body string) {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.origin+path, strings.NewReader(form))
	must(b.t, err)
	if method == http.MethodPost {
		request.Header = http.Header{"Origin": {b.origin}, "Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	}
	response, err := b.client.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	mediaType, _, err = mime.ParseMediaType(response.Header.Get("Content-Type"))
	must(b.t, err)
	var data []byte
	if mediaType != "text/event-stream" { // which never ends
		data, err = io.ReadAll(response.Body)
		must(b.t, err)
	}
	if response.StatusCode != http.StatusOK {
		b.t.Errorf("%s %s: %s: %.200s", method, path, response.Status, data)
	}
	return mediaType, string(data)
}

// surveyRoutes returns each route with what it serves.
func surveyRoutes(t *testing.T) surface {
	s, found := player{e2e.New(t), surface{}}, surface{}
	s.commit("data.json", `{"n": 1}`)
	s.do(`research start 'Build the site' --goal-id site --maximize n --evaluator 'cat data.json'
		connector add data --file data.json --value n=n
		connector sync
		gate add 'Which colour?' --gate-id colour --option red --non-blocking
		todo add A --todo-id a
		todo add B --todo-id b --role user
		todo add Good --todo-id good --review
		todo add Bad --todo-id bad --review
		todo complete good --evidence Done --agent-id ann
		todo complete bad --evidence Done --agent-id bob`)
	b := openDashboard(t, s.Shell)
	_, home := b.ask(http.MethodGet, "/", "")
	projects := matches(`"/p/([^/"]+)/site`, home)
	if len(projects) != 1 {
		t.Fatalf("the home page links to the projects %q", projects)
	}
	for _, visit := range visits {
		method, rest, _ := strings.Cut(visit, " ")
		path, form, _ := strings.Cut(rest, " ")
		mediaType, body := b.ask(method, strings.Replace(path, "{project}", projects[0], 1), form)
		// The machine's table of media types decides between text/ and application/javascript.
		_, subtype, _ := strings.Cut(mediaType, "/")
		found.add(visit, "serves "+subtype)
		if method == http.MethodPost {
			found.addKeys(visit, "", decode(t, body))
		}
	}
	return found
}

func TestTheDashboardKeepsItsRoutes(t *testing.T) {
	t.Parallel()
	today := surveyRoutes(t)
	eachRelease(t, func(t *testing.T, r release) { wantKept(t, r.surface(t, "routes.txt"), today) })
}
