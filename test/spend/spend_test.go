// Package spend holds what every reader says was spent against a naive sum, on real repositories.
package spend

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/share"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/report/overview"
	"loopx/internal/report/packet"
	"loopx/internal/testenv"
	"loopx/kernel"
	"loopx/migrate"
)

var seeds = flag.Int("seeds", 1, "how many random histories to play")

// paid is an amount that an agent reported, in millionths of a dollar, each of which is also a token.
type paid struct {
	at     time.Time
	todo   string
	micros int64
}

type world struct {
	*testing.T
	ctx  context.Context
	env  []string
	now  time.Time
	paid []paid
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{T: t, ctx: t.Context(), env: testenv.Env(t), now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) open(dir, agent string) *engine.Project {
	p, err := wiring.Open(engine.Options{Dir: dir, Env: w.env, AgentID: agent, Clock: func() time.Time { return w.now }})
	w.ok(err)
	w.Cleanup(func() { _ = p.Close() })
	return p
}

func (w *world) goal(dir, agent string) *engine.Goal {
	g, err := w.open(dir, agent).Goal(engine.Selector{ID: "g"})
	w.ok(err)
	return g
}

func (w *world) do(g *engine.Goal, move kernel.Move) engine.Result {
	w.Helper()
	result, err := g.Apply(w.ctx, move)
	w.ok(err)
	return result
}

var todos = []string{"a", "b", "c"}

// start makes a goal whose brakes and quota are never reached.
func (w *world) start(dir string) *engine.Goal {
	m := kernel.StartGoal{ID: "g", Objective: "Spend"}
	for _, id := range todos {
		m.Todos = append(m.Todos, kernel.NewTodo{ID: id, Text: "Do " + id})
	}
	g, _, err := w.open(dir, "").StartGoal(w.ctx, engine.Start{Goal: m})
	w.ok(err)
	w.do(g, kernel.EditGoal{IdleTurns: new(1000), MaxTurns: new(1000), MaxAttempts: new(1000)})
	w.do(g, kernel.SetQuota{Slots: new(1000), Window: new(kernel.Duration(6 * time.Hour))})
	return g
}

func (w *world) want(what string, tokens int64, cost float64, counts func(p paid) bool) {
	w.Helper()
	var micros int64
	for _, p := range w.paid {
		if counts(p) {
			micros += p.micros
		}
	}
	if tokens != micros || cost != float64(micros)/1e6 {
		w.Fatalf("%s: %d tokens and $%v, want %d and $%v", what, tokens, cost, micros, float64(micros)/1e6)
	}
}

func after(t time.Time) func(p paid) bool { return func(p paid) bool { return p.at.After(t) } }

func (w *world) checkPeriods(g *engine.Goal) {
	w.Helper()
	summary, err := overview.Read(w.ctx, g, 1)
	w.ok(err)
	w.want("the overview", summary.Spent.Tokens, summary.Spent.Cost, after(w.now.Add(-24*time.Hour)))
	var hours []time.Time
	for at := w.now.Add(-60 * time.Hour).Truncate(time.Second); at.Before(w.now); at = at.Add(time.Hour) {
		hours = append(hours, at)
	}
	w.ok(g.Look(func(tx *kernel.Tx) error {
		bars, err := view.SpentIn(g, tx, hours...)
		for i, bar := range bars {
			w.want("the hour from "+hours[i].String(), bar.Tokens, bar.Cost, func(p paid) bool { return p.at.After(hours[i]) && !p.at.After(hours[i].Add(time.Hour)) })
		}
		return err
	}))
	p, err := packet.Make(w.ctx, g, packet.Since{Time: hours[40]}, 1)
	w.ok(err)
	w.want("the packet", p.Spend.Period.Tokens, p.Spend.Period.Cost, after(hours[40]))
}

func (w *world) checkTotals(g *engine.Goal) {
	w.Helper()
	s, err := view.ReadSpending(g)
	w.ok(err)
	w.want("the total", s.Total.Tokens, s.Total.Cost, after(time.Time{}))
	history, err := view.ReadHistory(g, "", 0)
	w.ok(err)
	rest := s.Total
	for _, e := range history.Events {
		if e.Spent != nil {
			rest = rest.Minus(*e.Spent)
		}
	}
	if rest != (view.Total{}) {
		w.Fatalf("the history lacks %+v", rest)
	}
	p, err := packet.Make(w.ctx, g, packet.Since{}, 0)
	w.ok(err)
	seconds := s.Total.Seconds
	for _, left := range p.Left {
		w.want("the todo "+left.TodoID, left.Spent.Tokens, left.Spent.Cost, func(p paid) bool { return p.todo == left.TodoID })
		seconds -= left.Spent.Seconds
	}
	if len(p.Left) != len(todos) || seconds != 0 {
		w.Fatalf("%d todos lack %d seconds", len(p.Left), seconds)
	}
}

func (w *world) check(g *engine.Goal) {
	w.Helper()
	w.checkTotals(g)
	w.checkPeriods(g)
	s, err := view.ReadSpending(g)
	w.ok(err)
	w.want("the quota", s.Quota.SpentTokens, s.Quota.SpentCost, after(w.now.Add(-6*time.Hour)))
}

func (w *world) exported(g *engine.Goal) *engine.Goal {
	var text bytes.Buffer
	w.ok(migrate.Export(&text, []*engine.Goal{g}, migrate.ExportOptions{Format: migrate.YAML}))
	path, dir := filepath.Join(w.TempDir(), "goal.yaml"), testenv.Repo(w, w.env)
	w.ok(os.WriteFile(path, text.Bytes(), 0o666))
	_, err := migrate.Import(w.ctx, w.open(dir, ""), path, migrate.ImportOptions{})
	w.ok(err)
	return w.goal(dir, "")
}

// turn takes one that ends in any way, and calls meanwhile before it is accounted for.
func (w *world) turn(r *rand.Rand, g *engine.Goal, meanwhile func()) {
	todo := todos[r.IntN(len(todos))]
	w.now = w.now.Add(time.Duration(1+r.IntN(600)) * time.Second)
	w.do(g, kernel.Claim{Todo: todo})
	w.now = w.now.Add(time.Duration(1+r.IntN(600)) * time.Second)
	micros := r.Int64N(2e6)
	end := kernel.EndTurn{Tokens: micros, Cost: float64(micros) / 1e6}
	w.ok(os.WriteFile(filepath.Join(g.Project().Root(), "work"), []byte(w.now.String()), 0o666))
	switch r.IntN(6) {
	case 0:
		w.do(g, kernel.Release{Todo: todo, Failed: "no luck"})
	case 1:
		w.do(g, kernel.Release{Todo: todo})
		end.Excuse = "a limit"
	case 2:
		w.now = w.now.Add(time.Hour) // it runs out
	default:
		w.do(g, kernel.Release{Todo: todo})
	}
	w.now = w.now.Add(time.Duration(1+r.IntN(600)) * time.Second)
	meanwhile()
	w.do(g, end)
	w.paid = append(w.paid, paid{w.now, todo, micros})
}

func TestCostsAddUp(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w, r := newWorld(t), rand.New(rand.NewPCG(uint64(seed), 1))
			dir := testenv.Repo(t, w.env)
			owner, alice := w.start(dir), w.goal(dir, "alice")
			for range 80 {
				var edit engine.Result
				w.turn(r, alice, func() {
					if r.IntN(6) == 0 { // it also stores the end of a turn that ran out
						edit = w.do(owner, kernel.Remember{Text: "Lesson " + w.now.String()})
					}
				})
				if edit.Commit != "" {
					_, err := migrate.Undo(w.ctx, owner, migrate.UndoOptions{Commit: edit.Commit})
					w.ok(err)
				}
			}
			if !strings.Contains(testenv.Git(t, w.env, dir, "show", "refs/loopx/goals/g:turns.yaml"), " from=") {
				t.Fatal("no entries were joined")
			}
			w.check(owner)

			remote, other := filepath.Join(t.TempDir(), "remote.git"), testenv.Repo(t, w.env)
			testenv.Git(t, w.env, dir, "init", "-q", "--bare", remote)
			testenv.Git(t, w.env, dir, "remote", "add", "origin", remote)
			testenv.Git(t, w.env, other, "remote", "add", "origin", remote)
			_, err := share.Start(w.ctx, owner, "origin", "")
			w.ok(err)
			_, err = share.Connect(w.ctx, w.open(other, ""), "origin")
			w.ok(err)
			bob := w.goal(other, "bob")
			for range 2 { // alice's account waits in her queue, and is replayed after bob's later turn
				w.turn(r, alice, func() { w.ok(os.Rename(remote, remote+".away")) })
				w.ok(os.Rename(remote+".away", remote))
				w.now = w.now.Add(2 * time.Hour)
				w.turn(r, bob, func() {})
				_, err = share.SyncAll(w.ctx, alice.Project(), "")
				w.ok(err)
			}
			_, err = share.SyncAll(w.ctx, bob.Project(), "")
			w.ok(err)
			w.check(bob)
			w.check(w.exported(bob))
		})
	}
}

