// Package dashboard serves the owner's page. It is a projection: it holds no state of
// a goal, and every button is an ordinary move made as whoever started the server.
package dashboard

import (
	"context"
	"embed"
	"html/template"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"time"

	"loopx/internal/engine"
	"loopx/internal/report/projects"
	"loopx/kernel"
)

//go:embed assets templates
var files embed.FS

// Config says what a dashboard shows, and in whose name it acts.
type Config struct {
	Index *projects.Index
	// Options open each project, and Actor is whom they make the actor.
	Options engine.Options
	Actor   string
	// StateDir is where a running dashboard is noted. With "", it is not.
	StateDir string
	// Port is the one to listen on. Nil is the usual one, or a free one if that is taken.
	Port *int
}

type server struct {
	Config
	templates *template.Template
	recent    recentMoves
	diffs     diffCache
}

func newHandler(c Config, g *guard) (http.Handler, error) {
	s := &server{Config: c, recent: recentMoves{byGoal: map[string]moveRun{}}}
	var err error
	if s.templates, err = template.New("").Funcs(templateFuncs()).ParseFS(files, "templates/*.html"); err != nil {
		return nil, err
	}
	assets, err := fs.Sub(files, "assets")
	if err != nil {
		return nil, err
	}
	const goal = "/p/{project}/{goal}"
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.home)
	mux.HandleFunc("GET /events", s.events)
	mux.HandleFunc("GET "+goal, s.page(s.overview))
	mux.HandleFunc("GET "+goal+"/todos", s.page(todoList))
	mux.HandleFunc("GET "+goal+"/todos/{todo}", s.page(s.todoDetail))
	mux.HandleFunc("GET "+goal+"/todos/{todo}/patch", s.patch)
	mux.HandleFunc("GET "+goal+"/graph", s.page(graphPage))
	mux.HandleFunc("GET "+goal+"/research", s.page(researchPage))
	mux.HandleFunc("GET "+goal+"/values", s.page(valuesPage))
	mux.HandleFunc("GET "+goal+"/timeline", s.page(timeline))
	mux.HandleFunc("GET "+goal+"/messages", s.page(messages))
	mux.HandleFunc("GET "+goal+"/packet", s.packet)
	mux.HandleFunc("POST "+goal+"/do/{action}", s.act)
	mux.HandleFunc("GET /{file}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := fs.Stat(assets, r.PathValue("file")); err != nil {
			s.fail(w, errNoSuch("page"))
			return
		}
		http.ServeFileFS(w, r, assets, r.PathValue("file"))
	})
	return g.protect(mux), nil
}

func errNoSuch(thing string) error {
	return kernel.Refuse(kernel.CodeNotFound, "", "There is no such %s on this machine.", thing)
}

// visit is one request about one goal.
type visit struct {
	*http.Request
	entry projects.Entry
	goal  *engine.Goal
}

// withGoal opens the goal that the address names for the length of use.
func (s *server) withGoal(r *http.Request, use func(v visit) error) error {
	entries := s.Index.List()
	i := slices.IndexFunc(entries, func(e projects.Entry) bool { return e.ID == r.PathValue("project") })
	if i < 0 {
		return errNoSuch("project")
	}
	p, err := entries[i].Open(s.Options)
	if err != nil {
		return err
	}
	defer p.Close()
	g, err := p.Goal(engine.Selector{ID: r.PathValue("goal")})
	if err != nil {
		return err
	}
	if g.ID() != r.PathValue("goal") { // a button must not reach a goal whose id only starts so
		return errNoSuch("goal")
	}
	return use(visit{r, entries[i], g})
}

// serve answers requests until ctx ends, and then lets those under way finish.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
	defer cancel()
	_ = web.Shutdown(grace) // a browser keeps connections open on which it has asked nothing
	return web.Close()
}
