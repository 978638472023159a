package issuefix

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/guard"
	"loopx/internal/forge"
	"loopx/internal/git/gitdb"
	"loopx/internal/text/markdown"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// listedItems is how many items a list in a body or a question has.
const listedItems = 30

// account is what a goal knows of the commit that it is about to publish.
type account struct {
	repo         *gitdb.Repo
	goal         *kernel.Goal
	commit, base string
	// commits has those that the base lacks.
	commits map[string]bool
	// todos are in the order of their ending, and the unfinished last. loopx's own steps are left out.
	todos     []*kernel.Todo
	questions []*kernel.Gate
	// files is what changedFiles gave, and filesErr why it could not, as when this clone lacks the base.
	files    map[string]string
	filesErr error
	// guarded has the files that a check stood on, and that the commit alters or deletes. thinned
	// has those of them to which it does more than add.
	guarded, thinned []string
	// wordless says that none of the goal's words may be published there.
	wordless bool
}

// readAccount reads only the goal's documents, and so nothing of the private store. base may be
// a commit that this clone lacks.
func readAccount(ctx context.Context, g *engine.Goal, p proposal, base string) (a account, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		s := stateIn(tx)
		a = account{repo: g.Project().Repo(), goal: s.goal, commit: p.Commit, base: base, commits: map[string]bool{}}
		there := p.Repo.Host + "/" + p.Repo.String()
		a.wordless = g.Stored().Private || slices.ContainsFunc(tx.PrivateSources(), func(name string) bool { return !strings.EqualFold(name, there) })
		tx.Todos("", func(t *kernel.Todo) bool {
			ours := s.issue != nil && slices.Contains([]string{stepOpen, stepReview, stepClose}, t.ID) || s.find(func(w *watched) bool { return w.Todo == t.ID }) != nil
			if !ours && t.Monitor == nil && (t.Planning == "" || t.Change != nil) {
				a.todos = append(a.todos, t)
			}
			return true
		})
		tx.PendingGates(func(gate *kernel.Gate) bool {
			if gate.Effect == "" && (s.queued() == nil || gate.ID != s.queued().Trouble) {
				a.questions = append(a.questions, gate)
			}
			return true
		})
		return nil
	})
	if err != nil {
		return a, err
	}
	slices.SortStableFunc(a.todos, func(x, y *kernel.Todo) int { return cmp.Or(x.EndedAt.Compare(y.EndedAt), cmp.Compare(x.Rank, y.Rank)) })
	listed, err := a.list(ctx, "rev-list", a.commit, base)
	for _, id := range listed {
		a.commits[id] = true
	}
	a.files, a.filesErr = a.changedFiles(ctx)
	a.guarded, a.thinned = a.alteredGuards(ctx)
	return a, err
}

// alteredGuards finds what no flag need tell of: a test can be weakened although the work passes it as it was.
// It finds nothing if this clone lacks the base.
func (a account) alteredGuards(ctx context.Context) (altered, thinned []string) {
	if a.filesErr != nil {
		return nil, nil
	}
	since, _ := a.repo.Run(ctx, nil, "merge-base", "--", a.base, a.commit) // changedFiles has found one
	before, after := a.reader(string(bytes.TrimSpace(since))), a.reader(a.commit)
	commands := []string{cmp.Or(a.goal.KeepPassing, &kernel.Command{}).Run}
	for _, t := range a.todos {
		if t.Verify != nil && !slices.Contains(commands, t.Verify.Run) {
			commands = append(commands, t.Verify.Run)
		}
	}
	var sets []*guard.Set
	for _, command := range commands {
		sets = append(sets, guard.For(command, "", before))
	}
	for _, path := range slices.Sorted(maps.Keys(a.files)) {
		for i, set := range sets {
			if !set.Covers(path) {
				continue
			}
			was, existed := before(path)
			is, _ := after(path)
			if was = set.Mix(path, was, is); !existed || bytes.Equal(was, is) {
				continue
			}
			altered = append(altered, path)
			// A line at the top of the script that a command runs can switch off all the rest.
			if !keepsLines(was, is) || strings.Contains(commands[i], path) && !bytes.HasPrefix(is, was) {
				thinned = append(thinned, path)
			}
		}
	}
	return slices.Compact(altered), slices.Compact(thinned)
}

