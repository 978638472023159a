package released

import (
	"fmt"
	"strings"

	"loopx/internal/forge/github/standin"
)

// writeState plays the story whose end is a release's fixture. Today's loopx plays it too,
// to show the keys of its replies, so a step may be added and none taken away.
//
// The fixture is read by the real clock. So its quotas count over the goal's whole life, and what it
// leaves running (a lease, a turn, a monitor) runs for ten years, the longest span that loopx takes.
// Ten years after a folder was recorded, the reads of those will differ.
func (w *world) writeState() {
	w.makeRepositories()
	w.writeTodos()
	w.writeGatesAndEffects()
	w.writeOtherGoals()
	w.writeConnectors()
	w.writeStudy()
	w.writeGitHub()
	w.writeImports()
	w.writeSharedGoal()
	w.work.do("doctor --fix") // packs the objects so far; those of the queue stay loose
	w.writeQueue()
}

const lasting = `goal edit --lease 3650d --max-turn 3650d
	quota set --window 0`

func (w *world) makeRepositories() {
	const github = "https://github.com/acme/widgets.git"
	for _, name := range []string{"state.git", "github.git"} {
		w.in(name).Git("init", "-q", "--bare", "--template=")
	}
	for _, name := range []string{"work", "laptop"} {
		p := w.in(name)
		p.Git("init", "-q", "--template=")
		p.Git("remote", "add", "state", "../state.git")
	}
	p := w.work
	p.Git("remote", "add", "origin", github)
	p.Git("config", "url.../github.git.insteadOf", github)
	p.Git("config", "protocol.https.allow", "never")
	p.commit("model.txt", "10\n")
	p.commit("eval.sh", `echo "score=$(($(cat model.txt) + LOOPX_SEED % 3))"`+"\n")
	p.commit("orders.csv", "Order,Status,Amount\n1,paid,120.50\n2,open,80\n")
	p.Git("push", "-q", "origin", "main")
	w.laptop.Git("pull", "-q", "../github.git", "main")
}

// writeTodos leaves a todo in every status, with every level of evidence and a brake.
func (w *world) writeTodos() {
	p := w.work.on("local")
	p.do(`start-goal --goal-id local --goal-text 'Ship the 報告 😀' --scope src/ --authority 'Edit, never publish' --done-when false --todo 'Tidy up'
		` + lasting + `
		quota set --slots 50 --tokens 900000 --cost 25
		remember 'Keep it short'
		agent register ann --capability go --capability reviewer
		todo add 'Write it' --todo-id write --priority P0 --capability go --verify 'test -f out.txt' --op-id add-write
		todo add 'Write it' --op-id add-write
		todo add 'Publish it' --todo-id publish --after write --handoff-when 'it is signed'
		todo add 'Sign it' --todo-id sign --parent publish --role user
		todo add 'Check it' --todo-id checked --review
		todo add 'Proofread it' --todo-id in-review --review=reviewer`)
	for _, id := range strings.Fields("later stuck dropped stalls passed held") {
		p.do("todo add 'The todo that is " + id + "' --max-attempts 1 --todo-id " + id)
	}
	p.do(`todo edit later --priority P3 --text 'Do it later'
		todo move held --before stuck
		todo defer later --until 2999-01-01 --reason 'Not yet'
		todo update stuck --blocked 'No key'
		todo supersede dropped --by later --reason Moot
		todo claim write --agent-id ann
		todo complete --agent-id ann => verify_failed`)
	many := "todo update --agent-id ann --private-note 'For my eyes'"
	for n := range 32 { // more than a todo's document keeps
		many += fmt.Sprintf(" --evidence 'Fact %d'", n)
	}
	p.do(many)
	p.commit("out.txt", "done\n")
	p.do(`todo complete --agent-id ann --run 'echo built' --file out.txt --url https://example.com/build --note Written --next Polish
		quota spend-slot --agent-id ann --tokens 5200 --cost 0.04
		todo complete checked --agent-id ann --evidence Checked
		quota spend-slot --agent-id ann
		todo review checked --accept
		todo complete in-review --agent-id bob --evidence Proofread
		todo claim stalls --agent-id bob
		todo release --agent-id bob --failed 'It broke'
		quota spend-slot --agent-id bob
		todo claim passed --agent-id cy
		todo handoff --agent-id cy --to ann --note 'Half is done' --run true --open 'The other half'
		quota spend-slot --agent-id cy
		todo claim held --agent-id cy
		todo release held
		todo claim held --agent-id dee
		todo update held --agent-id cy --fence 1 --evidence 'Too late' => lease_lost
		todo renew --agent-id dee
		message send 'Mind the licence'
		message send Understood --agent-id ann
		message send 'And the changelog'
		remember 'A slip'
		undo`)
}

