// Package clients tests loopx in the real agent clients, against a scripted model on
// loopback. It shows the wiring, and nothing of what a real model would do.
//
// LOOPX_TEST_CLIENTS names the folder that holds the clients, which .ci/setup/clients.sh
// fills. Without it the tests that need a client skip, and with it none does.
package clients

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"loopx/internal/proc"
	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

// clientsDir holds the clients' programs, and the Node that three of them run on.
var clientsDir = os.Getenv("LOOPX_TEST_CLIENTS")

// stageVariable tells a copy of the test program how far it has come into the namespace.
const stageVariable = "LOOPX_TEST_CLIENTS_STAGE"

// TestMain runs the tests, and so every model and client, in a network namespace that has only loopback.
func TestMain(m *testing.M) {
	var err error
	switch stage := os.Getenv(stageVariable); {
	case clientsDir == "":
		m.Run()
	case stage == "":
		err = runIsolated()
	case stage == "isolated":
		err = raiseLoopbackAndExec(atStage("ready"))
	default:
		e2e.Main(m)
	}
	if err == nil {
		return
	}
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		fmt.Fprintln(os.Stderr, "The clients' tests did not start. They need a network namespace, and so Linux, and root or user namespaces:", err)
	}
	os.Exit(1)
}

func atStage(stage string) []string {
	return append(proc.EnvWithout(os.Environ(), stageVariable), stageVariable+"="+stage)
}

// runIsolated runs this program again in a new namespace. It builds loopx first, since
// that may need the network.
func runIsolated() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	again := exec.Command(self, os.Args[1:]...)
	again.Stdout, again.Stderr, again.Env = os.Stdout, os.Stderr, atStage("isolated")
	if again.SysProcAttr, err = isolation(); err != nil {
		return err
	}
	if os.Getenv("LOOPX_TEST_BINARY") == "" {
		dir, err := os.MkdirTemp("", "loopx-test-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		binary := filepath.Join(dir, "loopx")
		e2e.Build(binary)
		again.Env = append(again.Env, "LOOPX_TEST_BINARY="+binary)
	}
	return again.Run()
}

// want fails the test unless the JSON that was printed has each value at its path.
func want(t testing.TB, r e2e.Result, pathsAndValues ...string) {
	t.Helper()
	for i := 0; i < len(pathsAndValues); i += 2 {
		if got := r.Get(pathsAndValues[i]); got != pathsAndValues[i+1] {
			t.Fatalf("%s is %q, want %q in\n%s%s", pathsAndValues[i], got, pathsAndValues[i+1], r.Stdout, r.Stderr)
		}
	}
}

var wantIn = testenv.Mentions
