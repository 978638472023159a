package guard

import (
	"fmt"
	"strings"
	"testing"
)

type files map[string]string

func (f files) read(path string) ([]byte, bool) {
	text, ok := f[path]
	return []byte(text), ok
}

func assertGuards(t *testing.T, s *Set, whole, free string) {
	t.Helper()
	for file := range strings.FieldsSeq(whole) {
		if !s.Whole(file) || !s.Covers(file) {
			t.Errorf("%s is not guarded whole", file)
		}
	}
	for file := range strings.FieldsSeq(free) {
		if s.Covers(file) {
			t.Errorf("%s is guarded", file)
		}
	}
}

func TestConventions(t *testing.T) {
	const helper = "import \"testing\"\r\nfunc A(t testing.TB) {}"
	assertGuards(t, For("", "", files{"go.mod": "", "expect/a.go": helper, "dbtest/a.go": helper, "check/a.go": "package check"}.read), `
		expect/a.go dbtest/a.go src/a_test.cjs src/a.test.js.snapshot
		a_test.go p/testdata/x.json p/out.golden go.work broken/go.mod internal/testutil/assert.go
		test_a.py p/a_test.py app/tests.py p/conftest.py sitecustomize.py x.pth pytest.ini .pytest.ini tox.ini pytest.py
		src/a.test.ts src/a.spec.jsx src/__mocks__/fs.js src/__snapshots__/a.snap jest.config.js .mocharc.yml .npmrc
		tests/a.rs src/tests.rs .cargo/config.toml c/.cargo/config src/app/src/integrationTest/A.kt m/src/test/java/A.java
		.mvn/maven.config spec/a_spec.rb spec/spec_helper.rb .rspec a_unittest.cc test_a.c a.bats t/check.sh
		.github/workflows/ci.yml .gitlab-ci.yml .ci/run`, `
		main.go latest.go contest.py src/testing.py attest/a.go spec/openapi.yaml src/main/java/ABTest.java README.md
		src/main/java/test/A.java Makefile .golangci.yml .github/CODEOWNERS package-lock.json tsconfig.json setup.py check/a.go`)
}

func TestConventionsAreValidPatterns(t *testing.T) {
	for _, pattern := range expand(testFiles + " " + ciFiles + " " + sourceFiles) {
		if err := Validate(pattern); err != nil {
			t.Error(err)
		}
	}
}