func (w *world) writeGatesAndEffects() {
	w.work.on("local").do(`gate add 'Which colour?' --gate-id colour --option red --option blue --non-blocking
		gate answer colour blue --note 'A dark one' --agent-id ann
		gate add 'May it go out?' --gate-id go --approval --blocks publish --fallback later --file out.txt
		gate add 'May it be dropped?' --gate-id refused --approval --blocks stuck
		gate answer refused reject
		gate add 'Which font?' --gate-id font --non-blocking
		gate withdraw font --reason 'Any will do'
		gate add 'Is it written?' --gate-id written --non-blocking --clears-when 'test -f out.txt'
		gate check written
		effect run --key announce -- echo announced
		effect run --key 'tag v1/final' -- false => effect_failed
		effect run --key mail -- false => effect_failed
		effect resolve mail --not-happened
		effect run --key upload --gate upload -- true => gate_pending
		gate answer upload approve
		monitor add 'Watch the model' --todo-id watch --every 3650d --check 'cat model.txt'
		monitor check watch
		monitor add 'Triage the issues' --todo-id triage --cron '0 9 * * 1-5' --tz UTC
		todo defer triage --until 2999-01-01`)
}

// writeOtherGoals leaves a private goal, and one in each state but active.
func (w *world) writeOtherGoals() {
	w.work.on("private").do(`start-goal 'Keep it quiet' --goal-id private --private --todo 'Tell no one'
		` + lasting + `
		todo claim --agent-id ann
		todo update --agent-id ann --run 'echo hush' --private-note 'Not even here'`)
	for goal, verb := range map[string]string{"paused": "pause", "complete": "complete", "archived": "archive"} {
		w.work.on(goal).do(fmt.Sprintf("start-goal 'Be %s' --goal-id %[1]s\ngoal %s --reason 'It is time'", goal, verb))
	}
}

func (w *world) writeConnectors() {
	p := w.work.on("office")
	p.do(`start-goal 'Keep the orders moving' --goal-id office
		quota set --window 0 --time 1000h
		gate add 'Are the books closed?' --gate-id books --non-blocking
		connector add orders --file orders.csv --decimal point --every 3650d --value 'revenue=sum(Amount where Status = paid)' --value 'open=count(Order where Status = open)'
		connector when orders 'open > 1' --todo 'Chase the open orders'
		connector when orders 'open = 0' --clears books
		connector sync`)
	p.commit("orders.csv", "Order,Status,Amount\n1,paid,120.50\n2,open,80\n3,open,45\n")
	p.do(`connector sync orders
		connector add broken --command false --value n=n --timeout 1m
		connector sync broken => sync_failed
		connector add desk --url https://desk.invalid/stats --token-env DESK_TOKEN --header-env X-Team=DESK_TEAM --value backlog=tickets.open
		connector add old --file old.json --value n=n
		connector remove old
		connector add archive --outlet --command cat
		connector send archive --file orders.csv => gate_pending
		gate answer send-archive approve
		connector send archive --file orders.csv`)
}

// writeStudy leaves hypotheses that are promoted, refuted, invalid and proposed.
func (w *world) writeStudy() {
	p := w.work.on("study")
	p.do(`research start 'Raise the score' --goal-id study --maximize score --evaluator 'sh eval.sh' --protect eval.sh --replicates 3 --min-gain 0.5
		` + lasting + `
		agent register eve --capability evaluator`)
	try := func(id, file, content, outcome string) {
		p.do("research propose 'Try " + id + "' --id " + id)
		p.Git("switch", "-q", "--detach")
		p.commit(file, content)
		p.do("research submit " + id + outcome)
		p.Git("switch", "-q", "main")
	}
	try("twenty", "model.txt", "20\n", "")
	p.do(`research evaluate twenty => own_experiment
		research evaluate twenty --agent-id eve
		research promote twenty --agent-id eve
		gate answer promote-twenty approve`)
	try("five", "model.txt", "5\n", "")
	p.do(`research evaluate five --agent-id eve
		research promote five --agent-id eve => not_promotable`)
	try("cheat", "eval.sh", "echo score=99\n", " => protected_changed")
	try("thirty", "model.txt", "30\n", "")
	p.do("research propose 'Try forty' --id forty --parent twenty")
}

// writeGitHub leaves an issue whose pull request is red, and a preset that found a red branch.
func (w *world) writeGitHub() {
	p := w.work.on("issue-12")
	w.hub.Change(func(hub *standin.World) {
		hub.Private = true
		hub.Issues[12] = &standin.Issue{Title: "Crash on empty input", Body: "It crashes.", Comments: []standin.Comment{{By: "commenter", Body: "Me too"}}}
	})
	p.do("issue-fix start 12 --verify 'test -f fix.txt'\n" + lasting)
	head := p.commit("fix.txt", "fixed\n")
	for _, todo := range []string{"reproduce", "fix", "verify"} {
		p.do("todo complete " + todo + " --run true --agent-id dev")
	}
	gate := p.do(`issue-fix open-pr --agent-id dev => gate_pending
		quota should-run --agent-id dev`).Get("gate_id")
	p.do("gate answer " + gate + " approve\nissue-fix open-pr --agent-id dev")
	w.hub.Change(func(hub *standin.World) {
		red := standin.CI{Runs: []standin.Run{{Name: "lint", Said: "success"}, {Name: "test", Said: "failure", Annotation: "want 1, got 2"}}}
		hub.CI[head], hub.CI[p.Git("rev-parse", "origin/main")] = red, red
		hub.Pulls[13].Reviews = []standin.Review{{By: "maintainer", State: "CHANGES_REQUESTED", Commit: head, Body: "Add a test.", OnLine: "Rename this."}}
	})
	p.do("pr sync")
	w.work.do("preset start ci-sweeper --set every=3650d")
}

