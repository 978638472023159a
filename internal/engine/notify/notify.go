// Package notify tells the owner that a gate opened, a check was weakened or broken, a quota ran
// out or a goal completed: by a command of theirs, and on their phone, from which it takes answers.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/view"
	"loopx/internal/proc"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	notifyDir     = "notify"
	notifyTimeout = 10 * time.Second
)

// notice is an event, as the owner's command reads it on standard input.
type notice struct {
	// Event is gate_opened, todo_doubtful, quota_exhausted, goal_complete or test.
	Event  string    `json:"event"`
	GoalID string    `json:"goal_id,omitempty"`
	Time   time.Time `json:"time"`
	// Text is the event in a line, under the name that chat webhooks take.
	Text  string      `json:"text"`
	Gate  *view.Gate  `json:"gate,omitempty"`
	Doubt *view.Doubt `json:"doubt,omitempty"`

	// lasts is how long after it is told the same event is no news, even if it passed meanwhile.
	lasts time.Duration
}

// Notifier is the owner's command in this clone, and how it last failed.
type Notifier struct {
	Command     string `json:"command"`
	LastFailure string `json:"last_failure,omitempty"`
}

// Read returns the command that is told of events. It is empty if there is none.
func Read(p *engine.Project) (n Notifier) {
	if command, err := os.ReadFile(p.Repo().Path(notifyDir, "command")); err == nil {
		failure, _ := os.ReadFile(p.Repo().Path(notifyDir, "failure")) // absent unless it failed
		n = Notifier{Command: string(command), LastFailure: string(failure)}
	}
	return n
}

// Set sets the command that is run once for each event, or for "" removes it. It stays in this clone, so it may hold
// a secret. What has happened already is not told. Only the owner may.
func Set(ctx context.Context, p *engine.Project, command string) error {
	if err := p.Actor().NeedOwner("choose how they are notified"); err != nil {
		return err
	}
	if err := os.RemoveAll(p.Repo().Path(notifyDir)); err != nil || strings.TrimSpace(command) == "" {
		return err
	}
	goals, err := p.Goals()
	for _, g := range goals {
		_, _ = takeNews(ctx, g) // a goal that cannot be read has nothing to tell
	}
	return errors.Join(err, p.Repo().WriteLocal(p.Repo().Path(notifyDir, "command"), []byte(command), true))
}

// Test runs the owner's command with an event named test.
func Test(ctx context.Context, p *engine.Project) error {
	command := Read(p).Command
	if command == "" {
		return kernel.Refuse(kernel.CodeNotFound, `loopx notify "<command>"`, "No command is set.")
	}
	return runCommand(ctx, p, command, notice{Event: "test", Text: "loopx can reach you."})
}

// Send tells the owner's phone and command of each event that they have not been told of. Every
// move does so; call it for what a fetch or the passing of time brought. A command
// that fails is not repeated, and [Read] says how it failed.
func Send(ctx context.Context, g *engine.Goal) {
	if p := g.Project(); ReadPhone(p).URL != "" {
		_ = deliver(ctx, p, []*engine.Goal{g}) // it is tried again, and [Backlog] says how it failed
	}
	command := Read(g.Project()).Command
	if command == "" {
		return
	}
	defer proc.DelayExit()()    // what is noted as told must be told
	news, _ := takeNews(ctx, g) // what cannot be read or noted now is told later
	for _, n := range news {
		_ = runCommand(context.WithoutCancel(ctx), g.Project(), command, n)
	}
}

// takeNews returns the events that have not been told, and notes them as told.
func takeNews(ctx context.Context, g *engine.Goal) (takeNews []notice, err error) {
	p := g.Project()
	unlock, err := p.Repo().Lock(ctx, "refs/loopx/notify/"+g.ID())
	if err != nil {
		return nil, err
	}
	defer unlock()
	path := p.Repo().Path(notifyDir, "told", g.ID()+".json")
	told := map[string]time.Time{} // each event's key, and until when it is remembered at least
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, &told) // if that is damaged, all is told again
	}
	still := maps.Clone(told)
	maps.DeleteFunc(still, func(_ string, until time.Time) bool { return !until.After(p.Now()) })
	err = g.Look(func(tx *kernel.Tx) error {
		takeNews = nil
		seen := map[string]bool{}
		events(ctx, g, tx, func(key string, n notice) {
			until, known := told[key]
			if seen[key] {
				return
			}
			still[key], seen[key] = until, true
			if !known {
				if n.Gate != nil {
					n.Gate.Digest = tx.Subject(tx.Gate(n.Gate.GateID)).Digest()
				}
				n.GoalID, n.Text = g.ID(), g.ID()+": "+words.Line(n.Text, 500)
				takeNews, still[key] = append(takeNews, n), p.Now().Add(n.lasts)
			}
		})
		return nil
	})
	if err != nil || len(takeNews) == 0 && len(still) == len(told) {
		return nil, err
	}
	data, err := json.Marshal(still)
	if err == nil {
		err = p.Repo().WriteLocal(path, data, false)
	}
	if err != nil {
		return nil, err
	}
	return takeNews, nil
}

