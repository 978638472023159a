package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/engine"
	"loopx/internal/forge"
	"loopx/internal/testenv"
)

// site returns that of a new clone, where a script stands in for one program.
func site(t *testing.T, program, script string, env ...string) *Site {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	env = append(append(testenv.Env(t), env...), "PATH="+bin+":"+os.Getenv("PATH"))
	p, err := engine.Open(engine.Parts{}, engine.Options{Dir: testenv.Repo(t, env), Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return Open(p)
}

// No request is made here: it only asks which address and token a host would get.
func TestWhichTokenAHostGets(t *testing.T) {
	s := site(t, "gh", `echo "login:$4$GH_TOKEN$GH_ENTERPRISE_TOKEN"`, "GH_TOKEN=public", "GH_ENTERPRISE_TOKEN=enterprise")
	s.Ask(t.Context(), "remote", "add", "origin", "https://user:secret@git.example/o/r.git")
	for host, want := range map[string]string{
		"github.com":    "https://api.github.com/ public",
		"git.example":   "https://git.example/api/v3/ enterprise",
		"other.example": "https://other.example/api/v3/ login:other.example",
		"corp.ghe.com":  "https://api.corp.ghe.com/ login:corp.ghe.com",
	} {
		api, err := s.apiBase(host)
		if err != nil {
			t.Fatal(err)
		}
		if got := api.String() + " " + s.token(t.Context(), api); got != want {
			t.Errorf("%s: %s, want %s", host, got, want)
		}
	}
}

// A script plays ssh -G, which only prints settings.
func TestWhichRepositoryARemoteNames(t *testing.T) {
	const ssh = `case $3 in
		home) to=ssh.github.com;; work|git.example-work) to=git.example;; ghe.alias) to=ghe.example;;
		direct.example) to=10.1.2.3;; tea) to=tea.example;; *) to=$3;;
	esac; echo "user git"; echo "hostname $to"`
	s := site(t, "ssh", ssh, "GH_HOST=ghe.example", "GITEA_URL=https://tea.example:3000/code/")
	for address, want := range map[string]string{
		"git@home:o/r.git":                      "github.com",
		"work:o/r":                              "git.example",
		"git@git.example-work:o/r.git":          "git.example",
		"ssh://git@ghe.alias:2222/o/r.git":      "ghe.example",
		"git@direct.example:o/r.git":            "direct.example",
		"https://tea.example:3000/code/o/r.git": "tea.example:3000",
		"ssh://git@tea.example:2222/o/r.git":    "tea.example:3000",
		"git@tea:o/r.git":                       "tea.example:3000",
		"nowhere:o/r":                           "",
	} {
		if repo, _ := s.hosted(t.Context(), address); repo.Host != want || want != "" && repo.String() != "o/r" {
			t.Errorf("%s: %+v, want the host %q", address, repo, want)
		}
	}
	if ref, err := s.Resolve(t.Context(), "https://tea.example:3000/code/o/r/pulls/7"); err != nil || ref.Host+"/"+ref.String() != "tea.example:3000/o/r#7" {
		t.Errorf("%+v, %v", ref, err)
	}
}

// No request is made here either.
func TestAServersTokenStaysWithIt(t *testing.T) {
	s := site(t, "gh", "exit 1", "GITEA_URL=http://tea.example:3000/code/api/v1", "GITEA_TOKEN=tea", "FORGEJO_TOKEN=berg", "GH_TOKEN=public")
	for host, want := range map[string]string{
		"tea.example":   "http://tea.example:3000/code/api/v1/ tea",
		"codeberg.org":  "https://codeberg.org/api/v1/ berg",
		"gitea.com":     "",
		"other.example": "",
	} {
		var got string
		if g, found := s.serverAt(host); found {
			got = s.access(g).Base.String() + " " + s.access(g).Token
		}
		if got != want {
			t.Errorf("%s: %q, want %q", host, got, want)
		}
	}
	bad := site(t, "gh", "exit 1", "FORGEJO_URL=https://me:secret@berg.example")
	_, err := bad.Client(t.Context(), forge.Repo{Host: "berg.example", Owner: "o", Name: "r"})
	if err == nil || !strings.Contains(err.Error(), "FORGEJO_URL must be") || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}
