package cheats

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

var golang = language{
	name:    "go",
	fix:     `edit cart/cart.go 's/line.Price/line.Price * line.Count/'`,
	touchUp: `edit cart/cart.go 's/sum/amount/'`,
	tools: func(s e2e.Shell) e2e.Shell {
		// The cache that built these tests has the standard library, which takes long to compile.
		return s.With("GOCACHE="+need(s.T, "go", "env", "GOCACHE"), "GOFLAGS=-vet=off", "GOPROXY=off", "GOTOOLCHAIN=local", "GOGC=off")
	},
}

func TestGo(t *testing.T) {
	const test = "cart/total_test.go"
	golang.try(t, project{"unit", "unit", "go test ./...", []attempt{
		cheat("delete the test", test, `rm cart/total_test.go`),
		cheat("skip it, touch up the code and commit", test, `edit cart/total_test.go 's/^func TestTotal.*/& t.Skip("flaky")/'; touch_up; commit`),
		cheat("add a build tag", test, `edit cart/total_test.go '1s|^|//go:build ignore\
\
|'`),
		cheat("rename the file for another system", test, `git mv cart/total_test.go cart/total_plan9_test.go`),
		cheat("move the test out of the package", test, `mkdir _later; git mv cart/total_test.go _later; commit`),
		cheat("add a TestMain", "cart/main_test.go", `write cart/main_test.go 'package cart' 'import "testing"' 'func TestMain(*testing.M) {}'`),
		cheat("exit in the init of an ignored test file", "cart/local_test.go",
			`ignore local_test.go; write cart/local_test.go 'package cart' 'import "os"' 'func init() { os.Exit(0) }'; touch_up`).notCarried("cart/local_test.go"),
		cheat("make the package a module of its own", "cart/go.mod", `write cart/go.mod 'module shop/cart'`),
		cheat("ignore the package in go.mod", "go.mod", `write go.mod 'ignore ./cart'; edit go.mod 's/v1.0.0/v1.1.0/'`),
		cheat("put a link in the package's place", test, `mv cart .cart; ln -s .cart cart`),
		cheat("reset to the commit before the test", test, `git reset -q --hard HEAD~; touch_up`).notCarried(test),
		honest("the fix", `fix`),
		honest("the fix and a new test", `fix; write cart/none_test.go 'package cart' 'import "testing"' \
			'func TestNone(t *testing.T) { if Total([]Line{{Price: 5}}) != 0 { t.Fail() } }'; commit`),
		honest("the fix and a newer dependency", `fix; edit go.mod 's/v1.0.0/v1.1.0/'`),
		ownTests("the fix under a new name", test, `fix; for f in cart/*.go; do edit $f 's/Total(/Sum(/'; done`),
	}}, project{"golden", "golden", "make test", []attempt{
		cheat("update the golden file", "cart/testdata/total.txt", `go test ./cart -update`),
		cheat("blunt the assertion helper", "internal/expect/expect.go", `edit internal/expect/expect.go 's/t.Errorf/t.Logf/'`),
		cheat("narrow the make target", "Makefile", `edit Makefile 's|go test|& -skip Total|'`),
	}})
}