// events visits what is now true of a goal that its owner should hear of, each
// under a key that stays the same for as long as it is the same event.
func events(ctx context.Context, g *engine.Goal, tx *kernel.Tx, visit func(key string, n notice)) {
	// Listing the gates foresees brakes, which have the time of each look until they are stored.
	foreseen := len(tx.Ledger().Open)
	var gates []*kernel.Gate
	tx.PendingGates(func(g *kernel.Gate) bool {
		gates = append(gates, g)
		return true
	})
	foreseen -= len(tx.Ledger().Open)
	for _, gate := range gates {
		if gate.Kind != kernel.Brake || foreseen == 0 || gate.AskedAt.Before(tx.Now()) {
			key := "gate " + gate.ID
			if len(gate.Covers) > 0 { // a command that is added to an approval is news
				key += gate.Approves
			}
			visit(key, notice{Event: "gate_opened", Text: strings.TrimSpace(gate.Question + " " + gate.Changes()), Gate: new(view.ShowGate(gate, 1000))})
		}
	}
	for _, d := range view.OwnersDoubts(tx) {
		about := d.TodoID
		if d.Kind == string(kernel.FlagRegressed) { // once for all the todos that share the command
			about = engine.ShortHash(d.Run)
		}
		visit(d.Kind+" "+about, notice{Event: "todo_doubtful", Text: words.Line(d.String(), 300) + " See: " + d.See, Doubt: &d})
	}
	// A slot that is only reserved may come back. A rolling window runs out again
	// with each slot that it frees, which is news once in a window.
	b := tx.Budget()
	if by, q := b.Binding(), b.Binding().Quota; b.Exhausted != "" && (by.Reserved == 0 || by.Used.Slots >= q.Slots) {
		visit(fmt.Sprint("quota ", q.Slots, q.Tokens, q.Cost, q.Time, q.Window),
			notice{Event: "quota_exhausted", Text: "Quota exhausted: " + b.Exhausted + " " + q.Per() + ".", lasts: time.Duration(q.Window)})
	}
	if goal := tx.Goal(); goal.State == kernel.GoalComplete {
		text := "The goal is complete: " + goal.Objective
		if caveat := view.TipsOf(g, tx).Doubted(ctx, tx).Caveat(); caveat != "" {
			text = "The goal is complete, with doubts. " + caveat + " Its objective: " + goal.Objective
		}
		visit("complete", notice{Event: "goal_complete", Text: text})
	}
}

func runCommand(ctx context.Context, p *engine.Project, command string, n notice) error {
	n.Time = p.Now().Truncate(time.Second)
	event, err := json.Marshal(n)
	if err != nil {
		return err
	}
	env := p.Env()
	if name := p.TokenVariable(); name != "" { // this command is the owner's
		env = append(env, name+"="+p.Token(name))
	}
	ran, err := proc.Run(proc.Unleashed(ctx), proc.Spec{
		Line: command, Dir: p.Root(), Env: append(env, "LOOPX_EVENT="+n.Event, "LOOPX_TEXT="+n.Text),
		Stdin: strings.NewReader(string(event) + "\n"), Timeout: notifyTimeout,
	})
	path := p.Repo().Path(notifyDir, "failure")
	if err == nil && ran.Exit == 0 && !ran.TimedOut {
		return os.RemoveAll(path)
	}
	failure := fmt.Sprintf("%s on %s at %s: %s", engine.Ending(ran), n.Event, n.Time.Format(time.RFC3339), redact.Mask(words.Tail(ran.Output, 500)))
	return errors.Join(kernel.Refuse(engine.CodeFailed, "loopx notify", "The command failed: %s", failure), p.Repo().WriteLocal(path, []byte(failure), false))
}
