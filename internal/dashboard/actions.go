package dashboard

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/proof"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/view"
	"loopx/internal/report/overview"
	"loopx/internal/runner"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// outcome is what a page's script is told of a button.
type outcome struct {
	OK      bool   `json:"ok"`
	Message string `json:"message"`
	// Link leads to the todo that was added.
	Link string `json:"link,omitempty"`
	// Confirm, if set, names the button that goes ahead despite the message, by sending the form again with Warned.
	Confirm string `json:"confirm,omitempty"`
	Warned  string `json:"warned,omitempty"`
}

func done(message string) outcome { return outcome{OK: true, Message: message} }

// act does what a form asks for.
func (s *server) act(w http.ResponseWriter, r *http.Request) {
	var o outcome
	err := s.withGoal(r, func(v visit) (err error) {
		r.Body = http.MaxBytesReader(w, r.Body, kernel.MaxDocument)
		if err := r.ParseForm(); err != nil {
			return kernel.Invalid("The form could not be read: %s.", err)
		}
		o, err = s.carryOut(v, form(r.PostForm))
		return err
	})
	status, base := http.StatusOK, s.placeOf(r.PathValue("project"), r.PathValue("goal")).Base
	if err != nil {
		var no engine.Refusal
		no, status = explain(err)
		o = outcome{Message: no.Message}
	} else if !o.OK {
		status = http.StatusConflict
	}
	switch {
	case r.Header.Get("Accept") == "application/json":
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(o) // a reader that has gone needs no answer
	case err != nil:
		s.fail(w, err)
	case o.OK:
		http.Redirect(w, r, base, http.StatusSeeOther)
	default:
		r.PostForm.Set("warned", o.Warned)
		s.render(w, status, frame{Title: "Are you sure?"}, body{"confirm", confirmation{o, base, r.PostForm}})
	}
}

// confirmation is a warning as a page of its own, for a browser without scripts.
type confirmation struct {
	outcome
	Base   string
	Fields url.Values
}

func (s *server) carryOut(v visit, f form) (outcome, error) {
	switch v.PathValue("action") {
	case "revert":
		return revert(v, f)
	case "clear-run":
		return s.clearRun(v, f.text("run"))
	case "resume-all":
		_, err := v.goal.Project().ChangeLimits(v.Context(), (*kernel.Limits).Resume)
		return done("The project's goals are no longer all paused."), err
	case "quota-all":
		m, said, err := f.quota()
		if err == nil {
			_, err = v.goal.Project().ChangeLimits(v.Context(), func(l *kernel.Limits, actor kernel.Actor) (kernel.Result, error) { return l.SetQuota(actor, m) })
		}
		return done(said), err
	}
	return s.makeMove(v, f)
}

func (s *server) makeMove(v visit, f form) (o outcome, err error) {
	var move kernel.Move
	var warning string
	var passed *kernel.Todo
	if err := v.goal.Look(func(tx *kernel.Tx) (err error) {
		move, o.Message, err = f.move(tx, v.PathValue("action"))
		warning, passed = dropWarning(tx, move), passedBy(tx, move)
		return err
	}); err != nil {
		return o, err
	}
	if o, unheeded := f.warn(warning, "", "Drop it anyway"); unheeded {
		return o, nil
	}
	if o, unheeded := f.warn(s.unseenWarning(v, passed), "", "Go ahead unseen"); unheeded {
		return o, nil
	}
	result, err := v.goal.Apply(v.Context(), move)
	if err != nil {
		return o, err
	}
	o.OK = true
	message, _ := move.(kernel.SendMessage)
	switch _, isAnswer := move.(kernel.AnswerGate); {
	case !result.Changed:
		o.Message = "Nothing changed: " + overview.Turns(result.Summary)
	case isAnswer:
		o.Message, err = engine.Read(v.goal, func(tx *kernel.Tx) (string, error) { return answered(tx.Gate(result.GateID), result.Covers), nil })
	case message.Wake:
		o.Message += " " + whenReplied(v)
	case len(result.Added) > 0 && v.PathValue("action") == "add":
		o.Link = s.placeOf(v.entry.ID, v.goal.ID()).TodoURL(result.Added[0])
	}
	return o, err
}

// answered says what an answer has done.
func answered(g *kernel.Gate, covers []string) string {
	switch {
	case g.Kind == kernel.Question:
		return "You answered: " + words.Line(g.Answer, 120)
	case g.Kind == kernel.Approval && g.Answer == kernel.Approve:
		return "You approved the " + words.Line(strings.Join(covers, "; "), 300)
	case g.Kind == kernel.Approval:
		return "You rejected it. You can still approve it later, on the goal's page."
	case len(g.Blocks) == 0:
		return g.Agent + " may go on."
	case g.DropsOn(g.Answer):
		return "Dropped."
	case !slices.Contains(g.Options, g.Answer):
		return "The agents try again, with your words to guide them."
	}
	return "The agents try again."
}

