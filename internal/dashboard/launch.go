package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/kernel"
)

const (
	loopback = "127.0.0.1"
	// usualPort gives an installed app an address that lasts.
	usualPort = 7847
)

// Dashboard is a server that this process started, or one that it found running.
type Dashboard struct {
	// Reused says that another process serves it.
	Reused bool

	port, token string
	listener    net.Listener
	handler     http.Handler
	// release frees the lock that is held for as long as this process serves.
	release func()
}

// Launch finds the actor's running dashboard, or else starts to listen. Each actor has
// its own, so that an agent is never handed the owner's.
func Launch(ctx context.Context, c Config) (*Dashboard, error) {
	d := &Dashboard{token: rand.Text(), release: func() {}}
	if c.StateDir == "" {
		return d, d.listen(c)
	}
	dir := filepath.Join(c.StateDir, "dashboard", sign("", c.Actor)[:16])
	if c.Actor == kernel.Owner {
		dir = filepath.Join(filepath.Dir(dir), kernel.Owner)
	}
	// Launches take turns, so that whoever finds a server running also finds its port.
	var turn proc.Lock
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		turn, err = proc.TakeLock(ctx, filepath.Join(dir, "launch.lock"), time.Minute)
	}
	if err != nil { // with nowhere to note it, it still serves
		return d, cmp.Or(ctx.Err(), d.listen(c))
	}
	defer turn.Release()
	running, err := proc.TakeLock(ctx, filepath.Join(dir, "running.lock"), 0)
	if err == nil {
		d.release = sync.OnceFunc(running.Release)
	}
	free := err == nil
	taken := errors.Is(err, proc.ErrLockHeld)
	note := filepath.Join(dir, "address")
	data, _ := os.ReadFile(note) // absent at the first launch
	port, token, _ := strings.Cut(strings.TrimSpace(string(data)), " ")
	if noted := len(token) == len(d.token); noted && taken {
		d.Reused, d.port, d.token = true, port, token
		return d, nil
	} else if noted {
		d.token = token // browsers that were signed in stay so
	}
	if err := d.listen(c); err != nil {
		d.Close()
		return nil, err
	}
	if free && os.WriteFile(note, []byte(d.port+" "+d.token+"\n"), 0o600) != nil {
		d.release() // no one could find it, so the next launch starts its own
	}
	return d, nil
}

func (d *Dashboard) listen(c Config) (err error) {
	at := func(port int) (net.Listener, error) { return net.Listen("tcp", loopback+":"+strconv.Itoa(port)) }
	switch {
	case c.Port != nil:
		d.listener, err = at(*c.Port)
	case c.Actor == kernel.Owner:
		if d.listener, err = at(usualPort); err != nil {
			d.listener, err = at(0)
		}
	default:
		d.listener, err = at(0)
	}
	if err != nil {
		return kernel.Refuse(engine.CodeFailed, "loopx dashboard --port 0", "The dashboard cannot start: %s.", err)
	}
	if _, d.port, err = net.SplitHostPort(d.listener.Addr().String()); err == nil {
		d.handler, err = newHandler(c, &guard{port: d.port, token: d.token})
	}
	return err
}

func (d *Dashboard) address(key string) string {
	return "http://" + loopback + ":" + d.port + "/?token=" + key
}

// URL is the address that signs a browser in.
func (d *Dashboard) URL() string { return d.address(d.token) }

// Serve answers requests until ctx ends. One that was reused only waits for that.
func (d *Dashboard) Serve(ctx context.Context) error {
	if d.Reused {
		<-ctx.Done()
		return nil
	}
	return serve(ctx, d.listener, d.handler)
}

// Close lets the next launch start a server of its own.
func (d *Dashboard) Close() {
	if d.listener != nil {
		_ = d.listener.Close() // Serve has as a rule closed it
	}
	d.release()
}
