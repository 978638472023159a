package phone

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAButtonLetsAWaitingRunGoOnAndCountsOnceBesideADashboard(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	askApproval(sh, "go", `Deploy <b>now</b> & "tell" \n everyone?`)
	notice := s.nth(1, "approval")
	equal(t, "text", notice.Message, `Deploy <b>now</b> & "tell" \n everyone?`+"\nIt holds up: Deploy to staging")
	equal(t, "buttons", strings.Join(notice.labels(), " "), "approve reject")

	background(t, sh.Command("dashboard", "--no-open", "--port", "0"))
	end, _ := waitingRun(t, sh, "touch deployed")
	s.press(notice, "approve")
	s.press(notice, "approve")
	has(t, end(), "complete deploy")
	want(t, sh.OK("gate", "show", "go"), "gate.answer", "approve", "gate.answered_by", "owner", "gate.via", "ntfy", "gate.relayed", "")
	equal(t, "the receipt takes the notice's place", s.nth(1, ": answered").Sequence, notice.Sequence)

	// The dashboard alone listens now. Replies are taken in order, so the last one's receipt shows that it has read all.
	before := head(sh)
	replies := notice.Actions[0].URL
	for _, madeUp := range []string{"approve", "go approve", strings.Repeat("A", 26), notice.Actions[1].Body + "x", strings.ToLower(notice.Actions[1].Body)} {
		s.post(replies, madeUp)
	}
	s.press(notice, "approve")
	s.press(notice, "reject")
	has(t, s.nth(1, "not answered").Message, "“reject” changed nothing", "already answered: approve")
	equal(t, "head", head(sh), before)
	equal(t, "receipts", len(s.with("answered")), 2)
	equal(t, "answers in history", strings.Count(sh.Run("history").Stdout, "answer go: approve (owner, by ntfy)"), 1)
	equal(t, "last words of a run that ended well", len(s.with("is silent")), 0)
}

func TestAnAnswerGivenWhileNoOneListensIsTakenByTheNextRun(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	askApproval(sh, "go", "Deploy?")
	s.press(s.nth(1, "Deploy?"), "approve")
	want(t, sh.OK("gate", "show", "go"), "gate.status", "pending")
	want(t, sh.OK("run", "--", "true"), "outcomes.done", "1")
}

func TestAListenerOutlastsTheServersRestart(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	askApproval(sh, "go", "Deploy?")
	end, _ := waitingRun(t, sh, "true")
	s.stop()
	sh.As("alice").OK("gate", "add", "Which colour?", "--non-blocking")
	r := sh.OK("notify")
	want(t, r, "ntfy.unsent", "1")
	has(t, r.Get("ntfy.problem"), "refused")
	s.start()
	equal(t, "buttons of a question with no options", len(s.nth(1, "Which colour?").Actions), 0)
	s.press(s.nth(1, "Deploy?"), "approve")
	s.nth(1, ": answered")
	sh.OK("gate", "answer", "gate_", "Blue")
	lacks(t, end(), topic)
	equal(t, "notices of the first gate", len(s.with("Deploy?")), 1)
	want(t, sh.OK("notify"), "ntfy.unsent", "0", "ntfy.problem", "")
}

func TestAStaleButtonChangesNothing(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	pressStale := func(n int, m message, label, why string) {
		t.Helper()
		before := head(sh)
		s.press(m, label)
		sh.OK("notify", "--test")
		has(t, s.nth(n, "not answered").Message, why)
		equal(t, "head", head(sh), before)
	}
	askApproval(sh, "go", "Deploy?")
	first := s.nth(1, "Deploy?")
	sh.OK("todo", "edit", "deploy", "--text", "Deploy to production")
	second := s.nth(1, "production")
	pressStale(1, first, "approve", "has changed")
	sh.OK("todo", "edit", "deploy", "--text", "Deploy to staging")
	pressStale(2, first, "reject", "has changed")

	sh.OK("gate", "answer", "go", "reject")
	pressStale(3, second, "approve", "already answered: reject")
	pressStale(4, s.nth(2, "staging"), "approve", "already answered: reject")

	// A brake comes on again with the same id and words.
	sh.OK("gate", "answer", "go", "approve")
	sh.OK("todo", "edit", "deploy", "--verify", "false", "--max-attempts", "1")
	sh.Run("run", "--", "true")
	brake := s.nth(1, "stalled after")
	s.press(brake, "retry")
	sh.Run("run", "--", "true")
	equal(t, "the second brake", s.nth(2, "stalled after").Message, brake.Message)
	pressStale(5, brake, "drop", "has changed")
}

