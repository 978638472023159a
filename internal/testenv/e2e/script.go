package e2e

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs the testscript stories in testdata/. Besides the usual verbs they have:
//
//	loopx ARGS...          run loopx, which must succeed (or fail, after "!")
//	git ARGS...            the same for git
//	exits CODE ARGS...     run loopx, which must exit with CODE
//	refused CODE ARGS...   run loopx --json, which must refuse with that error code
//	json PATH VALUE ...    the last output has each VALUE at its PATH (see [Result.Get])
//	capture NAME PATH      set a variable to the value at PATH
func Scripts(t *testing.T) {
	program := func(name string) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, negated bool, args []string) {
			if err := ts.Exec(name, args...); (err != nil) != negated {
				ts.Fatalf("unexpected result: %v", err)
			}
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(e *testscript.Env) error {
			for _, entry := range Env(t) {
				name, value, _ := strings.Cut(entry, "=")
				e.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"loopx": program("loopx"),
			"git":   program("git"),
			"exits": func(ts *testscript.TestScript, _ bool, args []string) { exits(ts, args[0], args[1:]) },
			"refused": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, "1", append([]string{"--json"}, args[1:]...))
				hasJSON(ts, false, []string{"ok", "false", "error_code", args[0]})
			},
			"json":    hasJSON,
			"capture": func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], printed(ts).Get(args[1])) },
		},
	})
}

func printed(ts *testscript.TestScript) Result { return Result{Stdout: ts.ReadFile("stdout")} }

func exits(ts *testscript.TestScript, want string, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec("loopx", args...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit %d, want %s", code, want)
	}
}

func hasJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) == 0 || len(args)%2 != 0 {
		ts.Fatalf("usage: json PATH VALUE [PATH VALUE]...")
	}
	for ; len(args) > 0; args = args[2:] {
		if got := printed(ts).Get(args[0]); (got == args[1]) == negated {
			ts.Fatalf("%s is %q, against %q", args[0], got, args[1])
		}
	}
}
