package authority

import (
	"time"

	"loopx/internal/connector"
	"loopx/internal/importer"
	"loopx/kernel"
)

// rule is one thing that an agent tries, and what must come of it through every door.
type rule struct {
	// says is its words in the manual's "Who may do what".
	says string
	// typed is the attempt as a command line, and imported as a file to import.
	typed, imported string
	// move is the same attempt, from which each other door makes its own request. Where
	// the move's type is not exported, named has its name.
	move  kernel.Move
	named string
	// refused is a part of the refusal. If it is empty the attempt goes through, and then
	// `todo show` has the value at the path.
	refused           string
	todo, path, value string
	// before is what the same conversation or run has done first, under the name "author".
	before string
}

// scene is a repository, and the rules that are tried in it.
type scene struct {
	name string
	// given sets it up. The owner runs each line, unless it names an agent.
	given string
	// rules returns them for one door, whose name is in the id of each todo that an attempt changes.
	rules func(door string) []rule
}

var scenes = []scene{
	{"ordinary", `
		agent register ann --capability release --capability reviewer
		todo add Build --todo-id build --capability release --handoff-when signed
		todo add Ship --todo-id ship --after build --priority P1
		todo add Checked --todo-id checked --verify true --capability release
		todo add Reviewed --todo-id reviewed --review reviewer --capability release
		todo add Sign --todo-id sign --role user
		todo add Later --todo-id later
		todo defer later --for 1000h
		todo add Stuck --todo-id stuck
		todo update stuck --blocked Unpaid
		monitor add Watch --todo-id watch --every 1000h
		todo add Unwanted --todo-id unwanted
		todo supersede unwanted
		todo add Stalls --todo-id stalls --max-attempts 1
		todo claim stalls --agent-id ann
		todo release --failed Broke --agent-id ann
		todo add Done --todo-id done --verify true
		todo complete done --agent-id ann
		quota spend-slot --agent-id ann
		gate add Go? --gate-id go --approval --non-blocking
		gate add Colour? --gate-id colour --non-blocking
		gate answer colour red
		gate add Font? --gate-id font --non-blocking
		remember Short
		connector add sales --file orders.csv --value orders=count(Order)
		connector when sales orders>1 --todo Pack
		effect run --key mail -- true
		research start Score --goal-id study --maximize score --evaluator true
		todo add Mine --todo-id mine --review --agent-id bot
		todo claim mine --agent-id bot
		todo complete mine --evidence Written --agent-id bot
		quota spend-slot --agent-id bot`, ordinaryRules},
	{"one goal paused", `
		todo add Ready --todo-id ready
		goal pause`, func(string) []rule {
		return []rule{
			{says: "resume, complete", typed: "goal resume", move: kernel.SetGoalState{State: kernel.GoalActive}, refused: "Only the owner may resume"},
			{says: "pause a goal", typed: "todo claim ready", move: kernel.Claim{Todo: "ready"}, refused: "Goal g is paused"},
		}
	}},
	{"all goals paused", `
		todo add Ready --todo-id ready
		start-goal Over --goal-id over
		goal complete --goal-id over
		goal pause --all-goals`, func(string) []rule {
		return []rule{
			{says: "resume all goals", typed: "goal resume --all-goals", refused: "Only the owner may resume all goals"},
			{says: "or all goals", typed: "todo claim ready", move: kernel.Claim{Todo: "ready"}, refused: "Every goal of this repository is paused"},
			{says: "or all goals", typed: "todo complete ready --evidence x", move: complete("ready"), refused: "Every goal of this repository is paused"},
			{says: "or all goals", typed: "effect run --key mail -- true", move: kernel.IntendEffect{Key: "mail", Action: "true"}, refused: "Every goal of this repository is paused"},
			{says: "or all goals", typed: "effect run --goal-id over --key mail -- true", refused: "Every goal of this repository is paused"},
		}
	}},
	{"all goals out of quota", `
		todo add Ready --todo-id ready
		start-goal Other --goal-id other --private --todo Work
		todo claim --goal-id other --agent-id ann
		quota set --all-goals --slots 1 --window 0`, func(string) []rule {
		return []rule{
			{says: "loosen a quota", typed: "quota set --all-goals --slots 9", refused: "Only the owner may loosen a quota"},
			{says: "loosen a quota", typed: "quota set --all-goals --none", refused: "Only the owner may loosen a quota"},
			{says: "tighten a quota", typed: "todo claim ready", move: kernel.Claim{Todo: "ready"}, refused: "for all goals"},
			{says: "tighten a quota", typed: "todo complete ready --evidence x", move: complete("ready"), refused: "for all goals"},
		}
	}},
}

