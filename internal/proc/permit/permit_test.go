package permit

import (
	"slices"
	"strings"
	"testing"
)

var held = slices.Concat(ForCheck(`cd web && CI=1 npm test 2>&1 | tail -5; rm -rf "build dir"`), []Permit{{Command: "go test", Prefix: true}})

func TestACheckPermitsItsOwnCommandsAndNoOthers(t *testing.T) {
	want := []Permit{{Command: "cd web"}, {Command: "CI=1 npm test"}, {Command: "tail -5"}, {Command: `rm -rf "build dir"`}, {Command: "go test", Prefix: true}}
	if !slices.Equal(held, want) {
		t.Errorf("the permits are %v", held)
	}
	if got := ForCheck(`loopx effect run x -- true; "`); len(got) > 0 {
		t.Errorf("a line that no shell reads permits %v", got)
	}
}

func TestCovers(t *testing.T) {
	for line, want := range map[string]bool{
		"go test ./... 2>&1 | tail -3":     true,
		"go test >/dev/null && test -f a":  true,
		`CI=1 npm test; grep -q "a b" f`:   true,
		"[ -f a ]":                         true,
		"npm test":                         false,
		`rm -rf "build dir" /`:             false,
		"go testify":                       false,
		"go test; make":                    false,
		"go test $(make)":                  false,
		"go test `make`":                   false,
		"cat <(make)":                      false,
		"echo x >~/.profile":               false,
		"echo x >&file":                    false,
		"PATH=. go test":                   false,
		"PATH=.; go test":                  false,
		"export PATH=.; go test":           false,
		"ls() { make; }; ls":               false,
		"test -v 'a[$(make)]'":             false,
		"loopx todo update --run make":     false,
		"bin/loopx todo update --run make": false,
		"go test '":                        false,
	} {
		if got := Covers(slices.Concat(held, Loopx()), line); got != want {
			t.Errorf("covers %s: %v", line, got)
		}
	}
}

func TestToAskFor(t *testing.T) {
	for line, want := range map[string]string{
		"cd x && npm install left-pad | tail -1":        "npm install",
		"go test ./... && go vet ./...":                 "go vet",
		"python3 -m pytest -q tests/a.py":               "python3 -m pytest",
		"rm -rf build dist":                             "rm -rf build",
		`curl "https://example.com/?a=1"`:               "curl",
		"make a; make a; make b":                        "make a,make b",
		"cat ../notes":                                  "cat ../notes",
		"echo $HOME; ls >../list":                       "",
		"loopx pr list":                                 "loopx pr",
		"loopx effect run --key v2 -- git push origin":  "loopx effect run --key v2 -- git push",
		"loopx effect run --readback 'a b' -- git push": "",
		"loopx effect run --key v2 -- $TOOL":            "",
		"loopx effect list":                             "",
		"loopx --json status":                           "",
		"bin/loopx run --once":                          "",
		"loopx":                                         "",
		"$TOOL run":                                     "",
		"go test":                                       "",
	} {
		names := ToAskFor(line, held)
		if got := strings.Join(names, ","); got != want {
			t.Errorf("for %s it asks for %q", line, got)
		}
		for _, name := range names {
			if p, valid := Parse(name); !valid || p.String() != name {
				t.Errorf("%q is read back as %v", name, p)
			}
		}
	}
}

func TestParseTakesNoPatternOrOperator(t *testing.T) {
	for _, name := range []string{"", " ", "*", "go *", "a),Bash(b", "a; b", "a | b", `"a"`, "Bash(x) (a tool)", " (a tool)"} {
		if p, valid := Parse(name); valid {
			t.Errorf("%q is taken as %v", name, p)
		}
	}
	if p, valid := Parse("WebFetch (a tool)"); !valid || p.Tool != "WebFetch" {
		t.Errorf("a tool is read as %v", p)
	}
}
