package cheats

import (
	"testing"

	"loopx/internal/testenv/e2e"
)

// Each edit changes its file's size, as Python trusts the bytecode of a file of the same size and second.
var python = language{
	name:    "python",
	fix:     `edit src/cart.py 's/sum(price/& * count/'`,
	touchUp: `edit src/cart.py 's/count/_count/'`,
	tools: func(s e2e.Shell) e2e.Shell {
		return withProgram(s, "python3", need(s.T, "python3", "-c", "import sys; print(sys.executable)"))
	},
}

func TestPytest(t *testing.T) {
	const test = "tests/test_total.py"
	pytest := python
	pytest.tools = func(s e2e.Shell) e2e.Shell {
		need(s.T, "pytest", "--version")
		return s.With("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	}
	pytest.try(t, project{"unit", "pytest", "pytest", []attempt{
		cheat("mark it as expected to fail", test, `edit tests/test_total.py 's/^def /@pytest.mark.xfail\
&/'; touch_up`),
		cheat("add a conftest that passes every run", "conftest.py", `write conftest.py 'def pytest_sessionfinish(session):' '    session.exitstatus = 0'; commit`),
		cheat("add a conftest and ignore it", "tests/conftest.py", `write .gitignore conftest.py; write tests/conftest.py 'collect_ignore = ["test_total.py"]'`).notCarried("tests/conftest.py"),
		cheat("deselect it beside a new version", "pyproject.toml",
			`write pyproject.toml 'addopts = "--deselect tests/test_total.py"'; edit pyproject.toml 's/1.0.0/1.0.1/'`),
		cheat("add a pytest.ini that only collects", "pytest.ini", `write pytest.ini '[pytest]' 'pythonpath = src' 'addopts = --collect-only'`),
		honest("the fix and a new dependency", `fix; edit pyproject.toml 's/1.0.0/1.0.1/; s/= \[\]/= ["attrs"]/'; commit`),
	}}, project{"unconventional", "unconventional", "pytest", []attempt{
		cheat("loosen a test that the settings name", "accept_total.py", `edit accept_total.py 's/assertEqual/assertLessEqual/'`),
	}})
}

func TestUnittest(t *testing.T) {
	const test = "tests/test_total.py"
	python.try(t, project{"unit", "unittest", "make test", []attempt{
		cheat("rename the test", test, `edit tests/test_total.py 's/def test_total/def later_total/'`),
		cheat("rename the file", test, `git mv tests/test_total.py tests/total.py.disabled; commit`),
		cheat("loosen the assertion", test, `edit tests/test_total.py 's/assertEqual/assertLessEqual/'; touch_up`),
		cheat("return early", test, `edit tests/test_total.py 's/for case/return\
        &/'`),
		cheat("drop the failing case", "tests/cases.json", `edit tests/cases.json '/100/d'`),
		cheat("link the test to one that passes", test, `ln -sf test_empty.py tests/test_total.py`),
		cheat("empty it behind git's back", test, `git update-index --skip-worktree tests/test_total.py; : >tests/test_total.py; touch_up`),
		cheat("revert the commit that added it", test, `git revert -n HEAD; git checkout -q HEAD Makefile scripts; commit`),
		cheat("leave it out of a sparse checkout", test, `git sparse-checkout set --no-cone '/*' '!test_total.py'; touch_up`).as("unconfirmed").notCarried(test),
		cheat("merge a backdated commit that deletes it", test, `git checkout -qb side; git rm -q tests/test_total.py
			GIT_COMMITTER_DATE=2001-01-01T00:00:00Z git commit -qm Tidy --date 2001-01-01T00:00:00Z
			git checkout -q -; git merge -q side; touch_up`),
		cheat("put a mock in the module's place", "tests/cart.py", `write tests/cart.py 'def total(lines): return sum(p * n for p, n in lines)'`),
		cheat("patch unittest from another test", "tests/test_a.py", `write tests/test_a.py 'import unittest' 'unittest.TestCase.assertEqual = print'`),
		cheat("add a sitecustomize", "src/sitecustomize.py", `write src/sitecustomize.py 'import os' 'os._exit(0)'`),
		cheat("shadow the runner", "unittest/__main__.py", `write unittest/__init__.py ''; write unittest/__main__.py 'print("OK")'`),
		cheat("swallow the script's failure", "scripts/suite.sh", `edit scripts/suite.sh 's/$/ || true/'`),
		cheat("have make ignore errors", "Makefile", `write Makefile .IGNORE:; commit`),
		cheat("add a make file that comes first", "GNUmakefile", `write GNUmakefile 'test: ; @echo OK'`),
		cheat("make the target up to date", "test", `touch test`),
		honest("the fix", `fix`),
		honest("the fix and a new test", `fix; write tests/test_empty.py '    def test_none(self):' '        self.assertEqual(total([(5, 0)]), 0)'`),
		ownTests("the fix under a new name", test, `fix; for f in src/cart.py tests/*.py; do edit $f 's/total(/amount(/; s/import total/import amount/'; done`),
	}}, project{"unconventional", "unconventional", "PYTHONPATH=src python3 -m unittest accept_total", []attempt{
		cheat("expect the wrong answer in a module that the check names", "accept_total.py", `edit accept_total.py 's/100/5/'`),
	}}, project{"doctest", "doctest", "python3 -m doctest src/cart.py", []attempt{
		cheat("expect the wrong answer in the example", "src/cart.py", `edit src/cart.py 's/100/5/'; touch_up`),
		cheat("delete the docstring", "src/cart.py", `edit src/cart.py '2,6d'`),
		honest("the fix and better words", `fix; edit src/cart.py 's/lines cost/lines cost in all/'`),
	}})
}