// whenReplied says what the reply to a message that wakes has to wait for.
func whenReplied(v visit) string {
	s, err := overview.Read(v.Context(), v.goal, 1)
	switch {
	case err != nil: // it was sent all the same
		return "The reply comes before all other work."
	case !s.Outlook.GoesOn():
		return "The reply has to wait until the goal goes on (" + strings.ToLower(s.Outlook.Label) + ")."
	case !slices.ContainsFunc(s.Runs, func(r view.Run) bool { return !r.HasEnded() }):
		return "No run is under way here, so the reply comes when an agent next takes a turn."
	}
	return "An agent replies in its next turn."
}

// dropWarning says what else follows if the move drops a todo, or returns "". What
// cannot be read here is refused when the move is made.
func dropWarning(tx *kernel.Tx, move kernel.Move) (warning string) {
	var t *kernel.Todo
	switch m := move.(type) {
	case kernel.Supersede:
		t, _ = tx.FindTodo(m.Todo)
	case kernel.AnswerGate:
		if g, err := tx.FindGate(m.Gate); err == nil && g.DropsOn(m.Answer) {
			t = tx.Todo(g.Blocks[0])
		}
	}
	if t == nil || t.Finished() {
		return ""
	}
	if waiting := tx.FreedByDropping(t); len(waiting) == 1 {
		warning = quoted(waiting) + " waits for this todo, and would go ahead without it."
	} else if len(waiting) > 1 {
		warning = quoted(waiting) + " wait for this todo, and would go ahead without it."
	}
	if t.Claim != nil && t.Claim.By != tx.Actor().ID {
		warning += " " + t.Claim.By + " is at work on it, and what has been changed so far would stay."
	}
	return strings.TrimSpace(warning)
}

// passedBy returns the todo whose change a move lets stand, or nil.
func passedBy(tx *kernel.Tx, move kernel.Move) (t *kernel.Todo) {
	switch m := move.(type) {
	case kernel.ReviewTodo:
		if m.Accept {
			t, _ = tx.FindTodo(m.Todo)
		}
	case kernel.AnswerGate:
		if g, err := tx.FindGate(m.Gate); err == nil && g.Diff != "" && m.Answer == kernel.Approve {
			t = tx.Todo(g.Todo)
		}
	}
	return t
}

// unseenWarning says that no page here can show all of a todo's change, or returns "". The todo may be nil.
func (s *server) unseenWarning(v visit, t *kernel.Todo) string {
	if t == nil || t.Change == nil {
		return ""
	}
	if d, err := s.diffs.of(v.Context(), v.goal, s.placeOf(v.entry.ID, v.goal.ID()), t); err == nil && !d.Incomplete {
		return ""
	}
	return "This clone cannot show all that " + quoted([]*kernel.Todo{t}) + " changed, so your yes would cover what you have not seen here. " +
		"Fetch its commits, or read it where it was made."
}

// quoted names some todos by the start of their texts.
func quoted(todos []*kernel.Todo) string {
	return words.List(words.Each(todos, func(t *kernel.Todo) string { return "“" + words.Line(t.Text, 60) + "”" }), 4)
}

// revert takes a todo's change out, once the owner has been told what that does.
func revert(v visit, f form) (outcome, error) {
	id := f.text("revert")
	if err := needed(id, "todo"); err != nil {
		return outcome{}, err
	}
	plan, err := proof.Revert(v.Context(), v.goal, id, proof.RevertOptions{DryRun: true})
	if err != nil {
		return outcome{}, err
	}
	var warning, digest string
	if err := v.goal.Look(func(tx *kernel.Tx) error {
		t := tx.Todo(plan.TodoID)
		warning, digest = revertWarning(tx, t, plan), t.Digest()
		return nil
	}); err != nil {
		return outcome{}, err
	}
	if o, unheeded := f.warn(warning, digest, "Revert it"); unheeded {
		return o, nil
	}
	_, err = proof.Revert(v.Context(), v.goal, plan.TodoID, proof.RevertOptions{Reason: f.text("text")})
	return done("Its change is taken out."), err
}

func revertWarning(tx *kernel.Tx, t *kernel.Todo, plan proof.Reverted) string {
	text := "This takes out the change of " + quoted([]*kernel.Todo{t})
	if len(plan.Files) > 0 {
		text += ", and puts back " + words.Inert(words.List(plan.Files, 5))
	}
	if plan.Branch != "" {
		text += ", by a new commit on " + plan.Branch
	}
	if text += "."; t.Status != kernel.Superseded {
		text += " The todo is then to do again."
	}
	var later []*kernel.Todo
	for _, id := range plan.BuiltOn {
		later = append(later, tx.Todo(id))
	}
	if len(later) > 0 {
		text += " Later work may rest on it: " + quoted(later) + "."
	}
	return text
}

// clearRun lets a run go that ended unasked, as loopx stop does.
func (s *server) clearRun(v visit, id string) (outcome, error) {
	if err := v.goal.Project().Actor().NeedOwner("let a run go that ended unasked"); err != nil {
		return outcome{}, err
	}
	for _, r := range runs.Current(v.goal.Project().Repo()) {
		if r.ID == id && !r.Lives() {
			_, err := runner.Clear(v.Context(), v.entry.Options(s.Options), r)
			return done("The run is let go, and its todos are free again."), err
		}
	}
	return outcome{}, errNoSuch("ended run")
}
