package proof

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAChangeIsTheSumOfItsOwnTurns(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.add("b", "")
	r.Sh("echo before >owners")
	r.works("a", "echo 1 >first; sed -i.old s/^2$/two/ README; rm README.old")
	r.changed("a", "README,first") // while the turn is open
	r.bot.OK("todo", "update", "a")
	r.Sh("echo 2 >late")
	r.bot.OK("quota", "spend-slot")

	r.Sh("sed -i.old s/^10$/ten/ README; rm README.old; commit 'The owner, between turns'")
	peer := as(r.Shell)
	peer.bot = r.As("peer")
	peer.finishes("b", "echo 3 >peers")

	r.finishes("a", "sed -i.old s/^19$/nineteen/ README; rm README.old; commit; echo 4 >second")
	r.changed("a", "README,first,late,second")
	r.changed("b", "peers")
	patch := r.Run("todo", "diff", "a").Stdout
	mentions(t, patch, "+two\n", "+nineteen\n")
	equal(t, "the owner's line is in it", strings.Contains(patch, "+ten"), false)
	r.Write(".git/a.patch", patch)
	equal(t, "what is left without it", r.Sh("git apply -R .git/a.patch; ls; grep '[a-z]' README"), "README\nowners\npeers\ntests\nten")
}

func TestAChangeOutlivesARebaseAndAGC(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.finishes("a", "echo committed >one; commit; echo loose >two")
	r.Sh("git reset -q --hard HEAD~; rm two; git reflog expire --expire=now --all; git gc -q --prune=now")
	mentions(t, r.Run("todo", "diff", "a").Stdout, "+committed", "+loose")
}

func TestATurnWhoseStartGitHasPrunedIsUnconfirmed(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.add("b", "test -f b")
	r.finishes("a", "git rm -q tests/feature_test.sh; git commit -q --amend -m Other; git reflog expire --expire=now --all; git gc -q --prune=now")
	r.is("a", "done", "observed", "unconfirmed")
	r.finishes("b", "touch b")
	r.is("b", "done", "verified")
}

func TestWhatAPullBringsIsNoOnesWork(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "test -f a")
	other, _ := r.share()
	r.bot.OK("todo", "claim", "a")
	other.Sh("rm tests/old_test.sh; commit; git push -q")
	r.Sh("touch a; commit; git pull -q --rebase origin $(git branch --show-current)")
	r.bot.OK("todo", "complete", "a")
	r.changed("a", "a")
	r.is("a", "done", "verified")
}

func TestALongChangeIsWholeWhereItWasMade(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	other, _ := r.share()
	r.works("a", "mkdir many; for i in $(seq 100); do echo $i >many/$i; done; rm tests/feature_test.sh; commit; git push -q origin HEAD")
	r.bot.OK("todo", "release", "a")
	equal(t, "files", r.OK("todo", "diff", "a", "--stat").Get("files.#"), "101")

	other.Sh("git pull -q")
	other.OK("sync")
	other.OK("trust")
	mentions(t, other.OK("todo", "diff", "a").Stdout, `"partial":true`, "tests/feature_test.sh")
	other.finishes("a", "true")
	other.is("a", "done", "observed", "check_weakened", "unconfirmed")
}

func TestAChangeTravelsWithItsTodo(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	other, _ := r.share()
	r.works("a", "rm tests/feature_test.sh; commit; git push -q origin HEAD")
	r.bot.OK("todo", "release", "a")
	r.is("a", "open", "observed", "tests_changed")
	other.Sh("git pull -q")
	other.OK("sync")
	other.OK("trust")
	other.finishes("a", "true")
	other.is("a", "done", "observed", "check_weakened")
}

func TestAQueuedCompletionKeepsItsGrade(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	other, remote := r.share()
	r.works("a", "rm tests/feature_test.sh; mv "+remote+" "+remote+".away")
	r.bot.OK("todo", "complete", "a")
	r.Sh("mv " + remote + ".away " + remote)
	other.OK("remember", "Someone came between")
	equal(t, "set aside", r.OK("sync").Get("goals.0.unapplied.#"), "0")
	other.OK("sync")
	other.is("a", "done", "observed", "check_weakened")
	other.changed("a", "tests/feature_test.sh")
}

