package share

import (
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

// condition is how a server treats a connection.
type condition int

const (
	serving condition = iota
	stopped           // it drops each one
	hanging           // it takes each one, and says nothing
)

// server is a bare repository, in whose directory the shell is, and a way to reach it.
type server struct {
	e2e.Shell
	url string
	// config is what a clone must set to be let in.
	config []string
	// door is nil for a bare directory.
	door *door
}

// eachServer runs a test against every kind of server.
func eachServer(t *testing.T, test func(t *testing.T, s *server)) {
	for name, start := range map[string]func(*testing.T) *server{"directory": directory, "http": smartHTTP, "ssh": overSSH} {
		t.Run(name, func(t *testing.T) { test(t, start(t)) })
	}
}

func directory(t *testing.T) *server {
	env := append(e2e.Env(t), "LOOPX_REMOTE_TIMEOUT=3m") // a busy machine is no silent remote
	s := &server{Shell: e2e.Shell{T: t, Env: env, Dir: testenv.Repo(t, env, "--bare")}, url: filepath.Join(t.TempDir(), "remote.git")}
	s.Git("config", "receive.denyNonFastForwards", "true")
	s.set(serving)
	return s
}

// smartHTTP serves git-http-backend to those who have the password, which clones get from a credential helper.
func smartHTTP(t *testing.T) *server {
	s := directory(t)
	s.door = newDoor(t)
	backend := &cgi.Handler{
		Path: filepath.Join(s.Git("--exec-path"), "git-http-backend"), Stderr: t.Output(),
		Env: append([]string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ann"}, s.Env...),
	}
	web := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "ann" || password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})}
	go func() { _ = web.Serve(s.door) }()
	t.Cleanup(func() { _ = web.Shutdown(t.Context()) })
	s.url = "http://" + s.door.Addr().String() + "/"
	s.config = []string{`credential.helper=!f() { echo username=ann; echo password=open-sesame; }; f`}
	return s
}

// overSSH gives each connection to an OpenSSH server of its own, as inetd would.
func overSSH(t *testing.T) *server {
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd, err = exec.LookPath("/usr/sbin/sshd")
	}
	if err != nil {
		t.Skip("there is no sshd")
	}
	s := directory(t)
	s.door = newDoor(t)
	me, err := user.Current()
	check(t, err)
	dir, err := os.MkdirTemp("", "ssh") // a socket's path must be short
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, key := range []string{"host", "user"} {
		check(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	check(t, err)
	files := s.In(dir)
	files.Write("known_hosts", "scratch "+string(hostKey))
	files.Write("sshd_config", fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nPermitUserRC no\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\nMaxSessions 100\nAcceptEnv GIT_PROTOCOL\nSetEnv \"%s\"\n", dir, strings.Join(s.Env, `" "`)))
	files.Write("ssh_config", fmt.Sprintf("IdentityFile %[1]s/user\nIdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias scratch\nUserKnownHostsFile %[1]s/known_hosts\n"+
		"GlobalKnownHostsFile none\nKexAlgorithms curve25519-sha256\nControlMaster auto\nControlPath %[1]s/master\nControlPersist 60\n", dir))
	config := filepath.Join(dir, "sshd_config")
	if problem, err := exec.Command(sshd, "-t", "-f", config).CombinedOutput(); err != nil {
		t.Skipf("sshd cannot run here; .ci/setup/sync.sh prepares it: %s", problem)
	}
	go func() {
		for conn, err := s.door.Accept(); err == nil; conn, err = s.door.Accept() {
			go func() {
				defer conn.Close()
				if socket, err := conn.(*net.TCPConn).File(); err == nil {
					defer socket.Close()
					cmd := exec.Command(sshd, "-i", "-q", "-f", config)
					cmd.Stdin, cmd.Stdout = socket, socket
					_ = cmd.Run() // the client tells of any failure
				}
			}()
		}
	}()
	s.url = fmt.Sprintf("ssh://%s@%s%s", me.Username, s.door.Addr(), s.Dir)
	s.config = []string{"core.sshCommand=ssh -F " + filepath.Join(dir, "ssh_config")}
	return s
}

func (s *server) clone() e2e.Shell {
	s.T.Helper()
	sh := s.In(testenv.Repo(s.T, s.Env))
	sh.Git("remote", "add", "origin", s.url)
	for _, setting := range s.config {
		key, value, _ := strings.Cut(setting, "=")
		sh.Git("config", key, value)
	}
	return sh
}

func (s *server) head() string { return s.Git("for-each-ref", "--format=%(objectname)", goalRef) }

// log gives the subjects of the goal's commits on the server.
func (s *server) log() string { return s.Git("log", "--format=%s", goalRef) }

// hook sets one of the server's hooks. An empty script does nothing.
func (s *server) hook(name, script string) { s.Write("hooks/"+name, "#!/bin/sh\n"+script+"\n") }

// countPushes gives a function that tells how many pushes have arrived since.
func (s *server) countPushes() func() int {
	s.hook("post-receive", "echo >>pushes")
	return func() int {
		lines, _ := os.ReadFile(filepath.Join(s.Dir, "pushes")) // absent before the first
		return len(lines)
	}
}

func (s *server) set(c condition) {
	switch {
	case s.door != nil:
		s.door.set(c)
	case c == serving:
		check(s.T, os.Symlink(s.Dir, s.url))
	default:
		check(s.T, os.Remove(s.url))
	}
}

// door is a loopback port that stays the test's own while the server behind it is out of order.
type door struct {
	net.Listener
	mu        sync.Mutex
	condition condition
	open      []net.Conn
}

func newDoor(t *testing.T) *door {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	d := &door{Listener: listener}
	t.Cleanup(func() {
		_ = d.Close()
		d.set(stopped)
	})
	return d
}

// set changes the condition, and cuts every connection.
func (d *door) set(c condition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.open {
		socket, _ := conn.(*net.TCPConn) // closing alone would leave it open in an sshd
		_, _, _ = socket.CloseRead(), socket.CloseWrite(), socket.Close()
	}
	d.condition, d.open = c, nil
}

func (d *door) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		d.mu.Lock()
		c := d.condition
		d.open = append(d.open, conn)
		d.mu.Unlock()
		switch c {
		case serving:
			return conn, nil
		case stopped:
			_ = conn.Close()
		}
	}
}
