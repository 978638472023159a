package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"loopx/kernel"
)

func TestWhoActs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		given, env string
		terminal   bool
		want       identity
		refused    kernel.Code
	}{
		{want: identity{id: "owner"}},
		{env: "CI=false", want: identity{id: "owner"}},
		{env: "CI=true", want: identity{id: "ci"}},
		{env: "CI=true CLAUDECODE=1 CLAUDE_CODE_SESSION_ID=s", want: identity{id: "claude", conversation: "s", byHarness: true}},
		{env: "CLAUDECODE=1", terminal: true, want: identity{id: "owner"}}, // a person in an editor's terminal
		{env: "CLAUDECODE=1 LOOPX_AGENT_ID=bob", want: identity{id: "bob"}},
		{given: "alice", env: "LOOPX_AGENT_ID=bob", want: identity{id: "alice"}},
		{env: "CLAUDECODE=1 LOOPX_RUN=r LOOPX_RUN_AGENT=night", want: identity{id: "night", runner: "night"}},
		{given: "alice", env: "LOOPX_RUN=r LOOPX_RUN_AGENT=night", want: identity{id: "alice", runner: "night"}},
		{env: "CLAUDECODE=1 LOOPX_RUN=r LOOPX_RUN_AGENT=Owner", want: identity{id: "claude", byHarness: true}},
		{given: "OWNER", refused: kernel.CodeOwnerOnly},
		{env: "LOOPX_AGENT_ID=owner", refused: kernel.CodeOwnerOnly},
		{given: "../x", refused: kernel.CodeInvalid},
		{given: token, refused: CodeSecret},
	} {
		who, err := identify(Options{AgentID: c.given, Env: strings.Fields(c.env), Terminal: c.terminal})
		if code(who, err) != c.refused || err == nil && who != c.want {
			t.Errorf("%+v gives %+v, %v", c, who, err)
		}
	}
}

func TestWhichWorkersAreOne(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("file", "text")
	owner := r.start(todos("a"))
	linked, other := repo{t, filepath.Join(t.TempDir(), "linked"), r.env}, newRepo(t)
	r.git("worktree", "add", "--quiet", linked.dir)
	other.start(todos("a"))
	same := func(here, there Options, in repo) bool {
		return r.open(here).Actor().Worker == in.open(there).Actor().Worker
	}
	alice, harness := Options{AgentID: "alice"}, Options{AgentID: "claude"}
	first, second := Options{AgentID: "claude", Conversation: "first"}, Options{AgentID: "claude", Conversation: "second"}
	equal(t, "a named agent in two worktrees", same(alice, alice, linked), true)
	equal(t, "in two clones", same(alice, alice, other), false)
	equal(t, "a harness in two worktrees", same(harness, harness, linked), false)
	equal(t, "one conversation in two worktrees", same(first, first, linked), true)
	equal(t, "two conversations", same(first, second, r), false)

	renamed := r.at("g", Options{AgentID: "reviewer", Conversation: "first"})
	equal(t, "another name has the same session", renamed.Input().Actor.Session, ShortHash("first"))
	equal(t, "a run started from it has its own", renamed.AsRunner().Input().Actor.Session, "")

	r.at("g", first).do(kernel.Claim{})
	equal(t, "the other conversation's claim", code(r.at("g", second).try(kernel.Claim{Todo: "a"})), kernel.CodeAlreadyClaimed)
	equal(t, "the signatures", r.git("log", "--format=%an <%ae>", owner.stored.Ref()), "claude <claude@loopx.invalid>\nTest User <test@example.com>")
}
