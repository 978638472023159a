package dashboard

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

// field gives the value of a page's first field of that name.
func field(t *testing.T, page, name string) string {
	t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("the page has no field %s", name)
	}
	return found[1]
}

// longReview gives a project where alice has handed in a change of 5,000 lines, with markup in it.
func longReview(t *testing.T) e2e.Shell {
	s := project(t)
	s.Write("tests/pay.sh", "true\n")
	s.Git("add", "-A")
	s.Git("commit", "-qm", "Start")
	s.OK("todo", "edit", "pay", "--review")
	s.As("alice").OK("todo", "claim", "pay")
	var rates strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&rates, "rate %d <img src=x onerror=alert(1)> %s\n", i, strings.Repeat("x", i%90))
	}
	s.Write("a-rates.txt", rates.String())
	s.Write("tests/pay.sh", "true # \u202eeslaf\n")
	s.As("alice").OK("todo", "complete", "--evidence", "I regenerated the <rates>")
	s.As("alice").OK("quota", "spend-slot", "--cost", "2.87")
	return s
}

func TestALongDiffIsReadAndRevertedOnAPhone(t *testing.T) {
	s := longReview(t)
	b := openTab(t, serve(t, s))
	b.narrow()
	home := b.get("/")
	shows(t, home, "I regenerated the &lt;rates&gt;", "Cost: $2.87", "+5,001", "read it all", `\u202eeslaf`, "!\u202e", "!<img src=x", "!rate 200 ")
	if strings.Index(home, "pay.sh") > strings.Index(home, "a-rates.txt") {
		t.Error("the guarded file does not come first")
	}
	page := b.goal() + "/todos/pay"
	if r := b.ask(b.client, page+"/patch", nil, nil); r.body != s.Run("todo", "diff", "pay").Stdout || !strings.HasPrefix(r.header.Get("Content-Type"), "text/plain") {
		t.Errorf("the patch is not that of todo diff, as plain text: %.200s", r.body)
	}
	b.visit(page)
	b.eval(`document.querySelectorAll(".file").forEach(file => file.open = true), window.last = document.querySelector(".file:last-of-type .lines").lastChild`)
	s.OK("goal", "pause")
	b.sees("Resume")
	const state = `[last.isConnected, last.dataset.n, last.textContent.slice(0, 16), document.querySelectorAll("main img").length]`
	if got := b.eval(state); got != "true,5000,+ rate 4999 <img,0" {
		t.Errorf("after a refresh the last line is %q", got)
	}
	b.fits()

	b.click("#todo-actions [name=revert]")
	b.sees("puts back a-rates.txt")
	want(t, s.OK("todo", "show", "pay"), "todo.review_of", "alice")
	b.click("#warning-go")
	b.sees("Its change is taken out")
	if _, err := os.Stat(filepath.Join(s.Dir, "a-rates.txt")); err == nil {
		t.Error("the file is still there")
	}
}

func TestOnlyTheDiffThatWasShownIsAccepted(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("todo", "edit", "pay", "--review")
	d := serve(t, s)
	handIn := func(content string) string {
		s.As("alice").OK("todo", "claim", "pay")
		s.Write("pay.txt", content+"\n")
		s.As("alice").OK("todo", "complete")
		page := d.get("/")
		shows(t, page, "&#43; "+content)
		return field(t, page, "seen")
	}
	first := handIn("cards")
	s.OK("todo", "review", "pay", "--reject", "And cash")
	second := handIn("cash")
	shows(t, d.post(http.StatusConflict, "accept", "todo", "pay", "seen", first), "changed since it was shown")
	d.post(http.StatusOK, "accept", "todo", "pay", "seen", second)
}

func TestAnApprovalShowsTheDiffThatItCovers(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.OK("start-goal", "--goal-id", "shop", "--goal-text", "Open the shop", "--todo", "Take payments", "--protect", "prod.yaml")
	bot, d := s.As("bot"), serve(t, s)
	bot.OK("todo", "claim")
	s.Write("prod.yaml", "replicas: 12\n")
	bot.Refused("protected_changed", "todo", "complete")
	s.Write("prod.yaml", "replicas: 9000\n")
	first := d.get("/")
	shows(t, first, "May this change stand?", "Protected", "&#43; replicas: 12", "!9000")

	bot.Refused("protected_changed", "todo", "complete")
	bot.OK("todo", "update", "--blocked", "Month-end needs them")
	d.post(http.StatusConflict, "answer", "gate", field(t, first, "gate"), "seen", field(t, first, "seen"), "option", "approve")
	second := d.get("/")
	shows(t, second, "1 thing", "&#43; replicas: 9000", "Month-end needs them")
	d.post(http.StatusOK, "answer", "gate", field(t, second, "gate"), "seen", field(t, second, "seen"), "option", "approve")
}