func TestCommands(t *testing.T) {
	repo := files{
		"run.sh":             "\ufeff#!/bin/sh\r\nhere=$(cd \"$(dirname \"$0\")\" && pwd)\r\n. \"$here/scripts/env.sh\"\r\nstep scripts/one\r\n",
		"scripts/env.sh":     `step() { "./$1"; }; count() { echo 1; }; test "$(count)" = 1`,
		"scripts/one":        "#!/usr/bin/env bash\ncd \"${BASH_SOURCE%/*}/..\"\npython3 tools/two.py",
		"own.sh":             `n() { echo 1; }; test "$(n)" = 1; need() { test -f "$1"; }; need docs/a.md`,
		"with.sh":            `exec "$@"`,
		"loop.sh":            `"$0" a; "$0" b; ./last.sh`,
		"broken.sh":          "if (\n./after.sh\n",
		"hello.sh":           ". ./lib.sh",
		"lib.sh":             "add() { echo 3; }",
		"cases.sh":           "cat .ci/packages | xargs go test; grep -q x .github/workflows/ci.yml; test -f tests/skip",
		"tests/a_test.sh":    `. ./lib.sh; ./hello.sh || exit 1; test "$(add 1 2)" = 3`,
		"ref.txt":            "",
		"app.py":             "",
		"odd/cases.py":       "",
		"odd/my.ini":         "",
		"py/pyproject.toml":  "[tool.pytest.ini_options]\npython_files = [\n  'accept_*.py',\n  '*.py',\n]\naddopts = '-p plugin --doctest-glob=*.rst'",
		"py/plugin.py":       "",
		"config/setup.js":    "",
		"jest.config.js":     "module.exports = {setupFiles: ['<rootDir>/config/setup.js'], roots: ['app.py']}",
		"Makefile":           "include mk/*.mk rules.mk\nPY ?= python3\nall: unit\n.PHONY: test\ntest: unit\n\t@$(MAKE) -C sub\nrun:\n\t$(PY) app.py\ncheck:\n\t-./go.sh\n%: %.in\n\ttrue\n",
		"rules.mk":           "S = scripts\nunit: a.out\n\tfor t in $(wildcard u/*.sh); do \\\n\t sh $$t; done\n\t$(PY) $(S)/u.py\n%.out: %.sh\n\tsh $<\n",
		"sub/Makefile":       "first:\n\t./s.sh\nsecond:\n\t./t.sh\n",
		"package.json":       `{"scripts": {"pretest": "node pre.js", "test": "npm run unit && eslint .", "unit": "node bin/unit", "start": "node app.js"}}`,
		"bin/unit.js":        "",
		"web/package.json":   `{"scripts": {"test": "run-s 'ci:*'", "ci:a": "vitest run"}}`,
		"justfile":           "dir := \"j\"\ntest: build\n  sh {{dir}}/t.sh\nbuild:\n  ./b.sh\nserve:\n  python app.py\n",
		"Taskfile.yml":       "tasks:\n  test:\n    deps: [a]\n    cmds:\n      - task: b\n      - ./t.sh\n  a: ./a.sh\n  b:\n    cmd: ./b.sh\n  serve: python app.py\n",
		"Rakefile":           `task(:test) { sh "./r.sh" }`,
		"tox.ini":            "[testenv]\ncommands = flake8 app.py",
		"pkg/__main__.py":    "",
		"[id]/run-it.sh":     "",
		"bin/tool":           "",
		"tests/test_app.py":  "",
		"tests/fixtures/a.x": "",
	}
	for _, c := range []struct{ command, dir, whole, free string }{
		{"sh run.sh", "", "run.sh scripts/env.sh scripts/one tools/two.py", "hello.sh scripts/other.sh"},
		{"sh own.sh", "", "own.sh", "docs/a.md"},
		{"cd sub && env A=1 timeout -s KILL 5m bash -eo pipefail ../x", "", "x", "sub/x"},
		{"(cd a; ./x); pushd b; popd; ./y", "sub", "sub/a/x sub/y", "sub/a/y sub/b/y"},
		{`bash -ec "./with.sh python3.12 a.py"`, "", "with.sh a.py", ""},
		{`for t in c/*.sh d.sh; do sh "$t"; done`, "", "c/new.sh d.sh", "c/a.txt"},
		{`find c -name '*.sh' | xargs -n 1 sh; find d -name '*.py' -exec python {} \;`, "", "c/x/a.sh d/a.py", "c/a.py"},
		{`sh < a; cat b | bash; "$ROOT/c.sh"; $PYTHON d.py; uv run e.py`, "", "a b c.sh x/c.sh d.py e.py", ""},
		{`./loop.sh; ./broken.sh; sh '[id]/run-it.sh'`, "", "last.sh after.sh [id]/run-it.sh", "hello.sh"},
		{`PATH="$PWD/bin:$PATH"; go test ./...; tool | grep -q x`, "", "bin/go", "bin/tool go"},
		{"go run ./tools/check && go run ./cmd/app", "", "tools/check/main.go", "cmd/app/main.go"},

		{"grep -q x tests/test_app.py && test -f .github/workflows/ci.yml", "", "tests/b.py .ci/run", "tests/test_app.py .github/workflows/ci.yml"},
		{"grep -q x package.json src/a.rs README", "", "", "package.json src/a.rs README"},
		{"grep -q x tests/test_app.py && pytest", "", "tests/test_app.py", ""},
		{"sh cases.sh", "", ".ci/packages tests/skip", ".github/workflows/ci.yml"},
		{"ruff check . && go vet ./...", "", "p/ruff.toml", "tests/test_app.py a_test.go .golangci.yml"},
		{"flake8 && .venv/bin/pytest", "", ".flake8 tests/test_app.py", ""},

		{"./hello.sh 2>/dev/null | sort | grep -q hi", "", "", "hello.sh lib.sh"},
		{`test "$(python app.py)" = 3 && [[ $(node a.js) == "$(cat want)" ]]`, "", "want", "app.py a.js"},
		{`out=$(./hello.sh); echo "$out" | grep -q hi; go test $(./list.sh)`, "", "list.sh", "hello.sh"},
		{"./hello.sh <in >out && diff -u out ref.txt", "", "in ref.txt", "hello.sh out"},
		{"diff <(cargo run) a.txt; python -m pkg | cmp - b.txt", "", "a.txt b.txt", "pkg/__main__.py"},
		{"python app.py -o out && cmp out ref.txt", "", "ref.txt", "app.py out"},
		{"cmp answer ref.txt", "", "ref.txt", "answer"},
		{"./run.sh | tee log; ./check.sh | grep -q ok; ./x.sh | grep -v noise", "", "run.sh check.sh x.sh", ""},
		{"sh tests/a_test.sh", "", "tests/a_test.sh", "hello.sh lib.sh"},

		{"python -m pytest -c odd/my.ini odd/cases.py::a -k app --cov app.py", "", "pytest/__main__.py pluggy.py odd/my.ini odd/cases.py", "app.py"},
		{"python -m unittest", "sub", "sub/unittest.py", "sub/app.py"},
		{"PYTHONPATH=src:lib python -m unittest odd.cases.A.b", "", "lib/unittest/__main__.py odd/cases.py testapp.py", "app.py src/a.py"},
		{"python -m unittest discover -p '*_cases.py'", "", "a/b_cases.py", "app.py"},
		{"pytest", "py", "py/a/accept_b.py py/plugin.py py/a.rst", "py/app.py"},
		{"python -m doctest ref.txt", "", "ref.txt", "README.md"},
		{"node --import=./config/setup.js --test", "", "config/setup.js", "app.js"},
		{"npx jest app", "", "config/setup.js babel.config.js", "app.py"},
		{"tox", "", ".flake8", "app.py"},

		{"make -j 4 test", "", "Makefile GNUmakefile rules.mk mk/new.mk u/a.sh a.sh scripts/u.py sub/makefile sub/s.sh", "app.py sub/t.sh go.sh"},
		{"make", "", "scripts/u.py", "sub/s.sh"},
		{"make check | grep -q ok", "", "check go.sh", ""},
		{"make run | grep -q hi", "", "Makefile", "app.py"},
		{"make -Csub -f Makefile second", "", "sub/Makefile sub/t.sh", "Makefile sub/GNUmakefile sub/s.sh"},
		{"npm test", "src", "pre.js bin/unit.js eslint.config.js .eslintignore", "app.js vite.config.ts"},
		{"npm start | grep -q hi", "", "", "app.js pre.js"},
		{"pnpm -C web test", "", "web/vite.config.ts", "pre.js"},
		{"just test", "sub", "justfile sub/justfile j/t.sh b.sh", "app.py"},
		{"task test", "", "Taskfile.yml t.sh a.sh b.sh", "app.py"},
		{"bundle exec rake test", "", "Rakefile lib/tasks/a.rake r.sh", "lib/a.rb"},
		{"./gradlew test | grep -q SUCCESS", "", "gradlew gradle.properties", ""},
	} {
		t.Run(c.command, func(t *testing.T) { assertGuards(t, For(c.command, c.dir, repo.read), c.whole, c.free) })
	}
}

