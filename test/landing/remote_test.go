package landing

import "testing"

var push = []string{"--push", "origin"}

func TestUnfinishedWorkTravels(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	r.add("b", "test -f b1 -a -f b2 -a -f b3")
	remote := r.share()
	r.turn("touch a", push...)
	r.turn("touch b1; commit 'First part'; seq 70 | sed s/^/part/ | xargs touch", push...)
	other := remote.clone()
	other.turn("test -f a -a -f b1; rm part1; touch b2", push...)
	r.turn("test ! -f part1; rm part*; touch b3", push...)
	r.is("b", "done")
	equal(t, "the log", remote.log(), "Do a, First part, Do b")
	equal(t, "unfinished work", remote.Sh("git for-each-ref refs/loopx/work refs/loopx/aside"), "")
}

func TestALandingThatIsOutrunIsCheckedAgain(t *testing.T) {
	r := newRepo(t, "")
	remote := r.share()
	other := remote.clone()
	// Another machine pushes while the check runs.
	r.add("a", "test -f a && git rev-parse HEAD >>$TMP/checked && { test -f theirs || (cd "+other.Dir+"; touch theirs; git add .; git commit -qm Theirs; git push -q origin HEAD:loopx/g); }")
	r.turn("touch a", push...)
	equal(t, "the log", remote.log(), "Theirs, Do a")
	equal(t, "the last commit that was checked", r.Sh("tail -1 $TMP/checked"), remote.Git("rev-parse", "loopx/g"))
}

func TestARefusedPushLeavesTheTodoOpenAndItsWorkSafe(t *testing.T) {
	const refuses = "#!/bin/sh\ncase $1 in refs/heads/loopx/*) test ! -f $TMP/refuse;; esac\n"
	for name, c := range map[string]struct {
		shared bool
		env    []string
		done   bool
	}{"shared": {shared: true}, "under CI": {env: []string{"CI=true"}}, "neither": {done: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, "")
			r.add("a", "test -f a")
			remote := r.addRemote()
			if c.shared {
				r.OK("share", "--yes")
			}
			remote.Write("hooks/update", refuses)
			ran := r.with(c.env...).Run(append([]string{"--json"}, runArgs("echo precious >a; touch $TMP/refuse", push...)...)...)
			if c.done {
				r.is("a", "done")
				r.add("b", "test -f b")
			} else {
				equal(t, "the code", ran.Get("error_code"), "push_refused")
				r.is("a", "open")
				r.landed("")
				equal(t, "failed attempts", r.OK("todo", "show", "a").Get("todo.attempts.failed"), "0")
			}
			r.Sh("rm $TMP/refuse")
			r.turn("touch b", push...)
			equal(t, "the remote's file", remote.Git("show", "loopx/g:a"), "precious")
		})
	}
}

func TestAPushThatWouldBeRefusedSpendsNoTurn(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "true")
	r.share()
	r.Write(".git/hooks/pre-push", "#!/bin/sh\necho 'Ask Ops first' >&2; exit 1\n")
	mentions(t, r.Refused("push_refused", runArgs("true", push...)...).Get("error"), "Ask Ops first")
	equal(t, "turns", r.OK("todo", "show", "a").Get("todo.attempts.turns"), "0")
}

func TestASquashOnTheRemoteIsFollowedWithoutForce(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	remote := r.share()
	remote.Git("config", "receive.denyNonFastForwards", "true")
	r.turn("touch a", push...)
	remote.clone().Sh("git merge -q --squash origin/loopx/g; touch fix; commit; git push -q origin main")
	r.add("b", "test -f fix -a -f b")
	r.turn("touch b", push...)
	remote.landed("b")
}

func TestWorkThatIsRejectedElsewhereLeavesTheRemotesBranch(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a", "--review")
	remote := r.share()
	r.turn("echo first >a", push...)
	other := remote.clone().with("GIT_CONFIG_GLOBAL=/dev/null", "CI=true")
	other.turn("grep -q first a; loopx todo review --reject 'Say more'", append(push, "--agent-id", "judge")...)
	remote.landed("")
	r.OK("sync")
	r.turn("grep -q first a; echo second >>a", push...)
	equal(t, "the remote's file", remote.Git("show", "loopx/g:a"), "first\nsecond")
}

func TestARevertThatIsOutrunNeedsNoMerge(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a", "--review")
	remote := r.share()
	r.turn("touch a", push...)
	other := remote.clone()
	r.OK("todo", "review", "a", "--reject", "No")
	// Another machine pushes just before the revert.
	r.Write(".git/hooks/pre-push", "#!/bin/sh\nread from commit to rest || exit 0\n"+
		"git log -1 --format=%s $commit | grep -q Revert && mkdir $TMP/once || exit 0\n"+
		"unset GIT_DIR GIT_WORK_TREE; cd "+other.Dir+"; git switch -q loopx/g; touch theirs; git add .; git commit -qm Theirs; git push -q\n")
	r.turn("echo more >a", push...)
	equal(t, "the log", remote.log(), `Do a, Theirs, Revert "Do a", Do a`)
}

func TestTwoMachinesWorkOnOneTodoAndNeitherLosesIt(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	remote := r.share()
	r.turn("echo precious >here")
	other := remote.clone()
	other.turn("echo dear >there", push...)
	mentions(t, other.told("a"), "was not pushed")
	r.turn("touch a", push...)
	r.is("a", "done")
	mentions(t, remote.Sh("git log -p --all"), "+precious", "+dear")
}
