package harness

import (
	"strings"
	"testing"

	"loopx/internal/e2e"
)

func TestTheManualsShellLoop(t *testing.T) {
	var blocks []string
	for _, rest := range strings.Split(read(t, "../../docs/harnesses/shell.md"), "```sh\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	for script, action := range map[string]string{blocks[2]: "quiet", "#!/bin/sh\nexit 1\n": "ask"} {
		owner := e2e.New(t)
		owner.Write("one-turn.sh", script)
		pipe(owner, "", blocks[0]+blocks[1])
		want(t, owner.As("script").OK("status"), "action", action)
	}
}
