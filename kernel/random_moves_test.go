package kernel

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// dice draws actors, times and moves. The pools are small, so that moves collide.
type dice struct{ *rand.Rand }

var cast = []Actor{
	{ID: Owner, Worker: "w"},
	{ID: "alice", Worker: "w", Conversation: "c"},
	{ID: "alice", Worker: "laptop"},
	{ID: "bob", Worker: "w"},
	{ID: "carol", Worker: "w"},
}

func oneFrom[T any](d dice, pool ...T) T { return pool[d.IntN(len(pool))] }

// rarely gives the value one time in n, and else the zero value.
func rarely[T any](d dice, n int, value T) (zero T) {
	if d.IntN(n) == 0 {
		return value
	}
	return zero
}

// mostly gives the sound value, or now and then one of the odd ones.
func mostly[T any](d dice, sound T, odd ...T) T {
	if d.IntN(25) == 0 {
		return oneFrom(d, odd...)
	}
	return sound
}

func (d dice) jump() time.Duration {
	return oneFrom(d, 0, 0, 0, 1, 1, 700, 60_000, 60_000, 600_000, 1_800_000, mostly[time.Duration](d, 0, 3*3_600_000, 25*3_600_000)) * time.Millisecond
}

func (d dice) span() Duration {
	return Duration(mostly(d, oneFrom(d, 20*time.Second, 10*time.Minute, time.Hour, 5*time.Hour), -1, 1500*time.Microsecond, math.MaxInt64))
}

func (d dice) text() string {
	return mostly(d, "Text "+strconv.Itoa(d.IntN(6)), "", " ", "a|b\n+", "[P", "null", "\xff\x00", "测试 🚀", " x\n\ty ")
}

func (d dice) todo() string {
	return mostly(d, oneFrom(d, "a", "b", "c", "d", "e"), "todo_", "a|", "../goal", "")
}

func (d dice) inHand() string { return rarely(d, 3, d.todo()) }

func (d dice) todos(n int) []string { return rarely(d, n, []string{d.todo(), d.todo()}[d.IntN(2):]) }

func (d dice) gate() string {
	return oneFrom(d, "", "p", "q", "r", "gate_", "stalled-"+d.todo(), "stalled-", "stopped-"+d.agent(), "stopped-")
}

func (d dice) agent() string      { return mostly(d, oneFrom(d, cast...).ID, "", "dave", "a/b") }
func (d dice) capability() string { return mostly(d, oneFrom(d, "gpu", "web"), "a|b", "for:bob") }
func (d dice) command() string    { return oneFrom(d, "test", "lint") }
func (d dice) fence() int         { return rarely(d, 8, d.IntN(4)) }
func (d dice) priority() Priority {
	return mostly(d, oneFrom[Priority](d, "P0", "P2", "P4"), "|\n", "")
}

func (d dice) report() Report {
	seen := Observation{Type: mostly(d, TypeFile, ""), Value: "x", Hash: strconv.Itoa(d.IntN(20)), Failed: rarely(d, 8, true)}
	return Report{Note: rarely(d, 4, d.text()), Texts: rarely(d, 3, []string{d.text()}), Seen: rarely(d, 3, []Observation{seen})}
}

func (d dice) newTodo() NewTodo {
	return NewTodo{
		ID: oneFrom(d, "", d.todo(), d.todo()), Text: d.text(), Role: rarely(d, 8, RoleUser), Priority: rarely(d, 2, d.priority()),
		After: d.todos(3), Parent: rarely(d, 3, d.todo()), Under: mostly(d, 0, -1, 1, 1, 9),
		Capability: rarely(d, 5, d.capability()), Verify: rarely(d, 4, d.command()), MaxAttempts: rarely(d, 8, d.IntN(5)-1),
		Review: rarely(d, 4, true), Reviewer: rarely(d, 12, d.capability()), Monitor: rarely(d, 6, d.monitor()),
	}
}

