package kernel

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv"
)

var seeds = flag.Int("seeds", testenv.Size(6, 12), "how many random histories TestRandomHistories plays")

// TestRandomHistories plays random moves and holds the invariants after each. A
// history follows from its seed alone, and a failure prints the moves that led to it.
func TestRandomHistories(t *testing.T) {
	played := []int{458, 664} // in these, wake_at depends on the order in which two workers' turns end
	for seed := range *seeds {
		played = append(played, seed)
	}
	for _, seed := range played {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			h := history{story: begin(t, "a", "b", "c"), dice: dice{rand.New(rand.NewPCG(uint64(seed), 1))}}
			h.owner.does(SetQuota{Slots: new(2 + h.IntN(12)), Window: new(Duration(3 * time.Hour))},
				EditGoal{IdleTurns: new(1 + h.IntN(3)), MaxTurns: new(3 + h.IntN(4))})
			h.owner.does(add(NewTodo{ID: "d", Text: "Do d", Review: true, Verify: rarely(h.dice, 3, "test")},
				NewTodo{ID: "e", Text: "Watch e", Monitor: &NewMonitor{Every: Duration(time.Hour), Check: rarely(h.dice, 2, "lint")}}))

			goal := Key{Kind: KindGoal}
			h.state.docs[goal] = bytes.Replace(h.state.docs[goal], []byte(firstSchema), []byte(Schema), 1)
			if seed%2 == 1 {
				h.owner.does(EditGoal{Protect: &[]string{ProtectTests}}, EditTodo{Todo: "a", Verify: new("test")}, EditTodo{Todo: "b", Verify: new("test")})
			}
			for range 150 {
				h.after(h.jump())
				h.play(oneFrom(h.dice, cast...), h.move())
				h.checkDecision(oneFrom(h.dice, cast...))
			}
		})
	}
}

type history struct {
	*story
	dice
}

func (h history) holds(ok bool, format string, args ...any) {
	h.Helper()
	if !ok {
		h.Fatalf(format, args...)
	}
}

// dryRun applies a move and stores nothing. Every check has the same exit status.
func (h history) dryRun(actor Actor, move Move, exit int) (Outcome, error) {
	in := Input{Actor: actor, Now: h.now, Op: "op" + strconv.Itoa(h.ops), Keyed: h.ops%10 == 0}
	seen := dice{rand.New(rand.NewPCG(uint64(h.ops), 2))}          // the same for a move that is made again
	if move.Traits().Gather >= GatherChange && move != (Claim{}) { // that one is held to the decision, which sees no work
		in.Work = seen.work()
	}
	return applyChecked(h.state, move, in, func(line string) CheckResult {
		return CheckResult{Run: line, Exit: exit, Grade: rarely(seen, 3, seen.grade()), FailedBefore: rarely(seen, 3, true)}
	})
}

// view gives the goal as an actor finds it now.
func (h history) view(state *memory, actor Actor, read func(m model)) {
	h.Helper()
	equal(h, "error", Look(state, actor, h.now, func(tx *Tx) error { read(modelOf(state, tx)); return nil }), nil)
}

func (h history) play(actor Actor, move Move) {
	h.ops++
	exit := h.IntN(2)
	out, err := h.dryRun(actor, move, exit)
	h.Logf("%s %s/%s %T%+v: %s %v %v", h.now.Format("02 15:04:05.000"), actor.ID, actor.Worker, move, move, out.Result.Summary, out.Result.Notes, err)
	again, errAgain := h.dryRun(actor, move, exit)
	equal(h, "the same move's outcome", again, out)
	equal(h, "the same move's error", errAgain, err)
	h.holds(err == nil || codeOf(err) != "" && codeOf(err) != CodeDamaged, "the error is no plain refusal")
	if err != nil || !out.Result.Changed {
		h.holds(len(out.Documents)+len(out.Rows) == 0, "a refusal or a no-op stores something")
		return
	}
	h.holds(out.Result.Summary != "", "the move has no summary")
	before := h.state.clone()
	equal(h, "error", h.state.store(out), nil)
	h.checkRows(before, out)
	h.view(before, actor, func(old model) {
		h.view(h.state, actor, func(now model) {
			h.checkTodos(old, now, exit)
			h.checkGates(old, now)
			h.checkEffects(old, now)
			h.checkApprovals(old, now, move)
			h.checkQuota(old, now, move)
		})
	})
}

func (h history) checkRows(before *memory, out Outcome) {
	fresh, err := h.state.rebuilt()
	equal(h, "error", err, nil)
	equal(h, "the rows kept move by move", h.state.rows, fresh.rows)

	stale := before.clone()
	stale.docs = h.state.docs
	rows, err := Reindex(stale, slices.Collect(maps.Keys(out.Documents)))
	equal(h, "error", err, nil)
	stale.setRows(rows)
	equal(h, "the rows from the changed keys", stale.rows, fresh.rows)
}