func TestNoByteOfAnUncommittedFileLeavesTheMachine(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.add("b", suite)
	_, remote := r.share()
	r.Sh("echo swordfish-before >draft")
	r.works("a", "echo swordfish-staged >staged; git add staged; echo 'echo swordfish-printed' >>tests/old_test.sh; echo swordfish-loose >loose")
	r.bot.Refused("verify_failed", "todo", "complete", "a")
	r.Sh("echo 'true # swordfish-cheat' >tests/feature_test.sh")
	r.bot.OK("todo", "complete", "a")
	r.OK("verify")
	r.Run("todo", "revert", "a")
	r.OK("sync")
	bundle := t.TempDir()
	r.Sh("git push -q --mirror origin; git bundle create -q " + bundle + "/all --all; git clone -q --mirror " + bundle + "/all " + bundle + "/read")
	for _, dir := range []string{remote, bundle + "/read"} {
		all := r.Sh("git -C " + dir + " cat-file --batch-all-objects --batch")
		mentions(t, all, "check_weakened")
		equal(t, "a file's bytes are in "+dir, strings.Contains(all, "swordfish"), false)
	}
}

func TestAKillLeavesTheTreeAndTheIndexAsTheyWere(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.works("a", "echo true >tests/feature_test.sh; echo 1 >staged; git add staged; echo 2 >staged; for i in $(seq 30); do echo $i >loose$i; done")
	const state = "cksum .git/index; find . -path ./.git -prune -o -type f -exec cksum {} + | sort; ls .git"
	before := r.Sh(state)
	// Each process is killed later than the one before, until one gets through.
	for delay, ended := time.Millisecond, false; !ended; delay += delay / 2 {
		cmd := r.bot.With("TMPDIR="+t.TempDir()).Command("todo", "complete", "a")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		timer := time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		ended = timer.Stop()
		if ended && err != nil {
			t.Fatalf("after %s: %v", delay, err)
		}
		equal(t, fmt.Sprint("the tree after ", delay), r.Sh(state), before)
	}
	r.is("a", "done", "observed", "check_weakened")
	equal(t, "files", r.OK("todo", "diff", "a", "--stat").Get("files.#"), "32")
}

func TestAKilledTurnsWorkStaysWithItsTodo(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite)
	r.Run("run", "--agent-id", "bot", "--once", "--", "sh", "-c", "rm tests/feature_test.sh; kill -9 $PPID")
	r.run("true")
	r.is("a", "done", "observed", "check_weakened")
}

func TestAReviewIsAboutTheDiff(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite, "--review")
	r.add("b", "")
	r.finishes("a", "echo 1 >feature")
	r.Sh("echo slipped in >>feature")
	r.As("peer").Refused("review_lapsed", "todo", "review", "a", "--accept")
	r.is("a", "open", "")
	mentions(t, r.Run("todo", "diff", "a").Stdout, "+slipped in")

	// Another todo's work on the same file is no part of this diff.
	r.finishes("a", "true")
	r.finishes("b", "echo from b >>feature")
	r.As("peer").OK("todo", "review", "a", "--accept")
	r.is("a", "done", "verified")
	equal(t, "credit", r.OK("todo", "show", "a").Get("todo.worked_by.*"), "bot")
}

func TestAReviewerWhoChangesAFileCannotAccept(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", suite, "--review")
	r.finishes("a", "touch feature")
	peer := r.As("peer")
	peer.OK("todo", "claim", "a")
	r.Sh("echo >tests/feature_test.sh")
	peer.Refused("review_lapsed", "todo", "review", "a", "--accept")
}

func TestATodoKnowsWhatItSpent(t *testing.T) {
	r := newRepo(t, "")
	r.add("a", "")
	r.works("a", "touch one")
	r.bot.OK("quota", "spend-slot", "--tokens", "100", "--cost", "0.25")
	r.finishes("a", "touch two")
	r.bot.OK("quota", "spend-slot", "--tokens", "20", "--cost", "0.5")
	shown := r.OK("todo", "show", "a")
	equal(t, "spent", shown.Get("todo.spent.turns")+" "+shown.Get("todo.spent.tokens")+" "+shown.Get("todo.spent.cost"), "2 120 0.75")
}
