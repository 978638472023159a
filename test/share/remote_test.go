package share

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestShareShowsWhatItExposesAndWaitsForAYes(t *testing.T) {
	t.Parallel()
	s := directory(t)
	sh := s.clone()
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
	sh.As("alice").Refused("owner_only", "share", "--yes")
	sh.Refused("not_found", "share", "elsewhere", "--yes")
	mentions(t, sh.Run("share").Stderr, "Ship it", "Test User <test@example.com>", "the goal is public", "loopx share origin --yes")
	expect(t, sh.Refused("confirmation_required", "share"), "exposure.todos", "1")
	expect(t, sh.OK("sync"), "goals.#", "0")
	s.apart(func() { sh.Refused("remote_unreachable", "share", "--yes") })
	expect(t, sh.OK("goal", "show"), "goal.shared", "false")
	equal(t, "the remote's head", s.head(), "")

	expect(t, sh.OK("share", "--yes"), "commit", s.head())
	expect(t, sh.OK("share"), "changed", "false")
	expect(t, s.clone().OK("connect"), "goal_id", "g", "goals.0.shared", "true")
}

func TestADeletedRefIsPushedAgain(t *testing.T) {
	s, a, b := pair(t, "a")
	s.Git("update-ref", "-d", goalRef)
	expect(t, a.OK("sync"), "goals.0.restored", "true")
	s.Git("update-ref", "-d", goalRef)
	mentions(t, b.As("bob").OK("todo", "claim").Get("notes.0"), "pushed again")
	converge(s, a, b)
}

func TestUnshareDoesNotPutBackADeletedRef(t *testing.T) {
	s, a, _ := pair(t, "a")
	s.Git("update-ref", "-d", goalRef)
	expect(t, a.OK("unshare"), "changed", "true")
	equal(t, "the remote's head", s.head(), "")
}

func TestOneBadGoalDoesNotStopTheOthers(t *testing.T) {
	s, a, b := pair(t, "a")
	a.OK("start-goal", "--goal-id", "h", "--goal-text", "Another")
	a.OK("share", "--goal-id", "h", "--yes")
	s.Git("update-ref", goalRef, goalRef+"~1")
	r := b.Refused("remote_rewritten", "sync")
	expect(t, r, "goals.*.goal_id", "g,h", "goals.1.new", "true", "hint", "loopx sync --help --goal-id g")
	expect(t, s.clone().OK("sync", "--goal-id", "h"), "goals.*.goal_id", "h")
	b.Refused("not_found", "sync", "--goal-id", "absent")
	b.With("LOOPX_REMOTE_TIMEOUT=soon").Refused("invalid_input", "sync")
}

func TestARewoundRemoteIsReportedAndCanBeRestored(t *testing.T) {
	s, a, b := pair(t, "a")
	a.OK("todo", "add", "Lost for a while")
	s.Git("update-ref", goalRef, goalRef+"~1")
	rewound, before := s.head(), a.Git("rev-parse", goalRef)
	mentions(t, a.Refused("remote_rewritten", "sync").Get("error"), "rewound")
	a.Refused("remote_rewritten", "todo", "claim")
	equal(t, "the local head", a.Git("rev-parse", goalRef), before)
	expect(t, a.OK("remember", "Queued meanwhile"), "queued", "true")
	equal(t, "the remote's head", s.head(), rewound)

	b.OK("todo", "add", "Built on the rewound head")
	mentions(t, a.Refused("remote_rewritten", "sync").Get("error"), "rewritten")
	a.As("alice").Refused("owner_only", "sync", "--restore")
	expect(t, a.OK("sync", "--restore"), "goals.0.restored", "true", "goals.0.sent", "2")
	converge(s, a, b)
	mentions(t, s.log(), "Lost for a while", "Queued meanwhile", "Built on the rewound head")
}

func TestTheOwnerCanAcceptARewind(t *testing.T) {
	s, a, b := pair(t, "a")
	a.OK("todo", "add", "Better unsaid")
	s.Git("update-ref", goalRef, goalRef+"~1")
	expect(t, a.OK("sync", "--accept"), "goals.0.unapplied.*.move", "todo.add", "goals.0.sent", "0")
	converge(s, a, b)
	equal(t, "a ref still reaches it", strings.Contains(a.Git("log", "--all", "-p"), "Better unsaid"), false)
	mentions(t, a.OK("sync", "--kept").Get("kept.0.text"), "Better unsaid")
	a.OK("doctor")
}

func TestGoalsThatShareOnlyAnIDStayApart(t *testing.T) {
	s, _, _ := pair(t, "a")
	head := s.head()
	for _, flags := range [][]string{nil, {"--private"}} {
		sh := s.clone()
		sh.OK(append([]string{"start-goal", "--goal-id", "g", "--goal-text", "Something else"}, flags...)...)
		sh.Refused("goal_mismatch", "sync")
		equal(t, "share's exit", sh.Run("share", "--yes").Exit, 1)
		expect(t, sh.OK("goal", "show"), "goal.objective", "Something else", "goal.shared", "false")
	}
	equal(t, "the remote's head", s.head(), head)
}

func TestFetchedStateIsValidatedBeforeUse(t *testing.T) {
	s, a, b := pair(t, "a")
	before := s.head()
	byHand(s.Shell, "/a", "a slip", swap("status: open", "status: finished"))
	mentions(t, a.Refused("state_damaged", "sync").Get("error"), "a.yaml", "not taken in")
	a.Refused("state_damaged", "todo", "claim")
	s.clone().Refused("state_damaged", "connect")
	equal(t, "the local head", a.Git("rev-parse", goalRef), before)
	a.OK("sync", "--restore")
	converge(s, a, b)
	expect(t, b.OK("todo", "show", "a"), "todo.status", "open")

	byHand(s.Shell, "goal", "from the future", swap("schema: 1.0.0", "schema: 2.0.0"))
	a.Refused("schema_too_new", "sync")
	a.OK("status")
}

