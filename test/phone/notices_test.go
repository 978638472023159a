package phone

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv/e2e"
)

// attendLater attends to the phone once, as a run would that much later.
func attendLater(t *testing.T, sh e2e.Shell, later time.Duration) {
	p, err := wiring.Open(engine.Options{Dir: sh.Dir, Env: sh.Env, Clock: func() time.Time { return time.Now().Add(later) }})
	must(t, err)
	notify.Attend(t.Context(), p, notify.Attendant{Problem: func(text string) { t.Error(text) }})()
	must(t, p.Close())
}

func TestAnOpenGateIsBroughtUpAgainUntilItIsAnswered(t *testing.T) {
	s := newServer(t)
	sh := project(t)
	askApproval(sh, "go", "Deploy?")
	has(t, sh.Run("notify", "--ntfy", s.url()).Stdout, "This leaves the machine", "private goal")
	for _, step := range []struct{ hours, notices int }{{3, 1}, {5, 2}, {12, 2}, {14, 3}, {31, 4}, {56, 5}} {
		attendLater(t, sh, time.Duration(step.hours)*time.Hour)
		equal(t, "notices", len(s.with("Deploy?")), step.notices)
	}
	s.press(s.nth(1, "Deploy?"), "approve") // the first is as good as the last
	attendLater(t, sh, 99*time.Hour)
	want(t, sh.OK("gate", "show", "go"), "gate.answer", "approve")
	equal(t, "notices", len(s.with("Deploy?")), 5)
}

func TestAReportTellsWhatHappenedSinceTheLast(t *testing.T) {
	s := newServer(t)
	sh := project(t)
	sh.OK("notify", "--ntfy", s.url(), "--report", "0 0 * * *", "--tz", "Asia/Tokyo")
	sh.OK("todo", "add", "Sign the release", "--role", "user")
	sh.OK("run", "--", "touch", "deployed")
	s.stop()
	p, err := wiring.Open(engine.Options{Dir: sh.Dir, Env: sh.Env, Clock: func() time.Time { return time.Now().Add(48 * time.Hour) }})
	must(t, err)
	var problem string
	notify.Attend(t.Context(), p, notify.Attendant{Problem: func(text string) { problem += text }})()
	must(t, p.Close())
	has(t, problem, "Nothing can be sent")

	s.start()
	earlier := len(s.with(": report")) // midnight may have passed meanwhile
	attendLater(t, sh, 72*time.Hour)
	attendLater(t, sh, 72*time.Hour)
	equal(t, "reports", len(s.with(": report")), earlier+1)
	has(t, s.nth(1, "Finished 1 todo (1 verified, 0 observed, 0 asserted) in 1 turn").Message, "Done (verified): Deploy to staging", "Yours to do: Sign the release")
	attendLater(t, sh, 97*time.Hour)
	next := s.nth(earlier+2, ": report").Message
	has(t, next, "Finished 0 todos in 0 turns", "No run is going")
	lacks(t, next, "Deploy to staging")
}

func TestAPrivateGoalSendsNoText(t *testing.T) {
	s := newServer(t)
	sh := e2e.New(t)
	sh.OK("notify", "--ntfy", s.url(), "--report", "@daily")
	sh.OK("start-goal", "--private", "--goal-id", "zebra-goal", "--goal-text", "Buy zebra")
	sh.OK("todo", "add", "Price zebra", "--todo-id", "zebra-todo", "--verify", "true")
	sh.OK("todo", "supersede", "todo_")
	sh.OK("run", "--", "true")
	before := len(s.with("in a private goal"))
	sh.As("zebra-agent").OK("gate", "add", "Bid for zebra?", "--gate-id", "zebra-gate", "--option", "zebra")
	_, kill := waitingRun(t, sh, "true")
	kill()
	attendLater(t, sh, 25*time.Hour)
	sh.OK("goal", "complete")
	has(t, s.nth(1, "report").Message, "A private goal needs you")
	s.nth(1, "a run died")
	equal(t, "notices of the gate, its reminder and the goal's end", len(s.with("in a private goal"))-before, 3)
	lacks(t, s.raw(), "zebra", "actions")
}

