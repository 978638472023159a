package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/git/gitdb"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// UnappliedEntry is a queued move that no longer applied when the remote's moves came in.
const UnappliedEntry EntryKind = "unapplied"

// maxUnreported is how many moves that were set aside wait to be reported. The private store has all.
const maxUnreported = 200

// Unapplied is a move that was made here, and is not in the shared history.
type Unapplied struct {
	Move    string `json:"move"`
	Actor   string `json:"actor"`
	Summary string `json:"summary"`
	// Reason says why it no longer applies.
	Reason string `json:"reason"`
	// Code is that of the refusal, where the rules refused it.
	Code kernel.Code `json:"error_code,omitempty"`
}

// replay makes this clone's moves again after the remote's. It writes commits, and moves no ref.
type replay struct {
	*exchange
	at *snapshot
	// remoteOps maps the remote's new operations to their commits.
	remoteOps map[string]gitdb.ID
	// commonTree is that of the last commit that both histories have, and remoteTree that of the
	// remote's head. sent has the files as this clone's moves that are among the remote's left them.
	commonTree, remoteTree gitdb.ID
	sent                   map[string][]byte
	// orphans are the documents that moves which were set aside had made. The remote may
	// have others by the same ids, which later moves did not mean.
	orphans map[kernel.Key]bool
	aside   []Unapplied
	kept    []PrivateEntry
}

// clash is why a move no longer applies.
type clash string

func (c clash) Error() string { return string(c) }

