package forgetest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/testenv"
)

// settings make a Gitea that stays on loopback, and is quick to start and to stop.
const settings = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$16
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

const (
	password = "a-dummy-password"
	nobody   = 65534
)

// serve starts the Gitea that LOOPX_TEST_GITEA names, or skips the test. It returns its
// address and its administrator's token. The server ends with the test.
func serve(t *testing.T) (address, token string) {
	installed := os.Getenv("LOOPX_TEST_GITEA")
	if installed == "" {
		t.Skip("LOOPX_TEST_GITEA names no Gitea; .ci/setup/gitea.sh installs one")
	}
	dir, err := os.MkdirTemp("", "loopx-gitea-") // not below the test's own, which only its user may enter
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // a hook may still be writing
	port, config, program := testenv.FreePort(), filepath.Join(dir, "app.ini"), filepath.Join(dir, "gitea")
	testenv.Check(t, os.WriteFile(config, fmt.Appendf(nil, settings, dir, port), 0o600))
	if os.Link(installed, program) != nil {
		testenv.Check(t, exec.Command("cp", installed, program).Run())
	}
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 { // Gitea will not run as root
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		testenv.Check(t, os.Chown(dir, nobody, nobody))
		testenv.Check(t, os.Chown(config, nobody, nobody))
	}
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", config}, args...)...)
		cmd.Dir, cmd.SysProcAttr, cmd.Env = dir, attributes, []string{"HOME=" + dir, "USER=gitea", "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
		return cmd
	}
	for _, args := range []string{"migrate", "admin user create --admin --access-token --username keeper --email keeper@example.com --password " + password} {
		out, err := gitea(strings.Fields(args)...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, out)
		}
		_, token, _ = strings.Cut(strings.TrimSpace(string(out)), "created... ")
	}
	var log strings.Builder
	web := gitea("web")
	web.Stdout, web.Stderr = &log, &log
	testenv.Check(t, web.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-web.Process.Pid, syscall.SIGKILL) // it may have ended
		if _ = web.Wait(); t.Failed() {
			t.Logf("Gitea's log ends:\n%s", log.String()[max(log.Len()-2000, 0):])
		}
	})
	address = fmt.Sprint("http://127.0.0.1:", port)
	eventually(t, "Gitea to start", func() bool {
		resp, err := client.Get(address + "/api/v1/version")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	return address, token
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// eventually waits for something that the server does in the background, and of which it sends no word.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited in vain for " + what)
		}
	}
}
