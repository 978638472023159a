package queue

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loopx/internal/forge/forgetest"
	"loopx/internal/forge/github/standin"
)

// story has five labelled issues and one that is not. Of their pull requests one gets a red status,
// one a review and one a conflict. The owner merges each once it is right. between is called while
// the story waits for loopx, and at most so many pull requests may be open.
func (s scene) story(most int, flags []string, begin func(), between func()) {
	t, f := s.T, s.forge
	f.Commit("main", "test.sh", "test ! -e broken\n")
	red, reviewed := s.issue("It crashes"), s.issue("It hangs")
	conflicting := s.issue("run: echo 'They spin.' >>README.md")
	issues := []int{red, reviewed, conflicting, s.issue("It is slow"), s.issue("It is loud")}
	unlabelled := f.OpenIssue(forgetest.Owner, "Not for agents", "Leave it")
	s.Sh("echo mine >unpushed.txt; commit 'Not pushed'; echo dirty >>README.md; echo untracked >notes.txt")
	tree := func() string { return s.Git("status", "--porcelain=v2", "--branch") + s.Git("diff") }
	before := tree()

	s.startApproved(append(flags, fmt.Sprint("max=", most), "verify=sh test.sh")...)
	begin()
	wait := func(what string, done func() bool) {
		t.Helper()
		s.until(what, func() bool {
			if open := s.open(); len(open) > most {
				t.Fatalf("more than %d are open: %v", most, open)
			}
			return done()
		}, between)
	}
	wait("the first pull requests", func() bool { return len(s.open()) == most })
	for _, n := range issues {
		wait(fmt.Sprint("the pull request for #", n), func() bool { return s.pullOf(n).Number != 0 })
		p := s.pullOf(n)
		same(t, "draft", p.Draft, true)
		holds(t, p.Body, "### Done", "Nothing is flagged", fmt.Sprint("Fixes #", n))
		if words := []string{fmt.Sprintf("`Fix issue acme/widgets#%d`: **observed**", n), "sh test.sh"}; slices.Contains(flags, "--private") {
			lacks(t, p.Body, "Fix issue", "test.sh")
		} else {
			holds(t, p.Body, words...)
		}
		switch n {
		case red:
			f.Status(p.Head, "test", "failure")
		case reviewed:
			f.Review(forgetest.Member, p.Number, forgetest.RequestChanges, "Name it better", "")
		case conflicting:
			f.Commit("main", "README.md", "# Widgets\n\nThey turn.\nThey hum.\n")
		}
		if n <= conflicting {
			wait(fmt.Sprint("the mend for #", n), func() bool { return s.pullOf(n).Head != p.Head })
		}
		if n == reviewed {
			f.Review(forgetest.Member, p.Number, forgetest.Approve, "Good", "")
		}
		f.Status(s.pullOf(n).Head, "test", "success")
		f.Merge(p.Number)
	}
	for _, n := range issues {
		wait(fmt.Sprint("the goal of #", n), func() bool { return s.goalOf(n).OK("goal", "show").Get("goal.state") == "complete" })
		s.goalOf(n).OK("audit")
	}

	same(t, "the number of pull requests", len(f.Pulls()), len(issues))
	s.goalOf(unlabelled).Refused("not_found", "status")
	same(t, "the owner's tree", tree(), before)
	merged := f.Clone()
	same(t, "README.md", merged.Sh("cat README.md"), "# Widgets\n\nThey turn.\nThey spin.\nThey hum.")
	same(t, "the files", strings.Join(strings.Fields(merged.Git("ls-files")), " "), s.wantedFiles(red, reviewed))
	lacks(t, merged.Git("log", "-p"), "<<<<<<<", "Not pushed", "It crashes")
}

func (s scene) wantedFiles(red, reviewed int) string {
	files := []string{"README.md", "issue-1.txt", "issue-2.txt", "issue-4.txt", "issue-5.txt", "test.sh",
		fmt.Sprintf("mend-pr-%d-ci.txt", s.pullOf(red).Number), fmt.Sprintf("mend-pr-%d-review-mate.txt", s.pullOf(reviewed).Number)}
	slices.Sort(files)
	return strings.Join(files, " ")
}

func TestOneRunTakesFiveIssuesToTheirMerges(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, f forgetest.Forge) {
		s := sceneOn(t, f)
		s.story(5, nil, func() { s.night() }, nap)
		same(t, "the number of runs", s.OK("runs").Get("runs.#"), "1")
	})
}

func TestKillsOpenNoSecondPullRequestAndNeverPassTheCap(t *testing.T) {
	if os.Getenv("LOOPX_TEST_LONG")+os.Getenv("LOOPX_TEST_GITEA") == "" {
		t.Skip("it takes over a minute; set LOOPX_TEST_LONG")
	}
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, f forgetest.Forge) {
		s, random, kills := sceneOn(t, f), rand.New(rand.NewPCG(*seed, 0)), 0
		peers := []string{"--parallel", "2"}
		var run *night
		// A run may live the longer for each kill since the forge last showed news, so that a slow machine gets on too.
		life, shown := time.Second, ""
		s.story(2, []string{"--private"}, func() { run = s.night(peers...) }, func() {
			time.Sleep(time.Duration(random.Int64N(int64(life))))
			run.end(syscall.SIGKILL)
			life += life / 3
			if now := fmt.Sprint(f.Pulls()); now != shown {
				life, shown = max(life/3, time.Second), now
			}
			run, kills = s.night(peers...), kills+1
		})
		t.Log(kills, "kills, with seed", *seed)
		same(t, "the goals that a push could take", s.Git("for-each-ref", "refs/loopx/goals"), "")
	})
}

func TestAKillAsThePullRequestIsOpenedLosesNoPlace(t *testing.T) {
	s := newScene(t)
	first, second := s.issue("One"), s.issue("Two")
	s.startApproved("max=1")
	opened, killed := make(chan struct{}), make(chan struct{})
	s.forge.Hub().Change(func(w *standin.World) {
		w.After = func(r *http.Request) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pulls") {
				w.After = nil
				close(opened)
				<-killed
			}
		}
	})
	run := s.night()
	<-opened
	run.end(syscall.SIGKILL)
	close(killed)
	s.forge.Merge(s.pullOf(first).Number) // before loopx has ever seen it open
	s.work()
	same(t, "the effect", s.goalOf(first).OK("effect", "list").Get("effects.*.status"), "done")
	s.start()
	s.work()
	s.wantOpen(second)
	same(t, "the number of pull requests", len(s.forge.Pulls()), 2)
}
