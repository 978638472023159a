package todocmd

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/proof"
	"loopx/internal/text/words"
)

func diffCommand(a *app.State) *cobra.Command {
	var o proof.DiffOptions
	cmd := &cobra.Command{
		Use: "diff [ID]", Short: "Print what a todo changed, as a patch",
		Long: `Print a todo's own change, committed or not, without what others did between its turns.
Standard output is a patch that git apply takes, and any remark goes to standard error.
On a terminal, control characters are shown as escapes.

In JSON the patch is in "patch", or in "patch_base64" if it is not UTF-8.`,
		Example: "  loopx todo diff fix-parser\n  loopx todo diff --stat\n  loopx todo diff fix-parser --reverted | git apply",
	}
	cmd.Flags().BoolVar(&o.Stat, "stat", false, "list the files and count their lines, in place of the patch")
	cmd.Flags().BoolVar(&o.Reverted, "reverted", false, "show the change that was last taken out by todo revert")
	return onTodo(a, cmd, func(ctx context.Context, todo string) error {
		g, err := a.Goal(engine.Selector{Todo: todo})
		if err != nil {
			return err
		}
		d, err := proof.ReadDiff(ctx, g, todo, o)
		if err != nil {
			return err
		}
		if a.WantsJSON() {
			return a.WriteJSON(true, newDiffJSON(d))
		}
		p := a.NewPage()
		switch {
		case o.Stat:
			renderStat(p, d.Files)
		case a.Screen:
			renderPatch(p, d.Patch)
		default:
			p.WriteString(d.Patch)
		}
		if _, err := io.WriteString(a.Out, p.String()); err != nil {
			return err
		}
		for _, remark := range diffRemarks(d, o) {
			fmt.Fprintf(a.Err, "loopx: %s\n", remark)
		}
		return nil
	})
}

type diffJSON struct {
	proof.Diff
	// PatchBase64 takes the place of a patch that a JSON string cannot hold.
	PatchBase64 []byte `json:"patch_base64,omitempty"`
}

func newDiffJSON(d proof.Diff) diffJSON {
	v := diffJSON{Diff: d}
	if !utf8.ValidString(d.Patch) {
		v.Patch, v.PatchBase64 = "", []byte(d.Patch)
	}
	return v
}

// diffRemarks returns what the reader must know and the patch cannot say.
func diffRemarks(d proof.Diff, o proof.DiffOptions) (remarks []string) {
	var missing []string
	for _, f := range d.Files {
		if f.Missing {
			missing = append(missing, f.Path)
		}
	}
	if len(missing) > 0 {
		remarks = append(remarks, "The content of these is too large to have been kept, or is not in this clone: "+listFiles(missing))
	}
	switch {
	case d.Partial:
		remarks = append(remarks, "This is a part of the change. Only the clone where it was made knows all of its files.")
	case len(d.Files) > 0:
	case o.Reverted:
		remarks = append(remarks, d.TodoID+" has no change that was reverted.")
	default:
		remarks = append(remarks, d.TodoID+" has no change on record.")
	}
	return remarks
}

func listFiles(paths []string) string {
	return words.List(words.Each(paths, func(path string) string { return words.Line(path, 200) }), 20)
}

func renderStat(p *page.Page, files []proof.File) {
	var rows [][]page.Cell
	var added, removed int
	for _, f := range files {
		lines := fmt.Sprintf("+%d -%d", f.Added, f.Removed)
		if f.Missing {
			lines = "not kept"
		} else if f.Binary {
			lines = "binary"
		}
		rows = append(rows, []page.Cell{page.Paint(page.Dim, f.Status), page.Plain(lines), page.Plain(f.Path)})
		added, removed = added+f.Added, removed+f.Removed
	}
	p.Table(rows)
	if len(files) > 0 {
		p.Cells(page.Paint(page.Dim, fmt.Sprintf("%s, +%d -%d", words.Count(len(files), "file"), added, removed)))
	}
}

// renderPatch writes a patch for a terminal, which must obey nothing in it.
func renderPatch(p *page.Page, patch string) {
	inHunk := false
	for line := range strings.Lines(patch) {
		var tone page.Tone
		switch {
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = page.Cyan, true
		case strings.HasPrefix(line, "diff "):
			tone, inHunk = page.Bold, false
		case !inHunk:
			tone = page.Dim
		case line[0] == '+':
			tone = page.Green
		case line[0] == '-':
			tone = page.Red
		}
		p.Cells(page.Paint(tone, strings.TrimSuffix(line, "\n")))
	}
}