func (d dice) monitor() *NewMonitor {
	m := oneFrom(d, NewMonitor{Every: d.span()}, NewMonitor{Cron: mostly(d, "*/20 * * * *", "", "0 0 30 2 *", "TZ="), Zone: mostly(d, "Asia/Kathmandu", "?")})
	m.Check = rarely(d, 2, d.command())
	return &m
}

// unattended draws a move of a review, a monitor, an effect or an outside system.
func (d dice) unattended() Move {
	key := mostly(d, oneFrom(d, "k", "k", "pr #1"), "", " ")
	intent := IntendEffect{Key: key, Action: mostly(d, d.command(), ""), Gate: rarely(d, 3, oneFrom(d, "p", "q", "unknown-k"))}
	verdict := ReviewTodo{Todo: oneFrom(d, "", "d", "d", d.todo()), Fence: d.fence(), Accept: rarely(d, 2, true), Reason: d.text()}
	return oneFrom[Move](d, intent, intent, verdict, verdict, verdict,
		Complete{Todo: oneFrom(d, "d", "e"), Report: says(d.text())}, Complete{Todo: "d", Report: says(d.text())},
		EndEffect{Key: key, Attempt: d.IntN(3), Status: mostly(d, oneFrom(d, EffectDone, EffectFailed, EffectNotHappened), EffectIntended)},
		DoubtEffect{Key: key, Why: d.text()}, ResolveEffect{Key: key, Happened: rarely(d, 3, true)},
		AnswerGate{Gate: doubtPrefix, Answer: oneFrom(d, answerHappened, answerNotHappened, d.text())},
		CheckMonitor{Todo: oneFrom(d, "e", d.todo())}, CheckMonitor{Todo: "e"}, EditTodo{Todo: d.todo(), Review: new(d.IntN(2) == 0)},
		EndTurn{Tokens: 5, Measured: true, Stop: rarely(d, 4, "is not logged in")},
	)
}

func (d dice) files() *FileSet {
	return &FileSet{Paths: []string{"x_test.go"}, Count: 1, Digest: strconv.Itoa(d.IntN(2))}
}

func (d dice) grade() *Grade {
	return &Grade{Flag: oneFrom(d, FlagCheckWeakened, FlagCheckWeakened, FlagOwnTests, FlagUnconfirmed), Files: d.files()}
}

// work draws what the engine may have seen of the todos' changes.
func (d dice) work() (all []Work) {
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		change := &Change{
			Edits: []Edit{{Path: "x", After: "100644:" + strconv.Itoa(d.IntN(2))}}, Files: 1,
			Altered: rarely(d, 3, d.files()), Unjudged: rarely(d, 5, d.files()), Protected: rarely(d, 5, d.files()),
		}
		if w := (Work{Todo: id, Change: mostly(d, change, nil), At: &Checkpoint{Place: "p"}}); d.IntN(4) > 0 {
			all = append(all, mostly(d, w, Work{Todo: id, Unseen: "no disk"}))
		}
	}
	return all
}

// proof draws a move about what a todo changed, or about its check.
func (d dice) proof() Move {
	recheck := Recheck{Todos: []string{"a", "b", "c", d.todo()}, Result: CheckResult{Run: "test", Exit: min(d.IntN(3), 1)}, BrokenBy: rarely(d, 2, d.todo())}
	return oneFrom[Move](d, recheck, recheck, RetireCheck{Todo: d.todo()}, Revert{Todo: d.todo()}, Amend{Todo: d.inHand()}, PassedBefore{Todo: d.todo(), Run: "test"},
		EditGoal{Protect: rarely(d, 2, &[]string{oneFrom(d, ProtectTests, "x", "")}), KeepPassing: rarely(d, 2, new(rarely(d, 2, "lint")))},
		EditTodo{Todo: d.todo(), Verify: new("test"), MayChange: rarely(d, 3, &[]string{d.text()})}, Complete{Todo: d.todo()},
		AnswerGate{Gate: oneFrom(d, holdPrefix, "stalled-mend"), Answer: oneFrom(d, Approve, Approve, Reject, dropAnswer)}, Complete{Todo: "mend"},
	)
}