func complete(todo string) kernel.Complete {
	return kernel.Complete{Todo: todo, Report: kernel.Report{Texts: []string{"x"}}}
}

func ordinaryRules(door string) []rule {
	const only = "Only the owner may "
	own, reworded, finished := "own-"+door, "reworded-"+door, "finished-"+door
	return []rule{
		{says: "answer or withdraw an approval", typed: "gate answer go approve", move: kernel.AnswerGate{Gate: "go", Answer: "approve"}, refused: only + "settle the approval"},
		{says: "answer or withdraw an approval", typed: "gate withdraw go", move: kernel.WithdrawGate{Gate: "go"}, refused: only + "settle the approval"},
		{says: "answer or withdraw an approval", imported: "gate: {id: yes, question: Go?, approval: true, status: approved}", refused: only + "import an approval"},
		{says: "let one clear itself", typed: "gate add Now? --approval --clears-when true", move: kernel.AddGate{Question: "Now?", Approval: true, ClearsWhen: "true"}, refused: only + "let an approval clear"},
		{says: "let one clear itself", move: importer.AddGate{Gate: kernel.AddGate{Question: "Now?", Approval: true, ClearsWhen: "true"}}, refused: only + "let an approval clear"},
		{says: "change an answer", typed: "gate answer colour blue", move: kernel.AnswerGate{Gate: "colour", Answer: "blue"}, refused: only + "change an answer"},
		{says: "lift a brake", typed: "gate answer stalled-stalls retry", move: kernel.AnswerGate{Gate: "stalled-stalls", Answer: "retry"}, refused: only + "settle the brake"},
		{says: "lift a brake", typed: "todo claim stalls", move: kernel.Claim{Todo: "stalls"}, refused: "stalled-stalls"},
		{says: "allow more attempts", typed: "todo edit stalls --max-attempts 9", move: kernel.EditTodo{Todo: "stalls", MaxAttempts: new(9)}, refused: only + "allow more than"},
		{says: "allow more attempts", typed: "todo add Long --max-attempts 9", imported: "todo: {id: long, action: Long, max_attempts: 9}", move: kernel.AddTodos{Todos: []kernel.NewTodo{{Text: "Long", MaxAttempts: 9}}}, refused: only + "allow more than"},
		{says: "allow more attempts", move: importer.AddTodo{Todo: kernel.NewTodo{Text: "Long", MaxAttempts: 9}}, refused: only + "allow more than"},
		{says: "loosen a quota", typed: "quota set --slots 500", move: kernel.SetQuota{Slots: new(500)}, refused: only + "loosen a quota"},
		{says: "whether an effect happened", typed: "effect resolve mail --not-happened", move: kernel.ResolveEffect{Key: "mail"}, refused: only + "say whether an effect"},

		{says: "edit, resume", typed: "goal edit --protect x", move: kernel.EditGoal{Protect: &[]string{}}, refused: only + "change a goal's"},
		{says: "resume, complete", typed: "goal complete", move: kernel.SetGoalState{State: kernel.GoalComplete}, refused: only + "complete this goal"},
		{says: "archive", typed: "goal archive", move: kernel.SetGoalState{State: kernel.GoalArchived}, refused: only + "archive this goal"},
		{says: "share or unshare", typed: "share --yes", named: "goal.share", refused: only + "share a goal"},
		{says: "share or unshare", move: kernel.Unshare{}, refused: only + "unshare a goal"},
		{says: "migrate", typed: "migrate", named: "migrate", refused: only + "undo a move or migrate"},
		{says: "undo a move", typed: "undo", named: "undo", refused: only + "undo a move"},
		{says: "restart a study", typed: "research restart --reason Moved --goal-id study", named: "research.start", refused: only + "change how results"},

		{says: "the role `user`", typed: "todo complete sign --evidence x", move: complete("sign"), refused: only + "complete the owner's own todo"},
		{says: "the role `user`", typed: "todo claim sign", move: kernel.Claim{Todo: "sign"}, refused: "is for the owner to do"},
		{says: "the role `user`", typed: "todo edit sign --role agent", move: kernel.EditTodo{Todo: "sign", Role: new(kernel.RoleAgent)}, refused: only + "take on"},
		{says: "the role `user`", typed: "todo handoff sign --to helper", move: kernel.Handoff{Todo: "sign", To: "helper"}, refused: only + "hand over"},
		{says: "the role `user`", typed: "todo supersede sign", move: kernel.Supersede{Todo: "sign"}, refused: only + "drop the owner's own todo"},
		{says: "import one as finished", imported: "todo: {id: signed, action: Sign, role: user, status: done}", named: "import.", refused: only + "import a todo of the owner's"},
		{says: "accept a flag", typed: "todo review done --accept", move: kernel.ReviewTodo{Todo: "done", Accept: true}, refused: "awaits no review"},
		{says: "retire a check", typed: "verify --retire done", move: kernel.RetireCheck{Todo: "done"}, refused: only + "retire a check"},
		{says: "revert a finished todo", typed: "todo revert done", move: kernel.Revert{Todo: "done"}, refused: only + "revert a finished todo"},
		{says: "reopen a todo that they dropped", typed: "todo reopen unwanted", move: kernel.Reopen{Todo: "unwanted"}, refused: only + "reopen a todo that the owner dropped"},
		{says: "forget a lesson of theirs", typed: "forget lesson", move: kernel.Forget{ID: "lesson"}, refused: only + "forget the owner's lesson"},
		{says: "wake an agent", typed: "message send Hello --wake", move: kernel.SendMessage{Text: "Hello", Wake: true}, refused: only + "wake an agent"},
		{says: "trust a command", typed: "trust", refused: only + "trust a command"},
		{says: "the `notify` command", typed: "notify true", refused: only + "choose how they are notified"},

		{says: "change or remove a verify command", typed: "todo edit checked --verify :", move: kernel.EditTodo{Todo: "checked", Verify: new("")}, refused: only + "change a verify command"},
		{says: "`--may-change`", typed: "todo edit checked --may-change x", move: kernel.EditTodo{Todo: "checked", MayChange: &[]string{"x"}}, refused: only + "say what a todo may change"},
		{says: "`--may-change`", typed: "todo add Free --may-change x", move: kernel.AddTodos{Todos: []kernel.NewTodo{{Text: "Free", MayChange: []string{"x"}}}}, refused: only + "say what a todo may change"},
		{says: "drop its todo", typed: "todo supersede checked", move: kernel.Supersede{Todo: "checked"}, refused: only + "drop a todo whose check"},
		{says: "waive a review", typed: "todo edit reviewed --review=false", move: kernel.EditTodo{Todo: "reviewed", Review: new(false)}, refused: only + "waive a review"},
		{says: "waive a review", typed: "todo supersede reviewed", move: kernel.Supersede{Todo: "reviewed"}, refused: only + "drop a todo for which"},
		{says: "end a monitor", typed: "todo supersede watch", move: kernel.Supersede{Todo: "watch"}, refused: only + "end a monitor"},
		{says: "withdraw a question", typed: "gate withdraw font", move: kernel.WithdrawGate{Gate: "font"}, refused: only + "withdraw another's question"},
		{says: "a connector or its rule", typed: "connector remove sales", move: connector.Remove{Connector: "sales"}, refused: "the owner may remove the connector"},
		{says: "a connector or its rule", typed: "connector add sales --file other.csv --value n=count(Order) --replace", named: "connector.add", refused: "the owner may redefine the connector"},
		{says: "a connector or its rule", typed: "connector when sales orders>1 --remove", move: connector.When{Connector: "sales", Condition: "orders>1", Remove: true}, refused: "the owner may remove the rule"},

		{says: "`--after`", typed: "todo edit ship --not-after build", move: kernel.EditTodo{Todo: "ship", NotAfter: []string{"build"}}, refused: only + "let ship wait no longer"},
		{says: "`--after`", typed: "todo claim ship", move: kernel.Claim{Todo: "ship"}, refused: "waits for build"},
		{says: "`--after`", typed: "todo supersede ship", move: kernel.Supersede{Todo: "ship"}, refused: only + "drop ship, which they made wait"},
		{says: "`--after`", typed: "todo supersede ship --by done", move: kernel.Supersede{Todo: "ship", By: "done"}, refused: only + "drop ship, which they made wait"},
		{says: "a priority", typed: "todo edit ship --priority P4", move: kernel.EditTodo{Todo: "ship", Priority: new(kernel.Priority("P4"))}, refused: only + "change the priority"},
		{says: "`todo move`", typed: "todo move ship --before sign", move: kernel.MoveTodo{Todo: "ship", Before: "sign"}, refused: only + "change the priority"},
		{says: "`--capability`", typed: "todo edit build --capability other", move: kernel.EditTodo{Todo: "build", Capability: new("")}, refused: only + "change the capability"},
		{says: "`--capability`", typed: "todo claim build", move: kernel.Claim{Todo: "build"}, refused: "needs the capability release"},
		{says: "`--capability`", typed: "todo complete build --evidence x", move: complete("build"), refused: "needs the capability release"},
		{says: "`--capability`", typed: "todo supersede build", move: kernel.Supersede{Todo: "build"}, refused: only + "drop build, which they keep"},
		{
			says: "`agent register`", typed: "agent register helper --capability release", move: kernel.Register{ID: "helper", Capabilities: []string{"release"}},
			imported: "todo: {id: more, action: More}\nclaim: {claimed_by: other, capability: release}", refused: only + "give the capability release",
		},
		{says: "`--handoff-when`", typed: "todo edit build --handoff-when never", move: kernel.EditTodo{Todo: "build", HandoffWhen: new("")}, refused: only + "change when they want"},
		{says: "a deferral", typed: "todo reopen later", move: kernel.Reopen{Todo: "later"}, refused: only + "reopen later"},
		{says: "a deferral", typed: "todo defer later --for 1s", move: kernel.Defer{Todo: "later", For: kernel.Duration(time.Second)}, refused: only + "bring forward later"},
		{says: "a deferral", typed: "todo update later --blocked x", move: kernel.Update{Todo: "later", Blocked: "x"}, refused: only + "block later"},
		{says: "a deferral", typed: "todo supersede later", move: kernel.Supersede{Todo: "later"}, refused: only + "drop later"},
		{says: "a deferral", typed: "todo claim later", move: kernel.Claim{Todo: "later"}, refused: "is deferred until"},
		{says: "or a block", typed: "todo reopen stuck", move: kernel.Reopen{Todo: "stuck"}, refused: only + "reopen stuck"},
		{
			says: "the text", typed: "todo edit " + reworded + " --text Little", move: kernel.EditTodo{Todo: reworded, Text: new("Little")},
			todo: reworded, path: "todo.owners_text", value: "Everything",
		},

		{says: "does not hold", move: kernel.Conflict{Todo: "checked", Files: "x"}, refused: "does not hold checked"},
		{says: "is finished", move: kernel.Offer{Todo: "done", Span: kernel.Span{Base: "aa", Commit: "bb"}}, refused: "done is done"},

		{says: "cannot review", typed: "todo review mine --accept", move: kernel.ReviewTodo{Todo: "mine", Accept: true}, refused: "review"},
		{says: "cannot review", typed: "todo claim mine", move: kernel.Claim{Todo: "mine"}, refused: "review"},
		{
			says: "only `observed`", before: "todo add Own --verify true --todo-id " + own, typed: "todo complete " + own, move: complete(own),
			todo: own, path: "todo.level", value: "observed",
		},
		{
			says: "is recorded as that agent's", imported: exportOf(finished),
			todo: finished, path: "todo.ended_by", value: "helper",
		},
	}
}

// openMoves names the moves in which an agent has all of the owner's rights. A new move
// goes here, or gets a rule.
var openMoves = []string{
	"goal.start", "original.bootstrap", "original.refresh", "lesson.add",
	"todo.renew", "todo.release", "todo.amend", "todo.passed-before", "todo.recheck", "turn.end", "gate.check", "monitor.check",
	// loopx makes these itself, in the name of whoever runs or syncs. No command or tool asks for one.
	"landing.arrive", "landing.take-off", "landing.base", "goal.lost", "gate.allow",
	"effect.end", "effect.doubt",
	"connector.sync", "connector.fail", "issue.observe", "pr.observe", "pr.propose", "queue.define", "queue.swap", "queue.place", "queue.start", "queue.hold", "preset.configure", "preset.record",
	"research.propose", "research.submit", "research.begin", "research.record", "research.abandon", "research.conclude", "research.invalidate",
}