// TestWhatTheFirstReleaseSpentAddsUp writes that release's ledger by git alone, each day as one entry.
func TestWhatTheFirstReleaseSpentAddsUp(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(1, 2))
	dir := testenv.Repo(t, w.env)
	owner := w.start(dir)
	w.now = w.now.Add(time.Second / 2) // a commit's time has no fraction to tell it from a period's start
	var stream strings.Builder
	var days []kernel.Usage
	var total kernel.Usage
	commit := func(move, open string) {
		ledger := open + "used:\n"
		for _, u := range days {
			line, _ := u.MarshalText()
			ledger += fmt.Sprintf("  - %s\n", line)
		}
		line, _ := total.MarshalText()
		ledger += fmt.Sprintf("total: %s\n", line)
		message, from := move+"\n\nLoopx-Move: "+move+"\nLoopx-Actor: alice\n", ""
		if stream.Len() == 0 {
			from = "from refs/loopx/goals/g^0\n"
		}
		fmt.Fprintf(&stream, "commit refs/loopx/goals/g\ncommitter alice <> %d +0000\ndata %d\n%s%sM 644 inline turns.yaml\ndata %d\n%s",
			w.now.Unix(), len(message), message, from, len(ledger), ledger)
	}
	for range 150 {
		w.now = w.now.Add(15 * time.Minute)
		p := paid{w.now.Add(5 * time.Minute), todos[r.IntN(len(todos))], r.Int64N(2e6)}
		commit("todo.claim", fmt.Sprintf("open:\n  - {by: alice, worker: w, todo: %s, started_at: %s, ends_at: %s}\n",
			p.todo, w.now.Format(time.RFC3339), w.now.Add(time.Hour).Format(time.RFC3339)))
		w.now, w.paid = p.at, append(w.paid, p)
		if len(days) == 0 || days[len(days)-1].At.Day() != p.at.Day() {
			days = append(days, kernel.Usage{})
		}
		for _, u := range []*kernel.Usage{&days[len(days)-1], &total} {
			*u = kernel.Usage{At: p.at, Tokens: u.Tokens + p.micros, Cost: float64(u.Tokens+p.micros) / 1e6, Time: u.Time + kernel.Duration(5*time.Minute)}
		}
		commit("turn.end", "")
	}
	git := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	git.Env, git.Stdin = w.env, strings.NewReader(stream.String())
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	w.checkPeriods(owner)
	alice := w.goal(dir, "alice")
	for range 3 {
		w.turn(r, alice, func() {})
	}
	_, err := migrate.Upgrade(w.ctx, owner, false)
	w.ok(err)
	w.checkTotals(owner)
	w.checkPeriods(owner)

	imported := w.exported(owner)
	w.checkTotals(imported)
	if summary, err := overview.Read(w.ctx, imported, 1); err != nil || !summary.Spent.Estimated {
		t.Errorf("without the history, the last day is given as exact: %+v, %v", summary.Spent, err)
	}
}