func (r *replay) replayAll(queue []Event) error {
	for _, e := range queue {
		edits, err := r.edits(e.commit)
		if e.Op != "" && r.remoteOps[e.Operation()] != "" { // it arrived, though no answer said so
			for _, edit := range edits {
				r.sent[edit.path] = edit.after
			}
			err = cmp.Or(err, r.operationClash(e))
		} else if err == nil {
			err = r.replayOne(e, edits)
		}
		if why, clashed := errors.AsType[clash](err); clashed {
			r.setAside(e, edits, string(why), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) replayOne(e Event, edits []edit) error {
	begun := begunEffect(edits)
	if r.mode == Accept && begun != nil {
		return clash("The owner took the remote's history as it is. That lacks this run of the effect " + begun.Name + ", which may therefore run again.")
	} else if r.mode == Accept {
		return clash("The owner took the remote's history as it is.")
	}
	move, in, err := r.decode(e)
	switch {
	case errors.Is(err, errUnknownMove):
		return kernel.Refuse(CodeUnknownMove, "loopx version",
			"The move %s that is queued here (%s) must be made again after the remote's, and %s. It stays queued: sync with the loopx that made it, "+
				"or set the whole queue aside with `loopx sync --accept`.", words.Line(e.Move, 80), words.Line(e.Summary, 120), words.Line(err.Error(), 200))
	case err != nil:
		return clash(fmt.Sprintf("It cannot be made again: %s.", err))
	}
	if intent, ok := move.(kernel.IntendEffect); ok && begun != nil {
		return r.restoreIntent(e, intent, in, begun)
	}
	traits := move.Traits()
	switch traits.Replay {
	case kernel.ReplayNever:
		return clash("It cannot be made again: it was worked out from a state that has changed.")
	case kernel.ReplayPinned:
		move = move.(kernel.Pinnable).Pinned(addedTodos(edits), e.Gate)
	}
	if err := cmp.Or(r.orphanClash(e, edits), r.attemptClash(move, edits)); err != nil {
		return err
	}
	out, err := r.apply(move, &in)
	if err == nil {
		err = r.fieldClash(traits.Sets, out)
	}
	switch {
	case err != nil:
		return err
	// The owner who restores is told of every move that does not come back, even one that is needless now.
	case len(out.Documents) == 0 && r.mode != Restore && (out.Result.Changed || traits.Replay != kernel.ReplayWithEffect):
		return nil
	case len(out.Documents) == 0:
		return clash("Another machine came first: " + out.Result.Summary + ".")
	case out.Result.GateID != e.Gate, out.Result.TodoID != "" && len(e.Todos) > 0 && out.Result.TodoID != e.Todos[0]:
		return clash("It would now bear on " + cmp.Or(out.Result.GateID, out.Result.TodoID, "something else") + ", which is not what was meant.")
	}
	return r.commit(e, move, in, out)
}

func (r *replay) commit(e Event, move kernel.Move, in kernel.Input, out kernel.Outcome) (err error) {
	r.at, err = r.at.writeCommit(Change{Move: move, Input: in, Name: e.commit.Author.Name, Email: e.commit.Author.Email}, out)
	return err
}

// apply asks the kernel at the move's own time, with the results of the checks that it ran then.
func (r *replay) apply(move kernel.Move, in *kernel.Input) (kernel.Outcome, error) {
	out, err := kernel.Apply(r.at, move, *in)
	if need, ok := errors.AsType[*kernel.CheckNeeded](err); ok {
		known := slices.IndexFunc(r.checks, func(c kernel.CheckResult) bool { return c.Run == need.Command.Run })
		switch {
		case need.About != "":
			return out, clash("The check of " + need.About + " was changed meanwhile.")
		case known >= 0:
			in.Checks = append(in.Checks, r.checks[known])
			return r.apply(move, in)
		case r.policy.MayRun != nil && !r.policy.MayRun(need.Command):
			return out, clash("It now ends the last todo, and the goal's check may not run here before `loopx trust`.")
		}
	}
	if no, ok := errors.AsType[*kernel.Refusal](err); ok && !kernel.IsRefusal(err, kernel.CodeDamaged, kernel.CodeSchemaTooNew) {
		return out, errors.Join(clash(no.Message), no)
	}
	return out, err
}

// addedTodos returns the todos that a commit added, by rank.
func addedTodos(edits []edit) (added []*kernel.Todo) {
	for _, edit := range edits {
		if t := edit.todo(); t != nil && edit.before == nil {
			added = append(added, t)
		}
	}
	slices.SortFunc(added, func(a, b *kernel.Todo) int { return cmp.Compare(a.Rank, b.Rank) })
	return added
}

func (r *replay) setAside(e Event, edits []edit, reason string, cause error) {
	for _, edit := range edits {
		if edit.before == nil && (edit.key.Kind == kernel.KindTodo || edit.key.Kind == kernel.KindGate) {
			r.orphans[edit.key] = true
		}
	}
	r.list(e, edits, reason, cause)
}

// list notes a move that the shared state lacks, to be reported and kept. Its cause may be nil.
func (r *replay) list(e Event, edits []edit, reason string, cause error) {
	u := Unapplied{Move: cmp.Or(e.Move, "by-hand"), Actor: words.Line(e.Actor, 100), Summary: words.Line(e.Summary, 200), Reason: words.Line(reason, 400)}
	if no, refused := errors.AsType[*kernel.Refusal](cause); refused {
		u.Code = no.Code
	}
	text := "Not applied: " + reason + "\n\n" + e.commit.Message
	move, _, err := r.decode(e)
	untold := err != nil || move.Traits().Replay == kernel.ReplayNever // its data does not tell all that it did
	for _, edit := range edits {
		if len(text) < maxEntry && (untold || edit.path == moveFile && edit.after != nil) {
			text += fmt.Sprintf("\n--- %s\n%s", edit.path, edit.after)
		}
	}
	r.aside = append(r.aside, u)
	r.kept = append(r.kept, PrivateEntry{
		Kind: UnappliedEntry, By: u.Actor, At: e.Time, Title: u.Summary, Text: words.Cut(strings.ToValidUTF8(text, "\uFFFD"), maxEntry/2),
	})
}

// keepSetAside stores the moves that were set aside, and notes them for the next report.
func (r *replay) keepSetAside(ctx context.Context) error {
	for _, entry := range r.kept {
		if err := r.KeepPrivate(ctx, entry); err != nil {
			return err
		}
	}
	r.report.Unapplied = append(r.report.Unapplied, r.aside...)
	r.link.Unapplied = append(r.link.Unapplied, r.aside...)
	return nil
}
