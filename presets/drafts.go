package presets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"loopx/internal/forge/findings"
	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
	"loopx/presets/internal/changelog"
)

// sealed ends a draft with a hash of it, by which a later run knows that no one has edited it.
const sealed = "\n<!-- A draft by loopx, which replaces it for as long as it is unedited: "

func seal(text string) string { return text + sealed + extend.Mark(text) + " -->\n" }

// writeDraft writes the step's file, but never over a person's work.
func (j *job) writeDraft(text string) error {
	name := filepath.Clean(j.with["file"])
	if j.g.Project().Repo().WorkTree == "" {
		return kernel.Invalid("A bare repository has no working tree to write %s in.", name)
	}
	root, err := os.OpenRoot(j.g.Project().Repo().WorkTree)
	if err != nil {
		return err
	}
	defer root.Close()
	j.report.Files = append(j.report.Files, name)
	if file, err := root.Open(name); err == nil {
		old, err := textfile.Read(file)
		body, _, _ := strings.Cut(old, sealed)
		file.Close()
		if err != nil || old != seal(body) && strings.TrimSpace(old) != "" {
			return kernel.Refuse(kernel.CodeAlreadyExists, "loopx preset start "+j.plan.Preset+" --set file=<another.md>",
				"%s is not loopx's draft, or has been edited, so it is left as it is. Move it away, or name another file.", name)
		}
		if body == text {
			return nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp := fmt.Sprintf("%s.%d.tmp", name, os.Getpid())
	defer root.Remove(temp) //nolint:errcheck // it is gone once renamed
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(temp, []byte(seal(text)), 0o666)); err != nil {
		return err
	}
	if err := root.Rename(temp, name); err != nil {
		return err
	}
	j.report.Changes = append(j.report.Changes, "write "+name)
	return nil
}

func (j *job) changelog(ctx context.Context) error {
	history, err := changelog.Read(ctx, j.g.Project().Repo())
	if err != nil {
		return err
	}
	pulls, err := j.mergedPulls(ctx, history)
	if err != nil {
		j.report.Notes = append(j.report.Notes, "the draft is from git alone: "+err.Error())
	}
	draft := history.Draft(pulls)
	if err := j.writeDraft(draft.Markdown); err != nil || draft.Changes == 0 {
		return err
	}
	text := fmt.Sprintf("Review %s: %s, proposed as %s. Tagging and publishing are yours.", j.with["file"], words.Count(draft.Changes, "change"), draft.Version)
	j.report.Notes = append(j.report.Notes, text)
	j.record.Fresh = true
	j.record.Found = []findings.Finding{{Key: "review-draft", Mark: extend.Mark(draft.Markdown), Text: text, Role: kernel.RoleUser}}
	return nil
}

// mergedPulls gives the pull requests by the commit that merged each, where there is a GitHub to ask.
func (j *job) mergedPulls(ctx context.Context, history *changelog.History) (map[string]changelog.Pull, error) {
	if strings.EqualFold(j.with["github"], "off") || history.Since().IsZero() {
		return nil, nil
	}
	home, found := j.site.Home(ctx)
	if !found || !j.site.Speaks(home) {
		return nil, nil
	}
	client, err := j.site.Client(ctx, home)
	if err != nil {
		return nil, err
	}
	merged, err := client.MergedSince(ctx, home, history.Since())
	pulls := map[string]changelog.Pull{}
	for _, p := range merged {
		pulls[p.MergeCommit] = changelog.Pull{Number: p.Number, Title: p.Title, Labels: p.Labels}
	}
	return pulls, err
}