func TestADiffHidesNothingWithoutSayingSo(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("todo", "edit", "pay", "--review")
	s.As("alice").OK("todo", "claim", "pay")
	s.Write("padded", "ok"+strings.Repeat(" ", 5000)+"wipe\n")
	s.Write("two\nlines", "is\u200bAdmin \U000e0041\U000e0100 \xff 支払い\r\n")
	s.As("alice").OK("todo", "complete")
	shows(t, serve(t, s).get("/"), "5,004 more bytes", "Only a part is here", `two\u000alines`, `is\u200bAdmin \U000e0041\U000e0100 \xff 支払い\r`)
}

func TestAYesToADiffThatThisCloneLacksIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.OK("goal", "edit", "--protect", "prod.yaml")
	s.OK("todo", "edit", "pay", "--review")
	s.OK("todo", "add", "Scale up", "--todo-id", "scale")
	bot := s.As("bot")
	bot.OK("todo", "claim", "pay")
	s.Write("pay.txt", "cards\n")
	bot.OK("todo", "complete")
	bot.OK("todo", "claim", "scale")
	s.Write("prod.yaml", "replicas: 9000\n")
	bot.Refused("protected_changed", "todo", "complete")
	other := e2e.New(t)
	other.Git("fetch", "-q", s.Dir, "refs/loopx/goals/*:refs/loopx/goals/*")

	d := serve(t, other)
	page := d.get("/")
	shows(t, page, "Its content is not in this clone", "!9000")
	for _, form := range [][]string{
		{"answer", "gate", field(t, page, "gate"), "seen", field(t, page, "seen"), "option", "approve"},
		{"accept", "todo", "pay"},
	} {
		shows(t, d.post(http.StatusConflict, form[0], append(form[1:], "warned", "")...), "have not seen here", "Go ahead unseen")
	}
	want(t, other.OK("todo", "show", "pay"), "todo.review_of", "bot")
	d.post(http.StatusOK, "reject", "todo", "pay", "text", "Push it first", "warned", "")
	serve(t, s).post(http.StatusOK, "accept", "todo", "pay", "warned", "")
}

func TestATodoShowsWhatItsCheckPrinted(t *testing.T) {
	t.Parallel()
	s := project(t)
	s.Write("check.sh", "echo 'want <b>100</b>, got 120'; exit 1\n")
	s.OK("todo", "edit", "pay", "--verify", "sh check.sh")
	s.As("bot").Refused("verify_failed", "todo", "complete", "pay")
	d := serve(t, s)
	shows(t, d.get(d.goal()+"/todos/pay"), "What failed", "want &lt;b&gt;100&lt;/b&gt;, got 120")
}

func TestARunIsSeenAtWorkAndThenDead(t *testing.T) {
	s := project(t)
	s.Write("agent", "#!/bin/sh\necho 'Reading <b>cards</b>'\nuntil [ -e go ]; do sleep 0.05; done\necho Charging\nexec sleep 300\n")
	b := openTab(t, serve(t, s))
	run := start(t, s.Command("run", "--agent-id", "alice", "--", "./agent"))
	b.sees("Reading <b>cards</b>")
	s.Write("go", "")
	b.sees("Charging")
	shows(t, b.get(b.goal()+"/todos/pay"), "alice is at work", "Reading &lt;b&gt;cards", "Charging")

	_ = run.Process.Kill()
	b.sees("The run of alice died")
	shows(t, b.get(b.goal()), "Its run has died", "Charging")
	b.click("[name=run]")
	b.sees("Nothing needs you")
	want(t, s.OK("todo", "show", "pay"), "todo.status", "open")
}

func TestAMessageCanAskForAReply(t *testing.T) {
	s := project(t)
	b := openTab(t, serve(t, s))
	b.visit(b.goal())
	b.write("#message-text", "How is it going?")
	b.click("[name=wake]")
	b.sees("No run is under way here")
	b.sees("a reply is asked for")
	b.sees("Reply to your message")
	want(t, s.As("bot").OK("quota", "should-run"), "selected_todo.todo_id", s.OK("message", "list").Get("messages.0.reply_todo"))
}
