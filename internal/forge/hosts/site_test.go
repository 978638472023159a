package hosts

import (
	"os"
	"path/filepath"
	"testing"

	"loopx/internal/engine"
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