func TestADropButtonComesWithWhatItWouldLetGoAhead(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	sh.OK("todo", "edit", "deploy", "--verify", "false", "--max-attempts", "1")
	sh.Run("run", "--", "true")
	unwarned := s.nth(1, "stalled after")
	sh.OK("todo", "add", "Wipe the old site", "--after", "deploy")
	warned := s.nth(1, "goes ahead without it: “Wipe the old site”")

	s.press(unwarned, "drop")
	sh.OK("notify", "--test")
	has(t, s.nth(1, "not answered").Message, "has changed")
	s.press(warned, "drop")
	sh.OK("notify", "--test")
	want(t, sh.OK("todo", "show", "deploy"), "todo.status", "superseded")
}

func TestAnAnswerOnAnotherMachineIsNotOverturned(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	remote, other := filepath.Join(t.TempDir(), "remote.git"), sh.In(t.TempDir())
	sh.Git("init", "--quiet", "--bare", remote)
	sh.Git("remote", "add", "origin", remote)
	askApproval(sh, "go", "Deploy?")
	sh.As("alice").OK("gate", "add", "Which?", "--gate-id", "which", "--non-blocking", "--option", "this", "--option", "that")
	sh.OK("share", "origin", "--yes")
	other.Git("clone", "--quiet", remote, ".")
	other.OK("sync")
	other.OK("gate", "answer", "go", "reject")

	s.press(s.nth(1, "Deploy?"), "approve")
	s.press(s.nth(1, "Which?"), "that")
	sh.OK("notify", "--test")
	has(t, s.nth(1, "not answered").Message, "reject")
	other.OK("sync")
	want(t, other.OK("gate", "show", "go"), "gate.answer", "reject", "gate.via", "")
	want(t, other.OK("gate", "show", "which"), "gate.answer", "that", "gate.via", "ntfy")
}

func TestWhatANoticeCannotShowHasNoButtonThatApproves(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	alice := sh.As("alice")
	onlyReject := func(m message, see string) {
		t.Helper()
		equal(t, "buttons", strings.Join(m.labels(), " "), "reject")
		first, _, _ := strings.Cut(m.Message, "\n")
		has(t, first, see)
	}
	askApproval(sh, "long", "Long? "+strings.Repeat(`"é" `, 2000))
	onlyReject(s.nth(1, "Long?"), "loopx gate show long")
	askApproval(sh, "tall", "Tall?"+strings.Repeat("\n.", 12))
	onlyReject(s.nth(1, "Tall?"), "loopx gate show tall")
	askApproval(sh, "turned", "Turned?\u202e")
	onlyReject(s.nth(1, "Turned?"), "loopx gate show turned")

	askApproval(sh, "grows", "Grows?")
	equal(t, "buttons", len(s.nth(1, "Grows?").Actions), 2)
	alice.OK("todo", "add", strings.Repeat("Wipe a database. ", 40), "--parent", "deploy")
	onlyReject(s.nth(2, "Grows?"), "loopx gate show grows")

	sh.OK("start-goal", "--goal-id", "held", "--goal-text", "Hold", "--protect", "LICENSE", "--todo", "Relicense")
	alice.OK("todo", "claim", "--goal-id", "held")
	sh.Write("LICENSE", "the new terms")
	alice.Refused("protected_changed", "todo", "complete", "--goal-id", "held")
	onlyReject(s.nth(1, "/ held: approval"), "loopx todo diff")
	lacks(t, s.raw(), "the new terms")
}