func TestARunThatDiedIsToldEvenWithNoOneLeftToTell(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	askApproval(sh, "go", "Deploy?")
	_, kill := waitingRun(t, sh, "true")
	kill()
	equal(t, "messages that the server holds for later", len(s.with("is silent")), 1)

	sh.OK("run", "--", "true")
	sh.OK("run", "--", "true")
	equal(t, "notices of the death", len(s.with("a run died")), 1)
	equal(t, "messages that the server holds for later", len(s.with("is silent")), 0)
}

func TestTheReplyToAWakeAndAReviewReachThePhone(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	sh.OK("todo", "edit", "deploy", "--review")
	sh.OK("message", "send", "How far are you?", "--wake")
	sh.OK("run", "--", "sh", "-c", `case $LOOPX_TODO_ID in reply*) loopx message send "Nearly there";; esac`)
	equal(t, "replies", len(s.with("Nearly there")), 1)
	review := s.nth(1, "/ g: review")
	has(t, review.Message, "loopx todo diff deploy")
	equal(t, "buttons", len(review.Actions), 0)
}

func TestAGoalThatStandsStillWithNoGateIsTold(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	sh.As("alice").OK("todo", "claim")
	sh.As("alice").OK("todo", "update", "--blocked", "the cluster is gone")
	sh.As("bob").OK("remember", "Clusters vanish")
	equal(t, "notices", len(s.with("no work goes on")), 1)
	attendLater(t, sh, 5*time.Hour)
	has(t, s.nth(1, "no work goes on (still waiting)").Message, "the cluster is gone")
}

func TestTheCommandAndTheTopicAreSetApart(t *testing.T) {
	s := newServer(t)
	sh := s.subscribed()
	sh.OK("notify", "cat >>.git/told")
	askApproval(sh, "go", "Deploy?")
	notice := s.nth(1, "Deploy?")
	told := sh.Sh("cat .git/told")
	has(t, told, "gate_opened")
	lacks(t, told, notice.Actions[0].Body)
	for _, args := range [][]string{{"--ntfy", s.url() + "2"}, {"--report", "@daily"}, {"--remove"}} {
		sh.As("alice").Refused("owner_only", append([]string{"notify"}, args...)...)
	}

	// To set the topic anew is to void every code.
	want(t, sh.OK("notify", "--ntfy", ""), "command", "cat >>.git/told", "ntfy", "")
	s.press(notice, "approve")
	sh.OK("notify", "--ntfy", s.url())
	want(t, sh.OK("gate", "show", "go"), "gate.status", "pending")
	want(t, sh.OK("notify", "--remove"), "command", "", "ntfy", "")
}

func TestBadSettingsAreRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	sh := e2e.New(t)
	unasked := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }))
	defer unasked.Close()
	host := unasked.URL
	for why, args := range map[string][]string{
		"whole address":      {"--ntfy", "alerts"},
		"such as":            {"--ntfy", host + "/"},
		"neither a password": {"--ntfy", host + "/alerts?auth=x"},
		"at most 56":         {"--ntfy", host + "/" + strings.Repeat("a", 57)},
		"dashes":             {"--ntfy", host + "/my.alerts"},
		"not a cron line":    {"--ntfy", host + "/alerts", "--report", "at eight"},
		"not a time zone":    {"--ntfy", host + "/alerts", "--report", "@daily", "--tz", "Mars"},
	} {
		has(t, sh.Refused("invalid_input", append([]string{"notify"}, args...)...).Get("error"), why)
	}
	equal(t, "exit of a report with no topic", sh.Run("notify", "--report", "@daily").Exit, 2)
	want(t, sh.OK("notify"), "ntfy", "")
}
