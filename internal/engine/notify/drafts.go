package notify

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/engine/runs"
	"loopx/internal/engine/view"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// maxText leaves room for the rest of a message in the 4,000 bytes that a push service carries.
	maxText = 2800
	// A phone shows its buttons under only the start of a long text. So a longer one is not seen whole.
	wholeLetters, wholeLines = 600, 12
	maxOptions               = 3 * ntfy.MaxButtons
	maxLabel                 = 16

	privateText = "Something in a private goal needs you. See: loopx status --all"
)

// draft is a notice for the phone.
type draft struct {
	// key stays the same for as long as it is the same event.
	key         string
	title, text string
	sequence    string
	// waits says that the owner has something to do, reminds that this is brought up again, and urgent that work is held up.
	waits, reminds, urgent bool
	// lasts is as in [notice].
	lasts time.Duration

	// A gate's has the answers that get a button.
	goal, gate, digest string
	askedAt            time.Time
	answers            []string

	entry *entry
}

// look returns the notices that are due for a goal. One that cannot be read now has none.
func (o *outbox) look(ctx context.Context, g *engine.Goal) []draft {
	var drafts []draft
	err := lookAsOwner(g, func(tx *kernel.Tx, d kernel.Decision) error {
		drafts = goalDrafts(ctx, g, tx, d)
		return nil
	})
	if err != nil {
		return nil
	}
	for i, d := range drafts {
		if g.Stored().Private {
			drafts[i].title, drafts[i].text, drafts[i].answers = "loopx", privateText, nil
		} else {
			drafts[i].title, drafts[i].text = words.Line(projectName(g.Project())+" / "+g.ID()+": "+d.title, 200), fit(d.text)
		}
		if d.gate != "" {
			drafts[i].sequence = o.sequence(g.ID(), d.gate)
		}
	}
	return o.note(g.ID(), drafts)
}

// lookAsOwner reads a goal, and the decision that its owner would get, whoever it is that looks.
func lookAsOwner(g *engine.Goal, read func(tx *kernel.Tx, d kernel.Decision) error) error {
	return g.Stored().Read(func(state kernel.State) error {
		in := g.Input()
		in.Actor = kernel.Actor{ID: kernel.Owner}
		d, err := in.Decide(state)
		if err != nil {
			return err
		}
		return in.Look(state, func(tx *kernel.Tx) error { return read(tx, d) })
	})
}

// standsStill reports whether an active goal goes no further without its owner.
func standsStill(tx *kernel.Tx, d kernel.Decision) bool {
	return tx.GoalState() == kernel.GoalActive && (d.Action == kernel.Ask || d.Action == kernel.Quiet)
}

func projectName(p *engine.Project) string {
	return filepath.Base(strings.TrimSuffix(p.Repo().CommonDir, "/.git"))
}

// fit makes a text safe to send, and short enough.
func fit(text string) string { return words.Cut(words.Inert(redact.Mask(text)), maxText) }

// goalDrafts returns a notice for all that is now true of a goal, and that its owner should hear of.
func goalDrafts(ctx context.Context, g *engine.Goal, tx *kernel.Tx, d kernel.Decision) (all []draft) {
	active := tx.Goal().State == kernel.GoalActive
	open := tx.Goal().State.Ongoing()
	add := func(d draft) {
		if d.reminds = d.reminds && active; !slices.ContainsFunc(all, func(o draft) bool { return o.key == d.key }) {
			all = append(all, d)
		}
	}
	titles := map[string]string{"todo_doubtful": "doubtful work", "quota_exhausted": "out of quota", "goal_complete": "complete"}
	events(ctx, g, tx, func(key string, n notice) {
		if n.Gate == nil {
			add(draft{key: key, title: titles[n.Event], text: n.Text, lasts: n.lasts, waits: n.Doubt != nil && open})
		} else if open {
			add(gateDraft(tx, tx.Gate(n.Gate.GateID)))
		}
	})
	if open {
		tx.UserReviews(func(t *kernel.Todo) bool {
			text := fmt.Sprintf("%s says that this is done: %s\nRead it in the dashboard, or with: %s", t.Review.Of, words.Line(t.Text, 300), view.Command(tx, "todo", "diff", t.ID))
			add(draft{key: "review " + t.ID, title: "review", text: text, waits: true, reminds: true})
			return true
		})
	}
	if standsStill(tx, d) && d.Budget.Exhausted == "" && !slices.ContainsFunc(all, func(d draft) bool { return d.waits }) {
		stuck := d.Action == kernel.Ask && d.Gate == nil // and not by the owner's own no
		add(draft{key: "still " + string(d.Action), title: "no work goes on", text: d.Reason, waits: true, reminds: stuck, urgent: stuck})
	}
	if m := lastReply(tx); m != nil {
		add(draft{key: fmt.Sprint("message ", m.N), title: m.By + " replies", text: m.Text})
	}
	return all
}

// lastReply returns the thread's last message, if that is an agent's in reply to a wake.
func lastReply(tx *kernel.Tx) *kernel.Message {
	thread := tx.Thread()
	if thread.Reply == "" || thread.Unanswered > 0 {
		return nil
	}
	t, m := tx.Todo(thread.Reply), tx.Message(thread.Count)
	if t == nil || t.Finished() && t.EndedAt.Before(m.At) {
		return nil
	}
	return m
}

