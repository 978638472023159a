package changelog

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
)

type history struct {
	*testing.T
	env []string
	dir string
}

func newHistory(t *testing.T) history {
	env := testenv.Env(t)
	return history{t, env, testenv.Repo(t, env)}
}

func (h history) git(args ...string) { testenv.Git(h.T, h.env, h.dir, args...) }

func (h history) commit(file, message string) {
	path := filepath.Join(h.dir, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(message), 0o644); err != nil {
		h.Fatal(err)
	}
	h.git("add", ".")
	h.git("commit", "-qm", message)
}

func (h history) draft() Draft {
	repo, err := gitdb.Discover(h.dir, h.env)
	if err != nil {
		h.Fatal(err)
	}
	defer repo.Close()
	read, err := Read(h.Context(), repo)
	if err != nil {
		h.Fatal(err)
	}
	return read.Draft(nil)
}

func TestDraft(t *testing.T) {
	h := newHistory(t)
	h.commit("a.go", "Start")
	h.git("tag", "v1.9.0")
	h.commit("a.go", "Released")
	h.git("tag", "-am", "Release", "v1.10.0")
	h.git("switch", "-qc", "elsewhere")
	h.commit("a.go", "Not on this branch")
	h.git("tag", "v3.0.0")
	h.git("switch", "-qc", "topic", "main")
	h.commit("b.go", "First try")
	h.commit("b.go", "feat!: second try\n\nBREAKING CHANGE: --old is gone")
	h.git("switch", "-qc", "plain", "main")
	h.commit("c.go", "Cache `<T>` lookups")
	h.git("switch", "-q", "main")
	h.commit("a.go", "fix(parser): keep <b> tags (#3)")
	h.git("tag", "v1.11.0-rc.1")
	h.git("merge", "-q", "--no-ff", "topic", "-m", "Merge pull request #4 from dev/topic\n\nRework the flags")
	h.git("merge", "-q", "--no-ff", "--no-edit", "plain")
	h.commit("a.go", "Add a mistake")
	h.git("revert", "--no-edit", "HEAD")
	h.commit("docs/use.md", "Explain the flags")
	h.commit("a_test.go", "Add a test")
	h.commit("a.go", "fixup! Add a test")
	h.commit("go.mod", "chore(deps): bump x to 2")
	h.commit("a.go", "Reword an error")
	want := "# Changelog\n\n## v2.0.0 (proposed)\n\n7 changes since v1.10.0. Some break compatibility, so the major version rises.\n" +
		"\n### Breaking changes\n\n- Rework the flags (#4)\n  \\--old is gone\n" +
		"\n### Added\n\n- Cache `<T>` lookups\n" +
		"\n### Changed\n\n- Reword an error\n" +
		"\n### Fixed\n\n- **parser:** Keep \\<b\\> tags (#3)\n" +
		"\n### Documentation\n\n- Explain the flags\n" +
		"\n### Dependencies\n\n- Bump x to 2\n" +
		"\n<details>\n<summary>1 internal change</summary>\n\n- Add a test\n\n</details>\n"
	if got := regexp.MustCompile(` \([0-9a-f]{7}\)`).ReplaceAllString(h.draft().Markdown, ""); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNextVersion(t *testing.T) {
	h := newHistory(t)
	if d := h.draft(); d.Version != "" || !strings.Contains(d.Markdown, "Nothing has changed.") {
		t.Errorf("with no commit: %+v", d)
	}
	for _, c := range [][3]string{
		{"", "Start", "v0.1.0"}, {"0.3.1", "feat!: break", "0.4.0"}, {"v1.0.0", "Fix it", "v1.0.1"}, {"v1.0.1", "Add more", "v1.1.0"},
		{"v1.1.0+build_7", "Fix more", "v1.1.1"},
	} {
		if c[0] != "" {
			h.git("tag", c[0])
			if d := h.draft(); d.Changes != 0 {
				t.Errorf("at the tag %s: %+v", c[0], d)
			}
		}
		if h.commit("a.go", c[1]); h.draft().Version != c[2] {
			t.Errorf("%q: %+v", c, h.draft())
		}
	}
}

func TestTagsOfOtherShapes(t *testing.T) {
	t.Parallel()
	h := newHistory(t)
	for _, c := range [][3]string{
		{"v1.0.0-rc.1", "feat!: break", "v1.0.0"},
		{"v1.0", "feat: add", "v1.1"},
		{"v1.1", "fix: mend", "v1.1.1"},
		{"@shop/widget@0.4.0", "fix: trim", "@shop/widget@0.4.1"},
		{"tools/v2/v2.3.0", "feat: print", "tools/v2/v2.4.0"},
		{"my-app-v3.0.0", "fix: wrap", "my-app-v3.0.1"},
		{"nightly-2030-01-02", "fix: fold", "my-app-v3.0.1"},
		{"v1.2.0", "fix: cut", "v1.2.1"},
	} {
		h.commit("a.go", "Release "+c[0])
		h.git("tag", c[0])
		if h.commit("a.go", c[1]); h.draft().Version != c[2] {
			t.Errorf("%q: %+v", c, h.draft())
		}
	}
	if d := h.draft(); d.Changes != 1 || !strings.Contains(d.Markdown, "passed over: my-app-v3.0.0, tools/v2/v2.3.0") {
		t.Errorf("the other series are not named: %+v", d)
	}
}

func TestABreakIsFoundWhereverItIsDeclared(t *testing.T) {
	for _, c := range []struct {
		subject, body string
		inner         []string
		want          group
		note          string
	}{
		{"Rework flags (#4)", "\n* fix: a typo\n\n* feat(cli)!: drop --old\n", nil, breaking, "feat(cli)!: drop --old"},
		{"chore: squash", "Squashed commit of the following:\n\n    feat!: drop --old\n", nil, breaking, "feat!: drop --old"},
		{"chore: release (#5)", "\n* feat: print\n", nil, added, ""},
		{"fix: wrap", "\nWarning!: this is slow.\n", nil, fixed, ""},
		{"Merge pull request #6 from a/b", "\nchore: sync", []string{"feat!: drop --old"}, breaking, "drop --old"},
		{"Merge pull request #6 from a/b", "\nchore: sync", []string{"feat: print"}, added, ""},
		{"fix: wrap", "\nThis is no BREAKING CHANGE: it wraps.\n", nil, fixed, ""},
		{"fix: wrap", "\nSee the BREAKING CHANGE: below.\n\nBREAKING CHANGE: --old\nis gone\nCloses #3\nSigned-off-by: A\n", nil, breaking, "--old is gone"},
		{"fix: wrap", "\nBREAKING CHANGE:\n\n--old is gone\n\nMore.\n", nil, breaking, "--old is gone"},
	} {
		top := &commit{id: "1111111", subject: c.subject, body: c.body, parents: []string{"0000000"}}
		h := &History{commits: []*commit{top}, byID: map[string]*commit{}}
		for _, subject := range c.inner {
			h.byID["2222222"], top.parents = &commit{id: "2222222", subject: subject}, append(top.parents, "2222222")
		}
		if e := h.entries(nil); len(e) != 1 || e[0].group != c.want || strings.TrimSpace(e[0].note) != c.note {
			t.Errorf("%q with %q and %q gives %+v", c.subject, c.body, c.inner, *e[0])
		}
	}
}
