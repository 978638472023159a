package released

import (
	"net/http"
	"strings"

	"loopx/internal/forge/github/standin"
)

// tryTheRest goes on from [world.writeState] with the commands and refusals that leave nothing for a fixture.
func (w *world) tryTheRest() {
	w.tryCommands()
	w.tryOriginal()
	w.tryRefusals()
	w.tryGitHubRefusals()
	w.tryRemoteRefusals()
	w.tryDamage()
}

func (w *world) tryCommands() {
	p := w.work.on("local")
	p.do(`version
		doctor
		status --all
		heartbeat-prompt
		preset list
		preset show daily-triage
		notify true --test
		notify --remove
		setup claude --dry-run
		trust --dry-run
		trust
		migrate --dry-run
		quota spend-slot --dry-run --agent-id dee
		review-packet --since 12h`)
	p.try("quota should-run --exit-code --goal-id paused")
	w.work.on("issue-12").do("issue-fix sync")
	w.work.on("office").do("pr watch 13\nconnector report")
	w.work.on("study").do(`research invalidate five --reason Leaked
		research restart --reason 'A new evaluator' --evaluator false
		research evaluate baseline-2 --agent-id eve => evaluator_failed`)
	w.in("runner").do(`start-goal 'Make a file' --init --todo 'Make it' --done-when 'test -f made'
		run --once -- touch made`)
}

// tryOriginal makes the calls to which the original LoopX's keys are added.
func (w *world) tryOriginal() {
	const asked = " --runtime-root unused"
	w.work.on("original").do(strings.ReplaceAll(`connect --objective 'Other words'
		todo add --text More --todo-id old-more
		quota should-run --agent-id ann
		todo claim --todo-id old-more --claimed-by ann
		todo update --todo-id old-more --agent-id ann --note Half --text 'Much more'
		todo complete --todo-id old-more --agent-id ann --evidence Written --next-agent-todo Polish
		quota spend-slot --agent-id ann --slots 1 --execute
		todo supersede --todo-id old-write --next-agent-todo Shine
		todo list
		status
		history
		heartbeat-prompt`, "\n", asked+"\n") + asked)
}

func (w *world) tryRefusals() {
	w.in("empty").do("status => not_a_repository")
	w.in("empty").Git("init", "-q")
	w.in("empty").do("status => state_missing")
	w.work.do("todo list => goal_ambiguous")
	for _, state := range []string{"paused", "complete", "archived"} {
		w.work.on(state).do("todo claim --agent-id ann => goal_" + state)
	}
	w.work.on("private").do("todo claim --agent-id bob => nothing_to_claim")
	w.laptop.on("shared").do("sync")
	w.work.on("shared").do("sync\nmonitor check watching => untrusted_command")

	p := w.work.on("local")
	p.Write("../notes.txt", "It is in /home/someone/notes\n")
	p.do(`todo show none => not_found
		todo show s => ambiguous
		todo claim later --agent-id bob => not_ready
		todo claim held --agent-id bob => already_claimed
		todo renew later --agent-id bob => not_claimed
		todo claim passed --agent-id ann
		todo claim passed --agent-id ann => turn_open
		todo add Empty --todo-id empty
		todo complete empty => evidence_required
		gate answer go approve --agent-id ann => owner_only
		todo add Spaced --todo-id 'a b' => invalid_input
		todo add Again --todo-id write => already_exists
		todo edit sign --after publish => dependency_cycle
		remember Other --op-id add-write => op_id_reused
		effect run --key upload --gate upload -- false => not_approved
		check ../notes.txt => private_path
		todo add --no-such-flag => usage
		notify false --test => failed
		todo update held --run 'kill -INT $PPID; sleep 60' => interrupted
		remember ` + strings.Repeat("long", 20_000) + ` => too_large
		remember ghp_` + strings.Repeat("aB3dE6gH9", 4) + ` => secret_detected
		quota set --slots 1
		todo claim empty --agent-id bob => quota_exhausted`)
	// The effect kills the loopx that runs it, whose result is then lost.
	p.Run("effect", "run", "--key", "lost", "--", "sh", "-c", "kill -KILL $PPID")
	p.do("effect run --key lost -- true => effect_unknown")

	p = w.work.on("undone")
	first := p.do("start-goal 'Take it back' --goal-id undone").Get("commit")
	added := p.do("todo add Early --todo-id early").Get("commit")
	p.do("todo edit early --priority P0\nundo " + added + " => built_on\nundo " + first + " => irreversible")
}

func (w *world) tryGitHubRefusals() {
	answer := func(reply standin.Reply) {
		w.hub.Change(func(hub *standin.World) { hub.Instead = func(*http.Request) standin.Reply { return reply } })
	}
	answer(standin.Failure(http.StatusUnauthorized, "Bad credentials"))
	w.work.do("issue-fix start 14 => github_denied")
	limited := standin.Failure(http.StatusTooManyRequests, "You have exceeded a secondary rate limit")
	limited.Headers = map[string]string{"Retry-After": "3600"}
	answer(limited)
	w.work.do("issue-fix start 14 => rate_limited")
}

func (w *world) tryRemoteRefusals() {
	other := w.in("empty")
	other.Git("remote", "add", "state", "../state.git")
	other.do(`start-goal 'Another of that name' --goal-id shared
		share state --yes => goal_mismatch`)
	w.in("state.git").Git("update-ref", "refs/loopx/goals/shared", "refs/loopx/goals/shared~1")
	w.work.on("shared").do(`sync => remote_rewritten
		sync --restore
		unshare`)
}

func (w *world) tryDamage() {
	const ref = "refs/loopx/goals/edited"
	p := w.in("edited")
	p.do("start-goal 'Be edited by hand' --goal-id edited --init\nremember Once")
	head := p.Git("rev-parse", ref)
	stored := p.Git("show", ref+":goal.yaml") + "\n"
	p.Git("switch", "-q", "--detach", ref)
	edit := func(goal string) {
		p.Git("reset", "-q", "--hard", head)
		p.Git("update-ref", ref, p.commit("goal.yaml", goal))
	}
	edit("{")
	p.do("status => state_damaged")
	edit(strings.Replace(stored, "schema: ", "schema: 9", 1))
	p.do("status => schema_too_new")
	p.Git("update-ref", ref, p.Git("commit-tree", "-p", head, "-m", p.Git("log", "-1", "--format=%B", head), head+"^{tree}"))
	p.do("audit => audit_failed")
	p.Git("config", "core.repositoryFormatVersion", "1")
	p.Git("config", "extensions.unheardOf", "true")
	p.do("remember Twice => unsupported_repository")
}
