package arg

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Evidence holds the flags by which a command takes evidence.
type Evidence struct {
	Report  kernel.Report
	request engine.Request
	timeout kernel.Duration
}

// NewEvidence gives a command the flags for evidence.
func NewEvidence(cmd *cobra.Command) *Evidence {
	e, flags := &Evidence{}, cmd.Flags()
	flags.StringArrayVar(&e.request.Runs, "run", nil, "run `CMD` and record how it ended")
	flags.StringArrayVar(&e.request.Files, "file", nil, "record the file at `PATH`, with its hash")
	flags.StringArrayVar(&e.Report.URLs, "url", nil, "record a `URL`")
	flags.StringArrayVar(&e.Report.Texts, "evidence", nil, "record `TEXT` as asserted evidence")
	flags.StringVar(&e.Report.Note, "note", "", "add `TEXT` as a note, which is no evidence")
	flags.StringVar(&e.request.PrivateNote, "private-note", "", "keep `TEXT` on this machine only")
	flags.Var(Into(&e.timeout, Span), "timeout", "stop a command after `D` (default 30m)")
	return e
}

// Request returns the request for a move. A file is looked for where the user stands,
// and then in the project.
func (e *Evidence) Request(move kernel.Move) engine.Request {
	r := e.request
	r.Move, r.Timeout = move, time.Duration(e.timeout)
	for i, name := range r.Files {
		if _, err := os.Lstat(name); err == nil {
			path, _ := filepath.Abs(name) // if that fails, the name stays
			r.Files[i] = cmp.Or(path, name)
		}
	}
	return r
}
