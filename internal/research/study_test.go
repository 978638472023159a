package research

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

var (
	owner = kernel.Actor{ID: kernel.Owner}
	eve   = kernel.Actor{ID: "eve", Worker: "here"}
)

// world is a goal whose evaluator is a function: each commit has a true value, and
// each run adds noise of standard deviation 1.
type world struct {
	t     *testing.T
	state *memory
	truth map[string]float64
	noise *rand.Rand
	now   time.Time
}

func newWorld(t *testing.T, settings Settings) *world {
	w := &world{
		t: t, state: &memory{docs: map[kernel.Key]*yamldoc.Node{}, rows: map[string]string{}},
		truth: map[string]float64{"ba5e": 0}, noise: rand.New(rand.NewPCG(9, 9)), now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
	}
	settings.Metric, settings.Direction, settings.Evaluator = "score", Maximize, "measure"
	w.do(owner, kernel.StartGoal{ID: "g", Objective: "Score", Todos: []kernel.NewTodo{askTodo(firstAsk)}},
		start{Settings: settings, Commit: "ba5e"}, kernel.Register{ID: eve.ID, Capabilities: []string{evaluator}}, kernel.SetQuota{Slots: new(1000)})
	return w
}

func (w *world) apply(actor kernel.Actor, m kernel.Move) error {
	w.now = w.now.Add(time.Second)
	out, err := kernel.Apply(w.state, m, kernel.Input{Actor: actor, Now: w.now, Op: w.now.Format(time.RFC3339)})
	if err == nil {
		err = w.state.store(out)
	}
	if err == nil && out.Result.Refusal != nil {
		return out.Result.Refusal
	}
	return err
}

func (w *world) do(actor kernel.Actor, moves ...kernel.Move) {
	w.t.Helper()
	for _, m := range moves {
		if err := w.apply(actor, m); err != nil {
			w.t.Fatalf("%s: %v", m.Name(), err)
		}
	}
}

func (w *world) refused(actor kernel.Actor, m kernel.Move, code kernel.Code) {
	w.t.Helper()
	err := w.apply(actor, m)
	if no, refused := errors.AsType[*kernel.Refusal](err); !refused || no.Code != code {
		w.t.Fatalf("%s gave %v, want %s", m.Name(), err, code)
	}
}