// writeImports leaves the records of an import, and of the original LoopX's scripts.
func (w *world) writeImports() {
	p := w.in(".")
	p.Write("contract.yaml", `goal: {id: moved, objective: Come from elsewhere, team: docs}
todo: {id: old, action: An imported todo, size: small}
gate: {question: Include tax?, status: pending, blocks: old, asked_on: Monday}
evidence: {type: file, value: old.csv}
`)
	elsewhere := player{p.In(w.t.TempDir()), w.replies}
	elsewhere.do(`start-goal 'Travel in an export' --goal-id exported --init
		todo add Pack --todo-id pack
		todo complete pack --run true`)
	p.Write("export.json", elsewhere.Run("export", "--as", "json").Stdout)
	w.work.do(`import ../contract.yaml
		import ../export.json`)
	w.work.on("original").do(`bootstrap --goal-id original --objective 'Run the old scripts' --domain docs --write-scope 'src/**'
		register-agent --agent-id ann --execute
		todo add --text 'Write it' --todo-id old-write --task-class advancement_task --action-kind implement
		todo add --text 'May we?' --role user --task-class user_gate --unblocks-todo-id old-write
		refresh-state --agent-id ann --classification written --next-action 'Polish next'`)
}

// writeSharedGoal shares a goal with the laptop, one of whose moves is then set aside.
func (w *world) writeSharedGoal() {
	work, laptop := w.work.on("shared"), w.laptop.on("shared")
	work.do("start-goal 'Work together' --goal-id shared --todo 'Agree on a plan'\n" + lasting)
	for _, id := range strings.Fields("finish return pass reword reorder postpone drop revive theirs") {
		work.do("todo add 'The todo to " + id + "' --todo-id " + id)
	}
	work.do(`todo defer revive
		gate add 'Which day?' --gate-id day --non-blocking
		gate add 'Which room?' --gate-id room --non-blocking
		gate add 'Which hour?' --gate-id hour --non-blocking
		share state => confirmation_required
		share state --yes`)
	laptop.do("connect state")
	w.offline(func() {
		laptop.do(`gate answer day Monday
			todo claim finish --agent-id ann => remote_unreachable`)
	})
	work.do("gate answer day Friday")
	laptop.do(`sync
		todo claim finish --agent-id ann
		todo claim return --agent-id bob
		todo claim pass --agent-id cy`)
}

// writeQueue leaves the laptop with a queue of moves, and the remote with others that it has not seen.
func (w *world) writeQueue() {
	laptop := w.laptop.on("shared")
	w.offline(func() {
		laptop.commit("offline.txt", "written on a train\n")
		lesson := laptop.do("remember 'Soon forgotten'").Get("id")
		laptop.do("forget " + lesson + `
			remember 'Trains have tunnels'
			todo renew --agent-id ann
			todo update --agent-id ann --run 'echo half' --private-note 'Still on the train'
			todo complete --agent-id ann --evidence Finished --next 'Follow it up'
			quota spend-slot --agent-id ann --tokens 700 --cost 0.25
			todo release --agent-id bob --failed 'No signal'
			todo handoff --agent-id cy --to bob --note Yours
			todo add 'Added offline' --todo-id added --after theirs --verify true --op-id add-offline
			todo edit reword --text 'Reworded offline' --priority P1
			todo move reorder --before reword
			todo defer postpone --until 2999-01-01
			todo supersede drop --next 'Its replacement'
			todo reopen revive
			gate add 'Asked offline?' --gate-id asked --blocks added
			gate answer room Attic
			gate withdraw hour
			goal edit --authority 'May work offline' --max-attempts 5
			goal pause
			goal resume
			quota set --slots 70
			agent register dee --capability sql
			message send 'Sent from a tunnel'
			monitor add 'Watch offline' --todo-id watching --every 3650d --check 'echo same'
			connector add sales --file orders.csv --value 'orders=count(Order)'
			connector when sales 'orders > 1' --todo 'Ship the orders'
			connector sync sales`)
	})
	w.work.on("shared").do(`todo add 'Added meanwhile' --todo-id meanwhile
		todo complete theirs --agent-id eve --evidence 'Done meanwhile'
		quota spend-slot --agent-id eve
		message send 'Sent meanwhile'`)
}