// gateDraft has buttons that let work go on only if its text shows all that an answer covers.
func gateDraft(tx *kernel.Tx, g *kernel.Gate) draft {
	subject := tx.Subject(g)
	d := draft{
		title: string(g.Kind), waits: true, reminds: true, urgent: g.WholeGoal || len(g.Blocks) > 0 || g.Kind == kernel.Brake,
		goal: tx.Goal().ID, gate: g.ID, digest: subject.Digest(), answers: g.Options,
	}
	d.key = "gate " + g.ID + " " + d.digest
	if g.Kind != kernel.Brake || !g.AskedAt.Equal(tx.Now()) { // else this look has foreseen it
		d.askedAt = g.AskedAt
	}
	lines := []string{g.Question}
	if g.Changes() != "" {
		lines = append(lines, "You approved this before, and it has changed since.")
	}
	if g.Kind == kernel.Approval {
		d.answers = []string{kernel.Approve, kernel.Reject}
	} else if slices.ContainsFunc(g.Options, isLong) || len(g.Options) > ntfy.MaxButtons {
		for i, option := range g.Options {
			lines = append(lines, fmt.Sprintf("%d. %s", i+1, option))
		}
	}
	if g.WholeGoal {
		lines = append(lines, "It holds up the whole goal.")
	}
	subject.Todos(func(_, text string) { lines = append(lines, "It holds up: "+text) })
	if freed := freedByDrop(tx, g); freed != "" {
		lines = append(lines, "If you drop it, what waits for it goes ahead without it: "+freed)
		d.key += " " + hashOf(freed)[:8] // a button stands for this warning too
	}
	if g.Fallback != "" {
		lines = append(lines, "Meanwhile, agents may work on "+g.Fallback+".")
	}
	if g.ClearsWhen != nil {
		lines = append(lines, "It clears itself when this passes: "+g.ClearsWhen.Run)
	}
	d.text = strings.Join(lines, "\n")

	show := view.Command(tx, "gate", "show", g.ID)
	var why string
	switch {
	case g.Diff != "":
		why, show = "It is about a diff, which is not sent.", view.Command(tx, "todo", "diff", g.Todo)
	case fit(d.text) != d.text, utf8.RuneCountInString(d.text) > wholeLetters, strings.Count(d.text, "\n") >= wholeLines, len(g.Options) > maxOptions:
		why = "A notice cannot show all that your answer would cover."
	case len(d.answers) == 0:
		d.text += "\nAnswer in the dashboard, or with: " + view.Command(tx, "gate", "answer", g.ID, "ANSWER")
		return d
	default:
		if len(g.Evidence) > 0 {
			d.text += "\nIt comes with evidence: " + show
		}
		return d
	}
	d.text, d.answers = why+" Read it in the dashboard, or with: "+show+"\n\n"+d.text, nil
	if g.Kind == kernel.Approval { // a no lets nothing through
		d.answers = []string{kernel.Reject}
	}
	return d
}

// freedByDrop names the todos that wait for the one that an answer to the gate can drop, or returns "".
func freedByDrop(tx *kernel.Tx, g *kernel.Gate) string {
	if !slices.ContainsFunc(g.Options, g.DropsOn) || tx.Todo(g.Blocks[0]) == nil {
		return ""
	}
	waiting := tx.FreedByDropping(tx.Todo(g.Blocks[0]))
	return words.List(words.Each(waiting, func(t *kernel.Todo) string { return "“" + words.Line(t.Text, 50) + "”" }), 2)
}

func isLong(option string) bool { return words.Line(option, maxLabel) != option }

// label returns the words on a button. An answer that does not fit has its number in the text's list.
func label(answers []string, i int) string {
	if slices.ContainsFunc(answers, isLong) {
		return words.Line(fmt.Sprintf("%d. %s", i+1, answers[i]), maxLabel)
	}
	return answers[i]
}

// runDrafts tells of the runs that died or failed. It names no goal, todo or reason, which may be private.
func runDrafts(p *engine.Project) (all []draft) {
	for _, r := range runs.Current(p.Repo()) {
		if !r.NeedsYou || r.Lives() {
			continue
		}
		how := "failed"
		if r.State == runs.Died {
			how = "died"
		}
		all = append(all, draft{
			key: r.ID, sequence: r.ID, title: runTitle(p, how), waits: true, urgent: true,
			text: fmt.Sprintf("A run %s. It was last active at %s. See: loopx runs", how, words.Moment(r.LastActivityAt)),
		})
	}
	return all
}

func runTitle(p *engine.Project, how string) string { return clonesName(p) + ": a run " + how }

// clonesName is the project's name, unless all its goals are private.
func clonesName(p *engine.Project) string {
	goals, _ := p.Goals() // with none, it is not named
	if slices.ContainsFunc(goals, func(g *engine.Goal) bool { return !g.Stored().Private }) {
		return words.Line(projectName(p), 100)
	}
	return "loopx"
}