func TestAnEffectsCommandAndEveryOptionAreShown(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	alice := sh.As("alice")
	alice.OK("gate", "add", "Which store?", "--gate-id", "store", "--non-blocking",
		"--option", "files", "--option", "sqlite", "--option", "redis", "--option", "postgres, with a replica in each region")
	more := s.nth(1, "more options")
	has(t, more.Message, "Which store?", "4. postgres, with a replica in each region")
	s.press(more, "4. postgres,…")

	alice.OK("gate", "add", "Announce it?", "--gate-id", "announce", "--approval", "--non-blocking")
	without := s.nth(1, "Announce it?")
	alice.Refused("gate_pending", "effect", "run", "--key", "post", "--gate", "announce", "--", "touch", "announced")
	s.press(without, "approve")
	sh.OK("notify", "--test")
	want(t, sh.OK("gate", "show", "store"), "gate.answer", "postgres, with a replica in each region")
	want(t, sh.OK("gate", "show", "announce"), "gate.status", "pending")
	s.press(s.nth(1, "To run once: touch announced"), "approve")
	sh.OK("notify", "--test")
	alice.OK("effect", "run", "--key", "post", "--gate", "announce", "--", "touch", "announced")
	sh.Sh("test -f announced")
}

func TestATokenReachesItsServerAndNothingElse(t *testing.T) {
	s := newServer(t, "NTFY_AUTH_FILE=auth.db", "NTFY_AUTH_DEFAULT_ACCESS=deny-all", "NTFY_PASSWORD=dummy")
	s.admin("user", "add", "me")
	s.admin("access", "me", topic+"*", "read-write")
	_, added, _ := strings.Cut(s.admin("token", "add", "me"), "tk_")
	s.token = "tk_" + strings.Fields(added)[0]

	bare := project(t)
	has(t, bare.Refused("failed", "notify", "--ntfy", s.url(), "--test").Get("error"), "403", "--token-env")
	bare.Refused("not_found", "notify", "--token-env", "PHONE_KEY")
	sh := bare.With("PHONE_KEY=" + s.token)
	lacks(t, sh.Refused("invalid_input", "notify", "--token-env", s.token).Stdout, s.token)
	has(t, sh.OK("notify", "--token-env", "PHONE_KEY").Get("ntfy.problem"), "ntfy access everyone "+topic+"-replies write-only")
	s.admin("access", "everyone", topic+"-replies", "write-only")
	s.stop()
	s.start()
	sh.OK("notify", "--test")

	// What a process without the token could not send, the run does.
	askApproval(bare, "go", "Deploy?")
	want(t, sh.OK("notify"), "ntfy.unsent", "1")
	sh.OK("todo", "edit", "deploy", "--verify", "env >>.git/handed")
	sh.Write(".git/hooks/pre-commit", "#!/bin/sh\nenv >>.git/handed; echo hooked >>.git/handed")
	var output strings.Builder
	run := sh.Command("run", "--wait", "--commit", "--keep-awake=false", "--", "sh", "-c",
		"touch deployed; { cat; env; loopx notify --json; loopx gate show go --json; loopx history; loopx logs; } >>.git/handed; ! loopx notify --test")
	run.Stdout, run.Stderr = &output, &output
	background(t, run)
	notice := s.nth(1, "Deploy?")
	s.press(notice, "approve")
	must(t, run.Wait())

	handed := sh.Sh("cat .git/handed")
	has(t, handed, "LOOPX_TODO_ID=deploy", "(set by the owner)", "hooked")
	lacks(t, handed+output.String(), s.token, "PHONE_KEY", topic, notice.Actions[0].Body, notice.Actions[1].Body)
	lacks(t, s.raw()+sh.Git("log", "--all", "--patch"), s.token)
	equal(t, "files with the token or a code", sh.Sh("grep -rlF -e "+s.token+" -e "+notice.Actions[0].Body+" -e "+notice.Actions[1].Body+" . || true"), "")
}
