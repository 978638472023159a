package share

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// deleteRef deletes the goal on the server, as a mirror push from a plain clone does.
func (s *server) deleteRef() {
	git := exec.Command("git", "-c", "core.hooksPath=/dev/null", "-c", "core.filesRefLockTimeout=60000", "update-ref", "-d", goalRef)
	git.Dir, git.Env = s.Dir, s.Env
	if output, err := git.CombinedOutput(); err != nil {
		s.T.Errorf("%s: %s", err, output)
	}
}

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		check(t, err)
	}
	return string(data)
}

// outbox is a file to which effects append their keys.
type outbox struct {
	t    testing.TB
	path string
}

func newOutbox(t *testing.T) outbox { return outbox{t, filepath.Join(t.TempDir(), "sent")} }

// run returns the arguments that run a script as an effect, with a readback that looks for its key.
func (o outbox) run(key, script string) []string {
	return []string{"effect", "run", "--key", key, "--readback", "grep -qsx " + key + " " + o.path + " || exit 1", "--", "sh", "-c", script}
}

func (o outbox) send(key string) []string { return o.run(key, "echo "+key+" >>"+o.path) }

func (o outbox) holds(keys string) {
	o.t.Helper()
	equal(o.t, "what was sent", strings.Join(strings.Fields(readFile(o.t, o.path)), " "), keys)
}

func pendingGate(sh e2e.Shell) string {
	return sh.OK("gate", "list", "--pending").Get("gates.0.gate_id")
}

func TestNoCloneStartsAnEffectAfterALossUntilTheOwnerSaysSo(t *testing.T) {
	s, a, b := pair(t, "a")
	out, bob := newOutbox(t), b.As("bob")
	a.OK(out.send("k")...)
	s.deleteRef()
	bob.OK("todo", "add", "Puts the goal back")
	equal(t, "a gate before any effect", pendingGate(b), "")

	fresh := s.clone()
	fresh.OK("connect")
	mentions(t, fresh.Refused("gate_pending", out.send("k")...).Get("error"), "had lost this goal", "sync --restore")
	bob.Refused("gate_pending", out.send("k")...)
	a.Refused("remote_rewritten", out.send("other")...)
	gate := pendingGate(b)
	bob.Refused("owner_only", "gate", "answer", gate, "approve")
	bob.Refused("owner_only", "gate", "withdraw", gate)
	b.OK("gate", "answer", gate, "reject")
	bob.Refused("gate_pending", out.send("k")...)

	// The lost effect comes back though no effect may start, and though the goal is paused.
	b.OK("goal", "pause")
	expect(t, a.OK("sync", "--restore"), "goals.0.sent", "2", "goals.0.unapplied.#", "0")
	b.OK("goal", "resume")
	b.OK("gate", "answer", gate, "approve")
	expect(t, bob.OK(out.send("k")...), "ran", "false")
	bob.OK(out.send("other")...)

	// That answer does not cover the next loss.
	s.deleteRef()
	bob.Refused("gate_pending", out.send("third")...)
	out.holds("k other")
	converge(s, a, b, fresh)
}

func TestACloneThatSawTheLossTellsOfItWhoeverPutsTheGoalBack(t *testing.T) {
	s, a, b := pair(t, "a")
	out := newOutbox(t)
	a.OK("sync")
	s.deleteRef()
	s.hook("pre-receive", "exit 1")
	b.Refused("remote_unreachable", "sync")
	expect(t, b.Refused("remote_unreachable", "sync"), "goals.0.queued", "1")
	s.hook("pre-receive", "")
	a.Git("push", "-q", "origin", goalRef)
	b.Refused("gate_pending", out.send("k")...)
	a.Refused("gate_pending", out.send("k")...)
	out.holds("")
}

func TestARestoreListsEveryMoveThatDoesNotComeBack(t *testing.T) {
	s, a, b := pair(t, "a")
	out, before := newOutbox(t), s.head()
	for i, sh := range []e2e.Shell{a, b} {
		s.Git("update-ref", goalRef, before)
		sh.OK(out.send("k")...)
		sh.OK("quota", "set", "--slots", "7")
		sh.OK("remember", fmt.Sprint("Lesson ", i), "--op-id", "nightly")
	}
	r := a.OK("sync", "--restore")
	expect(t, r, "goals.0.unapplied.*.move", "effect.intend,effect.end,quota.set,lesson.add")
	mentions(t, r.Get("goals.0.unapplied.0.reason"), "may have happened twice")
	expect(t, a.OK("sync", "--kept"), "kept.#", "4")

	byHand(s.Shell, "/a", "a slip", swap("status: open", "status: finished"))
	byHand(s.Shell, "goal", "a sound edit after it", swap("Ship it", "Ship it soon"))
	expect(t, a.OK("sync", "--restore"), "goals.0.unapplied.*.summary", "a slip,a sound edit after it")
}

func TestARestoreSettlesNoAttemptOfAnotherClone(t *testing.T) {
	s, a, b := pair(t, "a")
	out, before := newOutbox(t), s.head()
	for _, key := range []string{"failed", "resolved"} {
		a.Refused("effect_failed", out.run(key, "exit 1")...)
	}
	a.OK("effect", "resolve", "resolved", "--not-happened")
	a.OK(out.send("done")...)
	s.Git("update-ref", goalRef, before)
	for _, key := range []string{"failed", "resolved", "done"} {
		b.Run(out.run(key, "kill -9 $PPID")...)
	}
	a.OK("sync", "--restore")
	for _, sh := range []e2e.Shell{a, b} {
		sh.Refused("effect_unknown", out.send("failed")...)
		sh.Refused("effect_unknown", out.send("resolved")...)
		expect(t, sh.OK(out.send("done")...), "result", "exit 0")
	}
	out.holds("done")
	converge(s, a, b)
}

func TestAcceptingARewindSaysWhichEffectsAreForgotten(t *testing.T) {
	s, a, _ := pair(t, "a")
	a.OK(newOutbox(t).send("k")...)
	s.Git("update-ref", goalRef, goalRef+"~2")
	mentions(t, a.OK("sync", "--accept").Get("goals.0.unapplied.0.reason"), "effect k", "run again")
}