func (h history) checkTodos(old, now model, exit int) {
	actor := now.tx.Actor()
	for id, t := range now.todos {
		h.holds(!now.circular(t, 0), "%s waits for itself", id)
		h.holds(t.Finished() || t.Parent == "" || !now.todos[t.Parent].Finished(), "%s is unfinished under a finished parent", id)
		was := old.todos[id]
		if was == nil {
			continue
		}
		claimed, completed := t.Fence > was.Fence, t.Status == Done && was.Status != Done
		h.holds(t.Fence >= was.Fence, "the fence of %s fell", id)
		if t.Claim != nil && !claimed {
			h.holds(was.Claim != nil && was.Claim.By == t.Claim.By && was.Claim.Worker == t.Claim.Worker, "%s changed hands under one fence", id)
		}
		if c := was.Claim; (claimed || completed) && c != nil && c.By != actor.ID && c.ExpiresAt.After(h.now) {
			h.Fatalf("%s was taken from %s during the lease", id, c.By)
		}
		for _, g := range old.shut() {
			overruled := completed && actor.IsOwner() && g.ID == stalledPrefix+id
			h.holds(!claimed && !completed || overruled || !old.holdsBack(g, was), "%s advanced past %s", id, g.ID)
		}
		if completed {
			h.holds(slices.ContainsFunc(t.Evidence, Evidence.proves), "%s is done without evidence", id)
			h.holds(t.Verify == nil || exit == 0 || was.InReview(), "%s is done though its check failed", id)
			h.holds(t.Review == nil || was.InReview() && was.Review.Of != actor.ID, "%s is done without another's review", id)
			h.holds(t.Monitor == nil, "the monitor %s is done", id)
		}
		if proved := completed && !was.InReview() || t.InReview() && !was.InReview(); proved && !actor.IsOwner() && t.Checkpoint != nil {
			protect := now.tx.Goal().Protect
			touches := len(protect) > 0 && t.Change != nil && t.Change.Protected != nil || slices.Contains(protect, ProtectTests) && t.flag(FlagCheckWeakened) != nil
			approved := slices.ContainsFunc(now.gates, func(g *Gate) bool { return g.Todo == id && g.Answer == Approve })
			h.holds(!touches || approved, "%s changed what is protected, with no approval", id)
		}
		h.holds(t.Status != Done || t.Backed != Verified || !t.flagged(FlagCheckWeakened, FlagRegressed), "%s is verified, and flagged %v", id, t.Flags)
		if t.InReview() && !was.InReview() {
			h.holds(t.Review.Of == actor.ID && (t.Verify == nil || exit == 0), "%s awaits review though its check failed", id)
		}
		h.holds(!t.InReview() || t.Claim == nil || t.Claim.By != t.Review.Of, "%s is in the hands of the one under review", id)
		h.holds(!t.resting() || t.Status == Deferred && t.Until.IsZero() == t.Watching(), "%s rests, but is %s until %s", id, t.Status, t.Until)
		h.holds(!claimed || !was.resting() || !was.Watching() && !was.Until.After(h.now), "%s was claimed before it was due", id)
	}
	var working []string
	for _, turn := range now.tx.Ledger().Open {
		h.holds(!slices.Contains(working, workerName(turn.By, turn.Worker)), "%s has two turns open", turn.By)
		working = append(working, workerName(turn.By, turn.Worker))
		if c := now.todos[turn.Todo].Claim; !turn.WroteBack {
			h.holds(c != nil && c.By == turn.By && c.Worker == turn.Worker, "%s works on %s without holding it", turn.By, turn.Todo)
		}
	}
}

func (h history) checkGates(old, now model) {
	for _, was := range old.shut() {
		g := now.tx.Gate(was.ID)
		byOwner := now.tx.Actor().IsOwner() || g.Cleared && g.ClearsWhen.Author == Owner
		// A question goes with its subject: a diff that has changed, or a mend that is no longer needed.
		overtaken := g.Status == Withdrawn && (g.Diff != "" || g.Kind == Brake && len(g.Blocks) == 1 && now.todos[g.Blocks[0]].Mends != "" && now.todos[g.Blocks[0]].Finished())
		h.holds(g.isBlocking() || g.Kind == Question || byOwner || overtaken, "an agent opened %s", g.ID)
	}
}

