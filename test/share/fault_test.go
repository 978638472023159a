package share

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine/view"
	"loopx/internal/testenv/e2e"
)

// killOnceCommitted ends the server's receive-pack after it has moved the ref, and before it has said so.
const killOnceCommitted = `if [ "$1" = committed ]; then kill -9 $PPID; fi`

// survive makes moves while something is wrong with the server, mends it, and checks that each move is there once.
func survive(s *server, sh e2e.Shell, id, cause string, mend func()) {
	t := s.T
	t.Helper()
	agent := sh.As("agent-" + id)
	mentions(t, agent.Refused("remote_unreachable", "todo", "claim", id).Get("error"), "origin", cause)
	added := agent.OK("todo", "add", "Follow "+id)
	expect(t, added, "queued", "true")
	mentions(t, added.Get("notes.0"), "queued", cause)
	mentions(t, sh.Refused("remote_unreachable", "sync").Get("error"), cause)
	expect(t, sh.OK("todo", "show", id), "todo.status", "open")
	mend()
	agent = agent.With("LOOPX_REMOTE_TIMEOUT=3m")
	expect(t, agent.OK("todo", "claim", id), "fence", "1", "queued", "")
	equal(t, "claims", strings.Count(s.log(), "claim "+id), 1)
	equal(t, "additions", strings.Count(s.log(), "Follow "+id), 1)
}

func TestAServerOutOfOrderLosesAndDoublesNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		t.Parallel()
		sh := team(s, 1, "stopped", "refusing", "killed", "hanging", "mute")[0]
		impatient := sh.With("LOOPX_REMOTE_TIMEOUT=1s")
		noHook := func() { s.hook("pre-receive", "") }

		s.set(stopped)
		survive(s, sh, "stopped", "cannot be reached", func() { s.set(serving) })

		s.hook("pre-receive", "echo 'closed for stocktaking' >&2; exit 1")
		survive(s, sh, "refusing", "closed for stocktaking", noHook)

		s.hook("pre-receive", "kill -9 $PPID")
		survive(s, sh, "killed", "cannot be reached", noHook)

		s.hook("pre-receive", "while [ -e hooks/hang ]; do sleep 0.1; done; exit 1")
		s.Write("hooks/hang", "")
		survive(s, impatient, "hanging", "timed out", func() {
			noHook()
			check(t, os.Remove(filepath.Join(s.Dir, "hooks/hang")))
		})

		if s.door != nil {
			s.set(hanging)
			survive(s, impatient, "mute", "timed out", func() { s.set(serving) })
		}
		converge(s, sh)
	})
}

func TestALostAnswerIsResolvedByItsOperation(t *testing.T) {
	eachServer(t, func(t *testing.T, s *server) {
		t.Parallel()
		sh := team(s, 1, "a")[0].As("alice")
		s.hook("reference-transaction", killOnceCommitted)
		expect(t, sh.OK("todo", "claim", "a"), "changed", "true", "fence", "1", "commit", s.head())
		expect(t, sh.OK("todo", "update", "--note", "half-way", "--waiting", "1m"), "queued", "", "commit", s.head())
		equal(t, "claims", strings.Count(s.log(), "claim a"), 1)
		equal(t, "updates", strings.Count(s.log(), "wait on a"), 1)
	})
}

func TestAnAnswerLostWithTheServerIsResolvedLater(t *testing.T) {
	s, a, b := pair(t, "a")
	alice := a.As("alice")
	s.hook("reference-transaction", `if [ "$1" = committed ]; then rm -f '`+s.url+`'; kill -9 $PPID; fi`)
	alice.Refused("remote_unreachable", "todo", "claim", "a")
	s.set(serving)
	expect(t, alice.OK("todo", "claim", "a"), "fence", "1", "claimed_by", "alice")

	b.OK("sync")
	expect(t, b.OK("todo", "update", "a", "--note", "seen once"), "queued", "true")
	s.hook("reference-transaction", "")
	s.set(serving)
	a.OK("remember", "Someone came between")
	converge(s, b, a)
	equal(t, "claims", strings.Count(s.log(), "claim a"), 1)
	equal(t, "notes", a.OK("todo", "show", "a").Get("todo.evidence.*.value"), "seen once")
}

func TestMissingCredentialsAreReportedAndNotAskedFor(t *testing.T) {
	s := smartHTTP(t)
	sh := team(s, 1, "a")[0]
	sh.Git("config", "--unset", "credential.helper")
	mentions(t, sh.Refused("remote_unreachable", "todo", "claim").Get("error"), "could not read Username")
	sh.Git("remote", "set-url", "origin", strings.Replace(s.url, "//", "//ann:wrong-sesame@", 1))
	r := sh.Refused("remote_unreachable", "todo", "claim")
	mentions(t, r.Get("error"), "Authentication failed")
	equal(t, "the password is shown", strings.Contains(r.Stdout+sh.Run("share").Stderr, "wrong-sesame"), false)
}

func TestNothingQueuesUnderCI(t *testing.T) {
	s, a, _ := pair(t, "a")
	ci := a.With("CI=true")
	ci.OK("todo", "claim")
	expect(t, ci.OK("todo", "update", "--note", "half-way"), "commit", s.head())
	s.apart(func() { mentions(t, ci.Refused("remote_unreachable", "todo", "add", "More").Get("error"), "CI") })
	equal(t, "the head", a.Git("rev-parse", goalRef), s.head())
}

func TestReadsFetchAnOldViewAndSayWhenTheyCannot(t *testing.T) {
	s, a, b := pair(t, "a")
	var later time.Duration
	g := open(b, "bob", &later)
	b.OK("sync")
	a.OK("goal", "pause")
	later = 2 * time.Minute
	s.apart(func() {
		d, err := view.Decide(t.Context(), g)
		check(t, err)
		equal(t, "should run", d.ShouldRun, true)
		equal(t, "stale", d.Sync.Stale, true)
		mentions(t, d.Sync.Warning(), "old view", "cannot be reached")
	})
	later = 4 * time.Minute
	status, err := view.ReadStatus(t.Context(), g)
	check(t, err)
	equal(t, "state", status.State, "paused")
	equal(t, "warning", status.Sync.Warning(), "")

	a.OK("goal", "resume")
	later += 2 * time.Minute
	head, err := g.Head()
	check(t, err)
	equal(t, "the polled head", head, s.head())
}

func TestAReadDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	s := smartHTTP(t)
	sh := team(s, 1, "a")[0]
	s.set(hanging)
	later := time.Hour
	d, err := view.Decide(t.Context(), open(sh.With("LOOPX_REMOTE_TIMEOUT=2s"), "alice", &later))
	check(t, err)
	mentions(t, d.Sync.Warning(), "old view", "timed out")
}