func TestFetchedCommandsWaitForTrust(t *testing.T) {
	s, a, _ := pair(t)
	a.OK("todo", "add", "Checked", "--todo-id", "checked", "--verify", "echo >ran")
	b := s.clone()
	mentions(t, b.OK("connect").Get("warnings.0"), "loopx trust")
	b.As("bob").Refused("untrusted_command", "todo", "complete", "checked")
	equal(t, "files", b.Git("ls-files", "--others"), "")
	b.OK("trust")
	expect(t, b.As("bob").OK("todo", "complete", "checked"), "evidence.0.level", "verified")
}

func TestUnshareReachesEveryClone(t *testing.T) {
	s, a, b := pair(t, "a")
	a.As("alice").Refused("owner_only", "unshare")
	s.apart(func() { a.Refused("remote_unreachable", "unshare") })
	a.OK("unshare")
	head := s.head()
	a.OK("todo", "add", "Only in a")
	mentions(t, b.OK("todo", "add", "Only in b").Get("notes.0"), "unshared")
	expect(t, b.OK("sync"), "goals.0.shared", "false")
	s.clone().Refused("state_missing", "connect")
	equal(t, "the remote's head", s.head(), head)

	a.OK("share", "--yes")
	converge(s, b, a)
	mentions(t, s.log(), "Only in a", "Only in b")

	head = s.head()
	s.apart(func() { b.OK("unshare", "--alone") })
	b.As("bob").OK("todo", "claim")
	b.OK("sync")
	equal(t, "the remote's head", s.head(), head)
}

func TestStateGoesOnlyToItsOwnRemote(t *testing.T) {
	t.Parallel()
	public, state := directory(t), directory(t)
	a := public.clone()
	a.Git("remote", "add", "state", state.url)
	a.Git("commit", "--allow-empty", "-qm", "code")
	a.Git("tag", "-a", "v1", "-m", "v1")
	a.Git("config", "push.followTags", "true")
	a.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it")
	a.OK("share", "state", "--yes")
	a.Refused("already_exists", "share", "origin", "--yes")
	state.apart(func() {
		a.Refused("remote_unreachable", "todo", "claim")
		a.OK("todo", "add", "Queued")
		a.OK("sync", "origin")
	})
	a.Git("push", "-q", "origin", "main")
	a.OK("sync")
	equal(t, "the state remote's refs", state.Git("for-each-ref", "--format=%(refname)"), goalRef)

	// Here "state" is the name of the public repository, and the goal came by plain git.
	b := public.clone()
	b.Git("remote", "rename", "origin", "state")
	b.Git("fetch", "-q", state.url, goalRef+":"+goalRef)
	b.Refused("remote_unreachable", "todo", "claim")
	b.OK("todo", "add", "From b")
	b.Refused("remote_unreachable", "sync")
	b.Git("remote", "add", "private", state.url)
	b.OK("sync", "private")
	mentions(t, state.log(), "From b")

	a.Git("remote", "set-url", "state", public.url)
	a.Refused("remote_unreachable", "sync")
	equal(t, "the public refs", public.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main\nrefs/tags/v1")

	c := public.clone()
	c.Git("remote", "add", "state", state.url)
	expect(t, c.OK("connect"), "goal_id", "g")
}

func TestABundleHandsOverAGoalAndTellsOfMissingCommits(t *testing.T) {
	t.Parallel()
	s := directory(t)
	a, b := s.clone(), s.clone()
	a.Git("commit", "--allow-empty", "-qm", "first")
	a.Git("switch", "-qc", "parser-fix")
	a.OK("start-goal", "--goal-id", "g", "--goal-text", "Ship it", "--todo", "Fix the parser")
	a.As("alice").OK("todo", "claim")
	a.Write("parser.go", "fixed")
	a.Git("add", ".")
	a.Git("commit", "-qm", "Fix the parser")
	a.As("alice").OK("todo", "handoff", "--to", "bob")
	stick := filepath.Join(t.TempDir(), "goal.bundle")
	a.Git("bundle", "create", "-q", stick, goalRef)

	b.Git("fetch", "-q", stick, goalRef+":"+goalRef)
	bob := b.As("bob")
	expect(t, bob.OK("todo", "claim"), "fence", "2")
	expect(t, bob.OK("refresh-state"), "missing_commits.*.commit", a.Git("rev-parse", "HEAD"), "missing_commits.0.branch", "parser-fix")
	mentions(t, bob.Run("refresh-state").Stdout, "Missing from this clone", "on the branch parser-fix")
	b.Git("fetch", "-q", a.Dir, "parser-fix")
	expect(t, bob.OK("refresh-state"), "missing_commits", "")
}

func TestShallowAndPartialClonesWork(t *testing.T) {
	s, a, _ := pair(t, "a", "b")
	a.Git("commit", "--allow-empty", "-qm", "first")
	a.Git("commit", "--allow-empty", "-qm", "second")
	a.Git("push", "-q", "origin", "main")
	s.Git("config", "uploadpack.allowFilter", "true")
	for _, flag := range []string{"--depth=1", "--filter=blob:none"} {
		sh := a.In(t.TempDir())
		sh.Git("clone", "-q", flag, "file://"+s.url, ".")
		sh.Write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
		sh.OK("connect")
		sh.As("agent").OK("todo", "claim")
		s.apart(func() { sh.OK("audit") })
	}
}
