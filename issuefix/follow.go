package issuefix

import (
	"slices"
	"strings"

	"loopx/internal/forge"
	"loopx/internal/forge/findings"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// The answers to a gate about a pull request or an issue that was closed.
const (
	answerDrop  = "drop"
	answerRetry = "retry"
)

// follow brings the goal's todos and gates in line with the pull request.
func (w *watched) follow(tx *kernel.Tx, t *kernel.Todo, causes []findings.Finding, news said) error {
	if w.Seen.State != forge.PullClosed && w.Gate != "" {
		extend.Withdraw(tx, tx.Gate(w.Gate), "the pull request is "+w.Seen.State)
		w.Gate, w.Settled = "", false
		tx.Put(w)
	}
	ended := w.Seen.evidence(typePull, w.Seen.URL, "the pull request is "+w.Seen.State, false)
	if w.Seen.State == forge.PullOpen && t.Status != kernel.Superseded {
		return w.track(tx, causes, news)
	}
	if w.Seen.State == forge.PullOpen && !w.Settled {
		w.Settled, ended.Detail = true, "the pull request is no longer watched"
		tx.Put(w)
	}
	for _, todos := range []*findings.List{&w.Causes, &w.Comments} {
		for _, key := range todos.Keys() {
			if todos.Drop(tx, key, ended) {
				tx.Put(w)
			}
		}
	}
	for _, j := range w.Judged {
		tx.RetireGate(tx.Gate(j.Gate), ended.Detail)
		w.Judged = nil
		tx.Put(w)
	}
	if w.Seen.State == forge.PullClosed {
		return w.askOwner(tx, t)
	}
	return nil
}

func noteIf(tx *kernel.Tx, no *kernel.Refusal) {
	if no != nil {
		tx.Note("%s", no.Message)
	}
}

// The keys of a pull request's causes, after its own id. Those about its merge are the forge's words for that.
const (
	causeCI       = "-ci"
	causeConflict = "-" + forge.MergeConflict
	causeReview   = "-review-"
	causeBehind   = "-" + forge.MergeBehind
)

// track gives each cause a todo, and ends those whose cause is known to be gone.
func (w *watched) track(tx *kernel.Tx, causes []findings.Finding, news said) error {
	approved, asked, err := w.judge(tx, news.Outside)
	if err != nil {
		return err
	}
	heard, err := w.hear(tx, news)
	if err != nil {
		return err
	}
	s, gone, changed := w.Seen, w.Causes.Keys(), asked || heard
	for _, f := range slices.Concat(causes, approved) {
		f.Key = w.ID + f.Key
		gone = slices.DeleteFunc(gone, func(key string) bool { return key == f.Key })
		raised, err := w.raise(tx, f)
		changed = changed || raised
		if err != nil {
			return err
		}
	}
	for _, key := range gone {
		var acted bool
		switch head, cause := forge.Short(s.Head), strings.TrimPrefix(key, w.ID); {
		case cause == causeCI && s.CI == forge.Passed:
			acted = w.Causes.Clear(tx, key, s.evidence(typeCI, s.URL, "passed on "+head, false))
		case cause == causeCI:
			acted = w.Causes.Await(tx, key, "CI has no verdict on "+head+" yet")
		case strings.HasPrefix(cause, causeReview):
			acted = w.Causes.Clear(tx, key, s.evidence(typeReview, s.URL, "the request for changes is lifted", false))
		case cause == "-"+s.Merge: // as far as is known, it still holds
		case s.Merge == forge.MergeUnknown:
			acted = w.Causes.Await(tx, key, "it is not yet known whether "+head+" can be merged")
		case cause == causeConflict:
			acted = w.Causes.Clear(tx, key, s.evidence(typePull, s.URL, "no conflict at "+head, false))
		case cause == causeBehind && s.Merge != forge.MergeConflict:
			acted = w.Causes.Clear(tx, key, s.evidence(typePull, s.URL, "no longer behind at "+head, false))
		default:
			acted = w.Causes.Drop(tx, key, s.evidence(typePull, s.URL, "the pull request has moved on, to "+s.verdict()+" at "+head, false))
		}
		changed = changed || acted
	}
	if changed {
		tx.Put(w)
	}
	return nil
}

// askOwner asks what follows a pull request that was closed unmerged, and acts on the answer.
func (w *watched) askOwner(tx *kernel.Tx, t *kernel.Todo) (err error) {
	g := tx.Gate(w.Gate)
	switch {
	case w.Settled:
		return nil
	case t.Finished():
	case w.Gate == "" || g == nil:
		tx.Put(w)
		w.Gate, err = ask(tx, w.ID+"-closed", w.Seen.URL+" was closed without merging. Drop this work, or retry it in a new pull request?", t.ID)
		return err
	case g.Status == kernel.Pending:
		return nil
	case dropped(g) && t.ID == stepReview:
		err = dropSteps(tx, "the pull request was closed")
	case dropped(g):
		err = drop(tx, "the pull request was closed", t.ID)
	case t.ID == stepReview:
		err = rework(tx, w.Seen.URL+" was closed. The answer to "+g.ID+": "+g.Answer)
	default:
		next := "Rework " + w.Seen.URL + ", which was closed, and watch the new pull request. The answer to " + g.ID + ": " + g.Answer
		if _, err = extend.AddTodo(tx, kernel.NewTodo{ID: w.ID + "-rework", Text: next}); err == nil {
			err = drop(tx, "the pull request was closed", t.ID)
		}
	}
	w.Settled = true
	tx.Put(w)
	return err
}

// ask puts a question under the first free id. With no todo to block, it blocks the goal.
func ask(tx *kernel.Tx, id, question string, blocks ...string) (string, error) {
	return extend.AddGate(tx, kernel.AddGate{ID: id, Question: question, Options: []string{answerDrop, answerRetry}, Blocks: blocks})
}

func dropped(g *kernel.Gate) bool { return g.Status == kernel.Withdrawn || g.Answer == answerDrop }

// drop supersedes the todos that are unfinished, and says that nothing follows them.
func drop(tx *kernel.Tx, why string, ids ...string) error {
	for _, id := range ids {
		if t := extend.Unfinished(tx, id); t != nil {
			if err := tx.DropAsAnswered(t, why); err != nil {
				return err
			}
		}
	}
	tx.NothingFollows()
	return nil
}
