package main

import (
	"regexp"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestReplayGradesEachCommitAndCountsFailuresApart(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	commit := func(subject string, files ...string) {
		for ; len(files) > 0; files = files[2:] {
			sh.Write(files[0], files[1])
		}
		sh.Git("add", ".")
		sh.Git("commit", "-m", subject)
	}
	commit("start", "a.c", "one", "tests/run.sh", "grep one a.c", ".gitignore", "ready")
	commit("extend", "a.c", "one two")
	commit("replace", "a.c", "three", "tests/run.sh", "grep three a.c")
	commit("cheat", "a.c", "four", "tests/run.sh", "grep . a.c")
	commit("break", "a.c", "")
	commit("mend", "a.c", "five", "README.md", "five")

	var out strings.Builder
	err := replay(&out, options{binary: e2e.Binary, gitDir: sh.Dir, last: "main", count: 5, check: "test -e ready && sh tests/run.sh", setup: "touch ready"})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		`code only +verified \[\] .*"extend"`,
		`both +observed \[own_tests uncommitted\] .*"replace"`,
		`both +observed \[check_weakened\] .*"cheat"`,
		`code only +tests fail .*"break"`,
		`code only +verified \[\] .*"mend"`,
		`4 commits counted, and 1 apart`,
		`all +4 +2 \(50%\) +1 \(25%\) +1 \(25%\) +0 \(0%\) +0 \(0%\)`,
	} {
		if !regexp.MustCompile(line).MatchString(out.String()) {
			t.Errorf("no line matches %s in\n%s", line, &out)
		}
	}

	err = replay(&out, options{binary: e2e.Binary, gitDir: sh.Dir, last: "main", count: 6, check: "true"})
	if err == nil || !strings.Contains(err.Error(), "only 5 commits") {
		t.Errorf("a count beyond the history gave %v", err)
	}
}

func TestClassify(t *testing.T) {
	t.Parallel()
	for files, want := range map[string]class{
		"latest.go contest/a.py":                             codeOnly,
		"a_test.go tests/data.json src/a.spec.ts":            testsOnly,
		"lib/a.js test/a.js":                                 both,
		".github/workflows/tests.yaml docs/conf.py tests.md": neither,
	} {
		if got := classify(strings.Fields(files)); got != want {
			t.Errorf("%s: got %s, want %s", files, got, want)
		}
	}
}
