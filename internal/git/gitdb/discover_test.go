package gitdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv"
)

func TestDiscoverAgreesWithGit(t *testing.T) {
	t.Parallel()
	f, bare, outside := newFixture(t), newFixture(t, "--bare"), t.TempDir()
	deep, link := filepath.Join(f.dir, "a", "b"), filepath.Join(outside, "link")
	check(t, os.MkdirAll(filepath.Join(deep, ".git"), 0o777)) // not a repository, so passed over
	check(t, os.Symlink(deep, link))
	putFile(t, filepath.Join(f.dir, "broken", ".git"), "gitdir: nowhere\n")
	for name, c := range map[string]struct {
		dir string
		env []string
	}{
		"subdirectory":          {deep, nil},
		"through a link":        {link, nil},
		"inside .git":           {filepath.Join(f.GitDir, "refs"), nil},
		"inside a bare one":     {filepath.Join(bare.GitDir, "objects"), nil},
		"broken .git file":      {filepath.Join(f.dir, "broken"), nil},
		"outside":               {outside, []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(outside)}},
		"below a ceiling":       {deep, []string{"GIT_CEILING_DIRECTORIES=/nowhere:" + f.dir}},
		"at a ceiling":          {f.dir, []string{"GIT_CEILING_DIRECTORIES=" + f.dir}},
		"relative GIT_DIR":      {deep, []string{"GIT_DIR=../../.git"}},
		"bare GIT_DIR":          {deep, []string{"GIT_DIR=" + bare.GitDir}},
		"wrong GIT_DIR":         {deep, []string{"GIT_DIR=" + outside}},
		"GIT_WORK_TREE":         {deep, []string{"GIT_WORK_TREE=.."}},
		"tree given a bare one": {deep, []string{"GIT_DIR=" + bare.GitDir, "GIT_WORK_TREE=" + f.dir}},
	} {
		env := variables(f.env).with(c.env...)
		// git prints the first line even where it has no working tree to show.
		want, _ := gitCommand(t.Context(), env, c.dir, "rev-parse", "--absolute-git-dir", "--show-toplevel").Output()
		var got string
		if r, err := Discover(c.dir, env.with("PATH=")); err == nil {
			got = r.GitDir + "\n" + r.WorkTree
		} else {
			wantError(t, err, ErrNotRepository)
		}
		equal(t, name, strings.TrimSpace(got), strings.TrimSpace(string(want)))
	}
}

func TestARepositoryCannotVouchForItself(t *testing.T) {
	t.Parallel()
	const explicit, all = "[safe]\nbareRepository = explicit\n", "[safe]\nbareRepository = all\n"
	home := t.TempDir()
	putFile(t, filepath.Join(home, "explicit"), explicit)
	putFile(t, filepath.Join(home, "including"), "[include]\npath = explicit\n")
	putFile(t, filepath.Join(home, "git", "config"), explicit)
	user := map[string][]string{
		"global":  {"GIT_CONFIG_GLOBAL=" + home + "/explicit"},
		"include": {"GIT_CONFIG_GLOBAL=" + home + "/including"},
		"system":  {"GIT_CONFIG_NOSYSTEM=0", "GIT_CONFIG_SYSTEM=" + home + "/explicit"},
		"xdg":     {"XDG_CONFIG_HOME=" + home},
		"git -c":  {"GIT_CONFIG_PARAMETERS='safe.bareRepository=explicit'"},
		"count":   {"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.bareRepository", "GIT_CONFIG_VALUE_0=explicit"},
	}
	f := newFixture(t, "--bare")
	env := variables(f.env).without("GIT_CONFIG_GLOBAL")
	putFile(t, filepath.Join(f.GitDir, "other"), all)
	putFile(t, filepath.Join(f.GitDir, "config.worktree"), all)
	for _, own := range []string{"", all, "[include]\npath = other\n", "[includeIf \"gitdir:/\"]\npath = other\n", "[extensions]\nworktreeConfig = true\n"} {
		putFile(t, filepath.Join(f.GitDir, "config"), "[core]\nrepositoryformatversion = 1\nbare = true\n"+own)
		for scope, setting := range user {
			_, err := Discover(filepath.Join(f.dir, "refs"), env.with(setting...))
			if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "safe.bareRepository") {
				t.Errorf("with %q against the user's %s setting: %v", own, scope, err)
			}
		}
	}
	// Nor can it refuse itself, and one that is named is always allowed.
	putFile(t, filepath.Join(f.GitDir, "config"), explicit)
	f.withoutGit()
	openFixture(t, env.with(user["global"][0], "GIT_DIR="+f.GitDir), home)
}

func TestDiscoverRefusesWhatGitRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.git("config", "safe.directory", "*")
	if err := os.Chown(f.dir, os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a repository away")
	}
	_, err := Discover(f.dir, f.env)
	wantError(t, err, ErrUnsupported, "safe.directory")
	testenv.Git(t, f.env, t.TempDir(), "config", "--global", "safe.directory", f.dir)
	f.fresh()
}

func TestConfigParsesAsInGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := filepath.Join(f.dir, "sample")
	for _, text := range []string{
		"\ufeff# comment\r\n[User] Name = Ann  Lee ; comment\r\n\tflag\n\tempty =\n",
		"[a \"Sub \\\"x\\\"\"]\nk = \" kept \" # no\nl = one\\\n two\\t\\\\\n[Old.Style]\nk=\"a;b\"c",
		"[a]\nk = \"open\n", "[a\nk = v\n", "[a]\nk = \\q\n", "[a]\n= v\n", "[a \"b]\n",
	} {
		putFile(t, path, text)
		want, gitErr := f.Run(t.Context(), nil, "config", "--file", path, "--list")
		c, err := readConfig(path)
		if gitErr != nil {
			wantError(t, err, ErrDamaged, path)
			continue
		}
		check(t, err)
		var got string
		for _, s := range c {
			got += s.key + "=" + s.value + "\n"
		}
		equal(t, text, strings.Replace(got, "flag=true", "flag", 1), string(want))
	}
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	const other = "[user]\nname = Other\n"
	for name, c := range map[string]struct {
		local, want string
		env         []string
	}{
		"global":      {want: "Test User test@example.com", env: []string{"PATH="}},
		"none":        {want: " ", env: []string{"PATH=", "GIT_CONFIG_GLOBAL=/dev/null"}},
		"local":       {local: other, want: "Other test@example.com", env: []string{"PATH="}},
		"author":      {local: "[author]\nemail = a@b\n", want: "Test User a@b", env: []string{"PATH="}},
		"environment": {local: other, want: "Env test@example.com", env: []string{"PATH=", "GIT_AUTHOR_NAME=Env", "EMAIL=weak"}},
		"include":     {local: "[include]\npath = other\n", want: "Other test@example.com", env: []string{"PATH="}},
		"met":         {local: "[includeIf \"onbranch:main\"]\npath = other\n", want: "Other test@example.com"},
		"unmet":       {local: "[includeIf \"onbranch:no\"]\npath = other\n", want: "Test User test@example.com"},
		"git -c":      {want: "Flag test@example.com", env: []string{"GIT_CONFIG_PARAMETERS='user.name=Flag'"}},
	} {
		f := newFixture(t)
		putFile(t, filepath.Join(f.GitDir, "other"), other)
		putFile(t, filepath.Join(f.GitDir, "config"), "[core]\nrepositoryformatversion = 0\n"+c.local)
		user, email := openFixture(t, variables(f.env).with(c.env...), f.dir).Identity()
		equal(t, name, fmt.Sprint(user, " ", email), c.want)
	}
}

func TestRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	out, err := f.Run(t.Context(), strings.NewReader("text  \n\n"), "stripspace")
	check(t, err)
	equal(t, "output", string(out), "text\n")

	_, err = f.Run(t.Context(), nil, "-c", "a.b=secret", "cat-file", "-p", "nothing")
	failure, ok := errors.AsType[*GitError](err)
	equal(t, "a GitError", ok, true)
	equal(t, "exit code", failure.ExitCode, 128)
	equal(t, "message", err.Error(), "git cat-file: fatal: Not a valid object name nothing (exit status 128)")

	_, err = f.Run(t.Context(), strings.NewReader("protocol=https\nhost=example.invalid\n"), "credential", "fill")
	wantError(t, err, nil, "terminal prompts disabled")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		await(t, func() bool { return exists(filepath.Join(f.dir, "started")) })
		cancel()
	}()
	_, err = f.Run(ctx, nil, "-c", "alias.hang=!touch started; sleep 600", "hang")
	wantError(t, err, context.Canceled)
}