// move draws a move of any kind: most often one of a turn's own.
func (d dice) move() Move {
	if d.IntN(6) == 0 {
		return d.proof()
	}
	if d.IntN(4) == 0 {
		return d.unattended()
	}
	if d.IntN(2) == 0 {
		claim := Claim{Todo: d.inHand(), Lease: rarely(d, 4, d.span()), Resume: rarely(d, 6, true), Fence: d.fence()}
		return oneFrom[Move](d, claim, claim, claim, claim,
			Update{Todo: d.inHand(), Fence: d.fence(), Report: d.report(), Blocked: rarely(d, 12, d.text()), Waiting: rarely(d, 6, d.span())},
			Update{Report: d.report()},
			Complete{Todo: d.inHand(), Fence: d.fence(), Report: d.report(), Next: rarely(d, 4, d.text()), NoFollowUp: rarely(d, 3, true)},
			Release{Todo: d.inHand(), Report: rarely(d, 2, d.report()), Failed: rarely(d, 2, d.text())},
			EndTurn{Tokens: mostly(d, d.Int64N(50), -1), Cost: mostly(d, 0.1, math.Inf(1)), Excuse: rarely(d, 8, "limit")},
		)
	}
	answer := AnswerGate{Gate: d.gate(), Answer: oneFrom(d, Approve, Approve, Reject, dropAnswer, d.text())}
	return oneFrom[Move](d, answer, answer, answer,
		add(d.newTodo()), add(d.newTodo(), d.newTodo()),
		EditTodo{
			Todo: d.todo(), Text: rarely(d, 4, new(d.text())), Role: rarely(d, 6, new(oneFrom(d, RoleAgent, RoleUser))),
			Priority: rarely(d, 4, new(d.priority())), After: d.todos(2), NotAfter: d.todos(4),
			Capability: rarely(d, 5, new(rarely(d, 2, d.capability()))), Verify: rarely(d, 5, new(rarely(d, 2, d.command()))),
		},
		MoveTodo{Todo: d.todo(), Before: d.todo()},
		Defer{Todo: d.todo(), For: oneFrom(d, 0, d.span(), d.span()), Reason: d.text()},
		Supersede{Todo: d.todo(), By: rarely(d, 3, d.todo()), Next: rarely(d, 3, d.text())},
		Reopen{Todo: d.todo(), Reason: d.text()}, Reopen{Todo: d.todo()},
		Renew{Todo: d.inHand(), Lease: rarely(d, 2, d.span())},
		Handoff{Todo: d.inHand(), To: d.agent(), Open: rarely(d, 2, d.text()), Report: d.report()},
		Register{ID: d.agent(), Capabilities: []string{d.capability()}, Drop: rarely(d, 3, []string{d.capability()})},
		AddGate{
			ID: oneFrom(d, "", "p", "q", "r"), Question: d.text(), Approval: rarely(d, 2, true), Blocks: oneFrom(d, nil, d.todos(1), d.todos(1)),
			NonBlocking: rarely(d, 6, true), Fallback: rarely(d, 2, d.todo()), ClearsWhen: rarely(d, 4, d.command()), Report: d.report(),
		},
		WithdrawGate{Gate: d.gate()}, CheckGate{Gate: d.gate()},
		SetQuota{
			Slots: rarely(d, 2, new(1+d.IntN(12))), Window: rarely(d, 3, new(oneFrom(d, 0, d.span(), d.span()))),
			Tokens: rarely(d, 8, new(d.Int64N(300))), Time: rarely(d, 8, new(d.span())),
		},
		EditGoal{DoneWhen: rarely(d, 2, new(d.command())), MaxTurn: rarely(d, 3, new(d.span())), IdleTurns: rarely(d, 3, new(d.IntN(4)))},
		SetGoalState{State: mostly(d, GoalActive, GoalPaused, GoalPaused, GoalComplete, GoalArchived, "")},
		oneFrom[Move](d, SendMessage{Text: d.text()}, SendMessage{Text: d.text(), Wake: true}, Remember{Text: d.text()}, Forget{ID: "lesson"}, StartGoal{ID: "g", Objective: d.text()}),
	)
}