func TestAWalkCutShortGuardsEveryScript(t *testing.T) {
	repo := files{}
	for i := range 2 * maxDepth {
		repo[fmt.Sprint(i, ".sh")] = fmt.Sprint("sh ", i+1, ".sh")
	}
	assertGuards(t, For("sh 0.sh", "", repo.read), fmt.Sprint(2*maxDepth, ".sh"), "main.go")
}

func TestPatterns(t *testing.T) {
	p := Compile([]string{"#a", "docs/", "!docs/free.md", "/top", "**/src/gen", "[!a-y].txt"})
	for file, want := range map[string]bool{
		"#a": false, "x/docs/a": true, "docs": false, "docs/free.md": false, "top/a": true, "x/top": false,
		"src/a/src/gen/b": true, "z.txt": true, "a.txt": false,
	} {
		if p.Match(file) != want {
			t.Errorf("Match(%q) is not %v", file, want)
		}
	}
	for _, pattern := range []string{"", " ", "/", "!", "#a", "./a", "../a", "a//b", "[a", `a\`, "a/**.go", "a\nb"} {
		if Validate(pattern) == nil {
			t.Errorf("Validate(%q) passed", pattern)
		}
	}
}

func FuzzFor(f *testing.F) {
	f.Add("cd a && make -C b x | grep y; npm run z -- a", "x: y\n\tsh $(A) -c\n")
	f.Add(`f() { xargs sh "$@"; }; f a; python -m b; task; just`, `{"scripts": {"z": "find -exec"}}`)
	f.Fuzz(func(t *testing.T, command, text string) {
		s := For(command+"\npytest", "", func(string) ([]byte, bool) { return []byte(text), true })
		if !s.Whole(".ci/run") && s.runsTests {
			t.Error("a command that runs tests freed a CI script")
		}
	})
}

func BenchmarkFor(b *testing.B) {
	repo := files{"Makefile": "test:\n\tgo test ./...\n"}
	for b.Loop() {
		For("make test", "", repo.read)
	}
}

func BenchmarkCovers(b *testing.B) {
	s := For("go test ./...", "", files{}.read)
	for b.Loop() {
		s.Covers("internal/engine/view/status.go")
	}
}
