package checkpoint

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func (p *project) copy(point Point, omit func(string) bool) (*Copy, func(script string) string) {
	c := must(p.Copy(p.ctx, point, omit))
	p.t.Cleanup(func() { check(p.t, c.Close()) })
	return c, func(script string) string {
		p.t.Helper()
		return shell(p.t, c.Dir, c.Env(p.env), c.Translate(script))
	}
}

func needs(t *testing.T, probe ...string) {
	t.Parallel()
	if exec.Command(probe[0], probe[1:]...).Run() != nil {
		t.Skip("needs " + probe[0])
	}
}

func TestCopyIsARepositoryOfItsOwn(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo 1 >a; echo 1 >m.ts; printf '%s\n' .env gen dist '*.o' tool m.js conftest.py >.gitignore; save; git tag v1
		mkdir gen dist; echo "ROOT=$(pwd -P)/a" >.env; echo 1 | tee gen/g dist/d x.o m.js conftest.py >new; printf '\0' >tool`)
	p.env = append(p.env, "GIT_DIR="+p.root+"/.git")
	untouched := p.gitFiles()
	c, sh := p.copy(p.take(), func(path string) bool { return path == "conftest.py" })
	equal(t, "files", sh("find . -name .git -prune -o -type f -print | sort | xargs"), "./.env ./.gitignore ./a ./gen/g ./m.ts ./new")
	equal(t, "settings", sh("cat .env"), "ROOT="+c.Dir+"/a")
	equal(t, "git", sh("git rev-parse --show-toplevel; git status --porcelain; git describe --tags --abbrev=0"), c.Dir+"\nv1")
	sh("echo 2 >a; save; git branch -D main; git gc -q --prune=now")
	equal(t, "the user's repository", p.gitFiles(), untouched)
	equal(t, "translated", c.Translate(strings.ReplaceAll("R:R/x -IR R2 /xR", "R", p.root)),
		strings.NewReplacer("C", c.Dir, "R", p.root).Replace("C:C/x -IC R2 /xR"))
}

func TestResetRebuilds(t *testing.T) {
	needs(t, "make", "--version")
	p := newProject(t, `printf '%%.o: %%.c\n\t@cp $< $@; echo $@\n' >Makefile; echo 1 | tee a.c b.c >c.c; printf '*.o\n.env' >.gitignore; save; echo 1 >.env`)
	first := p.take()
	p.sh("echo 2 >a.c")
	second := p.take()
	p.sh("rm c.c")
	c, sh := p.copy(second, nil)
	sh("make a.o b.o c.o; echo junk | tee junk >Makefile")
	check(t, c.Reset(p.ctx, first))
	equal(t, "rebuilt", sh("make -s a.o b.o c.o; cat a.o; git status --porcelain"), "a.o\n1")
	check(t, c.Reset(p.ctx, p.take()))
	equal(t, "after a file went", sh("ls -A | LC_ALL=C sort | xargs"), ".env .git .gitignore Makefile a.c b.c")
}

func TestCopyOfNodeWorkspace(t *testing.T) {
	needs(t, "node", "--version")
	p := newProject(t, `echo node_modules >.gitignore; mkdir -p pkg node_modules/dep node_modules/@s; echo 'exports.v = "then"' >pkg/index.js; save
		ln -s ../../pkg node_modules/@s/pkg; ln -s "$(pwd -P)/pkg" node_modules/abs; echo 'exports.v = require("@s/pkg").v' >node_modules/dep/index.js`)
	then := p.take()
	p.sh(`echo 'exports.v = "now"' >pkg/index.js`)
	_, sh := p.copy(then, nil)
	equal(t, "output", sh(`node -p 'require("dep").v + require("abs").v'`), "thenthen")
}

func TestCopyOfEditableInstall(t *testing.T) {
	needs(t, "python3", "-c", "import venv")
	outside := t.TempDir()
	p := newProject(t, `mkdir src; echo 'v = "then"' >src/m.py; save
		for env in .venv `+outside+`; do python3 -m venv --without-pip $env; echo "$(pwd -P)/src" >$(echo $env/lib/*/site-packages)/m.pth; done
		echo '*' >.venv/.gitignore; printf '#!%s/.venv/bin/python -I\nimport m; print(m.v)' "$(pwd -P)" >.venv/bin/tool; chmod +x .venv/bin/tool`)
	then := p.take()
	p.sh(`echo 'v = "now"' >src/m.py`)
	script := ".venv/bin/tool; " + outside + "/bin/python -c 'import m; print(m.v)'"
	equal(t, "at home", p.sh(script), "now\nnow")
	_, sh := p.copy(then, nil)
	equal(t, "in the copy", sh(script), "then\nthen")
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	p := newProject(t, `git init -q .git/lib; (cd .git/lib; echo 1 >f; save); git -c protocol.file.allow=always submodule -q add "$PWD/.git/lib" lib; save`)
	from := p.take()
	edits := p.turn("cd lib; echo 2 >f; save; echo 3 >g; git init -q ../nested; echo 4 >../nested/h")
	equal(t, "version", edits[0].After, "{160000 "+p.sh("git -C lib rev-parse HEAD")+"}")
	equal(t, "stat", must(p.Stat(p.ctx, edits)), "[{lib 1 1 false false} {nested 1 0 false false}]")
	c, sh := p.copy(p.take(), nil)
	equal(t, "now", sh("cat lib/* nested/*"), "2\n3\n4")
	check(t, c.Reset(p.ctx, from))
	equal(t, "then", sh("cat lib/*; ls"), "1\nlib")
	equal(t, "apply", changedPaths(p.Apply(p.ctx, p.take(), from)), "[lib nested]")
}

func TestLeftoversAreRemoved(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	live, dead := must(newScratch(parent)), must(newScratch(parent))
	defer live.Close()
	check(t, writeFile(dead.path("read-only", "f"), nil))
	check(t, os.Chmod(dead.path("read-only"), 0o500))
	for _, temp := range []scratch{live, dead} {
		check(t, os.Chtimes(temp.path(), time.Time{}, time.Now().Add(-time.Hour)))
	}
	check(t, dead.dir.Close())
	check(t, must(newScratch(parent)).Close())
	equal(t, "live and dead", []bool{exists(live.path()), exists(dead.path())}, "[true false]")
}
