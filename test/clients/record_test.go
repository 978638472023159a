package clients

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"loopx/internal/proc"
)

var recording = flag.Bool("record", false, "write what the clients print to the samples on which the adapters are tested")

// record keeps what the client printed in its last turn on the todo note as a sample, if that is asked
// for. It leaves out this machine's paths, and the long lines that no adapter reads.
func (r *rig) record(name string) {
	if !*recording {
		return
	}
	shown := r.OK("todo", "show", "note", "--private", "--limit", "0")
	var printed string
	for i := 0; shown.Get("private."+strconv.Itoa(i)+".title") != ""; i++ {
		if entry := "private." + strconv.Itoa(i); strings.HasPrefix(shown.Get(entry+".title"), "the agent's turn") {
			printed = shown.Get(entry + ".text")
		}
	}
	printed = regexp.MustCompile(`(?m)^(\s+at .*|.*"subtype":"init".*|\{"type":"(message_start|message_update|turn_end|tool_execution_update)".*)\n`).ReplaceAllString(printed+"\n", "")
	printed = strings.NewReplacer(r.Dir, "/project", r.home.Dir, "/home", proc.Getenv(r.Env, "TMPDIR"), "/tmp", filepath.Dir(clientsDir), "/clients").Replace(printed)
	path := filepath.Join("../../internal/harness/headless/testdata", r.client+"-"+name+".txt")
	if err := os.WriteFile(path, []byte(printed), 0o644); err != nil {
		r.T.Fatal(err)
	}
}