// see gives what read finds in the goal, as eve sees it.
func see[T any](w *world, read func(tx *kernel.Tx) (T, error)) (found T) {
	w.t.Helper()
	err := kernel.Look(w.state, eve, w.now, func(tx *kernel.Tx) (err error) {
		found, err = read(tx)
		return err
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return found
}

func (w *world) try(id string, truth float64, parents ...string) {
	w.t.Helper()
	commit := fmt.Sprintf("c%x", len(w.truth))
	w.truth[commit] = truth
	w.do(owner, Propose{ID: id, Text: "Try " + id, Parents: parents}, submit{Hypothesis: id, Commit: commit})
}

// runs begins a trial, and makes at most n of its runs.
func (w *world) runs(on subject, n int) {
	w.t.Helper()
	w.do(eve, begin{on})
	t := see(w, on.trial)
	jobs := t.missing()
	for _, j := range jobs[:min(n, len(jobs))] {
		w.do(eve, record{Subject: on, Commit: j.side.Commit, Seed: j.seed, Conditions: t.conditions, Value: w.truth[j.side.Commit] + w.noise.NormFloat64()})
	}
}

func (w *world) measure(id string, splits ...Split) Detail {
	w.t.Helper()
	for _, split := range splits {
		w.runs(subject{id, split}, 2*maxReplicates)
		w.do(eve, conclude{subject{id, split}})
	}
	return see(w, func(tx *kernel.Tx) (Detail, error) { return Show(tx, id) })
}

func (w *world) graph() Graph {
	return see(w, func(tx *kernel.Tx) (Graph, error) { return Read(tx, 0) })
}

// expect holds the graph to words such as "a:promoted*", where a star marks the best.
func (w *world) expect(want string) {
	w.t.Helper()
	g := w.graph()
	var got []string
	for _, n := range g.Nodes[1:] {
		got = append(got, n.ID+":"+string(n.Status)+map[bool]string{true: "*"}[n.ID == g.Best])
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("got %v, want %s", got, want)
	}
}

func (w *world) pending() int {
	return see(w, func(tx *kernel.Tx) (int, error) {
		return tx.PendingGates(func(*kernel.Gate) bool { return false }), nil
	})
}

func approve(gate string) kernel.Move { return kernel.AnswerGate{Gate: gate, Answer: kernel.Approve} }

func TestNoiseOpensFewGatesAndARealGainIsFound(t *testing.T) {
	t.Parallel()
	w, lucky := newWorld(t, Settings{Patience: new(1000)}), 0
	for i := range 100 {
		id := fmt.Sprint("noise-", i)
		if w.try(id, 0); w.measure(id, Dev).Decisions[0].Verdict == Better {
			lucky++
			w.measure(id, HeldOut)
		}
	}
	gates := w.pending()
	t.Logf("of 100 candidates, %d passed on the dev seeds and %d reached a gate", lucky, gates)
	if gates > 5 {
		t.Errorf("noise opened %d gates", gates)
	}
	w.try("real", 4)
	w.measure("real", Dev, HeldOut)
	if w.do(owner, approve("promote-real")); w.graph().Best != "real" {
		t.Error("the real gain was not promoted")
	}
}

func TestAnApprovalCountsOnlyOverWhatItWasComparedWith(t *testing.T) {
	w := newWorld(t, Settings{})
	w.try("small", 20)
	w.try("large", 40)
	w.try("middle", 30)
	for _, id := range []string{"small", "large", "middle"} {
		w.measure(id, Dev, HeldOut)
	}
	w.refused(eve, approve("promote-large"), kernel.CodeOwnerOnly)
	w.expect("small:measured large:measured middle:measured")
	w.do(owner, approve("promote-middle"), approve("promote-small"))
	w.expect("small:measured large:measured middle:promoted*")

	w.refused(eve, begin{subject{"large", HeldOut}}, codeNotPromotable)
	w.measure("small", Dev)
	w.measure("large", Dev, HeldOut)
	w.do(owner, approve("promote-large-2"))
	w.expect("small:refuted large:promoted* middle:promoted")
	if n := w.pending(); n != 0 || len(w.graph().Progress) != 3 {
		t.Errorf("%d gates are pending, and the progress is %v", n, w.graph().Progress)
	}
	w.do(owner, kernel.AnswerGate{Gate: "promote-large-2", Answer: kernel.Reject})
	w.expect("small:refuted large:measured middle:promoted*")
}

func TestInvalidatingTheBestTakesItsLineageAndRollsBack(t *testing.T) {
	w := newWorld(t, Settings{})
	w.try("leak", 20)
	w.try("aside", -20)
	w.measure("leak", Dev, HeldOut)
	w.do(owner, approve("promote-leak"))
	w.try("child", 40)
	w.measure("child", Dev, HeldOut)
	w.try("mixed", 40, "aside", "child")
	w.runs(subject{"mixed", Dev}, 2)
	w.expect("leak:promoted* aside:proposed child:measured mixed:running")

	w.do(owner, Invalidate{Hypothesis: "leak", Reason: "It read the labels"})
	w.expect("leak:invalid aside:proposed child:invalid mixed:invalid")
	if g := w.graph(); g.Best != "baseline" || w.pending() != 0 {
		t.Errorf("the best is %s, and %d gates are pending", g.Best, w.pending())
	}
	w.refused(owner, Propose{Text: "More", Parents: []string{"child"}}, kernel.CodeNotReady)
	w.refused(eve, conclude{subject{"mixed", Dev}}, kernel.CodeNotReady)
	w.measure("aside", Dev) // the evaluator is free for other work
	w.expect("leak:invalid aside:refuted child:invalid mixed:invalid")
}

func TestNoResultIsDrawnTwiceOrTakenUnderOtherConditions(t *testing.T) {
	w := newWorld(t, Settings{})
	w.try("overfit", 20)
	on := subject{"overfit", Dev}
	w.runs(on, 4)
	first := w.measure("overfit").Results[0]
	w.do(eve,
		record{Subject: on, Commit: first.Commit, Seed: first.Seed, Conditions: first.Conditions, Value: 99},
		record{Subject: on, Commit: first.Commit, Seed: 5, Conditions: "other", Value: 99},
		record{Subject: on, Commit: "beef", Seed: 5, Conditions: first.Conditions, Value: 99},
		record{Subject: on, Commit: first.Commit, Seed: 6, Conditions: first.Conditions, Value: 99})
	if d := w.measure("overfit"); d.Runs != 2 || d.Status != Running {
		t.Fatalf("it is %s with %d runs, want running with 2", d.Status, d.Runs)
	}
	w.refused(eve, conclude{on}, kernel.CodeNotReady)
	w.refused(eve, begin{subject{"overfit", HeldOut}}, codeNotPromotable)
	w.refused(owner, begin{on}, codeOwnExperiment)
	w.now = w.now.Add(time.Hour)
	w.expect("overfit:proposed") // its evaluator died

	w.measure("overfit", Dev)
	w.truth[first.Commit] = -5
	w.measure("overfit", HeldOut)
	w.expect("overfit:refuted")
	w.refused(eve, begin{subject{"overfit", HeldOut}}, codeNotPromotable)
	w.refused(owner, submit{Hypothesis: "overfit", Commit: "beef"}, kernel.CodeNotReady)
	w.do(owner, Propose{ID: "again", Text: "Once more"})
	w.refused(owner, submit{Hypothesis: "again", Commit: first.Commit}, kernel.CodeAlreadyExists)
}

func TestARunOfFailuresStopsTheResearch(t *testing.T) {
	w := newWorld(t, Settings{Patience: new(2)})
	for i, truth := range []float64{-9, 20, -9, -9} {
		if w.pending() != min(i/2, 1) {
			t.Fatalf("before experiment %d, %d gates are pending", i, w.pending())
		}
		id := fmt.Sprint("h", i)
		if w.try(id, truth); w.measure(id, Dev).Status != Refuted {
			w.measure(id, HeldOut)
		}
	}
	w.refused(owner, Propose{Text: "More"}, kernel.CodeGatePending)
	w.refused(eve, approve("keep-going"), kernel.CodeOwnerOnly)
	w.do(owner, approve("keep-going"), Propose{Text: "More"})
}

func TestALateEvaluatorLeavesItsSuccessorsHold(t *testing.T) {
	w, bob := newWorld(t, Settings{}), kernel.Actor{ID: "bob", Worker: "there"}
	w.do(owner, kernel.Register{ID: bob.ID, Capabilities: []string{evaluator}})
	w.try("slow", 20)
	on := subject{"slow", Dev}
	w.runs(on, 1)
	w.now = w.now.Add(2 * time.Hour)
	w.do(bob, begin{on})
	late := see(w, on.trial)
	w.do(eve, record{Subject: on, Commit: late.h.Commit, Seed: 1, Conditions: late.conditions, Value: 20}, abandon{Subject: on})
	if d := w.measure("slow"); d.Reason != "bob has made 1 of 5 dev runs" {
		t.Errorf("it is %s: %s", d.Status, d.Reason)
	}
}
