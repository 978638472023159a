package dashboard

import (
	"cmp"
	"encoding/json"
	"flag"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/report/projects"
	"loopx/internal/testenv"
	"loopx/kernel"
)

var seeds = flag.Int("seeds", testenv.Size(4, 16), "how many random histories to play")

// world is a goal with a clock of its own, and its dashboard.
type world struct {
	*testing.T
	*rand.Rand
	now     time.Time
	goals   map[string]*engine.Goal
	handler http.Handler
	cookie  *http.Cookie
}

var agents = []string{"alice", "bob"}

func newWorld(t *testing.T, seed int) *world {
	t.Parallel()
	w := &world{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), now: time.Now().Add(-20 * time.Hour), goals: map[string]*engine.Goal{}}
	env := testenv.Env(t)
	options := engine.Options{Dir: testenv.Repo(t, env), Env: env, Clock: func() time.Time { return w.now }}
	for _, actor := range append([]string{kernel.Owner}, agents...) {
		own := options
		own.AgentID = strings.TrimPrefix(actor, kernel.Owner)
		p, err := wiring.Open(own)
		w.ok(err)
		t.Cleanup(func() { p.Close() })
		if actor == kernel.Owner {
			_, _, err = p.StartGoal(t.Context(), engine.Start{Goal: kernel.StartGoal{ID: "g", Objective: "Ship it", Todos: []kernel.NewTodo{{ID: "a", Text: "Do a"}}}})
			w.ok(err)
		}
		w.goals[actor], err = p.Goal(engine.Selector{ID: "g"})
		w.ok(err)
	}
	index, g := projects.Open(env), &guard{port: "1", token: "test"}
	index.Add(options.Dir)
	handler, err := newHandler(Config{Index: index, Options: options, Actor: kernel.Owner}, g)
	w.ok(err)
	w.handler, w.cookie = handler, g.cookie()
	return w
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// play makes moves, up to the first that is refused.
func (w *world) play(actor string, moves ...kernel.Move) (err error) {
	for _, move := range moves {
		_, err = w.goals[actor].Apply(w.Context(), move)
		if w.Logf("%s %T%+v: %v", actor, move, move, err); err != nil {
			break
		}
	}
	return err
}