// keepsLines reports whether a file has all the lines that it had, in their order.
func keepsLines(was, is []byte) bool {
	left := slices.Collect(bytes.Lines(was))
	for line := range bytes.Lines(is) {
		if len(left) > 0 && bytes.Equal(bytes.TrimRight(line, "\n"), bytes.TrimRight(left[0], "\n")) {
			left = left[1:]
		}
	}
	return len(left) == 0
}

func (a account) reader(commit string) guard.Reader {
	c, failure := a.repo.Commit(gitdb.ID(commit))
	return func(path string) ([]byte, bool) {
		if failure != nil {
			return nil, false
		}
		data, err := a.repo.File(c.Tree, path)
		return data, err == nil
	}
}

// list returns the lines that a command such as rev-list prints for a commit's history, without that of others which this clone has.
func (a account) list(ctx context.Context, command, commit string, without ...string) ([]string, error) {
	args := append(strings.Fields(command), commit)
	for _, id := range without {
		if _, err := a.repo.Commit(gitdb.ID(id)); id != "" && err == nil {
			args = append(args, "^"+id)
		}
	}
	out, err := a.repo.Run(ctx, nil, append(args, "--")...)
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == '\n' }), err
}

func (a account) contains(ctx context.Context, commit string) bool {
	if a.commits[commit] {
		return true
	}
	_, err := a.repo.Run(ctx, nil, "merge-base", "--is-ancestor", "--", commit, a.commit)
	return err == nil
}

// lacksWork reports whether a todo has landed work that this clone has never had.
func (a account) lacksWork() bool {
	return slices.ContainsFunc(a.todos, func(t *kernel.Todo) bool {
		return slices.ContainsFunc(t.Commits, func(s kernel.Span) bool {
			_, err := a.repo.Commit(gitdb.ID(s.Commit))
			return err != nil
		})
	})
}

// changedFiles returns the version of each file that the pull request would change, by its path.
func (a account) changedFiles(ctx context.Context) (map[string]string, error) {
	out, err := a.repo.Run(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", "--merge-base", a.base, a.commit, "--")
	files := map[string]string{}
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		if raw := strings.Fields(fields[0]); len(raw) == 5 {
			files[fields[1]] = raw[1] + ":" + raw[3]
		}
	}
	return files, err
}

func (a account) isEmpty() bool { return a.filesErr == nil && len(a.files) == 0 }

// body says what was done, how sure that is, and what is open. Whatever a user wrote is in a
// code span, where a forge neither renders it, nor calls on anyone, nor closes an issue.
func (a account) body() string {
	var done, doubted, open []string
	for _, t := range a.todos {
		switch {
		case !t.Finished():
			open = append(open, a.name(t))
		case t.Status == kernel.Done:
			done = append(done, a.name(t)+": "+a.level(t))
		}
		for _, f := range t.AllFlags() {
			if f.Name == kernel.FlagUncommitted || f.Name == kernel.FlagPassedBefore && t.Status != kernel.Done {
				continue
			}
			line := a.name(t) + " is flagged " + markdown.Code(words.Line(string(f.Name), 40))
			if f.Accepted {
				line += ", which the owner accepted"
			}
			if !a.wordless {
				line += ": " + quoted(f.Reason())
			}
			doubted = append(doubted, line)
		}
	}
	for _, g := range a.questions {
		if open = append(open, "A question to the owner"); !a.wordless {
			open[len(open)-1] += ": " + quoted(g.Question)
		}
	}
	sure := "`verified` means that a check or another's review bore it out, `observed` that loopx only saw it happen, and `asserted` that there is only its worker's word."
	switch keep := a.goal.KeepPassing; {
	case keep != nil && a.wordless:
		sure += " The goal has a command that no step may break."
	case keep != nil:
		sure += " No step may break " + quoted(keep.Run) + "."
	}
	if len(a.guarded) > 0 {
		sure += "\n\nIt changes files that checks stand on, so see that they test no less: " + words.List(words.Each(a.guarded, quoted), listedItems) + "."
	}
	return strings.Join([]string{
		"### Done", bullets(done, "No step is done."),
		"### How sure", sure, bullets(doubted, "Nothing is flagged."),
		"### Open", bullets(open, "Nothing."),
		"Written by loopx, of commit " + forge.Short(a.commit) + ".",
	}, "\n\n")
}