func (h history) checkEffects(old, now model) {
	for _, e := range now.effects {
		was := cmp.Or(old.tx.Effect(e.Name), &Effect{Status: effectAwaiting})
		h.holds(was.Status != EffectDone || e.Status == EffectDone, "%s was done, and is %s", e.Name, e.Status)
		h.holds(was.Gate == "" || e.Gate != "", "%s lost its gate", e.Name)
		if e.Attempt == was.Attempt {
			continue
		}
		h.holds(e.Attempt == was.Attempt+1 && (was.Status == effectAwaiting || was.Status == EffectNotHappened), "%s runs again though it is %s", e.Name, was.Status)
		if e.Gate != "" {
			g := now.tx.Gate(e.Gate)
			h.holds(g.Answer == Approve && g.Approves == digest(32, e.Name, e.Action), "%s runs without its approval", e.Name)
		}
	}
}

func (h history) checkQuota(old, now model, move Move) {
	if _, changed := move.(SetQuota); changed {
		return
	}
	was, b := old.tx.Budget(), now.tx.Budget()
	taken := b.Used.Slots + b.Reserved
	h.holds(taken <= max(b.Quota.Slots, was.Used.Slots+was.Reserved), "%d slots are taken, of %d", taken, b.Quota.Slots)
}

func (h history) checkDecision(actor Actor) {
	h.ops++
	p := player{h.story, actor}
	d := p.asks()
	h.Logf("  %s/%s is told %s %s: %s", actor.ID, actor.Worker, d.Action, subject(d), d.Reason)
	equal(h, "the error of "+d.Next, h.obey(actor, d), nil)
	blind, err := Input{Actor: actor, Now: h.now}.Decide(withoutEvidence{h.state})
	equal(h, "error", err, nil)
	equal(h, "the decision without evidence", []any{blind.Action, blind.Reason, blind.Next, blind.WakeAt}, []any{d.Action, d.Reason, d.Next, d.WakeAt})
	if !d.ShouldRun() {
		_, err := h.dryRun(actor, Claim{}, 0)
		equal(h, "a claim after a no", err, error(&Refusal{Code: d.code, Message: d.Reason, Hint: d.Next}))
	}
	h.view(h.state, actor, func(m model) {
		if m.tx.currentTodo() != nil {
			return
		}
		m.tx.endOwnTurn()
		switch m = modelOf(h.state, m.tx); {
		case d.Todo != nil:
			equal(h, "the pick", d.Todo.ID, m.pick())
		case d.ShouldRun(), d.Action == Quiet && d.State == stateWaiting:
			h.holds(!m.unfinished(), "unfinished work was overlooked")
		case m.tx.inactiveRefusal() == nil && m.tx.actorBrake() == nil && d.Budget.Exhausted == "":
			equal(h, "the pick", "", m.pick())
		}
	})
	h.checkWake(p, d)
}

// withoutEvidence is a state as a skimming read gives it.
type withoutEvidence struct{ State }

func (s withoutEvidence) Load(key Key, into Document) (bool, error) {
	found, err := s.State.Load(key, into)
	if t, isTodo := into.(*Todo); isTodo {
		t.Evidence = nil
	}
	return found, err
}

// obey runs the decision's next command as its move or its look.
func (h history) obey(actor Actor, d Decision) error {
	typed := strings.Fields(d.Next)[1:]
	command, id := strings.Join(typed[:min(2, len(typed))], " "), strings.Join(typed[min(2, len(typed)):], " ")
	if move := map[string]Move{"todo claim": Claim{Todo: id}, "todo update": Update{Todo: id}}[command]; move != nil {
		_, err := h.dryRun(actor, move, 0)
		return err
	}
	return Look(h.state, actor, h.now, func(tx *Tx) (err error) {
		switch command {
		case "todo show", "todo diff":
			_, err = tx.FindTodo(id)
		case "gate show":
			_, err = tx.FindGate(id)
		case "status", "goal show", "quota show":
		default:
			err = fmt.Errorf("there is no command %q", command)
		}
		return err
	})
}

// checkWake holds that time alone changes nothing before WakeAt.
func (h history) checkWake(p player, d Decision) {
	defer func(now time.Time) { h.story.now = now }(h.now)
	h.holds(d.WakeAt.IsZero() || d.WakeAt.After(h.now), "wake_at has passed")
	last := h.now.Add(1000 * time.Hour)
	if !d.WakeAt.IsZero() {
		last = h.now.Add(max(d.WakeAt.Sub(h.now)-time.Millisecond, 0)) // a tiny window frees a slot sooner than that
	}
	h.story.now = oneFrom(h.dice, last, h.now.Add(time.Duration(h.Int64N(int64(last.Sub(h.now))+1))))
	later := p.asks()
	h.holds(later.Action == d.Action && later.State == d.State && (later.Todo == nil || subject(later) == subject(d)),
		"wake_at is %s, but at %s the answer is already %s %s: %s", d.WakeAt, h.now, later.Action, subject(later), later.Reason)
}