// request hands the dashboard a request, with no socket between.
func (w *world) request(path string, fields url.Values) string {
	r := httptest.NewRequestWithContext(w.Context(), http.MethodGet, "http://127.0.0.1:1"+path, strings.NewReader(fields.Encode()))
	if fields != nil {
		r.Method = http.MethodPost
		r.Header = http.Header{"Origin": {"http://127.0.0.1:1"}, "Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	}
	r.AddCookie(w.cookie)
	reply := httptest.NewRecorder()
	w.handler.ServeHTTP(reply, r)
	return reply.Body.String()
}

func pick[T any](w *world, pool ...T) T { return pool[w.IntN(len(pool))] }

// rarely gives the value one time in n, and else the zero value.
func rarely[T any](w *world, n int, value T) (zero T) {
	if w.IntN(n) == 0 {
		return value
	}
	return zero
}

// step plays a few moves at random, of the kinds that leave a goal waiting for its owner.
func (w *world) step(n int) {
	todo := func() string { return pick(w, "a", "b", "c", "d") }
	id, gate, agent := todo(), "g"+strconv.Itoa(n), pick(w, agents...)
	claim, report := kernel.Claim{Todo: rarely(w, 2, id)}, kernel.Report{Texts: []string{"Step " + gate}}
	ask := kernel.AddGate{ID: gate, Question: "Is " + gate + " right?", Approval: w.IntN(2) == 0, Blocks: pick(w, nil, []string{id}, []string{id})}
	ask.NonBlocking = ask.Blocks == nil && w.IntN(3) > 0
	add := kernel.NewTodo{ID: id, Text: "Do " + id, After: rarely(w, 4, []string{todo()}), Parent: rarely(w, 6, todo())}
	switch w.IntN(5) {
	case 0:
		add.Role = kernel.RoleUser
	case 1:
		add.Capability = "gpu"
	case 2, 3:
		add.Review = true
	}
	type moves = []kernel.Move
	if w.IntN(2) == 0 {
		_ = w.play(agent, pick(w, // what is refused is part of the history too
			moves{claim, kernel.Complete{Report: report, NoFollowUp: true}, kernel.EndTurn{}},
			moves{claim, kernel.Complete{Report: report}, kernel.EndTurn{Cost: 1}},
			moves{claim, kernel.Update{Blocked: "No way"}, kernel.EndTurn{}},
			moves{claim, kernel.Handoff{To: pick(w, kernel.Owner, "bob"), Open: "The rest"}, kernel.EndTurn{}},
			moves{claim, kernel.EndTurn{}, claim, kernel.EndTurn{}, claim, kernel.EndTurn{}},
			moves{claim, kernel.EndTurn{Stop: rarely(w, 2, "is not logged in")}},
			moves{claim, kernel.Release{Failed: "It broke"}},
			moves{ask})...)
		return
	}
	lifetime := kernel.SetQuota{Slots: new(w.IntN(4)), Window: new(kernel.Duration(0)), Cost: new(float64(w.IntN(2)))}
	if w.IntN(25) == 0 {
		_, err := w.goals[kernel.Owner].Project().ChangeLimits(w.Context(), func(l *kernel.Limits, a kernel.Actor) (kernel.Result, error) { return l.SetQuota(a, lifetime) })
		w.ok(err)
	}
	added := moves{kernel.AddTodos{Todos: []kernel.NewTodo{add}}}
	_ = w.play(kernel.Owner, pick(w, added, added, added,
		moves{kernel.Reopen{Todo: id}}, moves{kernel.Reopen{Todo: id}, kernel.EditTodo{Todo: id, Capability: new("gpu")}},
		moves{ask, kernel.AnswerGate{Gate: gate, Answer: kernel.Reject}}, moves{ask},
		moves{kernel.Complete{Todo: id, Report: report}},
		moves{kernel.Defer{Todo: id, For: kernel.Duration(time.Minute)}},
		pick(w, moves{lifetime}, moves{kernel.Register{ID: agent, Capabilities: rarely(w, 2, []string{"gpu"}), Drop: rarely(w, 2, []string{"gpu"})}}))...)
}

// cause names what an agent's decision asks the owner about, or is "" if it does not ask.
func (w *world) cause(agent string) string {
	d, err := w.goals[agent].Decide(w.Context(), nil)
	w.ok(err)
	switch {
	case d.Action != kernel.Ask:
		return ""
	case d.Gate != nil:
		return `name="gate" value="` + d.Gate.ID + `"`
	case d.State == "throttled" && d.Budget.Binding() == d.Budget.AllGoals:
		return `/do/quota-all"`
	case d.State == "throttled":
		return `/do/quota"`
	}
	return `name="todo" value="` + strings.TrimPrefix(d.Next, "loopx todo show ") + `"`
}

// press presses the first button of a card that is neither hidden nor a no, as a browser would.
func (w *world) press(card string) {
	attribute := func(tag, name string) string {
		_, rest, _ := strings.Cut(tag, " "+name+`="`)
		value, _, _ := strings.Cut(rest, `"`)
		return html.UnescapeString(value)
	}
	tags := func(name string) []string { return regexp.MustCompile("<"+name+"[^>]*>").FindAllString(card, -1) }
	fields := url.Values{}
	for _, input := range tags("input") {
		fields.Set(attribute(input, "name"), attribute(input, "value"))
	}
	if fields.Has("slots") {
		fields.Set("slots", "1000")
		fields.Set("cost", "")
	}
	fields.Set("text", "Go on")
	button := slices.DeleteFunc(tags("button"), func(tag string) bool { return strings.Contains(tag, " hidden") })[0]
	fields.Set(attribute(button, "name"), attribute(button, "value"))
	address := cmp.Or(attribute(button, "formaction"), attribute(tags("form")[0], "action"))
	var o outcome
	for range 2 {
		if w.ok(json.Unmarshal([]byte(w.request(address, fields)), &o)); o.OK {
			w.Logf("pressed %s %v: %s", address, fields, o.Message)
			return
		}
		fields.Set("warned", o.Warned)
	}
	w.Fatalf("%s %v is refused: %s", address, fields, o.Message)
}

// TestWheneverADecisionAsksACardEndsIt plays random histories. At each ask it finds the card for the very
// cause on the home page, and as often as not it presses such cards until the agent is asked to wait no more.
func TestWheneverADecisionAsksACardEndsIt(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w, presses := newWorld(t, seed), 0
			w.ok(w.play(kernel.Owner, kernel.Register{ID: "alice"}, kernel.Register{ID: "bob"}))
			for n := range 60 {
				w.now = w.now.Add(pick(w, time.Second, time.Second, time.Minute, 40*time.Minute))
				w.step(n)
				agent, settles := pick(w, agents...), w.IntN(3) == 0 || n == 59
				for cause, pressed := w.cause(agent), []string{}; cause != ""; cause = w.cause(agent) {
					cards := strings.Split(w.request("/", nil), "<article")[1:]
					i := slices.IndexFunc(cards, func(card string) bool { return strings.Contains(card, cause) })
					if i < 0 {
						t.Fatalf("%s asks, and none of %d cards has %s", agent, len(cards), cause)
					}
					if !settles {
						break
					}
					card, _, _ := strings.Cut(cards[i], "</article>")
					if slices.Contains(pressed, card) {
						t.Fatalf("the card with %s was pressed, and %s still asks the same", cause, agent)
					}
					w.press(card)
					pressed, presses = append(pressed, card), presses+1
				}
			}
			if presses == 0 {
				t.Error("no card was ever pressed")
			}
		})
	}
}

func TestADaysFiguresCountAllOfIt(t *testing.T) {
	w := newWorld(t, 0)
	w.now = w.now.Truncate(time.Hour).Add(time.Minute)
	w.ok(w.play(kernel.Owner, kernel.SetQuota{Slots: new(1000), Window: new(kernel.Duration(time.Hour))}, kernel.EditGoal{IdleTurns: new(1000), MaxTurns: new(1000)}))
	for n := range 32 {
		todo := kernel.NewTodo{ID: "t" + strconv.Itoa(n), Text: "Do " + strconv.Itoa(n), Review: n >= 5}
		w.ok(w.play(kernel.Owner, kernel.AddTodos{Todos: []kernel.NewTodo{todo}}))
		w.ok(w.play("alice", kernel.Complete{Todo: todo.ID, Report: kernel.Report{Texts: []string{"Done"}}}, kernel.EndTurn{}))
		if w.now = w.now.Add(time.Second); todo.Review {
			w.ok(w.play(kernel.Owner, kernel.ReviewTodo{Todo: todo.ID, Accept: true}))
		}
	}
	for range 130 { // the ledger joins its entries past 120
		w.now = w.now.Add(6 * time.Minute)
		w.ok(w.play("alice", kernel.Claim{Todo: "a"}, kernel.EndTurn{Cost: 1}))
	}
	home := w.request("/", nil)
	page := w.request(regexp.MustCompile(`/p/\w+/g`).FindString(home), nil)
	for _, part := range []string{"27 verified", "5 only claimed", "peak $10.00", "$130.00 in all"} {
		if !strings.Contains(page, part) {
			t.Errorf("the goal's page lacks %q", part)
		}
	}
}