// quoted returns the first line of a user's text as a code span. What follows it may quote strangers.
func quoted(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return markdown.Code(words.Line(redact.MaskHomes(redact.Mask(first)), 240))
}

func bullets(lines []string, none string) string {
	if len(lines) == 0 {
		return none
	}
	if more := len(lines) - listedItems; more > 0 {
		lines = append(lines[:listedItems:listedItems], fmt.Sprintf("and %d more", more))
	}
	return "- " + strings.Join(lines, "\n- ")
}

func (a account) name(t *kernel.Todo) string {
	if a.wordless {
		return fmt.Sprint("Step ", slices.Index(a.todos, t)+1)
	}
	return quoted(t.Text)
}

// level says how sure a done todo is, and whether that is about this commit's history at all.
func (a account) level(t *kernel.Todo) string {
	text := "**" + string(t.Backed) + "**"
	if t.Backed == kernel.Verified && t.Verify != nil && !a.wordless {
		text += " by " + quoted(t.Verify.Run)
	}
	if at := t.Checkpoint; t.Change != nil && (at == nil || at.Overlay != "" || !a.commits[at.Commit]) {
		text += ", but on files that are no commit of this pull request"
	}
	return text
}

// doubts returns the reasons for which no standing approval covers the commit. Each ends in a hash
// of the change that it is about, if its words do not say that. shown has commits that the pull request has already.
func (a account) doubts(ctx context.Context, protect, shown []string) (doubts []string, err error) {
	add := func(about, format string, args ...any) {
		text := words.Line(fmt.Sprintf(format, args...), 300)
		if about != "" {
			text += " [" + extend.Mark(about) + "]"
		}
		doubts = append(doubts, text)
	}
	accounted := map[string]bool{}
	for _, t := range a.todos {
		for _, f := range t.Doubts() {
			if f.Name != kernel.FlagNoChange || t.ID == stepFix {
				add(fmt.Sprint(t.Commits), "%s is flagged %s: %s", t.ID, f.Name, f.Reason())
			}
		}
		if t.ID == stepFix && t.Status != kernel.Done {
			add("", "%s was dropped, and not done", t.ID)
		}
		for _, span := range t.Commits {
			commits, err := a.list(ctx, "rev-list", span.Commit, span.Base)
			if err != nil {
				return nil, err
			}
			for _, id := range commits {
				accounted[id] = accounted[id] || t.Status == kernel.Done
			}
			if t.Status == kernel.Done && !a.contains(ctx, span.Commit) {
				add(span.Commit, "the branch lacks the work of %s", t.ID)
			}
		}
	}
	known := append([]string{a.base}, shown...)
	fresh, err := a.list(ctx, "rev-list --parents", a.commit, known...)
	if err != nil {
		return nil, err
	}
	for _, line := range fresh {
		ids := strings.Fields(line)
		takesInRemote := len(ids) == 3 && !slices.ContainsFunc(fresh, func(other string) bool { return strings.HasPrefix(other, ids[2]) })
		if !accounted[ids[0]] && !takesInRemote {
			add("", "commit %s is the work of no finished todo", ids[0])
		}
	}
	if a.filesErr != nil {
		return nil, a.filesErr
	}
	// Each list is matched by itself, so that a negation in one takes nothing out of the other.
	queues, goals := guard.Compile(protect), guard.Compile(slices.DeleteFunc(slices.Clone(a.goal.Protect), func(p string) bool { return p == kernel.ProtectTests }))
	for _, path := range slices.Sorted(maps.Keys(a.files)) {
		if queues.Match(path) || goals.Match(path) {
			add(a.files[path], "it changes %s, which is protected", path)
		} else if slices.Contains(a.thinned, path) {
			add(a.files[path], "it does more than add to %s, which a check stands on", path)
		}
	}
	added, err := a.list(ctx, "log --patch --cc --format=+%B --unified=0 --no-color --no-ext-diff --no-textconv --no-show-signature", a.commit, known...)
	added = slices.DeleteFunc(added, func(line string) bool { return strings.HasPrefix(line, "-") || strings.HasPrefix(line, "@@") })
	if found := redact.Secrets(strings.Join(words.Each(added, func(line string) string { return strings.TrimLeft(line, "+") }), "\n")); len(found) > 0 {
		add(a.commit, "a commit holds what looks like a credential (%s)", found[0].Rule)
	}
	return doubts, err
}
