package share

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/kernel"
)

// token has the shape of a credential. It is put together here so that no scanner finds it in the source.
const token = "ghp" + "_aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"

func TestNoPrivateByteLeavesByAnyRoad(t *testing.T) {
	s, a, b := pair(t, "a", "taken")
	outside := a.In(t.TempDir())
	outside.Write("output", "private-output "+token)
	alice := a.As("alice")
	alice.OK("todo", "claim", "a")
	alice.OK("todo", "update", "--private-note", "private-note", "--run", "cat "+outside.Dir+"/output; false")
	a.OK("start-goal", "--goal-id", "own", "--goal-text", "private-goal", "--private")
	a.Refused("invalid_input", "share", "--goal-id", "own", "--yes")
	a = a.With("LOOPX_GOAL_ID=g")
	s.apart(func() { a.OK("todo", "complete", "taken", "--evidence", "late", "--private-note", "private-queued") })
	b.OK("todo", "complete", "taken", "--evidence", "first")
	converge(s, a, b)

	kept := a.OK("todo", "show", "a", "--private").Stdout
	mentions(t, kept, "private-note", "private-output", "redacted")
	equal(t, "the token is stored", strings.Contains(kept, token), false)

	mirror, unpacked := a.In(testenv.Repo(t, a.Env, "--bare")), a.In(testenv.Repo(t, a.Env, "--bare"))
	a.Git("push", "-q", "--mirror", mirror.Dir)
	a.Git("bundle", "create", "-q", outside.Dir+"/all.bundle", "--all")
	unpacked.Git("bundle", "unbundle", outside.Dir+"/all.bundle")
	for road, dir := range map[string]string{"sync": s.Dir, "mirror": mirror.Dir, "bundle": unpacked.Dir} {
		sent := a.In(dir).Git("cat-file", "--batch-all-objects", "--batch")
		mentions(t, sent, "Ship it", "update a: alice")
		if strings.Contains(sent, "private-") || strings.Contains(sent, token) {
			t.Errorf("%s sent private bytes", road)
		}
	}
}

func TestCheckFindsWhatHistoryStillHolds(t *testing.T) {
	_, a, _ := pair(t, "a")
	expect(t, a.OK("check"), "scanned", "1", "findings.#", "0")
	leaked := byHand(a, "/a", "paste", swap("Do a", "Use "+token+" in /home/carol/app"))
	byHand(a, "/a", "tidy up", swap(token, "the token"))
	r := a.Refused("secret_detected", "check")
	expect(t, r, "findings.*.kind", "credential,private_path", "findings.0.commit", leaked, "findings.0.line", "2")
	text := a.Run("check")
	equal(t, "the token is shown", strings.Contains(r.Stdout+text.Stdout+text.Stderr, token), false)
}

func TestCheckReadsFilesHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	sh := directory(t).In(t.TempDir())
	text := "Title\n\nkey: " + token + "\n"
	sh.Write("clean.md", "Nothing here\n")
	sh.Write("image.png", "\x89PNG\x00"+token)
	sh.Write("docs/plain", text)
	sh.Write("docs/windows", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	sh.Write("docs/latin", "\xe9"+text)
	sh.Write("docs/wide", "\xff\xfe"+strings.Join(strings.Split(text, ""), "\x00")+"\x00")
	check(t, os.Symlink("docs", filepath.Join(sh.Dir, "link")))
	expect(t, sh.OK("check", "clean.md", "image.png"), "scanned", "1")
	expect(t, sh.Refused("secret_detected", "check", "."), "findings.*.line", "3,3,3,3")
	expect(t, sh.Refused("secret_detected", "check", "link"), "findings.#", "4")
	sh.Refused("not_found", "check", "absent")
}

func TestShareWarnsOfAPrivateRepositorysText(t *testing.T) {
	t.Parallel()
	sh := directory(t).clone()
	sh.OK("start-goal", "--goal-id", "g", "--goal-text", "Fix the issue")
	_, err := open(sh, "", new(time.Duration)).Apply(t.Context(), addSource{Repo: "acme/secret"})
	check(t, err)
	mentions(t, sh.Run("share").Stderr, "private repository: acme/secret")
}

// addSource marks where a goal's text came from, as a move that reads GitHub does.
type addSource struct{ Repo string }

func (addSource) Name() string { return "source.add" }

func (addSource) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.MayQueue, Gather: kernel.GatherNothing, Replay: kernel.ReplayAsGiven, Relay: kernel.ByRunner, Sets: kernel.NoFields()}
}

func (m addSource) Apply(tx *kernel.Tx) error {
	tx.Put(&kernel.Source{ID: "acme", Name: m.Repo, Private: true})
	tx.Say("add a source")
	return nil
}
