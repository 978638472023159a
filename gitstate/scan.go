package gitstate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// Leak says where a history holds a credential or a private path. It never holds the thing itself.
type Leak struct {
	// Commit is the first to have it, and Path the file, or "" for the commit's message.
	Commit, Path string
	Line         int
	Rule         string
	// Secret tells a credential from a path.
	Secret bool
}

// Scanned is what a goal's whole history shows to a reader.
type Scanned struct {
	Moves int
	// People are the signatures that are not an agent's.
	People []string
	Leaks  []Leak
}

// walkForward visits the goal's commits in the order that they were made, each with what it changed.
func (g *Goal) walkForward(ctx context.Context, visit func(e Event, edits []edit) error) error {
	head, err := g.repo.Ref(g.Ref())
	if err != nil {
		return err
	}
	var ids []gitdb.ID
	if err := g.walk(head, func(e Event) bool { ids = append(ids, e.commit.ID); return ctx.Err() == nil }); err != nil {
		return err
	}
	for _, id := range slices.Backward(ids) {
		e, err := g.event(id)
		if err != nil {
			return err
		}
		edits, err := g.edits(e.commit)
		if err == nil {
			err = visit(e, edits)
		}
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return ctx.Err()
}

// Scan reads every message and every version of every file in the goal's history.
func (g *Goal) Scan(ctx context.Context) (s Scanned, err error) {
	seen := map[string]bool{}
	look := func(commit, path, text string) {
		secrets := redact.Secrets(text)
		for i, f := range append(secrets, redact.LocalPaths(text)...) {
			if found := text[f.Start:f.End]; !seen[found] {
				seen[found] = true
				s.Leaks = append(s.Leaks, Leak{Commit: commit, Path: redact.Mask(path), Line: f.Line, Rule: f.Rule, Secret: i < len(secrets)})
			}
		}
	}
	err = g.walkForward(ctx, func(e Event, edits []edit) error {
		s.Moves++
		author := e.commit.Author
		if person := words.Line(author.Name+" <"+author.Email+">", 200); !strings.HasSuffix(author.Email, Email("")) && !slices.Contains(s.People, person) {
			s.People = append(s.People, person)
		}
		for _, edit := range edits {
			look(e.Commit, edit.path, string(edit.after))
		}
		look(e.Commit, "", e.commit.Message)
		return nil
	})
	return s, err
}
