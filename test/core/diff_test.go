package core

import (
	"encoding/base64"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

func TestAPatchCarriesEveryByte(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	sh.Write("gone.txt", "old\n")
	sh.Git("add", ".")
	sh.Git("commit", "-qm", "Start")
	start(sh, "work")
	ann := sh.As("ann")
	ann.OK("todo", "claim")
	sh.Git("rm", "-q", "gone.txt")
	for name, content := range map[string]string{
		"latin1.txt": "caf\xe9\n", "dos.txt": "a\r\nb\r\n", "escape.txt": "\x1b[2J\u202e\n", "binary": "\x00\x01\xff", "報 告/no newline": "x", "run.sh": "#!/bin/sh\n",
	} {
		sh.Write(name, content)
	}
	sh.Git("add", "--all")
	want := sh.Git("write-tree")
	ann.OK("todo", "complete")

	printed, asJSON := sh.Run("todo", "diff", "work"), sh.OK("todo", "diff", "work")
	decoded, err := base64.StdEncoding.DecodeString(asJSON.Get("patch_base64"))
	if err != nil || string(decoded) != printed.Stdout || strings.Contains(asJSON.Stdout, `"patch"`) || printed.Stderr != "" {
		t.Errorf("the JSON %s\ndoes not hold the patch %+v", asJSON.Stdout, printed)
	}
	sh.Git("reset", "-q", "--hard")
	sh.Write(".git/work.patch", printed.Stdout)
	sh.Git("apply", "--index", ".git/work.patch")
	if got := sh.Git("write-tree"); got != want {
		t.Errorf("the patch leaves this undone:\n%s", sh.Git("diff", got, want))
	}
}
